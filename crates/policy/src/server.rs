//! A `[[gateway.servers]]` entry: the approval, and all that decides what runs.

use serde::Serialize;
use serde_json::{Value, json};

use crate::capabilities::{Capabilities, Grants, append_new, check_path};
use crate::document::{Problem, Table};
use crate::hiding::Filter;
use crate::package::Package;
use crate::secret::{self, SecretGrant};
use crate::wiring::{Transport, Wiring};
use crate::{sha256_hex, template};

/// The prefix of the gateway's own tools for locked files.
const RESERVED_NAME: &str = "locked";
const LONGEST_NAME: usize = 64;

/// Its text fields are in the stored form of [`crate::template`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Server {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// What `addon add` was given, in a form that it would take again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The address of the pack registry that it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<Package>,
    pub enabled: bool,
    /// Runs `command`, in place of the program that its `#!` line names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interpreter: Option<String>,
    #[serde(flatten)]
    pub wiring: Wiring,
    /// Folders of the addon's own code, which it can always read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub code: Vec<String>,
    /// If present, the addon is served only in these folders and below them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspaces: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<SecretGrant>,
    /// Whether the paths that it is refused are recorded.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub explain: bool,
    #[serde(skip_serializing_if = "Clone::clone")]
    pub redact: bool,
    /// Whether a new or changed definition is withheld until it is approved.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub pin_tools: bool,
    /// Whether it may have the client's model write for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_sampling: bool,
    #[serde(skip_serializing_if = "Filter::is_open")]
    pub tools: Filter,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Capabilities>,
}

