//! Timeouts that count only the time in which the gateway runs.
//!
//! The system's clock goes on while a process is stopped, frozen or in a paused virtual machine.
//! Such a stop shows as a timer that is far overdue. So a long wait is made of short ones, and one
//! that ends far too late does not count.

use std::pin::pin;
use std::time::Duration;

use tokio::time::Instant;

/// A timer that is later than this has not merely waited for its turn.
const MAX_LATENESS: Duration = Duration::from_millis(200);
const MIN_STEP: Duration = Duration::from_millis(50);
const STEPS: u32 = 10;

#[derive(Debug)]
pub(crate) struct TimedOut;

/// Like Tokio's `timeout`, which is for waits that cost nobody anything when they end early.
pub(crate) async fn timeout<F: Future>(limit: Duration, work: F) -> Result<F::Output, TimedOut> {
    let work = pin!(work);
    tokio::select! {
        biased;
        done = work => Ok(done),
        () = sleep(limit) => Err(TimedOut),
    }
}

pub(crate) async fn sleep(time: Duration) {
    let mut left = time;
    while !left.is_zero() {
        let step = Step::new(Instant::now(), left.min(step_for(time)));
        tokio::time::sleep_until(step.due).await;
        let now = Instant::now();
        if step.lost_time(now).is_none() {
            left = left.saturating_sub(now - step.began);
        }
    }
    read_what_waits().await;
}

/// Lets the runtime look at its descriptors. After a stop, it runs its timers before it does that.
pub(crate) async fn read_what_waits() {
    tokio::task::yield_now().await;
}

/// The longest step for a wait with this limit. A stop that is over within one step goes unseen.
pub(crate) fn step_for(limit: Duration) -> Duration {
    MIN_STEP.max(limit / STEPS)
}

/// One short wait.
pub(crate) struct Step {
    began: Instant,
    pub(crate) due: Instant,
}

impl Step {
    pub(crate) fn new(now: Instant, length: Duration) -> Self {
        Self { began: now, due: now + length }
    }

    /// The time that must not count, if the gateway was stopped during this step.
    pub(crate) fn lost_time(&self, now: Instant) -> Option<Duration> {
        (now > self.due + MAX_LATENESS).then(|| now - self.began)
    }
}
