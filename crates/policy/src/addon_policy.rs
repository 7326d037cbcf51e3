//! The `[addons]` table, of the config or of an organisation's policy.

use serde::Serialize;
use stockade_document::{Problem, Table, choices};
use stockade_permissions::{Network, append_new};
use stockade_types::hosts::HostRule;
use stockade_types::{ReleaseAge, Target};

use crate::caps::{LocalReach, Restrictions};
use crate::path_caps::PathCaps;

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
    /// No package that was released more recently is installed.
    #[serde(skip_serializing_if = "ReleaseAge::is_zero")]
    pub min_release_age: ReleaseAge,
    #[serde(flatten)]
    pub local_reach: LocalReach,
    #[serde(flatten)]
    pub restrictions: Restrictions,
    #[serde(flatten)]
    pub path_caps: PathCaps,
    /// Whether `doctor` fails while a client starts a server by itself.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub forbid_outside_servers: bool,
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
        min_release_age: ReleaseAge::ZERO,
        local_reach: LocalReach::UNSET,
        restrictions: Restrictions::NONE,
        path_caps: PathCaps::UNSET,
        forbid_outside_servers: false,
    };

    /// `self` gives the defaults.
    pub(crate) fn read(mut self, mut table: Table<'_>) -> Result<Self, Problem> {
        self.policy = table.optional("policy")?.unwrap_or(self.policy);
        self.allowlist = table.or_default("allowlist")?;
        self.pack_registry = table.or_default("pack_registry")?;
        self.allowed_hosts = table.optional("allowed_hosts")?;
        self.local_reach = LocalReach::read(&mut table)?;
        self.restrictions = Restrictions::read(&mut table)?;
        self.path_caps = PathCaps::read(&mut table)?;
        self.sandbox = table.optional("sandbox")?.unwrap_or(self.sandbox);
        self.allow_bootstrap = table.optional("allow_bootstrap")?.unwrap_or(self.allow_bootstrap);
        self.min_release_age = table.optional("min_release_age")?.unwrap_or(self.min_release_age);
        for (key, switch) in self.safeguards() {
            *switch = table.optional(key)?.unwrap_or(*switch);
        }
        table.refuse_unknown()?;
        Ok(self)
    }

    /// The switches that are stricter when on.
    fn safeguards(&mut self) -> [(&'static str, &mut bool); 9] {
        [
            ("require_signature", &mut self.require_signature),
            ("block_risky", &mut self.block_risky),
            ("enforce_capabilities", &mut self.enforce_capabilities),
            ("metering", &mut self.metering),
            ("require_confinement", &mut self.require_confinement),
            ("require_redaction", &mut self.require_redaction),
            ("forbid_guarded_paths", &mut self.forbid_guarded_paths),
            ("forbid_yes", &mut self.forbid_yes),
            ("forbid_outside_servers", &mut self.forbid_outside_servers),
        ]
    }

    /// The stricter of each switch and restriction. `policy` and the lists of what is allowed stay:
    /// two of them cannot be written as one, so each is checked by itself.
    pub fn tightened_by(mut self, org: &Self) -> Self {
        self.sandbox = self.sandbox.max(org.sandbox);
        self.allow_bootstrap &= org.allow_bootstrap;
        self.min_release_age = self.min_release_age.max(org.min_release_age);
        self.restrictions.tighten(&org.restrictions);
        append_new(&mut self.path_caps.denied_paths, &org.path_caps.denied_paths);
        for ((_, own), (_, other)) in self.safeguards().into_iter().zip(org.clone().safeguards()) {
            *own |= *other;
        }
        self
    }

    /// The sockets that may be granted, where `None` is all of them.
    pub fn allowed_sockets(&self) -> Option<&[String]> {
        self.local_reach.allowed_sockets.as_deref().or(self.unlisted())
    }

    /// The ports that may be listened on, where `None` is all of them.
    pub fn allowed_listen(&self) -> Option<&[u16]> {
        self.local_reach.allowed_listen.as_deref().or(self.unlisted())
    }

    /// What an absent list allows. A socket or a port is a way around `allowed_hosts`, so beside
    /// that key each has to be listed.
    fn unlisted<T>(&self) -> Option<&[T]> {
        self.allowed_hosts.is_some().then_some(&[])
    }

    /// The first key besides `allowed_hosts` that only a sandbox can enforce.
    pub(crate) fn key_that_needs_sandbox(&self) -> Option<&'static str> {
        let keys = [
            ("allowed_sockets", self.local_reach.allowed_sockets.is_some()),
            ("allowed_listen", self.local_reach.allowed_listen.is_some()),
            ("allowed_read", self.path_caps.allowed_read.is_some()),
            ("allowed_write", self.path_caps.allowed_write.is_some()),
            ("denied_paths", !self.path_caps.denied_paths.is_empty()),
            ("protect", !self.restrictions.protect.is_empty()),
            ("max_total_memory", self.restrictions.max_total_memory.is_some()),
            ("max_processes", self.restrictions.max_processes.is_some()),
        ];
        keys.into_iter().find(|(_, is_set)| *is_set).map(|(key, _)| key)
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
