//! Installs beside the real npx and uvx, from registries on loopback.
//!
//! Every registry has the same names and versions, and each package tells where it is from.

mod allowlists;
mod comparison;
mod lab;
mod logins;
mod npx;
mod packages;
mod registry;
mod scripts;
pub(super) mod team_locks;
mod updates;
mod upgrades;
mod uvx;

pub(super) use self::allowlists::check as allowlists;
pub(super) use self::logins::check as logins;
pub(super) use self::npx::check as npx;
pub(super) use self::scripts::check as scripts;
pub(super) use self::updates::check as updates;
pub(super) use self::upgrades::check as upgrades;
pub(super) use self::uvx::check as uvx;
