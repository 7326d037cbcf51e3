//! Holds locked files, and answers agents' questions about them once a human has approved.
//!
//! An agent is told nothing but the types in [`protocol`]. What the human sees is a [`Ticket`].
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

pub mod approval;
mod budget;
mod client;
mod code;
mod console;
mod error;
mod hiding;
mod plan;
pub mod protocol;
mod run;
mod seal;
mod server;
mod socket;
mod source;
mod state;
mod ticket;

pub use client::Client;
pub use code::Code;
pub use console::{Console, Event};
pub use error::Error;
pub use hiding::proc_is_hidden;
pub use server::Listening;
pub use socket::socket_path;
pub use ticket::{Plan, Question, Requester, Terms, Ticket, Verdict};

fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(|error| Error::Random(error.to_string()))
}

fn new_id(prefix: &str) -> Result<String, Error> {
    Ok(format!("{prefix}_{}", hex::encode(random::<8>()?)))
}
