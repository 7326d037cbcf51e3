//! A package's identity: `npm:NAME[@VERSION]` or `pypi:NAME[EXTRAS][==VERSION]`.

use std::fmt;
use std::str::FromStr;

use stockade_document::{Problem, choices, stored_as_text};
use url::Url;

use crate::name::is_word;

choices! {
    Ecosystem { Npm = "npm", Pypi = "pypi" }
}

impl Ecosystem {
    /// Whether the address is that of the registry which is used when no setting names another.
    pub fn is_public_registry(self, address: &str) -> bool {
        let Ok(url) = Url::parse(address) else { return false };
        let labels: Vec<_> = url.host_str().unwrap_or_default().split('.').collect();
        let is_public_host = match self {
            Self::Npm => matches!(
                labels[..],
                ["registry", "npmjs", "org" | "com"] | ["registry", "yarnpkg", "com"]
            ),
            Self::Pypi => matches!(labels[..], ["pypi", "org"] | ["pypi", "python", "org"]),
        };
        is_public_host && url.scheme() == "https" && url.port().is_none()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Package {
    pub ecosystem: Ecosystem,
    /// The name. On PyPI it is normalised, so that no other spelling gets past a revocation.
    pub name: String,
    /// A PyPI package's extras with their brackets, as in `[cli]`, or else empty.
    pub extras: String,
    /// The version or a range, such as `^1` or `>=1,<2`. On npm it may also be a tag.
    pub version: Option<String>,
}

impl Package {
    /// Reads a package. Only a registry's own names are accepted, so that a package manager cannot
    /// take the text for a flag, a path or a URL.
    pub fn parse(ecosystem: Ecosystem, text: &str) -> Result<Self, Problem> {
        let (parsed, example) = match ecosystem {
            Ecosystem::Npm => (Self::parse_npm(text), "npm:@scope/name@1.2.3"),
            Ecosystem::Pypi => (Self::parse_pypi(text), "pypi:name==1.2.3"),
        };
        parsed.ok_or_else(|| {
            Problem::new(format!("`{text}` is not a package's name and version"))
                .with_hint(format!("write it like `{example}`"))
        })
    }

    fn parse_npm(text: &str) -> Option<Self> {
        // An `@` at the very start begins a scope, not a version.
        let (name, version) = match text.rsplit_once('@') {
            Some((name, version)) if !name.is_empty() => (name, Some(version)),
            _ => (text, None),
        };
        // npm takes text that ends like an archive's name for a local file.
        let is_file = [".tgz", ".tar", ".tar.gz"].iter().any(|ending| text.ends_with(ending));
        if is_file || !is_npm_name(name) || !version.is_none_or(is_npm_range) {
            return None;
        }
        Some(Self {
            ecosystem: Ecosystem::Npm,
            name: name.to_owned(),
            extras: String::new(),
            version: version.map(str::to_owned),
        })
    }

    fn parse_pypi(text: &str) -> Option<Self> {
        let (name, version) = text.split_at(text.find(is_pypi_separator).unwrap_or(text.len()));
        let version = version.replace(' ', "");
        let exact = version.strip_prefix("==").or_else(|| version.strip_prefix('@'));
        let version = match exact {
            Some("latest") => None,
            Some(exact) if is_pypi_version(exact) => Some(exact.to_owned()),
            _ if version.is_empty() => None,
            _ if version.split(',').all(is_pypi_comparison) => Some(version),
            _ => return None,
        };
        let name = name.trim_end();
        let (name, extras) = name.split_at(name.find('[').unwrap_or(name.len()));
        let has_valid_extras = extras.is_empty() || is_list_of_extras(extras);
        if !is_word(name) || !has_valid_extras {
            return None;
        }
        Some(Self {
            ecosystem: Ecosystem::Pypi,
            name: normal_pypi_name(name),
            extras: extras.to_owned(),
            version,
        })
    }

    /// Whether the version names exactly one release.
    pub fn is_exact(&self) -> bool {
        let Some(version) = &self.version else { return false };
        match self.ecosystem {
            Ecosystem::Npm => semver::Version::parse(version).is_ok(),
            Ecosystem::Pypi => is_pypi_version(version),
        }
    }

    pub fn at(&self, version: Option<&str>) -> Self {
        Self { version: version.map(str::to_owned), ..self.clone() }
    }

    /// The name without its scope, which is usually also the name of the package's command.
    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The package and its version, as its package manager writes them.
    pub fn requirement(&self) -> String {
        let Self { name, extras, .. } = self;
        match (&self.version, self.ecosystem) {
            (None, _) => format!("{name}{extras}"),
            (Some(version), Ecosystem::Npm) => format!("{name}@{version}"),
            (Some(version), Ecosystem::Pypi) if self.is_exact() => {
                format!("{name}{extras}=={version}")
            }
            (Some(range), Ecosystem::Pypi) => format!("{name}{extras}{range}"),
        }
    }
}

fn is_npm_name(name: &str) -> bool {
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_word(scope) && is_word(name),
        None => is_word(name),
    }
}

/// Whether the text is a version, a tag or a range. npm takes a leading `.` for a path.
fn is_npm_range(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".-+^~<>=*| ".contains(c);
    !text.is_empty() && !text.starts_with('.') && text.chars().all(is_allowed)
}

fn is_list_of_extras(text: &str) -> bool {
    let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    list.is_some_and(|list| list.split(',').all(is_word))
}

/// Whether the character ends a requirement's name and starts its version.
fn is_pypi_separator(character: char) -> bool {
    "@<>=!~".contains(character)
}

/// Whether the text is like `>=1.2` or `==1.*`.
fn is_pypi_comparison(text: &str) -> bool {
    let operators = ["==", "!=", "~=", "<=", ">=", "<", ">"];
    let version = operators.iter().find_map(|operator| text.strip_prefix(operator));
    version.is_some_and(|version| is_pypi_version(version.trim_end_matches(".*")))
}

fn is_pypi_version(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".!+-".contains(c);
    text.starts_with(|c: char| c.is_ascii_digit()) && text.chars().all(is_allowed)
}

/// Spells a name as PyPI compares names: in lower case, with one `-` between words.
pub fn normal_pypi_name(name: &str) -> String {
    let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

impl FromStr for Package {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match text.split_once(':') {
            Some(("npm", rest)) => Self::parse(Ecosystem::Npm, rest),
            Some(("pypi", rest)) => Self::parse(Ecosystem::Pypi, rest),
            _ => Err(Problem::new(format!("`{text}` starts with neither `npm:` nor `pypi:`"))),
        }
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.ecosystem.label(), self.requirement())
    }
}

