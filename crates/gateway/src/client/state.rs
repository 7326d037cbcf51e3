//! What the gateway remembers about one client.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;

use stockade_mcp::revision::Revision;
use stockade_mcp::translate::Level;

use super::listener::Listener;
use super::profile::Profile;
use super::tasks::Tasks;
use crate::wire::Pending;

/// Tells clients apart. The gateway makes it, so no client can claim another's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ClientId(pub(crate) u64);

/// The party on stdio, one session over HTTP, or one modern request over HTTP.
pub(crate) struct Client {
    pub(crate) id: ClientId,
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
}

impl Client {
    pub(super) fn new(id: ClientId, workspace: Rc<Path>) -> Self {
        Self {
            id,
            workspace,
            revision: Cell::default(),
            profile: RefCell::default(),
            chosen_level: Cell::default(),
            listener: Rc::default(),
            tasks: Rc::default(),
            questions: Pending::default(),
        }
    }

    pub(crate) fn set_log_level(&self, level: Level) {
        self.chosen_level.set(Some(level));
        Rc::make_mut(&mut self.profile.borrow_mut()).log_level = Some(level);
    }
}
