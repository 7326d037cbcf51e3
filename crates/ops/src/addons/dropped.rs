//! What an installed addon loses when its name is added again. A screen of the new entry cannot show
//! what is missing from it.

use std::collections::BTreeMap;

use stockade_diagnostics::text;
use stockade_install::{Candidate, Download};
use stockade_manifest::runner::PackageOptions;
use stockade_permissions::limits::DEFAULT_PROCESSES;
use stockade_permissions::{Grants, denial};
use stockade_policy::server::ServerEntry;
use stockade_redact::secrets_in_arguments;
use stockade_store::Receipt;
use stockade_types::template;

use super::masking::mask_text;

/// What the addon had and would no longer have, one kind of thing a line.
pub(super) fn dropped(previous: &ServerEntry, next: &ServerEntry) -> Vec<String> {
    let mut lines = dropped_grants(previous, next);
    let old = previous.transport.keys();
    let new = next.transport.keys();
    // A download fills these in, so the new entry will have its own.
    let is_installs_own = |text: &str| previous.code.iter().any(|folder| text.contains(folder));

    let mut variables = old.stdio.env.clone();
    variables.retain(|name, value| {
        !is_installs_own(value) && !next.secrets.iter().any(|secret| secret.name == *name)
    });
    lines.extend(dropped_values("variable", &variables, &new.stdio.env));
    lines.extend(dropped_values("header", &old.http.headers, &new.http.headers));

    let secret_arguments: Vec<_> = secrets_in_arguments(&old.stdio.args).collect();
    let mut arguments = Vec::new();
    for argument in &old.stdio.args {
        if new.stdio.args.contains(argument) || is_installs_own(argument) {
            continue;
        }
        let shown = match secret_arguments.iter().find(|secret| argument.ends_with(*secret)) {
            Some(secret) => format!("{}...", &argument[..argument.len() - secret.len()]),
            None => mask_text(&template::display(argument)),
        };
        arguments.push(shown);
    }
    if !arguments.is_empty() {
        let words = text::command_line(arguments.iter().map(String::as_str));
        lines.push(format!("the arguments {words}"));
    }

    if let Some(folder) = &old.stdio.cwd
        && old.stdio.cwd != new.stdio.cwd
        && !is_installs_own(folder)
    {
        lines.push(format!("its starting folder, {}", template::display(folder)));
    }
    if let Some(file) = &old.http.ca_file
        && old.http.ca_file != new.http.ca_file
    {
        lines.push(format!("its trust in {file}"));
    }
    if let Some(file) = &previous.env_file
        && previous.env_file != next.env_file
    {
        lines.push(format!("the variables in {}", template::display(file)));
    }
    if previous.allow_sampling && !next.allow_sampling {
        lines.push("--allow-sampling".to_owned());
    }
    if !previous.redact && next.redact {
        lines.push("`redact = false`".to_owned());
    }
    if !previous.pin_tools && next.pin_tools {
        lines.push("`pin_tools = false`".to_owned());
    }
    lines
}

/// What the user chose for the previous install, which its entry does not show.
pub(super) fn dropped_with_install(receipt: &Receipt, candidate: &Candidate) -> Vec<String> {
    let (new, bins) = match &candidate.download {
        Some(Download::Package(download)) => (download.options.clone(), &download.bins[..]),
        _ => (PackageOptions::default(), &[][..]),
    };
    let old = &receipt.additions.package;
    let mut flags = Vec::new();
    for requirement in old.with.iter().filter(|requirement| !new.with.contains(requirement)) {
        flags.extend(["--with".to_owned(), mask_text(requirement)]);
    }
    if let Some(python) = old.python.as_ref().filter(|_| old.python != new.python) {
        flags.extend(["--python".to_owned(), python.clone()]);
    }
    if let Some(bin) = receipt.additions.bin.as_ref().filter(|bin| !bins.contains(bin)) {
        flags.extend(["--bin".to_owned(), bin.clone()]);
    }
    // A runner's flag may hold a login, so only its name is given.
    for flag in old.flags.iter().filter(|flag| !new.flags.contains(flag)) {
        flags.extend(flag.split('=').next().map(str::to_owned));
    }

    let mut lines = Vec::new();
    if !flags.is_empty() {
        let flags = text::command_line(flags.iter().map(String::as_str));
        lines.push(format!("the install options {flags}"));
    }
    if let Some(folder) = old.folder.as_ref().filter(|_| old.folder != new.folder) {
        lines.push(format!("the package manager's settings in {}", folder.display()));
    }
    if let Some(earlier) = receipt.replaced_entry() {
        lines.push(format!("the way back to the earlier version {}", earlier.version));
    }
    lines
}

fn dropped_grants(previous: &ServerEntry, next: &ServerEntry) -> Vec<String> {
    let mut lost = Grants { protect: Vec::new(), ..previous.grants() };
    let kept = next.grants();
    lost.remove(&kept);
    lost.read.retain(|path| !kept.write.contains(path));
    if kept.network {
        lost.hosts.clear();
    }
    let secrets: Vec<_> = lost.secrets.drain(..).map(|secret| secret.to_string()).collect();

    let mut lines = Vec::new();
    if !lost.is_empty() {
        lines.push(format!("the grants {}", denial::command(None, &lost)));
    }
    if !secrets.is_empty() {
        lines.push(format!("the secrets {}, whose values stay stored", secrets.join(", ")));
    }
    lines
}

/// Only names are given, since a value may be a secret.
fn dropped_values(
    kind: &str,
    old: &BTreeMap<String, String>,
    new: &BTreeMap<String, String>,
) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, value) in old {
        match new.get(name) {
            None => lines.push(format!("the {kind} {name}")),
            Some(other) if other != value => lines.push(format!("the old value of {name}")),
            Some(_) => {}
        }
    }
    lines
}

/// What the new entry no longer holds the addon to.
pub(super) fn lifted_restrictions(previous: &ServerEntry, next: &ServerEntry) -> Vec<String> {
    let mut old = previous.declared_permissions().unwrap_or_default();
    let new = next.declared_permissions().unwrap_or_default();
    let mut lifted = Vec::new();
    old.protect.retain(|path| !new.protect.contains(path));
    if !old.protect.is_empty() {
        let paths: Vec<_> = old.protect.iter().map(|path| template::display(path)).collect();
        lifted.push(format!("the protection of {}", paths.join(", ")));
    }
    if let Some(size) = old.total_memory
        && new.total_memory.is_none_or(|new_size| new_size > size)
    {
        lifted.push(format!("the limit of {size} of memory"));
    }
    if let Some(count) = old.processes
        && new.processes.unwrap_or(DEFAULT_PROCESSES) > count
    {
        lifted.push(format!("the limit of {count} processes"));
    }
    if let Some(size) = old.memory
        && new.memory.is_none_or(|new_size| new_size > size)
    {
        lifted.push(format!("the limit of {size} of memory for each process"));
    }
    if old.enforce_exec && !new.enforce_exec {
        lifted.push("the list of programs that it may start".to_owned());
    }
    let pin_of = |server: &ServerEntry| server.transport.command().and_then(|command| command.pin);
    if pin_of(previous).is_some() && pin_of(next).is_none() {
        lifted.push("the pin of its command".to_owned());
    }
    lifted
}