stored_as_text!(Package);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identities_have_one_spelling() {
        for (typed, normal, is_exact) in [
            ("npm:@a/b@1.2.3", "npm:@a/b@1.2.3", true),
            ("npm:b@^1", "npm:b@^1", false),
            ("npm:@a/b", "npm:@a/b", false),
            ("pypi:My_Pkg[a,b]@1.0", "pypi:my-pkg[a,b]==1.0", true),
            ("pypi:x@latest", "pypi:x", false),
            ("pypi:x[a] >= 1, <2", "pypi:x[a]>=1,<2", false),
            ("pypi:x==1.*", "pypi:x==1.*", false),
        ] {
            let package: Package = typed.parse().unwrap();
            assert_eq!((package.to_string().as_str(), package.is_exact()), (normal, is_exact));
        }
    }

    #[test]
    fn only_the_public_registrys_own_address_counts_as_it() {
        let host = ["registry", "npmjs", "org"].join(".");
        assert!(Ecosystem::Npm.is_public_registry(&format!("https://{host}/")));
        for other in [
            format!("https://{host}.example.org/"),
            format!("https://example.org/{host}"),
            format!("https://{host}@example.org/"),
            format!("http://{host}/"),
        ] {
            assert!(!Ecosystem::Npm.is_public_registry(&other), "{other}");
        }
    }

    #[test]
    fn flags_paths_and_urls_are_not_packages() {
        let npm = ["-g", "../x", "a/b", "x@file:y", "x@..", "x.tgz", "x@git+https://h/r", "@a", ""];
        let pypi = ["-e", "./x", "x @ https://h/y.whl", "x==1;y", "x[a", "x=>1", "x@h", ""];
        assert!(npm.iter().all(|text| Package::parse(Ecosystem::Npm, text).is_err()));
        assert!(pypi.iter().all(|text| Package::parse(Ecosystem::Pypi, text).is_err()));
    }
}
