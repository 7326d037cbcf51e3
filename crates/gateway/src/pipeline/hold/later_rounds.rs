//! Carries an approval over to the later rounds of its call.
//!
//! When an addon asks a modern client something, the client makes the whole call again. So each
//! such result of an approved call leaves a note, which the one request that fits it uses up.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use stockade_json::{Object, string};
use stockade_mcp::message::Request;
use stockade_types::Sha256Hash;
use tokio::time::Instant;

use crate::approval::{self, Approved};
use crate::backend::addon::ANSWER_TIMEOUT;
use crate::call::OnInputRequired;
use crate::client::Caller;

/// Past this many the oldest is forgotten, and its call is asked about again.
const MAX_NOTES: usize = 256;

#[derive(Default)]
pub(crate) struct LaterRounds(RefCell<VecDeque<Note>>);

struct Note {
    round: Round,
    approved: Approved,
    made: Instant,
}

/// What a request has to match. The tool is part of the approval.
#[derive(PartialEq)]
struct Round {
    session: String,
    /// Of the name or the address, which tells prompts and resources apart.
    subject: Option<Sha256Hash>,
    arguments: Sha256Hash,
    /// Of the `requestState`, which an addon may leave out, or make very long.
    state: Option<Sha256Hash>,
}

impl LaterRounds {
    /// Returns what makes the note, if this request is answered with questions.
    pub(crate) fn expect(
        self: &Rc<Self>,
        caller: &Caller,
        request: &Request<'_>,
        approved: &Approved,
    ) -> OnInputRequired {
        let (rounds, approved) = (Rc::clone(self), approved.clone());
        let mut round = Round::of(caller, request);
        Box::new(move |result| {
            round.state = state_hash(Object::parse(result).unwrap_or_default().get("requestState"));
            let mut notes = rounds.0.borrow_mut();
            if notes.len() == MAX_NOTES {
                notes.pop_front();
            }
            notes.push_back(Note { round, approved, made: Instant::now() });
        })
    }

    /// What was approved for the call that this request carries on. Nothing, for any other request.
    pub(crate) fn take(&self, caller: &Caller, request: &Request<'_>) -> Approved {
        let mut notes = self.0.borrow_mut();
        if notes.is_empty() {
            return Approved::default();
        }
        notes.retain(|note| note.made.elapsed() < ANSWER_TIMEOUT);
        let is_later_round = state_hash(request.params.request_state).is_some()
            || request.params.all().get("inputResponses").is_some();
        if !is_later_round {
            return Approved::default();
        }
        let round = Round::of(caller, request);
        let position = notes.iter().position(|note| note.round == round);
        position.and_then(|at| notes.remove(at)).map(|note| note.approved).unwrap_or_default()
    }
}

impl Round {
    fn of(caller: &Caller, request: &Request<'_>) -> Self {
        Self {
            session: caller.client.session.id().to_owned(),
            subject: state_hash(request.params.uri.or(request.params.name)),
            arguments: approval::digest(request.arguments()),
            state: state_hash(request.params.request_state),
        }
    }
}

fn state_hash(raw: Option<&str>) -> Option<Sha256Hash> {
    Some(Sha256Hash::of(string(raw?)?.as_bytes()))
}
