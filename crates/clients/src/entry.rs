//! A client's entry that runs the gateway.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Map, Value, json};
use stockade_launch::UserContext;
use stockade_manifest::runner::program_name;
use stockade_store::file;

use crate::{Client, ConfigFile, Error, Found, Move};

pub(crate) const NAME: &str = "stockade";

/// The keys that say how a server is reached. All others are the client's own business.
const WIRING: &[&str] = &[
    "command",
    "args",
    "env",
    "environment",
    "envFile",
    "cwd",
    "url",
    "serverUrl",
    "httpUrl",
    "transport",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
    "oauth",
    "auth",
];

/// A desktop client does not have the shell's variables.
const LOCATING_VARIABLES: &[&str] = &["STOCKADE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

pub(crate) fn is_wired(entry: &Value) -> bool {
    ["command", "url", "type"].iter().any(|key| entry[key].is_string() || entry[key].is_array())
}

/// The object that holds `args` and `env`. Zed used to nest them.
pub(crate) fn invocation(entry: &Value) -> &Value {
    Some(&entry["command"]).filter(|nested| nested.is_object()).unwrap_or(entry)
}

pub(crate) fn runs_stockade(entry: &Value) -> bool {
    let command = &entry["command"];
    let (program, verb) = match command {
        Value::Array(_) => (&command[0], &command[1]),
        Value::Object(_) => (&command["path"], &command["args"][0]),
        _ => (command, &entry["args"][0]),
    };
    *verb == "serve"
        && program.as_str().is_some_and(|program| program_name(program).starts_with(NAME))
}

/// What follows `stockade serve`, in an entry that runs that.
pub(crate) fn gateway_words(entry: &Value) -> Option<&[Value]> {
    let after_program = entry["command"].as_array().and_then(|all| all.get(1..));
    let words = after_program.or(invocation(entry)["args"].as_array().map(Vec::as_slice));
    words.filter(|_| runs_stockade(entry))?.get(1..)
}

/// How one file's entries start the gateway.
pub struct Gateway<'a> {
    file: &'a ConfigFile,
    /// `None` where git tracks the file, which then gets no path of this machine.
    program: Option<PathBuf>,
    env: Map<String, Value>,
}

impl<'a> Gateway<'a> {
    pub fn for_file(user: &UserContext, file: &'a ConfigFile) -> Self {
        if is_tracked(user, file) {
            return Self { file, program: None, env: Map::new() };
        }
        // A link on PATH outlasts an upgrade that moves the binary.
        let own = std::env::current_exe().ok();
        let on_path = user.search_path().into_iter().map(|folder| folder.join(NAME));
        let program = on_path.into_iter().find(|path| Some(file::resolve(path)) == own).or(own);
        let located = LOCATING_VARIABLES.iter().filter_map(|name| {
            Some(((*name).to_owned(), user.directory.join(user.variable(name)?).to_str()?.into()))
        });
        Self { file, program, env: located.collect() }
    }

    pub fn relies_on_path(&self) -> bool {
        self.program.is_none()
    }

    /// Adds the one entry that serves everything.
    pub fn connect(&self, document: &mut Value) -> Result<(), Error> {
        let list = self.file.main_list(document);
        self.add_shared(document, list, self.file.project.as_ref(), &Map::new())
    }

    /// Points a server's own entry at its addon or, to `merge`, replaces it with the shared one.
    pub fn adopt(
        &self,
        document: &mut Value,
        found: &Found,
        moved: &Move,
        merge: bool,
    ) -> Result<(), Error> {
        let (list, passed) = (self.list_in(document, &found.list)?, moved.passed_by(found));
        let entry = list.get_mut(&found.name).filter(|entry| **entry == found.entry);
        let entry = entry.ok_or_else(|| Error::ChangedMeanwhile(self.file.path.clone()))?;
        if merge {
            // Codex hands a server only the variables that its entry names.
            let named =
                entry.get("env_vars").and_then(Value::as_array).cloned().unwrap_or_default();
            list.shift_remove(&found.name);
            self.add_shared(document, &found.list, found.project.as_ref(), &passed)?;
            let shared = &mut self.list_in(document, &found.list)?[NAME];
            let known = shared["env_vars"].as_array().cloned().unwrap_or_default();
            if !named.is_empty() {
                shared["env_vars"] = [known, named].concat().into();
            }
        } else {
            let workspace = self
                .workspace(found.project.as_ref())
                .into_iter()
                .filter(|_| moved.needs_workspace());
            self.wire(
                entry,
                ["--only".to_owned(), moved.addon.clone()].into_iter().chain(workspace),
                passed,
            );
        }
        Ok(())
    }

