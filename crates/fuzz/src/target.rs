//! What a fuzz target consists of, and the helpers that several targets share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use stockade_launch::UserContext;
use tempfile::TempDir;

pub(crate) static USER: LazyLock<UserContext> = LazyLock::new(|| {
    let env = BTreeMap::from([
        ("REGION".into(), "north".into()),
        ("API_TOKEN".into(), "walnut-7731".into()),
    ]);
    UserContext::new(Path::new("/made-up/home"), "/made-up/home/project".into(), env).unwrap()
});

/// One parser, or one group of parsers, with the properties that must hold on any input.
pub struct Target {
    pub name: &'static str,
    /// Parses an input, and panics if a property does not hold.
    pub check: fn(&[u8]) -> Outcome,
    /// Builds the inputs that a corpus starts with. `check` must accept each seed.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// What the parser made of an input. Neither outcome is a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Accepted,
    Rejected,
}

impl Outcome {
    pub(crate) fn accepted_if(is_accepted: bool) -> Self {
        if is_accepted { Self::Accepted } else { Self::Rejected }
    }
}

/// The largest number that [`chunk_length`] returns.
pub(crate) const MAX_CHUNK_BYTES: usize = 32;

/// Chooses a length to cut an input at. The length comes from the input's last byte, so that the
/// fuzzer can vary the length.
pub(crate) fn chunk_length(input: &[u8]) -> usize {
    1 + usize::from(*input.last().unwrap_or(&0)) % MAX_CHUNK_BYTES
}

pub(crate) fn text_seeds(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_owned()).collect()
}

/// A new folder, for a parser that reads or writes files.
pub(crate) struct TemporaryFolder {
    /// The real path, with no link in it.
    pub(crate) path: PathBuf,
    _remover: TempDir,
}

impl TemporaryFolder {
    pub(crate) fn new() -> Self {
        // An addon has a `/tmp` of its own, where nothing is denied.
        let folder = tempfile::tempdir_in("/var/tmp").unwrap();
        Self { path: folder.path().canonicalize().unwrap(), _remover: folder }
    }
}
