//! Which clients an addon may still be working for, although their calls are no longer open.
//!
//! A legacy addon's question or log line names no call. Where clients share the addon, such a
//! message is passed on only if all of the addon's recent work is for one client.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::ClientId;

/// How long an addon may go on working on a call that has ended.
const LINGER_TIME: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct RecentClients {
    /// The clients whose calls were cancelled or timed out, so that the addon never answered.
    abandoned: Vec<Seen>,
    /// The last two different clients whose calls ended, the latest first.
    served: [Option<Seen>; 2],
}

#[derive(Clone, Copy)]
struct Seen {
    client: ClientId,
    at: Instant,
}

impl RecentClients {
    pub(super) fn note_abandoned(&mut self, client: ClientId, now: Instant) {
        self.abandoned.retain(|seen| seen.client != client && seen.at + LINGER_TIME > now);
        self.abandoned.push(Seen { client, at: now });
    }

    pub(super) fn note_served(&mut self, client: ClientId, now: Instant) {
        if self.served[0].is_some_and(|latest| latest.client != client) {
            self.served[1] = self.served[0];
        }
        self.served[0] = Some(Seen { client, at: now });
    }

    /// Whether no other client's call has ended lately.
    pub(super) fn are_only(&self, client: ClientId) -> bool {
        let mut all = self.abandoned.iter().chain(self.served.iter().flatten());
        all.all(|seen| seen.client == client || seen.at.elapsed() >= LINGER_TIME)
    }

    /// Whether the addon may be working for another client than this one, whose newest call
    /// started at `started`. An answered call counts only if it was open beside that call.
    pub(super) fn include_another(&self, client: ClientId, started: Instant) -> bool {
        let now = Instant::now();
        let overlapping = self.served.iter().flatten().filter(|seen| seen.at > started);
        let mut candidates = self.abandoned.iter().chain(overlapping);
        candidates.any(|seen| seen.client != client && seen.at + LINGER_TIME > now)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    const ASKER: ClientId = ClientId(1);
    const OTHER: ClientId = ClientId(2);

    #[tokio::test(start_paused = true)]
    async fn an_abandoned_call_counts_for_a_while() {
        let mut recent = RecentClients::default();
        recent.note_abandoned(OTHER, Instant::now());
        advance(LINGER_TIME - Duration::from_millis(1)).await;
        assert!(recent.include_another(ASKER, Instant::now()));
        assert!(!recent.include_another(OTHER, Instant::now()));
        advance(Duration::from_millis(1)).await;
        assert!(!recent.include_another(ASKER, Instant::now()));
    }

    #[tokio::test(start_paused = true)]
    async fn an_answered_call_counts_only_beside_a_call_that_started_before_its_end() {
        let mut recent = RecentClients::default();
        let before = Instant::now();
        advance(Duration::from_secs(1)).await;
        recent.note_served(OTHER, Instant::now());
        recent.note_served(ASKER, Instant::now());
        recent.note_served(ASKER, Instant::now());
        assert!(recent.include_another(ASKER, before));
        assert!(!recent.include_another(ASKER, Instant::now()));
    }
}
