//! Where an addon's code comes from: `[install]`, `[artifacts.*]` and `[[dependencies]]`.

use std::collections::BTreeMap;

use semver::VersionReq;
use serde::Serialize;

use crate::document::{Problem, Table};
use crate::package::{Ecosystem, Package, is_word};
use crate::wiring::{check_sha256, check_url};

choices! {
    Manager {
        Npm = "npm",
        Uv = "uv",
        Pip = "pip" | "pip3",
        Cargo = "cargo",
        Brew = "brew" | "homebrew",
        Dotnet = "dotnet",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Install {
    pub manager: Manager,
    pub package: String,
    pub version: String,
    pub bin: Option<String>,
}

impl Install {
    /// `None` for a table whose fields are all blank, as a serialised default is.
    pub(super) fn read(mut table: Table<'_>) -> Result<Option<Self>, Problem> {
        let mut blank = |key| table.or_default::<String>(key).is_ok_and(|text| text.is_empty());
        if blank("manager") && blank("package") {
            return Ok(None);
        }
        let install = Self {
            manager: table.required("manager")?,
            package: table.required("package")?,
            version: table.required("version")?,
            bin: table.optional("bin")?.filter(|bin: &String| !bin.is_empty()),
        };
        // A check for a global install, which a private one has no use for.
        table.ignore(&["verify"]);
        table.warn_unknown();

        let plain = |text: &str| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.@/[],+!".contains(c);
            !text.is_empty() && !text.starts_with(['-', '.', '/']) && text.chars().all(allowed)
        };
        let parses = |ecosystem| Package::parse(ecosystem, &install.package).is_ok();
        if !plain(&install.package) || !install.ecosystem().is_none_or(parses) {
            return Err(table.locate("package", Problem::new("not a package's name")));
        }
        let pinned = install.ecosystem().is_none() || install.locked_package().is_some();
        if !pinned || !plain(&install.version) || install.version == "latest" {
            let problem = Problem::new("not one exact version").with_hint("write it as \"1.2.3\"");
            return Err(table.locate("version", problem));
        }
        if install.bin.as_deref().is_some_and(|bin| !is_word(bin)) {
            return Err(table.locate("bin", Problem::new("not a plain command name")));
        }
        Ok(Some(install))
    }

    fn ecosystem(&self) -> Option<Ecosystem> {
        match self.manager {
            Manager::Npm => Some(Ecosystem::Npm),
            Manager::Uv | Manager::Pip => Some(Ecosystem::Pypi),
            Manager::Cargo | Manager::Brew | Manager::Dotnet => None,
        }
    }

    /// The package, if it comes from a registry that Stockade can lock.
    pub fn locked_package(&self) -> Option<Package> {
        let pinned = format!("{}@{}", self.package, self.version);
        Package::parse(self.ecosystem()?, &pinned).ok().filter(Package::is_pinned)
    }

    /// What a user would run to install it for their whole account.
    pub fn by_hand(&self) -> String {
        let Self { package, version, .. } = self;
        match self.manager {
            Manager::Npm => format!("npm install -g {package}@{version}"),
            Manager::Uv | Manager::Pip => format!("uv tool install {package}=={version}"),
            Manager::Cargo => format!("cargo install {package} --version {version}"),
            Manager::Brew => format!("brew install {package}"),
            Manager::Dotnet => {
                format!("dotnet tool install --global {package} --version {version}")
            }
        }
    }
}

/// A prebuilt executable for one platform.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Artifact {
    pub filename: String,
    pub url: String,
    pub sha256: String,
}

impl Artifact {
    pub(super) fn read_all(table: &Table<'_>) -> Result<BTreeMap<String, Self>, Problem> {
        table.keys().map(|key| Ok((key.to_owned(), Self::read(table.named_table(key)?)?))).collect()
    }

    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let mut field = |key, check: fn(&str) -> Result<(), Problem>| {
            table.checked(key, |text: &String| check(text))?.ok_or_else(|| table.missing(key))
        };
        let artifact = Self {
            filename: field("filename", |name| match is_word(name) {
                true => Ok(()),
                false => Err(Problem::new("not a plain file name")
                    .with_hint("use letters, digits, `-`, `_` and `.`, with no folder")),
            })?,
            url: field("url", check_url)?,
            sha256: field("sha256", check_sha256)?.trim().to_ascii_lowercase(),
        };
        table.warn_unknown();
        Ok(artifact)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependency {
    pub name: String,
    pub version_req: VersionReq,
    pub optional: bool,
}

impl Dependency {
    pub(super) fn read_all(tables: Vec<Table<'_>>) -> Result<Vec<Self>, Problem> {
        let mut all: Vec<Self> = Vec::new();
        for mut table in tables {
            let name = table.checked("name", |name: &String| check_pack_name(name))?;
            let name = name.ok_or_else(|| table.missing("name"))?;
            if all.iter().any(|earlier| earlier.name == name) {
                return Err(table.locate("name", Problem::new(format!("`{name}` is listed twice"))));
            }
            let version_req = match table.required::<String>("version_req")?.trim() {
                "" => VersionReq::STAR,
                range => range.parse().map_err(|error| {
                    let problem = Problem::new(format!("not a SemVer range: {error}"));
                    table.locate("version_req", problem.with_hint("write it as \"^0.2\""))
                })?,
            };
            all.push(Self { name, version_req, optional: table.or_default("optional")? });
            table.warn_unknown();
        }
        Ok(all)
    }
}

pub fn check_pack_name(name: &str) -> Result<(), Problem> {
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((namespace, pack)) if is_word(namespace) && is_word(pack) => Ok(()),
        _ => Err(Problem::new(format!("`{name}` is not a pack's name"))
            .with_hint("write it as `@namespace/name`")),
    }
}

/// The name and version in `@namespace/name[@VERSION]`.
pub fn split_pack(text: &str) -> Result<(&str, Option<&str>), Problem> {
    let versioned = text.rsplit_once('@').filter(|(name, _)| !name.is_empty());
    let (name, version) = versioned.map_or((text, None), |(name, version)| (name, Some(version)));
    check_pack_name(name)?;
    match version.map(semver::Version::parse) {
        Some(Err(_)) => {
            Err(Problem::new(format!("`{text}` does not end in a version such as 1.2.3")))
        }
        _ => Ok((name, version)),
    }
}
