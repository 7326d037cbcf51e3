//! The dialogue in which a human decides plans, at the console or away from it.

use stockade_console::{Error, Terms, Ticket, Verdict};
use stockade_diagnostics::explain;
use stockade_manifest::oracle::Typed;
use zeroize::Zeroizing;

use super::screen;
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Echo, Keyboard, Keys};

/// Where plans come from, and decisions go.
pub(super) trait Desk {
    fn next_ticket(&mut self) -> Result<Option<Ticket>, Error>;
    fn is_undecided(&self, plan_id: &str) -> bool;
    fn decide(&mut self, terms: &Terms, verdict: Verdict) -> Result<(), Error>;
    /// Shows what has happened meanwhile.
    fn catch_up(&mut self, _keyboard: &Keyboard) {}
    /// Returns what to say to `:command`.
    fn command(&mut self, command: &str) -> String;
}

enum Stop {
    /// The plan has expired, or was decided elsewhere.
    Gone,
    Quit,
}

/// Goes on until the human quits, or has made one decision if `once`.
pub(super) fn attend(desk: &mut impl Desk, keyboard: &mut Keyboard, once: bool) -> Outcome {
    loop {
        desk.catch_up(keyboard);
        let Some(ticket) = desk.next_ticket()? else {
            // What is typed now may be the rest of a value, for a plan that has just gone.
            keyboard.ask("", Echo::Commands);
            match hear(desk, keyboard, true) {
                Err(_) => return DONE,
                Ok(Some(line)) if !line.is_empty() => ui::status(&desk.command("")),
                Ok(_) => {}
            }
            continue;
        };
        keyboard.discard_typed();
        screen::show(&ticket);
        match verdict(desk, keyboard, &ticket).map(|verdict| desk.decide(&ticket.terms, verdict)) {
            Err(Stop::Quit) => return DONE,
            Err(Stop::Gone) | Ok(Err(Error::NotPending)) => {
                keyboard.discard_typed();
                ui::status(&format!(
                    "{} has expired, or was decided elsewhere.",
                    ticket.terms.plan.id
                ));
            }
            Ok(decided) if once => return Ok(decided?).and(DONE),
            Ok(Err(error)) => ui::warn(&explain(&error)),
            Ok(Ok(())) => {}
        }
    }
}

fn verdict(
    desk: &mut impl Desk,
    keyboard: &mut Keyboard,
    ticket: &Ticket,
) -> Result<Verdict, Stop> {
    let plan = &ticket.terms.plan;
    let mut read = |prompt: &str, echo| {
        loop {
            keyboard.ask(prompt, echo);
            desk.catch_up(keyboard);
            match hear(desk, keyboard, echo == Echo::On)? {
                Some(line) => return Ok(line),
                None if desk.is_undecided(&plan.id) => {}
                None => return Err(Stop::Gone),
            }
        }
    };
    loop {
        let answer = read("Approve? [y, or n REASON] ", Echo::On)?;
        let (word, reason) = answer.trim().split_once(' ').unwrap_or((answer.trim(), ""));
        match word.to_lowercase().as_str() {
            "y" | "yes" if reason.is_empty() => break,
            "n" | "no" => return Ok(Verdict::Deny(reason.to_owned())),
            _ => {}
        }
    }
    let mut values = Typed::new();
    for (name, inputs) in
        plan.placeholders().into_iter().filter(|(name, _)| !ticket.known.contains_key(*name))
    {
        let mut rules: Vec<_> = inputs.iter().map(|input| input.describe()).collect();
        rules.dedup();
        values.insert(
            name.clone(),
            read(&format!("${{{name}}} ({}): ", rules.join("; ")), Echo::Off)?,
        );
    }
    Ok(Verdict::Approve(values))
}

/// A line, unless there is none yet or it was a command.
fn hear(
    desk: &mut impl Desk,
    keyboard: &mut Keyboard,
    takes_commands: bool,
) -> Result<Option<Zeroizing<String>>, Stop> {
    let command = match keyboard.next() {
        Keys::End => return Err(Stop::Quit),
        Keys::Pause => return Ok(None),
        Keys::CtrlO => "results".to_owned(),
        Keys::Line(line) => match line.trim().strip_prefix(':').filter(|_| takes_commands) {
            Some("q" | "quit") => return Err(Stop::Quit),
            Some(command) => command.to_owned(),
            None => return Ok(Some(line)),
        },
    };
    keyboard.interject(|| ui::status(&desk.command(&command)));
    Ok(None)
}
