//! Reads what a remote addon sends in response to a request, up to the request's answer.

use stockade_http::{Body, Response};
use stockade_json::Object;
use stockade_mcp::headers::{SESSION, VERSION};
use stockade_mcp::message::{Message, Request};
use stockade_mcp::repair;
use stockade_mcp::reply::Reply;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::endpoint::Endpoint;
use super::error::RemoteError;
use super::events::{Stream, is_event_stream, split_batch};
use crate::wire::parse_id;

/// A stream that cannot be resumed this many times in a row is given up.
const MAX_FAILED_RESUMPTIONS: u32 = 2;

/// An answer that may come on the stream that belongs to no request.
pub(super) struct Awaited(Option<oneshot::Receiver<Reply<'static>>>);

impl Awaited {
    /// There is no such stream for a modern request, nor before a legacy handshake.
    pub(super) fn new(endpoint: &Endpoint, request: &Request<'_>) -> Self {
        let session = &endpoint.session;
        let id = parse_id(request.id).filter(|_| session.is_greeted.get() && !request.is_modern());
        Self(id.map(|id| session.unanswered.expect(id)))
    }

    pub(super) async fn wait(self, endpoint: &Endpoint) -> Result<(), RemoteError> {
        let Some(answered) = self.0 else { return Err(RemoteError::NoAnswer) };
        tokio::select! {
            biased;
            _ = answered => Ok(()),
            () = endpoint.session.stream_has_ended.wait() => Err(RemoteError::NoAnswer),
        }
    }
}

/// Passes on a message of the stream that belongs to no request.
pub(super) fn pass_on_unasked(endpoint: &Endpoint, message: &[u8]) {
    if let Some(id) = answered_id(message) {
        // The answer itself goes to the gateway. This only ends the wait for it.
        endpoint.session.unanswered.resolve(id, Reply::result("{}"));
    }
    endpoint.pass_on(message);
}

pub(super) async fn read_answer(
    endpoint: &Endpoint,
    request: &Request<'_>,
    response: Response,
    awaited: Awaited,
) -> Result<(), RemoteError> {
    let session = &endpoint.session;
    if session.uses_old_sse() || matches!(response.status().as_u16(), 202 | 204) {
        drop(response);
        return awaited.wait(endpoint).await;
    }
    if !request.is_modern()
        && let Some(id) = response.headers().get(SESSION).filter(|id| !id.is_empty())
    {
        session.set_header(SESSION, id.as_bytes());
    }
    if is_event_stream(&response) {
        return read_stream(endpoint, request, Stream::new(endpoint, Some(response))).await;
    }
    let body = Body::new(response, endpoint.max_message_bytes).read_all().await?;
    let has_answer = pass_on_all(endpoint, request, &split_batch(body));
    if has_answer { Ok(()) } else { Err(RemoteError::NoAnswer) }
}

async fn read_stream(
    endpoint: &Endpoint,
    request: &Request<'_>,
    mut stream: Stream<'_>,
) -> Result<(), RemoteError> {
    let mut failed_resumptions = 0;
    loop {
        while let Some(messages) = stream.next_messages().await? {
            if pass_on_all(endpoint, request, &messages) {
                return Ok(());
            }
        }
        let can_resume = !request.is_modern() && stream.events.last_id.is_some();
        if !can_resume || failed_resumptions == MAX_FAILED_RESUMPTIONS {
            return Err(RemoteError::NoAnswer);
        }
        sleep(stream.retry_pause()).await;
        match stream.connect().await {
            Ok(()) => failed_resumptions = 0,
            Err(error) if matches!(error.status(), Some(400 | 404 | 405)) => {
                return Err(RemoteError::NoAnswer);
            }
            Err(_) => failed_resumptions += 1,
        }
    }
}

/// Passes messages on, and returns whether the request's answer was among them.
fn pass_on_all(endpoint: &Endpoint, request: &Request<'_>, messages: &[Vec<u8>]) -> bool {
    let mut has_answer = false;
    for message in messages {
        let id = answered_id(message);
        if id.is_some() && id == parse_id(request.id) {
            has_answer = true;
            note_greeting(endpoint, request, message);
        } else if let Some(error) = error_without_id(message) {
            // Only this request can be meant, since the error came in its response.
            has_answer = true;
            endpoint.inbox.push_response(request.id, &error);
            continue;
        }
        endpoint.pass_on(message);
    }
    has_answer
}

/// The id of the request that a message answers, even if the message is broken.
fn answered_id(message: &[u8]) -> Option<u64> {
    match Message::parse(message.trim_ascii()) {
        Ok(Message::Response(response)) => parse_id(response.id),
        Err(broken) if !broken.is_request => parse_id(&broken.id?),
        _ => None,
    }
}

fn error_without_id(message: &[u8]) -> Option<Reply<'static>> {
    let message = str::from_utf8(message).ok()?;
    let error = repair::error_without_id(message)?;
    Some(Reply::Error(error.replace(['\n', '\r'], " ").into()))
}

/// Notes that a handshake has been accepted, and the version that it has settled.
fn note_greeting(endpoint: &Endpoint, request: &Request<'_>, answer: &[u8]) {
    if !matches!(&*request.method, "initialize" | "server/discover") {
        return;
    }
    let answer = String::from_utf8_lossy(answer);
    let answer = Object::parse(&answer).unwrap_or_default();
    let welcome = answer.object("result");
    if request.method == "server/discover" && welcome.get("supportedVersions").is_some() {
        endpoint.session.is_greeted.set(true);
    }
    if request.method == "initialize" && !welcome.is_empty() {
        endpoint.session.is_greeted.set(true);
        if let Some(version) = welcome.string("protocolVersion") {
            endpoint.session.set_header(VERSION, version.as_bytes());
        }
    }
}
