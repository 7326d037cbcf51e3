//! The part of the user's settings that a confined package manager gets.

use std::path::{Path, PathBuf};

use stockade_store::{Error, file};

/// The variables and files for a job. The files are deleted with the job's home when the job ends.
///
/// This type has no `Debug`, which would print the registry logins.
#[derive(Clone, Default)]
pub(super) struct Settings {
    /// A value that starts with `~/` is a path in the job's home.
    pub(super) env: Vec<(String, String)>,
    /// Each file's path in the job's home, and its content.
    pub(super) files: Vec<(&'static str, String)>,
    /// The certificates and folders that the settings name, which the job may read.
    pub(super) readable: Vec<PathBuf>,
    /// Those of `readable` that a local setting names outside its project. No package's code gets them.
    pub(super) closed_to_builds: Vec<PathBuf>,
    /// Flags for each command that uses an index.
    pub(super) flags: Vec<String>,
}

impl Settings {
    pub(super) fn set_variable(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.env.push((name.into(), value.into()));
    }

    /// Lets the job read `value`, if `value` is an absolute path or a `file://` address.
    pub(super) fn allow_if_path(&mut self, value: &str) {
        let path = Path::new(value.strip_prefix("file://").unwrap_or(value));
        if path.is_absolute() {
            self.readable.push(file::resolve(path));
        }
    }
}

/// Reads a text file. A missing file reads as empty.
///
/// A file that exists and cannot be read is an error. Without the user's settings, a private
/// package's name would be looked up in the public registry.
pub(super) fn read_text_or_empty(path: &Path) -> Result<String, Error> {
    if !path.is_file() {
        return Ok(String::new());
    }
    let bytes = file::read(path, file::MAX_FILE_BYTES)?;
    stockade_document::decode(&bytes).map_err(Error::invalid(path))
}
