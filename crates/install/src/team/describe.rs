//! Describes an installed addon, so that another person can install the same.

use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_launch::{UserContext, in_own_workspace};
use stockade_permissions::Grants;
use stockade_policy::offer::OfferHashes;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::{Additions, Receipt};
use stockade_types::template;

use super::package::TeamPackage;
use super::places::{Places, stored_form};
use super::programs::{FileHashes, as_requirement, hash_own_files};
use super::scope::folder_served_in;
use super::secrets::ClearSecrets;
use super::settings::TeamSettings;
use super::{TeamAddon, project_folder};
use crate::lockfile::install_folder;
use crate::update::source_of;
use crate::{Error, LockedCode, Request, Source, TeamError};

/// The keys of an approved entry that a table has whole, whatever its manifest says.
const KEYS_OF_TABLE: [&str; 4] = ["capabilities", "secrets", "allow_sampling", "env_file"];

/// An installed addon as a table.
pub struct Described {
    pub addon: TeamAddon,
    /// What the table leaves out of the entry.
    pub clear_secrets: ClearSecrets,
}

/// How a table describes an addon from Stockade's registry.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Listed {
    /// By its package and its whole entry, as `addon export` does.
    SpeltOut,
    /// By its name and what the user added, as a file of format 1 or one written by hand may.
    Named,
}

impl Described {
    /// `project` is the project that the user is in.
    pub fn of(
        user: &UserContext,
        rules: &Rules,
        server: &ServerEntry,
        project: Option<&Path>,
    ) -> Result<Self, Error> {
        Self::new(user, rules, server, project, Listed::SpeltOut)
    }

    /// Describes the addon in the way that `table` does, so that the two can be compared.
    pub fn like(
        table: &TeamAddon,
        user: &UserContext,
        rules: &Rules,
        server: &ServerEntry,
    ) -> Result<Self, Error> {
        let is_named = table.listed_package.is_none() && table.source == server.source;
        let listed = if is_named { Listed::Named } else { Listed::SpeltOut };
        Self::new(user, rules, server, table.places.project.as_deref(), listed)
    }

    fn new(
        user: &UserContext,
        rules: &Rules,
        server: &ServerEntry,
        project: Option<&Path>,
        listed: Listed,
    ) -> Result<Self, Error> {
        let checkout = project.map(|project| own_checkout(user, server, project));
        let places = Places::new(user, checkout.clone());
        let receipt = user.store.nearest_receipt(server)?;
        let mut addon = by_entry(user, rules, server, receipt.as_ref(), places)?;
        if let Some(receipt) = &receipt {
            name_manifest(user, server, receipt, listed, &mut addon)?;
        }
        if let Some(checkout) = &checkout {
            addon.files = hash_own_files(user, server, checkout);
        }
        // In a worktree, a script that is named by a relative path is that worktree's.
        if let Some(worktree) = project.filter(|project| checkout.as_deref() != Some(project)) {
            addon.files.extend(hash_own_files(user, server, worktree));
        }
        addon.definitions = definitions_of(user, server, &addon.places)?;
        let clear_secrets = addon.take_secrets()?;
        Ok(Self { addon, clear_secrets })
    }
}

/// The checkout that the entry's paths lead into. That is `project`, unless the entry has followed
/// the user there from another git worktree.
fn own_checkout(user: &UserContext, server: &ServerEntry, project: &Path) -> PathBuf {
    let Some(served) = folder_served_in(user, server, project) else { return project.to_owned() };
    let own = in_own_workspace(&user.in_folder(&served), server);
    if own.directory == served {
        return project.to_owned();
    }
    project_folder(&own).unwrap_or_else(|| project.to_owned())
}

/// Describes the addon as a bare address, package or program, with the whole entry spelt out.
fn by_entry(
    user: &UserContext,
    rules: &Rules,
    server: &ServerEntry,
    receipt: Option<&Receipt>,
    places: Places,
) -> Result<TeamAddon, Error> {
    let Additions { bin, package: options, .. } = Request::recreating(server, receipt).additions;
    // Every field is named, so that a new key of an entry does not compile until it travels.
    let ServerEntry {
        name: _,
        alias: _,
        version: _,
        source: _,
        enabled: _,
        code: _,
        registry,
        package,
        interpreter,
        transport,
        env_file,
        secrets,
        allow_sampling,
        capabilities,
        // These are in `TeamSettings`.
        timeouts: _,
        workspaces: _,
        explain: _,
        redact: _,
        pin_tools: _,
        labels: _,
        tools: _,
    } = server;
    let keys = transport.keys();
    let source = match (transport.endpoint(), package) {
        (Some(endpoint), _) => Some(endpoint.url.to_string()),
        (None, Some(package)) => Some(package.to_string()),
        (None, None) => git_source(server),
    };
    let is_remote = transport.is_remote();
    let program = |stored: Option<&String>| {
        let stored = stored.filter(|_| source.is_none())?;
        Some(as_requirement(stored, places.project.as_deref()))
    };
    // `addons.sandbox` confines such an entry here, and a colleague may not have that setting.
    let mut capabilities = match capabilities {
        None if !is_remote => rules.addon_capabilities(server),
        declared => declared.clone(),
    };
    // A colleague runs their own interpreter, and needs no grant of this one.
    for stored in keys.stdio.command.iter().chain(interpreter) {
        if let Some(capabilities) = &mut capabilities
            && program(Some(stored)).is_some_and(|written| written != *stored)
        {
            capabilities.remove(&Grants { read: vec![stored.clone()], ..Grants::default() });
        }
    }
    Ok(TeamAddon {
        name: server.served_name().clone(),
        command: program(keys.stdio.command.as_ref()),
        interpreter: program(interpreter.as_ref()),
        binary_sha256: keys.stdio.binary_sha256.filter(|_| !is_remote),
        source: source.as_deref().map(template::literal),
        version: None,
        listed_package: None,
        registry: registry.clone(),
        bin,
        package: TeamPackage::of(user, server, &options)?,
        args: keys.stdio.args,
        cwd: keys.stdio.cwd,
        env_file: env_file.clone(),
        code_folders: code_folders(user, server),
        unset_env: Vec::new(),
        secrets: Vec::new(),
        stored_secrets: secrets.clone(),
        headers: keys.http.headers.into_iter().filter(|_| is_remote).collect(),
        inputs: Vec::new(),
        allow_sampling: *allow_sampling,
        ca_file: keys.http.ca_file.filter(|_| is_remote),
        unconfined: capabilities.is_none() && !is_remote,
        env: keys.stdio.env,
        capabilities,
        settings: TeamSettings::of(server),
        files: FileHashes::new(),
        definitions: None,
        code: LockedCode::of(user, server)?,
        places,
        is_format_1: false,
    })
}

