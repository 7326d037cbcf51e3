//! The states of an addon, and the events that lead from one to the next. No I/O happens here.
//!
//! ```text
//! Stopped ─Start→ Starting ─Ready→ Running ─Disconnected→ Stopping ─Exited→ Stopped
//!                    └───────────────Disconnected────────────┘└─Crashed→ BackingOff → Stopped
//! any state ─Retire→ Retiring, while there is a process → Retired
//! ```

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::failure::{AddonFailure, Crash};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A call waits out a back-off that ends within this time, and is refused during a longer one.
const MAX_AWAITED_BACKOFF: Duration = Duration::from_secs(2);

/// `L` is the link to a running process.
#[derive(Debug)]
pub(super) enum State<L> {
    Stopped,
    /// The process is being launched, greeted and asked what it offers.
    Starting,
    Running(L),
    /// The process takes no more calls, and is being ended. The next process has to wait for that,
    /// because two would share one `{data}`.
    Stopping,
    /// The last process crashed, and the next may not start before `until`.
    BackingOff {
        until: Instant,
        crash: Arc<Crash>,
    },
    /// The addon is no longer served, and its process is being ended.
    Retiring(Stop),
    Retired,
}

#[derive(Debug)]
pub(super) enum Event<L> {
    Start,
    Ready(L),
    /// The connection is over, because the process went idle, ended or misbehaved.
    Disconnected,
    /// The process has ended, as it was told to.
    Exited,
    /// The process did not start, or has ended when it should not have.
    Crashed(Arc<Crash>),
    BackoffEnded,
    Retire(Stop),
}

/// How a process is ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The process may finish what it is saving.
    Gently,
    AtOnce,
}

pub(super) struct Lifecycle<L> {
    state: State<L>,
    crashes_in_a_row: u32,
}

impl<L> Lifecycle<L> {
    pub(super) fn new() -> Self {
        Self { state: State::Stopped, crashes_in_a_row: 0 }
    }

    pub(super) fn state(&self) -> &State<L> {
        &self.state
    }

    /// An event that does not apply to the current state changes nothing. That happens when a
    /// process gets ready, say, just after its addon was retired.
    pub(super) fn on(&mut self, event: Event<L>) {
        use State::{BackingOff, Retired, Retiring, Running, Starting, Stopped, Stopping};

        self.state = match (&self.state, event) {
            (Stopped, Event::Start) => Starting,
            (Starting, Event::Ready(link)) => Running(link),
            (Starting | Running(_), Event::Disconnected) => Stopping,
            (Stopping, Event::Exited) => Stopped,
            (Stopping, Event::Crashed(crash)) => {
                self.crashes_in_a_row = self.crashes_in_a_row.saturating_add(1);
                BackingOff { until: Instant::now() + backoff(self.crashes_in_a_row), crash }
            }
            (BackingOff { .. }, Event::BackoffEnded) => Stopped,
            (Stopped | BackingOff { .. }, Event::Retire(_)) => Retired,
            (Starting | Running(_) | Stopping, Event::Retire(how)) => Retiring(how),
            (Retiring(_), Event::Exited | Event::Crashed(_)) => Retired,
            _ => return,
        };
    }

    /// Makes the next back-off the shortest again.
    pub(super) fn forget_crashes(&mut self) {
        self.crashes_in_a_row = 0;
    }

    /// Why a new call cannot even wait for the addon.
    pub(super) fn refusal(&self) -> Option<AddonFailure> {
        match &self.state {
            State::Retiring(_) | State::Retired => Some(AddonFailure::Replaced),
            State::BackingOff { until, crash } => {
                let wait = until.saturating_duration_since(Instant::now());
                if wait <= MAX_AWAITED_BACKOFF {
                    return None;
                }
                let seconds = wait.as_secs() + 1;
                Some(AddonFailure::KeepsFailing { seconds, crash: Arc::clone(crash) })
            }
            State::Stopped | State::Starting | State::Running(_) | State::Stopping => None,
        }
    }
}

/// The back-off doubles with each crash in a row.
fn backoff(crashes_in_a_row: u32) -> Duration {
    let factor = 2u32.saturating_pow(crashes_in_a_row - 1);
    FIRST_BACKOFF.saturating_mul(factor).min(MAX_BACKOFF)
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;
    use crate::failure::CrashCause;

    fn after(events: impl IntoIterator<Item = Event<()>>) -> Lifecycle<()> {
        let mut lifecycle = Lifecycle::new();
        for event in events {
            lifecycle.on(event);
        }
        lifecycle
    }

    fn crashed() -> Event<()> {
        Event::Crashed(Arc::new(CrashCause::Hung.into()))
    }

    /// Starts a process that crashes, and returns the back-off.
    fn crash(lifecycle: &mut Lifecycle<()>) -> Duration {
        for event in [Event::BackoffEnded, Event::Start, Event::Disconnected, crashed()] {
            lifecycle.on(event);
        }
        match lifecycle.state() {
            State::BackingOff { until, .. } => *until - Instant::now(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_next_process_starts_only_once_the_last_has_ended() {
        let mut lifecycle = after([Event::Start, Event::Ready(()), Event::Disconnected]);
        lifecycle.on(Event::Start);
        assert!(matches!(lifecycle.state(), State::Stopping));
        lifecycle.on(Event::Exited);
        lifecycle.on(Event::Start);
        assert!(matches!(lifecycle.state(), State::Starting));
    }

    #[tokio::test(start_paused = true)]
    async fn the_backoff_doubles_up_to_its_limit_and_starts_over_after_a_success() {
        let mut lifecycle = Lifecycle::new();
        let backoffs: Vec<_> = (0..40).map(|_| crash(&mut lifecycle).as_millis()).collect();
        assert_eq!(backoffs[..4], [100, 200, 400, 800]);
        assert_eq!(backoffs[8..11], [25_600, 30_000, 30_000]);
        assert_eq!(backoffs[39], 30_000);
        lifecycle.forget_crashes();
        assert_eq!(crash(&mut lifecycle), FIRST_BACKOFF);
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_is_refused_until_the_backoff_is_nearly_over() {
        let mut lifecycle = Lifecycle::new();
        while crash(&mut lifecycle) <= MAX_AWAITED_BACKOFF {
            assert!(lifecycle.refusal().is_none());
        }
        assert!(matches!(lifecycle.refusal(), Some(AddonFailure::KeepsFailing { seconds: 4, .. })));
        advance(Duration::from_millis(1199)).await;
        assert!(lifecycle.refusal().is_some());
        advance(Duration::from_millis(1)).await;
        assert!(lifecycle.refusal().is_none());
    }

    #[tokio::test(start_paused = true)]
    async fn no_event_brings_a_retired_addon_back() {
        let ways: [fn() -> Vec<Event<()>>; 5] = [
            Vec::new,
            || vec![Event::Start],
            || vec![Event::Start, Event::Ready(())],
            || vec![Event::Start, Event::Disconnected],
            || vec![Event::Start, Event::Disconnected, crashed()],
        ];
        for way in ways {
            let mut lifecycle = after(way());
            lifecycle.on(Event::Retire(Stop::AtOnce));
            for event in [Event::BackoffEnded, Event::Start, Event::Ready(()), Event::Disconnected]
            {
                lifecycle.on(event);
                assert!(matches!(lifecycle.refusal(), Some(AddonFailure::Replaced)));
            }
            lifecycle.on(crashed());
            lifecycle.on(Event::Start);
            assert!(matches!(lifecycle.state(), State::Retired));
        }
    }
}
