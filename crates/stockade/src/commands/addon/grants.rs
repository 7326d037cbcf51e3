//! `stockade addon allow`, `disallow` and `why`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use serde_json::json;
use stockade_install::Regrant;
use stockade_launch::{UserContext, typed_grants};
use stockade_permissions::Grants;
use stockade_permissions::denial::{self, Denial};
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::hosts::HostRule;
use stockade_types::template;

use super::installed_entry;
use crate::args::{Consent, Format, addon};
use crate::commands::{choice, secret};
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Stream};
use crate::{audit, consent};

pub(super) fn allow(user: &UserContext, args: &addon::Regrant) -> Outcome {
    let rules = user.store.rules()?;
    let server = installed_entry(user, &rules.config, &args.name)?;
    let grants = some(args.grants.grants(user, &rules)?)?;
    choice::warn_of_idle_hosts(&server, &args.grants);
    let regrant = offer(user, server, grants)?;
    if regrant.new != regrant.old {
        consent::confirm_widening(&rules, &format!("Grant that to {}?", args.name), args.consent)?;
        secret::ask_for_missing(user, &regrant.new)?;
    }
    finish(user, &regrant, args.format)
}

fn some(grants: Grants) -> Result<Grants, Failure> {
    let hint = "name one, such as --allow-read PATH or --allow-host HOST";
    Some(grants)
        .filter(|grants| !grants.is_empty())
        .ok_or_else(|| Failure::usage("no grant was named", hint))
}

/// Checks a widening against the rules, and shows it.
fn offer(user: &UserContext, server: ServerEntry, grants: Grants) -> Result<Regrant, Failure> {
    let (rules, name) = (user.store.rules()?, server.name.clone());
    if grants.has_more_than_secrets() && server.transport.is_remote() {
        return Err(Failure::new(
            format!("{name} is remote, and has no sandbox to widen"),
            "it takes only --secret",
        ));
    }
    let (regrant, preview) = Regrant::allowing(user, &rules, server, grants)?;
    if regrant.old.capabilities.is_none() && regrant.new.capabilities.is_some() {
        ui::warn(&format!("{name} has no [capabilities] so far, and will get these grants alone"));
    }
    consent::print_grants(user, &format!("{name} would gain"), &beyond(&regrant.new, &regrant.old));
    consent::print_findings(&preview.findings, Stream::Err);
    Ok(regrant)
}

fn beyond(server: &ServerEntry, other: &ServerEntry) -> Grants {
    let mut grants = server.grants();
    grants.remove(&other.grants());
    grants
}

fn finish(user: &UserContext, regrant: &Regrant, format: Format) -> Outcome {
    let Regrant { old, new, .. } = regrant;
    let ServerEntry { name, capabilities, secrets, .. } = new;
    let entry = json!({ "addon": name, "capabilities": capabilities, "secrets": secrets });
    if new != old {
        regrant.commit(user)?;
        audit::record(user, "grant", &entry);
    }
    match format.json {
        true => ui::json(&entry),
        false if new == old => ui::say(&format!("{name} has that already.")),
        false => ui::say(&format!("Changed the grants of {name}. They hold from its next call.")),
    }
    DONE
}

pub(super) fn disallow(user: &UserContext, args: &addon::Regrant) -> Outcome {
    let server = installed_entry(user, &user.store.config()?, &args.name)?;
    let (has, typed) = (server.grants(), &args.grants);
    // A path may be gone by now, and may be stored in another spelling.
    let as_stored = |typed: &[PathBuf], stored: &[String]| -> Vec<String> {
        let find = |typed: &PathBuf| {
            let real = file::resolve(&user.directory.join(user.expand_home(typed)));
            let is_it = |stored: &&String| {
                let shown = template::display(stored);
                *typed == *shown
                    || !shown.starts_with('{') && file::resolve(&user.expand_home(shown)) == real
            };
            stored.iter().find(is_it).cloned().unwrap_or_else(|| typed.display().to_string())
        };
        typed.iter().map(find).collect()
    };
    let mut grants = some(Grants {
        read: as_stored(&typed.allow_read, &has.read),
        write: as_stored(&typed.allow_write, &has.write),
        ..typed.without_paths()?
    })?;
    // A bare name means each of its bindings.
    grants.secrets = Vec::from_iter(grants.secrets.iter().flat_map(|named| {
        let bound = has.secrets.iter().filter(|own| own.name == named.name && named.host.is_none());
        Some(Vec::from_iter(bound.cloned()))
            .filter(|all| !all.is_empty())
            .unwrap_or(vec![named.clone()])
    }));
    let mut missing = grants.clone();
    missing.remove(&has);
    if !missing.is_empty() {
        let own = if has.is_empty() { "no grant".to_owned() } else { denial::command(None, &has) };
        let message = format!("{} does not have {}", args.name, denial::command(None, &missing));
        return Err(Failure::new(message, format!("nothing was changed; it has {own}")));
    }
    let regrant = Regrant::disallowing(server, grants);
    let lost = beyond(&regrant.old, &regrant.new);
    consent::print_grants(user, &format!("{} loses", args.name), &lost);
    let none = Grants::default;
    let each = (lost.read.into_iter().map(|path| Grants { read: vec![path], ..none() }))
        .chain(lost.write.into_iter().map(|path| Grants { write: vec![path], ..none() }))
        .chain(lost.hosts.into_iter().map(|rule| Grants { hosts: vec![rule], ..none() }));
    for one in each.filter(|one| is_covered(user, &regrant.new, one)) {
        let (one, rest) =
            (denial::command(None, &one), denial::command(None, &regrant.new.grants()));
        ui::warn(&format!("{one} is still part of what it keeps: {rest}"));
    }
    finish(user, &regrant, args.format)
}

