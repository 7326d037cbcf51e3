//! `stockade connect` and `disconnect`

use std::path::PathBuf;

use serde_json::json;
use stockade_ops::clients::{Connect, DenyRule, Disconnect, Disconnected, FileEdit, Restoration};
use stockade_ops::{Ops, commit_unasked, count};

use crate::args::Target;
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::{screens, ui};

pub(super) fn connect(ops: &Ops, target: &Target) -> Outcome {
    let edit = commit_unasked(ops, Connect::plan(ops, &target.client)?)?;
    if target.format.json {
        print_connection_json(&edit);
        return DONE;
    }
    let client = edit.config.client();
    let name = client.name();
    let path = ops.abbreviate(edit.config.path());
    if edit.changed {
        ui::say(&format!("Connected {name}, in {path}. Restart it to see the tools."));
    } else {
        ui::say(&format!("{name} is connected already, in {path}."));
    }
    screens::print_edit_notes(ops, &edit);

    let servers = edit.config.count_servers()?;
    if servers.through_stockade > 1 {
        ui::warn(
            "its imported servers have entries of their own, so it will see their tools twice",
        );
    }
    if servers.others > 0 {
        let others = count(servers.others, "server");
        ui::hint(&format!("it has {others} outside Stockade; see `stockade import {name}`"));
    }
    if let Some(DenyRule { place, setting }) = client.deny_rule() {
        ui::say(&format!(
            "\nAn agent that can run `stockade` can widen its own grants. \
             Add this to {place}:\n  {setting}"
        ));
    }
    DONE
}

fn print_connection_json(edit: &FileEdit) {
    let client = edit.config.client();
    let deny_rule =
        client.deny_rule().map(|rule| json!({ "place": rule.place, "rule": rule.setting }));
    ui::json(&json!({
        "client": client,
        "file": edit.config.path().to_string_lossy(),
        "changed": edit.changed,
        "deny_rule": deny_rule,
    }));
}

pub(super) fn disconnect(ops: &Ops, target: &Target) -> Outcome {
    let mut restored: Vec<PathBuf> = Vec::new();
    let mut all_went_well = true;
    for plan in Disconnect::plan_each(ops, &target.client)? {
        let Disconnected { config, restoration, remaining } = match commit_unasked(ops, plan) {
            Ok(disconnected) => disconnected,
            Err(error) => {
                Failure::from(error).print();
                all_went_well = false;
                continue;
            }
        };
        let path = ops.abbreviate(config.path());
        match restoration {
            Restoration::Restored => restored.push(config.path().to_owned()),
            Restoration::Unchanged => {}
            Restoration::FileIsGone { backups } => ui::warn(&format!(
                "{path} is gone. If it has moved, put it back and disconnect again, or use a backup in {}",
                ops.abbreviate(&backups)
            )),
        }
        if all_went_well {
            for name in remaining {
                ui::warn(&format!(
                    "`{name}` in {path} still runs Stockade, which did not write that entry"
                ));
            }
        }
    }

    if target.format.json {
        let paths: Vec<_> = restored.iter().map(|path| path.to_string_lossy()).collect();
        ui::json(&json!({ "restored": paths }));
    } else if !restored.is_empty() {
        for path in &restored {
            ui::say(&format!("Restored {}.", ops.abbreviate(path)));
        }
        ui::hint(
            "the addons stay installed, with what they have saved since; see `stockade addon list`",
        );
    } else if all_went_well {
        ui::say(&format!("Stockade has no edit of {} to undo.", target.client));
    }
    passed(all_went_well)
}
