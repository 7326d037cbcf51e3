//! `stockade console approve`

use stockade_ops::console::{Approver, ConsoleError, EncryptedApprover, Terms, Ticket, Verdict};
use stockade_ops::{Error, Ops};

use super::dialogue::{Dialogue, PlanQueue, Until};
use crate::failure::{DONE, Outcome};
use crate::input::require_keyboard;
use crate::ui::{self, Echo};

pub(super) fn run(ops: &Ops, once: bool) -> Outcome {
    let key = EncryptedApprover::read(ops)?;
    let mut keyboard = require_keyboard()?;
    let approver = key.unlock(&keyboard.line("Passphrase: ", Echo::Off)?)?;
    // A console that does not accept this key should say so before the wait begins.
    approver.next_ticket().map_err(Error::from)?;
    ui::status("Waiting for plans. :quit ends it.");
    let until = if once { Until::FirstDecision } else { Until::Quit };
    Dialogue { queue: &mut ApproverQueue(approver), keyboard: &mut keyboard }.run(until)?;
    DONE
}

/// The plans of a console that runs elsewhere.
struct ApproverQueue(Approver);

impl PlanQueue for ApproverQueue {
    fn next_ticket(&mut self) -> Result<Option<Ticket>, ConsoleError> {
        self.0.next_ticket()
    }

    fn is_undecided(&self, plan_id: &str) -> bool {
        matches!(self.0.next_ticket(), Ok(Some(oldest)) if oldest.terms.plan.id == plan_id)
    }

    fn decide(&mut self, terms: &Terms, verdict: Verdict) -> Result<(), ConsoleError> {
        let decision = match verdict {
            Verdict::Approve(_) => "Approved",
            Verdict::Deny(_) => "Declined",
        };
        self.0.decide(terms, verdict)?;
        ui::status(&format!("{decision} {}.", terms.plan.id));
        Ok(())
    }

    fn run_command(&mut self, _command: &str) -> String {
        "The only command here is :quit. Details show only on the console's own terminal.".into()
    }
}
