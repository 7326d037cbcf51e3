//! What an addon tells a client before an answer, or apart from one, counts for the flow rule too.

use stockade_redact::Redactor;

use super::state::Addon;
use crate::flow::{Answer, Callee, QUESTION};
use crate::session::Session;

impl Addon {
    /// What a request of this method calls, unless it is a tool call or carries nothing of a model's.
    pub(crate) fn callee_of(&self, method: &str) -> Option<Callee<'_>> {
        Some(Callee::Request(&self.entry, self.requests.get(self.name(), method)?))
    }

    /// A message that names no call may be about any that the session has open. Returns whether
    /// there is one.
    pub(super) fn note_open_calls(&self, session: &Session, redactor: Option<&Redactor>) -> bool {
        let calls = self.calls.borrow();
        let mut has_open_call = false;
        for call in calls.sent_newest_first().rev() {
            if call.caller().client.session.id() == session.id() {
                call.note_answer(redactor);
                has_open_call = true;
            }
        }
        has_open_call
    }

    /// Call this before a question for a person or a model goes to the session's client.
    pub(crate) fn note_question(&self, session: &Session, redactor: Option<&Redactor>) {
        if !self.note_open_calls(session, redactor)
            && let Some(callee) = self.callee_of(QUESTION)
            && let Some(answer) =
                Answer::of(&self.shared, &self.shared.current_rules(), &callee, None)
        {
            answer.note(&self.shared, session, redactor);
        }
    }
}
