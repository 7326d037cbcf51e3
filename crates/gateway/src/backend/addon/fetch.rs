//! Asks a running addon for its tools and prompts.

use serde_json::json;
use serde_json::value::RawValue;
use stockade_json::{Object, elements};
use stockade_mcp::headers::Mirrors;
use stockade_mcp::revision::Era;
use stockade_mcp::tool::{MAX_TOOLS, Tool};
use stockade_policy::offer::{Definitions, Offer};

use super::connection::Connection;
use super::handshake::result_of;
use super::listing::era_of;
use super::saved_offer;
use crate::failure::HandshakeError;

/// Completes the offer that the handshake returned. All of the offer is masked.
pub(super) async fn fetch_offer(
    connection: &Connection,
    greeting: &Offer,
) -> Result<Offer, HandshakeError> {
    let era = era_of(greeting);
    let mut offer = greeting.clone();
    let addon = &connection.addon;
    offer.surroundings =
        saved_offer::surroundings(&addon.shared, &addon.entry, connection.surroundings.clone());
    // Some servers have tools and do not say so. They are asked too, and may fail.
    match fetch_list(connection, era, "tools").await {
        Ok(tools) => offer.tools = tools,
        Err(error) if greeting.has("tools") => return Err(error),
        Err(_) => {}
    }
    if era == Era::Modern && connection.addon.entry.transport.is_remote() {
        offer.tools.retain(|tool| Mirrors::of(tool.get()).is_ok());
    }
    if greeting.has("prompts") {
        offer.prompts = fetch_list(connection, era, "prompts").await.unwrap_or_default();
    }
    Ok(offer)
}

/// Reads every page of a list. A definition without a name is left out.
async fn fetch_list(
    connection: &Connection,
    era: Era,
    key: &'static str,
) -> Result<Definitions, HandshakeError> {
    let method = format!("{key}/list");
    let mut params = json!({});
    let mut definitions = Vec::new();
    let mut total_bytes = 0;
    for _page in 0..MAX_TOOLS {
        let reply = connection.channel.request(era, &method, &params).await;
        let page = Object::parse(result_of(connection, &method, &reply)?).unwrap_or_default();
        let listed = connection.masked(page.get(key).ok_or(HandshakeError::NotAList(key))?);
        for json in elements(&listed).map_err(|_| HandshakeError::NotAList(key))? {
            if let Some(tool) = RawValue::from_string(json.to_owned()).ok().and_then(Tool::new) {
                definitions.push(tool.definition);
            }
        }

        total_bytes += reply.json().len();
        if definitions.len() > MAX_TOOLS {
            break;
        }
        if total_bytes > connection.addon.shared.max_message_bytes() {
            return Err(HandshakeError::ListTooLarge(key));
        }
        let cursor = page.string("nextCursor").unwrap_or_default();
        if cursor.is_empty() {
            return Ok(definitions);
        }
        if params["cursor"] == cursor {
            return Err(HandshakeError::RepeatedPage(key));
        }
        params["cursor"] = cursor.into();
    }
    Err(HandshakeError::ListTooLong(key))
}
