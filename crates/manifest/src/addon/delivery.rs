//! Where an addon's code comes from: `[install]`, `[artifacts.*]` and `[[dependencies]]`.

use std::collections::BTreeMap;

use semver::VersionReq;
use serde::Serialize;
use stockade_document::{Problem, Table, choices};
use stockade_types::package::{Ecosystem, Package};
use stockade_types::{HttpUrl, PackName, Sha256Hash, is_word};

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
    /// Returns `None` for a table of blank fields, which is how lean-ctx writes "no install".
    pub(super) fn read(mut table: Table<'_>) -> Result<Option<Self>, Problem> {
        let mut is_blank = |key| table.or_default::<String>(key).is_ok_and(|text| text.is_empty());
        if is_blank("manager") && is_blank("package") {
            return Ok(None);
        }
        let install = Self {
            manager: table.required("manager")?,
            package: table.required("package")?,
            version: table.required("version")?,
            bin: table.optional("bin")?.filter(|bin: &String| !bin.is_empty()),
        };
        // `verify` checks a global install. Stockade's installs are private, and need no such
        // check.
        table.ignore(&["verify"]);
        table.warn_unknown();

        if !install.has_valid_package() {
            return Err(table.locate("package", Problem::new("not a package's name")));
        }
        if !install.has_exact_version() {
            let problem = Problem::new("not one exact version").with_hint("write it as \"1.2.3\"");
            return Err(table.locate("version", problem));
        }
        if install.bin.as_deref().is_some_and(|bin| !is_word(bin)) {
            return Err(table.locate("bin", Problem::new("not a plain command name")));
        }
        Ok(Some(install))
    }

    fn has_valid_package(&self) -> bool {
        let fits = |ecosystem| Package::parse(ecosystem, &self.package).is_ok();
        is_plain_argument(&self.package) && self.ecosystem().is_none_or(fits)
    }

    fn has_exact_version(&self) -> bool {
        if !is_plain_argument(&self.version) || self.version == "latest" {
            return false;
        }
        // Stockade knows the versions of npm and PyPI only.
        self.ecosystem().is_none() || self.exact_package().is_some()
    }

    fn ecosystem(&self) -> Option<Ecosystem> {
        match self.manager {
            Manager::Npm => Some(Ecosystem::Npm),
            Manager::Uv | Manager::Pip => Some(Ecosystem::Pypi),
            Manager::Cargo | Manager::Brew | Manager::Dotnet => None,
        }
    }

    /// The package at its exact version, if it comes from npm or PyPI. Stockade installs no others.
    pub fn exact_package(&self) -> Option<Package> {
        let requirement = format!("{}@{}", self.package, self.version);
        Package::parse(self.ecosystem()?, &requirement).ok().filter(Package::is_exact)
    }

    /// The command that a user would run to install the package for their whole account.
    pub fn global_install_command(&self) -> String {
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

/// Whether the text is free of shell syntax, and cannot be taken for a flag or a path.
fn is_plain_argument(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.@/[],+!".contains(c);
    !text.is_empty() && !text.starts_with(['-', '.', '/']) && text.chars().all(is_allowed)
}

/// A prebuilt executable for one platform.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Artifact {
    pub filename: String,
    pub url: HttpUrl,
    pub sha256: Sha256Hash,
}

impl Artifact {
    pub(super) fn read_all(by_target: &Table<'_>) -> Result<BTreeMap<String, Self>, Problem> {
        let mut artifacts = BTreeMap::new();
        for target in by_target.keys() {
            artifacts.insert(target.to_owned(), Self::read(by_target.named_table(target)?)?);
        }
        Ok(artifacts)
    }

    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let check_filename = |name: &String| {
            if is_word(name) {
                return Ok(());
            }
            Err(Problem::new("not a plain file name")
                .with_hint("use letters, digits, `-`, `_` and `.`, with no folder"))
        };
        let artifact = Self {
            filename: table.required_checked("filename", check_filename)?,
            url: table.required("url")?,
            sha256: table.required("sha256")?,
        };
        table.warn_unknown();
        Ok(artifact)
    }
}

/// A pack that an addon needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependency {
    pub name: PackName,
    pub version_req: VersionReq,
    pub optional: bool,
}

impl Dependency {
    pub(super) fn read_all(tables: Vec<Table<'_>>) -> Result<Vec<Self>, Problem> {
        let mut all: Vec<Self> = Vec::new();
        for mut table in tables {
            let name: PackName = table.required("name")?;
            if all.iter().any(|other| other.name == name) {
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