    fn add_shared(
        &self,
        document: &mut Value,
        list: &[impl AsRef<str>],
        project: Option<&PathBuf>,
        passed: &Map<String, Value>,
    ) -> Result<(), Error> {
        let entry = self.list_in(document, list)?.entry(NAME).or_insert(Value::Null);
        if !entry.is_null() && !runs_stockade(entry) {
            return Err(Error::NameTaken(self.file.path.clone()));
        }
        // What the user has added to it stays.
        let own = gateway_words(entry)
            .map(|words| Vec::from_iter(words.iter().filter_map(Value::as_str).map(str::to_owned)));
        let mut env = invocation(entry)[self.env_key()].as_object().cloned().unwrap_or_default();
        env.extend(passed.clone());
        self.wire(entry, own.unwrap_or_else(|| self.workspace(project)), env);
        Ok(())
    }

    fn list_in<'d>(
        &self,
        document: &'d mut Value,
        keys: &[impl AsRef<str>],
    ) -> Result<&'d mut Map<String, Value>, Error> {
        let inner = |outer: &'d mut Value, key: &str| {
            Some(outer.as_object_mut()?.entry(key).or_insert(json!({})))
        };
        let list = keys.iter().try_fold(document, |outer, key| inner(outer, key.as_ref()));
        list.and_then(Value::as_object_mut).ok_or_else(|| Error::Uneditable(self.file.path.clone()))
    }

    fn workspace(&self, project: Option<&PathBuf>) -> Vec<String> {
        let fixed = project.filter(|_| !self.relies_on_path()).and_then(|folder| folder.to_str());
        let folder = self.file.client.workspace_variable().or(fixed);
        folder.into_iter().flat_map(|folder| ["--workspace", folder]).map(str::to_owned).collect()
    }

    fn env_key(&self) -> &'static str {
        if self.file.client == Client::Opencode { "environment" } else { "env" }
    }

    fn wire(
        &self,
        entry: &mut Value,
        flags: impl IntoIterator<Item = String>,
        mut env: Map<String, Value>,
    ) {
        let program = self.program.as_ref().and_then(|path| path.to_str()).unwrap_or(NAME);
        let args: Vec<_> = ["serve".to_owned()].into_iter().chain(flags).collect();
        env.extend(self.env.clone());
        let mut wiring = match self.file.client {
            Client::Opencode => {
                json!({ "type": "local", "command": ([&[program.to_owned()], &args[..]].concat()) })
            }
            _ if entry["command"].is_object() => json!({ "path": program, "args": args }),
            Client::Vscode if entry.is_null() => {
                json!({ "type": "stdio", "command": program, "args": args })
            }
            _ if entry["type"].is_string() => {
                json!({ "type": "stdio", "command": program, "args": args })
            }
            _ => json!({ "command": program, "args": args }),
        };
        if !env.is_empty() {
            wiring[self.env_key()] = env.into();
        }
        if entry["command"].is_object() {
            wiring = json!({ "command": wiring });
        }
        let mut members = entry.as_object().cloned().unwrap_or_default();
        members.retain(|key, _| !WIRING.contains(&key.as_str()) || wiring.get(key).is_some());
        members.extend(wiring.as_object().cloned().unwrap_or_default());
        *entry = members.into();
    }
}

/// If git cannot be asked, any file in a repository counts.
fn is_tracked(user: &UserContext, config: &ConfigFile) -> bool {
    let real = file::resolve(&config.path);
    let Some(folder) =
        real.parent().filter(|folder| folder.ancestors().any(|above| above.join(".git").exists()))
    else {
        return false;
    };
    let mut git = Command::new("git");
    // A repository's own settings must not start anything.
    git.args([
        "-c",
        "core.fsmonitor=false",
        "--literal-pathspecs",
        "ls-files",
        "--error-unmatch",
        "--",
    ])
    .arg(&real);
    git.current_dir(folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(folder));
    git.env("PATH", std::env::join_paths(user.search_path()).unwrap_or_default());
    let status = git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    !status.is_ok_and(|status| status.code() == Some(1))
}
