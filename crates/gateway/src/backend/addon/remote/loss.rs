//! Tells a lost session from any other failure, and has the addon start a new one.
//!
//! A new session is a new "process": it is greeted, told the subscriptions and the log level, and
//! its offer is checked. Only then does a call that was turned away go through the pipeline again.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use stockade_json::Object;
use stockade_mcp::code;
use stockade_mcp::message::Request;
use tokio::time::sleep_until;

use super::endpoint::Endpoint;
use super::error::RemoteError;
use crate::backend::addon::freshness::Restart;
use crate::backend::addon::state::Addon;
use crate::backend::addon::tasks;
use crate::backend::addon::transcript::Source;
use crate::clock::timeout;
use crate::wire::parse_id;

/// The gateway's other ids are numbers, and this request's answer is not read.
const PING: &str = r#"{"jsonrpc":"2.0","id":"is-the-session-known","method":"ping"}"#;
const PING_TIMEOUT: Duration = Duration::from_secs(5);
/// Unless a call is waiting, a server that drops each session at once gets one at this pace.
const MIN_SESSION_TIME: Duration = Duration::from_secs(1);
/// What the official SDKs and their examples say with status 400, before they look at a request.
const NO_SESSION_PHRASES: [&str; 4] = [
    "bad request: no valid session id",
    "bad request: missing session id",
    "bad request: mcp-session-id header is required",
    "bad request: server not initialized",
];
/// The codes that the official SDKs give a refusal of the session itself.
const SESSION_CODES: [i32; 3] = [-32000, -32001, code::INVALID_REQUEST];

/// What a failed request says about its session.
#[derive(PartialEq, Eq)]
pub(super) enum Verdict {
    Alive,
    /// The session is lost, and the server cannot have begun the request.
    TurnedAway,
    /// The session is lost, but the server may have begun the request.
    Broken,
}

pub(super) async fn judge(endpoint: &Endpoint, method: &str, error: &RemoteError) -> Verdict {
    let session = &endpoint.session;
    if !session.is_greeted.get() {
        return Verdict::Alive;
    }
    if error.is_not_connected() && !keeps_session_through_outage(endpoint) {
        return Verdict::TurnedAway;
    }
    let Some(status) = error.status() else { return Verdict::Alive };
    let is_stateful = session.has_id() || session.uses_old_sse();
    if is_plain_loss(error, method, is_stateful) {
        return Verdict::TurnedAway;
    }
    match status {
        400 | 404 | 410 if is_stateful && refuses_ping_alike(endpoint, error).await => {
            Verdict::TurnedAway
        }
        500 if is_stateful && refuses_ping_alike(endpoint, error).await => Verdict::Broken,
        _ => Verdict::Alive,
    }
}

/// Without an id, nothing would show that the server which comes back is another one, so it gets a
/// new session. But that would end the open tasks, which such a server keeps outside any session.
pub(super) fn keeps_session_through_outage(endpoint: &Endpoint) -> bool {
    let session = &endpoint.session;
    let has_tasks = endpoint.addon.link().is_some_and(|link| !link.channel.tasks.is_empty());
    session.has_id() || has_tasks && !session.uses_old_sse()
}

/// Whether a refusal can only mean that the session is lost.
fn is_plain_loss(refusal: &RemoteError, method: &str, is_stateful: bool) -> bool {
    let body = refusal.body().to_ascii_lowercase();
    let error = Object::parse(&body).unwrap_or_default();
    let message = error.object("error").string("message").unwrap_or_else(|| body.clone());
    match (refusal.status(), refusal.servers_code()) {
        // The server has been replaced by one of the other era.
        (Some(400), Some(code::UNSUPPORTED_VERSION)) => true,
        // A tool's error may quote such a phrase from a server behind this one.
        (Some(400), _) => NO_SESSION_PHRASES.iter().any(|phrase| message.starts_with(phrase)),
        (Some(401), _) => is_stateful,
        // Some servers also answer 404 for a method that they lack, or for an error of a tool.
        (Some(404), None) => {
            let gives_no_reason = matches!(body.trim(), "" | "not found");
            is_stateful && (method == "tools/call" && gives_no_reason || body.contains("session"))
        }
        (Some(404), Some(code)) => {
            is_stateful && SESSION_CODES.contains(&code) && body.contains("session")
        }
        _ => false,
    }
}

/// A server that refuses a mere ping in the same way has refused the session, not the request.
async fn refuses_ping_alike(endpoint: &Endpoint, refusal: &RemoteError) -> bool {
    refusal_of_ping(endpoint).await.is_some_and(|of_ping| {
        of_ping.status() == refusal.status() && of_ping.servers_code() == refusal.servers_code()
    })
}

pub(super) async fn is_ping_turned_away(endpoint: &Endpoint) -> bool {
    let refusal = refusal_of_ping(endpoint).await;
    refusal.is_some_and(|refusal| matches!(refusal.status(), Some(400 | 401 | 404 | 410)))
}

/// A server that says that it has no `ping` has looked past the session, so that is no refusal.
async fn refusal_of_ping(endpoint: &Endpoint) -> Option<RemoteError> {
    let refusal = timeout(PING_TIMEOUT, endpoint.post(PING, &[])).await.ok()?.err()?;
    (refusal.servers_code() != Some(code::METHOD_NOT_FOUND)).then_some(refusal)
}

/// Has a call that the server has not begun wait for the next session. Returns false if the request
/// is no such call, or has been turned away before.
pub(super) fn send_again(endpoint: &Endpoint, request: &Request<'_>) -> bool {
    let addon = &endpoint.addon;
    let Some(id) = parse_id(request.id) else { return false };
    let resend = {
        let mut calls = addon.calls.borrow_mut();
        let Some(sent) = calls.get_mut(id) else { return false };
        sent.call.take_resend()
    };
    end_session(addon);
    let Some(resend) = resend else { return false };
    let Some(call) = addon.take_answered(id) else { return false };
    let line = format!("the server did not begin a `{}`, so it is sent again", request.method);
    endpoint.log.write(Source::Stockade, line.as_bytes());
    addon.hold(call, request.text.len(), resend);
    true
}

/// Ends the session once it is lost, though no call may have run into that yet.
pub(super) async fn end_session_when_lost(endpoint: &Endpoint) -> Infallible {
    let addon = &endpoint.addon;
    endpoint.session.is_lost.wait().await;
    sleep_until(endpoint.session.began + MIN_SESSION_TIME).await;
    while addon.link().is_none() {
        addon.changed.notified().await;
    }
    end_session(addon);
    // The next session, and the calls that wait for it, would wait for these.
    tasks::fail_lost(addon);
    pending().await
}

/// New calls wait from now on, and the next session starts when the open ones are over.
pub(super) fn end_session(addon: &Addon) {
    if let Some(link) = addon.link() {
        link.restart.get_or_init(|| Restart::SessionLost);
        addon.changed.notify_waiters();
    }
}
