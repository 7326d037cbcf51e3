//! Resources' addresses behind the gateway. Where several addons have resources, each address
//! gets its owner's name before its scheme, as in `mcp.notes+file:///a`, which is still a URI.

use serde_json::json;
use stockade_json::Object;

use crate::translate::each_block;

pub fn prefix(owner: &str) -> String {
    format!("mcp.{owner}+")
}

/// The owner, and its own address.
pub fn split(uri: &str) -> Option<(&str, &str)> {
    uri.strip_prefix("mcp.")?.split_once('+')
}

/// Prefixes the address in a listed resource or template, or in the like.
pub fn prefix_in(object: &mut Object<'_>, prefix: &str) {
    for key in ["uri", "uriTemplate"] {
        object
            .string(key)
            .into_iter()
            .for_each(|uri| object.set(key, json!(format!("{prefix}{uri}"))));
    }
}

/// `None` unless the result names an address that a client may go on to read.
pub fn prefixed_result(result: &str, prefix: &str) -> Option<String> {
    let prefixed = |result: &mut Object<'_>| {
        result.edit_each("contents", |content| prefix_in(content, prefix));
        each_block(result, |block| {
            // A client fetches a web address itself.
            let is_web = block
                .string("uri")
                .is_some_and(|uri| uri.starts_with("http:") || uri.starts_with("https:"));
            if !is_web && block.string("type").is_some_and(|kind| kind == "resource_link") {
                prefix_in(block, prefix);
            }
        });
    };
    (result.contains("\"resource_link\"") || result.contains("\"contents\""))
        .then(|| Object::edited(result, prefixed))
}

/// Whether an address could come from this template, or is this address.
pub fn fits(uri: &str, template: &str) -> bool {
    template.split_once('{').map_or(uri == template, |(start, _)| uri.starts_with(start))
}
