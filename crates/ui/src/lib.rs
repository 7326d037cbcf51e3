//! `stockade ui`: a page about what the agent did, and the server that hands it to a browser.
//!
//! The page is the files under `page/`, which are built into the binary and hold no data. It asks
//! the routes under `/api/` for that, with its token. Each of those is a query of `stockade_ops`,
//! so nothing here can change a setting or start an addon.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod activity;
mod assets;
mod error;
mod listen;
mod peer;
mod period;
mod queries;
mod response;
mod routes;
mod ticket;
mod worker;

pub use self::error::Error;
pub use self::listen::{Addresses, serve};
