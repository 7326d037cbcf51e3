//! The `[addons]` table, of the config or of an organisation's policy.

use serde::Serialize;
use stockade_document::{Problem, Table, choices};
use stockade_permissions::Network;
use stockade_types::Target;
use stockade_types::hosts::HostRule;

pub const PUBLIC_PACK_REGISTRY: &str = "https://ctxpkg.com/api";

choices! {
    /// What confines an addon that has no `[capabilities]`, from the loosest.
    SandboxMode { Off = "off", Auto = "auto", Strict = "strict" }
}

choices! {
    /// What may be installed.
    Admission {
        Open = "open",
        VerifiedOnly = "verified_only" | "verified",
        Allowlist = "allowlist",
        Closed = "locked" | "off" | "disabled",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AddonPolicy {
    pub policy: Admission,
    pub allowlist: Vec<Target>,
    /// A pack's name on the allowlist means the pack in this registry.
    pub pack_registry: String,
    /// If present, no extension may be able to reach another host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_hosts: Option<Vec<HostRule>>,
    pub require_signature: bool,
    pub sandbox: SandboxMode,
    pub block_risky: bool,
    pub enforce_capabilities: bool,
    pub metering: bool,
    /// Whether a package manager may be run to install an addon.
    pub allow_bootstrap: bool,
    pub require_confinement: bool,
    pub require_redaction: bool,
    pub forbid_guarded_paths: bool,
    pub forbid_yes: bool,
}

impl Default for AddonPolicy {
    fn default() -> Self {
        Self { enforce_capabilities: true, metering: true, ..Self::LOOSEST }
    }
}

impl AddonPolicy {
    /// The values of the keys that an organisation's policy leaves out.
    pub const LOOSEST: Self = Self {
        policy: Admission::Open,
        allowlist: Vec::new(),
        pack_registry: String::new(),
        allowed_hosts: None,
        require_signature: false,
        sandbox: SandboxMode::Off,
        block_risky: false,
        enforce_capabilities: false,
        metering: false,
        allow_bootstrap: true,
        require_confinement: false,
        require_redaction: false,
        forbid_guarded_paths: false,
        forbid_yes: false,
    };

    /// `self` gives the defaults.
    pub(crate) fn read(mut self, mut table: Table<'_>) -> Result<Self, Problem> {
        self.policy = table.optional("policy")?.unwrap_or(self.policy);
        self.allowlist = table.or_default("allowlist")?;
        self.pack_registry = table.or_default("pack_registry")?;
        self.allowed_hosts = table.optional("allowed_hosts")?;
        self.sandbox = table.optional("sandbox")?.unwrap_or(self.sandbox);
        self.allow_bootstrap = table.optional("allow_bootstrap")?.unwrap_or(self.allow_bootstrap);
        for (key, switch) in self.safeguards() {
            *switch = table.optional(key)?.unwrap_or(*switch);
        }
        table.refuse_unknown()?;
        Ok(self)
    }

    /// The switches that are stricter when on.
    fn safeguards(&mut self) -> [(&'static str, &mut bool); 8] {
        [
            ("require_signature", &mut self.require_signature),
            ("block_risky", &mut self.block_risky),
            ("enforce_capabilities", &mut self.enforce_capabilities),
            ("metering", &mut self.metering),
            ("require_confinement", &mut self.require_confinement),
            ("require_redaction", &mut self.require_redaction),
            ("forbid_guarded_paths", &mut self.forbid_guarded_paths),
            ("forbid_yes", &mut self.forbid_yes),
        ]
    }

    /// The stricter of each switch. `policy` and the lists stay: two of them cannot be written
    /// as one, so each is checked by itself.
    pub fn tightened_by(mut self, org: &Self) -> Self {
        self.sandbox = self.sandbox.max(org.sandbox);
        self.allow_bootstrap &= org.allow_bootstrap;
        for ((_, own), (_, other)) in self.safeguards().into_iter().zip(org.clone().safeguards()) {
            *own |= *other;
        }
        self
    }

    fn allowed_network(&self) -> Network {
        self.allowed_hosts.clone().map_or(Network::Any, Network::Hosts)
    }

    /// Describes a part of `network` that `allowed_hosts` does not cover.
    pub fn exceeded_by(&self, network: &Network) -> Option<String> {
        if *network == Network::Any && self.allowed_hosts.is_some() {
            return Some("any address".to_owned());
        }
        let allowed = self.allowed_network();
        let beyond = network.hosts().iter().find(|host| !allowed.covers(host))?;
        Some(format!("`{beyond}`"))
    }
}
