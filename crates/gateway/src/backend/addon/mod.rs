//! One addon: its tools, the calls waiting on it, and when its process should run.

mod calls;
mod handshake;
mod inbound;
mod link;
mod log;
mod notes;
mod offer;
mod process;
mod questions;
mod remote;
mod session;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use stockade_launch::Denials;
use stockade_policy::config::Deadlines;
use stockade_policy::offer::Offer;
use stockade_policy::server::ServerEntry;
use tokio::sync::Notify;
use tokio::time::Instant;

use self::calls::Call;
pub(crate) use self::calls::Purpose;
use self::link::Link;
pub(crate) use self::offer::{Listing, Served};
pub(crate) use self::questions::HUMAN_PATIENCE;
pub use self::remote::more_roots;
use crate::peer::Peer;
use crate::shared::Shared;

type Sighting = (Weak<Peer>, Instant);

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A call waits out a back-off up to this long, and is refused during a longer one.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Addon {
    pub(crate) server: Arc<ServerEntry>,
    pub(crate) deadlines: Cell<Deadlines>,
    /// Tells when one of its secrets was set anew.
    pub(crate) secrets_stamp: String,
    /// Those of its latest process.
    denials: RefCell<Denials>,
    retimed: Notify,
    shared: Rc<Shared>,
    listing: RefCell<Listing>,
    /// What it last said that it offers, approved or not.
    pub(crate) live: RefCell<Option<Offer>>,
    /// The addresses that clients have subscribed to.
    watched: RefCell<BTreeSet<String>>,
    /// Those whose calls it may still be working on, and until when that is feared.
    deserters: RefCell<Vec<Sighting>>,
    /// The last two peers whose calls ended, and when.
    last_served: RefCell<[Option<Sighting>; 2]>,
    /// Set once it has taken a probe badly.
    shuns_probes: Cell<bool>,
    /// By the id that the addon sees. It is never reused, so no answer can reach another caller.
    calls: RefCell<BTreeMap<u64, Call>>,
    last_id: Cell<u64>,
    last_used: Cell<Instant>,
    /// The way to the process, once it has finished its handshake.
    ready: RefCell<Option<Rc<Link>>>,
    /// The size of the calls that wait for that.
    unsent_bytes: Cell<usize>,
    is_running: Cell<bool>,
    crashes: RefCell<Option<Crashes>>,
    stop: Cell<Option<Stop>>,
    stop_asked: Notify,
    /// Signalled when the listing is settled, and when the process is gone.
    progressed: Notify,
}

struct Crashes {
    in_a_row: u32,
    retry_at: Instant,
    cause: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It may finish what it is saving.
    Gently,
    /// It is no longer approved.
    AtOnce,
}

impl Addon {
    pub(crate) fn new(
        shared: &Rc<Shared>,
        server: ServerEntry,
        deadlines: Deadlines,
        secrets_stamp: String,
    ) -> Rc<Self> {
        Rc::new(Self {
            server: Arc::new(server),
            deadlines: Cell::new(deadlines),
            secrets_stamp,
            denials: RefCell::default(),
            retimed: Notify::new(),
            shared: Rc::clone(shared),
            listing: RefCell::new(Listing::NotRead),
            live: RefCell::default(),
            watched: RefCell::default(),
            deserters: RefCell::default(),
            last_served: RefCell::default(),
            shuns_probes: Cell::new(false),
            calls: RefCell::default(),
            last_id: Cell::new(0),
            last_used: Cell::new(Instant::now()),
            ready: RefCell::default(),
            unsent_bytes: Cell::new(0),
            is_running: Cell::new(false),
            crashes: RefCell::default(),
            stop: Cell::new(None),
            stop_asked: Notify::new(),
            progressed: Notify::new(),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.server.name
    }

    /// Takes new time limits without a restart.
    pub(crate) fn retime(&self, deadlines: Deadlines) {
        if self.deadlines.replace(deadlines) != deadlines {
            self.retimed.notify_one();
        }
    }

    /// Stops the addon for good, and fails its open calls.
    pub(crate) fn retire(&self, how: Stop, why: &str) {
        self.stop.set(Some(how));
        self.stop_asked.notify_one();
        self.fail(self.take_calls(), why);
    }

    pub(crate) async fn stopped(&self) {
        while self.is_running.get() {
            self.progressed.notified().await;
        }
    }

    fn next_id(&self) -> u64 {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    /// `why` continues a sentence that starts with the addon's name.
    pub(crate) fn failure(&self, why: &str) -> String {
        format!("stockade: addon `{}` {why}", self.name())
    }

    fn ensure_running(self: &Rc<Self>) {
        if self.stop.get().is_none() && !self.is_running.replace(true) {
            tokio::task::spawn_local(Rc::clone(self).run_while_wanted());
        }
    }

    /// One process at a time, since two would share one `{data}`.
    async fn run_while_wanted(self: Rc<Self>) {
        while self.stop.get().is_none() && self.is_wanted() {
            let retry_at = self.crashes.borrow().as_ref().map(|crashes| crashes.retry_at);
            if let Some(retry_at) = retry_at {
                tokio::select! {
                    () = tokio::time::sleep_until(retry_at) => {}
                    () = self.stop_asked.notified() => break,
                }
            }
            session::run(&self).await;
        }
        self.is_running.set(false);
        self.progressed.notify_waiters();
    }

    fn is_wanted(&self) -> bool {
        !self.calls.borrow().is_empty()
            || !self.watched.borrow().is_empty()
            || matches!(*self.listing.borrow(), Listing::Wanted)
    }

    fn note_crash(&self, cause: &str) {
        let in_a_row = self.crashes.take().map_or(0, |crashes| crashes.in_a_row) + 1;
        let backoff = (FIRST_BACKOFF * 2u32.pow((in_a_row - 1).min(16))).min(LONGEST_BACKOFF);
        let retry_at = Instant::now() + backoff;
        self.crashes.replace(Some(Crashes { in_a_row, retry_at, cause: cause.to_owned() }));
        self.give_up_listing(cause);
    }
}
