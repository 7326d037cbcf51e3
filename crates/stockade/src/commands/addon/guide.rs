//! Takes a person through the trial start of `add` or `import`.

use stockade_ops::addons::{ChangeGrants, Guide, StartReport};
use stockade_ops::{Ops, Prompter};

use crate::args::Consent;
use crate::screens;
use crate::ui::{self, TerminalPrompter};

pub(crate) struct TerminalGuide<'a> {
    ops: &'a Ops,
    person: Option<TerminalPrompter>,
    command: Vec<String>,
}

impl<'a> TerminalGuide<'a> {
    pub(crate) fn new(ops: &'a Ops, consent: Consent, command: Vec<String>) -> Self {
        let can_ask = ui::stdin_is_terminal() && !consent.yes;
        Self { ops, person: can_ask.then(|| TerminalPrompter::new(ops, consent)), command }
    }
}

/// The words of the running command. There are none if one is not UTF-8.
pub(crate) fn this_command() -> Vec<String> {
    let arguments = std::env::args_os().skip(1).map(|word| word.into_string().ok());
    let words: Option<_> = [Some("stockade".to_owned())].into_iter().chain(arguments).collect();
    words.unwrap_or_default()
}

impl Guide for TerminalGuide<'_> {
    fn person(&self) -> Option<&dyn Prompter> {
        Some(self.person.as_ref()?)
    }

    fn command(&self) -> &[String] {
        &self.command
    }

    fn show_start(&self, report: &StartReport) {
        let name = &report.name;
        ui::status("");
        match &report.failure {
            Some(failure) => ui::status(&format!("`{name}` {failure}")),
            None => ui::status(&format!("`{name}` starts, but may not work as it is.")),
        }
        for line in report.describe_denials() {
            ui::warn(&line);
        }
        if let Some(need) = &report.network_need {
            screens::warn_of_no_network(name, need);
        }
    }

    fn show_proposal(&self, plan: &ChangeGrants) {
        screens::print_widening(self.ops, plan);
        // The addon chose this grant, and a spare `y` from before the download is no consent to it.
        ui::discard_typed_ahead();
    }
}
