//! An organisation's policy, revocation feed and keys, on a member's machine.

mod documents;
mod effects;
mod trust;

pub use self::documents::{
    InstallSigned, SignedFile, Status, Uninstall, Verified, is_stale, status, verify,
};
pub use self::effects::{Effect, Effects, Obstacle, Proposed, Verdict, effects};
pub use self::trust::{TrustKey, UntrustKey, trusted_keys};
