//! One request by a stand-in, and the messages that come back for it.

use std::collections::VecDeque;
use std::rc::Rc;

use stockade_mcp::code;
use stockade_mcp::message::Message;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;

use crate::catalog::Extensions;
use crate::client::Caller;
use crate::wire::parse_id;

/// Dropping an exchange cancels the stand-in's request.
pub(crate) struct Exchange {
    extensions: Rc<Extensions>,
    pub(crate) stand_in: Rc<Caller>,
    unread: VecDeque<String>,
}

impl Exchange {
    pub(crate) fn new(extensions: &Rc<Extensions>, caller: &Caller, era: Era) -> Self {
        Self {
            extensions: Rc::clone(extensions),
            stand_in: caller.stand_in(era),
            unread: VecDeque::new(),
        }
    }

    pub(super) fn has_unread_lines(&self) -> bool {
        !self.unread.is_empty()
    }

    /// `None` if the request has ended and nothing is left.
    pub(super) async fn next_line(&mut self) -> Option<String> {
        if self.unread.is_empty() {
            let lines = self.stand_in.next_lines().await?;
            self.unread.extend(String::from_utf8_lossy(&lines).lines().map(str::to_owned));
        }
        self.unread.pop_front()
    }

    /// Waits for the reply. Whatever comes before the reply goes to `caller` as it is.
    pub(crate) async fn reply(&mut self, caller: &Caller) -> Reply<'static> {
        while let Some(line) = self.next_line().await {
            match Message::parse(line.as_bytes()) {
                Ok(Message::Response(response)) => return response.reply.into_owned(),
                Ok(Message::Request(question)) if caller.era == Era::Modern => {
                    let refusal = Reply::error(code::METHOD_NOT_FOUND, "nobody can be asked now");
                    self.answer(question.id, refusal);
                }
                _ => self.pass_to(caller, &line),
            }
        }
        lost()
    }

    /// Answers the question that was put to the stand-in under this raw id.
    pub(super) fn answer(&self, id: &str, reply: Reply<'_>) {
        if let Some(id) = parse_id(id) {
            self.stand_in.client.questions.resolve(id, reply);
        }
    }

    /// The line is dropped if the caller has stopped reading.
    pub(super) fn pass_to(&self, caller: &Caller, line: &str) {
        caller.outbox.push_line_if_room(line, self.extensions.shared.max_message_bytes());
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.stand_in.dismissed.notify_waiters();
        if self.stand_in.has_open_requests() {
            self.extensions.cancel(&self.stand_in.tasks, None);
        }
    }
}

/// The reply to a request that ended without one.
pub(super) fn lost() -> Reply<'static> {
    Reply::error(
        code::GATEWAY_FAILED,
        "stockade: the request could not be put in the addon's terms",
    )
}
