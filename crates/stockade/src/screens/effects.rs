//! What the policies do to each extension, for `policy org status`.

use stockade_diagnostics::text;
use stockade_ops::org::{Effect, Effects, Verdict};

use crate::ui::{self, Cell, Stream, Table, Tone};

/// A longer list of tools is cut short. `--json` has them all.
const MAX_TOOL_LIST_CHARS: usize = 600;

pub(crate) fn print_effects(effects: &Effects) {
    let mood = if effects.file.is_some() { " if it were installed" } else { "" };
    for (title, extensions) in [("Addons", &effects.addons), ("Plugins", &effects.plugins)] {
        if extensions.is_empty() {
            continue;
        }
        let mut table = Table::indented();
        for effect in extensions {
            add_rows(&mut table, effect);
        }
        print_section(&format!("{title}{mood}"), &table);
    }
    if !effects.outside.is_empty() {
        let mut table = Table::indented();
        for server in &effects.outside {
            table.row([server.client.into(), server.summary().into()]);
            table.row(["".into(), format!("fix: {}", server.fix).into()]);
        }
        print_section(&format!("`stockade doctor` fails for these{mood}"), &table);
    }
    if effects.file.is_some() {
        if effects.addons.is_empty() && effects.plugins.is_empty() {
            ui::say("\nNo addon or plugin is installed.");
        }
        ui::status("Nothing was changed.");
    }
}

fn print_section(title: &str, table: &Table) {
    ui::say("");
    Stream::Out.heading(title);
    table.print(Stream::Out);
}

fn add_rows(table: &mut Table, effect: &Effect) {
    let verdict = match effect.verdict {
        Verdict::Runs => Tone::Good.cell("runs"),
        Verdict::Restricted => Tone::Warning.cell("restricted"),
        Verdict::Refused => Tone::Bad.cell("refused"),
        Verdict::Broken => Tone::Bad.cell("broken"),
    };
    let mut lines = details(effect).into_iter().map(Cell::from);
    table.row([effect.name.as_str().into(), verdict, lines.next().unwrap_or("as it is".into())]);
    for line in lines {
        table.row(["".into(), "".into(), line]);
    }
}

fn details(effect: &Effect) -> Vec<String> {
    let mut lines = Vec::new();
    for obstacle in &effect.refusals {
        lines.push(obstacle.reason.trim_start_matches("refused ").to_owned());
        lines.extend(obstacle.fix.as_ref().map(|fix| format!("fix: {fix}")));
    }
    for (verb, tools) in [("loses", &effect.denied_tools), ("asks before", &effect.asked_tools)] {
        if !tools.is_empty() {
            lines.push(format!("{verb} {}", text::shorten(&tools.join(", "), MAX_TOOL_LIST_CHARS)));
        }
    }
    lines.extend(effect.caps.iter().cloned());
    if effect.verdict != Verdict::Broken {
        if !effect.tools_known {
            lines.push("its tools are unknown until it has started once".to_owned());
        }
        if !effect.enabled {
            lines.push("once you enable it".to_owned());
        }
    }
    lines
}
