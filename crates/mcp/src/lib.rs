//! MCP's framing and messages, without I/O.
//!
//! Only a message's envelope is parsed. The rest stays raw text, and is forwarded by
//! [`write::spliced`] with just the routed parts replaced.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

pub mod framing;
pub mod headers;
pub mod message;
pub mod names;
mod params;
pub mod revision;
mod scan;
pub mod search;
pub mod sse;
pub mod tool;
pub mod translate;
pub mod uri;
pub mod write;

/// JSON-RPC's error codes.
pub mod code {
    pub const PARSE_ERROR: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    pub const LEGACY_RESOURCE_NOT_FOUND: i32 = -32002;
    pub const HEADER_MISMATCH: i32 = -32020;
    pub const UNSUPPORTED_VERSION: i32 = -32022;
    pub const LEGACY_URL_ELICITATION: i32 = -32042;
    /// Stockade's own, outside the range that JSON-RPC and MCP reserve.
    pub const GATEWAY_FAILED: i32 = -31000;
    pub const LOGIN_NEEDED: i32 = -31001;
    /// An HTTP refusal with no JSON-RPC error in it.
    pub const HTTP_REFUSED: i32 = -31002;

    /// That of an error, which is raw JSON.
    pub fn of(error: &str) -> Option<i32> {
        stockade_json::Object::parse(error).ok()?.get("code")?.parse().ok()
    }
}
