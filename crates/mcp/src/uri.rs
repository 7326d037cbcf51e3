//! Resources' addresses behind the gateway. Where several addons have resources, each address
//! gets its owner's name before its scheme, as in `mcp.notes+file:///a`, which is still a URI.

use serde_json::json;
use stockade_json::Object;

use crate::translate::edit_blocks;

pub fn prefix(owner: &str) -> String {
    format!("mcp.{owner}+")
}

/// Splits a prefixed address into the owner's name and the owner's own address.
pub fn split(uri: &str) -> Option<(&str, &str)> {
    uri.strip_prefix("mcp.")?.split_once('+')
}

/// Prefixes the address in a listed resource, a template or a piece of content.
pub fn prefix_in(object: &mut Object<'_>, prefix: &str) {
    for key in ["uri", "uriTemplate"] {
        if let Some(uri) = object.string(key) {
            object.set(key, json!(format!("{prefix}{uri}")));
        }
    }
}

/// Prefixes the addresses in a result that a client may go on to read. `None` if there are none.
pub fn prefixed_result(result: &str, prefix: &str) -> Option<String> {
    if !result.contains("\"resource_link\"") && !result.contains("\"contents\"") {
        return None;
    }
    Some(Object::edited(result, |result| {
        result.edit_each("contents", |content| prefix_in(content, prefix));
        edit_blocks(result, |block| prefix_link(block, prefix));
    }))
}

fn prefix_link(block: &mut Object<'_>, prefix: &str) {
    let is_link = block.string("type").is_some_and(|kind| kind == "resource_link");
    let uri = block.string("uri").unwrap_or_default();
    // A client fetches a web address itself.
    let is_web = uri.starts_with("http:") || uri.starts_with("https:");
    if is_link && !is_web {
        prefix_in(block, prefix);
    }
}

/// Whether an address could come from this template. A template without a variable must be equal.
pub fn fits(uri: &str, template: &str) -> bool {
    match template.split_once('{') {
        Some((start, _)) => uri.starts_with(start),
        None => uri == template,
    }
}
