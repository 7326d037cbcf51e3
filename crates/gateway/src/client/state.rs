//! What the gateway remembers about one client.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use stockade_mcp::revision::Revision;
use stockade_mcp::translate::Level;
use tokio::time::Instant;

use super::listener::Listener;
use super::profile::Profile;
use super::tasks::Tasks;
use crate::session::Session;
use crate::wire::Pending;

/// What a client asks for this soon after its welcome, it asks for by habit and not for its user.
const OPENING_TIME: Duration = Duration::from_secs(10);

/// Tells clients apart. The gateway makes it, so no client can claim another's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ClientId(pub(crate) u64);

/// The party on stdio, one session over HTTP, or one modern request over HTTP.
pub(crate) struct Client {
    pub(crate) id: ClientId,
    pub(crate) session: Rc<Session>,
    /// The folder that the client works in.
    pub(crate) workspace: Rc<Path>,
    /// Set by `initialize`.
    pub(crate) revision: Cell<Option<Revision>>,
    /// Set by `initialize`. A modern request brings a profile with it.
    pub(crate) profile: RefCell<Rc<Profile>>,
    /// Set by `logging/setLevel`.
    pub(crate) chosen_level: Cell<Option<Level>>,
    /// Takes whatever belongs to no request.
    pub(crate) listener: Rc<Listener>,
    pub(crate) tasks: Rc<Tasks>,
    /// The addons' questions that the client has not answered yet.
    pub(crate) questions: Pending,
    /// When the client was welcomed, or else first asked for a list or a subscription.
    opened_at: OnceCell<Instant>,
}

impl Client {
    pub(super) fn new(id: ClientId, session: Rc<Session>, workspace: Rc<Path>) -> Self {
        Self {
            id,
            session,
            workspace,
            revision: Cell::default(),
            profile: RefCell::default(),
            chosen_level: Cell::default(),
            listener: Rc::default(),
            tasks: Rc::default(),
            questions: Pending::default(),
            opened_at: OnceCell::new(),
        }
    }

    pub(crate) fn note_greeted(&self) {
        self.opened_at.get_or_init(Instant::now);
    }

    /// Whether the client is still at its start, when its lists and subscriptions start no addon.
    pub(crate) fn is_opening(&self) -> bool {
        self.opened_at.get_or_init(Instant::now).elapsed() < OPENING_TIME
    }

    pub(crate) fn set_log_level(&self, level: Level) {
        self.chosen_level.set(Some(level));
        Rc::make_mut(&mut self.profile.borrow_mut()).log_level = Some(level);
    }
}
