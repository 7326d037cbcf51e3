//! Finds an optional package that npm has dropped, as it does in silence when a hash differs.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use serde_json::Value;
use stockade_launch::runtimes::fits_range;

use super::releases::{Entries, id_of};
use crate::LockMismatch;

/// Looks at the usual kind: a package for this platform that has no dependencies of its own.
/// `node` is the version of the Node that npm ran on.
pub(super) fn check(entries: &Entries, node: &str, folder: &Path) -> Result<(), LockMismatch> {
    let is_there = |location: &str| folder.join(location).is_dir();
    for (location, entry) in entries {
        let (name, version) = id_of(location, entry);
        let is_wanted = |(from, dependant): (&String, &Value)| {
            dependant["optionalDependencies"][&name] == *version && is_there(from)
        };
        if is_for_here(entry, node) && !is_there(location) && entries.iter().any(is_wanted) {
            return Err(LockMismatch::LeftOut(format!("{name} {version}")));
        }
    }
    Ok(())
}

fn is_for_here(entry: &Value, node: &str) -> bool {
    let system = if OS == "macos" { "darwin" } else { OS };
    let processor = if ARCH == "aarch64" { "arm64" } else { "x64" };
    let lists = |key: &str, word: &str| {
        entry[key].as_array().is_some_and(|words| words.iter().any(|listed| listed == word))
    };
    let engines = &entry["engines"];
    let fits_node =
        engines["node"].as_str().is_none_or(|range| fits_range(node, range) == Some(true));
    // npm may have had a reason of its own to leave out a package that has one of these.
    let has_other_conditions =
        [&entry["libc"], &entry["dependencies"], &engines["npm"]].iter().any(|key| !key.is_null());
    lists("os", system) && lists("cpu", processor) && fits_node && !has_other_conditions
}