pub(super) fn why(user: &UserContext, name: &str, format: Format) -> Outcome {
    let entry = || installed_entry(user, &user.store.config()?, name);
    let (server, mut denials) = (entry()?, Vec::new());
    denials.extend(
        user.store
            .denials(&server.name)?
            .into_iter()
            .filter(|one| !is_covered(user, &server, &one.grants)),
    );
    if format.json {
        let row = |Denial { what, grants, is_warning }: &Denial| {
            let command = (!grants.is_empty()).then(|| denial::command(Some(name), grants));
            json!({ "what": what, "warning": is_warning, "command": command })
        };
        ui::json(&json!({ "addon": name, "denials": Vec::from_iter(denials.iter().map(row)) }));
        return DONE;
    }
    if denials.is_empty() {
        ui::say(&format!("No denial of {name} is on record."));
    }
    if !server.explain || !user.store.config()?.gateway.explain {
        ui::hint("paths are not observed, since `explain = false`");
    }
    let mut proposals: Vec<&Denial> = Vec::new();
    for denial @ Denial { what, grants, is_warning } in &denials {
        ui::say(&format!("{}{name} {what}", if *is_warning { "warning: " } else { "" }));
        if !grants.is_empty() && proposals.iter().all(|earlier| earlier.grants != *grants) {
            ui::say(&format!("  {}", denial::command(Some(name), grants)));
            proposals.push(denial);
        }
    }
    for denial in proposals.into_iter().filter(|_| std::io::stdin().is_terminal()) {
        let server = entry()?;
        if is_covered(user, &server, &denial.grants) {
            continue;
        }
        ui::status("");
        match as_typed(user, &denial.grants).and_then(|grants| offer(user, server, grants)) {
            Ok(regrant)
                if ui::confirm(
                    &format!("Grant that to {name}?"),
                    Consent::default(),
                    &Default::default(),
                )
                .is_ok() =>
            {
                finish(user, &regrant, format)?;
            }
            Ok(_) => {}
            Err(failure) => ui::warn(failure.message()),
        }
    }
    DONE
}

/// The addon has had time to put a link where the path was.
fn as_typed(user: &UserContext, grants: &Grants) -> Result<Grants, Failure> {
    let paths = |stored: &[String]| {
        Vec::from_iter(stored.iter().map(|path| template::display(path).into()))
    };
    let Grants { read, write, .. } =
        typed_grants(user, &user.store.rules()?, &paths(&grants.read), &paths(&grants.write))?;
    Ok(Grants { read, write, ..grants.clone() })
}

/// Whether it has these paths and hosts, by name or within a wider grant.
fn is_covered(user: &UserContext, server: &ServerEntry, grants: &Grants) -> bool {
    let (has, real) =
        (server.grants(), |stored: &String| user.expand_path(stored, Path::new("/nowhere")));
    let is_among =
        |path, granted: &[String]| granted.iter().any(|own| real(path).starts_with(real(own)));
    !grants.is_empty()
        && grants.write.iter().all(|path| is_among(path, &has.write))
        && grants.read.iter().all(|path| is_among(path, &has.read) || is_among(path, &has.write))
        && grants.hosts.iter().all(|rule| {
            has.network
                || has
                    .hosts
                    .iter()
                    .any(|own| own == rule || *own != HostRule::Public && own.covers(rule))
        })
}
