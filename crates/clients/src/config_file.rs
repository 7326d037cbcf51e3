//! A client's config file, and the entries in the file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_store::file;

use crate::content::Content;
use crate::history::{self, Edit, MissingSecret, Record};
use crate::{Client, Error, entry, server_lists};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigFile {
    pub client: Client,
    pub path: PathBuf,
    /// The project's root, if the file belongs to a project.
    pub project: Option<PathBuf>,
}

/// One server, as a client's file lists it.
///
/// This type has no `Debug`, which would print the entry's secrets.
#[derive(Clone)]
pub struct ClientEntry {
    pub file: ConfigFile,
    pub name: String,
    /// The project that the server is limited to.
    pub project: Option<PathBuf>,
    /// The keys that lead from the document's root to the list that holds the entry.
    pub(crate) list: Vec<String>,
    pub(crate) value: Value,
    /// Whether a setting elsewhere in the file turns the server off.
    pub(crate) is_excluded: bool,
}

impl ConfigFile {
    /// Finds every existing file of one client, or of all clients, for the user and for the current
    /// project. A file that several paths lead to is listed once.
    pub fn all(user: &UserContext, only: Option<Client>) -> Vec<Self> {
        let folders = project_folders(user);
        let mut files = Vec::new();
        for client in Client::ALL {
            if only.is_some_and(|only| !only.is_same_product_as(client)) {
                continue;
            }
            for path in (client.profile().user_files)(user) {
                files.push(Self { client, path, project: None });
            }
            for folder in &folders {
                for relative in client.profile().project_files {
                    let path = folder.join(relative);
                    files.push(Self { client, path, project: Some(folder.to_path_buf()) });
                }
            }
        }
        let mut seen = BTreeSet::new();
        files.retain(|found| found.path.exists() && seen.insert(file::resolve(&found.path)));
        files
    }

    /// Returns the user's file that a new entry goes in. The file need not exist.
    pub fn for_new_entry(user: &UserContext, client: Client) -> Self {
        let paths = (client.profile().user_files)(user);
        // The files of opencode are two spellings of one file, so an existing file is preferred.
        let path = if client == Client::Opencode
            && let Some(existing) = paths.iter().find(|path| path.exists())
        {
            existing
        } else {
            &paths[0]
        };
        Self { client, path: path.clone(), project: None }
    }

    /// Identifies a file that the user named. The file's place tells its client, or else the client
    /// is guessed.
    pub fn at(user: &UserContext, typed: &str) -> Result<Self, Error> {
        let named = user.directory.join(typed);
        if !named.is_file() {
            return Err(Error::UnknownClient(typed.to_owned()));
        }
        let real = file::resolve(&named);
        for known in Self::all(user, None) {
            if known.project.is_none() && file::resolve(&known.path) == real {
                return Ok(known);
            }
        }

        // Only the folder is resolved, because the name of a link may be what tells the client.
        let folder = file::resolve(named.parent().unwrap_or(&named));
        let path = folder.join(named.file_name().unwrap_or_default());
        if let Some(in_project) = Self::in_project(user, &path) {
            return Ok(in_project);
        }
        let client = Client::guess(&path, &Content::read(&path)?.document);
        Ok(Self { client, path, project: None })
    }

    /// Like [`Self::at`], but one of a project's usual files need not exist yet.
    pub fn at_or_new(user: &UserContext, typed: &str) -> Result<Self, Error> {
        let path = file::resolve(&user.directory.join(typed));
        match Self::in_project(user, &path) {
            Some(new) if !path.exists() && new.project.as_deref().is_some_and(Path::is_dir) => {
                Ok(new)
            }
            _ => Self::at(user, typed),
        }
    }

    /// Identifies a path that ends like one of a client's project files.
    fn in_project(user: &UserContext, path: &Path) -> Option<Self> {
        for client in Client::ALL {
            for relative in client.profile().project_files.iter().map(Path::new) {
                if path.ends_with(relative) {
                    let root = path.ancestors().nth(relative.components().count());
                    let project = root.filter(|root| can_be_project(user, root));
                    let project = project.map(Path::to_owned);
                    return Some(Self { client, path: path.to_owned(), project });
                }
            }
        }
        None
    }

    /// Lists the files that Stockade has edited, in any project.
    pub fn edited(user: &UserContext) -> Result<Vec<Self>, Error> {
        Self::each_edited(user).into_iter().collect()
    }

    /// Like [`Self::edited`], but a record that cannot be read does not hide the others.
    pub fn each_edited(user: &UserContext) -> Vec<Result<Self, Error>> {
        let records = history::each_record(&user.store).into_iter();
        records.map(|record| Ok(Self::of_record(&record?))).collect()
    }

    pub(crate) fn of_record(record: &Record) -> Self {
        Self { client: record.client, path: record.path.clone(), project: None }
    }

    /// Whether this is one of the files that the client reads in every folder.
    pub(crate) fn is_users_own(&self, user: &UserContext) -> bool {
        (self.client.profile().user_files)(user).contains(&self.path)
    }

