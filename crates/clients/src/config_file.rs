//! One client's file, and the servers in it.

use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_launch::UserContext;
use stockade_store::file;

use crate::syntax::Syntax;
use crate::{Client, Error, entry};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigFile {
    pub client: Client,
    pub path: PathBuf,
    /// The project's root, if the file is a project's.
    pub project: Option<PathBuf>,
}

/// A server, as its client lists it.
#[derive(Debug, Clone)]
pub struct Found {
    pub file: ConfigFile,
    pub name: String,
    /// The project that it is limited to.
    pub project: Option<PathBuf>,
    /// The keys that lead to its list.
    pub(crate) list: Vec<String>,
    pub(crate) entry: Value,
    /// Whether a list elsewhere in the file turns it off.
    is_excluded: bool,
}

impl Found {
    pub fn runs_stockade(&self) -> bool {
        entry::runs_stockade(&self.entry)
    }

    pub fn is_disabled(&self) -> bool {
        let is = |key: &str, state: bool| {
            self.entry[key] == state || self.entry[key].as_str().map(str::parse) == Some(Ok(state))
        };
        is("disabled", true) || is("enabled", false) || self.is_excluded
    }

    /// The one addon that it serves, if it has been imported.
    pub fn addon(&self) -> Option<&str> {
        let words = entry::gateway_words(&self.entry)?;
        words.iter().skip_while(|word| **word != "--only").nth(1)?.as_str()
    }
}

/// What a file holds at one moment.
pub(crate) struct Content {
    /// `None` if there is no such file.
    pub(crate) bytes: Option<Vec<u8>>,
    pub(crate) text: String,
    pub(crate) value: Value,
}

impl ConfigFile {
    /// Every file that exists, of one client or of all, for the user and for the current project.
    pub fn all(user: &UserContext, only: Option<Client>) -> Vec<Self> {
        let here = &user.directory;
        let root = here.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
        let folders: Vec<_> = here
            .ancestors()
            .take(root + 1)
            .filter(|folder| !user.home.starts_with(folder))
            .collect();
        let mut all = Vec::new();
        for client in
            Client::ALL.into_iter().filter(|client| only.is_none_or(|only| only.is_kin_of(*client)))
        {
            all.extend(client.user_files(user).into_iter().map(|path| Self {
                client,
                path,
                project: None,
            }));
            for (folder, name) in folders
                .iter()
                .flat_map(|folder| client.project_files().iter().map(move |name| (folder, name)))
            {
                all.push(Self {
                    client,
                    path: folder.join(name),
                    project: Some(folder.to_path_buf()),
                });
            }
        }
        let mut seen = std::collections::BTreeSet::new();
        all.retain(|found| found.path.exists() && seen.insert(file::resolve(&found.path)));
        all
    }

    /// The user's file that a new entry goes in. It need not exist.
    pub fn main_of(user: &UserContext, client: Client) -> Self {
        let mut paths = client.user_files(user);
        let existing = paths.iter().position(|path| client == Client::Opencode && path.exists());
        Self { client, path: paths.swap_remove(existing.unwrap_or(0)), project: None }
    }

    /// A file that the user named. Its place tells whose it is, or else its name and its keys.
    pub fn at(user: &UserContext, typed: &str) -> Result<Self, Error> {
        let named = user.directory.join(typed);
        if !named.is_file() {
            return Err(Error::UnknownClient(typed.to_owned()));
        }
        let folder = file::resolve(named.parent().unwrap_or(&named));
        let mut unknown = Self {
            client: Client::ClaudeCode,
            path: folder.join(named.file_name().unwrap_or_default()),
            project: None,
        };
        let real = file::resolve(&named);
        if let Some(users) = Self::all(user, None)
            .into_iter()
            .find(|own| own.project.is_none() && file::resolve(&own.path) == real)
        {
            return Ok(users);
        }
        for client in Client::ALL {
            if let Some(name) =
                client.project_files().iter().find(|name| unknown.path.ends_with(name))
            {
                let root = unknown.path.ancestors().nth(Path::new(name).iter().count());
                let project = root.filter(|root| !user.home.starts_with(root)).map(Path::to_owned);
                return Ok(Self { client, project, ..unknown });
            }
        }
        unknown.client = Client::guess(&unknown.path, &unknown.read()?.value);
        Ok(unknown)
    }

    pub(crate) fn syntax(&self) -> Syntax {
        Syntax::of(&self.path)
    }

    pub(crate) fn read(&self) -> Result<Content, Error> {
        let bytes = file::read_if_present(&self.path)?;
        let invalid = || stockade_store::Error::invalid(&self.path);
        let text =
            stockade_document::decode(bytes.as_deref().unwrap_or_default()).map_err(invalid())?;
        let value = self.syntax().parse(&text).map_err(invalid())?;
        Ok(Content { bytes, text, value })
    }

    pub fn servers(&self) -> Result<Vec<Found>, Error> {
        let (document, mut found) = (self.read()?.value, Vec::new());
        let owned = |keys: &[&str]| Vec::from_iter(keys.iter().map(|key| (*key).to_owned()));
        let mut lists: Vec<_> =
            self.client.lists().iter().map(|keys| (owned(keys), self.project.clone())).collect();
        let projects =
            document["projects"].as_object().filter(|_| self.client == Client::ClaudeCode);
        for folder in projects.into_iter().flat_map(|all| all.keys()) {
            lists.push((
                owned(&["projects", folder, "mcpServers"]),
                Some(file::resolve(folder.as_ref())),
            ));
        }
        let is_nested = self.has_nested_list(&document);
        for (list, project) in lists {
            let entries = list.iter().fold(&document, |value, key| &value[key]);
            if !entries.is_object() && !entries.is_null() {
                return Err(Error::Uneditable(self.path.clone()));
            }
            // Beside opencode's newer list stand its settings. Its older one may name a server `servers`.
            let is_meant = self.client != Client::Opencode || is_nested == (list.len() == 2);
            for (name, entry) in entries.as_object().into_iter().flatten() {
                if is_meant || list.len() == 1 && entry::is_wired(entry) {
                    let is_excluded = is_excluded(&document, &list, name);
                    let (file, project, list) = (self.clone(), project.clone(), list.clone());
                    found.push(Found {
                        file,
                        name: name.clone(),
                        project,
                        list,
                        entry: entry.clone(),
                        is_excluded,
                    });
                }
            }
        }
        Ok(found)
    }

    fn has_nested_list(&self, document: &Value) -> bool {
        let nested = &document["mcp"]["servers"];
        nested.is_object() && !entry::is_wired(nested)
    }

    /// The keys of the list that a new entry goes in.
    pub(crate) fn main_list(&self, document: &Value) -> &'static [&'static str] {
        let lists = self.client.lists();
        let is_there =
            |keys: &&&[&str]| keys.iter().fold(document, |value, key| &value[key]).is_object();
        match self.client {
            Client::Opencode => lists[usize::from(self.has_nested_list(document))],
            _ => lists.iter().find(is_there).unwrap_or(&lists[0]),
        }
    }
}

/// Gemini CLI and Claude Code keep their toggles apart from the entries.
fn is_excluded(document: &Value, list: &[String], name: &str) -> bool {
    let has = |names: &Value| names.as_array().map(|names| names.iter().any(|own| own == name));
    let beside = list.split_last().map_or(&[][..], |(_, way)| way);
    let beside = beside.iter().fold(document, |value, key| &value[key]);
    [&document["mcp"]["excluded"], &beside["disabledMcpServers"]].map(has).contains(&Some(true))
        || has(&document["mcp"]["allowed"]) == Some(false)
}
