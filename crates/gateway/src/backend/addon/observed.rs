//! What `status` and the records need to know of an addon.

use std::sync::Arc;

use stockade_store::audit::Identity;

use super::lifecycle::State;
use super::state::Addon;
use crate::call::Call;
use crate::failure::AddonFailure;
use crate::session::Opened;

/// An addon's state, as far as a user cares.
pub(crate) enum Phase {
    Idle,
    Starting,
    Running,
    Stopping,
    Failing(AddonFailure),
}

impl Addon {
    pub(crate) fn phase(&self) -> Phase {
        match &*self.state() {
            State::Stopped | State::Retired => Phase::Idle,
            State::Starting => Phase::Starting,
            State::Running(_) => Phase::Running,
            State::Stopping | State::Retiring(_) => Phase::Stopping,
            State::BackingOff { crash, .. } => {
                Phase::Failing(AddonFailure::Crashed(Arc::clone(crash)))
            }
        }
    }

    pub(crate) fn keeper_pid(&self) -> Option<u32> {
        self.keeper_pid.get()
    }

    /// The oldest first.
    pub(crate) fn open_calls(&self) -> Vec<Opened> {
        let calls = self.calls.borrow();
        let mut open: Vec<_> =
            calls.sent_newest_first().chain(calls.held()).map(Call::opened).collect();
        open.sort_by_key(|call| call.started);
        open
    }

    /// Whom a record of the addon's own doing is put down to: the caller that it most likely works
    /// for, or else the gateway's own session.
    pub(crate) fn identity(&self) -> Identity {
        let calls = self.calls.borrow();
        match calls.sent_newest_first().chain(calls.held()).next() {
            Some(call) => call.caller().identity(),
            None => self.shared.clients.identity(),
        }
    }
}
