//! `stockade completions`. The script asks Stockade itself, so it knows what is installed now.

use clap::{Arg, Command, CommandFactory};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};
use stockade_clients::Client;
use stockade_diagnostics::text;
use stockade_launch::UserContext;

use crate::args::Cli;
use crate::failure::{DONE, Failure, Outcome};
use crate::ui;

const VARIABLE: &str = "STOCKADE_COMPLETE";

type Names = fn(&UserContext) -> Vec<String>;

pub(super) fn run(shell: &str) -> Outcome {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    let written = shells.completer(shell).map(|own| {
        own.write_registration(VARIABLE, "stockade", "stockade", "stockade", &mut script)
    });
    written
        .and_then(Result::ok)
        .ok_or_else(|| Failure::plain(format!("there is no script for {shell}")))?;
    ui::say(String::from_utf8_lossy(&script).trim());
    DONE
}

/// Does not return if a shell is asking.
pub(crate) fn complete_if_asked() {
    let whole = || {
        let mut root = Cli::command();
        root.build();
        with_names(root, "")
    };
    CompleteEnv::with_factory(whole).var(VARIABLE).complete();
}

fn with_names(command: Command, parent: &str) -> Command {
    let own = command.get_name().to_owned();
    let add = |argument: Arg| match names_for(parent, &own, argument.get_id().as_str()) {
        Some(names) => argument.add(ArgValueCandidates::new(move || {
            let all = UserContext::detect().map(|user| names(&user)).unwrap_or_default();
            all.into_iter()
                .filter(|name| text::command_line([name.as_str()]) == *name)
                .map(CompletionCandidate::new)
                .collect()
        })),
        None => argument,
    };
    command.mut_args(add).mut_subcommands(|inner| with_names(inner, &own))
}

fn names_for(parent: &str, command: &str, argument: &str) -> Option<Names> {
    Some(match (parent, command, argument) {
        (_, "add" | "init" | "new" | "try", "name") => return None,
        (_, _, "only") => |user| [addons(user), plugins(user)].concat(),
        (_, "call", "tool") => tools,
        (_, _, "client") => |_| Client::ALL.map(|client| client.name().to_owned()).into(),
        ("secret", _, "name") | (_, _, "secret") => secrets,
        ("addon", _, "name" | "addon") | ("secret", _, "addon") => addons,
        ("plugin", _, "name") => plugins,
        _ => return None,
    })
}

fn addons(user: &UserContext) -> Vec<String> {
    user.store
        .config()
        .unwrap_or_default()
        .servers()
        .map(|server| server.name.to_string())
        .collect()
}

fn plugins(user: &UserContext) -> Vec<String> {
    user.store.plugins().unwrap_or_default().into_iter().map(|plugin| plugin.name).collect()
}

fn secrets(user: &UserContext) -> Vec<String> {
    user.store
        .secrets()
        .unwrap_or_default()
        .all()
        .map(|(secret, _)| secret.name.to_owned())
        .collect()
}

/// From the records, so that no addon is started.
fn tools(user: &UserContext) -> Vec<String> {
    let of = |server| {
        let tools = user.store.approved_offer(server).ok().flatten().unwrap_or_default().tools;
        tools
            .into_iter()
            .filter_map(stockade_mcp::tool::Tool::new)
            .map(move |tool| format!("{}__{}", server.name, tool.name))
    };
    user.store.config().unwrap_or_default().servers().flat_map(of).collect()
}
