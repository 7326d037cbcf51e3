//! The layout of a pack registry: each pack has an `index.json`, and a folder for each version.

use std::fmt;

use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};
use stockade_types::PackName;

pub(super) const INDEX_FILE: &str = "index.json";

/// Returns a pack's folder, relative to a registry's root.
pub(super) fn pack_folder(name: &PackName) -> String {
    format!("v1/packages/{}", name.trim_start_matches('@'))
}

/// Returns the file of one version, relative to the pack's folder.
pub(super) fn release_file(version: &str) -> String {
    format!("{version}/download")
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Index {
    pub(super) versions: Vec<Release>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Release {
    pub(super) version: String,
    /// The hash stays text, so that one malformed release does not make the whole index unreadable.
    pub(super) artifact_sha256: String,
    #[serde(default)]
    pub(super) yanked: bool,
}

/// Which release of a pack is wanted.
#[derive(Clone, Copy)]
pub(crate) enum Selection<'a> {
    /// This version, even if it is yanked.
    Exact(&'a str),
    /// The highest version in this range that is not yanked.
    NewestIn(&'a VersionReq),
}

impl Selection<'_> {
    /// Selects the highest version that is neither yanked nor a pre-release.
    pub(crate) fn newest() -> Self {
        static ANY_VERSION: VersionReq = VersionReq::STAR;
        Self::NewestIn(&ANY_VERSION)
    }
}

impl fmt::Display for Selection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(version) => version.fmt(f),
            Self::NewestIn(range) => range.fmt(f),
        }
    }
}

impl Index {
    /// Finds the wanted release. A release whose version is malformed is ignored.
    pub(super) fn select(&self, selection: Selection<'_>) -> Option<&Release> {
        let mut matching = Vec::new();
        for release in &self.versions {
            let Ok(version) = Version::parse(&release.version) else { continue };
            let matches = match selection {
                Selection::Exact(wanted) => release.version == wanted,
                Selection::NewestIn(range) => range.matches(&version) && !release.yanked,
            };
            if matches {
                matching.push((version, release));
            }
        }
        let (_, newest) = matching.into_iter().max_by_key(|(version, _)| version.clone())?;
        Some(newest)
    }
}
