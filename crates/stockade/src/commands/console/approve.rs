//! `stockade console enroll` and `approve`

use serde_json::json;
use stockade_console::approval::{
    Approver, Enrolment, LockedKey, claimed_console_key, console_key,
};
use stockade_console::{Error, Terms, Ticket, Verdict, socket_path};
use stockade_launch::{Account, UserContext};
use stockade_types::{check_name, slug};

use super::desk::{self, Desk};
use crate::args::console::Enroll;
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Echo, Keyboard};
use crate::{audit, consent};

const SHORTEST_PASSPHRASE: usize = 8;

pub(super) fn enroll(
    user: &UserContext,
    Enroll { name, register, remove, consent }: Enroll,
) -> Outcome {
    let own_name = || Account::current().map(|account| slug(&account.name));
    let (name, rules) =
        (name.or_else(own_name).unwrap_or_else(|| "approver".into()), user.store.rules()?);
    check_name(&name)?;
    if remove {
        return set_approver(user, &name, None);
    }
    if let Some(enrolment) = register {
        let Enrolment { public_key, console_key: meant } = Enrolment::parse(&enrolment)?;
        if meant != console_key(&user.store)?.public_key() {
            return Err(Error::WrongEnrolment.into());
        }
        consent::confirm_widening(&rules, &format!("Let {name} approve plans?"), consent)?;
        return set_approver(user, &name, Some(public_key));
    }

    let is_consoles_account = !rules.config.console.sources.is_empty();
    let console = match is_consoles_account {
        true => console_key(&user.store)?.public_key(),
        false => claimed_console_key(&socket_path(user, &rules.config.console))?,
    };
    if LockedKey::path(&user.store).exists() {
        ui::confirm("This account has a key already. Replace it?", consent, &Default::default())?;
    }
    let key = LockedKey::generate(&new_passphrase()?, console)?;
    key.save(&user.store)?;
    if is_consoles_account {
        return set_approver(user, &name, Some(key.enrolment.public_key));
    }
    ui::say(&key.enrolment.to_string());
    ui::hint(&format!(
        "on the console's account, run `stockade console enroll {name} --register` with that line"
    ));
    DONE
}

fn new_passphrase() -> Result<zeroize::Zeroizing<String>, Failure> {
    let mut keyboard = Keyboard::required()?;
    let passphrase = keyboard.line("New passphrase: ", Echo::Off)?;
    if passphrase.chars().count() < SHORTEST_PASSPHRASE {
        return Err(Failure::new(
            "the passphrase is too short",
            format!("use {SHORTEST_PASSPHRASE} characters or more"),
        ));
    }
    match keyboard.line("The same again: ", Echo::Off)? == passphrase {
        true => Ok(passphrase),
        false => Err(Failure::new("the two differ; nothing was changed", "run it again")),
    }
}

fn set_approver(user: &UserContext, name: &str, key: Option<String>) -> Outcome {
    let store = user.store.lock()?;
    let mut approvers = store.approvers()?;
    if approvers.remove(name).is_none() && key.is_none() {
        return Err(Failure::new(
            format!("no approver is named `{name}`"),
            "the console lists them as it starts",
        ));
    }
    approvers.extend(key.clone().map(|key| (name.to_owned(), key)));
    store.save_approvers(approvers)?;
    audit::record(user, "enroll", &json!({ "approver": name, "public_key": key }));
    ui::say(&format!(
        "{name} can {} approve plans.",
        if key.is_some() { "now" } else { "no longer" }
    ));
    DONE
}

pub(super) fn approve(user: &UserContext, once: bool) -> Outcome {
    let (key, socket) =
        (LockedKey::read(&user.store)?, socket_path(user, &user.store.config()?.console));
    let mut keyboard = Keyboard::required()?;
    let mut approver = Approver::unlock(&key, &keyboard.line("Passphrase: ", Echo::Off)?, &socket)?;
    approver.next_ticket()?;
    ui::status("Waiting for plans. :quit ends it.");
    desk::attend(&mut approver, &mut keyboard, once)
}

impl Desk for Approver {
    fn next_ticket(&mut self) -> Result<Option<Ticket>, Error> {
        Approver::next_ticket(self)
    }

    fn is_undecided(&self, plan_id: &str) -> bool {
        Approver::next_ticket(self)
            .is_ok_and(|oldest| oldest.is_some_and(|ticket| ticket.terms.plan.id == plan_id))
    }

    fn decide(&mut self, terms: &Terms, verdict: Verdict) -> Result<(), Error> {
        let done = if matches!(verdict, Verdict::Approve(_)) { "Approved" } else { "Declined" };
        Approver::decide(self, terms, verdict)
            .inspect(|()| ui::status(&format!("{done} {}.", terms.plan.id)))
    }

    fn command(&mut self, _: &str) -> String {
        "The only command here is :quit. Details show only on the console's own terminal.".into()
    }
}
