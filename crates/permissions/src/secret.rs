//! An entry's `secrets`: the names of stored secrets, and the host that each may be bound to.

use std::fmt;
use std::str::FromStr;

use stockade_document::{Problem, stored_as_text};
use stockade_types::hosts::{Host, HostRule};
use stockade_types::{check_variable, sha256_hex};

/// `NAME` or `NAME@HOST[:PORT]`. The name is also the variable's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SecretGrant {
    pub name: String,
    /// With one, the addon gets a placeholder and only that host gets the value.
    pub host: Option<HostRule>,
}

impl SecretGrant {
    pub fn plain(name: &str) -> Self {
        Self { name: name.to_owned(), host: None }
    }
}

/// The same at each launch, since an addon may save it. It tells nothing of the value.
pub fn placeholder(name: &str) -> String {
    format!("stockade_placeholder_{}", &sha256_hex(name)[..20])
}

/// How an argument, a variable, a header or an address names a secret of its entry.
pub fn reference(name: &str) -> String {
    format!("{{secret:{name}}}")
}

pub fn check_all(secrets: &[SecretGrant]) -> Result<(), Problem> {
    let is_plain = |name: &str| secrets.contains(&SecretGrant::plain(name));
    match secrets.iter().find(|secret| secret.host.is_some() && is_plain(&secret.name)) {
        Some(SecretGrant { name, .. }) => {
            Err(Problem::new(format!("`{name}` is both handed over and kept outside"))
                .with_hint(format!("keep one: `{name}`, or `{name}@HOST`")))
        }
        None => Ok(()),
    }
}

impl FromStr for SecretGrant {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let (name, host) = text.split_once('@').unzip();
        let name = name.unwrap_or(text);
        if name.contains('=') {
            return Err(Problem::new("a secret is granted by its name, without a value")
                .with_hint("store the value with `stockade secret set NAME`"));
        }
        check_variable(name)?;
        match host.map(str::parse).transpose()? {
            host @ (None | Some(HostRule::At(Host::Name(_), _))) => {
                Ok(Self { name: name.to_owned(), host })
            }
            Some(other) => Err(Problem::new(format!("a secret cannot be bound to `{other}`"))
                .with_hint("give one host's name, and repeat the secret for each further one")),
        }
    }
}

impl fmt::Display for SecretGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.host.iter().try_for_each(|host| write!(f, "@{host}"))
    }
}

stored_as_text!(SecretGrant);
