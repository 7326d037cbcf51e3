//! Bounds the records that an addon can cause by making up names, or by repeating itself.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

/// The limits hold for this long, and then start again.
const WINDOW: Duration = Duration::from_secs(600);
/// When the same thing is recorded again: if a call has begun or ended since, and otherwise.
const REPEAT_WITH_CALLS: Duration = Duration::from_secs(1);
const REPEAT_WITHOUT_CALLS: Duration = Duration::from_secs(60);

pub(super) struct Throttle {
    /// How many new things are recorded in a window, and as many repeats.
    limit: usize,
    window_start: Instant,
    /// When each thing was last recorded, by its session and its text.
    recorded: HashMap<(String, String), Instant>,
    repeats: usize,
    /// How often something new came past the limit, and has not been counted in a record yet.
    left_out: u64,
    last_count: Option<Instant>,
}

impl Throttle {
    pub(super) fn new(limit: usize) -> Self {
        let (window_start, recorded) = (Instant::now(), HashMap::new());
        Self { limit, window_start, recorded, repeats: 0, left_out: 0, last_count: None }
    }

    /// Whether to record it now. `last_call` is when a call of the addon last began or ended.
    pub(super) fn admits(&mut self, session: &str, text: &str, last_call: Instant) -> bool {
        let now = Instant::now();
        if now - self.window_start >= WINDOW {
            *self = Self { left_out: self.left_out, ..Self::new(self.limit) };
        }
        let key = (session.to_owned(), text.to_owned());
        match self.recorded.get(&key) {
            Some(&last) => {
                let pause = if last_call > last { REPEAT_WITH_CALLS } else { REPEAT_WITHOUT_CALLS };
                if now - last < pause || self.repeats == self.limit {
                    return false;
                }
                self.repeats += 1;
            }
            None if self.recorded.len() == self.limit => {
                self.left_out += 1;
                return false;
            }
            None => {}
        }
        self.recorded.insert(key, now);
        true
    }

    pub(super) fn add_left_out(&mut self, count: u64) {
        self.left_out += count;
    }

    /// How many were left out, if it is time to record that.
    pub(super) fn take_left_out(&mut self, is_last_chance: bool) -> Option<u64> {
        let is_due = self.last_count.is_none_or(|last| last.elapsed() >= REPEAT_WITHOUT_CALLS);
        if self.left_out == 0 || !(is_due || is_last_chance) {
            return None;
        }
        self.last_count = Some(Instant::now());
        Some(std::mem::take(&mut self.left_out))
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_thing_is_repeated_with_calls_or_slowly_and_a_flood_is_only_counted() {
        let mut throttle = Throttle::new(3);
        let start = Instant::now();
        assert!(throttle.admits("s", "a", start) && throttle.admits("other", "a", start));
        assert!(!throttle.admits("s", "a", start));
        advance(REPEAT_WITH_CALLS).await;
        assert!(!throttle.admits("s", "a", start) && throttle.admits("s", "a", Instant::now()));
        advance(REPEAT_WITHOUT_CALLS).await;
        assert!(throttle.admits("s", "a", start));

        let admitted = (0..100).filter(|name| throttle.admits("s", &name.to_string(), start));
        assert_eq!(admitted.count(), 1);
        assert_eq!(throttle.take_left_out(false), Some(99));
        assert!(!throttle.admits("s", "b", start));
        assert_eq!([false, true].map(|is_last| throttle.take_left_out(is_last)), [None, Some(1)]);
        advance(WINDOW).await;
        assert!(throttle.admits("s", "b", start));
    }
}
