//! The sessions of legacy clients over HTTP.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::client::Client;
use crate::gateway::Gateway;
use crate::wire::unguessable;

/// Few clients end their sessions. Past this many, the one that was used longest ago is ended.
const MAX_SESSIONS: usize = 4096;

pub(super) struct Session {
    pub(super) id: String,
    pub(super) client: Rc<Client>,
    /// Ends the stream of the messages that belong to no request. A session has one at a time.
    pub(super) end_stream: Notify,
    last_used: Cell<Instant>,
}

#[derive(Default)]
pub(super) struct Sessions(RefCell<HashMap<String, Rc<Session>>>);

impl Sessions {
    /// `None` if no id could be made.
    pub(super) fn open(&self, gateway: &Gateway) -> Option<Rc<Session>> {
        if self.0.borrow().len() >= MAX_SESSIONS {
            let stalest =
                self.0.borrow().values().min_by_key(|one| one.last_used.get()).cloned()?;
            self.end(gateway, &stalest);
        }
        let session = Rc::new(Session {
            id: unguessable()?,
            client: gateway.shared.clients.connect(),
            end_stream: Notify::new(),
            last_used: Cell::new(Instant::now()),
        });
        self.0.borrow_mut().insert(session.id.clone(), Rc::clone(&session));
        Some(session)
    }

    /// Finds a session, and notes that it was used.
    pub(super) fn resume(&self, id: &str) -> Option<Rc<Session>> {
        let session = Rc::clone(self.0.borrow().get(id)?);
        session.last_used.set(Instant::now());
        Some(session)
    }

    pub(super) fn end(&self, gateway: &Gateway, session: &Session) {
        self.0.borrow_mut().remove(&session.id);
        session.end_stream.notify_waiters();
        gateway.extensions.cancel(&session.client.tasks, None);
        gateway.pipeline.tasks.forget_client(&session.client);
    }
}
