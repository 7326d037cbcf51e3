//! Writes to standard output.

use std::io::{self, Write};

use serde_json::{Value, json};

/// Sends a result. The id comes last, where the TypeScript SDK puts it.
pub(crate) fn answer(id: &Value, result: &Value) {
    print(format!("{{\"result\":{result},\"jsonrpc\":\"2.0\",\"id\":{id}}}\n").as_bytes());
}

pub(crate) fn notify(kind: &str, params: &Value) {
    let message =
        json!({ "jsonrpc": "2.0", "method": format!("notifications/{kind}"), "params": params });
    print(format!("{message}\n").as_bytes());
}

/// Writes and flushes. An error is ignored, since the reader may have exited.
pub(crate) fn print(bytes: &[u8]) {
    let mut out = io::stdout().lock();
    if out.write_all(bytes).is_ok() {
        let _ = out.flush();
    }
}
