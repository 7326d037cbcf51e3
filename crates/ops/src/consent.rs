//! The one place where a plan becomes approved.

use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Consent, Plan};

/// How a front end asks its user.
pub trait Prompter {
    /// Whether the user has agreed in advance, as with `-y`.
    fn assumes_yes(&self) -> bool;

    /// Asks a person for yes or no.
    fn confirm(&self, question: &str) -> Result<bool, PromptError>;

    /// Asks a person for a line of text.
    fn ask(&self, prompt: &str) -> Result<String, PromptError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PromptError {
    NobodyToAsk,
    Interrupted,
}

/// A plan that has the consent it needs.
#[must_use = "nothing changes until this is committed"]
pub struct Approved<P>(P);

impl<P> Approved<P> {
    pub(crate) fn into_plan(self) -> P {
        self.0
    }
}

pub fn approve<P: Plan>(ops: &Ops, plan: P, prompter: &dyn Prompter) -> Result<Approved<P>, Error> {
    let consent = plan.consent();
    if consent != Consent::NotNeeded {
        ops.end_step();
    }
    let is_given = match consent {
        Consent::NotNeeded => true,
        Consent::Confirm(question) => prompter.assumes_yes() || confirm(prompter, &question)?,
        Consent::Widening(question) => {
            // Broken rules stop every widening, with or without `-y`.
            ops.check_rules()?;
            check_yes(ops, prompter)?;
            prompter.assumes_yes() || confirm(prompter, &question)?
        }
        Consent::Repair(_) if prompter.assumes_yes() => {
            ops.readable_rules().check_yes_allowed()?;
            true
        }
        Consent::Repair(question) => confirm(prompter, &question)?,
        Consent::InPerson(question) => !prompter.assumes_yes() && confirm(prompter, &question)?,
        Consent::TypedName { name, purpose } => ask_for_name(prompter, &name, purpose)? == name,
    };
    if is_given { Ok(Approved(plan)) } else { Err(Error::Declined) }
}

/// Refuses `-y` where a policy wants a person to answer. [`approve`] does this itself; a flow calls
/// it earlier only to fail before a download.
pub fn check_yes(ops: &Ops, prompter: &dyn Prompter) -> Result<(), Error> {
    if prompter.assumes_yes() {
        ops.rules()?.check_yes_allowed()?;
    }
    Ok(())
}

fn confirm(prompter: &dyn Prompter, question: &str) -> Result<bool, Error> {
    prompter.confirm(question).map_err(|error| match error {
        PromptError::NobodyToAsk => Error::CannotConfirm,
        PromptError::Interrupted => Error::Interrupted,
    })
}

fn ask_for_name(prompter: &dyn Prompter, name: &str, purpose: &str) -> Result<String, Error> {
    prompter.ask(&format!("Type `{name}` to {purpose}:")).map_err(|error| match error {
        PromptError::NobodyToAsk => Error::CannotAskForName,
        PromptError::Interrupted => Error::Interrupted,
    })
}
