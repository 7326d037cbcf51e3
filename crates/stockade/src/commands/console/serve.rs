//! `stockade console`

use std::path::PathBuf;
use std::time::Duration;

use stockade_diagnostics::explain;
use stockade_ops::console::{
    ConsoleError, Details, Event, Overview, OwnersAnswer, PreparedConsole, RunningConsole, Terms,
    Ticket, Verdict,
};
use stockade_ops::{Ops, count};
use stockade_policy::console::Source;

use super::dialogue::{Dialogue, PlanQueue, Until};
use crate::failure::{DONE, Outcome};
use crate::screens::oracle_title;
use crate::ui::{self, Keyboard, Stream, Table, Tone};

const COMMANDS: &str =
    "Ctrl-O or :results shows or hides details, :forget wipes the typed values, and :quit ends it.";
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub(super) fn run(ops: &Ops, dev_oracles: &[PathBuf]) -> Outcome {
    let prepared = PreparedConsole::prepare(ops, dev_oracles)?;
    ui::catch_interrupts(&ops.interruption());
    let mut keyboard = Keyboard::open();
    let console = prepared.listen(ops, |mut overview| {
        if keyboard.is_some() {
            overview.approvers.insert(0, "this terminal".to_owned());
        }
        print_overview(ops, &overview);
        warn_of_weak_setup(&overview);
    })?;

    if let Some(keyboard) = &mut keyboard {
        ui::status(&format!("Waiting for plans. {COMMANDS}"));
        let queue = &mut LocalQueue { console, last_fault: None };
        Dialogue { queue, keyboard }.run(Until::Quit)?;
        return DONE;
    }
    ui::status("Waiting for plans, which `stockade console approve` decides.");
    while ops.check_interrupted().is_ok() {
        if let Some(event) = console.next_event(POLL_INTERVAL) {
            print_event(event);
        }
        console.expire();
    }
    DONE
}

fn print_overview(ops: &Ops, overview: &Overview) {
    let settings = &overview.settings;
    let other_agents = settings.agents.iter().map(String::as_str);
    let proc = if overview.is_proc_hidden {
        Tone::Good.cell("hides an oracle's command line from other accounts")
    } else {
        Tone::Warning.cell(
            "shows an oracle's command line to all, so a production source gets only bundled oracles",
        )
    };
    Stream::Err.heading("Console");
    let mut table = Table::indented();
    table.field("socket", [ops.abbreviate(&overview.socket)]);
    table.field("sources", settings.sources.iter().map(describe_source));
    table.field("agents", ["this account"].into_iter().chain(other_agents));
    table.field("approvers", &overview.approvers);
    table.field("/proc", [proc]);
    table.print(Stream::Err);
}

fn describe_source(Source { name, path, production }: &Source) -> String {
    let mark = if *production { " (production)" } else { "" };
    format!("{name}: {path}{mark}")
}

fn warn_of_weak_setup(overview: &Overview) {
    if overview.approvers.is_empty() {
        ui::warn(
            "there is no terminal and no approver, so no plan can be decided until `stockade console enroll` is run",
        );
    }
    if overview.settings.agents.is_empty() {
        ui::warn(
            "the console shares the agent's account. That keeps the files from confined addons, and not \
             from an agent with a shell or file tools of its own: it can read them, reset the budget, \
             read the audit log and enroll itself. docs/console.md sets up a separate account",
        );
    } else if overview.settings.socket.is_empty() {
        ui::warn(
            "other accounts cannot reach this socket; set `console.socket` to a path that they can",
        );
    }
}

fn print_event(event: Event) {
    match event {
        Event::Warning(text) => ui::warn(&text),
        Event::Decided { plan_id, approved, by } => {
            let decision = if approved { "approved" } else { "declined" };
            ui::status(&format!("{plan_id} was {decision} by {by}."));
        }
        Event::Finished { plan_id, outcome: Err(code) } => {
            ui::status(&format!("{plan_id} was refused: {}: {code}.", code.label()));
        }
        Event::Finished { plan_id, outcome: Ok(results) } => {
            ui::status(&format!("{plan_id} was answered:"));
            let mut table = Table::indented();
            for answer in &results {
                add_answer(&mut table, answer);
            }
            table.print(Stream::Err);
        }
    }
}

fn add_answer(table: &mut Table, owners: &OwnersAnswer) {
    let OwnersAnswer { answer, reason, is_repeat, detail } = owners;
    let mut result = match (answer.result, reason) {
        (Some(bit), _) => bit.to_string(),
        (None, Some(reason)) => format!("plugin_error: {reason}"),
        (None, None) => "plugin_error (`stockade log` has the cause)".to_owned(),
    };
    if *is_repeat {
        result += " (the earlier answer)";
    }
    table.row([oracle_title(&answer.identity), result.into()]);
    if !detail.trim().is_empty() {
        table.row(["".into(), Tone::Quiet.cell("shown here only; the agent got 1/0")]);
        for line in detail.lines() {
            table.row(["".into(), format!("| {line}").into()]);
        }
    }
}

/// The plans of the console in this process.
struct LocalQueue {
    console: RunningConsole,
    /// A fault is printed once, however long it lasts.
    last_fault: Option<String>,
}

impl PlanQueue for LocalQueue {
    /// Never fails. A config that is being edited must not end the console, and lose the typed
    /// values with it.
    fn next_ticket(&mut self) -> Result<Option<Ticket>, ConsoleError> {
        match self.console.next_ticket() {
            Ok(ticket) => {
                self.last_fault = None;
                Ok(ticket)
            }
            Err(error) => {
                let fault = explain(&error);
                if self.last_fault.as_ref() != Some(&fault) {
                    ui::warn(&fault);
                }
                self.last_fault = Some(fault);
                Ok(None)
            }
        }
    }

    fn window_is_private(&self) -> bool {
        self.console.window_is_private()
    }

    fn is_undecided(&self, plan_id: &str) -> bool {
        self.console.is_undecided(plan_id)
    }

    fn decide(&mut self, terms: &Terms, verdict: Verdict) -> Result<(), ConsoleError> {
        self.console.decide(terms, verdict, "the console's terminal")
    }

    fn print_events(&mut self, keyboard: &Keyboard) {
        while let Some(event) = self.console.next_event(Duration::ZERO) {
            keyboard.interject(|| print_event(event));
        }
    }

    fn run_command(&mut self, command: &str) -> String {
        match command {
            "results" => match self.console.toggle_details() {
                Details::On => "Clear results are on.".to_owned(),
                Details::Off => "Clear results are off.".to_owned(),
                Details::Forbidden => "Clear results stay off: `console.security_level` says \
                    that the agent can read this window."
                    .to_owned(),
            },
            "forget" => format!("Wiped {}.", count(self.console.forget_values(), "typed value")),
            _ => COMMANDS.to_owned(),
        }
    }
}
