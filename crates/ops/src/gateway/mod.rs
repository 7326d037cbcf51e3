//! Serves the installed addons and plugins, and calls their tools.

mod connection;
mod http;
mod scope;

pub use stockade_gateway::{Answer, Forbidden, Gate, Listed, Listing, Person, end_signal};

pub use self::connection::{Connection, served_definition};
pub use self::http::{Authentication, HttpOptions, Listening, serve_http};
pub(crate) use self::scope::setup;
pub use self::scope::{Scope, serve_stdio};
