//! Serves addons, plugins and the console to MCP clients.
//!
//! The folders follow a call's way, and each uses only those after it:
//!
//! | Folder | Job |
//! |---|---|
//! | `transport` | Takes lines from stdio, from HTTP or from a command of Stockade's |
//! | `control` | Answers Stockade's own commands, such as `status`, on a socket |
//! | `dispatch` | Sorts messages by method, and answers those that need no extension |
//! | `pipeline` | Routes a request, decides to allow, refuse or wait, and bridges the two eras |
//! | `catalog` | What the rules allow to be served at this moment |
//! | `backend` | Runs a call on an addon, a plugin or the console |
//! | `call` | Ends a call: masks its answer, checks it, sends it and records it |
//! | `approval` | Says which calls wait for a person, words the question and keeps the verdict |
//! | `flow` | Keeps a session's private and untrusted answers, and judges its outward requests |
//! | `apps` | Holds an app's page to the hosts that its addon is granted |
//! | `plugin` | Runs a plugin's commands, and fires hooks |
//! | `client` | Who asked, and the way back to them |
//!
//! All of it runs on one thread. State is shared by `Rc`, and no borrow is held across an `await`.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod approval;
mod apps;
mod backend;
mod backlog;
mod call;
mod catalog;
mod client;
mod clock;
pub mod control;
mod denied;
mod dispatch;
mod error;
mod failure;
mod flow;
mod gateway;
mod pipeline;
mod plugin;
mod records;
mod session;
mod setup;
mod shared;
mod table;
#[cfg(test)]
mod tests;
mod threads;
mod transport;
mod trial;
mod wire;

pub use backend::addon::extra_root_certificates;
pub use error::Error;
pub use failure::{Hidden, Reason, Withheld};
pub use plugin::hooks::payload as hook_payload;
pub use setup::{ConsoleTools, Setup, Source};
pub use transport::{
    Answer, Forbidden, Gate, Listed, Listing, LocalGateway, Person, Quirk, end_signal, serve_http,
    serve_stdio,
};
pub use trial::TrialRecord;