/// Changes the table to name the addon's manifest, if it has one that a colleague needs.
fn name_manifest(
    user: &UserContext,
    server: &ServerEntry,
    receipt: &Receipt,
    listed: Listed,
    addon: &mut TeamAddon,
) -> Result<(), Error> {
    let has_packs = server.registry.is_some();
    match source_of(server)? {
        None | Some(Source::Package(_) | Source::Git(_)) => return Ok(()),
        Some(Source::Registry(_)) if listed == Listed::Named && !was_edited(server, receipt) => {}
        Some(Source::Registry(name)) if server.package.is_some() && !has_packs => {
            addon.source = Some(name);
            addon.version = Some(server.version.clone()).filter(|version| !version.is_empty());
            addon.listed_package.clone_from(&server.package);
            addon.inputs = answers_in(receipt);
            return addon.package.spell_out(user, server);
        }
        // The package does without the file or the listing that led to it.
        Some(_) if server.package.is_some() && !has_packs => {
            return addon.package.spell_out(user, server);
        }
        Some(_) => {}
    }
    if was_edited(server, receipt) {
        return match install_folder(user, server) {
            Some(_) => Err(TeamError::EditedByHand.into()),
            None => Ok(()),
        };
    }

    let additions = &receipt.additions;
    addon.source = server.source.as_deref().map(template::literal);
    addon.version = Some(server.version.clone()).filter(|version| !version.is_empty());
    addon.command = None;
    addon.interpreter = None;
    addon.binary_sha256 = None;
    addon.code_folders.clear();
    addon.bin.clone_from(&additions.bin);
    let first_added = addon.args.len().saturating_sub(additions.args.len());
    addon.args.drain(..first_added);
    addon.cwd.clone_from(&additions.cwd);
    addon.env = additions.env.iter().cloned().collect();
    addon.unset_env.clone_from(&additions.unset_env);
    addon.headers = additions.headers.iter().cloned().collect();
    addon.inputs = answers_in(receipt);
    Ok(())
}

fn answers_in(receipt: &Receipt) -> Vec<String> {
    let inputs = receipt.additions.inputs.iter();
    inputs.map(|(name, value)| format!("{name}={}", template::from_argument(value))).collect()
}

/// Whether the entry says something that neither its manifest nor the user's additions do.
fn was_edited(server: &ServerEntry, receipt: &Receipt) -> bool {
    let wiring = |mut content: Value| {
        if let Some(keys) = content.as_object_mut() {
            keys.retain(|key, _| !KEYS_OF_TABLE.contains(&key.as_str()));
        }
        content
    };
    let approved = receipt.record.approved_content.clone().unwrap_or_default();
    !receipt.is_for(server) && wiring(approved) != wiring(server.approved_content())
}

fn git_source(server: &ServerEntry) -> Option<String> {
    server.source.clone().filter(|source| matches!(Source::parse(source), Ok(Source::Git(_))))
}

/// The folder of a manifest that only led to a package is left out, unless the entry names it.
fn code_folders(user: &UserContext, server: &ServerEntry) -> Vec<String> {
    let keys = server.transport.keys().stdio;
    let is_named = |folder: &String| {
        let mut texts = keys.args.iter().chain(&keys.cwd).chain(keys.env.values());
        texts.any(|text| text.contains(folder))
    };
    let manifest = server.source.as_ref().filter(|_| server.package.is_some());
    let manifest_folder = manifest.and_then(|path| Path::new(path).parent()).map(stored_form);
    let mut folders = server.code.clone();
    folders.retain(|folder| {
        let is_install = user.expand_path(folder, "/".as_ref()).starts_with(user.store.code_root());
        !is_install && (manifest_folder.as_ref() != Some(folder) || is_named(folder))
    });
    folders
}

/// What the addon's own file pinned still counts where the addon has not offered it yet.
fn definitions_of(
    user: &UserContext,
    server: &ServerEntry,
    places: &Places,
) -> Result<Option<OfferHashes>, Error> {
    if !server.pin_tools {
        return Ok(None);
    }
    let store = &user.store;
    let mut definitions = store.applied(&server.name)?.and_then(|applied| applied.definitions);
    let approved = match store.approved_offer(server)? {
        Some(approved) => Some(approved),
        None => store.inherited_offer(server)?,
    };
    if let Some(approved) = approved {
        let hashes = OfferHashes::of(&approved, &places.folders());
        definitions.get_or_insert_default().update_from(&hashes);
    }
    Ok(definitions)
}
