//! The ways in which clients reach a gateway: stdio, HTTP, and Stockade's own commands.

mod http;
mod local;
mod person;
mod runtime;
mod stdio;
mod survey;

pub use self::http::{Forbidden, Gate, serve_http};
pub use self::local::{Answer, Listed, Listing, LocalGateway, Quirk};
pub use self::person::Person;
pub use self::runtime::end_signal;
pub use self::stdio::serve_stdio;
