//! `stockade oracle …`

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::Format;

#[derive(Subcommand)]
pub(crate) enum Oracle {
    /// List the oracles and their questions
    #[command(alias = "ls")]
    List(Format),
    /// Show an oracle's question, what its answers mean and what is enforced
    #[command(alias = "show")]
    Info {
        #[arg(value_name = "ORACLE|DIR")]
        oracle: String,
        #[command(flatten)]
        format: Format,
    },
    /// Run an oracle on a file of your own, in its sandbox, and print 1 or 0
    Run(Run),
}

#[derive(Args)]
pub(crate) struct Run {
    /// Its name, or a folder with plugin.toml and the binary `plugin`
    #[arg(value_name = "ORACLE|DIR")]
    pub(crate) oracle: String,
    pub(crate) file: PathBuf,
    /// Read this input's value, without echo or as the next line of standard input [default: each
    /// input, by name]
    #[arg(long, value_name = "NAME")]
    pub(crate) input: Vec<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}
