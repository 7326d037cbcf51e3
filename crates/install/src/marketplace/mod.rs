//! Marketplaces of oracles: their signed indexes, and installs from them.

mod candidate;
mod download;
mod error;
mod index;
mod installed;
mod signature;

pub use self::candidate::OracleCandidate;
pub use self::download::check_index_url;
pub use self::error::{BundleError, Error};
pub use self::index::{FetchedIndex, check_is_new, saved_index, staleness};
pub use self::installed::{remove, remove_oracle, verify_oracle};
pub use self::signature::{check_signature, public_key_in};
