//! An import's plan and its outcome, as a table and as JSON.

use serde_json::{Value, json};
use stockade_clients::{Found, Move, Plan, Stay};
use stockade_diagnostics::text;
use stockade_launch::UserContext;

use crate::commands::addon::grants_in_brief;
use crate::ui::{self, Stream, Table, Tone};

fn place(user: &UserContext, found: &Found) -> String {
    let project = found.project.as_ref().map(|folder| format!(" ({})", user.abbreviate(folder)));
    format!("{}{}", found.file.client.name(), project.unwrap_or_default())
}

fn title(found: &Found) -> String {
    text::shorten(&found.name, 60).into_owned()
}

/// Each server has a line that says what it is, and lines below for what it gets.
pub(super) fn print(user: &UserContext, plan: &Plan, stream: Stream) {
    let mut table = Table::with_header(&["SERVER", "CLIENT", "PLAN"]);
    for planned in &plan.moves {
        let mut lines =
            vec![Tone::Good.cell(format!("move: {}", text::shorten(&planned.summary(user), 200)))];
        if planned.is_installed {
            lines.push(
                format!("uses the addon {}, which is installed already", planned.addon).into(),
            );
        } else if planned.found.iter().any(|found| found.name != planned.addon) {
            lines.push(Tone::Quiet.cell(format!("as the addon {}", planned.addon)));
        }
        lines.extend(planned.capabilities.iter().map(|granted| match planned.is_guess {
            true => Tone::Warning.cell(format!("a guess: {}", grants_in_brief(user, granted))),
            false => grants_in_brief(user, granted).into(),
        }));
        let secrets = planned.secret_names().join(", ");
        lines.extend(
            (!secrets.is_empty()).then(|| format!("from the secret store: {secrets}").into()),
        );
        lines.extend(planned.notes.iter().map(|note| Tone::Warning.cell(note)));
        for index in 0..lines.len().max(planned.found.len()) {
            let found = planned.found.get(index);
            let is_named = |found: &&Found| index == 0 || found.name != planned.found[0].name;
            let (name, client) =
                (found.filter(is_named).map(title), found.map(|found| place(user, found)));
            table.row([
                name.unwrap_or_default().into(),
                client.unwrap_or_default().into(),
                lines.get(index).cloned().unwrap_or_default(),
            ]);
        }
    }
    for Stay { found, why } in &plan.stays {
        table.row([
            title(found).into(),
            place(user, found).into(),
            Tone::Quiet.cell(format!("stay: it {why}")),
        ]);
    }
    table.print(stream);
    if plan.moves.iter().any(|planned| planned.is_guess) {
        ui::hint("a guess can be narrowed later, with `stockade addon disallow` and `allow`");
    }
}

pub(super) fn as_json(user: &UserContext, plan: &Plan, is_done: bool) -> Value {
    let row = |found: &Found, action: &str, mut more: Value| {
        more["name"] = found.name.as_str().into();
        more["client"] = json!(found.file.client);
        more["file"] = found.file.path.to_string_lossy().into();
        more["project"] = json!(found.project.as_ref().map(|folder| folder.to_string_lossy()));
        more["action"] = action.into();
        more
    };
    let details = |planned: &Move| {
        let Move { addon, capabilities, is_guess, notes, .. } = planned;
        json!({
            "addon": addon, "source": planned.summary(user), "capabilities": capabilities,
            "guessed": is_guess, "secrets": planned.secret_names(), "notes": notes,
        })
    };
    let moves = plan
        .moves
        .iter()
        .flat_map(|planned| planned.found.iter().map(|found| row(found, "move", details(planned))));
    let stays = plan
        .stays
        .iter()
        .map(|Stay { found, why }| row(found, "stay", json!({ "reason": format!("it {why}") })));
    json!({ "dry_run": !is_done, "servers": Vec::from_iter(moves.chain(stays)) })
}
