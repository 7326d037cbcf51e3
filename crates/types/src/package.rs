//! A package's identity: `npm:NAME[@VERSION]` or `pypi:NAME[EXTRAS][==VERSION]`.

use std::fmt;
use std::str::FromStr;

use stockade_document::{Problem, choices, stored_as_text};

use crate::name::is_word;

choices! {
    Ecosystem { Npm = "npm", Pypi = "pypi" }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Package {
    pub ecosystem: Ecosystem,
    /// A PyPI name is in its normal form, so that no other spelling escapes a list.
    pub name: String,
    /// With its brackets, or empty.
    pub extras: String,
    /// On npm this may also be a tag or a range.
    pub version: Option<String>,
}

impl Package {
    /// Takes only a registry's own names, so that nothing reads as a flag, a path or a URL.
    pub fn parse(ecosystem: Ecosystem, text: &str) -> Result<Self, Problem> {
        let (parsed, example) = match ecosystem {
            Ecosystem::Npm => (Self::npm(text), "npm:@scope/name@1.2.3"),
            Ecosystem::Pypi => (Self::pypi(text), "pypi:name==1.2.3"),
        };
        parsed.ok_or_else(|| {
            Problem::new(format!("`{text}` is not a package's name and version"))
                .with_hint(format!("write it like `{example}`"))
        })
    }

    fn npm(text: &str) -> Option<Self> {
        let (name, version) = match text.rfind('@') {
            Some(at) if at > 0 => (&text[..at], Some(&text[at + 1..])),
            _ => (text, None),
        };
        let valid = match name.strip_prefix('@') {
            Some(scoped) => scoped.split_once('/').is_some_and(|(a, b)| is_word(a) && is_word(b)),
            None => is_word(name),
        };
        // npm takes a spec with an archive's ending for a local file.
        let is_file = [".tgz", ".tar", ".tar.gz"].iter().any(|ending| text.ends_with(ending));
        let in_range = |c: char| c.is_ascii_alphanumeric() || ".-+^~<>=*".contains(c);
        let is_range = |v: &str| !v.is_empty() && !v.starts_with('.') && v.chars().all(in_range);
        (valid && !is_file && version.is_none_or(is_range)).then(|| Self {
            ecosystem: Ecosystem::Npm,
            name: name.to_owned(),
            extras: String::new(),
            version: version.map(str::to_owned),
        })
    }

    fn pypi(text: &str) -> Option<Self> {
        let (name, version) = match text.split_once("==").or_else(|| text.split_once('@')) {
            Some((name, "latest")) => (name, None),
            Some((name, version)) => (name, Some(version)),
            None => (text, None),
        };
        let (name, extras) = name.split_at(name.find('[').unwrap_or(name.len()));
        let listed = extras.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let extras_valid = extras.is_empty() || listed?.split(',').all(is_word);
        let in_version = |c: char| c.is_ascii_alphanumeric() || ".!+-".contains(c);
        let is_version =
            |v: &str| v.starts_with(|c: char| c.is_ascii_digit()) && v.chars().all(in_version);
        (is_word(name) && extras_valid && version.is_none_or(is_version)).then(|| Self {
            ecosystem: Ecosystem::Pypi,
            name: normal_pypi_name(name),
            extras: extras.to_owned(),
            version: version.map(str::to_owned),
        })
    }

    /// Whether this names exactly one release.
    pub fn is_exact(&self) -> bool {
        self.version.as_deref().is_some_and(|version| {
            self.ecosystem == Ecosystem::Pypi || semver::Version::parse(version).is_ok()
        })
    }

    pub fn at(&self, version: Option<&str>) -> Self {
        Self { version: version.map(str::to_owned), ..self.clone() }
    }

    /// The name without its scope, which is usually also its command's name.
    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// As its own package manager writes it.
    pub fn requirement(&self) -> String {
        let Self { name, extras, .. } = self;
        match (&self.version, self.ecosystem) {
            (None, _) => format!("{name}{extras}"),
            (Some(version), Ecosystem::Npm) => format!("{name}@{version}"),
            (Some(version), Ecosystem::Pypi) => format!("{name}{extras}=={version}"),
        }
    }
}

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
        for (typed, normal, pinned) in [
            ("npm:@a/b@1.2.3", "npm:@a/b@1.2.3", true),
            ("npm:b@^1", "npm:b@^1", false),
            ("npm:@a/b", "npm:@a/b", false),
            ("pypi:My_Pkg[a,b]@1.0", "pypi:my-pkg[a,b]==1.0", true),
            ("pypi:x@latest", "pypi:x", false),
        ] {
            let package: Package = typed.parse().unwrap();
            assert_eq!((package.to_string().as_str(), package.is_exact()), (normal, pinned));
        }
    }

    #[test]
    fn flags_paths_and_urls_are_not_packages() {
        let npm = ["-g", "../x", "a/b", "x@file:y", "x@..", "x.tgz", "x@git+https://h/r", "@a", ""];
        let pypi = ["-e", "./x", "x @ https://h/y.whl", "x==1;y", "x[a", "x>=1", ""];
        assert!(npm.iter().all(|text| Package::parse(Ecosystem::Npm, text).is_err()));
        assert!(pypi.iter().all(|text| Package::parse(Ecosystem::Pypi, text).is_err()));
    }
}
