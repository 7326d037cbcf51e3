//! Relays HTTP request by request, since each request names its host anew and each may carry a
//! placeholder.
//!
//! Messages are read with `httparse` and `h2`, and not with `hyper`, whose server sends no interim
//! response and drops most trailers.

mod body;
mod body_mask;
mod error;
mod exchange;
#[cfg(test)]
mod fixture;
mod head;
mod in_memory;
pub(crate) mod version1;
pub(crate) mod version2;
mod websocket;

pub(crate) use self::exchange::Exchange;
pub(crate) use self::head::MAX_HEADERS;
pub use self::in_memory::{HttpVersion, relay_in_memory};
