//! `config.toml`. A key that is not known is an error, since it may be a mistyped safeguard.

use std::time::Duration;

use serde::Serialize;
use stockade_document::{Document, Problem, Table, check_format};
use stockade_manifest::marketplace::Marketplace;
use stockade_manifest::timeouts::Timeouts;
use stockade_types::{AddonName, ByteSize};

use crate::addon_policy::AddonPolicy;
use crate::asking::{AllTools, ApprovalSettings};
use crate::console::ConsoleSettings;
use crate::flow::FlowSettings;
use crate::secret_detection::SecretDetection;
use crate::server::ServerEntry;

/// Raised only by a change that an older Stockade would misread.
const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Config {
    pub gateway: GatewaySettings,
    pub addons: AddonPolicy,
    pub plugins: PluginPolicy,
    pub console: ConsoleSettings,
    pub secret_detection: SecretDetection,
    pub flow: FlowSettings,
    pub audit: AuditSettings,
    pub tools: AllTools,
    pub approvals: ApprovalSettings,
    #[serde(skip)]
    pub marketplaces: Vec<Marketplace>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct GatewaySettings {
    pub enabled: bool,
    pub start_timeout_secs: u64,
    pub call_timeout_secs: u64,
    pub idle_timeout_secs: u64,
    pub max_message_size: ByteSize,
    /// See [`crate::config::Config::explaining`].
    pub explain: Option<bool>,
    #[serde(skip)]
    pub entries: Vec<Entry>,
}

/// A mistake in one entry stops that addon alone.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub name: String,
    pub server: Result<ServerEntry, Problem>,
    /// These two are read even from an entry with a mistake. Otherwise the mistake would hand its
    /// alias to another addon.
    pub alias: Option<AddonName>,
    pub workspaces: Option<Vec<String>>,
}

impl Entry {
    pub fn of(server: ServerEntry) -> Self {
        Self {
            name: server.name.to_string(),
            alias: server.alias.clone(),
            workspaces: server.workspaces.clone(),
            server: Ok(server),
        }
    }

    /// See [`ServerEntry::served_name`].
    pub fn served_name(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AuditSettings {
    /// The size at which the log starts a new file.
    pub max_size: ByteSize,
    /// How many full files are kept.
    pub keep: u64,
    /// Whether a call's record has a short, masked excerpt of its arguments.
    pub arguments: bool,
}

/// One addon's time limits, with the gateway's filled in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EffectiveTimeouts {
    pub start: Duration,
    pub call: Duration,
    pub idle: Duration,
}

impl Default for GatewaySettings {
    fn default() -> Self {
        Self {
            enabled: false,
            start_timeout_secs: 60,
            call_timeout_secs: 120,
            idle_timeout_secs: 300,
            max_message_size: ByteSize(64 << 20),
            explain: None,
            entries: Vec::new(),
        }
    }
}

impl Default for AuditSettings {
    fn default() -> Self {
        Self { max_size: ByteSize(16 << 20), keep: 8, arguments: false }
    }
}

/// How much is done to explain an addon's failures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Explaining {
    /// Only the refusals that the relay makes itself are recorded.
    Off,
    /// Refused sockets are recorded, and so are the closed paths that a failure names.
    WithoutWatching,
    /// The keeper also looks at each call on a path, which lets a signal interrupt that call.
    WatchingPaths,
}

