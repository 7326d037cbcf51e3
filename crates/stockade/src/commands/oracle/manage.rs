//! `stockade oracle search`, `install`, `update`, `verify` and `remove`

use serde_json::json;
use stockade_diagnostics::{explain, text};
use stockade_install::marketplace::{Offer, kept_index, remove_oracle, verify_oracle};
use stockade_launch::UserContext;
use stockade_launch::oracle::Origin;
use stockade_manifest::marketplace::Marketplace;
use stockade_manifest::marketplace::index::{Index, Listing};
use stockade_manifest::oracle::{Change, parse_version};
use stockade_policy::rules::Rules;
use stockade_store::InstalledOracle;

use crate::args::{Consent, Format};
use crate::commands::marketplace::{chosen, refresh};
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::ui::{self, Stream, Table, Tone};
use crate::{audit, consent, locked};

/// `[MARKETPLACE/]NAME[@VERSION]`
fn split(typed: &str) -> (Option<&str>, &str, Option<&str>) {
    let (from, rest) =
        typed.split_once('/').map_or((None, typed), |(from, rest)| (Some(from), rest));
    let (name, version) = rest
        .split_once('@')
        .map_or((rest, None), |(name, version)| (name, Some(version.trim_start_matches('v'))));
    (from, name, version)
}

/// The installed oracle of that name, or all.
fn installed(user: &UserContext, typed: Option<&str>) -> Result<Vec<InstalledOracle>, Failure> {
    let (mut all, wanted) = (user.store.installed_oracles()?, typed.map(split));
    all.retain(|oracle| {
        wanted.is_none_or(|(from, name, _)| {
            name == oracle.name && from.is_none_or(|from| from == oracle.marketplace)
        })
    });
    let name = typed.map(|typed| typed.split('@').next().unwrap_or(typed));
    match name.filter(|_| all.is_empty()) {
        Some(name) if locked::catalog(user).is_bundled(name) => Err(Failure::new(
            format!("`{name}` is part of Stockade"),
            format!("`stockade addon revoke oracle:{name}` stops it"),
        )),
        Some(name) => Err(Failure::new(
            format!("no installed oracle is named `{name}`"),
            "`stockade oracle list` shows them",
        )),
        None => Ok(all),
    }
}

pub(super) fn search(user: &UserContext, wanted: &str, format: Format) -> Outcome {
    let (rules, installed, catalog) =
        (user.store.rules()?, user.store.installed_oracles()?, locked::catalog(user));
    let words: Vec<_> = wanted.split_whitespace().map(str::to_lowercase).collect();
    let is_wanted = |text: &str| words.iter().all(|word| text.to_lowercase().contains(word));
    let mut found = Vec::new();
    for (manifest, _) in catalog.list()?.into_iter().filter(|(_, origin)| origin.is_official()) {
        let is_found = is_wanted(&format!("{} {}", manifest.name, manifest.meaning.question));
        found.extend(is_found.then(|| {
            (manifest.name, manifest.version.clone(), "official", Some(manifest.version))
        }));
    }
    for from in &rules.config.marketplaces {
        let index = refresh(user, from).map(Some).or_else(|error| {
            ui::warn(&format!("showing the last index that was verified: {}", explain(&error)));
            kept_index(user, &from.name)
        })?;
        for listing in index
            .iter()
            .flat_map(|index| &index.plugins)
            .filter(|one| is_wanted(&one.name) && !catalog.is_bundled(&one.name))
        {
            let own = installed
                .iter()
                .find(|one| one.name == listing.name && one.marketplace == from.name);
            let newest = listing.newest().map(|release| release.version.clone());
            found.extend(newest.map(|version| {
                (listing.name.clone(), version, &*from.name, own.map(|own| own.version.clone()))
            }));
        }
    }
    let (mut table, mut rows) =
        (Table::with_header(&["ORACLE", "VERSION", "FROM", "INSTALLED"]), Vec::new());
    for (name, version, from, own) in found {
        rows.push(json!({ "name": name, "version": version, "marketplace": from, "official": from == "official", "installed": own }));
        let from = if from == "official" {
            "bundled".into()
        } else {
            Tone::Warning.cell(format!("{from} (unofficial)"))
        };
        table.row([name.into(), version.into(), from, own.unwrap_or_default().into()]);
    }
    match format.json {
        true => ui::json(&json!({ "oracles": rows })),
        false if rows.is_empty() => ui::status("No oracle matches."),
        false => table.print(Stream::Out),
    }
    DONE
}

