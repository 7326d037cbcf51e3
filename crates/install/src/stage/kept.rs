//! Describes a download whose trial start failed, and takes it up again in a later install.

use std::time::SystemTime;

use serde_json::{Value, json};
use stockade_document::Document;
use stockade_launch::program;
use stockade_launch::runtimes::{find_node, unmet_node_range};
use stockade_policy::server::ServerEntry;
use stockade_store::{FilledValue, KeptDownload, file};
use stockade_types::Sha256Hash;

use super::InstallPlan;
use super::folder::StagingFolder;
use crate::packs::{self, FetchedPack};
use crate::{Context, Download, Error, Lockfile, lockfile};

/// The programs on PATH that an install is made with. A user who changes them after a failure
/// wants a new install.
const INSTALL_TOOLS: [&str; 4] = ["node", "npm", "python3", "uv"];
/// The starts of the names of the package managers' variables.
const SETTING_PREFIXES: [&str; 3] = ["NPM_CONFIG_", "UV_", "PIP_"];

/// An install's folder with all that is in it, and the entry that runs from there.
pub(super) struct Filled {
    pub(super) server: ServerEntry,
    pub(super) folder: StagingFolder,
    pub(super) packs: Vec<FetchedPack>,
    pub(super) description: KeptDownload,
}

/// Describes what has just been downloaded for `plan`, which has turned its entry into `server`.
pub(super) fn describe(
    context: Context<'_>,
    plan: &InstallPlan,
    server: &ServerEntry,
    folder: &StagingFolder,
) -> Result<KeptDownload, Error> {
    let mut filled_in = Vec::new();
    compare("", &json!(plan.server), &json!(server), &mut filled_in);
    Ok(KeptDownload {
        key: key(context, plan)?,
        folder: folder.name(),
        lockfile_hash: lockfile::hash_of(context.user, server)?,
        downloaded_at: SystemTime::now(),
        filled_in,
    })
}

/// Returns the download that a failed trial kept, if it is what `plan` would download and every
/// file is still as its lockfile says.
pub(super) fn reuse(context: Context<'_>, plan: &InstallPlan) -> Option<Filled> {
    let store = &context.user.store;
    let description = store.failed_trial(&plan.server.name)?.download?;
    if description.key != key(context, plan).ok()? {
        return None;
    }
    let server = fill_in(&plan.server, &description.filled_in)?;
    // The user may have installed a Node that fits by now.
    if unmet_node_range(context.user, &server)
        .is_some_and(|range| find_node(context.user, &range).is_some())
    {
        return None;
    }
    let folder = StagingFolder::reopen(store, &server.name, &description.folder)?;
    if lockfile::install_folder(context.user, &server)? != folder.path() {
        return None;
    }

    context.progress.step("Checking the download that the last try kept");
    let lockfile = Lockfile::read(folder.path()).ok()??;
    let is_intact = lockfile::hash_of(context.user, &server).ok()? == description.lockfile_hash
        && lockfile::hash_tree(folder.path()).ok()? == lockfile.files;
    if !is_intact {
        return None;
    }
    let packs = same_packs(context, plan, &lockfile)?;
    Some(Filled { server, folder, packs, description })
}

fn key(context: Context<'_>, plan: &InstallPlan) -> Result<Sha256Hash, Error> {
    let tools = INSTALL_TOOLS
        .map(|tool| program::on_path(context.user, tool).ok().map(|path| file::resolve(&path)));
    let mut parts = vec![format!("{:?} {} {tools:?}", plan.download, context.allow_scripts)];
    if let Some(Download::Package(download)) = &plan.download {
        let mut variables = plan.server.transport.keys().stdio.env;
        variables.retain(|name, _| {
            SETTING_PREFIXES.iter().any(|prefix| name.to_uppercase().starts_with(prefix))
        });
        parts.push(json!([download.options, variables]).to_string());
    }
    parts.push(context.rules.addons().min_release_age.to_string());
    if let Some(lock) = &plan.lock {
        parts.push(json!(lock).to_string());
    }
    if let Some(bundle) = &plan.bundle {
        parts.push(bundle.sha256()?.to_string());
    }
    // These put their folders into the arguments and the variables, wherever a placeholder stands.
    if plan.bundle.is_some() || !plan.dependencies.is_empty() {
        let transport = json!(plan.server.transport);
        parts.push(format!("{:?} {} {transport}", plan.dependencies, context.packs.url));
    }
    Ok(Sha256Hash::of(parts.join("\n")))
}

