//! Running an oracle.

mod run;
mod types;

pub use run::OracleRun;
pub use types::{OracleEnd, OracleLimits, OracleProgram};
