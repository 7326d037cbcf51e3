//! The folders of locked files.

use std::path::{Path, PathBuf};

use serde_json::json;
use stockade_policy::console::Source;
use stockade_store::Error as StoreError;
use stockade_store::audit::ChangeEvent;
use stockade_types::check_name;

use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

pub fn sources(ops: &Ops) -> Result<Vec<Source>, Error> {
    Ok(ops.config()?.console.sources)
}

/// Locks a folder. That only narrows what addons can open, so it needs no consent.
pub struct AddSource(Source);

impl AddSource {
    pub fn plan(ops: &Ops, name: &str, folder: &Path, production: bool) -> Result<Self, Error> {
        check_name(name)?;
        let real = real_folder(ops, folder).map_err(StoreError::io("open the folder", folder))?;
        let overlaps = |own: &Path| own.starts_with(&real) || real.starts_with(own);
        if ops.user().home.starts_with(&real)
            || overlaps(ops.store().config_dir())
            || overlaps(ops.store().data_dir())
        {
            return Err(Error::SourceOverlaps(real));
        }
        let Some(path) = real.to_str() else {
            return Err(stockade_launch::Error::NotUtf8(real).into());
        };
        Ok(Self(Source { name: name.to_owned(), path: path.to_owned(), production }))
    }
}

/// Fails unless the folder can be listed.
fn real_folder(ops: &Ops, folder: &Path) -> std::io::Result<PathBuf> {
    let real = ops.user().expand_home(folder).canonicalize()?;
    real.read_dir()?;
    Ok(real)
}

impl Plan for AddSource {
    type Outcome = Source;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Source>, Error> {
        let Self(source) = self;
        let store = ops.store().lock()?;
        // Nobody is asked, so replacing a source must not unlock its folder or drop `production`.
        if let Some(existing) = store.config()?.console.source(&source.name)
            && (existing.path != source.path || existing.production && !source.production)
        {
            return Err(Error::SourceNameTaken(source.name));
        }
        let mut config = store.edit_config()?;
        config.put_listed(Some("console"), "sources", &json!(source));
        config.save()?;
        Ok(Done::logged(source.clone(), [ChangeEvent::ConsoleSourceAdded { source }]))
    }
}

pub struct RemoveSource(Source);

impl RemoveSource {
    pub fn plan(ops: &Ops, name: &str) -> Result<Self, Error> {
        match ops.rules()?.config.console.source(name) {
            Some(source) => Ok(Self(source.clone())),
            None => Err(Error::NoSource(name.to_owned())),
        }
    }
}

impl Plan for RemoveSource {
    type Outcome = ();

    fn consent(&self) -> Consent {
        let Source { name, path, .. } = &self.0;
        Consent::Widening(format!("Addons' grants could then open {path}. Remove {name}?"))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<()>, Error> {
        let Self(source) = self;
        let store = ops.store().lock()?;
        let mut config = store.edit_config()?;
        config.remove_listed(Some("console"), "sources", &source.name);
        config.save()?;
        Ok(Done::logged((), [ChangeEvent::ConsoleSourceRemoved { source }]))
    }
}
