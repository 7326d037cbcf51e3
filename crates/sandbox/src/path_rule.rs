//! The paths that a confined program may use.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::path_as_bytes;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// The program may read, list and execute.
    Read,
    /// The program may also create, change, move and delete.
    Write,
}

impl Access {
    pub(crate) fn includes(self, other: Self) -> bool {
        self == Self::Write || other == Self::Read
    }
}

/// Access to a path and to everything below the path, apart from some exclusions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathRule {
    /// A real path. The launch fails if opening the path leads anywhere else.
    #[serde(with = "path_as_bytes")]
    pub path: PathBuf,
    pub access: Access,
    pub exclusions: Vec<Exclusion>,
}

impl PathRule {
    pub fn new(path: impl Into<PathBuf>, access: Access) -> Self {
        Self { path: path.into(), access, exclusions: Vec::new() }
    }

    /// Returns whether `path` is at or below the rule's path, and is not excluded.
    pub fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.path)
            && !self.exclusions.iter().any(|exclusion| exclusion.covers(path))
    }

    /// Returns whether `folder` is *split*: something below the folder is excluded, so the rule
    /// applies to each of the folder's other entries and not to the folder itself.
    pub fn splits(&self, folder: &Path) -> bool {
        self.covers(folder) && self.exclusions.iter().any(|exclusion| exclusion.is_within(folder))
    }

    /// Returns whether the rule's top folder is split.
    pub(crate) fn is_split(&self) -> bool {
        self.splits(&self.path)
    }

    pub(crate) fn permits(&self, path: &Path, access: Access) -> bool {
        self.access.includes(access) && self.covers(path) && !self.splits(path)
    }
}

/// A part of the file tree that a rule leaves out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exclusion {
    /// A path and everything below the path.
    Tree(#[serde(with = "path_as_bytes")] PathBuf),
    /// A folder's entries whose names start with a dot, including entries that are made later.
    HiddenIn(#[serde(with = "path_as_bytes")] PathBuf),
    /// A folder's entries whose names start with a digit, such as the processes in `/proc`.
    NumberedIn(#[serde(with = "path_as_bytes")] PathBuf),
}

impl Exclusion {
    pub fn path(&self) -> &Path {
        match self {
            Self::Tree(path) | Self::HiddenIn(path) | Self::NumberedIn(path) => path,
        }
    }

    /// Returns whether `path` is excluded.
    pub fn covers(&self, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(self.path()) else { return false };
        let first_byte = relative.as_os_str().as_encoded_bytes().first();
        match self {
            Self::Tree(_) => true,
            Self::HiddenIn(_) => first_byte == Some(&b'.'),
            Self::NumberedIn(_) => first_byte.is_some_and(u8::is_ascii_digit),
        }
    }

    /// Returns whether the exclusion's path is `folder` or is below `folder`.
    pub(crate) fn is_within(&self, folder: &Path) -> bool {
        self.path().starts_with(folder)
    }
}
