//! A remote addon's event streams: resuming them, the one that belongs to no request, and the one
//! that the transport of 2024-11-05 sends everything on.

use std::time::Duration;

use stockade_http::{Method, Response, Url, successful};
use stockade_mcp::code;
use stockade_mcp::sse::Events;
use tokio::time::sleep;

use super::{Endpoint, Refusal};
use crate::client::error_json;

const USUAL_PAUSE_MS: u64 = 1000;
const SHORTEST_PAUSE_MS: u64 = 50;

impl Endpoint {
    async fn open_stream(&self, after: &Events) -> Result<Response, Refusal> {
        let request = || {
            let request = self.request(Method::GET).header("accept", "text/event-stream");
            after.last_id.iter().fold(request, |request, id| request.header("last-event-id", id))
        };
        let response = successful(self.send(request).await?).await?;
        let is_stream = response
            .headers()
            .get("content-type")
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        is_stream.then_some(response).ok_or_else(|| {
            Refusal(error_json(code::HTTP_REFUSED, "the server has no event stream"))
        })
    }

    async fn reopen(&self, events: &mut Events) -> Result<Response, Refusal> {
        *events = std::mem::take(events).resumed();
        sleep(Duration::from_millis(events.retry.unwrap_or(USUAL_PAUSE_MS).max(SHORTEST_PAUSE_MS)))
            .await;
        self.open_stream(events).await
    }

    /// False if the stream ends first, and cannot be resumed. Resuming repeats no call.
    pub(super) async fn follow_until(
        &self,
        mut stream: Response,
        may_resume: bool,
        is_awaited: impl Fn(&[u8]) -> bool,
    ) -> Result<bool, Refusal> {
        let mut events = Events::default();
        loop {
            match self.read_chunk(&mut stream, &mut events, &is_awaited).await? {
                Some(true) => return Ok(true),
                Some(false) => {}
                None if may_resume && events.last_id.is_some() => {
                    stream = self.reopen(&mut events).await?
                }
                None => return Ok(false),
            }
        }
    }

    /// Follows what a legacy server sends unasked, for as long as it offers that.
    pub(super) async fn listen(&self) {
        let mut events = Events::default();
        let mut opened = self.open_stream(&events).await;
        loop {
            match opened {
                Ok(mut stream) => {
                    while let Ok(Some(_)) =
                        self.read_chunk(&mut stream, &mut events, |_| false).await
                    {
                    }
                }
                Err(Refusal(error)) if code::of(&error) == Some(code::GATEWAY_FAILED) => {
                    sleep(self.patience / 10).await
                }
                Err(_) => return,
            }
            opened = self.reopen(&mut events).await;
        }
    }

    /// Tries the older transport with a greeting that the newer one has refused. If that works, it
    /// returns only when the session has ended.
    pub(super) async fn speak_sse(&self, hello: &str) -> Result<(), Refusal> {
        let mut events = Events::default();
        let mut stream = self.open_stream(&events).await?;
        while events.endpoint.is_none()
            && self.read_chunk(&mut stream, &mut events, |_| false).await?.is_some()
        {}
        // Credentials go with every post, so only to where the stream itself is.
        let own = Url::parse(&self.url).ok();
        let mailbox = own.zip(events.endpoint.take()).and_then(|(own, named)| {
            own.join(&named).ok().filter(|url| url.origin() == own.origin())
        });
        self.mailbox.replace(Some(mailbox.ok_or_else(|| Refusal(String::new()))?));
        self.post(hello, &[]).await?;
        while let Ok(Some(_)) = self.read_chunk(&mut stream, &mut events, |_| false).await {}
        self.expired.notify_one();
        Ok(())
    }
}
