//! What every operation has to say about itself.

use stockade_store::audit::ChangeEvent;

use crate::context::Ops;
use crate::error::Error;

/// A change that the rules allow, and that has not been made yet.
pub trait Plan {
    /// What the front end gets from [`crate::commit()`].
    type Outcome;

    fn consent(&self) -> Consent;

    /// Makes the change. Time has passed since the plan was made, so the state has to be read
    /// again under the store's write lock.
    fn perform(self, ops: &Ops, committing: Committing) -> Result<Done<Self::Outcome>, Error>;
}

/// The consent that a plan needs. Each text is the question to ask.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Consent {
    NotNeeded,
    /// Yes or no, for a change that widens nothing. `-y` may answer.
    Confirm(String),
    /// Yes or no, for a change that widens access. `-y` may answer unless `forbid_yes` is on.
    Widening(String),
    /// As [`Self::Widening`], for a change that may be needed to mend broken rules. The policies
    /// that can still be read decide about `-y`.
    Repair(String),
    /// Yes or no from a person. `-y` counts as no.
    InPerson(String),
    /// A person has to type `name`. `purpose` ends the sentence "Type the name to …".
    TypedName {
        name: String,
        purpose: &'static str,
    },
}

/// Proof that [`crate::commit()`] is the caller. Other crates cannot name this type, so they can
/// neither perform a plan nor define one.
pub struct Committing(pub(crate) ());

/// A change that has been made, with the events that [`crate::commit()`] writes for it.
pub struct Done<T> {
    pub(crate) outcome: T,
    pub(crate) events: Vec<ChangeEvent>,
}

impl<T> Done<T> {
    pub(crate) fn logged(outcome: T, events: impl Into<Vec<ChangeEvent>>) -> Self {
        Self { outcome, events: events.into() }
    }

    /// For a step that changed nothing that the audit log covers.
    pub(crate) fn unlogged(outcome: T) -> Self {
        Self { outcome, events: Vec::new() }
    }
}
