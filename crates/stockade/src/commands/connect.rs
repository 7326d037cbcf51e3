//! `stockade connect` and `disconnect`

use serde_json::json;
use stockade_clients::{Client, ConfigFile, Edit, Found, Gateway};
use stockade_launch::{UserContext, program};
use stockade_store::file;

use crate::args::Target;
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::{audit, ui};

pub(super) fn connect(Target { client, format, .. }: &Target) -> Outcome {
    let user = &UserContext::detect()?;
    let file = match Client::named(client) {
        Some(client) => ConfigFile::main_of(user, client),
        None => ConfigFile::at(user, client)?,
    };
    let gateway = Gateway::for_file(user, &file);
    let edit = file.edit(user, |document| gateway.connect(document))?;
    let rule = file.client.deny_rule();
    record(user, "connect", &file, &edit);
    if format.json {
        let rule = rule.map(|(place, rule)| json!({ "place": place, "rule": rule }));
        ui::json(
            &json!({ "client": file.client, "file": file.path.to_string_lossy(), "changed": edit != Edit::Unchanged, "deny_rule": rule }),
        );
        return DONE;
    }
    let (name, path) = (file.client.name(), user.abbreviate(&file.path));
    ui::say(&match edit {
        Edit::Unchanged => format!("{name} is connected already, in {path}."),
        Edit::Written(_) => format!("Connected {name}, in {path}. Restart it to see the tools."),
    });
    describe(user, &gateway, &file, &edit);
    let (inside, outside): (Vec<_>, Vec<_>) =
        file.servers()?.into_iter().partition(Found::runs_stockade);
    if inside.len() > 1 {
        ui::warn(
            "its imported servers have entries of their own, so it will see their tools twice",
        );
    }
    if !outside.is_empty() {
        ui::hint(&format!(
            "it has {} outside Stockade; see `stockade import {name}`",
            ui::count(outside.len(), "server")
        ));
    }
    if let Some((place, rule)) = rule {
        ui::say(&format!(
            "\nAn agent that can run `stockade` can widen its own grants. Add this to {place}:\n  {rule}"
        ));
    }
    DONE
}

pub(super) fn record(user: &UserContext, event: &str, file: &ConfigFile, edit: &Edit) {
    if *edit != Edit::Unchanged {
        audit::record(
            user,
            event,
            &json!({ "client": file.client, "file": file.path.to_string_lossy() }),
        );
    }
}

/// For an addon that has just been removed.
pub(super) fn warn_of_entries_for(user: &UserContext, addon: &str) {
    for file in ConfigFile::edited(user).unwrap_or_default() {
        if file.servers().unwrap_or_default().iter().any(|found| found.addon() == Some(addon)) {
            let (path, client) = (user.abbreviate(&file.path), file.client.name());
            ui::warn(&format!(
                "{path} still has an entry for it; delete that, or run `stockade disconnect {client}`"
            ));
        }
    }
}

/// What the user should know of an edit.
pub(super) fn describe(user: &UserContext, gateway: &Gateway<'_>, file: &ConfigFile, edit: &Edit) {
    if let Edit::Written(Some(backup)) = edit {
        ui::status(&format!("  backup: {}", user.abbreviate(backup)));
    }
    if *edit != Edit::Unchanged && gateway.relies_on_path() {
        let path = user.abbreviate(&file.path);
        ui::warn(&format!(
            "git tracks {path}, so it names `stockade` without a path; others who use it need Stockade and these addons too"
        ));
        if program::on_path(user, "stockade").is_err() {
            ui::warn("`stockade` is not on your PATH, so the client will not find it");
        }
    }
}

pub(super) fn disconnect(Target { client, format, .. }: &Target) -> Outcome {
    let user = &UserContext::detect()?;
    let edited = ConfigFile::edited(user)?.into_iter();
    let files: Vec<_> = match Client::named(client) {
        Some(client) => edited.filter(|file| file.client.is_kin_of(client)).collect(),
        None => {
            let named = file::resolve(&ConfigFile::at(user, client)?.path);
            edited.filter(|file| file::resolve(&file.path) == named).collect()
        }
    };
    let (mut restored, mut all_went_well) = (Vec::new(), true);
    for file in &files {
        match file.restore(user) {
            Ok(Edit::Unchanged) if !file.path.exists() => ui::warn(&format!(
                "{} is gone. If it has moved, put it back and disconnect again, or use a backup in {}",
                user.abbreviate(&file.path),
                user.abbreviate(&user.store.clients_dir().join("backups"))
            )),
            Ok(Edit::Unchanged) => {}
            Ok(edit) => {
                record(user, "disconnect", file, &edit);
                restored.push(&file.path);
            }
            Err(error) => {
                Failure::from(error).report();
                all_went_well = false;
            }
        }
        for left in file
            .servers()
            .unwrap_or_default()
            .into_iter()
            .filter(|found| all_went_well && found.runs_stockade())
        {
            ui::warn(&format!(
                "`{}` in {} still runs Stockade, which did not write that entry",
                left.name,
                user.abbreviate(&file.path)
            ));
        }
    }
    if format.json {
        ui::json(
            &json!({ "restored": Vec::from_iter(restored.iter().map(|path| path.to_string_lossy())) }),
        );
    } else if !restored.is_empty() {
        restored.iter().for_each(|path| ui::say(&format!("Restored {}.", user.abbreviate(path))));
        ui::hint(
            "the addons stay installed, with what they have saved since; see `stockade addon list`",
        );
    } else if all_went_well {
        ui::say(&format!("Stockade has no edit of {client} to undo."));
    }
    passed(all_went_well)
}
