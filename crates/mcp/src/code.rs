//! JSON-RPC's error codes.

use stockade_json::Object;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
pub const LEGACY_RESOURCE_NOT_FOUND: i32 = -32002;
pub const HEADER_MISMATCH: i32 = -32020;
pub const MISSING_CAPABILITY: i32 = -32021;
pub const UNSUPPORTED_VERSION: i32 = -32022;
pub const LEGACY_URL_ELICITATION: i32 = -32042;

// Stockade's own codes, outside the range that JSON-RPC and MCP reserve.
pub const GATEWAY_FAILED: i32 = -31000;
pub const LOGIN_NEEDED: i32 = -31001;
/// A remote addon refused a request over HTTP, and gave no JSON-RPC error.
pub const HTTP_REFUSED: i32 = -31002;

/// The code of an error, which is given as raw JSON.
pub fn of(error: &str) -> Option<i32> {
    Object::parse(error).ok()?.get("code")?.parse().ok()
}

pub fn is_stockades(code: i32) -> bool {
    matches!(code, GATEWAY_FAILED | LOGIN_NEEDED | HTTP_REFUSED)
}
