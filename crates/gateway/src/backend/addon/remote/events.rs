//! Reads the messages of a remote addon's event stream.

use std::time::Duration;

use stockade_http::{Body, Error as HttpError, Response};
use stockade_json::elements;
use stockade_mcp::sse::Events;

use super::endpoint::Endpoint;
use super::error::RemoteError;

const DEFAULT_RETRY_MS: u64 = 1000;
const MIN_RETRY_MS: u64 = 50;
const MAX_RETRY_MS: u64 = 60_000;

pub(super) fn is_event_stream(response: &Response) -> bool {
    let content_type = response.headers().get("content-type").map(|value| value.to_str());
    let Some(Ok(content_type)) = content_type else { return false };
    let media_type = content_type.split([';', ',']).next().unwrap_or_default();
    media_type.trim().eq_ignore_ascii_case("text/event-stream")
}

/// The messages in a body or an event. Up to 2025-03-26, that may be an array of several.
pub(super) fn split_batch(json: Vec<u8>) -> Vec<Vec<u8>> {
    if json.trim_ascii_start().starts_with(b"[")
        && let Ok(Ok(messages)) = str::from_utf8(&json).map(elements)
    {
        return messages.into_iter().map(Into::into).collect();
    }
    if json.trim_ascii().is_empty() { Vec::new() } else { vec![json] }
}

/// An event stream, which may take several connections.
pub(super) struct Stream<'a> {
    endpoint: &'a Endpoint,
    /// `None` between connections.
    body: Option<Body>,
    pub(super) events: Events,
}

impl<'a> Stream<'a> {
    pub(super) fn new(endpoint: &'a Endpoint, response: Option<Response>) -> Self {
        let body = response.map(|response| Body::new(response, endpoint.max_message_bytes));
        Self { endpoint, body, events: Events::default() }
    }

    /// Connects, or connects again from the last event that had an id. This repeats no call.
    pub(super) async fn connect(&mut self) -> Result<(), RemoteError> {
        self.body = None;
        self.events = std::mem::take(&mut self.events).resumed();
        let response = self.endpoint.get(self.events.last_id.as_deref()).await?;
        if !is_event_stream(&response) {
            return Err(RemoteError::NoStream);
        }
        self.body = Some(Body::new(response, self.endpoint.max_message_bytes));
        Ok(())
    }

    /// The pause that the server has asked for before the next connection.
    pub(super) fn retry_pause(&self) -> Duration {
        let asked = self.events.retry.unwrap_or(DEFAULT_RETRY_MS);
        Duration::from_millis(asked.clamp(MIN_RETRY_MS, MAX_RETRY_MS))
    }

    /// The messages that the next bytes complete. `None` at the end of the connection.
    pub(super) async fn next_messages(&mut self) -> Result<Option<Vec<Vec<u8>>>, RemoteError> {
        let limit = self.endpoint.max_message_bytes;
        self.endpoint.inbox.drained_to(limit).await;
        let Some(body) = &mut self.body else { return Ok(None) };
        let bytes = match body.next_bytes().await {
            Ok(Some(bytes)) => bytes,
            Ok(None) | Err(HttpError::CutShort(_)) => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        // One compressed chunk can hold a great deal, and must leave the thread to the others.
        tokio::task::consume_budget().await;
        match self.events.feed(&bytes, limit) {
            Ok(events) => Ok(Some(events.into_iter().flat_map(split_batch).collect())),
            Err(_) => Err(HttpError::TooLarge(limit as u64).into()),
        }
    }
}