impl Config {
    /// Combines the addon's `explain` with the gateway's. A `false` in either place wins.
    pub fn explaining(&self, server: &ServerEntry) -> Explaining {
        match (self.gateway.explain, server.explain) {
            (Some(false), _) | (_, Some(false)) => Explaining::Off,
            (Some(true), _) | (_, Some(true)) => Explaining::WatchingPaths,
            (None, None) => Explaining::WithoutWatching,
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        root.checked("format_version", |version| check_format(*version, FORMAT_VERSION))?;
        let config = Self {
            gateway: GatewaySettings::read(root.table_or_empty("gateway")?)?,
            addons: AddonPolicy::default().read(root.table_or_empty("addons")?)?,
            plugins: PluginPolicy::read(root.table_or_empty("plugins")?)?,
            console: ConsoleSettings::read(root.table_or_empty("console")?)?,
            secret_detection: SecretDetection::read(root.table_or_empty("secret_detection")?)?,
            flow: FlowSettings::default().read(root.table_or_empty("flow")?)?,
            audit: AuditSettings::read(root.table_or_empty("audit")?)?,
            tools: AllTools::read(root.table_or_empty("tools")?)?,
            approvals: ApprovalSettings::read(root.table_or_empty("approvals")?)?,
            marketplaces: Marketplace::read_all(root.tables("marketplaces")?)?,
        };
        root.refuse_unknown()?;
        Ok(config)
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.gateway.entries.iter().find(|entry| entry.name == name)
    }

    /// Every entry without a mistake, enabled or not.
    pub fn servers(&self) -> impl Iterator<Item = &ServerEntry> {
        self.gateway.entries.iter().filter_map(|entry| entry.server.as_ref().ok())
    }
}

impl GatewaySettings {
    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let default = Self::default();
        let timeouts = Timeouts::read(&mut table)?;
        let gateway = Self {
            enabled: table.or_default("enabled")?,
            start_timeout_secs: timeouts.start_timeout_secs.unwrap_or(default.start_timeout_secs),
            call_timeout_secs: timeouts.call_timeout_secs.unwrap_or(default.call_timeout_secs),
            idle_timeout_secs: timeouts.idle_timeout_secs.unwrap_or(default.idle_timeout_secs),
            max_message_size: table
                .optional("max_message_size")?
                .unwrap_or(default.max_message_size),
            explain: table.optional("explain")?,
            entries: read_entries(table.tables("servers")?),
        };
        table.refuse_unknown()?;
        Ok(gateway)
    }

    pub fn timeouts_of(&self, server: &ServerEntry) -> EffectiveTimeouts {
        let own = server.timeouts;
        let seconds = |own: Option<u64>, shared| Duration::from_secs(own.unwrap_or(shared));
        EffectiveTimeouts {
            start: seconds(own.start_timeout_secs, self.start_timeout_secs),
            call: seconds(own.call_timeout_secs, self.call_timeout_secs),
            idle: seconds(own.idle_timeout_secs, self.idle_timeout_secs),
        }
    }
}

fn read_entries(tables: Vec<Table<'_>>) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for (index, mut table) in tables.into_iter().enumerate() {
        let name = table.optional("name").ok().flatten();
        let name: String = name.unwrap_or_else(|| format!("gateway.servers[{index}]"));
        // Neither of two entries with one name can be taken for the approved one.
        if let Some(duplicate) = entries.iter_mut().find(|entry| entry.name == name) {
            let problem = Problem::new(format!("an earlier entry is also named `{name}`"));
            duplicate.server = Err(table.locate("name", problem.with_hint("rename or delete one")));
        } else {
            let workspaces: Option<Vec<String>> = table.optional("workspaces").ok().flatten();
            let alias = table.optional("alias").ok().flatten().filter(|_| workspaces.is_some());
            entries.push(Entry { name, alias, workspaces, server: ServerEntry::read(table) });
        }
    }
    entries
}

impl AuditSettings {
    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let default = Self::default();
        let settings = Self {
            max_size: table.optional("max_size")?.unwrap_or(default.max_size),
            keep: table.optional("keep")?.unwrap_or(default.keep),
            arguments: table.or_default("arguments")?,
        };
        table.refuse_unknown()?;
        Ok(settings)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PluginPolicy {
    /// False leaves `network` and `fs_write` merely declared.
    pub confine: bool,
}

impl Default for PluginPolicy {
    fn default() -> Self {
        Self { confine: true }
    }
}

impl PluginPolicy {
    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let policy = Self { confine: table.optional("confine")?.unwrap_or(true) };
        table.refuse_unknown()?;
        Ok(policy)
    }
}
