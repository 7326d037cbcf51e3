//! The events that operations add to the audit log.
//!
//! People's tools read these records, so each keeps its released name, fields and field order. The
//! field `addon` names a plugin or an oracle too, and `kind` then says which.

use serde::Serialize;
use stockade_manifest::marketplace::Marketplace;
use stockade_manifest::plugin::Hook;
use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Capabilities, PluginPermission};
use stockade_policy::console::Source;
use stockade_policy::server::ServerEntry;
use stockade_types::package::Package;
use stockade_types::{
    AddonName, ExtensionKind, MarketplaceName, OracleName, PluginName, Sha256Hash, SourceId,
};

use super::event::Event;

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "event")]
pub enum ChangeEvent {
    #[serde(rename = "install")]
    AddonInstalled(EntryVersion),
    #[serde(rename = "update")]
    AddonUpdated(EntryVersion),
    #[serde(rename = "rollback")]
    AddonRolledBack(EntryVersion),
    #[serde(rename = "set")]
    AddonSet(EntryVersion),
    /// All that the addon is now granted, and not only what is new.
    #[serde(rename = "grant")]
    AddonGranted { addon: AddonName, capabilities: Option<Capabilities>, secrets: Vec<SecretGrant> },
    #[serde(rename = "remove")]
    AddonRemoved { addon: String, purged: bool },
    #[serde(rename = "enable")]
    AddonEnabled { addon: String },
    #[serde(rename = "disable")]
    AddonDisabled { addon: String },
    #[serde(rename = "approve")]
    DefinitionsApproved { addon: AddonName, definitions: Vec<String> },
    #[serde(rename = "login")]
    LoggedIn { addon: AddonName },
    #[serde(rename = "logout")]
    LoggedOut { addon: AddonName },

    #[serde(rename = "install")]
    PluginInstalled {
        addon: PluginName,
        kind: ExtensionKind,
        version: String,
        content_hash: Sha256Hash,
    },
    #[serde(rename = "grant")]
    PluginGranted {
        addon: PluginName,
        kind: ExtensionKind,
        permissions: Vec<PluginPermission>,
        hooks: Vec<Hook>,
    },
    #[serde(rename = "enable")]
    PluginEnabled { addon: String, kind: ExtensionKind },
    #[serde(rename = "disable")]
    PluginDisabled { addon: String, kind: ExtensionKind },
    #[serde(rename = "remove")]
    PluginRemoved { addon: String, kind: ExtensionKind },
    /// `enforcement` is the sandbox's report, whose type this crate cannot see.
    #[serde(rename = "launch")]
    HookFired { addon: PluginName, kind: ExtensionKind, hook: Hook, enforcement: serde_json::Value },

    #[serde(rename = "install")]
    OracleInstalled(OracleVersion),
    #[serde(rename = "update")]
    OracleUpdated(OracleVersion),
    #[serde(rename = "remove")]
    OracleRemoved { addon: OracleName, kind: ExtensionKind, version: String },
    #[serde(rename = "yank")]
    OracleYanked { addon: OracleName, kind: ExtensionKind, version: String },
    #[serde(rename = "marketplace_add")]
    MarketplaceAdded { marketplace: Marketplace },
    #[serde(rename = "marketplace_remove")]
    MarketplaceRemoved { marketplace: MarketplaceName, oracles: Vec<OracleName> },

    /// `value` is null for a list of patterns, since a pattern may spell out a secret.
    #[serde(rename = "config")]
    SettingChanged { key: String, value: serde_json::Value },
    #[serde(rename = "secret_set")]
    SecretSet { name: String, addon: Option<String> },
    #[serde(rename = "secret_remove")]
    SecretRemoved { name: String, addon: Option<String> },
    #[serde(rename = "revoke")]
    Revoked { addon: SourceId, version: Option<String> },
    #[serde(rename = "unrevoke")]
    RevocationLifted { addon: SourceId, version: Option<String> },
    #[serde(rename = "unpin")]
    PublisherKeyForgotten { publisher: String, public_key: String },

    #[serde(rename = "org_trust")]
    OrgKeyTrusted { org: String, public_key: String },
    #[serde(rename = "org_untrust")]
    OrgKeyUntrusted { public_key: String },
    #[serde(rename = "org_install")]
    OrgFileInstalled { what: String, public_key: String },
    #[serde(rename = "org_uninstall")]
    OrgFilesRemoved,

    #[serde(rename = "source_add")]
    ConsoleSourceAdded { source: Source },
    #[serde(rename = "source_remove")]
    ConsoleSourceRemoved { source: Source },
    /// `public_key` is `None` when the approver was removed.
    #[serde(rename = "enroll")]
    ApproverChanged { approver: String, public_key: Option<String> },
    #[serde(rename = "budget_reset")]
    BudgetReset { sha256: Sha256Hash, spent: u64 },

    #[serde(rename = "connect")]
    ClientConnected(ClientFile),
    #[serde(rename = "disconnect")]
    ClientDisconnected(ClientFile),
    #[serde(rename = "import")]
    ClientImported(ClientFile),
    #[serde(rename = "deny_rule")]
    ClientRuleAdded(ClientFile),
    #[serde(rename = "forward")]
    ClientVariablesAdded(ClientFile),
}

impl Event for ChangeEvent {
    fn names_a_client(&self) -> bool {
        matches!(
            self,
            Self::ClientConnected(_)
                | Self::ClientDisconnected(_)
                | Self::ClientImported(_)
                | Self::ClientRuleAdded(_)
                | Self::ClientVariablesAdded(_)
        )
    }
}

impl ChangeEvent {
    pub fn grants_of(server: &ServerEntry) -> Self {
        Self::AddonGranted {
            addon: server.name.clone(),
            capabilities: server.capabilities.clone(),
            secrets: server.secrets.clone(),
        }
    }
}

/// Identifies an entry. Its arguments and variables may hold secrets, so the log gets only a hash
/// of them.
#[derive(Debug, Clone, Serialize)]
pub struct EntryVersion {
    addon: AddonName,
    version: String,
    source: Option<String>,
    package: Option<Package>,
    content_hash: Sha256Hash,
}

impl EntryVersion {
    pub fn of(server: &ServerEntry) -> Self {
        Self {
            addon: server.name.clone(),
            version: server.version.clone(),
            source: server.source.clone(),
            package: server.package.clone(),
            content_hash: server.content_hash(),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct OracleVersion {
    pub addon: OracleName,
    pub kind: ExtensionKind,
    pub version: String,
    pub source: MarketplaceName,
    pub manifest_sha256: Sha256Hash,
    pub binary_sha256: Sha256Hash,
}

/// One config file of an MCP client.
#[derive(Debug, Clone, Serialize)]
pub struct ClientFile {
    pub client: &'static str,
    pub file: String,
}
