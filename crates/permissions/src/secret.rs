//! An entry's `secrets`: the names of stored secrets, and the host that each may be bound to.

use std::fmt;
use std::str::FromStr;

use stockade_document::{Problem, stored_as_text};
use stockade_types::hosts::{Host, HostRule};
use stockade_types::{check_variable, sha256_hex};

/// The grant of a stored secret, written as `NAME` or `NAME@HOST[:PORT]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SecretGrant {
    /// The name of the secret, and of the variable that the addon gets it in.
    pub name: String,
    /// The host that the secret is *bound* to. The addon then gets only a placeholder, which
    /// Stockade replaces with the value in requests to this host.
    pub host: Option<HostRule>,
}

impl SecretGrant {
    /// A grant that is bound to no host, so that the addon gets the value itself.
    pub fn plain(name: &str) -> Self {
        Self { name: name.to_owned(), host: None }
    }
}

/// The text that an addon gets in place of a bound secret. It tells nothing about the value, and is
/// the same at each launch, since the addon may save it.
pub fn placeholder(name: &str) -> String {
    format!("stockade_placeholder_{}", &sha256_hex(name)[..20])
}

/// The text with which an argument, a variable, a header or an address refers to a secret.
pub fn reference(name: &str) -> String {
    format!("{{secret:{name}}}")
}

/// Checks that no secret is both bound to a host and handed to the addon.
pub fn check_not_both_bound_and_plain(secrets: &[SecretGrant]) -> Result<(), Problem> {
    for SecretGrant { name, host } in secrets {
        if host.is_some() && secrets.contains(&SecretGrant::plain(name)) {
            return Err(Problem::new(format!("`{name}` is both handed over and kept outside"))
                .with_hint(format!("keep one: `{name}`, or `{name}@HOST`")));
        }
    }
    Ok(())
}

impl FromStr for SecretGrant {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let (name, host) = match text.split_once('@') {
            Some((name, host)) => (name, Some(host)),
            None => (text, None),
        };
        if name.contains('=') {
            return Err(Problem::new("a secret is granted by its name, without a value")
                .with_hint("store the value with `stockade secret set NAME`"));
        }
        check_variable(name)?;
        let Some(host) = host else { return Ok(Self::plain(name)) };
        let host: HostRule = host.parse()?;
        if !matches!(host, HostRule::At(Host::Name(_), _)) {
            return Err(Problem::new(format!("a secret cannot be bound to `{host}`"))
                .with_hint("give one host's name, and repeat the secret for each further one"));
        }
        Ok(Self { name: name.to_owned(), host: Some(host) })
    }
}

impl fmt::Display for SecretGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Some(host) => write!(f, "{}@{host}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

stored_as_text!(SecretGrant);
