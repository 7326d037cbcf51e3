//! `stockade addon outdated`, `update`, `rollback` and `verify`

use serde_json::{Value, json};
use stockade_install::diff::{self, Change};
use stockade_install::{Error, Integrity, Previous};
use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;

use super::installed_entry;
use crate::args::addon::{Filter, Update};
use crate::args::{Consent, Fetching};
use crate::audit;
use crate::consent::{self, print_findings};
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::installer::Installer;
use crate::ui::{self, Stream, Table, Tone};

/// The one that is named, or all that have a source.
fn chosen(
    user: &UserContext,
    config: &Config,
    name: Option<&str>,
) -> Result<Vec<ServerEntry>, Failure> {
    let has_source = |server: &&ServerEntry| server.source.is_some() || server.package.is_some();
    match name {
        Some(name) => Ok(vec![installed_entry(user, config, name)?]),
        None => Ok(config.servers().filter(has_source).cloned().collect()),
    }
}

pub(super) fn outdated(user: &UserContext, Filter { name, format }: Filter) -> Outcome {
    let mut installer = Installer::open(user, &Fetching::default())?;
    let (mut found, mut all_known) = (Vec::new(), true);
    for server in chosen(user, &installer.rules.config, name.as_deref())? {
        installer.use_registry(server.registry.as_deref());
        let newer = stockade_install::newer_version(installer.context(), &server);
        installer.steps.finish();
        match newer {
            Ok(newer) => found.extend(newer.map(|newest| (server, newest))),
            Err(Error::Interrupted) => return Err(Error::Interrupted.into()),
            Err(error) => {
                ui::warn(&format!("{}: {}", server.name, stockade_diagnostics::explain(&error)));
                all_known = false;
            }
        }
    }
    if format.json {
        let row = |(server, newest): &(ServerEntry, String)| json!({ "name": server.name, "installed": server.version, "newest": newest });
        ui::json(&json!({ "outdated": found.iter().map(row).collect::<Value>() }));
    } else if found.is_empty() {
        ui::say(if all_known {
            "Every addon is up to date."
        } else {
            "No other addon has a newer version."
        });
    } else {
        let mut table = Table::with_header(&["NAME", "INSTALLED", "NEWEST"]);
        found.iter().for_each(|(server, newest)| {
            table.row([server.name.as_str(), &server.version, newest].map(Into::into))
        });
        table.print(Stream::Out);
    }
    passed(all_known)
}

pub(super) fn update(user: &UserContext, Update { name, to, fetching, .. }: Update) -> Outcome {
    let mut installer = Installer::open(user, &fetching)?;
    let (mut results, mut all_done) = (Vec::new(), true);
    for server in chosen(user, &installer.rules.config, name.as_deref())? {
        installer.use_registry(server.registry.as_deref());
        let updated = update_one(&installer, &server, to.as_deref());
        installer.steps.finish();
        match updated {
            Ok(result) if fetching.format.json => {
                let (version, changes) = result
                    .map_or((server.version, Vec::new()), |(new, changes)| (new.version, changes));
                results
                    .push(json!({ "name": server.name, "version": version, "changes": changes }));
            }
            Ok(Some((new, _))) => ui::say(&format!(
                "Updated {}.",
                format!("{} to {}", new.name, new.version).trim_end_matches(" to ")
            )),
            Ok(None) => ui::say(&format!("{} is up to date.", server.name)),
            // One addon's failure is no reason to leave the others behind.
            Err(failure) => {
                all_done = false;
                failure.about(&server.name).report();
                installer.context().check_interrupted()?;
            }
        }
    }
    if fetching.format.json {
        ui::json(&json!({ "addons": results }));
    }
    passed(all_done)
}

