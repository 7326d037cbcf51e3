//! `stockade oracle install`, `update`, `verify` and `remove`

use serde_json::json;
use stockade_manifest::oracle::MeaningChange;
use stockade_ops::oracles::{
    self, Comparison, Lookup, Release, Remove, UpdateCheck, Updater, Verification,
};
use stockade_ops::{Error, Ops, check_yes};
use stockade_types::OracleName;

use crate::args::{Consent, Format};
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::screens::print_oracle;
use crate::ui::{self, Stream, Table, TerminalPrompter, Tone};

const NONE_INSTALLED: &str = "No oracle is installed from a marketplace.";

pub(super) fn install(ops: &Ops, typed: &str, consent: Consent) -> Outcome {
    ops.check_rules()?;
    check_yes(ops, &TerminalPrompter::new(ops, consent))?;
    match oracles::look_up(ops, typed)? {
        Lookup::Bundled(name) => {
            ui::say(&format!("{name} is part of Stockade, and needs no install."));
        }
        Lookup::Listed(release) => install_release(ops, &release, consent)?,
    }
    DONE
}

fn install_release(ops: &Ops, release: &Release, consent: Consent) -> Result<(), Error> {
    let plan = release.plan(ops)?;
    let manifest = &plan.info().manifest;
    let title = format!("{} {}", manifest.name, manifest.version);
    if plan.is_installed() {
        ui::say(&format!("{title} is already installed."));
        return Ok(());
    }
    print_oracle(plan.info(), Stream::Err);
    match plan.comparison() {
        Comparison::NoChange => {}
        Comparison::Changed { installed_version, changes } => {
            print_changes(changes, installed_version, &manifest.version);
        }
        Comparison::Unknown => ui::warn(
            "the installed manifest has been altered, so this one cannot be compared with it",
        ),
    }
    ui::approve_and_commit(ops, plan, consent)?;
    ui::say(&format!("Installed {title}."));
    Ok(())
}

fn print_changes(changes: &[MeaningChange], installed_version: &str, new_version: &str) {
    Stream::Err.heading("What it asks has changed");
    let mut table = Table::indented();
    for MeaningChange { key, previous, new } in changes {
        table.row([Tone::Quiet.cell(key), installed_version.into(), previous.into()]);
        table.row(["".into(), new_version.into(), Tone::Warning.cell(new)]);
    }
    table.print(Stream::Err);
}

pub(super) fn update(ops: &Ops, typed: Option<&str>, consent: Consent) -> Outcome {
    let mut updater = Updater::open(ops, typed)?;
    check_yes(ops, &TerminalPrompter::new(ops, consent))?;
    let names = updater.names();
    if names.is_empty() {
        ui::say(NONE_INSTALLED);
    }
    let mut all_passed = true;
    for name in names {
        if let Err(error) = update_one(ops, &mut updater, &name, consent) {
            Failure::about(&name, &error).print();
            all_passed = false;
        }
    }
    passed(all_passed)
}

fn update_one(
    ops: &Ops,
    updater: &mut Updater,
    name: &OracleName,
    consent: Consent,
) -> Result<(), Error> {
    match updater.check(ops, name)? {
        UpdateCheck::Available(release) => install_release(ops, &release, consent),
        UpdateCheck::UpToDate { version } => {
            ui::say(&format!("{name} {version} is up to date."));
            Ok(())
        }
    }
}

pub(super) fn verify(ops: &Ops, typed: Option<&str>, format: Format) -> Outcome {
    let results = oracles::verify(ops, typed)?;
    let all_passed = results.iter().all(|result| result.ok);
    if format.json {
        ui::json(&json!({ "ok": all_passed, "oracles": results }));
    } else if results.is_empty() {
        ui::say(NONE_INSTALLED);
    } else {
        let mut table = Table::default();
        for Verification { name, version, error, .. } in results {
            let verdict = error.map_or(Tone::Good.cell("ok"), |error| Tone::Bad.cell(error));
            table.row([name.into(), version.into(), verdict]);
        }
        table.print(Stream::Out);
    }
    passed(all_passed)
}

pub(super) fn remove(ops: &Ops, typed: &str, consent: Consent) -> Outcome {
    let name = ui::approve_and_commit(ops, Remove::plan(ops, typed)?, consent)?;
    ui::say(&format!("Removed {name}."));
    DONE
}
