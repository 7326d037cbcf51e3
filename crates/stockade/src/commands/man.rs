//! `stockade man`: one page, with every command on it.

use std::io;

use clap::{Command, CommandFactory};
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

pub(super) fn run() -> Outcome {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let (man, mut page) = (Man::new(root.clone()), Vec::new());
    let written = man
        .render_title(&mut page)
        .and(man.render_name_section(&mut page))
        .and(man.render_synopsis_section(&mut page))
        .and_then(|()| commands(&root));
    let commands = written.map_err(|error| Failure::plain(error.to_string()))?;
    ui::say(&format!("{}.SH COMMANDS\n{commands}{CLOSING}", String::from_utf8_lossy(&page)));
    DONE
}

fn commands(parent: &Command) -> io::Result<String> {
    let mut text = String::new();
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (man, mut own) = (
            Man::new(
                command
                    .clone()
                    .mut_args(|one| if one.get_id() == "help" { one.hide(true) } else { one }),
            ),
            Vec::new(),
        );
        man.render_description_section(&mut own)?;
        man.render_options_section(&mut own)?;
        text += &format!(".SS \"{}\"\n", command.get_bin_name().unwrap_or_default());
        // Each part comes as a page of its own, with a heading and a preamble.
        let own = String::from_utf8_lossy(&own);
        let lines = own
            .lines()
            .filter(|line| ![".SH", ".ie", ".el"].iter().any(|start| line.starts_with(start)));
        text.extend(lines.flat_map(|line| [line, "\n"]));
        text += &commands(command)?;
    }
    Ok(text)
}
