//! `stockade import`

mod report;
mod settle;

use std::io::IsTerminal;

use stockade_clients::{Client, ConfigFile, Found, Gateway, Move, Plan, Stay};
use stockade_launch::UserContext;

use super::{addon, connect};
use crate::args::{Consent, Fetching, Import};
use crate::failure::{Failure, Outcome, passed};
use crate::installer::Installer;
use crate::ui::{self, Stream};

pub(super) fn run(args: &Import) -> Outcome {
    let (user, &Import { consent, format, allow_scripts, .. }) = (&UserContext::detect()?, args);
    let installer = &Installer::open(
        user,
        &Fetching { consent, format, allow_scripts, ..Fetching::default() },
    )?;
    let (found, unconfirmed, mut all_went_well) = gather(installer, args)?;
    let mut plan =
        Plan::make(user, &installer.rules.config, &addon::registry_in_force(user)?, found)?;
    if args.merge {
        plan.prepare_to_merge();
    }
    plan.stays.extend(unconfirmed);
    if args.dry_run {
        note_project_files(user, args, &mut plan);
    } else {
        all_went_well &= carry_out(installer, args, &mut plan)?;
    }
    if format.json {
        ui::json(&report::as_json(user, &plan, !args.dry_run));
    } else if plan.moves.is_empty() && plan.stays.is_empty() && all_went_well {
        ui::say("No MCP server was found. `stockade import FILE` reads a config from elsewhere.");
    } else if args.dry_run && plan.moves.len() + plan.stays.len() > 0 {
        report::print(user, &plan, Stream::Out);
    }
    passed(all_went_well)
}

fn is_named(args: &Import) -> bool {
    args.client.as_deref().is_some_and(|typed| Client::named(typed).is_none())
}

/// The servers to plan for, those of projects that the user has not agreed to, and whether
/// every file could be read.
fn gather(
    installer: &Installer<'_>,
    args: &Import,
) -> Result<(Vec<Found>, Vec<Stay>, bool), Failure> {
    let user = installer.user;
    let files = match args.client.as_deref() {
        Some(path) if is_named(args) => vec![ConfigFile::at(user, path)?],
        typed => ConfigFile::all(user, typed.and_then(Client::named)),
    };
    let (mut all, mut unconfirmed, mut all_were_read) = (Vec::new(), Vec::new(), true);
    for file in files {
        let found = file.servers().unwrap_or_else(|error| {
            Failure::from(error).report();
            all_were_read = false;
            Vec::new()
        });
        let (path, open) =
            (user.abbreviate(&file.path), found.iter().filter(|one| !one.runs_stockade()).count());
        // Anyone who can commit to a project can write this file.
        let is_adopted = file.project.is_none() || is_named(args) || args.dry_run || open == 0 || {
            let question =
                format!("The project's {path} has {}. Include it?", ui::count(open, "server"));
            !args.consent.yes
                && std::io::stdin().is_terminal()
                && ui::confirm(&question, Consent::default(), &installer.interrupted).is_ok()
        };
        installer.context().check_interrupted()?;
        if is_adopted {
            all.extend(found);
        } else {
            let why = format!(
                "is a project's; `stockade import {}` adopts it",
                stockade_diagnostics::text::command_line([path.as_str()])
            );
            unconfirmed.extend(found.into_iter().map(|found| Stay { found, why: why.clone() }));
        }
    }
    Ok((all, unconfirmed, all_were_read))
}

fn note_project_files(user: &UserContext, args: &Import, plan: &mut Plan) {
    for planned in plan.moves.iter_mut().filter(|_| !is_named(args)) {
        let file =
            planned.found.iter().map(|found| &found.file).find(|file| file.project.is_some());
        planned.notes.extend(
            file.map(|file| format!("only if you name or confirm {}", user.abbreviate(&file.path))),
        );
    }
}

fn leave(stays: &mut Vec<Stay>, found: impl IntoIterator<Item = Found>, failure: &Failure) {
    let why = format!("cannot be moved: {}", failure.message());
    stays.extend(found.into_iter().map(|found| Stay { found, why: why.clone() }));
}

