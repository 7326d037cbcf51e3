//! MCP's framing and messages, without I/O.
//!
//! Only a message's envelope is parsed. The rest stays raw text, and is forwarded by
//! [`write::spliced`] with just the routed parts replaced.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

pub mod framing;
pub mod message;
pub mod names;
pub mod revision;
mod scan;
pub mod sse;
pub mod tool;
pub mod write;

/// JSON-RPC's error codes.
pub mod code {
    pub const PARSE_ERROR: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
}
