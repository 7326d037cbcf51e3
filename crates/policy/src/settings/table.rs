//! The table of settings.
//!
//! Each function here takes a table of the config apart without `..`. A new key therefore does not
//! compile until it has a row, and every row has a [`Direction`].

use stockade_types::Globs;

use super::direction::Direction::{
    self, FewerItems, Higher, Lower, MoreItems, MoreItemsOnAllowlist, MoreWritable, Neither, Off,
    On,
};
use super::value::EVERY_TOOL;
use super::value::Value::{self, Number, Size, Switch};
use crate::addon_policy::AddonPolicy;
use crate::asking::{AllTools, ApprovalSettings};
use crate::caps::{LocalReach, Restrictions};
use crate::config::{AuditSettings, Config, EffectiveTimeouts, GatewaySettings, PluginPolicy};
use crate::console::ConsoleSettings;
use crate::flow::FlowSettings;
use crate::hiding::{Filter, ToolRules};
use crate::path_caps::PathCaps;
use crate::secret_detection::SecretDetection;
use crate::server::ServerEntry;

/// The start of an entry's keys. The addon's name follows.
pub const ENTRY_PREFIX: &str = "gateway.servers.";

const ONLY_TIME: Direction = Neither("a time limit gives an addon no access");
const ONLY_EXPLAINS: Direction = Neither("a path is denied whether or not that is explained");

/// One key, with its value in one config.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    /// The table that holds the key, such as `addons` or `gateway.servers.NAME`.
    pub table: String,
    /// The key inside that table, such as `policy` or `tools.allow`.
    pub name: &'static str,
    pub value: Value,
    pub loosened_by: Direction,
}

impl Setting {
    /// The key as a user types it.
    pub fn key(&self) -> String {
        format!("{}.{}", self.table, self.name)
    }

    /// The addon whose entry holds the key, if an entry does.
    pub fn addon(&self) -> Option<&str> {
        self.table.strip_prefix(ENTRY_PREFIX)
    }

    /// Whether giving this setting of `config` the value `next` weakens a safeguard.
    pub fn is_loosened_by(&self, next: &Value, config: &Config) -> bool {
        self.loosened_by.loosens(&self.value, next, config)
    }
}

pub fn find(config: &Config, key: &str) -> Option<Setting> {
    all(config).into_iter().find(|setting| setting.key() == key)
}

/// Every setting, in the order in which `config get` lists them.
pub fn all(config: &Config) -> Vec<Setting> {
    // Marketplaces have commands of their own.
    let Config {
        gateway,
        addons,
        plugins,
        console,
        secret_detection,
        flow,
        audit,
        tools,
        approvals,
        marketplaces: _,
    } = config;
    let mut tables = vec![
        ("gateway".to_owned(), gateway_rows(gateway)),
        ("addons".to_owned(), addons_rows(addons)),
        ("plugins".to_owned(), plugins_rows(plugins)),
        ("console".to_owned(), console_rows(console)),
        ("secret_detection".to_owned(), secret_detection_rows(secret_detection)),
        ("flow".to_owned(), flow_rows(*flow)),
        ("audit".to_owned(), audit_rows(audit)),
        ("tools".to_owned(), tools_rows(tools)),
        ("approvals".to_owned(), approvals_rows(approvals)),
    ];
    for server in config.servers() {
        let rows = entry_rows(server, gateway.timeouts_of(server));
        tables.push((format!("{ENTRY_PREFIX}{}", server.name), rows));
    }

    let mut settings = Vec::new();
    for (table, rows) in tables {
        for Row(name, value, loosened_by) in rows {
            settings.push(Setting { table: table.clone(), name, value, loosened_by });
        }
    }
    settings
}

