//! Resources' addresses behind the gateway. Where several addons have resources, each address
//! gets its owner's name before its scheme, as in `mcp.notes+file:///a`, which is still a URI.
//! Clients know an app's page by its scheme, so there the name comes after: `ui://mcp.notes+editor`.

use serde_json::json;
use stockade_json::Object;

use crate::apps;
use crate::translate::edit_blocks;

pub const PAGE_SCHEME: &str = "ui://";

/// An address that names its owner.
#[derive(Debug, PartialEq, Eq)]
pub struct Prefixed<'a> {
    pub owner: &'a str,
    /// The owner's own address.
    pub own: String,
    /// What [`join`] needs to make this address again.
    pub prefix: String,
}

pub fn prefix(owner: &str) -> String {
    format!("mcp.{owner}+")
}

/// `None` for an address without a prefix.
pub fn split(address: &str) -> Option<Prefixed<'_>> {
    let after_scheme = address.strip_prefix(PAGE_SCHEME);
    let (owner, rest) = after_scheme.unwrap_or(address).strip_prefix("mcp.")?.split_once('+')?;
    let mut prefixed = Prefixed { owner, own: rest.to_owned(), prefix: prefix(owner) };
    if after_scheme.is_some() {
        prefixed.own.insert_str(0, PAGE_SCHEME);
    } else if rest.starts_with(PAGE_SCHEME) {
        // Release 0.1.0 served pages as `mcp.notes+ui://editor`. Who asks so is answered so.
        prefixed.prefix.push_str(PAGE_SCHEME);
    }
    Some(prefixed)
}

/// The address that a client knows. With an empty prefix, that is the owner's own.
pub fn join(prefix: &str, own: &str) -> String {
    match (prefix.strip_suffix(PAGE_SCHEME), own.strip_prefix(PAGE_SCHEME)) {
        (Some(before_scheme), _) => format!("{before_scheme}{own}"),
        (None, Some(page)) => format!("{PAGE_SCHEME}{prefix}{page}"),
        (None, None) => format!("{prefix}{own}"),
    }
}

/// What stands between `ui://` and the path. `None` if the address is not a page's.
pub fn authority_of_page(address: &str) -> Option<&str> {
    address.strip_prefix(PAGE_SCHEME)?.split(['/', '?', '#']).next()
}

/// Prefixes the address in a listed resource, a template or a piece of content.
pub fn prefix_in(object: &mut Object<'_>, prefix: &str) {
    for key in ["uri", "uriTemplate"] {
        if let Some(uri) = object.string(key) {
            object.set(key, json!(join(prefix, &uri)));
        }
    }
}

/// Prefixes the addresses in a result that a client may go on to read. `None` if there are none.
pub fn prefixed_result(result: &str, prefix: &str) -> Option<String> {
    if !["\"resource_link\"", "\"contents\"", "\"ui:"].iter().any(|mark| result.contains(mark)) {
        return None;
    }
    Some(Object::edited(result, |result| {
        result.edit_each("contents", |content| prefix_in(content, prefix));
        edit_blocks(result, |block| prefix_link(block, prefix));
        apps::prefix_links(result, prefix);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_split_and_joined_again() {
        for (address, own) in [
            ("mcp.a+file:///x+y", "file:///x+y"),
            ("ui://mcp.a+editor/page.html", "ui://editor/page.html"),
            ("ui://mcp.a+mcp.b+page", "ui://mcp.b+page"),
            ("mcp.a+ui://editor/page.html", "ui://editor/page.html"),
        ] {
            let prefixed = split(address).unwrap();
            assert_eq!((prefixed.owner, &*prefixed.own), ("a", own));
            assert_eq!(join(&prefixed.prefix, own), address);
        }
        assert_eq!(split("ui://editor/a+b"), None);
    }
}
