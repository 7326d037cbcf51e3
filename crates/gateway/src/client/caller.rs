//! The way back to whoever made a request, in the era and revision that they speak.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use serde_json::{Value, json};
use stockade_json::Object;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, translate, write};
use tokio::sync::Notify;

use crate::outbox::Outbox;
use crate::peer::{Peer, Reply, Stated};

pub(crate) struct Client {
    pub(crate) outbox: Rc<Outbox>,
    pub(crate) peer: Rc<Peer>,
    pub(crate) era: Era,
    /// Whether the gateway itself reads the outbox, on the peer's behalf.
    pub(crate) is_stand_in: bool,
    /// What the request said, in place of what the peer has.
    stated: Option<Rc<Stated>>,
    open: Rc<OpenRequests>,
}

#[derive(Default)]
struct OpenRequests {
    count: Cell<usize>,
    settled: Notify,
}

pub(crate) fn error_json(code: i32, message: &str) -> String {
    json!({ "code": code, "message": message }).to_string()
}

impl Client {
    pub(crate) fn new(peer: &Rc<Peer>, outbox: Rc<Outbox>) -> Rc<Self> {
        Rc::new(Self {
            outbox,
            peer: Rc::clone(peer),
            era: Era::Legacy,
            is_stand_in: false,
            stated: None,
            open: Rc::default(),
        })
    }

    /// For one modern request on this connection.
    pub(crate) fn modern(&self, stated: Stated) -> Rc<Self> {
        let (outbox, peer, open) =
            (Rc::clone(&self.outbox), Rc::clone(&self.peer), Rc::clone(&self.open));
        Rc::new(Self {
            outbox,
            peer,
            era: Era::Modern,
            is_stand_in: false,
            stated: Some(stated.into()),
            open,
        })
    }

    pub(crate) fn stand_in(&self, era: Era) -> Rc<Self> {
        let (outbox, open) = Default::default();
        Rc::new(Self {
            outbox,
            peer: Rc::clone(&self.peer),
            era,
            is_stand_in: true,
            stated: self.stated.clone(),
            open,
        })
    }

    pub(crate) fn stated(&self) -> Rc<Stated> {
        self.stated.clone().unwrap_or_else(|| Rc::clone(&self.peer.stated.borrow()))
    }

    /// An addon's result of this era, in this revision.
    pub(crate) fn fitted<'r>(&self, result: &'r str) -> Cow<'r, str> {
        let revision =
            self.peer.revision.get().filter(|_| self.era == Era::Legacy && !self.is_stand_in);
        revision
            .and_then(|revision| translate::result_for_revision(result, revision))
            .map_or(result.into(), Into::into)
    }

    /// `outcome` is in the legacy era's form.
    pub(crate) fn respond(&self, id: &str, outcome: Result<&str, &str>) {
        let outcome: Result<Cow<'_, str>, Cow<'_, str>> = match (self.era, outcome) {
            (Era::Legacy, outcome) => outcome.map(|result| self.fitted(result)).map_err(Into::into),
            (Era::Modern, Ok(result)) => Ok(translate::result_for_modern(result).into()),
            (Era::Modern, Err(error)) => {
                translate::error_for_modern(error).map(Into::into).map_err(Into::into)
            }
        };
        self.outbox
            .push(|out| write::outcome(out, id, outcome.as_deref().map_err(|error| &**error)));
    }

    pub(crate) fn result(&self, id: &str, result: &str) {
        self.respond(id, Ok(result));
    }

    pub(crate) fn error(&self, id: &str, code: i32, message: &str) {
        self.respond(id, Err(&error_json(code, message)));
    }

    /// A failed call that the model gets to read, which it does not for a protocol error.
    pub(crate) fn tool_error(&self, id: &str, text: &str) {
        self.result(
            id,
            &json!({ "content": [{ "type": "text", "text": text }], "isError": true }).to_string(),
        );
    }

    /// Puts an addon's question to a legacy client. Dropping the future withdraws it.
    pub(crate) async fn ask(&self, method: &str, params: &str) -> Reply {
        struct Asking<'a>(&'a Client, u64);
        impl Drop for Asking<'_> {
            fn drop(&mut self) {
                if self.0.peer.take_question(self.1).is_some() {
                    let params = json!({ "requestId": self.1 });
                    self.0.outbox.push(|out| {
                        write::notification(out, "notifications/cancelled", Some(&params))
                    });
                }
            }
        }
        if !can_answer(&self.stated().capabilities, method, params) {
            return Err(error_json(
                code::METHOD_NOT_FOUND,
                &format!("the client does not offer {method}"),
            ));
        }
        let (id, reply) = self.peer.expect_reply();
        let _asking = Asking(self, id);
        self.outbox.push(|out| write::request(out, id, method, params));
        reply.await.unwrap_or_else(|_| Err(error_json(code::GATEWAY_FAILED, "the client has gone")))
    }

    /// Has a task answer a request. The client can cancel it.
    pub(crate) fn answer_later<F: Future<Output = ()> + 'static>(
        self: &Rc<Self>,
        id: &str,
        work: impl FnOnce(Rc<Self>, String) -> F,
    ) {
        let (open, work) = (Open::new(self), work(Rc::clone(self), id.to_owned()));
        let task = tokio::task::spawn_local(async move {
            work.await;
            drop(open);
        });
        self.peer.note_answering(id, task.abort_handle());
    }

    /// What is next in an outbox that no writer drains. `None` once no more can come.
    pub(crate) async fn next_lines(&self) -> Option<Vec<u8>> {
        tokio::select! {
            biased;
            () = self.outbox.filled() => {}
            () = self.settled() => {}
        }
        Some(self.outbox.take()).filter(|lines| !lines.is_empty())
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.open.count.get() == 0
    }

    /// Waits until every request on this connection has been answered or cancelled.
    pub(crate) async fn settled(&self) {
        while !self.is_settled() {
            self.open.settled.notified().await;
        }
    }
}

fn can_answer(capabilities: &Value, method: &str, params: &str) -> bool {
    let capability = &capabilities[method.split('/').next().unwrap_or_default()];
    let is_by_url =
        || Object::parse(params).ok().is_some_and(|params| params.value("mode") == "url");
    capability.is_object()
        && (capability["url"].is_object() || method != "elicitation/create" || !is_by_url())
}

/// A request that is still to be answered.
pub(crate) struct Open(pub(crate) Rc<Client>);

impl Open {
    pub(crate) fn new(client: &Rc<Client>) -> Self {
        client.open.count.update(|open| open + 1);
        Self(Rc::clone(client))
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.0.open.count.update(|open| open - 1);
        if self.0.is_settled() {
            self.0.open.settled.notify_waiters();
        }
    }
}
