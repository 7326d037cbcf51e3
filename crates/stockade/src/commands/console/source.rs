//! `stockade console source …`

use std::path::Path;

use serde_json::json;
use stockade_launch::UserContext;
use stockade_policy::console::Source;
use stockade_store::Error as StoreError;
use stockade_types::check_name;

use crate::args::{Consent, Format, console};
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Stream, Table};
use crate::{audit, consent};

pub(super) fn run(user: &UserContext, command: console::Source) -> Outcome {
    match command {
        console::Source::Add { name, folder, production } => add(user, name, &folder, production),
        console::Source::List(format) => list(user, format),
        console::Source::Remove { name, consent } => remove(user, &name, consent),
    }
}

fn add(user: &UserContext, name: String, folder: &Path, production: bool) -> Outcome {
    check_name(&name)?;
    let real =
        user.expand_home(folder).canonicalize().and_then(|real| real.read_dir().map(|_| real));
    let real = real.map_err(StoreError::io("open the folder", folder))?;
    let own = [user.store.config_dir(), user.store.data_dir()];
    if user.home.starts_with(&real)
        || own.iter().any(|own| own.starts_with(&real) || real.starts_with(own))
    {
        let message = format!("`{}` overlaps your home or Stockade's own folders", real.display());
        return Err(Failure::new(message, "put the locked files in a folder of their own"));
    }
    let path =
        real.to_str().ok_or_else(|| stockade_launch::Error::NotUtf8(real.clone()))?.to_owned();
    let (source, store) = (Source { name, path, production }, user.store.lock()?);
    let is_looser = |old: &&Source| old.path != source.path || old.production && !production;
    if let Some(Source { name, .. }) =
        store.config()?.console.source(&source.name).filter(is_looser)
    {
        let hint =
            format!("choose another name, or first run `stockade console source remove {name}`");
        return Err(Failure::new(format!("a source is already named `{name}`"), hint));
    }
    let mut config = store.edit_config()?;
    config.put_listed(Some("console"), "sources", &json!(source));
    config.save()?;
    audit::record(user, "source_add", &json!({ "source": source }));
    ui::say(&format!("Locked {} as {}.", user.abbreviate(&real), source.name));
    ui::hint(&format!(
        "run `stockade console`, and elsewhere `stockade ask {}/FILE pdf.truncated`",
        source.name
    ));
    DONE
}

fn list(user: &UserContext, format: Format) -> Outcome {
    let sources = user.store.config()?.console.sources;
    if format.json {
        ui::json(&json!({ "sources": sources }));
    } else if sources.is_empty() {
        ui::hint("there is none; add one with `stockade console source add NAME DIR`");
    } else {
        let mut table = Table::with_header(&["SOURCE", "FOLDER", ""]);
        for Source { name, path, production } in sources {
            table.row([
                name.into(),
                path.into(),
                if production { "production" } else { "" }.into(),
            ]);
        }
        table.print(Stream::Out);
    }
    DONE
}

fn remove(user: &UserContext, name: &str, consent: Consent) -> Outcome {
    let rules = user.store.rules()?;
    let source = rules.config.console.source(name).ok_or_else(|| {
        Failure::new(
            format!("no source is named `{name}`"),
            "`stockade console source list` shows them",
        )
    })?;
    let question = format!("Addons' grants could then open {}. Remove {name}?", source.path);
    consent::confirm_widening(&rules, &question, consent)?;
    let store = user.store.lock()?;
    let mut config = store.edit_config()?;
    config.remove_listed(Some("console"), "sources", name);
    config.save()?;
    audit::record(user, "source_remove", &json!({ "source": source }));
    ui::say(&format!("Removed {name}."));
    DONE
}
