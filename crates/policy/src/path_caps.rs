//! The keys of `[addons]` about which paths may be read and written.

use std::path::{Path, PathBuf};

use serde::Serialize;
use stockade_document::{Problem, Table};
use stockade_types::template;

use crate::refusal::{Objection, Refusal};
use crate::rules::Rules;

const MAX_PATHS: usize = 256;

/// Each path stands for itself and for all below it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PathCaps {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_read: Option<Vec<String>>,
    /// What may be written may be read too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_write: Option<Vec<String>>,
    /// These are granted to nothing, and a wider grant leaves them out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied_paths: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathUse {
    Read,
    Write,
    /// A program or a socket, which only `denied_paths` holds.
    Other,
}

/// Finds the real paths that the items of these lists stand for.
pub trait Places {
    /// `None` if the item allows nothing here.
    fn allowed(&self, item: &str) -> Option<PathBuf>;

    fn denied(&self, item: &str) -> Vec<PathBuf>;

    /// The path as an item would name it.
    fn item_for(&self, real: &Path) -> String;
}

impl PathCaps {
    pub const UNSET: Self =
        Self { allowed_read: None, allowed_write: None, denied_paths: Vec::new() };

    pub(crate) fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        let paths = |paths: &Vec<String>| check_items(paths);
        Ok(Self {
            allowed_read: table.checked("allowed_read", paths)?,
            allowed_write: table.checked("allowed_write", paths)?,
            denied_paths: table.checked("denied_paths", paths)?.unwrap_or_default(),
        })
    }

    fn objection_to(&self, real: &Path, usage: PathUse, places: &dyn Places) -> Option<Objection> {
        let mut denied = self.denied_paths.iter().flat_map(|item| places.denied(item));
        if denied.any(|path| real.starts_with(path)) {
            return Some(Objection::InDeniedPath(places.item_for(real)));
        }
        let is_in = |list: &Option<Vec<String>>| {
            let mut allowed = list.iter().flatten().filter_map(|item| places.allowed(item));
            allowed.any(|path| real.starts_with(path))
        };
        if usage == PathUse::Other || is_in(&self.allowed_write) {
            return None;
        }
        if usage == PathUse::Write && self.allowed_write.is_some() {
            return Some(Objection::BeyondAllowedWrite(places.item_for(real)));
        }
        let may_read = self.allowed_read.is_none() || is_in(&self.allowed_read);
        (!may_read).then(|| Objection::BeyondAllowedRead(places.item_for(real)))
    }
}

fn check_items(paths: &[String]) -> Result<(), Problem> {
    if paths.len() > MAX_PATHS {
        return Err(Problem::new(format!("has more than {MAX_PATHS} paths"))
            .with_hint("name the folders that hold them"));
    }
    template::check_paths(paths)?;
    for path in paths {
        if path.contains(template::DATA) {
            return Err(Problem::new("an addon can always read and write its own {data}")
                .with_hint("leave it out"));
        }
        // As a name, a glob would match nothing, and so would deny nothing.
        if path.contains('*') {
            return Err(Problem::new(format!("`{path}` has a `*`, and these paths take no globs"))
                .with_hint("name the folder, which stands for all below it"));
        }
    }
    Ok(())
}

impl Rules {
    pub fn caps_paths(&self) -> bool {
        self.all_path_caps().any(|caps| *caps != PathCaps::UNSET)
    }

    pub fn all_path_caps(&self) -> impl Iterator<Item = &PathCaps> {
        self.layers().map(|layer| &layer.policy.path_caps)
    }

    /// Checks a real path against the caps of every policy.
    pub fn check_path(
        &self,
        real: &Path,
        usage: PathUse,
        places: &dyn Places,
    ) -> Result<(), Refusal> {
        self.ask_each_policy(|layer| layer.policy.path_caps.objection_to(real, usage, places))
    }
}
