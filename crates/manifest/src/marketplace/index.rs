//! A marketplace's `index.json`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;
use stockade_document::{Document, Problem, Table};
use stockade_types::{OracleName, Sha256Hash};

use crate::oracle::parse_version;

pub const SCHEMA: u64 = 1;
/// Follows the address of a file to give that of its signature.
pub const BUNDLE_SUFFIX: &str = ".sigstore.json";
/// In Go's words, as the index has them.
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

/// An address may be relative to the index's own.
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
        let (mut root, mut names) = (document.root(), BTreeSet::new());
        let schema =
            root.demanded("schema", |schema| stockade_document::check_format(*schema, SCHEMA))?;
        let generated = root.required::<String>("generated")?.parse();
        let generated = generated
            .map_err(|_| root.locate("generated", Problem::new("not an RFC 3339 time")))?;
        let read = |mut table: Table<'_>| {
            let name = table.demanded("name", |name: &OracleName| once(&mut names, name))?;
            let mut seen = BTreeSet::new();
            let versions =
                table.tables("versions")?.into_iter().map(|one| Release::read(one, &mut seen));
            let versions = versions.collect::<Result<_, _>>()?;
            table.refuse_unknown().map(|()| Listing { name, versions })
        };
        let plugins = root.tables("plugins")?.into_iter().map(read).collect::<Result<_, _>>()?;
        let index = Self { schema, marketplace: root.required("marketplace")?, generated, plugins };
        root.refuse_unknown().map(|()| index)
    }

    pub fn listing(&self, name: &str) -> Option<&Listing> {
        self.plugins.iter().find(|listing| listing.name == name)
    }

    /// A version that is no longer listed counts as yanked.
    pub fn is_yanked(&self, name: &str, version: &str) -> bool {
        self.listing(name)
            .and_then(|listing| listing.release(version))
            .is_none_or(|release| release.yanked)
    }
}

impl Listing {
    pub fn release(&self, version: &str) -> Option<&Release> {
        self.versions.iter().find(|release| release.version == version)
    }

    /// The highest that can be installed here.
    pub fn newest(&self) -> Option<&Release> {
        let usable =
            self.versions.iter().filter(|release| !release.yanked && release.artifact().is_some());
        usable.max_by_key(|release| parse_version(&release.version).ok())
    }
}

impl Release {
    pub fn artifact(&self) -> Option<&Artifact> {
        self.artifacts.iter().find(|artifact| (&*artifact.os, &*artifact.arch) == PLATFORM)
    }

    fn read(mut table: Table<'_>, seen: &mut BTreeSet<String>) -> Result<Self, Problem> {
        let artifact = |mut table: Table<'_>| {
            let artifact = Artifact {
                os: table.required("os")?,
                arch: table.required("arch")?,
                url: table.required("url")?,
                sha256: hash(&mut table, "sha256")?,
                bundle_url: table.required("bundle_url")?,
            };
            table.refuse_unknown().map(|()| artifact)
        };
        let release = Self {
            version: table
                .demanded("version", |text: &String| parse_version(text).and(once(seen, text)))?,
            manifest_url: table.required("manifest_url")?,
            manifest_sha256: hash(&mut table, "manifest_sha256")?,
            manifest_bundle_url: table.required("manifest_bundle_url")?,
            yanked: table.or_default("yanked")?,
            artifacts: table
                .tables("artifacts")?
                .into_iter()
                .map(artifact)
                .collect::<Result<_, _>>()?,
        };
        table.refuse_unknown().map(|()| release)
    }
}

fn once(seen: &mut BTreeSet<String>, text: &str) -> Result<(), Problem> {
    if seen.insert(text.to_owned()) { Ok(()) } else { Err(Problem::new("is listed twice")) }
}

fn hash(table: &mut Table<'_>, key: &'static str) -> Result<Sha256Hash, Problem> {
    let text: String = table.required(key)?;
    text.parse().map_err(|_| table.locate(key, Problem::new("not a SHA-256 in hex")))
}
