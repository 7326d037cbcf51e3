//! A remote addon's event streams: a request's own, the one that belongs to no request, and the
//! one on which the transport of 2024-11-05 sends everything.

use std::time::Duration;

use stockade_http::{Error as HttpError, Method, RequestBuilder, Response, Url, successful};
use stockade_mcp::code;
use stockade_mcp::sse::Events;
use tokio::time::sleep;

use super::endpoint::Endpoint;
use super::error::RemoteError;

const DEFAULT_RETRY_MS: u64 = 1000;
const MIN_RETRY_MS: u64 = 50;

pub(super) fn is_event_stream(response: &Response) -> bool {
    let content_type = response.headers().get("content-type");
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
}

/// An event stream, which may take several connections.
pub(super) struct Stream<'a> {
    endpoint: &'a Endpoint,
    /// `None` before the first connection.
    response: Option<Response>,
    events: Events,
}

impl<'a> Stream<'a> {
    pub(super) fn new(endpoint: &'a Endpoint, response: Option<Response>) -> Self {
        Self { endpoint, response, events: Events::default() }
    }

    pub(super) fn can_resume(&self) -> bool {
        self.events.last_id.is_some()
    }

    async fn connect(&mut self) -> Result<(), RemoteError> {
        let finish = |request: RequestBuilder| {
            let request = request.header("accept", "text/event-stream");
            match &self.events.last_id {
                Some(id) => request.header("last-event-id", id),
                None => request,
            }
        };
        let response = successful(self.endpoint.send(Method::GET, finish).await?).await?;
        if !is_event_stream(&response) {
            return Err(RemoteError::NoStream);
        }
        self.response = Some(response);
        Ok(())
    }

    /// Connects again after the pause that the server has asked for. This repeats no call.
    pub(super) async fn resume(&mut self) -> Result<(), RemoteError> {
        self.response = None;
        self.events = std::mem::take(&mut self.events).resumed();
        let pause = self.events.retry.unwrap_or(DEFAULT_RETRY_MS).max(MIN_RETRY_MS);
        sleep(Duration::from_millis(pause)).await;
        self.connect().await
    }

    /// The messages that the next chunk completes. `None` at the end of the connection.
    pub(super) async fn next_messages(&mut self) -> Result<Option<Vec<Vec<u8>>>, RemoteError> {
        let limit = self.endpoint.max_message_bytes;
        self.endpoint.inbox.drained_to(limit).await;
        let Some(response) = &mut self.response else { return Ok(None) };
        let Ok(Some(chunk)) = response.chunk().await else { return Ok(None) };
        match self.events.feed(&chunk, limit) {
            Ok(messages) => Ok(Some(messages)),
            Err(_) => Err(HttpError::TooLarge(limit as u64).into()),
        }
    }

    /// Passes on the next chunk's messages. Returns false at the end of the connection.
    async fn pass_on_chunk(&mut self) -> bool {
        let Ok(Some(messages)) = self.next_messages().await else { return false };
        for message in messages {
            self.endpoint.pass_on(&message);
        }
        true
    }
}

/// Passes on what a legacy server sends unasked, for as long as the server offers that.
pub(super) async fn listen(endpoint: &Endpoint) {
    let mut stream = Stream::new(endpoint, None);
    let mut connected = stream.connect().await;
    loop {
        match connected {
            Ok(()) => while stream.pass_on_chunk().await {},
            // The server could not be reached, which may pass.
            Err(error) if error.has_code(code::GATEWAY_FAILED) => {
                sleep(endpoint.start_timeout / 10).await;
            }
            Err(_) => return,
        }
        connected = stream.resume().await;
    }
}

/// Tries the older transport with an `initialize` that the newer one has refused. If that works,
/// this returns only when the session has ended.
pub(super) async fn run_old_sse(endpoint: &Endpoint, initialize: &str) -> Result<(), RemoteError> {
    let mut stream = Stream::new(endpoint, None);
    stream.connect().await?;
    while stream.events.endpoint.is_none() && stream.pass_on_chunk().await {}
    let announced = stream.events.endpoint.take().ok_or(RemoteError::NoPostUrl)?;
    let post_url = same_origin_url(&endpoint.url, &announced).ok_or(RemoteError::NoPostUrl)?;
    endpoint.post_url.replace(Some(post_url));

    endpoint.post(initialize, &[]).await?;
    while stream.pass_on_chunk().await {}
    endpoint.session_ended.notify_one();
    Ok(())
}

/// Credentials go with every post, so a post may go only to the origin of the stream itself.
fn same_origin_url(stream_url: &str, announced: &str) -> Option<Url> {
    let stream_url = Url::parse(stream_url).ok()?;
    stream_url.join(announced).ok().filter(|url| url.origin() == stream_url.origin())
}
