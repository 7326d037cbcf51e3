//! `stockade completions`. The script asks Stockade itself, so it knows what is installed now.

use clap::{Arg, Command, CommandFactory};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};
use stockade_diagnostics::text;
use stockade_ops::clients::Client;
use stockade_ops::{Ops, addons, plugins, requests, secrets};

use crate::args::Cli;
use crate::failure::{DONE, Failure, Outcome};
use crate::ui;

const VARIABLE: &str = "STOCKADE_COMPLETE";

pub(super) fn run(shell: &str) -> Outcome {
    let no_script = || Failure::plain(format!("there is no script for {shell}"));
    let shells = Shells::builtins();
    let completer = shells.completer(shell).ok_or_else(no_script)?;
    let mut script = Vec::new();
    completer
        .write_registration(VARIABLE, "stockade", "stockade", "stockade", &mut script)
        .map_err(|_| no_script())?;
    ui::say(String::from_utf8_lossy(&script).trim());
    DONE
}

/// Answers a shell that asks for completions, and then does not return.
pub(crate) fn complete_if_asked() {
    let command = || {
        let mut root = Cli::command();
        root.build();
        with_candidates(root, "")
    };
    CompleteEnv::with_factory(command).var(VARIABLE).complete();
}

fn with_candidates(command: Command, parent: &str) -> Command {
    let name = command.get_name().to_owned();
    let complete = |argument: Arg| match Names::of(parent, &name, argument.get_id().as_str()) {
        Some(names) => argument.add(ArgValueCandidates::new(move || names.candidates())),
        None => argument,
    };
    command.mut_args(complete).mut_subcommands(|subcommand| with_candidates(subcommand, &name))
}

/// The kind of name that an argument takes.
#[derive(Clone, Copy)]
enum Names {
    Addons,
    Plugins,
    AddonsAndPlugins,
    Tools,
    Secrets,
    Clients,
    WaitingCalls,
}

impl Names {
    fn of(parent: &str, command: &str, argument: &str) -> Option<Self> {
        match (parent, command, argument) {
            // These commands take a new name.
            (_, "add" | "init" | "new" | "try", "name") => None,
            (_, _, "only") => Some(Self::AddonsAndPlugins),
            (_, "call", "tool") => Some(Self::Tools),
            (_, _, "client") => Some(Self::Clients),
            ("secret", _, "name") | (_, _, "secret") => Some(Self::Secrets),
            ("addon", _, "name" | "addon") | ("secret", _, "addon") => Some(Self::Addons),
            ("requests", _, "id") => Some(Self::WaitingCalls),
            ("plugin", _, "name") => Some(Self::Plugins),
            _ => None,
        }
    }

    /// A name that a shell would need quoted is left out.
    fn candidates(self) -> Vec<CompletionCandidate> {
        let Ok(ops) = ui::open_ops() else { return Vec::new() };
        let needs_no_quotes = |name: &String| text::command_line([name.as_str()]) == *name;
        self.list(&ops).into_iter().filter(needs_no_quotes).map(CompletionCandidate::new).collect()
    }

    /// A shell has no place for an error, so what cannot be read gives no names.
    fn list(self, ops: &Ops) -> Vec<String> {
        match self {
            Self::Addons => addons::names(ops).unwrap_or_default(),
            Self::Plugins => plugins::names(ops).unwrap_or_default(),
            Self::AddonsAndPlugins => [Self::Addons.list(ops), Self::Plugins.list(ops)].concat(),
            Self::Tools => addons::approved_tool_names(ops).unwrap_or_default(),
            Self::Secrets => secrets::names(ops).unwrap_or_default(),
            Self::WaitingCalls => requests::list(ops).into_iter().map(|call| call.id).collect(),
            Self::Clients => Client::ALL.map(|client| client.name().to_owned()).into(),
        }
    }
}
