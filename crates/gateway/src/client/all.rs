//! All of a gateway's clients.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;
use std::rc::{Rc, Weak};

use tokio::sync::Notify;

use super::caller::Caller;
use super::listener::Listener;
use super::state::{Client, ClientId};

pub(crate) struct Clients {
    /// Every client of one gateway works in the folder that the gateway was started for.
    workspace: Rc<Path>,
    last_id: Cell<u64>,
    sole: OnceCell<Rc<Caller>>,
    listeners: RefCell<Vec<Weak<Listener>>>,
    /// Signalled when a list that clients have read may have changed.
    pub(crate) lists_changed: Notify,
    /// How often an addon has said that its list of resources changed.
    pub(crate) resource_changes: Cell<u64>,
}

impl Clients {
    pub(crate) fn new(workspace: &Path) -> Self {
        Self {
            workspace: workspace.into(),
            last_id: Cell::new(0),
            sole: OnceCell::new(),
            listeners: RefCell::default(),
            lists_changed: Notify::new(),
            resource_changes: Cell::new(0),
        }
    }

    /// A client that makes one request, and so hears of no changes.
    pub(crate) fn connect_once(&self) -> Rc<Client> {
        self.last_id.update(|id| id + 1);
        Rc::new(Client::new(ClientId(self.last_id.get()), Rc::clone(&self.workspace)))
    }

    /// A client that stays, and hears of changes.
    pub(crate) fn connect(&self) -> Rc<Client> {
        let client = self.connect_once();
        self.add_listener(&client.listener);
        client
    }

    /// Connects the only client that this gateway can have, as on stdio.
    pub(crate) fn connect_sole(&self) -> Rc<Caller> {
        let caller = self.sole.get_or_init(|| {
            let client = self.connect();
            Caller::new(&client, Rc::clone(&client.listener.outbox))
        });
        Rc::clone(caller)
    }

    /// `None` where there can be several clients.
    pub(crate) fn sole(&self) -> Option<&Rc<Caller>> {
        self.sole.get()
    }

    /// The sole client, if it has opened a legacy session.
    pub(crate) fn sole_session(&self) -> Option<&Rc<Caller>> {
        self.sole().filter(|sole| sole.client.revision.get().is_some())
    }

    /// The listener is told of changes for as long as it exists.
    pub(crate) fn add_listener(&self, listener: &Rc<Listener>) {
        self.listeners.borrow_mut().push(Rc::downgrade(listener));
    }

    pub(crate) fn listeners(&self) -> Vec<Rc<Listener>> {
        let mut listeners = self.listeners.borrow_mut();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.iter().filter_map(Weak::upgrade).collect()
    }
}
