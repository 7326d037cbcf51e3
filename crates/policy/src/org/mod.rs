//! What an organisation hands out: its keys, its policy and its revocation feed.

mod policy;
mod signed;
mod trust;

pub use self::policy::OrgPolicy;
pub use self::signed::{Content, Feed, Issuer, Sidecar, Signed};
pub use self::trust::{Trust, TrustedKey};
