//! The dialogue in which a person decides plans, at the console or away from it.

use stockade_diagnostics::explain;
use stockade_manifest::oracle::InputValues;
use stockade_ops::Error;
use stockade_ops::console::{ConsoleError, Terms, Ticket, Verdict};
use zeroize::Zeroizing;

use super::screen::{FileBudget, print_ticket};
use crate::ui::{self, Echo, Keyboard, Keys};

/// Where plans come from, and where decisions go.
pub(super) trait PlanQueue {
    fn next_ticket(&mut self) -> Result<Option<Ticket>, ConsoleError>;

    fn is_undecided(&self, plan_id: &str) -> bool;

    fn decide(&mut self, terms: &Terms, verdict: Verdict) -> Result<(), ConsoleError>;

    /// Whether the agent cannot read this terminal.
    fn window_is_private(&self) -> bool {
        true
    }

    /// Prints what has happened since the last call.
    fn print_events(&mut self, _keyboard: &Keyboard) {}

    /// Runs `:command`, and returns what to say. An unknown command gets the list of commands.
    fn run_command(&mut self, command: &str) -> String;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    Quit,
    FirstDecision,
}

/// Why a plan gets no verdict.
enum Stop {
    /// The plan has expired, or was decided elsewhere.
    PlanGone,
    Quit,
}

pub(super) struct Dialogue<'a> {
    pub(super) queue: &'a mut dyn PlanQueue,
    pub(super) keyboard: &'a mut Keyboard,
}

impl Dialogue<'_> {
    pub(super) fn run(&mut self, until: Until) -> Result<(), Error> {
        loop {
            self.queue.print_events(self.keyboard);
            let Some(ticket) = self.queue.next_ticket()? else {
                if let Err(Stop::Quit) = self.idle() {
                    return Ok(());
                }
                continue;
            };
            self.keyboard.discard_typed();
            let budget =
                if self.queue.window_is_private() { FileBudget::Shown } else { FileBudget::Hidden };
            print_ticket(&ticket, budget);
            let decided = match self.ask_for_verdict(&ticket) {
                Ok(verdict) => self.queue.decide(&ticket.terms, verdict),
                Err(Stop::PlanGone) => Err(ConsoleError::NotPending),
                Err(Stop::Quit) => return Ok(()),
            };
            match decided {
                Err(ConsoleError::NotPending) => {
                    self.keyboard.discard_typed();
                    let plan_id = &ticket.terms.plan.id;
                    ui::status(&format!("{plan_id} has expired, or was decided elsewhere."));
                }
                decided if until == Until::FirstDecision => return Ok(decided?),
                Err(error) => ui::warn(&explain(&error)),
                Ok(()) => {}
            }
        }
    }

    /// Takes commands for a moment, while there is no plan.
    fn idle(&mut self) -> Result<(), Stop> {
        // Only commands are echoed. Other text may be the rest of a value for a plan that has gone.
        self.keyboard.ask("", Echo::Commands);
        if let Some(line) = self.poll_line(Echo::Commands)?
            && !line.is_empty()
        {
            ui::status(&self.queue.run_command(""));
        }
        Ok(())
    }

    fn ask_for_verdict(&mut self, ticket: &Ticket) -> Result<Verdict, Stop> {
        loop {
            let answer = self.read_line(ticket, "Approve? [y, or n REASON] ", Echo::On)?;
            let answer = answer.trim();
            let (word, reason) = answer.split_once(' ').unwrap_or((answer, ""));
            match word.to_lowercase().as_str() {
                "y" | "yes" if reason.is_empty() => {
                    return Ok(Verdict::Approve(self.ask_for_values(ticket)?));
                }
                "n" | "no" => return Ok(Verdict::Deny(reason.to_owned())),
                _ => {}
            }
        }
    }

    /// Asks for each placeholder whose value was not typed for an earlier plan.
    fn ask_for_values(&mut self, ticket: &Ticket) -> Result<InputValues, Stop> {
        let mut values = InputValues::new();
        for (name, inputs) in ticket.terms.plan.placeholders() {
            if ticket.remembered.contains_key(name) {
                continue;
            }
            let mut requirements: Vec<_> = inputs.iter().map(|input| input.describe()).collect();
            requirements.dedup();
            let prompt = format!("${{{name}}} ({}): ", requirements.join("; "));
            values.insert(name.clone(), self.read_line(ticket, &prompt, Echo::Off)?);
        }
        Ok(values)
    }

    /// Waits for a line for as long as the ticket's plan is undecided.
    fn read_line(
        &mut self,
        ticket: &Ticket,
        prompt: &str,
        echo: Echo,
    ) -> Result<Zeroizing<String>, Stop> {
        loop {
            self.keyboard.ask(prompt, echo);
            self.queue.print_events(self.keyboard);
            if let Some(line) = self.poll_line(echo)? {
                return Ok(line);
            }
            if !self.queue.is_undecided(&ticket.terms.plan.id) {
                return Err(Stop::PlanGone);
            }
        }
    }

    /// Returns a line, unless none is complete yet or the line was a command. A hidden value may
    /// start with a colon, so nothing typed without echo is a command.
    fn poll_line(&mut self, echo: Echo) -> Result<Option<Zeroizing<String>>, Stop> {
        let command = match self.keyboard.next() {
            Keys::End => return Err(Stop::Quit),
            Keys::Pause => return Ok(None),
            Keys::CtrlO => "results".to_owned(),
            Keys::Line(line) if echo == Echo::Off => return Ok(Some(line)),
            Keys::Line(line) => match line.trim().strip_prefix(':') {
                Some("q" | "quit") => return Err(Stop::Quit),
                Some(command) => command.to_owned(),
                None => return Ok(Some(line)),
            },
        };
        self.keyboard.interject(|| ui::status(&self.queue.run_command(&command)));
        Ok(None)
    }
}
