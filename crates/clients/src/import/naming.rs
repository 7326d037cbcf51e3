//! Chooses the name of the addon that an entry becomes.

use std::path::{Path, PathBuf};

use stockade_install::{name_for_project, project_entry};
use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_types::{AddonName, slug};

use crate::{ClientEntry, ConfigFile, Error, Sharing};

/// This leaves room for a suffix within the length of an addon's name.
const MAX_STEM_LENGTH: usize = 40;

pub(super) struct Names {
    pub(super) addon: AddonName,
    pub(super) alias: Option<AddonName>,
}

/// Gives out the names of one import.
pub(super) struct Namer<'a> {
    user: &'a UserContext,
    config: &'a Config,
    /// The names of the planned addons.
    planned: Vec<AddonName>,
    /// The names that the planned addons have in a lock, each with the lock's folder.
    in_locks: Vec<(PathBuf, AddonName)>,
    plugins: Vec<String>,
}

impl<'a> Namer<'a> {
    pub(super) fn new(user: &'a UserContext, config: &'a Config) -> Result<Self, Error> {
        let plugins = user.store.approvals()?.keys().map(|plugin| slug(plugin)).collect();
        Ok(Self { user, config, planned: Vec::new(), in_locks: Vec::new(), plugins })
    }

    /// Names a server that nobody else will know of, after its project or else its client.
    pub(super) fn private(&mut self, entry: &ClientEntry) -> Names {
        let addon = first_free(entry, entry.project.as_deref(), |name| {
            let mut entries = self.config.gateway.entries.iter();
            let is_taken = entries
                .any(|one| one.name == *name || one.served_name() == name.as_str())
                || self.planned.contains(name)
                || self.in_locks.iter().any(|(_, served)| served == name)
                || self.plugins.iter().any(|plugin| plugin == name);
            !is_taken && !self.has_data(name)
        });
        self.planned.push(addon.clone());
        Names { addon, alias: None }
    }

    /// Names a project's server so that its served name depends on the repository alone. `None`
    /// unless one of the entries is in a project's file that git has or would add.
    pub(super) fn in_repository(
        &mut self,
        entries: &[ClientEntry],
    ) -> Result<Option<Names>, Error> {
        let user = self.user;
        let is_in_repository = |entry: &&ClientEntry| {
            entry.file.project.is_some() && Sharing::of(user, &entry.file) != Sharing::Private
        };
        let Some(entry) = entries.iter().find(is_in_repository) else { return Ok(None) };
        let Some(root) = entry.file.lock_folder(user) else { return Ok(None) };

        let asked_for = self.asked_for_in(entry.project.as_deref().unwrap_or(&root));
        // The root's own name differs from one clone to the next.
        let subfolder = entry.project.as_deref().filter(|project| *project != root);
        let served = first_free(entry, subfolder, |name| {
            !self.in_locks.contains(&(root.clone(), name.clone()))
                && !asked_for.iter().any(|asked| asked == name)
                && project_entry(user, self.config, &root, name).is_none()
        });

        let addon = loop {
            let name = name_for_project(user, self.config, &served, &root, &self.planned)
                .map_err(|error| Error::Naming(error.into()))?;
            self.planned.push(name.clone());
            if !self.has_data(&name) {
                break name;
            }
        };
        self.in_locks.push((root, served.clone()));
        Ok(Some(Names { alias: (addon != served).then_some(served), addon }))
    }

    /// The addons that the project's entries ask for already, which may not be installed here.
    fn asked_for_in(&self, project: &Path) -> Vec<String> {
        let files = ConfigFile::all(&self.user.in_folder(project), None);
        let entries = files.iter().flat_map(|file| file.entries().unwrap_or_default());
        let of_project = entries.filter(|entry| entry.project.as_deref() == Some(project));
        of_project.filter_map(|entry| entry.addon().map(str::to_owned)).collect()
    }

    /// A name is not free while a removed addon's data is there, because the new addon would get it.
    fn has_data(&self, name: &AddonName) -> bool {
        self.user.store.addon_home(name).exists()
    }
}

/// Returns the first free name among `NAME`, `NAME-FOLDER` or else `NAME-CLIENT`, `NAME-2`, `NAME-3`
/// and so on.
fn first_free(
    entry: &ClientEntry,
    folder: Option<&Path>,
    is_free: impl Fn(&AddonName) -> bool,
) -> AddonName {
    let stem = stem_of(&entry.name);
    let qualifier = match folder.and_then(Path::file_name) {
        Some(folder) => folder.to_string_lossy(),
        None => entry.file.client.name().into(),
    };
    let if_free = |name: &str| name.parse().ok().filter(&is_free);
    for name in [stem.clone(), slug(&format!("{stem}-{qualifier}"))] {
        if let Some(name) = if_free(&name) {
            return name;
        }
    }
    let mut number = 2;
    loop {
        if let Some(name) = if_free(&format!("{stem}-{number}")) {
            return name;
        }
        number += 1;
    }
}

/// Makes a slug of an entry's name, which may be any text.
fn stem_of(entry_name: &str) -> String {
    let is_combining_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let plain: String = entry_name
        .to_lowercase()
        .chars()
        .filter(|c| !is_combining_accent(c))
        .map(without_accent)
        .take(MAX_STEM_LENGTH)
        .collect();
    let stem = slug(&plain);
    if stem.is_empty() { "server".to_owned() } else { stem }
}

fn without_accent(letter: char) -> char {
    match letter {
        'à' | 'á' | 'â' | 'ã' | 'ä' | 'å' => 'a',
        'ç' => 'c',
        'è' | 'é' | 'ê' | 'ë' => 'e',
        'ì' | 'í' | 'î' | 'ï' => 'i',
        'ñ' => 'n',
        'ò' | 'ó' | 'ô' | 'õ' | 'ö' | 'ø' => 'o',
        'ù' | 'ú' | 'û' | 'ü' => 'u',
        'ý' | 'ÿ' => 'y',
        other => other,
    }
}
