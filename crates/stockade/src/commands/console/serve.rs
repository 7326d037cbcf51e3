//! `stockade console`

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::json;
use stockade_console::{Console, Error, Event, Terms, Ticket, Verdict, proc_is_hidden};
use stockade_diagnostics::explain;
use stockade_launch::oracle::Oracle;
use stockade_launch::{Support, UserContext};
use stockade_policy::console::ConsoleSettings;

use super::desk::{self, Desk};
use crate::commands::oracle::title;
use crate::failure::{DONE, Failure, Outcome};
use crate::locked;
use crate::ui::{self, Keyboard, Stream, Table, Tone};

const COMMANDS: &str =
    "Ctrl-O or :results shows or hides details, :forget wipes the typed values, and :quit ends it.";

struct AtConsole<'a> {
    user: &'a UserContext,
    console: Arc<Console>,
    events: Receiver<Event>,
    shows_details: bool,
    /// The last fault that was shown, which is not shown again and again.
    fault: Option<String>,
}

pub(super) fn run(user: &UserContext, dev_oracles: &[PathBuf]) -> Outcome {
    let (rules, approvers) = (user.store.rules()?, user.store.approvers()?);
    let settings = &rules.config.console;
    if settings.sources.is_empty() {
        return Err(Failure::new(
            "there is no source of locked files",
            "run `stockade console source add NAME DIR`",
        ));
    }
    if let Some(why) = Support::query(user.landlock_abi_at_most).missing_for_oracles() {
        return Err(stockade_launch::Error::NoSandbox(why).into());
    }
    let mut catalog = locked::catalog(user);
    for folder in dev_oracles {
        let oracle = Oracle::read(folder)?;
        oracle.admit(user, &rules)?;
        ui::warn(&format!("`{}` is unofficial and unsigned", oracle.manifest.name));
        catalog.add(oracle)?;
    }
    let (interrupted, mut keyboard, (sender, events)) =
        (ui::interruption(), Keyboard::open(), channel());
    let console = Console::new(user.clone(), catalog, sender);
    let listening = console.listen()?;
    let deciders = keyboard.iter().map(|_| "this terminal".to_owned()).chain(approvers.into_keys());
    greet(user, settings, &listening.agents, &deciders.collect::<Vec<_>>());

    crate::commands::marketplace::warn_of_stale(user, &rules);

    let mut desk = AtConsole { user, console, events, shows_details: false, fault: None };
    if let Some(keyboard) = &mut keyboard {
        ui::status(&format!("Waiting for plans. {COMMANDS}"));
        return desk::attend(&mut desk, keyboard, false);
    }
    ui::status("Waiting for plans, which `stockade console approve` decides.");
    while !interrupted.load(Ordering::Relaxed) {
        desk.events
            .recv_timeout(Duration::from_millis(200))
            .into_iter()
            .for_each(|event| desk.show(event));
        desk.console.expire();
    }
    DONE
}

fn greet(user: &UserContext, settings: &ConsoleSettings, socket: &Path, deciders: &[String]) {
    let mut table = Table::indented();
    Stream::Err.heading("Console");
    table.field("socket", [user.abbreviate(socket)]);
    table.field(
        "sources",
        settings.sources.iter().map(|source| {
            format!(
                "{}: {}{}",
                source.name,
                source.path,
                if source.production { " (production)" } else { "" }
            )
        }),
    );
    table.field(
        "agents",
        ["this account"].into_iter().chain(settings.agents.iter().map(String::as_str)),
    );
    table.field("approvers", deciders);
    table.field("/proc", [match proc_is_hidden() {
        true => Tone::Good.cell("hides an oracle's command line from other accounts"),
        false => Tone::Warning.cell("shows an oracle's command line to all, so a production source gets only bundled oracles"),
    }]);
    table.print(Stream::Err);
    if deciders.is_empty() {
        ui::warn(
            "there is no terminal and no approver, so no plan can be decided until `stockade console enroll` is run",
        );
    }
    if settings.agents.is_empty() {
        ui::warn(
            "the console shares the agent's account. That keeps the files from confined addons, and not \
             from an agent with a shell or file tools of its own: it can read them, reset the budget, \
             read the audit log and enroll itself. docs/console.md sets up a separate account",
        );
    } else if settings.socket.is_empty() {
        ui::warn(
            "other accounts cannot reach this socket; set `console.socket` to a path that they can",
        );
    }
}

impl AtConsole<'_> {
    /// Read each time, so that raising the level takes effect at once.
    fn window_is_private(&self) -> bool {
        self.user.store.config().is_ok_and(|config| config.console.security_level == 0)
    }

    fn show(&self, event: Event) {
        match event {
            Event::Warning(text) => ui::warn(&text),
            Event::Decided { plan_id, approved, by } => {
                ui::status(&format!(
                    "{plan_id} was {} by {by}.",
                    if approved { "approved" } else { "declined" }
                ));
            }
            Event::Finished { plan_id, outcome: Err(code) } => {
                ui::status(&format!("{plan_id} was refused: {}: {code}.", code.label()));
            }
            Event::Finished { plan_id, outcome: Ok(results) } => {
                ui::status(&format!("{plan_id} was answered:"));
                let (shows_details, mut table) =
                    (self.shows_details && self.window_is_private(), Table::indented());
                for (answer, detail) in results {
                    let result = answer.result.map_or_else(
                        || "plugin_error (`stockade log` has the cause)".into(),
                        |bit| bit.to_string(),
                    );
                    table.row([title(&answer.identity), result.into()]);
                    if shows_details && !detail.trim().is_empty() {
                        table.row([
                            "".into(),
                            Tone::Quiet.cell("shown here only; the agent got 1/0"),
                        ]);
                        detail
                            .lines()
                            .for_each(|line| table.row(["".into(), format!("| {line}").into()]));
                    }
                }
                table.print(Stream::Err);
            }
        }
    }
}

impl Desk for AtConsole<'_> {
    /// A config that is being edited must not end the console, and the typed values with it.
    fn next_ticket(&mut self) -> Result<Option<Ticket>, Error> {
        let ticket = self.console.next_ticket();
        let fault = ticket.as_ref().err().map(explain);
        fault
            .iter()
            .filter(|fault| self.fault.as_ref() != Some(fault))
            .for_each(|fault| ui::warn(fault));
        self.fault = fault;
        Ok(ticket.ok().flatten())
    }

    fn is_undecided(&self, plan_id: &str) -> bool {
        self.console.is_undecided(plan_id)
    }

    fn decide(&mut self, terms: &Terms, verdict: Verdict) -> Result<(), Error> {
        self.console.decide(
            &terms.plan.id,
            &terms.sha256(),
            verdict,
            json!({ "approver": "the console's terminal" }),
        )
    }

    fn catch_up(&mut self, keyboard: &Keyboard) {
        self.events.try_iter().for_each(|event| keyboard.interject(|| self.show(event)));
    }

    fn command(&mut self, command: &str) -> String {
        match command {
            "results" if !self.window_is_private() => {
                self.shows_details = false;
                "Clear results stay off: `console.security_level` says that the agent can read this window.".into()
            }
            "results" => {
                self.shows_details ^= true;
                format!("Clear results are {}.", if self.shows_details { "on" } else { "off" })
            }
            "forget" => {
                format!("Wiped {}.", ui::count(self.console.forget_values(), "typed value"))
            }
            _ => COMMANDS.into(),
        }
    }
}
