//! Why the rules stop an install or a launch.

use stockade_diagnostics::Hint;
use stockade_types::Target;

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
    #[error("`{0}` is not on the allowlist")]
    NotOnAllowlist(Target),
    #[error(
        "the allowlist admits only registry entries, packs, packages, and named plugins and oracles"
    )]
    Unlistable,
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
    fn key(&self) -> &'static str {
        match self {
            Self::InstallsClosed
            | Self::NotInstalledByStockade
            | Self::NotVerified
            | Self::NotOnAllowlist(_)
            | Self::Unlistable
            | Self::OtherPackRegistry { .. } => "policy",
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
}

fn policy_name(owner: Option<&str>) -> String {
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
                format!("`stockade addon unrevoke {name} --version {version}` lifts that")
            }
            Self::Revoked { target, .. } => {
                format!("`stockade addon unrevoke {}` lifts that", target.name)
            }
            Self::Policy { owner: Some(_), objection } => {
                format!("only its owner can change `addons.{}`", objection.key())
            }
            Self::Policy { owner: None, objection } => {
                format!("`stockade config set addons.{} …` changes that", objection.key())
            }
        })
    }
}