/// A key, its value, and the change that loosens it.
struct Row(&'static str, Value, Direction);

fn gateway_rows(gateway: &GatewaySettings) -> Vec<Row> {
    let GatewaySettings {
        enabled,
        start_timeout_secs,
        call_timeout_secs,
        idle_timeout_secs,
        max_message_size,
        explain,
        entries: _,
    } = *gateway;
    vec![
        Row("enabled", Switch(enabled), Neither("each entry that it serves is approved already")),
        Row("start_timeout_secs", Number(start_timeout_secs), ONLY_TIME),
        Row("call_timeout_secs", Number(call_timeout_secs), ONLY_TIME),
        Row("idle_timeout_secs", Number(idle_timeout_secs), ONLY_TIME),
        Row(
            "max_message_size",
            Size(max_message_size),
            Neither("a message of any size gets the same checks"),
        ),
        Row("explain", Switch(explain.unwrap_or(true)), ONLY_EXPLAINS),
    ]
}

fn addons_rows(addons: &AddonPolicy) -> Vec<Row> {
    let AddonPolicy {
        policy,
        allowlist,
        pack_registry,
        allowed_hosts,
        require_signature,
        sandbox,
        block_risky,
        enforce_capabilities,
        metering,
        allow_bootstrap,
        require_confinement,
        require_redaction,
        forbid_guarded_paths,
        forbid_yes,
        min_release_age,
        // What these allow while they are absent depends on `allowed_hosts`.
        local_reach: LocalReach { allowed_sockets: _, allowed_listen: _ },
        restrictions: Restrictions { protect, max_total_memory, max_processes },
        path_caps: PathCaps { allowed_read, allowed_write, denied_paths },
        forbid_outside_servers,
    } = addons.clone();
    let mut rows = vec![
        Row("policy", Value::Admission(policy), MoreItems),
        Row("allowlist", Value::Targets(allowlist), MoreItemsOnAllowlist),
        Row("pack_registry", Value::Registry(pack_registry), MoreItemsOnAllowlist),
        Row("require_signature", Switch(require_signature), Off),
        Row("sandbox", Value::Sandbox(sandbox), Lower),
        Row("block_risky", Switch(block_risky), Off),
        Row("enforce_capabilities", Switch(enforce_capabilities), Off),
        Row("metering", Switch(metering), Neither("the audit log records each call either way")),
        Row("allow_bootstrap", Switch(allow_bootstrap), On),
        Row("require_confinement", Switch(require_confinement), Off),
        Row("require_redaction", Switch(require_redaction), Off),
        Row("forbid_guarded_paths", Switch(forbid_guarded_paths), Off),
        Row("forbid_yes", Switch(forbid_yes), Off),
        Row("min_release_age", Value::Age(min_release_age), Lower),
    ];
    // `allowed_hosts` is listed after `pack_registry` when it is set, and last when it is not.
    let position = if allowed_hosts.is_some() { 3 } else { rows.len() };
    rows.insert(position, Row("allowed_hosts", Value::Hosts(allowed_hosts), MoreItems));
    let sockets = addons.allowed_sockets().map(<[String]>::to_vec);
    let ports = addons.allowed_listen().map(<[u16]>::to_vec);
    rows.extend([
        Row("allowed_sockets", Value::Trees(sockets), MoreItems),
        Row("allowed_listen", Value::Ports(ports), MoreItems),
        Row("protect", Value::Paths(protect), FewerItems),
        Row("max_total_memory", Value::SizeCap(max_total_memory), Higher),
        Row("max_processes", Value::NumberCap(max_processes), Higher),
        Row("allowed_read", Value::Trees(allowed_read), MoreItems),
        Row("allowed_write", Value::Trees(allowed_write), MoreWritable),
        Row("denied_paths", Value::Trees(Some(denied_paths)), FewerItems),
        Row("forbid_outside_servers", Switch(forbid_outside_servers), Off),
    ]);
    rows
}

fn plugins_rows(plugins: &PluginPolicy) -> Vec<Row> {
    let PluginPolicy { confine } = *plugins;
    vec![Row("confine", Switch(confine), Off)]
}

fn console_rows(console: &ConsoleSettings) -> Vec<Row> {
    let ConsoleSettings {
        socket,
        agents,
        security_level,
        release,
        max_plugins_per_handle,
        max_answers_per_file,
        max_object_bytes,
        handle_ttl_secs,
        approval_timeout_secs,
        // Sources have commands of their own.
        sources: _,
    } = console.clone();
    vec![
        Row(
            "socket",
            Value::Path(socket),
            Neither("the console checks each caller's account, wherever it listens"),
        ),
        Row("agents", Value::Accounts(agents), MoreItems),
        Row("security_level", Number(security_level), Lower),
        Row("release", Value::Release(release), Lower),
        Row("max_plugins_per_handle", Number(max_plugins_per_handle), Higher),
        Row("max_answers_per_file", Number(max_answers_per_file), Higher),
        // A higher limit brings more of the locked files within an agent's reach.
        Row("max_object_bytes", Size(max_object_bytes), Higher),
        // The console keeps a copy of the locked file for as long as a handle lasts.
        Row("handle_ttl_secs", Number(handle_ttl_secs), Higher),
        Row(
            "approval_timeout_secs",
            Number(approval_timeout_secs),
            Neither("a plan needs a person's approval however long it waits"),
        ),
    ]
}

fn secret_detection_rows(secret_detection: &SecretDetection) -> Vec<Row> {
    let SecretDetection { enabled, custom_patterns, exclude_patterns } = secret_detection.clone();
    vec![
        Row("enabled", Switch(enabled), Off),
        Row("custom_patterns", Value::Patterns(custom_patterns), FewerItems),
        Row("exclude_patterns", Value::Patterns(exclude_patterns), MoreItems),
    ]
}

fn flow_rows(flow: FlowSettings) -> Vec<Row> {
    let FlowSettings { mode } = flow;
    vec![Row("mode", Value::Flow(mode), Lower)]
}

/// The log holds about `max_size` times `keep` bytes, so lowering either deletes records sooner.
fn audit_rows(audit: &AuditSettings) -> Vec<Row> {
    let AuditSettings { max_size, keep, arguments } = *audit;
    vec![
        Row("max_size", Size(max_size), Lower),
        Row("keep", Number(keep), Lower),
        Row(
            "arguments",
            Switch(arguments),
            Neither("each call is recorded either way, and an excerpt is masked"),
        ),
    ]
}

fn tools_rows(tools: &AllTools) -> Vec<Row> {
    let AllTools { ask, deny } = tools;
    vec![
        Row("ask", Value::Globs(ask.texts()), FewerItems),
        Row("deny", Value::Globs(deny.texts()), FewerItems),
    ]
}

fn approvals_rows(approvals: &ApprovalSettings) -> Vec<Row> {
    let ApprovalSettings { via, timeout_secs } = *approvals;
    vec![
        Row("via", Value::Via(via), Lower),
        Row("timeout_secs", Number(timeout_secs), Neither("no answer is a refusal, however late")),
    ]
}

fn entry_rows(server: &ServerEntry, timeouts: EffectiveTimeouts) -> Vec<Row> {
    let ServerEntry {
        redact,
        explain,
        pin_tools,
        labels,
        tools: ToolRules { filter: Filter { allow, deny }, ask },
        // `timeouts` has these, with the gateway's filled in.
        timeouts: _,
        // `config set` cannot change the rest.
        name: _,
        version: _,
        source: _,
        registry: _,
        package: _,
        enabled: _,
        interpreter: _,
        transport: _,
        code: _,
        env_file: _,
        workspaces: _,
        alias: _,
        secrets: _,
        allow_sampling: _,
        capabilities: _,
    } = server;
    let EffectiveTimeouts { start, call, idle } = timeouts;
    let allow = match allow {
        Some(globs) => globs_value(globs),
        None => Value::Globs(vec![EVERY_TOOL.to_owned()]),
    };
    vec![
        Row("redact", Switch(*redact), Off),
        Row("explain", Switch(explain.unwrap_or(true)), ONLY_EXPLAINS),
        Row("pin_tools", Switch(*pin_tools), Off),
        Row("tools.allow", allow, MoreItems),
        Row("tools.deny", globs_value(deny), FewerItems),
        Row("labels", Value::Labels(labels.clone()), FewerItems),
        Row("tools.ask", Value::Globs(ask.texts()), FewerItems),
        Row("start_timeout_secs", Number(start.as_secs()), ONLY_TIME),
        Row("call_timeout_secs", Number(call.as_secs()), ONLY_TIME),
        Row("idle_timeout_secs", Number(idle.as_secs()), ONLY_TIME),
    ]
}

fn globs_value(globs: &[Globs]) -> Value {
    Value::Globs(globs.iter().map(Globs::text).collect())
}
