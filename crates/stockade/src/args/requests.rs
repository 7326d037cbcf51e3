//! The arguments of `stockade requests`.

use clap::{Args, Subcommand};

use super::Format;

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "A call waits if `tools.ask` names its tool, or under `flow.mode = \"ask\"`. \
        For example: stockade config set tools.ask 'drop_*,@destructive'"
)]
pub(crate) struct Requests {
    #[command(subcommand)]
    pub(crate) command: Option<RequestsCommand>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Subcommand)]
pub(crate) enum RequestsCommand {
    /// List the calls that wait; the same as `stockade requests`
    #[command(hide = true)]
    List(Format),
    /// Show a call, and let it go ahead if you agree. Needs a terminal
    Allow {
        /// As `stockade requests` shows it
        id: String,
        /// Also allow later calls of that tool, until the call's session ends
        #[arg(long)]
        session: bool,
    },
    /// Refuse a call, or all that wait
    #[command(override_usage = "stockade requests deny <ID|--all>")]
    Deny {
        /// As `stockade requests` shows it
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Refuse every call that waits
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}
