//! Waits for something that another thread or process does.

use std::thread;
use std::time::{Duration, Instant};

/// Only a failing test waits this long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Polls until a condition holds. After a minute, panics with `description`.
#[track_caller]
pub fn eventually(description: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {description}");
        thread::sleep(POLL_INTERVAL);
    }
}