pub(super) fn install(user: &UserContext, typed: &str, consent: Consent) -> Outcome {
    let (rules, (from, name, version)) = (&user.store.rules()?, split(typed));
    consent::check_yes(rules, consent)?;
    if from.is_none_or(|from| from == "official") && locked::catalog(user).is_bundled(name) {
        ui::say(&format!("{name} is part of Stockade, and needs no install."));
        return DONE;
    }
    let mut indexes = Vec::new();
    for one in chosen(rules, from)? {
        let has_it = || {
            kept_index(user, &one.name)
                .is_ok_and(|kept| kept.is_some_and(|kept| kept.listing(name).is_some()))
        };
        match refresh(user, one) {
            Ok(index) => indexes.push((one, index)),
            Err(error) if from.is_some() || has_it() => return Err(error.into()),
            Err(error) => ui::warn(&explain(&error)),
        }
    }
    let offering: Vec<_> =
        indexes.iter().filter_map(|(from, index)| Some((*from, index.listing(name)?))).collect();
    match offering[..] {
        [(from, listing)] => accept(user, rules, (from, listing, version), consent),
        [] => {
            let names = indexes
                .iter()
                .flat_map(|(_, index)| &index.plugins)
                .map(|listing| listing.name.as_str());
            let hint = text::closest(name, names).map(|other| format!("did you mean `{other}`?"));
            Err(Failure::new(
                format!("no marketplace offers `{name}`"),
                hint.unwrap_or("`stockade oracle search` lists them".into()),
            ))
        }
        [(first, _), ..] => Err(Failure::new(
            format!("{} offer `{name}`", ui::count(offering.len(), "marketplace")),
            format!("choose one, as in `{}/{name}`", first.name),
        )),
    }
}

fn accept(
    user: &UserContext,
    rules: &Rules,
    (from, listing, version): (&Marketplace, &Listing, Option<&str>),
    consent: Consent,
) -> Outcome {
    let under = (user, rules, &locked::catalog(user));
    let offer = Offer::of(under, from, listing, version)?;
    let (entry, is_update) = (offer.entry.clone(), offer.replaces.is_some());
    let InstalledOracle { name, version, .. } = &entry;
    if offer.replaces.as_ref() == Some(&entry) && verify_oracle(under, &entry).is_ok() {
        ui::say(&format!("{name} {version} is already installed."));
        return DONE;
    }
    super::show::screen(
        user,
        &offer.manifest,
        &Origin::Marketplace(from.name.clone()),
        Stream::Err,
    );
    match (&offer.changes, &offer.replaces) {
        (Some(changes), Some(old)) if !changes.is_empty() => {
            show_changes(changes, &old.version, version);
            ui::confirm_by_name(name, "accept that it now asks this")?;
        }
        (None, _) => {
            ui::warn(
                "the installed manifest has been altered, so this one cannot be compared with it",
            );
            ui::confirm_by_name(name, "accept this question")?;
        }
        (_, old) => {
            let replacing =
                old.as_ref().map(|old| format!(" in place of {}", old.version)).unwrap_or_default();
            consent::confirm_widening(
                rules,
                &format!("Install {name} {version}{replacing}?"),
                consent,
            )?;
        }
    }
    offer.install(user)?;
    let record = json!({
        "addon": name, "kind": "oracle", "version": version, "source": from.name,
        "manifest_sha256": entry.manifest_sha256, "binary_sha256": entry.binary_sha256,
    });
    audit::record(user, if is_update { "update" } else { "install" }, &record);
    ui::say(&format!("Installed {name} {version}."));
    DONE
}

