//! `stockade man`: one page, with every command on it.

use std::io;

use clap::{Arg, Command, CommandFactory};
use clap_mangen::Man;

use crate::args::Cli;
use crate::failure::{DONE, Failure, Outcome};
use crate::ui;

const CLOSING: &str = r".SH FILES
.TP
.I $XDG_CONFIG_HOME/stockade/config.toml
The settings, and each approved addon.
.TP
.I $XDG_DATA_HOME/stockade
Installed code, data and logs. STOCKADE_HOME names one folder to serve as both.
.SH EXIT STATUS
0 is success, 1 a failure, a refusal or a failed check, and 2 wrong usage.";

/// `clap_mangen` writes each section as a page of its own. These start the page's heading and
/// preamble.
const PAGE_LINES: [&str; 3] = [".SH", ".ie", ".el"];

pub(super) fn run() -> Outcome {
    ui::say(&page().map_err(|error| Failure::plain(error.to_string()))?);
    DONE
}

fn page() -> io::Result<String> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let man = Man::new(root.clone());
    let mut opening = Vec::new();
    man.render_title(&mut opening)?;
    man.render_name_section(&mut opening)?;
    man.render_synopsis_section(&mut opening)?;
    let commands = subcommands(&root)?;
    Ok(format!("{}.SH COMMANDS\n{commands}{CLOSING}", String::from_utf8_lossy(&opening)))
}

fn subcommands(parent: &Command) -> io::Result<String> {
    let mut text = String::new();
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let man = Man::new(command.clone().mut_args(hide_help));
        let mut sections = Vec::new();
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;

        text += &format!(".SS \"{}\"\n", command.get_bin_name().unwrap_or_default());
        for line in String::from_utf8_lossy(&sections).lines() {
            if !PAGE_LINES.iter().any(|start| line.starts_with(start)) {
                text += line;
                text += "\n";
            }
        }
        text += &subcommands(command)?;
    }
    Ok(text)
}

fn hide_help(argument: Arg) -> Arg {
    if argument.get_id() == "help" { argument.hide(true) } else { argument }
}
