//! The open calls of one addon. No I/O happens here.

use std::collections::BTreeMap;

use tokio::time::Instant;

/// `C` is a call.
pub(super) struct CallTable<C> {
    /// By the id that the addon sees.
    sent: BTreeMap<u64, Sent<C>>,
    /// In the order of their arrival.
    held: Vec<Held<C>>,
    held_bytes: usize,
}

/// A call that the process has been sent.
pub(super) struct Sent<C> {
    pub(super) call: C,
    pub(super) deadline: Instant,
    /// The caller's own progress token, as raw JSON.
    pub(super) progress_token: Option<Box<str>>,
}

/// A call that waits for a process. It has no deadline, because the start has one.
pub(super) struct Held<C> {
    pub(super) call: C,
    /// The size of the request.
    pub(super) bytes: usize,
    /// Takes the call through the pipeline again.
    pub(super) resume: Box<dyn FnOnce(C)>,
}

impl<C> CallTable<C> {
    pub(super) fn new() -> Self {
        Self { sent: BTreeMap::new(), held: Vec::new(), held_bytes: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sent.is_empty() && self.held.is_empty()
    }

    pub(super) fn has_sent(&self) -> bool {
        !self.sent.is_empty()
    }

    pub(super) fn hold(&mut self, held: Held<C>) {
        self.held_bytes += held.bytes;
        self.held.push(held);
    }

    pub(super) fn held(&self) -> impl Iterator<Item = &C> {
        self.held.iter().map(|held| &held.call)
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// Takes the held calls that match, in their order.
    pub(super) fn take_held(&mut self, matches: impl Fn(&C) -> bool) -> Vec<Held<C>> {
        let taken: Vec<_> = self.held.extract_if(.., |held| matches(&held.call)).collect();
        self.held_bytes -= taken.iter().map(|held| held.bytes).sum::<usize>();
        taken
    }

    pub(super) fn insert(&mut self, id: u64, sent: Sent<C>) {
        self.sent.insert(id, sent);
    }

    pub(super) fn get_mut(&mut self, id: u64) -> Option<&mut Sent<C>> {
        self.sent.get_mut(&id)
    }

    pub(super) fn remove(&mut self, id: u64) -> Option<C> {
        Some(self.sent.remove(&id)?.call)
    }

    /// Takes the sent calls that match, each with the id that the addon knows it by.
    pub(super) fn take_sent(&mut self, matches: impl Fn(&Sent<C>) -> bool) -> Vec<(u64, C)> {
        let taken = self.sent.extract_if(.., |_, sent| matches(sent));
        taken.map(|(id, sent)| (id, sent.call)).collect()
    }

    /// Takes every call, the oldest first.
    pub(super) fn take_all(&mut self) -> Vec<C> {
        let sent = self.take_sent(|_| true).into_iter().map(|(_, call)| call);
        let held = self.take_held(|_| true).into_iter().map(|held| held.call);
        sent.chain(held).collect()
    }

    pub(super) fn sent_ids(&self) -> impl Iterator<Item = u64> {
        self.sent.keys().copied()
    }

    pub(super) fn sent_newest_first(&self) -> impl DoubleEndedIterator<Item = &C> {
        self.sent.values().rev().map(|sent| &sent.call)
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.sent.values().map(|sent| sent.deadline).min()
    }

    pub(super) fn move_deadlines(&mut self, moved: impl Fn(Instant) -> Instant) {
        for sent in self.sent.values_mut() {
            sent.deadline = moved(sent.deadline);
        }
    }

    pub(super) fn set_deadlines(&mut self, matches: impl Fn(&C) -> bool, deadline: Instant) {
        for sent in self.sent.values_mut() {
            if matches(&sent.call) {
                sent.deadline = deadline;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn held(call: &'static str) -> Held<&'static str> {
        Held { call, bytes: call.len(), resume: Box::new(drop) }
    }

    fn sent(call: &'static str, seconds: u64) -> Sent<&'static str> {
        Sent { call, deadline: Instant::now() + Duration::from_secs(seconds), progress_token: None }
    }

    #[test]
    fn held_calls_keep_their_order_and_count_only_while_they_are_held() {
        let mut table = CallTable::new();
        for call in ["first", "cancelled", "last"] {
            table.hold(held(call));
        }
        table.take_held(|call| *call == "cancelled");
        assert_eq!(table.held_bytes(), "first".len() + "last".len());
        assert_eq!(table.next_deadline(), None);
        assert_eq!(table.take_all(), ["first", "last"]);
        assert!(table.is_empty() && table.held_bytes() == 0);
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_expires_at_its_own_deadline_and_ends_only_once() {
        let mut table = CallTable::new();
        table.insert(1, sent("slow", 30));
        table.insert(2, sent("quick", 10));
        table.insert(3, sent("asking", 5));
        table.set_deadlines(|call| *call == "asking", Instant::now() + Duration::from_secs(600));

        tokio::time::sleep_until(table.next_deadline().unwrap()).await;
        assert_eq!(table.take_sent(|sent| sent.deadline <= Instant::now()), [(2, "quick")]);
        assert_eq!(table.remove(2), None);
        assert_eq!(table.remove(1), Some("slow"));
        assert_eq!(table.take_all(), ["asking"]);
    }
}
