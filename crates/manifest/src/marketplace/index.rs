//! A marketplace's `index.json`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;
use stockade_document::{Document, Problem, Table, check_format};
use stockade_types::{OracleName, Sha256Hash};

use crate::oracle::parse_version;

pub const SCHEMA: u64 = 1;
/// Added to the address of a file, this gives the address of the file's signature.
pub const BUNDLE_SUFFIX: &str = ".sigstore.json";
/// The system and the architecture that oracles run on here. An index uses Go's names for them.
pub const PLATFORM: (&str, &str) =
    ("linux", if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" });

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Index {
    pub schema: u64,
    pub marketplace: String,
    #[serde(serialize_with = "as_text")]
    pub generated: Timestamp,
    pub plugins: Vec<Listing>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Listing {
    pub name: OracleName,
    pub versions: Vec<Release>,
}

/// One version of an oracle. Its addresses may be relative to the address of the index.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Release {
    pub version: String,
    pub manifest_url: String,
    pub manifest_sha256: Sha256Hash,
    pub manifest_bundle_url: String,
    pub yanked: bool,
    pub artifacts: Vec<Artifact>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Artifact {
    pub os: String,
    pub arch: String,
    pub url: String,
    pub sha256: Sha256Hash,
    pub bundle_url: String,
}

fn as_text<S: serde::Serializer>(time: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(time)
}

impl Index {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::json(bytes)?;
        let mut root = document.root();
        let schema = root.required_checked("schema", |schema| check_format(*schema, SCHEMA))?;
        let Ok(generated) = root.required::<String>("generated")?.parse() else {
            return Err(root.locate("generated", Problem::new("not an RFC 3339 time")));
        };
        let mut names = BTreeSet::new();
        let mut plugins = Vec::new();
        for table in root.tables("plugins")? {
            plugins.push(Listing::read(table, &mut names)?);
        }
        let marketplace = root.required("marketplace")?;
        root.refuse_unknown()?;
        Ok(Self { schema, marketplace, generated, plugins })
    }

    pub fn listing(&self, name: &str) -> Option<&Listing> {
        self.plugins.iter().find(|listing| listing.name == name)
    }

    /// Whether the version was yanked. A version that is no longer listed counts as yanked.
    pub fn is_yanked(&self, name: &str, version: &str) -> bool {
        let release = self.listing(name).and_then(|listing| listing.release(version));
        release.is_none_or(|release| release.yanked)
    }
}

impl Listing {
    pub fn release(&self, version: &str) -> Option<&Release> {
        self.versions.iter().find(|release| release.version == version)
    }

    /// The highest version that is not yanked and has an artifact for this machine.
    pub fn newest(&self) -> Option<&Release> {
        let usable =
            self.versions.iter().filter(|release| !release.yanked && release.artifact().is_some());
        usable.max_by_key(|release| parse_version(&release.version).ok())
    }

    /// Reads one listing, and adds its name to those `seen` so far.
    fn read(mut table: Table<'_>, seen: &mut BTreeSet<OracleName>) -> Result<Self, Problem> {
        let name = table.required_checked("name", |name| insert_new(seen, name))?;
        let mut seen_versions = BTreeSet::new();
        let mut versions = Vec::new();
        for release in table.tables("versions")? {
            versions.push(Release::read(release, &mut seen_versions)?);
        }
        table.refuse_unknown()?;
        Ok(Self { name, versions })
    }
}

impl Release {
    /// The artifact for this machine.
    pub fn artifact(&self) -> Option<&Artifact> {
        self.artifacts.iter().find(|artifact| (&*artifact.os, &*artifact.arch) == PLATFORM)
    }

    /// Reads one release, and adds its version to those `seen` so far.
    fn read(mut table: Table<'_>, seen: &mut BTreeSet<String>) -> Result<Self, Problem> {
        let check_version = |version: &String| {
            parse_version(version)?;
            insert_new(seen, version)
        };
        let mut release = Self {
            version: table.required_checked("version", check_version)?,
            manifest_url: table.required("manifest_url")?,
            manifest_sha256: read_hash(&mut table, "manifest_sha256")?,
            manifest_bundle_url: table.required("manifest_bundle_url")?,
            yanked: table.or_default("yanked")?,
            artifacts: Vec::new(),
        };
        for artifact in table.tables("artifacts")? {
            release.artifacts.push(Artifact::read(artifact)?);
        }
        table.refuse_unknown()?;
        Ok(release)
    }
}

impl Artifact {
    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let artifact = Self {
            os: table.required("os")?,
            arch: table.required("arch")?,
            url: table.required("url")?,
            sha256: read_hash(&mut table, "sha256")?,
            bundle_url: table.required("bundle_url")?,
        };
        table.refuse_unknown()?;
        Ok(artifact)
    }
}

fn insert_new<T: Clone + Ord>(seen: &mut BTreeSet<T>, item: &T) -> Result<(), Problem> {
    if seen.insert(item.clone()) { Ok(()) } else { Err(Problem::new("is listed twice")) }
}

fn read_hash(table: &mut Table<'_>, key: &'static str) -> Result<Sha256Hash, Problem> {
    let text: String = table.required(key)?;
    text.parse().map_err(|_| table.locate(key, Problem::new("not a SHA-256 in hex")))
}
