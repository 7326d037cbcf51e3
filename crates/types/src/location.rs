//! A remote address or a git repository, in the form in which a policy compares them.

use std::fmt;

use percent_encoding::percent_decode_str;
use stockade_document::Problem;
use url::Url;

use crate::git_package::{GitPackage, SITES};
use crate::http_url::HttpUrl;

/// Ends a path that stands for itself and for all below it.
const ALL_BELOW: &str = "*";
/// Starts a host that stands for all its subdomains.
const ANY_SUBDOMAIN: &str = "*.";
/// How `{secret:NAME}` and `{env:NAME}` start, once the parser has escaped them.
const REFERENCES: &[&str] = &["%7Bsecret:", "%7Benv:"];

/// Which way a comparison errs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// What is in doubt does not match.
    Admit,
    /// What is in doubt matches.
    Stop,
    /// As `Stop`, and an address also matches what its secrets and variables could make of it.
    StopUnfilled,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Location {
    scheme: String,
    host: String,
    /// `None` for the scheme's own port.
    port: Option<u16>,
    /// Still escaped, but for the characters that need no escape.
    segments: Vec<String>,
    query: Option<String>,
}

impl Location {
    /// Reads an address as a policy writes it, where it may have wildcards.
    pub(crate) fn of_pattern(text: &str) -> Result<Self, Problem> {
        if text.contains('{') {
            return Err(Problem::new("a policy's address cannot refer to a secret or a variable")
                .with_hint(
                    "end its path with `/*` where that part begins, or leave out the query",
                ));
        }
        text.parse::<HttpUrl>()?;
        let url = Url::parse(text).map_err(|error| Problem::new(error.to_string()))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Problem::new("a policy's address must not hold a login")
                .with_hint("leave out the `@` and what comes before it"));
        }
        let location = Self::of_url(&url);
        location.check_wildcards()?;
        Ok(location)
    }

    /// Where a request to this address goes. From a reference on, the path could be any.
    pub(crate) fn of_address(text: &str) -> Option<Self> {
        let mut location = Self::of_url(&Url::parse(text).ok()?);
        let has_reference =
            |segment: &String| REFERENCES.iter().any(|start| segment.contains(start));
        if let Some(position) = location.segments.iter().position(has_reference) {
            location.segments.truncate(position);
            location.segments.push(ALL_BELOW.to_owned());
        }
        Some(location)
    }

    /// SSH and HTTPS are two ways to one repository. Plain HTTP and `git://` stay apart, since
    /// nothing proves who answers there.
    pub(crate) fn of_repository(package: &GitPackage) -> Option<Self> {
        let mut location = Self::of_url(&Url::parse(&package.url).ok()?);
        if location.scheme == "ssh" && location.port.is_none_or(|port| port == 22) {
            "https".clone_into(&mut location.scheme);
            location.port = None;
        }
        if let Some(last) = location.segments.pop() {
            let name = last.trim_end_matches(".git");
            location.segments.extend((!name.is_empty()).then(|| name.to_owned()));
        }
        if SITES.iter().any(|(_, host)| location.host == *host) {
            for segment in &mut location.segments {
                segment.make_ascii_lowercase();
            }
            // An owner alone can only mean all of that owner's repositories.
            if location.segments.len() == 1 && location.segments[0] != ALL_BELOW {
                location.segments.push(ALL_BELOW.to_owned());
            }
        }
        Some(location)
    }

    fn of_url(url: &Url) -> Self {
        let segments = url.path().split('/').filter(|segment| !segment.is_empty());
        Self {
            scheme: url.scheme().to_owned(),
            host: url.host_str().unwrap_or_default().trim_end_matches('.').to_ascii_lowercase(),
            port: url.port(),
            segments: segments.map(without_needless_escapes).collect(),
            query: url.query().filter(|query| !query.is_empty()).map(str::to_owned),
        }
    }

    pub(crate) fn check_wildcards(&self) -> Result<(), Problem> {
        let domain = self.host.strip_prefix(ANY_SUBDOMAIN);
        let is_too_wide = domain.is_some_and(|domain| !domain.contains('.'));
        let (fixed_segments, _) = self.split_path();
        if is_too_wide
            || domain.unwrap_or(&self.host).contains('*')
            || fixed_segments.iter().any(|segment| segment.contains('*'))
            || self.query.as_ref().is_some_and(|query| query.contains('*'))
        {
            return Err(Problem::new(format!("`{self}` has a `*` where none can stand"))
                .with_hint(
                    "only a host can start with it and a path end in it: `*.acme.example/mcp/*`",
                ));
        }
        Ok(())
    }

    /// Whether this stands for every place that `other` does.
    pub(crate) fn covers(&self, other: &Self, purpose: Purpose) -> bool {
        let has_same_scheme = self.scheme == other.scheme || purpose != Purpose::Admit;
        has_same_scheme
            && self.port == other.port
            && self.covers_host(&other.host)
            && self.covers_path(other, purpose)
            && self.covers_query(other, purpose)
    }

    fn covers_host(&self, host: &str) -> bool {
        match self.host.strip_prefix(ANY_SUBDOMAIN) {
            Some(domain) => host.strip_suffix(domain).is_some_and(|start| start.ends_with('.')),
            None => self.host == host,
        }
    }

    fn covers_path(&self, other: &Self, purpose: Purpose) -> bool {
        let (fixed_segments, has_wildcard) = self.split_path();
        if purpose == Purpose::StopUnfilled
            && let (known_segments, true) = other.split_path()
            && fixed_segments.starts_with(known_segments)
        {
            return true;
        }
        if !has_wildcard || self.segments == other.segments {
            return self.segments == other.segments;
        }
        let Some(below) = other.segments.strip_prefix(fixed_segments) else { return false };
        purpose != Purpose::Admit
            || fixed_segments.is_empty()
            || !below.iter().any(|segment| may_lead_up(segment))
    }

    /// Only the parameters that this query names are compared, since others may hold a user's key.
    fn covers_query(&self, other: &Self, purpose: Purpose) -> bool {
        let (own, others) = (self.parameters(), other.parameters());
        let is_named = |name: &String| own.iter().any(|(own_name, _)| own_name == name);
        let has_further_value = others.iter().any(|one| is_named(&one.0) && !own.contains(one));
        let is_unfilled = |(name, value): &(String, String)| is_named(name) && value.contains('{');
        if purpose == Purpose::StopUnfilled && others.iter().any(is_unfilled) {
            return true;
        }
        own.iter().all(|one| others.contains(one))
            && (purpose != Purpose::Admit || !has_further_value)
    }

    fn parameters(&self) -> Vec<(String, String)> {
        let query = self.query.as_deref().unwrap_or_default();
        url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
    }

    /// The segments before a final wildcard, and whether there is one.
    fn split_path(&self) -> (&[String], bool) {
        match self.segments.split_last() {
            Some((last, before)) if last == ALL_BELOW => (before, true),
            _ => (&self.segments, false),
        }
    }
}

/// Whether a server that decodes a path before it resolves it could leave the folder here.
fn may_lead_up(segment: &str) -> bool {
    let decoded = percent_decode_str(segment).decode_utf8_lossy();
    decoded.contains("..") || decoded.contains('%')
}

fn without_needless_escapes(segment: &str) -> String {
    let decoded = percent_decode_str(segment).decode_utf8_lossy();
    let is_plain = decoded.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c));
    if is_plain { decoded.into_owned() } else { segment.to_owned() }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme, self.host)?;
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        write!(f, "/{}", self.segments.join("/"))?;
        match &self.query {
            Some(query) => write!(f, "?{query}"),
            None => Ok(()),
        }
    }
}
