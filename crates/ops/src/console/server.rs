//! Runs a console in this process.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use stockade_console::{
    Console, Decider, Error as ConsoleError, Event, Listening, Terms, Ticket, Verdict,
    is_proc_hidden,
};
use stockade_launch::Support;
use stockade_launch::oracle::{Oracle, OracleCatalog};
use stockade_policy::console::ConsoleSettings;
use stockade_policy::rules::Rules;

use crate::context::Ops;
use crate::error::Error;
use crate::marketplaces::warn_of_stale_indexes;
use crate::oracles::catalog;

/// A console that has passed its checks, and does not listen yet.
pub struct PreparedConsole {
    rules: Rules,
    approvers: Vec<String>,
    catalog: OracleCatalog,
}

impl PreparedConsole {
    /// `dev_oracles` are folders of unsigned oracles, which are offered until the console ends.
    pub fn prepare(ops: &Ops, dev_oracles: &[PathBuf]) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let approvers = ops.store().approvers()?.into_keys().collect();
        if rules.config.console.sources.is_empty() {
            return Err(Error::NoSources);
        }
        if let Some(missing) = Support::query(ops.user().max_landlock_abi).missing_for_oracles() {
            return Err(stockade_launch::Error::NoSandbox(missing).into());
        }
        let mut catalog = catalog(ops.user());
        for folder in dev_oracles {
            let oracle = Oracle::read(folder)?;
            oracle.admit(ops.user(), &rules)?;
            let name = &oracle.manifest.name;
            ops.warn(&format!("`{name}` is unofficial and unsigned"));
            if catalog.is_bundled(name) {
                ops.warn(&format!("it hides the bundled oracle, which is now `official/{name}`"));
            }
            catalog.add(oracle)?;
        }
        Ok(Self { rules, approvers, catalog })
    }

    /// Starts to listen, and has the front end `announce` that before any warning.
    pub fn listen(
        self,
        ops: &Ops,
        announce: impl FnOnce(Overview),
    ) -> Result<RunningConsole, Error> {
        let (sender, events) = mpsc::channel();
        let console = Console::new(ops.user().clone(), self.catalog, sender);
        let listening = console.listen()?;
        announce(Overview {
            settings: self.rules.config.console.clone(),
            socket: listening.agents.clone(),
            approvers: self.approvers,
            is_proc_hidden: is_proc_hidden(),
        });
        warn_of_stale_indexes(ops, &self.rules);
        let ops = ops.clone();
        Ok(RunningConsole { ops, console, events, wants_details: false, _listening: listening })
    }
}

pub struct Overview {
    pub settings: ConsoleSettings,
    pub socket: PathBuf,
    pub approvers: Vec<String>,
    /// Whether `/proc` hides an oracle's command line from other accounts.
    pub is_proc_hidden: bool,
}

/// Dropping the console removes its sockets.
pub struct RunningConsole {
    ops: Ops,
    console: Console,
    events: Receiver<Event>,
    wants_details: bool,
    _listening: Listening,
}

/// Whether events carry what oracles say beyond 1 or 0.
pub enum Details {
    On,
    Off,
    /// `console.security_level` says that the agent can read the console's window.
    Forbidden,
}

impl RunningConsole {
    pub fn next_ticket(&self) -> Result<Option<Ticket>, ConsoleError> {
        self.console.next_ticket()
    }

    pub fn is_undecided(&self, plan_id: &str) -> bool {
        self.console.is_undecided(plan_id)
    }

    /// `approver` is how the audit log names whoever decided.
    pub fn decide(
        &self,
        terms: &Terms,
        verdict: Verdict,
        approver: &str,
    ) -> Result<(), ConsoleError> {
        let decider = Decider::Terminal { approver: approver.to_owned() };
        self.console.decide(&decider, &terms.plan.id, terms.sha256(), verdict)
    }

    /// Waits up to `timeout` for an event. Its details are removed unless they are on. If the agent
    /// can read the window, all that the agent was not told is removed.
    pub fn next_event(&self, timeout: Duration) -> Option<Event> {
        let mut event = self.events.recv_timeout(timeout).ok()?;
        if let Event::Finished { outcome: Ok(answers), .. } = &mut event {
            let is_private = self.window_is_private();
            for answer in answers {
                if !is_private {
                    answer.reason = None;
                    answer.is_repeat = false;
                }
                if !(is_private && self.wants_details) {
                    answer.detail.clear();
                }
            }
        }
        Some(event)
    }

    pub fn toggle_details(&mut self) -> Details {
        if !self.window_is_private() {
            self.wants_details = false;
            return Details::Forbidden;
        }
        self.wants_details = !self.wants_details;
        if self.wants_details { Details::On } else { Details::Off }
    }

    /// Wipes the values that were typed for placeholders, and returns their number.
    pub fn forget_values(&self) -> usize {
        self.console.forget_values()
    }

    /// Drops the plans and handles whose time is up.
    pub fn expire(&self) {
        self.console.expire();
    }

    /// The config is read each time, so that raising the level takes effect at once.
    pub fn window_is_private(&self) -> bool {
        self.ops.config().is_ok_and(|config| config.console.security_level == 0)
    }
}
