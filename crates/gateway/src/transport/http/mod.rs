//! `serve --http`: MCP at `/mcp`, the capabilities document and a health check.

mod answering;
mod body;
mod capabilities;
mod gate;
mod listen;
mod mcp;
mod mirrored;
mod routes;
mod server;
mod sessions;
mod timer;

pub use self::gate::{Forbidden, Gate};
pub use self::listen::serve_http;
