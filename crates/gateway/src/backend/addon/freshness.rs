//! Whether a running process still fits the world that it was launched in.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use stockade_launch::{Footing, Stale};
use stockade_store::{BusyWatch, WatchMarker};
use tokio::time::Instant;

/// An addon is restarted only this often in [`OWN_RESTARTS_PERIOD`] for a change that it may have
/// made itself, since it may make that change in every call.
const MAX_OWN_RESTARTS: u32 = 3;
const OWN_RESTARTS_PERIOD: Duration = Duration::from_secs(600);

/// The default is that of a process which never goes stale.
#[derive(Default)]
pub(crate) struct Freshness {
    footing: Footing,
    /// `None` if `addon why --watch` would change nothing for this addon.
    watching: Option<Watching>,
    /// The batch of requests for which the last check was made.
    checked_for: Cell<Option<u64>>,
    paths: RefCell<BusyWatch>,
}

pub(super) struct Watching {
    marker: WatchMarker,
    pub(super) at_launch: bool,
}

/// Why a process is replaced before its next call.
pub(super) enum Restart {
    Stale(Stale),
    WatchBegan,
    WatchEnded,
    /// A remote addon's server no longer knows the session, or could not be reached.
    SessionLost,
}

/// Counts an addon's restarts for changes that it may have made itself, across its processes.
#[derive(Default)]
pub(super) struct OwnRestarts {
    period_began: Cell<Option<Instant>>,
    count: Cell<u32>,
}

impl Watching {
    pub(super) fn now(marker: WatchMarker) -> Self {
        Self { at_launch: marker.is_held(), marker }
    }
}

impl Freshness {
    pub(super) fn new(footing: Footing, watching: Option<Watching>) -> Self {
        let marker = watching.as_ref().map(|watching| watching.marker.path());
        let paths = BusyWatch::new(footing.paths().chain(marker).map(Path::to_owned).collect());
        Self { footing, watching, checked_for: Cell::new(None), paths: paths.into() }
    }

    /// Looks at the disk once for each batch of requests, which all arrived before the look.
    pub(super) fn check(&self, batch: u64, own_restarts: &OwnRestarts) -> Option<Restart> {
        if self.checked_for.replace(Some(batch)) == Some(batch)
            || !self.paths.borrow_mut().may_have_changed()
        {
            return None;
        }
        if let Some(Watching { marker, at_launch }) = &self.watching
            && marker.is_held() != *at_launch
        {
            return Some(if *at_launch { Restart::WatchEnded } else { Restart::WatchBegan });
        }
        let stale = self.footing.stale(SystemTime::now())?;
        if stale.may_be_own_doing() && !own_restarts.admit_another() {
            return None;
        }
        Some(Restart::Stale(stale))
    }
}

impl OwnRestarts {
    fn admit_another(&self) -> bool {
        if self.period_began.get().is_none_or(|began| began.elapsed() >= OWN_RESTARTS_PERIOD) {
            self.period_began.set(Some(Instant::now()));
            self.count.set(0);
        }
        self.count.update(|count| count.saturating_add(1));
        self.count.get() <= MAX_OWN_RESTARTS
    }
}

impl fmt::Display for Restart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stale(stale) => write!(f, "{stale}"),
            Self::WatchBegan => f.write_str("`addon why --watch` has begun"),
            Self::WatchEnded => f.write_str("`addon why --watch` has ended"),
            Self::SessionLost => f.write_str("the session with the server was lost"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_addon_can_cause_only_a_few_restarts_in_each_period() {
        let restarts = OwnRestarts::default();
        for _ in 0..2 {
            assert_eq!((0..100).filter(|_| restarts.admit_another()).count(), 3);
            tokio::time::advance(OWN_RESTARTS_PERIOD).await;
        }
    }
}
