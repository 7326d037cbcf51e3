//! The socket on which a running gateway answers Stockade's own commands.
//!
//! It lies among Stockade's own files, which no grant opens. A connection carries one line of JSON
//! each way.

mod client;
mod messages;
mod report;
mod requests;
mod server;
mod socket;

pub use self::client::{Answered, ask, ask_all};
pub use self::messages::{
    AddonState, AddonStatus, Decided, Decision, GatewayStatus, OpenCall, Request, SessionStatus,
    WaitingCall,
};
pub(crate) use self::server::start;
pub use self::socket::SocketPath;