/// Leaves in `plan` what happened. False if a file could not be written.
fn carry_out(installer: &Installer<'_>, args: &Import, plan: &mut Plan) -> Result<bool, Failure> {
    let (user, mut all_vetted) = (installer.user, Vec::new());
    for mut planned in std::mem::take(&mut plan.moves) {
        match settle::vet(installer, &mut planned) {
            Ok(vetted) => {
                plan.moves.push(planned);
                all_vetted.push(vetted);
            }
            Err(failure) => leave(&mut plan.stays, planned.found, &failure),
        }
    }
    if plan.moves.is_empty() {
        if !plan.stays.is_empty() && !args.format.json {
            report::print(user, plan, Stream::Err);
            ui::say("There is nothing to move.");
        }
        return Ok(true);
    }
    report::print(user, plan, Stream::Err);
    installer.confirm(&format!(
        "Start {} confined, and move what works?",
        ui::count(plan.moves.len(), "server")
    ))?;

    for (planned, vetted) in std::mem::take(&mut plan.moves).into_iter().zip(all_vetted) {
        let settled = settle::install(installer, &planned, vetted);
        installer.steps.finish();
        installer.context().check_interrupted().map_err(|_| {
            Failure::new("interrupted; no client's config was changed", "import again to go on")
        })?;
        match settled {
            Ok(()) => plan.moves.push(planned),
            Err(failure) => {
                ui::warn(&format!(
                    "{} stays as it is: {}",
                    planned.found[0].name,
                    failure.message()
                ));
                leave(&mut plan.stays, planned.found, &failure);
            }
        }
    }
    let all_written = rewrite(user, args.merge, plan);
    if !args.format.json {
        conclude(plan);
    }
    Ok(all_written)
}

fn rewrite(user: &UserContext, merge: bool, plan: &mut Plan) -> bool {
    let (mut files, mut all_written) = (Vec::new(), true);
    for found in plan.moves.iter().flat_map(|planned| &planned.found) {
        files.extend((!files.contains(&found.file)).then(|| found.file.clone()));
    }
    for file in files {
        let gateway = Gateway::for_file(user, &file);
        let entries = plan
            .moves
            .iter()
            .flat_map(|planned| planned.found.iter().map(move |found| (found, planned)));
        let mut entries = entries.filter(|(found, _): &(&Found, &Move)| found.file == file);
        match file.edit(user, |document| {
            entries.try_for_each(|(found, planned)| gateway.adopt(document, found, planned, merge))
        }) {
            Ok(edit) => {
                ui::status(&format!("Updated {}.", user.abbreviate(&file.path)));
                connect::record(user, "import", &file, &edit);
                connect::describe(user, &gateway, &file, &edit);
            }
            Err(error) => {
                let failure = Failure::from(error);
                for planned in &mut plan.moves {
                    leave(
                        &mut plan.stays,
                        planned.found.extract_if(.., |found| found.file == file),
                        &failure,
                    );
                }
                failure.report();
                all_written = false;
            }
        }
    }
    plan.moves.retain(|planned| !planned.found.is_empty());
    all_written
}

fn conclude(plan: &Plan) {
    let outside =
        plan.stays.iter().filter(|stay| !stay.found.runs_stockade() && !stay.found.is_disabled());
    let mut outside: Vec<_> = outside.map(|stay| stay.found.name.as_str()).collect();
    outside.dedup();
    let rest = if outside.is_empty() {
        String::new()
    } else {
        format!(" Still outside Stockade: {}.", outside.join(", "))
    };
    ui::say(&format!("Moved {}.{rest}", ui::count(plan.moves.len(), "server")));
    let mut clients: Vec<_> = plan
        .moves
        .iter()
        .flat_map(|planned| &planned.found)
        .map(|found| found.file.client.name())
        .collect();
    clients.sort_unstable();
    clients.dedup();
    if let Some(first) = clients.first() {
        ui::hint(&format!(
            "restart {}. To undo: `stockade disconnect {first}`",
            clients.join(", ")
        ));
    }
}