impl Server {
    pub fn new(name: &str, wiring: Wiring, capabilities: Option<Capabilities>) -> Self {
        Self {
            name: name.to_owned(),
            version: String::new(),
            source: None,
            registry: None,
            package: None,
            enabled: true,
            interpreter: None,
            wiring,
            code: Vec::new(),
            workspaces: None,
            secrets: Vec::new(),
            explain: true,
            redact: true,
            pin_tools: true,
            allow_sampling: false,
            tools: Filter::default(),
            capabilities,
        }
    }

    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let paths = |paths: &Vec<String>| paths.iter().try_for_each(|path| check_path(path));
        let name = table.checked("name", |name: &String| check_name(name))?;
        let server = Self {
            name: name.ok_or_else(|| table.missing("name"))?,
            version: table.or_default("version")?,
            source: table.optional("source")?,
            registry: table.optional("registry")?,
            package: table.optional("package")?,
            enabled: table.optional("enabled")?.unwrap_or(true),
            interpreter: table.checked("interpreter", |path: &String| check_path(path))?,
            wiring: Wiring::read(&mut table, "binary_sha256")?,
            code: table.checked("code", paths)?.unwrap_or_default(),
            workspaces: table.checked("workspaces", paths)?,
            secrets: table
                .checked("secrets", |all: &Vec<_>| secret::check_all(all))?
                .unwrap_or_default(),
            explain: table.optional("explain")?.unwrap_or(true),
            redact: table.optional("redact")?.unwrap_or(true),
            pin_tools: table.optional("pin_tools")?.unwrap_or(true),
            allow_sampling: table.or_default("allow_sampling")?,
            tools: Filter::read(table.table_or_empty("tools")?)?,
            capabilities: table.table("capabilities")?.map(Capabilities::read).transpose()?,
        };
        if table.has("sha256") {
            let problem = Problem::new("unknown key").with_hint("here it is `binary_sha256`");
            return Err(table.locate("sha256", problem));
        }
        table.refuse_unknown()?;
        let Wiring { env, cwd, transport, .. } = &server.wiring;
        for value in env.values() {
            template::check_stored(value).map_err(|problem| table.locate("env", problem))?;
        }
        cwd.as_deref().map(check_path).transpose().map_err(|p| table.locate("cwd", p))?;
        match transport {
            _ if server.wiring.is_runnable() => Ok(server),
            Transport::Stdio => Err(table.missing("command")),
            Transport::Http => Err(table.missing("url")),
        }
    }

    /// An entry without `[capabilities]` gets these and nothing else. A secret alone confines none.
    pub fn allow(&mut self, grants: &Grants) -> Result<(), Problem> {
        let is_bound = grants.secrets.iter().any(|secret| secret.host.is_some());
        if is_bound && self.wiring.transport == Transport::Http {
            return Err(Problem::new("a remote addon has no sandbox to keep a secret from")
                .with_hint(
                    "use --secret NAME, with --header 'Authorization: Bearer {secret:NAME}'",
                ));
        }
        if is_bound || !(Grants { secrets: Vec::new(), ..grants.clone() }).is_empty() {
            self.capabilities.get_or_insert_with(Capabilities::nothing).add(grants);
        }
        append_new(&mut self.secrets, &grants.secrets);
        secret::check_all(&self.secrets)
    }

    pub fn disallow(&mut self, grants: &Grants) {
        self.capabilities.iter_mut().for_each(|capabilities| capabilities.remove(grants));
        self.secrets.retain(|secret| !grants.secrets.contains(secret));
    }

    pub fn grants(&self) -> Grants {
        let granted = self.capabilities.as_ref().map(Capabilities::grants).unwrap_or_default();
        Grants { secrets: self.secrets.clone(), ..granted }
    }

    pub fn uses_workspace(&self) -> bool {
        let granted =
            self.capabilities.iter().flat_map(|c| c.read.iter().chain(&c.write)).flatten();
        let Wiring { command, args, cwd, env, .. } = &self.wiring;
        let texts = args.iter().chain([command]).chain(cwd).chain(env.values());
        let texts = texts.chain(&self.interpreter).chain(&self.code).chain(granted);
        texts.map(String::as_str).any(template::uses_workspace)
    }

    /// What an approval covers: all but the user's own switches, scope and time limits.
    pub fn approved_wiring(&self) -> Value {
        let mut approved = Self { enabled: true, redact: true, workspaces: None, ..self.clone() };
        (approved.pin_tools, approved.explain, approved.tools) = (true, true, Filter::default());
        approved.wiring.timeouts = Default::default();
        json!(approved)
    }

    pub fn content_hash(&self) -> String {
        sha256_hex(self.approved_wiring().to_string())
    }

    /// Takes over what [`Self::approved_wiring`] leaves out.
    pub fn keep_settings_of(&mut self, other: &Self) {
        (self.enabled, self.redact, self.explain) = (other.enabled, other.redact, other.explain);
        (self.pin_tools, self.tools) = (other.pin_tools, other.tools.clone());
        self.workspaces.clone_from(&other.workspaces);
        if other.wiring.timeouts != Default::default() {
            self.wiring.timeouts = other.wiring.timeouts;
        }
    }

    /// Changes when the entry could come to offer other tools.
    pub fn fingerprint(&self) -> String {
        let Wiring { transport, command, args, env, sha256, url, .. } = &self.wiring;
        let identity = json!([self.version, transport, command, args, env, sha256, url]);
        sha256_hex(identity.to_string())[..16].to_owned()
    }
}

/// A name is also a folder's name and a tool's prefix.
pub fn check_name(name: &str) -> Result<(), Problem> {
    let refuse = |why: &str| {
        let hint = match slug(name) {
            better if better != name && check_name(&better).is_ok() => format!("try `{better}`"),
            _ => "choose another, such as `my-server`".to_owned(),
        };
        let shown = crate::text::shorten(name, LONGEST_NAME);
        Err(Problem::new(format!("`{shown}` cannot be a name: {why}")).with_hint(hint))
    };
    let allowed = |c: u8| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-';
    if name.is_empty() || !name.bytes().all(allowed) {
        refuse("a name has only a-z, 0-9 and `-`")
    } else if name.starts_with('-') || name.ends_with('-') {
        refuse("it starts or ends with `-`")
    } else if name.len() > LONGEST_NAME {
        refuse("it is longer than 64 characters")
    } else if name == RESERVED_NAME {
        refuse("it is reserved")
    } else {
        Ok(())
    }
}

/// The nearest thing to `text` that has the form of a name.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(LONGEST_NAME);
    slug.trim_end_matches('-').to_owned()
}
