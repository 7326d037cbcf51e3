//! Finds the client that an addon's message is for, where the message names no call.

use std::rc::Rc;

use stockade_mcp::revision::Era;

use super::state::Addon;
use crate::client::{Caller, ClientId};

impl Addon {
    /// `None` unless all the work that the addon may be doing is for one client.
    pub(super) fn addressee(&self) -> Option<Rc<Caller>> {
        if let Some(sole) = self.shared.clients.sole_session() {
            return Some(Rc::clone(sole));
        }
        let calls = self.calls.borrow();
        let mut sent = calls.sent_newest_first();
        let newest = sent.next()?;
        let client = newest.caller().client.id;
        let works_for_another = sent.any(|call| call.caller().client.id != client)
            || self.recent.borrow().include_another(client, newest.started());
        if works_for_another { None } else { Some(Rc::clone(newest.caller())) }
    }

    /// The caller that a process was started for, if no other client waits for the process.
    pub(super) fn first_caller(&self) -> Option<Rc<Caller>> {
        let calls = self.calls.borrow();
        let first = calls.held().next().filter(|_| !calls.has_sent())?.caller();
        let is_starting = self.link().is_none();
        // Over HTTP, one modern client's calls look like those of several. Any of them can be
        // asked what a process asks at its start, which is about no call.
        let is_alone = calls.held().all(|call| call.caller().client.id == first.client.id)
            || is_starting && calls.held().all(|call| call.caller().era == Era::Modern);
        let is_new = is_starting || self.recent.borrow().are_only(first.client.id);
        if is_alone && is_new { Some(Rc::clone(first)) } else { None }
    }

    pub(super) fn has_worked_only_for(&self, client: ClientId) -> bool {
        self.calls.borrow().is_empty() && self.recent.borrow().are_only(client)
    }
}
