//! Greets an addon, and finds its era.
//!
//! A modern addon answers `server/discover`, and a legacy addon answers `initialize`. An addon is
//! greeted in its client's era first. Where it may not speak that, the greeting is a *probe*, which
//! some servers take badly.

use std::pin::pin;
use std::time::Duration;

use serde_json::json;
use stockade_diagnostics::text;
use stockade_json::Object;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::{code, repair, translate};
use stockade_policy::offer::{Offer, OtherEra};

use super::connection::Connection;
use crate::clock::{sleep, timeout};
use crate::failure::HandshakeError;

/// A legacy server may ignore a probe, so after this time it is sent `initialize` as well.
const PROBE_HEAD_START: Duration = Duration::from_secs(1);
/// A legacy server may also hang for good. A slow starter loses this much time, once.
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_QUOTED_ERROR_LENGTH: usize = 500;

pub(super) enum GreetingError {
    /// The addon should be started again, and not be probed.
    ProbeTimedOut,
    Failed(HandshakeError),
}

type Greeting = Result<Offer, HandshakeError>;

/// Returns the addon's offer, without its tools and prompts. `avoided` is an era that an earlier
/// process did badly in.
pub(super) async fn greet(
    connection: &Connection,
    avoided: Option<Era>,
) -> Result<Offer, GreetingError> {
    let addon = &connection.addon;
    let served = addon.served();
    let era = match (avoided, addon.wanted_era(), &served) {
        (Some(avoided), ..) => avoided.other(),
        (None, Some(wanted), Some(served)) if served.may_speak(wanted) => wanted,
        (None, _, Some(served)) => served.era,
        (None, wanted, None) => wanted.unwrap_or(Era::Modern),
    };
    let is_known = served.is_some_and(|served| served.era == era);
    // A remote server outlives any greeting, and a known legacy addon expects this one.
    let is_safe =
        avoided.is_some() || addon.entry.transport.is_remote() || is_known && era == Era::Legacy;

    let greeting = if is_safe {
        greet_in_turn(connection, era).await
    } else {
        connection.probed_era.set(Some(era));
        let probing = async {
            match era {
                Era::Modern if !is_known => probe(connection).await,
                _ => greet_in_turn(connection, era).await,
            }
        };
        let greeting = timeout(PROBE_TIMEOUT.min(addon.timeouts().start / 2), probing).await;
        let greeting = greeting.map_err(|_| GreetingError::ProbeTimedOut)?;
        connection.probed_era.set(None);
        greeting
    };
    let mut offer = greeting.map_err(GreetingError::Failed)?;
    let has_tried_other = offer.era() != era || avoided.is_some();
    offer.other_era = Some(if has_tried_other { OtherEra::NotSpoken } else { OtherEra::Untried });
    Ok(offer)
}

/// Greets in one era and, if the addon refuses, in the other.
async fn greet_in_turn(connection: &Connection, first: Era) -> Greeting {
    match first {
        Era::Legacy => match initialize(connection).await {
            Err(error) if !is_unreachable(&error) => match discover(connection).await {
                // A modern server may refuse `initialize` before it looks for a token.
                Err(wanted @ HandshakeError::Unreachable { code: code::LOGIN_NEEDED, .. }) => {
                    Err(wanted)
                }
                greeting => greeting.or(Err(error)),
            },
            greeting => greeting,
        },
        Era::Modern => match discover(connection).await {
            Err(error) if !is_unreachable(&error) => initialize(connection).await,
            greeting => greeting,
        },
    }
}

/// Whether the request never reached a server, which says nothing about the server's era.
fn is_unreachable(error: &HandshakeError) -> bool {
    matches!(
        error,
        HandshakeError::Unreachable { code: code::GATEWAY_FAILED | code::LOGIN_NEEDED, .. }
    )
}

async fn probe(connection: &Connection) -> Greeting {
    let mut discovering = pin!(discover(connection));
    tokio::select! {
        greeting = &mut discovering => {
            return if greeting.is_ok() { greeting } else { initialize(connection).await };
        }
        () = sleep(PROBE_HEAD_START) => {}
    }
    let mut initializing = pin!(initialize(connection));
    tokio::select! {
        biased;
        greeting = &mut discovering => if greeting.is_ok() { greeting } else { initializing.await },
        greeting = &mut initializing => greeting,
    }
}

async fn discover(connection: &Connection) -> Greeting {
    const METHOD: &str = "server/discover";
    let mut reply = connection.channel.request(Era::Modern, METHOD, &json!({})).await;
    // Some servers refuse the version at first, although they list it as supported.
    if reply.error_code() == Some(code::UNSUPPORTED_VERSION) {
        reply = connection.channel.request(Era::Modern, METHOD, &json!({})).await;
    }
    let welcome = result_of(connection, METHOD, &reply)?;

    let versions = Object::parse(welcome).unwrap_or_default().value("supportedVersions");
    let modern = json!(Revision::MODERN.date());
    if !versions.as_array().is_some_and(|versions| versions.contains(&modern)) {
        return Err(HandshakeError::NotMcp);
    }
    offer_in(connection, welcome, Revision::MODERN)
}

async fn initialize(connection: &Connection) -> Greeting {
    let hello = json!({
        "protocolVersion": Revision::NEWEST_LEGACY.date(),
        "capabilities": connection.channel.client_capabilities(),
        "clientInfo": translate::own_info(),
    });
    let reply = connection.channel.request(Era::Legacy, "initialize", &hello).await;
    let welcome = result_of(connection, "initialize", &reply)?;

    let agreed = Object::parse(welcome).unwrap_or_default().string("protocolVersion");
    // Some modern servers answer any request, and have no session for all that.
    let is_legacy = agreed.as_deref().is_some_and(|date| date < Revision::MODERN.date());
    if !is_legacy && connection.addon.speaks_modern() {
        return Err(HandshakeError::NotMcp);
    }
    let offer = offer_in(connection, welcome, Revision::for_handshake(agreed.as_deref()))?;
    connection.channel.notify("notifications/initialized");
    Ok(offer)
}

fn offer_in(connection: &Connection, welcome: &str, revision: Revision) -> Greeting {
    let masked = connection.masked(welcome);
    let welcome = Object::parse(&masked).map_err(|_| HandshakeError::NotMcp)?;
    Ok(Offer {
        protocol_version: revision.date().to_owned(),
        capabilities: repair::capabilities(welcome.value("capabilities")),
        instructions: welcome.string("instructions").filter(|text| !text.is_empty()),
        ..Offer::default()
    })
}

/// The result of one of the gateway's own requests, which is not masked.
pub(super) fn result_of<'r>(
    connection: &Connection,
    method: &str,
    reply: &'r Reply<'_>,
) -> Result<&'r str, HandshakeError> {
    let error = match reply {
        Reply::Result(result) => return Ok(result),
        Reply::Error(error) => connection.masked(error),
    };
    let cleaned = |text: &str| connection.log.clean_lines(text).join(" ");
    if let Some(code) = code::of(&error)
        && code::is_stockades(code)
        && let Some(message) = Object::parse(&error).unwrap_or_default().string("message")
    {
        return Err(HandshakeError::Unreachable { code, message: cleaned(&message) });
    }
    let error = text::shorten(&cleaned(&error), MAX_QUOTED_ERROR_LENGTH).into_owned();
    Err(HandshakeError::Refused { method: method.to_owned(), error })
}
