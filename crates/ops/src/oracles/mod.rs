//! Operations on oracles, and queries about them.

mod filter;
mod info;
mod install;
mod installed;
mod run;
mod search;
mod update;

pub use stockade_launch::oracle::{NoAnswer, OracleOutcome, Origin};

pub use self::filter::Filter;
pub(crate) use self::info::catalog;
pub use self::info::{Listing, OracleInfo, info, list};
pub use self::install::{Comparison, Install, Lookup, Release, look_up};
pub use self::installed::{Remove, Verification, verify};
pub use self::run::LocalRun;
pub use self::search::{Found, search};
pub use self::update::{UpdateCheck, Updater};
