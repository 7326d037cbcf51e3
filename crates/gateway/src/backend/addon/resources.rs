//! An addon's lists of resources: as its process gives them, or else as they were saved.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;
use stockade_diagnostics::explain;
use stockade_mcp::code;
use stockade_mcp::repair::{self, Kind, Pages, Turn};
use stockade_mcp::revision::Era;
use stockade_policy::offer::{Definitions, ListQuirks, ResourceKind, ResourceList};
use tokio::time::sleep;

use super::connection::Connection;
use super::fetch::log_notes;
use super::handshake::result_of;
use super::saved_resources::{saved, to_save};
use super::state::Addon;
use super::transcript::Source;
use crate::clock::timeout;
use crate::failure::HandshakeError;

const MAX_ITEMS: usize = 100_000;
/// Spaces out the listings of an addon whose clients keep asking.
const PAUSE: Duration = Duration::from_millis(10);

/// What is known of one list.
#[derive(Default)]
pub(super) struct KnownList {
    /// `None` until a client has asked for the list.
    items: RefCell<Option<Rc<Definitions>>>,
    pub(super) quirks: RefCell<ListQuirks>,
    /// Whether the addon is to be asked, and to be started for that if necessary.
    is_wanted: Cell<bool>,
    /// How often the addon has begun and ended a listing, whatever came of it.
    begun: Cell<u64>,
    ended: Cell<u64>,
    /// How many requests wait for a listing. Those need no notification of its outcome.
    waiters: Cell<usize>,
    /// Whether clients were told of these items, and have not asked for them yet.
    is_announced: Cell<bool>,
}

impl KnownList {
    pub(super) fn needs_process(&self) -> bool {
        self.is_wanted.get() || self.ended.get() < self.begun.get()
    }
}

/// Whether a request for a list is reason enough to start an addon.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MayStart {
    Yes,
    OnlyIfNeverListed,
}

impl Addon {
    pub(super) fn known(&self, kind: ResourceKind) -> &KnownList {
        &self.offering.resource_lists[kind as usize]
    }

    /// The list as it is known now. `None` if the addon has never given it.
    pub(crate) fn resources(&self, kind: ResourceKind) -> Option<Rc<Definitions>> {
        let mut items = self.known(kind).items.borrow_mut();
        if items.is_none() && !self.shared.is_trial() {
            let list = saved(self, kind)?;
            self.known(kind).quirks.replace(list.quirks);
            *items = Some(Rc::new(list.items));
        }
        items.clone()
    }

    pub(crate) fn resource_quirks(&self, kind: ResourceKind) -> ListQuirks {
        // This reads the saved list, if none is known yet.
        self.resources(kind);
        self.known(kind).quirks.borrow().clone()
    }

    /// Has the addon asked for the list, if it is running or may be started. The future completes
    /// once it has answered or failed.
    pub(crate) fn refresh_resources(
        self: &Rc<Self>,
        kind: ResourceKind,
        may_start: MayStart,
    ) -> impl Future<Output = ()> + use<> {
        let known = self.known(kind);
        let is_unknown = self.resources(kind).is_none();
        // Asking again for what was just announced would never end if each list differs.
        let is_asked = !known.is_announced.take()
            && (self.link().is_some() || may_start == MayStart::Yes || is_unknown);
        let mut waiter = None;
        if is_asked {
            known.is_wanted.set(true);
            self.changed.notify_waiters();
            waiter = Some(Waiter::new(self, kind));
        }
        async move {
            if let Some(waiter) = waiter {
                waiter.until_listed().await;
            }
        }
    }

    /// Has the next request for a list go to the addon, whatever was announced before.
    pub(super) fn outdate_resources(&self) {
        for known in &self.offering.resource_lists {
            known.is_announced.set(false);
        }
    }

    /// Ends the waits for lists, since the process has failed.
    pub(super) fn give_up_on_resources(&self) {
        for known in &self.offering.resource_lists {
            known.is_wanted.set(false);
            known.begun.update(|count| count + 1);
            known.ended.set(known.begun.get());
        }
        self.changed.notify_waiters();
    }
}

/// Counts one request as waiting for a listing that has not begun yet, until this is dropped.
struct Waiter {
    addon: Rc<Addon>,
    kind: ResourceKind,
    listing: u64,
}

impl Waiter {
    fn new(addon: &Rc<Addon>, kind: ResourceKind) -> Self {
        let known = addon.known(kind);
        known.waiters.update(|count| count + 1);
        Self { addon: Rc::clone(addon), kind, listing: known.begun.get() + 1 }
    }

