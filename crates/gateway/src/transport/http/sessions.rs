//! The sessions of legacy clients over HTTP.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::gateway::Gateway;
use crate::peer::Peer;

/// Few clients end theirs, so past this the one that was used longest ago is ended.
const MOST_SESSIONS: usize = 4096;

pub(super) struct Session {
    pub(super) peer: Rc<Peer>,
    /// Ends the stream of what belongs to no request. A session has one at a time.
    pub(super) stream_ended: Notify,
    used: Cell<Instant>,
}

#[derive(Default)]
pub(super) struct Sessions(RefCell<HashMap<String, Rc<Session>>>);

impl Sessions {
    pub(super) fn open(&self, gateway: &Gateway) -> Option<(String, Rc<Peer>)> {
        if self.0.borrow().len() >= MOST_SESSIONS {
            let oldest =
                self.0.borrow().iter().min_by_key(|(_, session)| session.used.get())?.0.clone();
            self.end(gateway, &oldest);
        }
        let (id, peer) = (crate::unguessable()?, gateway.connect());
        let session = Session {
            peer: Rc::clone(&peer),
            stream_ended: Notify::new(),
            used: Instant::now().into(),
        };
        self.0.borrow_mut().insert(id.clone(), session.into());
        Some((id, peer))
    }

    pub(super) fn get(&self, id: &str) -> Option<Rc<Session>> {
        self.0.borrow().get(id).cloned().inspect(|session| session.used.set(Instant::now()))
    }

    pub(super) fn end(&self, gateway: &Gateway, id: &str) {
        if let Some(session) = self.0.borrow_mut().remove(id) {
            session.stream_ended.notify_waiters();
            gateway.cancel(&session.peer, None);
        }
    }
}
