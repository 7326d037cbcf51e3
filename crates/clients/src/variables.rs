//! Gets the user's variables through to `stockade serve`, where a client would drop them.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use stockade_launch::{CERTIFICATE_VARIABLES, UNSET_VALUE, UserContext};
use stockade_policy::config::Config;
use stockade_redact::Redactor;

use crate::profile::Inheritance;
use crate::{ClientEntry, ConfigFile, Error, Sharing, entry, git, is_usual_variable};

const PROXY_VARIABLES: &[&str] = &[
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
];
/// Stockade finds the desktop's keyring by these.
const KEYRING_VARIABLES: &[&str] = &["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];

/// The starts of the names of the variables that make a program load other code or settings.
const STEERING_PREFIXES: &[&str] = &[
    "LD_",
    "DYLD_",
    "GCONV_",
    "GLIBC_",
    "STOCKADE_",
    "LEAN_CTX_",
    "XDG_",
    "GIT_CONFIG",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PYTHON",
    "BASH_ENV",
    "JAVA_TOOL_OPTIONS",
];
const STEERING_NAMES: &[&str] = &["PATH", "HOME", "TMPDIR"];

/// What the clients that drop nearly everything still pass on.
const ALWAYS_INHERITED: &[&str] = &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];

/// Gemini CLI drops a variable whose name has one of these parts.
const SECRET_NAME_PARTS: &[&str] = &[
    "TOKEN",
    "SECRET",
    "PASSW",
    "KEY",
    "AUTH",
    "CRED",
    "PRIVATE",
    "CERT",
    "CLIENT_ID",
    "TENANT_ID",
    "ACCOUNT_SID",
    "DB_URI",
    "DATABASE_URL",
    "CONNECTION_STRING",
    "AWS_DEFAULT_REGION",
    "SLACK_WEBHOOK_URL",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_ACCOUNT",
    "FIREBASE_PROJECT_ID",
];

/// The variables that the entries of one file need: those that their addons are granted, and
/// Stockade's own.
pub struct Forwarding<'a> {
    user: &'a UserContext,
    file: &'a ConfigFile,
    /// The names of the variables that each addon is granted.
    granted: BTreeMap<String, Vec<String>>,
    config: Config,
}

/// The variables that one entry needs and does not get.
pub struct Dropped {
    pub entry: String,
    pub variables: Vec<String>,
}

impl<'a> Forwarding<'a> {
    /// Returns `None` for a client that passes on every variable.
    pub fn for_file(user: &'a UserContext, file: &'a ConfigFile, config: &Config) -> Option<Self> {
        if file.client.profile().inheritance == Inheritance::All {
            return None;
        }
        let imported = user.store.imported().unwrap_or_default();
        let mut granted = BTreeMap::new();
        for server in config.servers() {
            if let Some(permissions) = server.declared_permissions() {
                let mut names = permissions.variables.names().to_vec();
                // An imported server gets these only where its client passed them to it before.
                // A team's lock may have been written by such an import.
                let is_from_team = user.store.applied(&server.name).is_ok_and(|one| one.is_some());
                if is_from_team || imported.contains_key(server.name.as_str()) {
                    names.retain(|name| !is_usual_variable(name));
                }
                granted.insert(server.name.to_string(), names);
            }
        }
        Some(Self { user, file, granted, config: config.clone() })
    }

    /// Whether an edit of the file can get a variable through.
    pub fn is_possible(&self) -> bool {
        self.inheritance() != Inheritance::Few
    }

