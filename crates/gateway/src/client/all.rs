//! All of a gateway's clients.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;
use std::rc::{Rc, Weak};
use std::time::Duration;

use stockade_mcp::revision::Era;
use stockade_store::audit::Identity;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::caller::Caller;
use super::listener::Listener;
use super::profile::Profile;
use super::state::{Client, ClientId};
use super::waiting::WaitingQuestions;
use crate::session::Session;

/// How long a client may take to ask for a list that it was told has changed.
const REACTION_TIME: Duration = Duration::from_secs(10);

pub(crate) struct Clients {
    /// Every client of one gateway works in the folder that the gateway was started for.
    workspace: Rc<Path>,
    /// The session of every client that has none of its own.
    pub(crate) session: Rc<Session>,
    last_id: Cell<u64>,
    sole: OnceCell<Rc<Caller>>,
    /// The clients that stay, for as long as they exist.
    staying: RefCell<Vec<Weak<Client>>>,
    /// The era of the first client, which addons are addressed in if they speak it.
    era: Cell<Option<Era>>,
    /// What the latest modern request has said about its client.
    modern_profile: RefCell<Option<Rc<Profile>>>,
    pub(crate) waiting_questions: WaitingQuestions,
    listeners: RefCell<Vec<Weak<Listener>>>,
    /// Signalled when a list that clients have read may have changed.
    pub(crate) lists_changed: Notify,
    /// How often an addon has said that its list of resources changed.
    pub(crate) resource_changes: Cell<u64>,
    /// When clients were last told that a list has changed. Some then ask for every list.
    pub(crate) announced_at: Cell<Option<Instant>>,
}

impl Clients {
    pub(crate) fn new(workspace: &Path, session: Rc<Session>) -> Self {
        Self {
            workspace: workspace.into(),
            session,
            last_id: Cell::new(0),
            sole: OnceCell::new(),
            staying: RefCell::default(),
            era: Cell::new(None),
            modern_profile: RefCell::default(),
            waiting_questions: WaitingQuestions::default(),
            listeners: RefCell::default(),
            lists_changed: Notify::new(),
            resource_changes: Cell::new(0),
            announced_at: Cell::new(None),
        }
    }

    /// A client that makes one request, and so hears of no changes.
    pub(crate) fn connect_once(&self) -> Rc<Client> {
        self.new_client(Rc::clone(&self.session))
    }

    /// A client that has opened an MCP session over HTTP.
    pub(crate) fn connect(&self) -> Rc<Client> {
        self.connect_to(self.session.begin_another())
    }

    fn new_client(&self, session: Rc<Session>) -> Rc<Client> {
        self.last_id.update(|id| id + 1);
        Rc::new(Client::new(ClientId(self.last_id.get()), session, Rc::clone(&self.workspace)))
    }

    /// A client that stays, and hears of changes.
    fn connect_to(&self, session: Rc<Session>) -> Rc<Client> {
        let client = self.new_client(session);
        self.add_listener(&client.listener);
        let mut staying = self.staying.borrow_mut();
        staying.retain(|client| client.strong_count() > 0);
        staying.push(Rc::downgrade(&client));
        client
    }

    /// Connects the only client that this gateway can have, as on stdio.
    pub(crate) fn connect_sole(&self) -> Rc<Caller> {
        let caller = self.sole.get_or_init(|| {
            let client = self.connect_to(Rc::clone(&self.session));
            Caller::new(&client, Rc::clone(&client.listener.outbox))
        });
        Rc::clone(caller)
    }

    /// Each session with its client's name, starting with the gateway's own.
    pub(crate) fn sessions(&self) -> Vec<(Rc<Session>, Option<String>)> {
        let mut sessions = vec![(Rc::clone(&self.session), self.own_clients_name())];
        for client in self.staying.borrow().iter().filter_map(Weak::upgrade) {
            if !Rc::ptr_eq(&client.session, &self.session) {
                sessions.push((Rc::clone(&client.session), client.profile.borrow().name.clone()));
            }
        }
        sessions
    }

    /// Whom a record is put down to if no request has caused it.
    pub(crate) fn identity(&self) -> Identity {
        self.session.identity(self.own_clients_name().as_deref(), &self.workspace)
    }

    /// The name of the client in the gateway's own session.
    fn own_clients_name(&self) -> Option<String> {
        let profile = self.sole_profile().or_else(|| self.modern_profile.borrow().clone())?;
        profile.name.clone()
    }

    /// `None` where there can be several clients.
    pub(crate) fn sole(&self) -> Option<&Rc<Caller>> {
        self.sole.get()
    }

    /// The sole client, if it has opened a legacy session.
    pub(crate) fn sole_session(&self) -> Option<&Rc<Caller>> {
        self.sole().filter(|sole| sole.client.revision.get().is_some())
    }

    /// What the sole client has last said about itself, in either era. `None` before it has spoken.
    pub(crate) fn sole_profile(&self) -> Option<Rc<Profile>> {
        match self.sole_session() {
            Some(session) => Some(session.profile()),
            None => self.sole().and(self.modern_profile.borrow().clone()),
        }
    }

    /// Whether there can be only one client, and that one has no session.
    pub(crate) fn is_sole_modern(&self) -> bool {
        self.sole_session().is_none() && self.sole_profile().is_some()
    }

    /// The legacy session that is the only client for now, though others may join it.
    pub(crate) fn only_session(&self) -> Option<Rc<Client>> {
        if self.modern_profile.borrow().is_some() {
            return None;
        }
        let staying = self.staying.borrow();
        let mut open = staying.iter().filter_map(Weak::upgrade);
        let only = open.next().filter(|only| only.revision.get().is_some())?;
        if open.next().is_none() { Some(only) } else { None }
    }

    /// `None` until a client has spoken. A command of Stockade's has no era of its own.
    pub(crate) fn era(&self) -> Option<Era> {
        self.era.get()
    }

    pub(crate) fn note_modern_request(&self, profile: Rc<Profile>) {
        self.modern_profile.replace(Some(profile));
        self.era.update(|era| era.or(Some(Era::Modern)));
    }

    /// A sole client may have tried the modern era before it settled for a session.
    pub(crate) fn note_session(&self) {
        if self.era.get().is_none() || self.sole().is_some() {
            self.era.set(Some(Era::Legacy));
        }
    }

    /// The listener is told of changes for as long as it exists.
    pub(crate) fn add_listener(&self, listener: &Rc<Listener>) {
        self.listeners.borrow_mut().push(Rc::downgrade(listener));
    }

    pub(crate) fn announce_resources_changed(&self) {
        self.resource_changes.update(|count| count + 1);
        self.lists_changed.notify_one();
    }

    /// Whether a request for resources is likely to be the answer to a notification, and so no
    /// reason to start the addons that have not changed.
    pub(crate) fn have_just_heard_of_a_change(&self) -> bool {
        self.announced_at.get().is_some_and(|at| at.elapsed() < REACTION_TIME)
    }

    pub(crate) fn listeners(&self) -> Vec<Rc<Listener>> {
        let mut listeners = self.listeners.borrow_mut();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.iter().filter_map(Weak::upgrade).collect()
    }
}
