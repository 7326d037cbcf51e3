//! Posts one request to a remote addon, and sees that the gateway gets an answer to it.

use std::rc::Rc;
use std::time::Duration;

use stockade_http::Response;
use stockade_json::string;
use stockade_mcp::code;
use stockade_mcp::headers::{self, Mirrors, VERSION};
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use tokio::time::{Instant, sleep};

use super::answer::{Awaited, read_answer};
use super::endpoint::{Endpoint, Header};
use super::error::RemoteError;
use super::loss::{self, Verdict};
use super::streams;
use crate::clock::timeout;

/// How long a server that was up gets to come back.
const MAX_RESTART_TIME: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_millis(500);
/// A post that is under way when the old transport's stream ends may still be refused in this time.
const REFUSAL_GRACE_PERIOD: Duration = Duration::from_secs(2);
const DISCOVER: &str = "server/discover";

/// If no answer comes, an error is passed on in the answer's place.
pub(super) async fn ask(endpoint: Rc<Endpoint>, line: String) {
    let Some(request) = Request::parse(&line) else { return };
    let outcome = if request.method == DISCOVER && !endpoint.session.is_greeted.get() {
        probe(&endpoint, &request).await
    } else {
        ask_in_session(&endpoint, &request).await.map_err(|error| error.to_reply())
    };
    if let Err(error) = outcome {
        endpoint.inbox.push_response(request.id, &error);
    }
}

/// A legacy server may fail on `server/discover` in any way, so each way counts as a refusal, after
/// which the handshake goes on with `initialize`.
async fn probe(endpoint: &Endpoint, request: &Request<'_>) -> Result<(), Reply<'static>> {
    let limit =
        if was_modern(endpoint) { endpoint.start_timeout } else { endpoint.start_timeout / 2 };
    let outcome = timeout(limit, ask_in_session(endpoint, request)).await;
    let Err(error) = outcome.unwrap_or(Err(RemoteError::NoAnswer)) else { return Ok(()) };
    let has_reached_server =
        matches!(error, RemoteError::Http(_) | RemoteError::NoAnswer) && !error.is_not_connected();
    if has_reached_server && error.servers_code().is_none() {
        return Err(Reply::error(code::HTTP_REFUSED, error));
    }
    Err(error.to_reply())
}

fn was_modern(endpoint: &Endpoint) -> bool {
    endpoint.addon.served().is_some_and(|served| served.era == Era::Modern)
}

async fn ask_in_session(endpoint: &Endpoint, request: &Request<'_>) -> Result<(), RemoteError> {
    let session = &endpoint.session;
    // The answer may come on the session's stream before the post has returned.
    let awaited = Awaited::new(endpoint, request);
    let failure = match post_when_up(endpoint, request).await {
        Ok(response) => return read_answer(endpoint, request, response, awaited).await,
        Err(refusal) if request.method == "initialize" && may_have_old_sse(&refusal) => {
            return streams::run_old_sse(endpoint, request, refusal).await;
        }
        Err(failure) => failure,
    };

    let verdict = match failure {
        RemoteError::SessionEnded => Verdict::TurnedAway,
        _ => loss::judge(endpoint, &request.method, &failure).await,
    };
    if verdict != Verdict::Alive {
        session.is_lost.set();
    }
    match verdict {
        Verdict::TurnedAway if loss::send_again(endpoint, request) => Ok(()),
        Verdict::TurnedAway if failure.status().is_some() => Err(RemoteError::SessionEnded),
        Verdict::Broken => {
            loss::end_session(&endpoint.addon);
            Err(failure)
        }
        Verdict::TurnedAway | Verdict::Alive => Err(failure),
    }
}

/// Whether a refusal of `initialize` may come from a server that has only the older transport.
fn may_have_old_sse(refusal: &RemoteError) -> bool {
    matches!(refusal.status(), Some(400..=501))
        && refusal.servers_code() != Some(code::UNSUPPORTED_VERSION)
}

/// Posts a request, and waits for a server that seems to be restarting.
async fn post_when_up(endpoint: &Endpoint, request: &Request<'_>) -> Result<Response, RemoteError> {
    let was_up = &endpoint.addon.remote.was_up;
    let headers = modern_headers(endpoint, request);
    let deadline = Instant::now() + MAX_RESTART_TIME.min(endpoint.start_timeout / 3);
    let mut pause = FIRST_PAUSE;
    loop {
        let error = match post(endpoint, request, &headers).await {
            Ok(response) => {
                was_up.set(true);
                return Ok(response);
            }
            Err(error) => error,
        };
        if error.is_not_connected() && !endpoint.session.has_id() {
            // Even a session that is kept for its tasks is replaced once those are over.
            loss::end_session(&endpoint.addon);
        }
        let is_first_try = pause == FIRST_PAUSE;
        // A server may fail on one list for good, so a list gets only a second try.
        let may_list_again =
            is_first_try && request.method.ends_with("/list") && error.is_interruption();
        if !was_up.get() || !(may_list_again || may_try_again(endpoint, request, &error)) {
            return Err(error);
        }
        if Instant::now() >= deadline {
            was_up.set(false);
            return Err(error);
        }
        sleep(pause).await;
        pause = MAX_PAUSE.min(pause * 2);
    }
}

async fn post(
    endpoint: &Endpoint,
    request: &Request<'_>,
    headers: &[Header],
) -> Result<Response, RemoteError> {
    let session = &endpoint.session;
    if session.is_lost.get() {
        return Err(RemoteError::SessionEnded);
    }
    // A server of the old transport may never answer a post for a session that it does not know.
    let abandoned = async {
        session.stream_has_ended.wait().await;
        sleep(REFUSAL_GRACE_PERIOD).await;
    };
    tokio::select! {
        result = endpoint.post(request.text, headers) => result,
        () = abandoned, if session.uses_old_sse() => Err(RemoteError::NoAnswer),
    }
}

/// Whether a request can be posted again as it is: it never left, or all that it does is greet.
fn may_try_again(endpoint: &Endpoint, request: &Request<'_>, error: &RemoteError) -> bool {
    let session = &endpoint.session;
    if error.is_not_connected() {
        // Otherwise the wait is left to a new session, whose offer is checked afresh.
        return loss::keeps_session_through_outage(endpoint) || !session.is_greeted.get();
    }
    match &*request.method {
        "initialize" => error.is_interruption(),
        DISCOVER => error.is_interruption() && was_modern(endpoint),
        _ => false,
    }
}

/// The headers that repeat parts of a modern request.
fn modern_headers(endpoint: &Endpoint, request: &Request<'_>) -> Vec<Header> {
    let Some(version) = request.params.protocol_version().and_then(string) else {
        // A modern server may route by the method's header, and only then say if it has sessions.
        let is_routed = request.method == "initialize" && endpoint.addon.speaks_modern();
        return Vec::from_iter(is_routed.then(|| Header::new("mcp-method", "initialize")));
    };
    let mut all = Vec::new();
    for expected in headers::of_request(request, &mirrors(endpoint, request).unwrap_or_default()) {
        if let Some(value) = expected.value {
            all.push(Header { name: expected.name, value: headers::encode(&value) });
        }
    }
    all.push(Header::new(VERSION, &version));
    all
}

fn mirrors(endpoint: &Endpoint, request: &Request<'_>) -> Option<Mirrors> {
    if request.method != "tools/call" {
        return None;
    }
    let served = endpoint.addon.served()?;
    Mirrors::of(&served.tools.by_own_name(&request.name()?)?.served_json).ok()
}
