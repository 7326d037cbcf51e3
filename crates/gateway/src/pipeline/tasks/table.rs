//! The tasks that clients hold, from their start until they are forgotten.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use stockade_mcp::code;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::task::Status;
use tokio::time::Instant;

use crate::catalog::{Catalog, Extensions};
use crate::client::{Caller, Client, ClientTask, Tasks};

/// Past this many, the oldest that has ended is forgotten.
const MAX_TASKS: usize = 4096;
/// So that one session cannot take the room of all.
const MAX_OPEN_TASKS_OF_A_CLIENT: usize = 1024;
/// The results that are kept may be as large together as this many messages.
const MAX_KEPT_MESSAGES: usize = 4;
/// A result is kept for its task's `ttl`, but for at least this long.
const MIN_KEPT_TIME: Duration = Duration::from_secs(60);
/// A task that nobody has asked about for this long is cancelled and forgotten.
const MAX_UNASKED_TIME: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) struct TaskTable {
    pub(super) extensions: Rc<Extensions>,
    /// The oldest first.
    entries: RefCell<Vec<Rc<Entry>>>,
}

struct Entry {
    task: Rc<ClientTask>,
    /// Identifies the stand-in that the task's call is open for.
    stand_in: Rc<Tasks>,
    last_asked: Cell<Instant>,
    /// Set for good once the task's tool is no longer served.
    is_withdrawn: Cell<bool>,
}

impl TaskTable {
    pub(crate) fn new(extensions: &Rc<Extensions>) -> Rc<Self> {
        Rc::new(Self { extensions: Rc::clone(extensions), entries: RefCell::default() })
    }

    pub(super) fn has_room_for(&self, client: &Client) -> bool {
        let entries = self.entries.borrow();
        let open = entries.iter().filter(|entry| entry.task.end().is_none());
        let of_client = open.clone().filter(|entry| entry.task.client.id == client.id);
        open.count() < MAX_TASKS && of_client.count() < MAX_OPEN_TASKS_OF_A_CLIENT
    }

    pub(super) fn insert(&self, task: &Rc<ClientTask>, stand_in: &Caller) {
        self.entries.borrow_mut().push(Rc::new(Entry {
            task: Rc::clone(task),
            stand_in: Rc::clone(&stand_in.tasks),
            last_asked: Cell::new(Instant::now()),
            is_withdrawn: Cell::new(false),
        }));
        self.trim();
    }

    /// The caller's task of this id. The error says why a task that it had is no longer served.
    pub(crate) fn find(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Option<Result<Rc<ClientTask>, Reply<'static>>> {
        let entry = self.matching(|entry| entry.task.id == id && entry.is_of(caller)).pop()?;
        entry.last_asked.set(Instant::now());
        self.withdraw_unless_served(&entry);
        match entry.task.end() {
            Some(end) if entry.is_withdrawn.get() => Some(Err(end.reply.clone())),
            _ => Some(Ok(Rc::clone(&entry.task))),
        }
    }

    pub(crate) fn all_of(&self, caller: &Caller) -> Vec<Rc<ClientTask>> {
        let mut entries = self.matching(|entry| entry.is_of(caller));
        entries.retain(|entry| {
            self.withdraw_unless_served(entry);
            !entry.is_withdrawn.get()
        });
        entries.iter().map(|entry| Rc::clone(&entry.task)).collect()
    }

    /// Does nothing to a task that has ended.
    pub(crate) fn cancel(&self, task: &Rc<ClientTask>) {
        for entry in self.matching(|entry| Rc::ptr_eq(&entry.task, task)) {
            self.cancel_entry(&entry);
        }
    }

    pub(crate) fn forget(&self, task: &Rc<ClientTask>) {
        self.forget_all(|entry| Rc::ptr_eq(&entry.task, task));
    }

    /// Cancels and forgets the tasks of a session that has ended.
    pub(crate) fn forget_client(&self, client: &Client) {
        self.forget_all(|entry| entry.task.client.id == client.id);
    }