/// Fetches the small packs of skills again, since their publishers' keys are pinned with the
/// install. `None` unless they are the packs that were unpacked.
fn same_packs(
    context: Context<'_>,
    plan: &InstallPlan,
    lockfile: &Lockfile,
) -> Option<Vec<FetchedPack>> {
    let mut packs = Vec::new();
    for dependency in &plan.dependencies {
        let selection = plan.release_of(dependency).ok()?;
        let fetched = packs::fetch(context, &dependency.name, selection).ok()?;
        let hash = format!("sha256:{}", fetched.sha256);
        if !lockfile.packages.iter().any(|package| package.hashes.contains(&hash)) {
            return None;
        }
        packs.push(fetched);
    }
    Some(packs)
}

/// Lists the values that differ, each as narrowly as it can, so that no secret beside one is kept.
fn compare(pointer: &str, before: &Value, after: &Value, changes: &mut Vec<FilledValue>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(_), Value::Object(members)) => {
            for (name, member) in members {
                let escaped = name.replace('~', "~0").replace('/', "~1");
                compare(&format!("{pointer}/{escaped}"), &before[name], member, changes);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&format!("{pointer}/{index}"), old, new, changes);
            }
        }
        _ => {
            let mut after = after.clone();
            let moved = take_out_earlier_items(before, &mut after);
            let before = Sha256Hash::of(before.to_string());
            changes.push(FilledValue { pointer: pointer.to_owned(), before, after, moved });
        }
    }
}

/// See [`FilledValue::moved`].
fn take_out_earlier_items(before: &Value, after: &mut Value) -> Vec<(usize, usize)> {
    let (Value::Array(old), Value::Array(new)) = (before, after) else { return Vec::new() };
    let mut moved = Vec::new();
    for (to, item) in new.iter_mut().enumerate() {
        if let Some(from) = old.iter().position(|earlier| earlier == item) {
            moved.push((from, to));
            *item = Value::Null;
        }
    }
    moved
}

/// Makes the changes of an earlier download to a new draft. `None` if the draft has another value
/// in one of those places.
fn fill_in(draft: &ServerEntry, changes: &[FilledValue]) -> Option<ServerEntry> {
    let mut entry = json!(draft);
    for FilledValue { pointer, before, after, moved } in changes {
        let (parent, name) = pointer.rsplit_once('/')?;
        if let Some(members) = entry.pointer_mut(parent)?.as_object_mut() {
            members.entry(name.replace("~1", "/").replace("~0", "~")).or_insert(Value::Null);
        }
        let value = entry.pointer_mut(pointer)?;
        if Sha256Hash::of(value.to_string()) != *before {
            return None;
        }
        let earlier = std::mem::replace(value, after.clone());
        for (from, to) in moved {
            value.get_mut(to)?.clone_from(earlier.get(from)?);
        }
    }
    let document = Document::json(entry.to_string().as_bytes()).ok()?;
    ServerEntry::read(document.root()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(command: &str, args: &[&str]) -> ServerEntry {
        let entry = json!({ "name": "demo", "command": command, "args": args }).to_string();
        ServerEntry::read(Document::json(entry.as_bytes()).unwrap().root()).unwrap()
    }

    #[test]
    fn arguments_that_a_download_has_shifted_come_back_without_being_recorded() {
        let draft = entry("uv", &["run", "server.py", "--api-key", "hunter2"]);
        let installed = entry("/code/python", &["/code/server.py", "--api-key", "hunter2"]);
        let mut changes = Vec::new();
        compare("", &json!(draft), &json!(installed), &mut changes);

        assert!(!json!(changes).to_string().contains("hunter2"));
        assert_eq!(json!(fill_in(&draft, &changes)), json!(installed));
        assert!(fill_in(&entry("uv", &["run", "other.py"]), &changes).is_none());
    }
}