    /// Reads the file's entries.
    pub fn entries(&self) -> Result<Vec<ClientEntry>, Error> {
        self.entries_in(&Content::read(&self.path)?.document, file::resolve)
    }

    /// Parses `bytes` as this file's content, without any I/O. Unlike [`Self::entries`], this does
    /// not resolve the paths of the projects that the content names.
    pub fn parse_entries(&self, bytes: &[u8]) -> Result<Vec<ClientEntry>, Error> {
        let content = Content::parse(&self.path, Some(bytes.to_vec()))?;
        self.entries_in(&content.document, Path::to_owned)
    }

    pub(crate) fn entries_in(
        &self,
        document: &Value,
        resolve: fn(&Path) -> PathBuf,
    ) -> Result<Vec<ClientEntry>, Error> {
        let mut entries = Vec::new();
        for list in server_lists::all(self.client, document) {
            let members = list.entries().ok_or_else(|| Error::Uneditable(self.path.clone()))?;
            let project = match list.project {
                Some(folder) => Some(resolve(Path::new(folder))),
                None => self.project.clone(),
            };
            for (name, value) in members {
                entries.push(ClientEntry {
                    file: self.clone(),
                    name: name.clone(),
                    project: project.clone(),
                    list: list.keys.iter().map(ToString::to_string).collect(),
                    value: value.clone(),
                    is_excluded: list.excludes(name),
                });
            }
        }
        Ok(entries)
    }

    /// Applies `change` to the file's document, and records the edit for [`Self::restore`]. The
    /// file's comments and layout are kept.
    pub fn edit(
        &self,
        user: &UserContext,
        change: impl FnOnce(&mut Value) -> Result<(), Error>,
    ) -> Result<Edit, Error> {
        history::edit(&user.store, self.client, &self.path, change)
    }

    /// Undoes Stockade's edits, and keeps what the user has changed since.
    pub fn restore(&self, user: &UserContext, missing: MissingSecret) -> Result<Edit, Error> {
        history::restore(&user.store, self.client, &self.path, missing)
    }

    /// Whether [`Self::restore`] has anything to undo.
    pub fn has_edits(&self, user: &UserContext) -> Result<bool, Error> {
        history::has_edits(&user.store, &self.path)
    }

    /// Whether the file has a marker in the place of a secret.
    pub fn has_markers(&self) -> bool {
        history::has_markers(&self.path)
    }

    /// The project that the file's path suggests.
    pub fn project_root(&self, user: &UserContext) -> Option<PathBuf> {
        Self::in_project(user, &self.path)?.project
    }
}

/// Lists the current folder and, in a git repository, each folder above it up to the root.
fn project_folders(user: &UserContext) -> Vec<&Path> {
    let ancestors = user.directory.ancestors();
    let levels_up = ancestors.clone().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    ancestors.take(levels_up + 1).filter(|folder| can_be_project(user, folder)).collect()
}

/// Home, and any folder above home, is never a project.
fn can_be_project(user: &UserContext, folder: &Path) -> bool {
    !user.home.starts_with(folder)
}

impl ClientEntry {
    pub fn runs_stockade(&self) -> bool {
        entry::runs_stockade(&self.value)
    }

    pub fn is_disabled(&self) -> bool {
        self.flag("disabled") == Some(true)
            || self.flag("enabled") == Some(false)
            || self.is_excluded
    }

    /// Returns the one addon that the entry serves, if the entry has been imported.
    pub fn addon(&self) -> Option<&str> {
        let flags = entry::serve_flags(&self.value)?;
        let position = flags.iter().position(|word| word == "--only")?;
        flags.get(position + 1)?.as_str()
    }

    /// Like [`Self::addon`], with an alias of the entry's project replaced by the addon's own name.
    pub fn addon_entry_name<'a>(
        &'a self,
        user: &UserContext,
        config: &'a Config,
    ) -> Option<&'a str> {
        let addon = self.addon()?;
        let Some(folder) = self.folder(user) else { return Some(addon) };
        let meant = user.in_folder(&folder).entry_meant_by(config, addon);
        Some(meant.map_or(addon, |entry| &entry.name))
    }

    /// A folder in the project that the entry is for. `None` if it is for every folder.
    pub fn folder(&self, user: &UserContext) -> Option<PathBuf> {
        match &self.project {
            Some(project) => Some(project.clone()),
            None if self.file.is_users_own(user) => None,
            None => self.file.path.parent().map(file::resolve),
        }
    }

    /// Whether the entry runs `stockade serve` with `--workspace`.
    pub fn names_workspace(&self) -> bool {
        entry::serve_flags(&self.value)
            .is_some_and(|flags| flags.iter().any(|flag| flag == "--workspace"))
    }

    /// Reads a boolean, which people also write in quotes.
    fn flag(&self, key: &str) -> Option<bool> {
        match &self.value[key] {
            Value::Bool(flag) => Some(*flag),
            Value::String(text) => text.parse().ok(),
            _ => None,
        }
    }
}
