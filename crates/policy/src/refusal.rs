//! Why the rules stop an install or a launch.

use stockade_diagnostics::{Hint, text};
use stockade_types::Target;

use crate::evidence::Doubt;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// `org` is `None` for a revocation of the user's own.
    #[error("revoked — {reason}")]
    Revoked { target: Target, reason: String, org: Option<String> },
    /// `owner` is `None` for the user's own policy.
    #[error("refused by {}: {objection}", policy_name(owner.as_deref()))]
    Policy { owner: Option<String>, objection: Objection },
}

/// Why one key of a policy refuses an extension.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    #[error("installs are locked")]
    InstallsClosed,
    #[error("only what `stockade addon add` installed may run, unedited")]
    NotInstalledByStockade,
    #[error("only addons that a registry marks as verified are allowed")]
    NotVerified,
    /// `instead` is the same repository at a reference that the list has.
    #[error("`{item}` is not on the allowlist")]
    NotOnAllowlist { item: Target, instead: Option<Box<Target>> },
    #[error("no item of the allowlist can admit it, since it may run other code than its source's")]
    Unlistable,
    #[error("no item of the allowlist can admit it, since {0}")]
    InDoubt(Doubt),
    #[error("the commit is not on a branch or a tag that the allowlist has, and may be a fork's")]
    ForeignCommit(Target),
    #[error("packs must come from {required}")]
    OtherPackRegistry { required: String },
    #[error("it needs a package manager to be run")]
    NeedsPackageManager,
    #[error("it {finding}")]
    OpensGuardedPath { finding: String },
    #[error("it has a `danger` finding, {code}")]
    Dangerous { code: &'static str },
    #[error("it would not be sandboxed")]
    Unconfined,
    /// Without a sandbox, an extension could open every guarded path.
    #[error("it would not be sandboxed")]
    UnconfinedNearGuardedPaths,
    #[error("it could reach {0}")]
    BeyondAllowedHosts(String),
    #[error("it could connect to the socket `{0}`")]
    BeyondAllowedSockets(String),
    #[error("it could read `{0}`")]
    BeyondAllowedRead(String),
    #[error("it could write `{0}`")]
    BeyondAllowedWrite(String),
    #[error("`{0}` is granted to nothing")]
    InDeniedPath(String),
    #[error("no server may run outside Stockade")]
    OutsideStockade,
    #[error("it could listen on port {0}")]
    BeyondAllowedListen(u16),
    #[error("with the whole network it could listen on any port")]
    ListensAnywhere,
    #[error("it would not be sandboxed, so `{key}` could not hold it")]
    UnconfinedDespite { key: &'static str },
    #[error("-y is forbidden, so answer on a terminal")]
    YesForbidden,
}

impl Objection {
    /// The key under `[addons]` that raises this objection.
    pub fn key(&self) -> &'static str {
        match self {
            Self::InstallsClosed
            | Self::NotInstalledByStockade
            | Self::NotVerified
            | Self::InDoubt(_)
            | Self::Unlistable
            | Self::OtherPackRegistry { .. } => "policy",
            Self::NotOnAllowlist { .. } | Self::ForeignCommit(_) => "allowlist",
            Self::BeyondAllowedRead(_) => "allowed_read",
            Self::BeyondAllowedWrite(_) => "allowed_write",
            Self::InDeniedPath(_) => "denied_paths",
            Self::OutsideStockade => "forbid_outside_servers",
            Self::NeedsPackageManager => "allow_bootstrap",
            Self::OpensGuardedPath { .. } | Self::UnconfinedNearGuardedPaths => {
                "forbid_guarded_paths"
            }
            Self::Dangerous { .. } => "block_risky",
            Self::Unconfined => "require_confinement",
            Self::BeyondAllowedHosts(_) => "allowed_hosts",
            Self::BeyondAllowedSockets(_) => "allowed_sockets",
            Self::BeyondAllowedListen(_) | Self::ListensAnywhere => "allowed_listen",
            Self::UnconfinedDespite { key } => key,
            Self::YesForbidden => "forbid_yes",
        }
    }

    /// The item that the list under [`Self::key`] would need.
    pub fn missing_item(&self) -> Option<String> {
        match self {
            Self::NotOnAllowlist { item, .. } | Self::ForeignCommit(item) => Some(item.to_string()),
            Self::BeyondAllowedRead(path)
            | Self::BeyondAllowedWrite(path)
            | Self::BeyondAllowedSockets(path) => Some(path.clone()),
            _ => None,
        }
    }

    /// What the user can do without a change of the policy.
    fn way_out(&self) -> Option<String> {
        let way = match self {
            Self::NotOnAllowlist { instead: Some(listed), .. } => {
                return Some(format!("add it as `{listed}`"));
            }
            Self::InDoubt(doubt) => doubt.fix(),
            Self::NotInstalledByStockade => "add it again with `stockade addon add`",
            Self::Unlistable => "add it again, without `--with` or a variable that loads code",
            Self::BeyondAllowedRead(_)
            | Self::BeyondAllowedWrite(_)
            | Self::InDeniedPath(_)
            | Self::BeyondAllowedSockets(_)
            | Self::BeyondAllowedHosts(_)
            | Self::BeyondAllowedListen(_) => {
                "do without that grant (see `stockade addon disallow`)"
            }
            Self::Unconfined
            | Self::UnconfinedNearGuardedPaths
            | Self::UnconfinedDespite { .. } => {
                "confine it by a first grant, with `stockade addon allow`"
            }
            _ => return None,
        };
        Some(way.to_owned())
    }

    fn hint(&self, is_users_own: bool) -> String {
        let key = self.key();
        let change = match (self.missing_item(), is_users_own) {
            (Some(item), true) => {
                format!("add {item:?} to the list, with `stockade config set addons.{key} …`")
            }
            (Some(item), false) => format!("its owner can add {item:?} to `addons.{key}`"),
            (None, true) => format!("`stockade config set addons.{key} …` changes that"),
            (None, false) => format!("only its owner can change `addons.{key}`"),
        };
        match self.way_out() {
            Some(way) => format!("{way}; or else {change}"),
            None => change,
        }
    }
}

pub fn policy_name(owner: Option<&str>) -> String {
    match owner {
        Some(owner) => format!("the policy of {owner}"),
        None => "your own policy".to_owned(),
    }
}

impl Hint for Refusal {
    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::Revoked { org: Some(org), .. } => format!("{org} revoked it"),
            Self::Revoked { target: Target { name, version: Some(version) }, .. } => {
                let name = text::command_line([name.as_str()]);
                format!("`stockade addon unrevoke {name} --version {version}` lifts that")
            }
            Self::Revoked { target, .. } => {
                let name = text::command_line([target.name.as_str()]);
                format!("`stockade addon unrevoke {name}` lifts that")
            }
            Self::Policy { owner, objection } => objection.hint(owner.is_none()),
        })
    }
}
