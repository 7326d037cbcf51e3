//! What an entry shows of itself, whoever wrote it and however it was installed.

use stockade_manifest::transport::RemoteEndpoint;
use stockade_types::{Sha256Hash, SourceKind, Target};

/// What an addon would reach or run now. Unlike its provenance, this is looked at for each check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Evidence {
    /// Only the provenance counts, as for a package, a plugin or an oracle.
    None,
    Address(Result<Target, Doubt>),
    /// The hash of a program on this machine, or of the script that an interpreter runs.
    Program(Result<Sha256Hash, Doubt>),
}

/// Why no item of an allowlist could stand for an addon.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("a secret or a variable chooses its host")]
    HostUnknown,
    #[error("its `Host` header could lead to another server")]
    HostHeader,
    #[error("`{0}` runs whatever it is told to")]
    Launcher(String),
    #[error("its interpreter is given no script")]
    NoScript,
    #[error("with `{0}`, its interpreter could run other code than the script")]
    Flag(String),
    #[error("the variable `{0}` could load other code")]
    Variable(String),
    #[error("`{0}` is not an installed interpreter, and could be any program")]
    Interpreter(String),
    #[error("`{0}` cannot be read, or is no file of at most 2 GiB")]
    Unreadable(String),
}

impl Evidence {
    pub fn of_endpoint(endpoint: &RemoteEndpoint) -> Self {
        if endpoint.headers.keys().any(|name| name.eq_ignore_ascii_case("host")) {
            return Self::Address(Err(Doubt::HostHeader));
        }
        Self::of_address(endpoint.url.as_str())
    }

    pub fn of_address(address: &str) -> Self {
        Self::Address(Target::of_address(address).ok_or(Doubt::HostUnknown))
    }

    pub(crate) fn kind(&self) -> Option<SourceKind> {
        match self {
            Self::None => None,
            Self::Address(_) => Some(SourceKind::Address),
            Self::Program(_) => Some(SourceKind::Hash),
        }
    }

    pub(crate) fn identity(&self) -> Result<Option<Target>, Doubt> {
        match self.clone() {
            Self::None => Ok(None),
            Self::Address(address) => address.map(Some),
            Self::Program(hash) => hash.map(|hash| Some(Target::of_hash(hash))),
        }
    }
}

impl Doubt {
    pub(crate) fn fix(&self) -> &'static str {
        match self {
            Self::HostUnknown => "write the host out",
            Self::HostHeader => "add it without that header",
            Self::Launcher(_) | Self::NoScript => {
                "add it as a package, or run its script directly, as in `node server.js`"
            }
            Self::Flag(_) => "leave that out, or move it into the script",
            Self::Variable(_) => "take that variable away, or set it in the script",
            Self::Interpreter(_) => "use one from the system or your PATH, outside the project",
            Self::Unreadable(_) => "put the file there, and name it by its full path",
        }
    }
}
