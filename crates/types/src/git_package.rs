//! A package in a git repository: `git+URL[@REF]` or `github:OWNER/REPO[#REF]`.

use std::fmt;

use stockade_document::Problem;
use url::Url;

use crate::name::is_word;
use crate::package::{Ecosystem, Package};

const SCHEMES: &[&str] = &["https", "http", "ssh", "git", "file"];
/// npm's prefixes, each with its site's host.
pub(crate) const SITES: &[(&str, &str)] =
    &[("github:", "github.com"), ("gitlab:", "gitlab.com"), ("bitbucket:", "bitbucket.org")];
const COMMIT_DIGITS: usize = 40;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitPackage {
    /// `None` if only the repository's files can tell.
    pub ecosystem: Option<Ecosystem>,
    /// The repository's address, which holds no login.
    pub url: String,
    /// A branch, a tag or a commit. `None` stands for the default branch.
    pub reference: Option<String>,
    /// The package's folder, if that is not the repository's root.
    pub subdirectory: Option<String>,
    /// A Python package's name and extras, as `NAME[EXTRAS] @ git+URL` or `#egg=` gives them.
    pub named: Option<Package>,
}

impl GitPackage {
    /// Reads a source, where `npm:` or `pypi:` before a repository says which of its packages is
    /// meant. `None` if the text does not name a repository.
    pub fn parse_source(text: &str) -> Option<Result<Self, Problem>> {
        match text.split_once(':') {
            Some(("npm", rest)) => Self::parse(Some(Ecosystem::Npm), rest),
            Some(("pypi", rest)) => Self::parse(Some(Ecosystem::Pypi), rest),
            _ => Self::parse(None, text),
        }
    }

    /// Reads any of npm's and uv's spellings. `None` if the text does not name a repository.
    pub fn parse(ecosystem: Option<Ecosystem>, text: &str) -> Option<Result<Self, Problem>> {
        let (name, location) = match text.split_once('@') {
            Some((name, rest)) if rest.trim_start().starts_with("git+") => {
                (Some(name.trim()), rest.trim_start())
            }
            _ => (None, text),
        };
        let (location, fragment) = location.split_once('#').unwrap_or((location, ""));
        let address = full_address(ecosystem, location)?;
        Some(Self::from_parts(ecosystem, name, &address, fragment))
    }

    fn from_parts(
        ecosystem: Option<Ecosystem>,
        name: Option<&str>,
        address: &str,
        fragment: &str,
    ) -> Result<Self, Problem> {
        let mut url = parse_address(address)?;
        let mut reference = None;
        if let Some((path, after)) = url.path().to_owned().rsplit_once('@') {
            reference = Some(after.to_owned());
            url.set_path(path);
        }

        let mut name = name;
        let mut subdirectory = None;
        for part in fragment.split('&').filter(|part| !part.is_empty()) {
            match part.split_once('=') {
                Some(("subdirectory", folder)) => subdirectory = Some(check_folder(folder)?),
                Some(("egg", egg)) => name = Some(egg),
                _ => reference = Some(part.to_owned()),
            }
        }
        let named = name.map(|name| Package::parse(Ecosystem::Pypi, name)).transpose()?;
        let package = Self { ecosystem, url: url.into(), reference: None, subdirectory, named };
        match reference {
            Some(reference) => package.at(&reference),
            None => Ok(package),
        }
    }

    /// The same package at another branch, tag or commit.
    pub fn at(&self, reference: &str) -> Result<Self, Problem> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._/+-".contains(c);
        // A leading `-` would be an option of git's, and a leading `+` part of a refspec.
        let starts_well = reference.starts_with(|c: char| c.is_ascii_alphanumeric());
        if !starts_well || !reference.chars().all(is_allowed) || reference.contains("..") {
            return Err(Problem::new(format!("`{reference}` is not a branch, a tag or a commit"))
                .with_hint("name one of those; a range of versions cannot be locked"));
        }
        Ok(Self { reference: Some(reference.to_owned()), ..self.clone() })
    }

    /// Whether the reference is a whole commit id, which nobody can move.
    pub fn is_exact(&self) -> bool {
        self.reference.as_deref().is_some_and(is_commit)
    }

    /// The name that the package probably has.
    pub fn base_name(&self) -> &str {
        if let Some(named) = &self.named {
            return &named.name;
        }
        let path = self.subdirectory.as_ref().unwrap_or(&self.url);
        let last = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        last.trim_end_matches(".git")
    }
}

pub(crate) fn is_commit(reference: &str) -> bool {
    reference.len() == COMMIT_DIGITS && reference.chars().all(|c| c.is_ascii_hexdigit())
}

