//! A team's addons as one file, which `addon export` writes and `addon apply` reads.

mod addon;
mod conflict;
mod export;
mod package;
mod portable;
mod project;

use std::path::Path;

use serde_json::json;
use stockade_document::{Document, Problem, check_format};
use stockade_store::{Error as StoreError, file, to_toml_text};
use stockade_types::AddonName;

pub use self::addon::TeamAddon;
use self::conflict::Sides;
pub use self::project::{LOCK_FILE, can_be_project, lock_path, project_folder};
use crate::Error;

const FORMAT_VERSION: u64 = 1;

pub fn render_team(addons: &[TeamAddon]) -> String {
    to_toml_text(&json!({ "format_version": FORMAT_VERSION, "addons": addons }))
}

pub fn read_team(path: &Path) -> Result<Vec<TeamAddon>, Error> {
    let bytes = file::read(path, file::MAX_FILE_BYTES)?;
    Ok(parse_team(&bytes).map_err(StoreError::invalid(path))?)
}

/// The names in a lock, as far as it can be read. Nothing else in it is checked.
pub fn locked_names(path: &Path) -> Vec<AddonName> {
    let bytes = file::read(path, 8 << 20).unwrap_or_default();
    let Sides { ours, theirs, lines } =
        Sides::of(&stockade_document::decode(&bytes).unwrap_or_default());
    let mut names = Vec::new();
    for text in [ours, theirs].iter().take(1 + lines.len()) {
        let Ok(document) = Document::toml(text.as_bytes()) else { continue };
        for mut table in document.root().tables("addons").unwrap_or_default().into_iter().take(256)
        {
            names.extend(
                table.required::<AddonName>("name").ok().filter(|name| !names.contains(name)),
            );
        }
    }
    names
}

fn parse_team(bytes: &[u8]) -> Result<Vec<TeamAddon>, Problem> {
    let document = Document::toml(bytes)?;
    let mut root = document.root();
    root.checked("format_version", |version| check_format(*version, FORMAT_VERSION))?;
    let mut addons = Vec::new();
    for table in root.tables("addons")? {
        addons.push(TeamAddon::read(table, &addons)?);
    }
    root.refuse_unknown()?;
    Ok(addons)
}
