//! `stockade addon export` and `apply`

use std::path::Path;

use serde_json::json;
use stockade_ops::addons::{self, ApplyTeam, Team, TeamAddon, VettedTeamAddon};
use stockade_ops::{Error, Ops, commit_unasked, count};

use crate::args::{Fetching, Format};
use crate::commands::flags;
use crate::failure::{DONE, Failure, Outcome};
use crate::screens;
use crate::ui::{self, Stream};

pub(super) fn export(ops: &Ops, file: Option<&Path>, format: Format) -> Outcome {
    let export = addons::export(ops)?;
    if let Some(path) = file {
        export.write(path)?;
        let addons = count(export.addon_count(), "addon");
        ui::status(&format!("Wrote {addons} to {}.", path.display()));
    } else if format.json {
        ui::json(&export);
    } else {
        ui::say(export.to_toml().trim_end());
    }
    DONE
}

pub(super) fn apply(ops: &Ops, path: &Path, fetching: &Fetching) -> Outcome {
    ui::catch_interrupts(&ops.interruption());
    let team = Team::read(ops, path, flags::install_options(fetching))?;
    let mut vetted = Vec::new();
    for addon in team.missing() {
        let shown = show_and_vet(ops, &team, addon);
        vetted.push(shown.map_err(|error| Failure::about(&addon.name, error))?);
        ui::status("");
    }
    for finish in ui::approve_and_commit(ops, ApplyTeam::plan(vetted), fetching.consent)? {
        let installed = commit_unasked(ops, finish)?;
        screens::warn_after_install(ops, &installed);
        if !fetching.format.json {
            screens::announce_install(&installed);
        }
    }

    if fetching.format.json {
        let names: Vec<_> = team.missing().iter().map(|addon| &addon.name).collect();
        ui::json(&json!({ "installed": names }));
    } else if team.is_empty() {
        ui::say("That file lists no addon.");
    } else if team.missing().is_empty() {
        ui::say("Everything in that file is installed already.");
    }
    DONE
}

fn show_and_vet(ops: &Ops, team: &Team, addon: &TeamAddon) -> Result<VettedTeamAddon, Error> {
    let review = team.review(addon)?;
    screens::print_disclosure(ops, review.disclosure(), Stream::Err);
    review.vet()
}
