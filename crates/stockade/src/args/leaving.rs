//! The arguments of `disconnect` and `uninstall`.

use clap::{ArgGroup, Args};
use stockade_ops::clients::disconnect::MissingSecret;

use super::shared::{Consent, Format};

#[derive(Args)]
#[command(group = ArgGroup::new("files").args(["client", "all"]).required(true))]
pub(crate) struct Disconnect {
    /// claude-code, claude-desktop, cursor, vscode, windsurf, devin, zed, codex, gemini or opencode; or a config file
    #[arg(value_name = "CLIENT | FILE")]
    pub(crate) client: Option<String>,
    /// Put back every file that Stockade has edited, in every project
    #[arg(short, long)]
    all: bool,
    #[command(flatten)]
    pub(crate) keyring: LostKeyring,
    /// Ask nothing. Nothing is granted, so nothing needs an answer.
    #[arg(short, long, hide = true)]
    yes: bool,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
#[command(after_help = "To remove one addon, use `stockade addon remove NAME`.")]
pub(crate) struct Uninstall {
    /// Also delete the config, addons, secrets, keyring entries, signing keys, backups, logs and temporary folders
    #[arg(long)]
    pub(crate) purge: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    #[command(flatten)]
    pub(crate) keyring: LostKeyring,
    #[command(flatten)]
    pub(crate) consent: Consent,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct LostKeyring {
    /// If the keyring does not give back a file's secret, put a marker in its place
    #[arg(long)]
    without_secrets: bool,
}

impl LostKeyring {
    pub(crate) fn choice(self) -> MissingSecret {
        if self.without_secrets { MissingSecret::LeaveMarker } else { MissingSecret::Fail }
    }
}
