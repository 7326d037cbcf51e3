//! `stockade console enroll`

use stockade_ops::console::{self, CreateKey, KeyCreated, Passphrase, SetApprover};
use stockade_ops::{Ops, commit_unasked};

use crate::args::Consent;
use crate::args::console::Enroll;
use crate::failure::{DONE, Failure, Outcome};
use crate::input::require_keyboard;
use crate::ui::{self, Echo};

pub(super) fn run(ops: &Ops, Enroll { name, register, remove, consent }: Enroll) -> Outcome {
    let name = name.unwrap_or_else(console::default_approver_name);
    if remove {
        commit_unasked(ops, SetApprover::remove(ops, &name)?)?;
        ui::say(&format!("{name} can no longer approve plans."));
    } else if let Some(enrolment) = register {
        ui::approve_and_commit(ops, SetApprover::register(ops, &name, &enrolment)?, consent)?;
        announce_approver(&name);
    } else {
        create_key(ops, &name, consent)?;
    }
    DONE
}

fn create_key(ops: &Ops, name: &str, consent: Consent) -> Result<(), Failure> {
    let key = ui::approve_and_commit(ops, CreateKey::plan(ops, name)?, consent)?;
    match key.save(ops, &ask_for_new_passphrase()?)? {
        KeyCreated::Registered => announce_approver(name),
        KeyCreated::ToRegister(enrolment) => {
            ui::say(&enrolment);
            ui::hint(&format!(
                "on the console's account, run `stockade console enroll {name} --register` with that line"
            ));
        }
    }
    Ok(())
}

fn announce_approver(name: &str) {
    ui::say(&format!("{name} can now approve plans."));
}

fn ask_for_new_passphrase() -> Result<Passphrase, Failure> {
    let mut keyboard = require_keyboard()?;
    let passphrase = Passphrase::new(keyboard.line("New passphrase: ", Echo::Off)?)?;
    if !passphrase.matches(&keyboard.line("The same again: ", Echo::Off)?) {
        return Err(Failure::new("the two differ; nothing was changed", "run it again"));
    }
    Ok(passphrase)
}
