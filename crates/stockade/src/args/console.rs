//! `stockade console …` and `stockade ask`

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::shared::{Consent, Format};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Console {
    #[command(subcommand)]
    pub(crate) command: Option<ConsoleCommand>,
    /// Also offer the unsigned oracle in this folder, marked unofficial, until the console ends
    #[arg(long, value_name = "DIR")]
    pub(crate) dev_oracle: Vec<PathBuf>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum ConsoleCommand {
    /// Name the folders of locked files
    #[command(subcommand)]
    Source(Source),
    /// Show how many answers a file has left, or reset its budget
    Budget(Budget),
    /// Make a key to approve with, or register one that another account made
    Enroll(Enroll),
    /// Decide plans from this terminal, for a console that runs elsewhere
    Approve {
        /// Stop after one decision
        #[arg(long)]
        once: bool,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Source {
    /// Lock a folder: no addon can open it, and agents can ask about its files
    Add {
        name: String,
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Run only bundled oracles on it, unless /proc hides the console's processes
        #[arg(long)]
        production: bool,
    },
    /// List the sources
    #[command(alias = "ls")]
    List(Format),
    /// Unlock a folder. Its files stay
    #[command(alias = "rm")]
    Remove {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Args)]
pub(crate) struct Budget {
    /// SOURCE/KEY, a path, or a content's SHA-256 [default: list every file that was asked about]
    pub(crate) file: Option<String>,
    /// Give the file its whole budget again, after asking you
    #[arg(long, requires = "file")]
    pub(crate) reset: bool,
    #[command(flatten)]
    pub(crate) consent: Consent,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct Enroll {
    /// The approver's name in the audit log [default: this account's]
    pub(crate) name: Option<String>,
    /// On the console's account: accept the key that `enroll` printed on another
    #[arg(long, value_name = "ENROLMENT", requires = "name")]
    pub(crate) register: Option<String>,
    /// On the console's account: stop accepting this approver
    #[arg(long, requires = "name", conflicts_with = "register")]
    pub(crate) remove: bool,
    #[command(flatten)]
    pub(crate) consent: Consent,
}

#[derive(Args)]
#[command(after_help = "The exit status never depends on the answers.")]
pub(crate) struct Ask {
    /// A source's name and a path inside it, or the handle from an earlier answer
    #[arg(value_name = "SOURCE/KEY")]
    pub(crate) file: String,
    #[arg(required = true, value_name = "ORACLE")]
    pub(crate) oracles: Vec<String>,
    /// Bind an input to a placeholder, whose value the human types
    #[arg(long, value_name = "ORACLE.NAME='${x}'")]
    pub(crate) input: Vec<String>,
    /// Why you ask, for the human
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub(crate) intent: String,
    #[command(flatten)]
    pub(crate) format: Format,
}
