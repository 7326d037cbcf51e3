//! Checks the headers that repeat parts of a modern request. A proxy may have acted on them, so they
//! must say what the body does.

use hyper::HeaderMap;
use stockade_json::string;
use stockade_mcp::headers::{self, Expected, Mirrors, VERSION};
use stockade_mcp::message::Request;
use stockade_mcp::revision::Era;

use super::gate::single;
use crate::gateway::Gateway;

/// The name of the first header that does not match the request's body.
pub(super) fn first_mismatch(
    gateway: &Gateway,
    given: &HeaderMap,
    request: &Request<'_>,
) -> Option<String> {
    // A request that names no version is refused for that.
    let version = string(request.params.protocol_version()?)?;
    let mut expected = vec![Expected { name: VERSION.to_owned(), value: Some(version.into()) }];
    expected.extend(headers::of_request(request, &mirrors(gateway, request).unwrap_or_default()));
    Some(expected.into_iter().find(|header| !matches(header, given))?.name)
}

fn mirrors(gateway: &Gateway, request: &Request<'_>) -> Option<Mirrors> {
    if request.method != "tools/call" {
        return None;
    }
    let name = request.name()?;
    let catalog = gateway.extensions.catalog_for(Era::Modern);
    let tables = catalog.tool_tables_of(|owner| gateway.shared.could_own(owner, &name));
    Mirrors::of(&tables.iter().find_map(|table| table.get(&name))?.served_json).ok()
}

fn matches(expected: &Expected, given: &HeaderMap) -> bool {
    let Some(value) = &expected.value else { return !given.contains_key(&expected.name) };
    let Some(given) = single(given, &expected.name).and_then(headers::decode) else { return false };
    // A number may be written in several ways.
    given == *value || given.parse::<f64>().is_ok_and(|number| value.parse() == Ok(number))
}
