//! Turns the outbox of one POST into its response.

use std::rc::Rc;

use hyper::StatusCode;
use stockade_mcp::code;
use stockade_mcp::message::Message;
use stockade_mcp::revision::Era;
use tokio::time::timeout;

use super::body::{KEEP_ALIVE_INTERVAL, Response, events, whole};
use crate::client::Caller;
use crate::gateway::Gateway;

/// Lasts as long as the POST's connection waits for more.
pub(super) struct Answering {
    pub(super) gateway: Rc<Gateway>,
    pub(super) caller: Rc<Caller>,
    pub(super) era: Era,
}

impl Answering {
    /// Plain JSON if the answer is the first message to come, and otherwise an event stream.
    pub(super) async fn into_response(self) -> Response {
        let first = match timeout(KEEP_ALIVE_INTERVAL, self.caller.next_lines()).await {
            Ok(Some(lines)) => lines,
            Ok(None) => return whole(StatusCode::ACCEPTED, ""),
            Err(_) => return self.into_stream(Vec::new()),
        };
        let line = first.trim_ascii_end();
        if self.caller.has_open_requests() || line.contains(&b'\n') {
            return self.into_stream(first);
        }
        let status = match self.era {
            Era::Legacy => StatusCode::OK,
            Era::Modern => modern_status(line),
        };
        whole(status, first)
    }

    fn into_stream(self, first: Vec<u8>) -> Response {
        events(first, async move || self.next_lines().await)
    }

    async fn next_lines(&self) -> Option<Vec<u8>> {
        self.caller.next_lines().await
    }
}

/// A modern client cancels a request by closing its connection. A legacy client does not, but no
/// person is to allow a call whose answer can reach nobody.
impl Drop for Answering {
    fn drop(&mut self) {
        if !self.caller.has_open_requests() {
            return;
        }
        let Gateway { shared, extensions, .. } = &*self.gateway;
        match self.era {
            Era::Modern => extensions.cancel(&self.caller.tasks, None),
            Era::Legacy => {
                let is_this_post =
                    |caller: &Caller| Rc::ptr_eq(&caller.outbox, &self.caller.outbox);
                shared.approvals.cancel_where(shared, is_this_post);
            }
        }
    }
}

/// The modern era gives some of JSON-RPC's errors an HTTP status.
fn modern_status(answer: &[u8]) -> StatusCode {
    let Ok(Message::Response(response)) = Message::parse(answer) else { return StatusCode::OK };
    match response.reply.error_code() {
        Some(code::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(code::UNSUPPORTED_VERSION..=code::HEADER_MISMATCH) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}
