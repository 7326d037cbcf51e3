//! Queries of the addon registry, and of the official MCP Registry.

use std::path::Path;

use stockade_document::Problem;
use stockade_install::official;
use stockade_manifest::addon::Manifest;
use stockade_manifest::registry::{self, ListingProblem, Registry};
use stockade_store::{Error as StoreError, RegistryInForce, file};

use crate::context::Ops;
use crate::error::Error;
use crate::installer::{InstallOptions, Installer};

pub use stockade_install::official::SearchResult as OfficialSearchResult;

pub fn in_force(ops: &Ops) -> Result<Registry, Error> {
    let RegistryInForce { registry, warning } = ops.store().registry(&ops.rules()?)?;
    if let Some(warning) = warning {
        ops.warn(&warning);
    }
    Ok(registry)
}

/// The entries of one file, without the bundled ones.
pub fn read(path: &Path) -> Result<Registry, Error> {
    let mut registry = Registry::default();
    registry
        .overlay(&file::read(path, file::MAX_FILE_BYTES)?)
        .map_err(StoreError::invalid(path))?;
    Ok(registry)
}

/// The official registry's entries that have every word of `query`.
pub fn search_official(ops: &Ops, query: &str) -> Result<Vec<OfficialSearchResult>, Error> {
    let installer = Installer::open(ops, InstallOptions::default())?;
    let query = query.to_lowercase();
    let mut words = query.split_whitespace();
    // The registry matches one word against names, so the other words are matched here.
    let mut found = official::search(installer.context(), words.next())?;
    ops.end_step();
    if found.len() >= official::MAX_RESULTS {
        ops.warn(&format!("only the first {} were read; give a longer word", found.len()));
    }
    found.retain(|entry| {
        let text = format!("{} {}", entry.name, entry.description).to_lowercase();
        words.clone().all(|word| text.contains(word))
    });
    Ok(found)
}

pub struct Validation {
    pub entries: usize,
    pub problems: Vec<ListingProblem>,
}

/// Checks that every entry of a file, or else of the registry in force, may be listed.
pub fn validate(ops: &Ops, path: Option<&Path>) -> Result<Validation, Error> {
    let entries: Vec<Result<Manifest, Problem>> = match path {
        Some(path) => registry::read_entries(&file::read(path, file::MAX_FILE_BYTES)?)
            .map_err(StoreError::invalid(path))?,
        None => in_force(ops)?.entries().cloned().map(Ok).collect(),
    };
    let mut problems = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        if let (Err(problem), Some(path)) = (entry, path) {
            let addon = format!("entry {}", index + 1);
            problems.push(ListingProblem { addon, problem: problem.in_file(path.display()) });
        }
    }
    problems.extend(registry::listing_problems(entries.iter().flatten()));
    Ok(Validation { entries: entries.len(), problems })
}