fn show_changes(changes: &[Change], old_version: &str, new_version: &str) {
    let mut table = Table::indented();
    Stream::Err.heading("What it asks has changed");
    for Change { key, old, new } in changes {
        table.row([Tone::Quiet.cell(key), old_version.into(), old.into()]);
        table.row(["".into(), new_version.into(), Tone::Warning.cell(new)]);
    }
    table.print(Stream::Err);
}

pub(super) fn update(user: &UserContext, typed: Option<&str>, consent: Consent) -> Outcome {
    let (rules, all, version) =
        (&user.store.rules()?, installed(user, typed)?, typed.and_then(|typed| split(typed).2));
    consent::check_yes(rules, consent)?;
    if all.is_empty() {
        ui::say("No oracle is installed from a marketplace.");
    }
    let mut indexes = std::collections::BTreeMap::<&str, Index>::new();
    let mut all_passed = true;
    for oracle in &all {
        let updated = chosen(rules, Some(&oracle.marketplace)).and_then(|from| {
            let index =
                indexes.remove(&*oracle.marketplace).map_or_else(|| refresh(user, from[0]), Ok)?;
            update_one(
                user,
                rules,
                (from[0], indexes.entry(&oracle.marketplace).or_insert(index), version),
                oracle,
                consent,
            )
        });
        all_passed &= updated.map_err(|failure| failure.about(&oracle.name).report()).is_ok();
    }
    passed(all_passed)
}

fn update_one(
    user: &UserContext,
    rules: &Rules,
    (from, index, version): (&Marketplace, &Index, Option<&str>),
    old: &InstalledOracle,
    consent: Consent,
) -> Outcome {
    let InstalledOracle { name, version: own, .. } = old;
    let listing = index.listing(name).ok_or_else(|| {
        Failure::new(
            "its marketplace no longer offers it",
            format!("run `stockade oracle remove {name}`"),
        )
    })?;
    let is_newer = |other: &str| parse_version(other).ok() > parse_version(own).ok();
    if version.is_some()
        || index.is_yanked(name, own)
        || listing.newest().is_some_and(|newest| is_newer(&newest.version))
    {
        return accept(user, rules, (from, listing, version), consent);
    }
    ui::say(&format!("{name} {own} is up to date."));
    DONE
}

pub(super) fn verify(user: &UserContext, name: Option<&str>, format: Format) -> Outcome {
    let (rules, catalog, wanted) =
        (&user.store.rules()?, &locked::catalog(user), installed(user, name)?);
    for from in rules
        .config
        .marketplaces
        .iter()
        .filter(|from| wanted.iter().any(|one| one.marketplace == from.name))
    {
        refresh(user, from)
            .err()
            .inspect(|error| ui::warn(&format!("a yank may have been missed: {}", explain(error))));
    }
    let (mut table, mut rows) = (Table::default(), Vec::new());
    for oracle in installed(user, name)? {
        let error =
            verify_oracle((user, rules, catalog), &oracle).err().map(|error| explain(&error));
        let verdict = error.as_ref().map_or(Tone::Good.cell("ok"), |why| Tone::Bad.cell(why));
        rows.push(json!({ "name": oracle.name, "version": oracle.version, "ok": error.is_none(), "error": error }));
        table.row([oracle.name.into(), oracle.version.into(), verdict]);
    }
    let all_passed = rows.iter().all(|row| row["ok"] == true);
    match format.json {
        true => ui::json(&json!({ "ok": all_passed, "oracles": rows })),
        false if rows.is_empty() => ui::say("No oracle is installed from a marketplace."),
        false => table.print(Stream::Out),
    }
    passed(all_passed)
}

pub(super) fn remove(user: &UserContext, typed: &str, consent: Consent) -> Outcome {
    for InstalledOracle { name, version, .. } in installed(user, Some(typed))? {
        if split(typed).2.is_some_and(|named| named != version) {
            return Err(Failure::new(
                format!("the installed version is {version}"),
                "name that one, or none",
            ));
        }
        ui::confirm(&format!("Remove {name} {version}?"), consent, &Default::default())?;
        remove_oracle(user, &name)?;
        audit::record(
            user,
            "remove",
            &json!({ "addon": name, "kind": "oracle", "version": version }),
        );
        ui::say(&format!("Removed {name}."));
    }
    DONE
}
