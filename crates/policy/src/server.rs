//! A `[[gateway.servers]]` entry, which is both the approval of an addon and all that decides what
//! runs.

use serde::Serialize;
use serde_json::{Value, json};
use stockade_document::{Problem, Table};
use stockade_manifest::timeouts::Timeouts;
use stockade_manifest::transport::{Transport, TransportKeys, TransportKind};
use stockade_permissions::secret::{self, SecretGrant};
use stockade_permissions::{Capabilities, Grants, Permissions, append_new};
use stockade_types::package::Package;
use stockade_types::{
    AddonName, ExtensionId, HttpUrl, Sha256Hash, check_path, check_paths, sha256_hex, template,
};

use crate::flow::LabelOverrides;
use crate::hiding::ToolRules;

/// One addon's entry. Its paths, arguments and variables are in the stored form of [`template`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ServerEntry {
    pub name: AddonName,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// The source that `addon add` was given, in a form that the command would accept again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The address of the pack registry that the addon came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<Package>,
    pub enabled: bool,
    /// The program that runs `command`, in place of the one that the command's `#!` line names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interpreter: Option<String>,
    #[serde(flatten)]
    pub transport: Transport,
    #[serde(flatten)]
    pub timeouts: Timeouts,
    /// Folders of the addon's own code, which it can always read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub code: Vec<String>,
    /// A file of variables, which is read at each start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env_file: Option<String>,
    /// If present, the addon is served only in these folders, below them and in their worktrees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspaces: Option<Vec<String>>,
    /// The name that it is served under in its workspaces, where it hides any other of that name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<AddonName>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<SecretGrant>,
    /// See [`crate::config::Config::explaining`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explain: Option<bool>,
    #[serde(skip_serializing_if = "is_true")]
    pub redact: bool,
    /// Whether a new or changed definition is withheld until it is approved.
    #[serde(skip_serializing_if = "is_true")]
    pub pin_tools: bool,
    /// Whether the addon may ask the client's model to write text for it.
    #[serde(skip_serializing_if = "is_false")]
    pub allow_sampling: bool,
    #[serde(skip_serializing_if = "LabelOverrides::is_empty")]
    pub labels: LabelOverrides,
    #[serde(skip_serializing_if = "ToolRules::is_empty")]
    pub tools: ToolRules,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Capabilities>,
}

