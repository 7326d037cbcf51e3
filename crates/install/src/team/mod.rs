//! A team's addons as one file, which `addon export` writes and `addon apply` reads.

mod addon;
mod export;
mod package;
mod portable;

use std::path::Path;

use serde_json::json;
use stockade_document::{Document, Problem, check_format};
use stockade_store::{Error as StoreError, file, to_toml_text};

pub use self::addon::TeamAddon;
use crate::Error;

const FORMAT_VERSION: u64 = 1;

pub fn render_team(addons: &[TeamAddon]) -> String {
    to_toml_text(&json!({ "format_version": FORMAT_VERSION, "addons": addons }))
}

pub fn read_team(path: &Path) -> Result<Vec<TeamAddon>, Error> {
    let bytes = file::read(path, file::MAX_FILE_BYTES)?;
    Ok(parse_team(&bytes).map_err(StoreError::invalid(path))?)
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