/// Spells a location as a URL. `None` if it is not a repository's location.
fn full_address(ecosystem: Option<Ecosystem>, location: &str) -> Option<String> {
    if let Some(address) = location.strip_prefix("git+") {
        return Some(address.to_owned());
    }
    if location.starts_with("git://") {
        return Some(location.to_owned());
    }
    for (prefix, host) in SITES {
        if let Some(path) = location.strip_prefix(prefix) {
            return Some(format!("https://{host}/{path}"));
        }
    }
    if ecosystem != Some(Ecosystem::Npm) {
        return None;
    }
    // npm also takes `OWNER/REPO`, and the address of the repository's page.
    let path = location.strip_prefix("https://github.com/").unwrap_or(location);
    let (owner, repository) = path.split_once('/')?;
    let is_file = repository.ends_with(".tgz") || repository.ends_with(".tar.gz");
    let is_repository = is_word(owner) && is_word(repository) && !is_file;
    is_repository.then(|| format!("https://github.com/{path}"))
}

fn parse_address(address: &str) -> Result<Url, Problem> {
    let not_an_address = || {
        Problem::new("that is not a git repository's address")
            .with_hint("write it like `git+https://HOST/PATH@REF` or `github:OWNER/REPO#REF`")
    };
    let url = match (Url::parse(address), address.strip_prefix("ssh://")) {
        (Ok(url), _) => url,
        // npm takes `ssh://git@HOST:PATH`.
        (Err(_), Some(rest)) => Url::parse(&format!("ssh://{}", rest.replacen(':', "/", 1)))
            .map_err(|_| not_an_address())?,
        (Err(_), None) => return Err(not_an_address()),
    };
    let host = url.host_str().unwrap_or_default();
    let looks_like_option = host.starts_with('-') || url.username().starts_with('-');
    let has_placeholder = address.contains('{');
    if !SCHEMES.contains(&url.scheme())
        || url.query().is_some()
        || looks_like_option
        || has_placeholder
    {
        return Err(not_an_address());
    }
    if url.password().is_some() || (url.scheme() != "ssh" && !url.username().is_empty()) {
        return Err(Problem::new("a repository's address must not hold a login")
            .with_hint("give the login to git's credential helper, or use `git+ssh://`"));
    }
    Ok(url)
}

fn check_folder(folder: &str) -> Result<String, Problem> {
    let folder = folder.trim_start_matches("./").trim_end_matches('/');
    if !folder.split('/').all(|part| is_word(part) && part != "..") {
        return Err(Problem::new(format!("`{folder}` is not a folder in the repository"))
            .with_hint("write it like `#subdirectory=src/server`"));
    }
    Ok(folder.to_owned())
}

impl fmt::Display for GitPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(ecosystem) = self.ecosystem {
            write!(f, "{}:", ecosystem.label())?;
        }
        write!(f, "git+{}", self.url)?;
        if let Some(reference) = &self.reference {
            write!(f, "@{reference}")?;
        }
        let mut fragment = Vec::new();
        if let Some(named) = &self.named {
            fragment.push(format!("egg={}", named.requirement()));
        }
        if let Some(folder) = &self.subdirectory {
            fragment.push(format!("subdirectory={folder}"));
        }
        if !fragment.is_empty() {
            write!(f, "#{}", fragment.join("&"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(ecosystem: Option<Ecosystem>, text: &str) -> Option<Result<String, Problem>> {
        Some(GitPackage::parse(ecosystem, text)?.map(|package| package.to_string()))
    }

    #[test]
    fn every_spelling_becomes_one_that_reads_back() {
        for (typed, normal) in [
            ("git+https://h.test/a/b.git", "git+https://h.test/a/b.git"),
            ("git+https://h.test/a/b#v1", "git+https://h.test/a/b@v1"),
            ("git+ssh://git@h.test/a/b@fix/x", "git+ssh://git@h.test/a/b@fix/x"),
            ("git+ssh://git@h.test:a/b.git", "git+ssh://git@h.test/a/b.git"),
            ("github:a/b#main", "git+https://github.com/a/b@main"),
            ("B[x] @ git+file:///r#subdirectory=s/", "git+file:///r#egg=b[x]&subdirectory=s"),
        ] {
            assert_eq!(read(None, typed).unwrap().unwrap(), normal);
            assert_eq!(read(None, normal).unwrap().unwrap(), normal);
        }
        assert_eq!(
            read(Some(Ecosystem::Npm), "a/b").unwrap().unwrap(),
            "npm:git+https://github.com/a/b"
        );
        for other in ["@a/b", "./a", "a", "a/b.tgz"] {
            assert!(read(Some(Ecosystem::Npm), other).is_none(), "{other}");
        }
    }

    #[test]
    fn options_helpers_logins_and_ways_out_are_refused() {
        for refused in [
            "git+ext::sh",
            "git+ssh://-oProxyCommand=x/a",
            "git+https://h.test/a@--upload-pack=x",
            "git+https://h.test/a#semver:^1",
            "git+https://token@h.test/a",
            "git+https://h.test/a#subdirectory=../b",
        ] {
            assert!(read(None, refused).unwrap().is_err(), "{refused}");
        }
    }
}
