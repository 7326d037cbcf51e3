//! From an oracle's manifest and binary to its answer.

mod catalog;
mod elf;
mod enforcement;
mod origin;
mod outcome;
mod run;

pub use self::catalog::{BundledManifests, OracleCatalog};
pub use self::elf::check_static;
pub use self::enforcement::enforcement;
pub use self::origin::Origin;
pub use self::outcome::{NoAnswer, OracleOutcome};
pub use self::run::{MAX_BINARY_BYTES, Oracle, read_manifest};