impl ServerEntry {
    pub fn new(name: AddonName, transport: Transport, capabilities: Option<Capabilities>) -> Self {
        Self {
            name,
            version: String::new(),
            source: None,
            registry: None,
            package: None,
            enabled: true,
            interpreter: None,
            transport,
            timeouts: Timeouts::default(),
            code: Vec::new(),
            env_file: None,
            workspaces: None,
            alias: None,
            secrets: Vec::new(),
            explain: None,
            redact: true,
            pin_tools: true,
            allow_sampling: false,
            labels: LabelOverrides::default(),
            tools: ToolRules::default(),
            capabilities,
        }
    }

    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let paths = |paths: &Vec<String>| check_paths(paths);
        let secrets = |secrets: &Vec<SecretGrant>| secret::check_not_both_bound_and_plain(secrets);
        let name = table.required("name")?;
        let keys = TransportKeys::read(&mut table, "binary_sha256")?;
        let transport = Self::check_transport(keys, &table)?;
        let server = Self {
            name,
            version: table.or_default("version")?,
            source: table.optional("source")?,
            registry: table.optional("registry")?,
            package: table.optional("package")?,
            enabled: table.optional("enabled")?.unwrap_or(true),
            interpreter: table.checked("interpreter", |path: &String| check_path(path))?,
            transport,
            timeouts: Timeouts::read(&mut table)?,
            code: table.checked("code", paths)?.unwrap_or_default(),
            env_file: table.checked("env_file", |path: &String| check_path(path))?,
            workspaces: table.checked("workspaces", paths)?,
            alias: table.optional("alias")?,
            secrets: table.checked("secrets", secrets)?.unwrap_or_default(),
            explain: table.optional("explain")?,
            redact: table.optional("redact")?.unwrap_or(true),
            pin_tools: table.optional("pin_tools")?.unwrap_or(true),
            allow_sampling: table.or_default("allow_sampling")?,
            labels: LabelOverrides::read(&mut table)?,
            tools: ToolRules::read(table.table_or_empty("tools")?)?,
            capabilities: table.read_table("capabilities", Capabilities::read)?,
        };
        if table.has("sha256") {
            let problem = Problem::new("unknown key").with_hint("here it is `binary_sha256`");
            return Err(table.locate("sha256", problem));
        }
        table.refuse_unknown()?;
        if server.alias.is_some() && server.workspaces.is_none() {
            let problem = Problem::new("an alias holds only in the entry's `workspaces`")
                .with_hint("add `workspaces = [\"~/my-project\"]`, or delete `alias`");
            return Err(table.locate("alias", problem));
        }
        Ok(server)
    }

    /// Makes the transport, after the checks of stored form that a manifest's keys do not get.
    fn check_transport(keys: TransportKeys, table: &Table<'_>) -> Result<Transport, Problem> {
        for value in keys.stdio.env.values() {
            template::check_stored(value).map_err(|problem| table.locate("env", problem))?;
        }
        if let Some(cwd) = &keys.stdio.cwd {
            check_path(cwd).map_err(|problem| table.locate("cwd", problem))?;
        }
        let needed = match keys.transport {
            TransportKind::Stdio => "command",
            TransportKind::Http => "url",
        };
        keys.into_transport().ok_or_else(|| table.missing(needed))
    }

    pub fn id(&self) -> ExtensionId {
        ExtensionId::Addon(self.name.clone())
    }

    /// The name that clients know. What is stored about the addon goes by `name`.
    pub fn served_name(&self) -> &AddonName {
        self.alias.as_ref().unwrap_or(&self.name)
    }

    /// Both names by which a rule could mean this addon, so that neither is a way round one.
    pub fn names(&self) -> [&str; 2] {
        [self.served_name(), &self.name]
    }

    /// Adds grants. An entry without `[capabilities]` gets a table with only these grants, and so
    /// becomes confined. Granting only secrets that are bound to no host adds no table.
    pub fn allow(&mut self, grants: &Grants) -> Result<(), Problem> {
        let is_bound = grants.secrets.iter().any(|secret| secret.host.is_some());
        if is_bound && self.transport.is_remote() {
            return Err(Problem::new("a remote addon has no sandbox to keep a secret from")
                .with_hint(
                    "use --secret NAME, with --header 'Authorization: Bearer {secret:NAME}'",
                ));
        }
        if is_bound || grants.has_more_than_secrets() {
            let capabilities = self.capabilities.get_or_insert_default();
            capabilities.add(grants);
            capabilities.check_lengths()?;
        }
        append_new(&mut self.secrets, &grants.secrets);
        secret::check_not_both_bound_and_plain(&self.secrets)
    }

    pub fn disallow(&mut self, grants: &Grants) {
        if let Some(capabilities) = &mut self.capabilities {
            capabilities.remove(grants);
        }
        self.secrets.retain(|secret| !grants.secrets.contains(secret));
    }

    /// What the entry's own `[capabilities]` allow. For an entry without that table,
    /// [`crate::rules::Rules::addon_isolation`] decides.
    pub fn declared_permissions(&self) -> Option<Permissions> {
        self.capabilities.as_ref().map(Capabilities::permissions)
    }

    /// All that the entry is granted, in the flags' form.
    pub fn grants(&self) -> Grants {
        let granted = self.declared_permissions().unwrap_or_default().to_grants();
        Grants { secrets: self.secrets.clone(), ..granted }
    }

    pub fn has_bound_secret(&self) -> bool {
        self.secrets.iter().any(|secret| secret.host.is_some())
    }

    /// Whether the addon starts wherever its client has started Stockade.
    pub fn starts_in_workspace(&self) -> bool {
        let cwd = self.transport.command().and_then(|command| command.cwd.as_deref());
        cwd == Some(template::WORKSPACE)
    }

    /// Whether the entry needs a folder that can be a workspace. Merely starting there does not,
    /// since that opens nothing.
    pub fn uses_workspace(&self) -> bool {
        let mut texts: Vec<&String> = self.interpreter.iter().chain(&self.code).collect();
        if let Transport::Stdio(command) = &self.transport {
            texts.push(&command.program);
            texts.extend(command.args.iter().chain(command.env.values()));
            if !self.starts_in_workspace() {
                texts.extend(&command.cwd);
            }
        }
        texts.extend(&self.env_file);
        texts.into_iter().any(|text| template::uses_workspace(text))
            || self.declared_permissions().is_some_and(|granted| granted.uses_workspace())
    }

    /// What an approval covers: the entry without the user's own switches, scope and time limits.
    ///
    /// Released versions have stored hashes of this JSON, so its keys and their order must stay.
    pub fn approved_content(&self) -> Value {
        json!(Self {
            enabled: true,
            redact: true,
            explain: None,
            pin_tools: true,
            tools: ToolRules::default(),
            workspaces: None,
            alias: None,
            labels: LabelOverrides::default(),
            timeouts: Timeouts::default(),
            ..self.clone()
        })
    }

    pub fn content_hash(&self) -> Sha256Hash {
        Sha256Hash::of(self.approved_content().to_string())
    }

    /// Copies from `other` what [`Self::approved_content`] leaves out.
    pub fn keep_settings_of(&mut self, other: &Self) {
        self.enabled = other.enabled;
        self.redact = other.redact;
        self.explain = other.explain;
        self.pin_tools = other.pin_tools;
        self.tools.clone_from(&other.tools);
        self.workspaces.clone_from(&other.workspaces);
        self.alias.clone_from(&other.alias);
        self.labels.clone_from(&other.labels);
        if other.timeouts != Timeouts::default() {
            self.timeouts = other.timeouts;
        }
    }

    /// A short hash that changes whenever the entry could come to offer other tools.
    ///
    /// The file of the approved offer is named after it, so how it is computed must not change.
    pub fn fingerprint(&self) -> String {
        let TransportKeys { transport, stdio, http } = self.transport.keys();
        let identity = json!([
            self.version,
            transport,
            stdio.command.unwrap_or_default(),
            stdio.args,
            stdio.env,
            stdio.binary_sha256,
            http.url.as_ref().map_or("", HttpUrl::as_str),
        ]);
        sha256_hex(identity.to_string())[..16].to_owned()
    }
}

fn is_true(switch: &bool) -> bool {
    *switch
}

fn is_false(switch: &bool) -> bool {
    !*switch
}
