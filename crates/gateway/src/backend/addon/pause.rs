//! An addon that takes no new call, since the rules for it are unknown.

use super::lifecycle::State;
use super::state::Addon;
use crate::failure::Reason;

impl Addon {
    pub(crate) fn pause(&self) -> Option<Reason> {
        self.pause.borrow().clone()
    }

    pub(crate) fn set_pause(&self, why: Option<Reason>) {
        if let Some(twin) = self.twin.get() {
            twin.set_pause(why.clone());
        }
        if self.pause.replace(why).is_some() {
            self.changed.notify_waiters();
        }
    }

    /// A paused addon is started only for a call that was taken before the pause.
    pub(super) fn may_start(&self) -> bool {
        self.pause.borrow().is_none() || !self.calls.borrow().is_empty()
    }

    pub(crate) fn is_stopped(&self) -> bool {
        matches!(*self.state(), State::Stopped)
    }
}
