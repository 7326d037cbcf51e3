//! Holds, sends and ends an addon's calls.

use std::rc::Rc;

use stockade_mcp::message::Request;
use stockade_mcp::write;
use tokio::time::Instant;

use super::calls::{Held, Sent};
use super::lifecycle::State;
use super::link::Link;
use super::state::Addon;
use crate::call::{Asked, Call, Ending};
use crate::client::Tasks;
use crate::failure::Reason;

impl Addon {
    /// Keeps a call until a process is ready, and then hands it to `resume`.
    pub(crate) fn hold(&self, call: Call, bytes: usize, resume: impl FnOnce(Call) + 'static) {
        self.calls.borrow_mut().hold(Held { call, bytes, resume: Box::new(resume) });
        self.note_used();
    }

    /// Takes the held calls through the pipeline again.
    pub(super) fn resume_held_calls(&self) {
        let held = self.calls.borrow_mut().take_held(|_| true);
        for held in held {
            (held.resume)(held.call);
        }
    }

    /// From now on, the addon is kept running for its subscriptions.
    pub(crate) fn note_used(&self) {
        self.was_used.set(true);
        self.changed.notify_waiters();
    }

    /// Sends a request of the link's era. `own_name` replaces the name that the request asks for.
    pub(crate) fn send(
        &self,
        link: &Link,
        mut call: Call,
        request: &Request<'_>,
        own_name: Option<&str>,
    ) {
        call.set_asked(Asked::of(request, own_name));
        call.mask_excerpt_with(&link.channel.redactor, request);
        let id = link.channel.pending.next_id();
        let mut digits = itoa::Buffer::new();
        let id_text = digits.format(id);
        let progress_token = request.params.requested_progress_token();
        let mut replacements = [(request.id, id_text); 3];
        let mut count = 1;
        for replacement in [progress_token.zip(Some(id_text)), request.params.name.zip(own_name)]
            .into_iter()
            .flatten()
        {
            replacements[count] = replacement;
            count += 1;
        }
        link.channel
            .outbox
            .push(|out| write::spliced(out, request.text, &mut replacements[..count]));

        let now = Instant::now();
        let deadline = now + self.timeouts().call;
        let sent = Sent { call, deadline, progress_token: progress_token.map(Into::into) };
        self.calls.borrow_mut().insert(id, sent);
        self.last_used.set(now);
        self.was_used.set(true);
    }

    /// Cancels one of a caller's requests or, without an id, all. `tasks` identifies the caller.
    pub(crate) fn cancel(&self, tasks: &Rc<Tasks>, id: Option<&str>) {
        if let Some(twin) = self.twin.get() {
            twin.cancel(tasks, id);
        }
        let matches = |call: &Call| {
            Rc::ptr_eq(&call.caller().tasks, tasks) && id.is_none_or(|id| id == call.id())
        };
        // Dropping a call records it as cancelled.
        drop(self.calls.borrow_mut().take_held(matches));
        drop(self.abandon(|sent| matches(&sent.call), "cancelled by the client"));
    }

    /// Takes the sent calls that match, and tells the process to stop working on them.
    pub(super) fn abandon(&self, matches: impl Fn(&Sent<Call>) -> bool, reason: &str) -> Vec<Call> {
        let Some(link) = self.link() else { return Vec::new() };
        let mut calls = Vec::new();
        for (id, call) in self.calls.borrow_mut().take_sent(matches) {
            if !super::tasks::cancel(&link.channel, id) {
                link.channel.cancel(id, Some(reason));
            }
            self.last_used.set(Instant::now());
            self.recent.borrow_mut().note_abandoned(call.caller().client.id, Instant::now());
            self.note_call_ended();
            calls.push(call);
        }
        calls
    }

    /// Takes the call that the process has answered under this id.
    pub(super) fn take_answered(&self, id: u64) -> Option<Call> {
        let call = self.calls.borrow_mut().remove(id)?;
        let now = Instant::now();
        self.last_used.set(now);
        self.recent.borrow_mut().note_served(call.caller().client.id, now);
        self.note_call_ended();
        Some(call)
    }

    pub(super) fn fail(&self, calls: Vec<Call>, why: &Reason) {
        for call in calls {
            call.end(Ending::AddonFailed(self.name(), why));
        }
    }

    /// Wakes the supervisor if it is waiting for the open calls to end.
    fn note_call_ended(&self) {
        if matches!(&*self.state(), State::Running(link) if link.restart.get().is_some()) {
            self.changed.notify_waiters();
        }
    }
}