    /// What a user can do about a dropped variable.
    pub fn advice(&self) -> &'static str {
        match self.inheritance() {
            Inheritance::Listed => "add each name to that entry's `env_vars`",
            Inheritance::NoSecrets => r#"add "NAME": "${NAME}" to that entry's `env`"#,
            Inheritance::All | Inheritance::Few => {
                "store each with `stockade secret set`, or put it in that entry's `env`"
            }
        }
    }

    pub fn file_is_tracked(&self) -> bool {
        git::is_tracked(self.user, &self.file.path)
    }

    /// Lists what the file's entries lack. One of Stockade's own variables counts only if it is set.
    pub fn dropped(&self) -> Result<Vec<Dropped>, Error> {
        let mut dropped = Vec::new();
        for entry in self.file.entries()? {
            let mut variables = self.missing_from(&entry);
            variables.retain(|name| {
                let is_granted = self.granted_to(&entry).any(|granted| granted == name);
                let is_set = self.user.variable(name).is_some();
                if is_granted { is_set || self.is_possible() } else { is_set && self.is_possible() }
            });
            if !variables.is_empty() && !entry.is_disabled() {
                dropped.push(Dropped { entry: entry.name, variables });
            }
        }
        Ok(dropped)
    }

    /// Makes each entry that runs Stockade ask for what it lacks. No secret's value is written.
    pub fn add_to(&self, document: &mut Value) -> Result<(), Error> {
        for entry in self.file.entries_in(document, Path::to_owned)? {
            let list = entry.list.iter().fold(&mut *document, |value, key| &mut value[key]);
            let written = &mut list[&entry.name];
            for name in self.missing_from(&entry) {
                let was_added = match self.inheritance() {
                    Inheritance::Listed => list_name(written, name),
                    Inheritance::NoSecrets => self.refer_to(written, name),
                    Inheritance::All | Inheritance::Few => Some(()),
                };
                was_added.ok_or_else(|| Error::Uneditable(self.file.path.clone()))?;
            }
        }
        Ok(())
    }

    fn inheritance(&self) -> Inheritance {
        self.file.client.profile().inheritance
    }

    fn granted_to(&self, entry: &ClientEntry) -> impl Iterator<Item = &str> {
        let served = self.granted.iter().filter(|(addon, _)| self.may_serve(entry, addon));
        served.flat_map(|(_, names)| names).map(String::as_str)
    }

    fn may_serve(&self, entry: &ClientEntry, addon: &str) -> bool {
        let Some(only) = entry.addon_entry_name(self.user, &self.config) else { return true };
        // An entry for every folder is also started in the projects that use its name as an alias.
        let is_alias = self.config.entry(addon).is_some_and(|one| one.served_name() == only);
        only == addon || is_alias && entry.folder(self.user).is_none()
    }

    fn missing_from(&self, entry: &ClientEntry) -> Vec<String> {
        let mut missing = Vec::new();
        if !entry.runs_stockade() {
            return missing;
        }
        // A reference to an unset variable would set it to nothing, while a listed name stays unset.
        let is_wanted = |name: &&str| {
            self.inheritance() == Inheritance::Listed || self.user.variable(name).is_some()
        };
        for name in own_variables().into_iter().filter(is_wanted).chain(self.granted_to(entry)) {
            if !self.reaches(entry, name) && !missing.iter().any(|listed| listed == name) {
                missing.push(name.to_owned());
            }
        }
        missing
    }

    fn reaches(&self, entry: &ClientEntry, name: &str) -> bool {
        if ALWAYS_INHERITED.contains(&name) || entry::variables(&entry.value).contains_key(name) {
            return true;
        }
        match self.inheritance() {
            Inheritance::All => true,
            Inheritance::Listed => {
                let mut listed = entry.value["env_vars"].as_array().into_iter().flatten();
                listed.any(|item| item == name || item["name"] == name)
            }
            Inheritance::NoSecrets => !self.looks_secret(name),
            Inheritance::Few => false,
        }
    }

    fn looks_secret(&self, name: &str) -> bool {
        let upper_case = name.to_uppercase();
        let value = self.user.variable(name).unwrap_or_default().to_string_lossy();
        let has_login = value.contains("://") && value.contains('@');
        SECRET_NAME_PARTS.iter().any(|part| upper_case.contains(part))
            || has_login
            || Redactor::default().text(&value) != value
    }

    /// Sets a variable to a reference to itself. `None` if `env` is not an object.
    fn refer_to(&self, entry: &mut Value, name: String) -> Option<()> {
        let mut reference = gemini_reference(&name);
        // An empty path would leave no root certificate, so today's path serves where it is unset.
        if CERTIFICATE_VARIABLES.contains(&name.as_str()) {
            let path = self.user.variable(&name).unwrap_or_default().to_string_lossy();
            let is_shared = Sharing::of(self.user, self.file).is_shared();
            if is_shared || path.is_empty() || path.contains(['$', '}']) {
                return Some(());
            }
            reference = format!("${{{name}:-{path}}}");
        }
        let variables = entry.as_object_mut()?.entry("env").or_insert(json!({}));
        variables.as_object_mut()?.insert(name, reference.into());
        Some(())
    }
}

/// The variables that Stockade itself needs.
fn own_variables() -> Vec<&'static str> {
    [PROXY_VARIABLES, CERTIFICATE_VARIABLES, KEYRING_VARIABLES].concat()
}

/// Whether a variable could change what the gateway runs, reads or connects to. The gateway is
/// outside the sandbox, and gets every variable that stays in a client's entry.
pub(crate) fn steers_gateway(name: &str) -> bool {
    STEERING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || STEERING_NAMES.contains(&name)
        || own_variables().contains(&name)
}

/// Returns the value with which an entry of Gemini CLI passes on a variable.
pub(crate) fn gemini_reference(name: &str) -> String {
    // Libraries read Stockade's own variables, and do not know the value that means "unset".
    if own_variables().contains(&name) {
        return format!("${{{name}}}");
    }
    format!("${{{name}:-{UNSET_VALUE}}}")
}

/// Adds a name to `env_vars`. `None` if that is not an array.
fn list_name(entry: &mut Value, name: String) -> Option<()> {
    let names = entry.as_object_mut()?.entry("env_vars").or_insert(json!([]));
    names.as_array_mut()?.push(name.into());
    Some(())
}
