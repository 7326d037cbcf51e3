//! Decisions from another terminal or account, which arrive on the approvers' socket.
//!
//! Each connection carries three lines: the console's fresh challenge, a request that the approver
//! has signed together with the challenge, and a reply that the console has sealed and signed. A
//! process between the two ends can therefore read no ticket, and can replay or change nothing.

mod approver;
mod key;
mod message;
mod server;

pub use self::approver::{Approver, claimed_console_key};
pub use self::key::{EncryptedKey, Enrolment, console_key};
pub(crate) use self::server::serve;
