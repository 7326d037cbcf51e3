//! The two tools that `serve --search` offers in place of all, so that a model reads only the
//! schemas that it needs.

use std::rc::Rc;

use serde_json::{Value, json};
use stockade_diagnostics::text;

use crate::table::Table;

pub(super) const FIND: &str = "find_tools";
pub(super) const CALL: &str = "call_tool";
pub(super) const DEFAULT_RESULTS: u64 = 5;
pub(super) const MAX_RESULTS: u64 = 50;
const MAX_OWNERS_LENGTH: usize = 1000;

pub(super) fn definitions(tables: &[Rc<Table>]) -> Value {
    let with_tools = tables.iter().filter(|table| !table.served.is_empty());
    let owners = with_tools.map(|table| table.served_owner.as_str()).collect::<Vec<_>>().join(", ");
    let owners = text::shorten(&owners, MAX_OWNERS_LENGTH);
    let find = json!({
        "name": FIND,
        "description": format!(
            "Finds tools by keywords, and returns their whole definitions, the best first. \
             There are tools from: {owners}."
        ),
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": {
                    "type": "string",
                    "description": "What you want to do, such as \"read a file\"",
                },
                "limit": {
                    "type": "integer",
                    "minimum": 1,
                    "maximum": MAX_RESULTS,
                    "default": DEFAULT_RESULTS,
                },
            },
            "required": ["query"],
        },
        "annotations": { "readOnlyHint": true },
    });
    let call = json!({
        "name": CALL,
        "description": format!("Calls a tool that {FIND} has returned."),
        "inputSchema": {
            "type": "object",
            "properties": {
                "name": { "type": "string" },
                "arguments": { "type": "object", "description": "As its inputSchema says" },
            },
            "required": ["name"],
        },
    });
    json!([find, call])
}
