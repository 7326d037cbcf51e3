//! One package's line in a lock: `[npm:NAME@]VERSION HASH… [release:DIGEST]`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use stockade_document::{Problem, stored_as_text};
use stockade_types::package::{Ecosystem, Package, normal_pypi_name};
use stockade_types::{PackName, Sha256Hash, is_word};

/// Joins the names in the place of an npm package that is nested in another's folder.
pub(crate) const NESTING: &str = " > ";
const ALIAS_PREFIX: &str = "npm:";
const RELEASE_PREFIX: &str = "release:";
const MAX_HASHES: usize = 1024;
const MAX_PLACE_BYTES: usize = 1024;
const MAX_VERSION_BYTES: usize = 256;
/// The length of a SHA-512 in base64.
const MAX_NPM_DIGEST_BYTES: usize = 88;

/// Packages by name or, for npm, by place.
pub(crate) type Packages = BTreeMap<String, LockedPackage>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct LockedPackage {
    /// An npm package's real name, if it is installed under another.
    pub(crate) real_name: Option<String>,
    pub(crate) version: String,
    /// The archives that may be installed, in the package manager's notation.
    pub(crate) hashes: Vec<String>,
    /// The digest of the hashes of all files of a PyPI release. It vouches for the wheels of other
    /// platforms, of which there may be a hundred.
    pub(crate) release: Option<Sha256Hash>,
}

impl LockedPackage {
    pub(crate) fn new(version: &str, mut hashes: Vec<String>) -> Self {
        hashes.sort();
        hashes.dedup();
        Self { version: version.to_owned(), hashes, ..Self::default() }
    }

    /// Computes [`Self::release`] from the hashes that an index lists.
    pub(crate) fn digest_of_release(hashes: &[String]) -> Sha256Hash {
        Sha256Hash::of(Self::new("", hashes.to_vec()).hashes.join("\n"))
    }

    /// The name under which a registry has the package at `place`.
    pub(crate) fn name_at<'a>(&'a self, place: &'a str) -> &'a str {
        self.real_name.as_deref().unwrap_or_else(|| place.rsplit(NESTING).next().unwrap_or(place))
    }

    /// The version, after the real name if that is another.
    pub(crate) fn release_name(&self) -> String {
        match &self.real_name {
            Some(name) => format!("{ALIAS_PREFIX}{name}@{}", self.version),
            None => self.version.clone(),
        }
    }

    pub(crate) fn has_any_of(&self, hashes: &[String]) -> bool {
        self.hashes.iter().any(|hash| hashes.contains(hash))
    }

    pub(super) fn check_for_npm(&self, place: &str) -> Result<(), Problem> {
        let mut names = place.split(NESTING).chain(self.real_name.as_deref());
        if place.len() > MAX_PLACE_BYTES || !names.all(is_npm_name) {
            return Err(Problem::new("not the name of an npm package, or names joined by ` > `"));
        }
        self.check_version(Ecosystem::Npm)?;
        match (&self.hashes[..], self.release) {
            ([hash], None) if is_npm_hash(hash) => Ok(()),
            _ => Err(Problem::new("expected one hash like `sha512-…` after the version")),
        }
    }

    pub(super) fn check_for_pypi(&self, name: &str) -> Result<(), Problem> {
        if !is_word(name) || normal_pypi_name(name) != name || self.real_name.is_some() {
            return Err(Problem::new("not the name of a Python package, in lower case with `-`"));
        }
        self.check_version(Ecosystem::Pypi)?;
        self.check_hex_hashes()
    }

    pub(super) fn check_for_pack(&self, name: &str) -> Result<(), Problem> {
        name.parse::<PackName>()?;
        if self.real_name.is_some() || semver::Version::parse(&self.version).is_err() {
            return Err(Problem::new("expected a version such as 1.2.3"));
        }
        self.check_hex_hashes()
    }

    /// A package manager is given the version, and must not take it for a range, a file or an option.
    fn check_version(&self, ecosystem: Ecosystem) -> Result<(), Problem> {
        let package = Package::parse(ecosystem, &format!("name@{}", self.version));
        if self.version.len() <= MAX_VERSION_BYTES
            && package.is_ok_and(|package| package.is_exact())
        {
            return Ok(());
        }
        Err(Problem::new("expected an exact version, and no range, path or address"))
    }

    fn check_hex_hashes(&self) -> Result<(), Problem> {
        if self.hashes.iter().all(|hash| Self::is_hex_hash(hash)) {
            return Ok(());
        }
        Err(Problem::new("expected hashes like `sha256:…`, with 64 digits, after the version"))
    }

    /// Whether the text is a strong hash in the notation of pip and uv.
    pub(crate) fn is_hex_hash(text: &str) -> bool {
        let Some((algorithm, digits)) = text.split_once(':') else { return false };
        matches!((algorithm, digits.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && digits.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
    }
}

/// The name becomes a folder's. A few real ones start with `_` or `-`, so it need not be a word.
fn is_npm_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part != "node_modules"
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_part(scope) && is_part(name),
        None => is_part(name),
    }
}

/// SHA-1 is all that some registries have. An install refuses it where there is more.
fn is_npm_hash(text: &str) -> bool {
    let Some(("sha512" | "sha384" | "sha256" | "sha1", digest)) = text.split_once('-') else {
        return false;
    };
    (1..=MAX_NPM_DIGEST_BYTES).contains(&digest.len())
        && digest.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c))
}

impl FromStr for LockedPackage {
    type Err = Problem;

    /// Only splits the line. Its words are checked for the table that it is in.
    fn from_str(text: &str) -> Result<Self, Problem> {
        let mut words = text.split(' ').filter(|word| !word.is_empty());
        let first = words.next().unwrap_or_default();
        let alias = first.strip_prefix(ALIAS_PREFIX).and_then(|rest| rest.rsplit_once('@'));
        let (mut hashes, mut release) = (Vec::new(), None);
        for word in words {
            match word.strip_prefix(RELEASE_PREFIX) {
                Some(digest) => release = Some(digest.parse()?),
                None => hashes.push(word.to_owned()),
            }
        }
        if !(1..=MAX_HASHES).contains(&hashes.len()) {
            return Err(Problem::new(format!("expected a version, and 1 to {MAX_HASHES} hashes")));
        }
        let real_name = alias.map(|(name, _)| name.to_owned());
        let version = alias.map_or(first, |(_, version)| version);
        Ok(Self { real_name, release, ..Self::new(version, hashes) })
    }
}

impl fmt::Display for LockedPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.release_name(), self.hashes.join(" "))?;
        match self.release {
            Some(digest) => write!(f, " {RELEASE_PREFIX}{digest}"),
            None => Ok(()),
        }
    }
}

stored_as_text!(LockedPackage);
