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

/// Use this for every timeout that fails something.
pub(crate) async fn timeout<F: Future>(limit: Duration, work: F) -> Result<F::Output, TimedOut> {
    Stopwatch::start().timeout_at(limit, work).await
}

pub(crate) async fn sleep(time: Duration) {
    Stopwatch::start().sleep_until(time).await;
}

/// Lets several waits share one limit.
pub(crate) struct Stopwatch {
    /// Moves forward by the time of each stop.
    began: Instant,
}

impl Stopwatch {
    pub(crate) fn start() -> Self {
        Self { began: Instant::now() }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// Gives up on `work` once the stopwatch has reached `limit`.
    pub(crate) async fn timeout_at<F: Future>(
        &mut self,
        limit: Duration,
        work: F,
    ) -> Result<F::Output, TimedOut> {
        let mut work = pin!(work);
        tokio::select! {
            biased;
            // The timer comes first, so that a stop is noted even if the work is done by its end.
            () = self.sleep_until(limit) => {}
            done = &mut work => return Ok(done),
        }
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = std::future::ready(()) => Err(TimedOut),
        }
    }

    async fn sleep_until(&mut self, limit: Duration) {
        let mut now = Instant::now();
        while now < self.began + limit {
            let step = Step::new(now, step_for(limit).min(self.began + limit - now));
            tokio::time::sleep_until(step.due).await;
            now = Instant::now();
            self.began += step.lost_time(now).unwrap_or_default();
        }
        read_what_waits().await;
    }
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