    /// Ends the tasks whose tools are no longer served, and forgets those whose time is up.
    pub(crate) fn expire(&self) {
        for entry in self.matching(|_| true) {
            self.withdraw_unless_served(&entry);
        }
        self.forget_all(Entry::has_expired);
    }

    /// Forgets the tasks that ended first, until the rest are within the limits.
    pub(super) fn trim(&self) {
        let size_of = |entry: &Entry| entry.task.end().map_or(0, |end| end.reply.json().len());
        let max_bytes =
            self.extensions.shared.max_message_bytes().saturating_mul(MAX_KEPT_MESSAGES);
        let mut entries = self.entries.borrow_mut();
        let mut bytes: usize = entries.iter().map(|entry| size_of(entry)).sum();
        while entries.len() > MAX_TASKS || bytes > max_bytes {
            let ends = entries.iter().enumerate();
            let ends = ends.filter_map(|(index, entry)| Some((entry.task.end()?.at, index)));
            let Some((_, oldest)) = ends.min() else { return };
            bytes -= size_of(&entries.remove(oldest));
        }
    }

    fn matching(&self, matches: impl Fn(&Entry) -> bool) -> Vec<Rc<Entry>> {
        self.entries.borrow().iter().filter(|entry| matches(entry)).cloned().collect()
    }

    fn forget_all(&self, matches: impl Fn(&Entry) -> bool) {
        let gone: Vec<_> = self.entries.borrow_mut().extract_if(.., |one| matches(one)).collect();
        for entry in gone {
            self.cancel_entry(&entry);
        }
    }

    fn cancel_entry(&self, entry: &Entry) {
        if entry.task.end().is_none() {
            let reply = Reply::error(code::INVALID_PARAMS, "The task was cancelled");
            entry.task.end_as(Status::Cancelled, reply);
            self.extensions.cancel(&entry.stand_in, None);
        }
    }

    /// The result goes too, if there is one.
    fn withdraw_unless_served(&self, entry: &Entry) {
        if entry.is_withdrawn.get() {
            return;
        }
        if let Some(why) = why_not_served(&self.extensions.catalog_for(entry.task.era), &entry.task)
        {
            entry.is_withdrawn.set(true);
            let message = format!("stockade: the task is withdrawn: {why}");
            entry.task.end_as(Status::Failed, Reply::error(code::GATEWAY_FAILED, message));
            self.extensions.cancel(&entry.stand_in, None);
        }
    }
}

impl Entry {
    /// A modern client has no session, so knowing the id, which nobody can guess, is its proof.
    fn is_of(&self, caller: &Caller) -> bool {
        self.task.era == caller.era
            && (caller.era == Era::Modern || self.task.client.id == caller.client.id)
    }

    fn has_expired(&self) -> bool {
        let kept_time = self.task.ttl().map(|ttl| ttl.max(MIN_KEPT_TIME));
        let since_end = self.task.end().map(|end| end.at.elapsed());
        self.last_asked.get().elapsed() > MAX_UNASKED_TIME
            || since_end.zip(kept_time).is_some_and(|(since_end, kept)| since_end > kept)
    }
}

/// `None` also while that cannot be told, as when the rules cannot be read.
fn why_not_served(catalog: &Catalog, task: &ClientTask) -> Option<String> {
    let (owner, name) = (task.tool.owner(), task.tool.name());
    if let Some(addon) = catalog.addons.iter().find(|addon| addon.name() == owner) {
        let is_served = addon.served()?.tools.by_own_name(name).is_some();
        return (!is_served).then(|| format!("`{name}` of addon `{owner}` is no longer served"));
    }
    match catalog.withheld.iter().find(|withheld| withheld.name == owner) {
        Some(withheld) => Some(withheld.to_string()),
        None if catalog.outage.is_some() => None,
        None => Some(format!("addon `{owner}` is no longer served")),
    }
}