/// Before consent the new version is downloaded, and started with no grant at all.
fn update_one(
    installer: &Installer<'_>,
    old: &ServerEntry,
    to: Option<&str>,
) -> Result<Option<(ServerEntry, Vec<Change>)>, Failure> {
    let (user, context) = (installer.user, installer.context());
    consent::check_yes(&installer.rules, installer.options.consent)?;
    let Some(candidate) = stockade_install::successor(context, old, to)? else { return Ok(None) };
    candidate.warnings.iter().for_each(|warning| ui::warn(warning));
    let findings = candidate.preview(context)?.findings;
    let price = candidate.manifest.pricing.as_ref().map(ToString::to_string);
    let mut staged = candidate.vet(context, installer.options.force)?.stage(context)?;
    let mut changes = diff::of_installs(user, old, &staged.server)?;
    if changes.is_empty() {
        return Ok(None);
    }
    let old_price =
        user.store.nearest_receipt(old)?.and_then(|receipt| Some(receipt.pricing?.to_string()));
    changes.extend((price != old_price).then(|| Change {
        part: "price",
        what: "price".into(),
        old: old_price,
        new: price,
    }));
    let old_offer = user.store.approved_offer(old)?.unwrap_or_default();
    let shown = staged.offer_without_grants(context, installer)?;
    changes.extend(shown.iter().flat_map(|offer| diff::of_offers(&old_offer, offer)));
    installer.steps.finish();
    Stream::Err.heading(&format!("Changes to {}", old.name));
    print_changes(&changes, Stream::Err);
    if shown.is_none() {
        ui::status(
            "  Its tools cannot be listed before it has its grants. Any change is shown then.",
        );
    }
    print_findings(&findings, Stream::Err);
    installer.confirm(&format!("Update {}?", old.name))?;

    staged.try_out(context, installer)?;
    let agreed = shown.as_ref().unwrap_or(&old_offer);
    let unseen =
        staged.offer.as_ref().map(|offer| diff::of_offers(agreed, offer)).unwrap_or_default();
    if !unseen.is_empty() {
        installer.steps.finish();
        Stream::Err.heading("With its grants, its tools differ");
        print_changes(&unseen, Stream::Err);
        installer.confirm("Update all the same?")?;
    }
    let new = super::add::commit(installer, staged, Some(old))?;
    audit::record_entry(user, "update", &new);
    Ok(Some((new, [changes, unseen].concat())))
}

pub(super) fn rollback(user: &UserContext, name: &str, consent: Consent) -> Outcome {
    let rules = user.store.rules()?;
    let current = installed_entry(user, &rules.config, name)?;
    let previous = Previous::of(user, &rules, &current)?;
    let mut changes = diff::of_installs(user, &current, &previous.server)?;
    let [now, then] = [&current, &previous.server].map(|server| user.store.approved_offer(server));
    changes.extend(diff::of_offers(&now?.unwrap_or_default(), &then?.unwrap_or_default()));
    Stream::Err.heading(&format!("Changes to {name}"));
    print_changes(&changes, Stream::Err);
    consent::confirm_widening(&rules, &format!("Roll {name} back?"), consent)?;
    let restored = previous.restore(user, &current)?;
    audit::record_entry(user, "rollback", &restored);
    ui::say(&format!(
        "{}.",
        format!("Rolled {name} back to {}", restored.version).trim_end_matches(" to ")
    ));
    DONE
}

pub(super) fn verify(user: &UserContext, Filter { name, format }: Filter) -> Outcome {
    let results = stockade_install::verify(user, name.as_deref())?;
    let is_intact = results.iter().all(|result| result.status != Integrity::Drift);
    if format.json {
        ui::json(&json!({ "ok": is_intact, "addons": results }));
        return passed(is_intact);
    }
    let width = results.iter().map(|result| result.name.len()).max().unwrap_or(0);
    for result in &results {
        let (status, note) = match result.status {
            Integrity::Intact => (Tone::Good.cell("ok"), ""),
            Integrity::Drift => (Tone::Bad.cell("DRIFT"), ""),
            Integrity::Missing => {
                (Tone::Warning.cell("missing"), "its entry is gone from the config")
            }
            Integrity::Unpinned => (Tone::Warning.cell("unpinned"), "no install is on record"),
        };
        let mut table = Table::default();
        table.row([format!("{:width$}", result.name).into(), status, Tone::Quiet.cell(note)]);
        table.print(Stream::Out);
        print_changes(&result.changes, Stream::Out);
    }
    if results.is_empty() {
        ui::say("No addon is installed.");
    } else if !is_intact {
        ui::hint(
            "undo the change, or add the addon again, with all its flags, to approve it afresh",
        );
    }
    passed(is_intact)
}

pub(super) fn print_changes(changes: &[Change], stream: Stream) {
    // Only lists of files and packages are ever cut short, never a grant or a tool.
    const MOST_LISTED: usize = 60;
    let mut table = Table::indented();
    for part in changes.chunk_by(|a, b| a.part == b.part) {
        let shown =
            if ["code", "dependencies"].contains(&part[0].part) { MOST_LISTED } else { usize::MAX };
        let lines = part.iter().take(shown).map(|Change { what, old, new, .. }| match (old, new) {
            (Some(old), Some(new)) => Tone::Warning.cell(format!("~ {what}: {old} -> {new}")),
            (None, new) => {
                Tone::Good.cell(format!("+ {what}: {}", new.as_deref().unwrap_or_default()))
            }
            (old, None) => {
                Tone::Bad.cell(format!("- {what}: {}", old.as_deref().unwrap_or_default()))
            }
        });
        let more = (part.len() > shown)
            .then(|| format!("and {} more; --json lists all", part.len() - shown).into());
        table.field(part[0].part, lines.chain(more));
    }
    table.print(stream);
}
