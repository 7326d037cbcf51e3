//! `stockade plugin …`

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::shared::{Consent, Format, Switch};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Plugin {
    /// Write a working plugin to start from, in a new folder
    #[command(alias = "new")]
    Init { name: String },
    /// Install a plugin, after showing what it asks for
    #[command(alias = "install")]
    Add {
        /// Its folder, or its plugin.toml
        path: PathBuf,
        #[command(flatten)]
        approving: Approving,
    },
    /// List the plugins
    #[command(alias = "ls")]
    List(Format),
    /// Show what a plugin runs, what it may do and what is enforced
    #[command(alias = "show")]
    Info {
        /// Its name, or its folder
        plugin: String,
        #[command(flatten)]
        format: Format,
    },
    /// Run a plugin again. One that is new or changed is shown for approval
    Enable {
        name: String,
        #[command(flatten)]
        approving: Approving,
    },
    /// Stop running a plugin, and keep it installed
    Disable(Switch),
    /// Uninstall a plugin, and delete its folder
    #[command(aliases = ["rm", "uninstall"])]
    Remove {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the hooks, and the plugins that use each
    Hooks(Format),
    /// Run a hook in every plugin that has it
    Fire {
        hook: String,
        /// The event's fields, as a JSON object
        #[arg(default_value = "{}", value_name = "JSON")]
        fields: String,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Approving {
    /// Go on despite a malware finding
    #[arg(long)]
    pub(crate) force: bool,
    #[command(flatten)]
    pub(crate) consent: Consent,
}
