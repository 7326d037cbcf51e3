//! Builds and sends JSON-RPC messages.

use std::io::{self, Write};

use serde_json::{Value, json};

/// The start of each key in `_meta` that the protocol defines.
pub(crate) const META: &str = "io.modelcontextprotocol/";

/// A response's `result`, or its `error`.
pub(crate) type Outcome = Result<Value, Value>;

pub(crate) fn error(code: i32, message: &str) -> Value {
    json!({ "code": code, "message": message })
}

pub(crate) fn text(text: impl ToString) -> Value {
    json!({ "type": "text", "text": text.to_string() })
}

pub(crate) fn notify(kind: &str, params: Value) {
    send(json!({ "method": format!("notifications/{kind}"), "params": params }));
}

pub(crate) fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    // The client may have exited.
    let _ = io::stdout().lock().write_all(format!("{message}\n").as_bytes());
}
