//! One party at the clients' end: the one on stdio, a session over HTTP, or a lone modern request.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Value, json};
use stockade_mcp::revision::Revision;
use stockade_mcp::translate::Level;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use crate::listener::Listener;

/// A result or an error, as raw JSON.
pub(crate) type Reply = Result<String, String>;

/// What a client has said of itself.
#[derive(Debug, Clone)]
pub(crate) struct Stated {
    pub(crate) capabilities: Value,
    /// `None` if it wants no logs.
    pub(crate) log_level: Option<Level>,
}

impl Default for Stated {
    fn default() -> Self {
        Self { capabilities: json!({}), log_level: Some(Level::LOWEST) }
    }
}

#[derive(Default)]
pub(crate) struct Peer {
    /// Set by `initialize`, as the next two are by a legacy client's own requests.
    pub(crate) revision: Cell<Option<Revision>>,
    pub(crate) stated: RefCell<Rc<Stated>>,
    pub(crate) chosen_level: Cell<Option<Level>>,
    /// Its outbox takes whatever belongs to no request.
    pub(crate) listener: Rc<Listener>,
    /// The tasks that owe it an answer, by its raw ids.
    answering: RefCell<Vec<(String, AbortHandle)>>,
    /// What addons have asked of it, by the ids that it sees.
    asked: RefCell<HashMap<u64, oneshot::Sender<Reply>>>,
    last_id: Cell<u64>,
}

impl Peer {
    pub(crate) fn note_answering(&self, id: &str, task: AbortHandle) {
        let mut answering = self.answering.borrow_mut();
        answering.retain(|(_, task)| !task.is_finished());
        answering.push((id.to_owned(), task));
    }

    /// Ends the tasks that answer this request, or all of them.
    pub(crate) fn abandon(&self, id: Option<&str>) {
        let answering = self.answering.borrow();
        answering
            .iter()
            .filter(|(own, _)| id.is_none_or(|id| id == own))
            .for_each(|(_, task)| task.abort());
    }

    pub(crate) fn expect_reply(&self) -> (u64, oneshot::Receiver<Reply>) {
        let (tell, reply) = oneshot::channel();
        self.last_id.update(|id| id + 1);
        self.asked.borrow_mut().insert(self.last_id.get(), tell);
        (self.last_id.get(), reply)
    }

    pub(crate) fn has_questions(&self) -> bool {
        !self.asked.borrow().is_empty()
    }

    /// `None` if it was not asked that, or has answered.
    pub(crate) fn take_question(&self, id: u64) -> Option<oneshot::Sender<Reply>> {
        self.asked.borrow_mut().remove(&id)
    }

    pub(crate) fn replied(&self, id: &str, reply: Reply) {
        if let Some(waiting) =
            id.trim_matches('"').parse().ok().and_then(|id| self.take_question(id))
        {
            let _ = waiting.send(reply);
        }
    }
}