    async fn until_listed(&self) {
        while self.addon.known(self.kind).ended.get() < self.listing {
            self.addon.changed.notified().await;
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.addon.known(self.kind).waiters.update(|count| count - 1);
    }
}

/// Lists whenever that is wanted, and at the start if a client has been shown an earlier list.
pub(super) async fn keep_current(connection: &Connection, era: Era) -> Infallible {
    let [resources, templates] = ResourceKind::ALL.map(|kind| follow(connection, era, kind));
    tokio::select! {
        never = resources => never,
        never = templates => never,
    }
}

async fn follow(connection: &Connection, era: Era, kind: ResourceKind) -> Infallible {
    let addon = &connection.addon;
    let known = addon.known(kind);
    let was_cut_short = known.ended.get() < known.begun.get();
    // A listing that an earlier process did not live to answer may be what ended that process.
    if was_cut_short
        || known.items.borrow().is_some()
            && !addon.offering.fatal_lists.borrow().contains(kind.key())
    {
        known.is_wanted.set(true);
    }
    loop {
        while !known.is_wanted.take() {
            addon.changed.notified().await;
        }
        known.begun.update(|count| count + 1);
        addon.offering.fatal_lists.borrow_mut().insert(kind.key());
        let fetched = timeout(addon.timeouts().start, fetch(connection, era, kind)).await;
        addon.offering.fatal_lists.borrow_mut().remove(kind.key());
        let (items, mut quirks) = match fetched {
            Ok((items, notes)) => (items, ListQuirks { notes, was_unanswered: false }),
            Err(_) => (None, ListQuirks::unanswered(kind)),
        };
        // A list that failed stays as it was. With none, each client's start would start the addon.
        let earlier = addon.resources(kind).unwrap_or_default();
        quirks.notes = log_notes(connection, &quirks.notes);
        known.quirks.replace(quirks);
        accept(connection, era, kind, items.unwrap_or_else(|| earlier.to_vec()));
        known.ended.set(known.begun.get());
        addon.changed.notify_waiters();
        sleep(PAUSE).await;
    }
}

/// Reads every page, as far as one message can hold them. Returns the items, masked and repaired,
/// unless the list failed at its first page, and the notes for the user.
async fn fetch(
    connection: &Connection,
    era: Era,
    kind: ResourceKind,
) -> (Option<Definitions>, Vec<String>) {
    let mut pages = Pages::new(kind.key(), MAX_ITEMS, connection.addon.shared.max_message_bytes());
    let read = read_pages(connection, era, kind, &mut pages).await;
    let items = pages.into_items();
    let note = match read {
        Ok(note) => note,
        Err(error) if items.is_empty() => return (None, vec![error.to_string()]),
        Err(error) => Some(format!("{error}; the list is cut off there")),
    };

    let masked: Vec<_> = items.iter().map(|item| connection.masked(item)).collect();
    let item_kind = if kind == ResourceKind::Resources { Kind::Resource } else { Kind::Template };
    let (repaired, notes) = repair::list(item_kind, masked.iter().map(AsRef::as_ref));
    let items = repaired.into_iter().filter_map(|item| RawValue::from_string(item.into()).ok());
    (Some(items.collect()), note.into_iter().chain(notes).collect())
}

/// Returns a note if the list was odd.
async fn read_pages(
    connection: &Connection,
    era: Era,
    kind: ResourceKind,
    pages: &mut Pages,
) -> Result<Option<String>, HandshakeError> {
    let method = kind.method();
    let mut params = json!({});
    loop {
        let reply = connection.channel.request(era, method, &params).await;
        if reply.error_code() == Some(code::METHOD_NOT_FOUND) {
            // Many servers that have resources have no templates.
            let is_odd = kind == ResourceKind::Resources;
            let note = format!("it announces resources, but does not know `{method}`");
            return Ok(is_odd.then_some(note));
        }
        match pages.add(result_of(connection, method, &reply)?) {
            Turn::Next(next) => params = next,
            Turn::End(note) => return Ok(note),
            Turn::TooLong => {
                return Ok(Some(format!("`{method}` is cut off at {MAX_ITEMS} items")));
            }
            Turn::NotAList => return Err(HandshakeError::NotAList(kind.key())),
        }
    }
}

fn accept(connection: &Connection, era: Era, kind: ResourceKind, items: Definitions) {
    let addon = &connection.addon;
    let shared = &addon.shared;
    let known = addon.known(kind);
    let earlier = known.items.borrow().clone();
    let earlier = earlier.iter().flat_map(|items| items.iter()).map(|item| item.get());
    if known.waiters.get() == 0 && !earlier.eq(items.iter().map(|item| item.get())) {
        known.is_announced.set(true);
        shared.clients.announce_resources_changed();
    }

    // What is kept on the disk is masked whatever the rules say, as the log is.
    let masked = items.iter().map(|item| connection.log.redactor.json(item.get()).into_owned());
    let masked: Definitions = masked.filter_map(|item| RawValue::from_string(item).ok()).collect();
    if shared.is_trial() {
        // The install saves a trial's lists.
        known.items.replace(Some(Rc::new(masked)));
        return;
    }
    known.items.replace(Some(Rc::new(items)));
    let had_roots = connection.channel.roots.were_given();
    let list = ResourceList { had_roots, ..to_save(addon, era, kind, masked) };
    if let Err(error) = shared.user.store.save_resource_list(addon.name(), list) {
        connection.log.write(Source::Stockade, explain(&error).as_bytes());
    }
}
