//! Records the hosts that a process reaches and what it is refused, whether or not a call fails.
//!
//! A task of its own does this when the relay has news, so a call's way has no part in it.

mod throttle;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::time::Duration;

use stockade_launch::{ReachedHosts, Traffic};
use stockade_store::audit::Identity;
use tokio::task::{AbortHandle, spawn_local, yield_now};
use tokio::time::sleep;

use self::throttle::Throttle;
use super::connection::Connection;
use crate::denied;
use crate::records::Event;

// What one process may have recorded in ten minutes. Warnings have a limit of their own, so that a
// flood of other denials cannot hide them.
const MAX_HOSTS: usize = 1000;
const MAX_DENIALS: usize = 100;
const MAX_WARNINGS: usize = 50;
/// With one client it does not matter which call is open, so news can be left to gather.
const GATHERING_TIME: Duration = Duration::from_millis(250);

/// Dropping this records what is left.
pub(super) struct Recording {
    recorder: Rc<RefCell<Recorder>>,
    task: AbortHandle,
}

impl Recording {
    pub(super) fn start(connection: &Rc<Connection>, traffic: Traffic) -> Self {
        let has_one_client = connection.addon.shared.clients.sole().is_some();
        let recorder = Rc::new(RefCell::new(Recorder {
            connection: Rc::clone(connection),
            traffic: traffic.clone(),
            sessions: BTreeMap::new(),
            hosts: Throttle::new(MAX_HOSTS),
            denials: Throttle::new(MAX_DENIALS),
            warnings: Throttle::new(MAX_WARNINGS),
        }));
        let handle = RecordingHandle(Rc::downgrade(&recorder));
        connection.addon.recording.replace(handle.clone());
        let task = spawn_local(async move {
            loop {
                traffic.wait().await;
                handle.record_news(false);
                if has_one_client { sleep(GATHERING_TIME).await } else { yield_now().await }
            }
        });
        Self { recorder, task: task.abort_handle() }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.task.abort();
        self.recorder.borrow_mut().record_news(true);
    }
}

/// Does nothing once its process has ended.
#[derive(Clone, Default)]
pub(super) struct RecordingHandle(Weak<RefCell<Recorder>>);

impl RecordingHandle {
    /// For a gateway that is ending, since it may be killed before its processes have ended.
    pub(super) fn record_what_is_left(&self) {
        self.record_news(true);
    }

    fn record_news(&self, is_last: bool) {
        if let Some(recorder) = self.0.upgrade() {
            recorder.borrow_mut().record_news(is_last);
        }
    }
}

struct Recorder {
    connection: Rc<Connection>,
    traffic: Traffic,
    /// Whom the last news was put down to, by session id.
    sessions: BTreeMap<String, Identity>,
    hosts: Throttle,
    denials: Throttle,
    warnings: Throttle,
}

impl Recorder {
    fn record_news(&mut self, is_last: bool) {
        let ReachedHosts { hosts, left_out } = self.traffic.take();
        self.hosts.add_left_out(left_out);
        // An addon can spell a secret into a name.
        let redactor = &self.connection.log.redactor;
        let hosts: Vec<_> = hosts.iter().map(|host| redactor.text(host).into_owned()).collect();
        self.update_sessions();
        self.record_hosts(&hosts);
        self.record_denials();
        self.record_left_out(is_last);
    }

    /// A process does not say whose call a connection is for, so it counts for each session with an
    /// open call. Between calls, it most likely carries on what it did last.
    fn update_sessions(&mut self) {
        let addon = &self.connection.addon;
        let mut sessions = BTreeMap::new();
        let calls = addon.calls.borrow();
        for caller in calls.sent_newest_first().chain(calls.held()).map(|call| call.caller()) {
            let id = caller.client.session.id();
            if !sessions.contains_key(id) {
                sessions.insert(id.to_owned(), caller.identity());
            }
        }
        if !sessions.is_empty() {
            self.sessions = sessions;
        } else if self.sessions.is_empty() {
            let clients = &addon.shared.clients;
            self.sessions.insert(clients.session.id().to_owned(), clients.identity());
        }
    }

    fn record_hosts(&mut self, hosts: &[String]) {
        let addon = &self.connection.addon;
        for (session, identity) in &self.sessions {
            let mut hosts: Vec<_> = hosts.iter().map(String::as_str).collect();
            hosts.retain(|host| self.hosts.admits(session, host, addon.last_used.get()));
            if !hosts.is_empty() {
                let event = Event::Reached { addon: addon.name(), hosts, left_out: None };
                addon.shared.records.event(identity.clone(), &event);
            }
        }
    }

    fn record_denials(&mut self) {
        let Connection { addon, denials, .. } = &*self.connection;
        let (new, dropped) = denials.take_new();
        self.denials.add_left_out(dropped);
        for denial in new {
            let throttle = if denial.is_warning { &mut self.warnings } else { &mut self.denials };
            for (session, identity) in &self.sessions {
                if throttle.admits(session, &denial.what, addon.last_used.get()) {
                    denials.mark_recorded(&denial);
                    denied::record(&addon.shared, &addon.entry, identity, &[&denial]);
                }
            }
        }
    }

    fn record_left_out(&mut self, is_last: bool) {
        let shared = &self.connection.addon.shared;
        let addon = self.connection.addon.name();
        let Some(identity) = self.sessions.values().next() else { return };
        if let left_out @ Some(_) = self.hosts.take_left_out(is_last) {
            shared
                .records
                .event(identity.clone(), &Event::Reached { addon, hosts: Vec::new(), left_out });
        }
        for (throttle, warning) in [(&mut self.denials, false), (&mut self.warnings, true)] {
            if let left_out @ Some(_) = throttle.take_left_out(is_last) {
                let event =
                    Event::Denied { addon, denials: Vec::new(), grant: None, warning, left_out };
                shared.records.event(identity.clone(), &event);
            }
        }
    }
}
