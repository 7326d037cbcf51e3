//! An addon's code as a team's lock describes it: every version and hash, and nothing of one machine.
//!
//! A lock comes from a repository, so it is untrusted. It only chooses among what the addon's source
//! asks for, and names no address.

mod compare;
mod installed;
mod package;
mod table;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use stockade_types::Sha256Hash;

pub(crate) use self::compare::check_packages;
pub(crate) use self::installed::{BUNDLE_FOLDER, digest_of_files};
pub(crate) use self::package::{LockedPackage, NESTING, Packages};

const SHORT_DIGEST_DIGITS: usize = 32;

/// The `[addons.code]` table. It is empty for an addon that Stockade downloads nothing for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct LockedCode {
    /// The commit of a git source. It stands for the archive that is built from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) commit: Option<String>,
    /// The digest of a bundle's files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) bundle: Option<Sha256Hash>,
    /// The hash of the pack that holds the addon's manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pack: Option<Sha256Hash>,
    #[serde(flatten)]
    pub(crate) python: PythonCode,
    /// npm's packages, by their place in the tree. One that is bundled in another is left out.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) npm: Packages,
    /// The packs of skills.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) skills: Packages,
    /// The hash of each platform's executable.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) artifacts: BTreeMap<String, Sha256Hash>,
}

/// A virtual environment's part of a lock.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PythonCode {
    /// The minor version that the wheels are for, such as `3.12`. An install prefers it.
    #[serde(rename = "python", skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<String>,
    #[serde(rename = "pypi", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) packages: Packages,
}

impl LockedCode {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Counts the packages and the packs of skills.
    pub fn package_count(&self) -> usize {
        self.npm.len() + self.python.packages.len() + self.skills.len()
    }

    /// One short text that is equal for two people who have installed from the same lock.
    pub fn digest(&self) -> String {
        let mut code = self.clone();
        // These say how the bytes were found, and pip knows less of that than uv.
        code.python.version = None;
        for package in code.python.packages.values_mut() {
            package.release = None;
        }
        let mut digest = Sha256Hash::of(json!(code).to_string()).to_string();
        digest.truncate(SHORT_DIGEST_DIGITS);
        digest
    }
}

impl PythonCode {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
