//! Running an oracle on Linux. The owner starts this executable again, and sends the new process
//! sealed copies of all that the oracle needs. The new process confines itself and becomes the
//! oracle, and the owner reads a few bytes of output.

mod confine;
mod output;
mod process;
mod sealed;
mod setup;
mod tasks;

pub use self::confine::become_oracle_if_asked;
pub(crate) use self::process::OracleProcess;
