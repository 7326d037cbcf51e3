//! The `[addons]` table, of the config or of an organisation's floor.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::document::{FromValue, Problem, Table};
use crate::hosts::HostRule;
use crate::manifest::split_pack;
use crate::package::Package;
use crate::server::{check_name, slug};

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
        Locked = "locked" | "off" | "disabled",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AddonPolicy {
    pub policy: Admission,
    pub allowlist: Vec<Target>,
    /// Under a floor, a pack's name on the allowlist means the pack in this registry.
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
    /// What a floor means by a key that it leaves out.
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
    pub fn tightened_by(mut self, floor: &Self) -> Self {
        self.sandbox = self.sandbox.max(floor.sandbox);
        self.allow_bootstrap &= floor.allow_bootstrap;
        for ((_, own), (_, other)) in self.safeguards().into_iter().zip(floor.clone().safeguards())
        {
            *own |= *other;
        }
        self
    }

    pub fn allows_more_than(&self, old: &Self) -> bool {
        let admits_more = match (old.policy, self.policy) {
            (Admission::Open, _) | (_, Admission::Locked) => false,
            (Admission::Allowlist, Admission::Allowlist) => {
                self.allowlist.iter().any(|target| !old.allowlist.contains(target))
            }
            (old, new) => old != new,
        };
        admits_more
            || old.exceeded_by(self.allowed_hosts.as_deref()).is_some()
            || self.clone().tightened_by(old) != *self
    }

    /// What `allowed_hosts` does not cover. No `hosts` stands for any address.
    pub fn exceeded_by(&self, hosts: Option<&[HostRule]>) -> Option<String> {
        let allowed = self.allowed_hosts.as_ref()?;
        let Some(hosts) = hosts else { return Some("any address".to_owned()) };
        let beyond = hosts.iter().find(|host| !allowed.iter().any(|rule| rule.covers(host)));
        beyond.map(|host| format!("`{host}`"))
    }
}

/// What an allowlist or a revocation names: a slug, a package or a pack, at any version or one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// `slug`, `npm:NAME`, `pypi:NAME`, `@namespace/name`, `plugin:NAME` or `oracle:NAME`.
    pub name: String,
    pub version: Option<String>,
}

impl Target {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        if let Some(plugin) = text.strip_prefix("plugin:") {
            let plugin = slug(plugin);
            return check_name(&plugin)
                .map(|()| Self { name: format!("plugin:{plugin}"), version: None });
        }
        if let Some(oracle) = text.strip_prefix("oracle:") {
            let (name, version) = oracle.split_once('@').unzip();
            let name = name.unwrap_or(oracle);
            crate::oracle::check_name(name)?;
            return Self { name: format!("oracle:{name}"), version: None }
                .at(version.map(Into::into));
        }
        if text.contains(':') {
            let package: Package = text.parse()?;
            if package.version.is_some() && !package.is_pinned() {
                return Err(Problem::new(format!("`{text}` does not name one exact version"))
                    .with_hint("give one, or leave the version out to mean all"));
            }
            return Ok(Self::of_package(&package));
        }
        let (name, version) = match text.starts_with('@') {
            true => split_pack(text)?,
            false if text.contains('@') => {
                return Err(Problem::new(format!("`{text}` is not a name"))
                    .with_hint("give an addon's version apart from its name"));
            }
            false => check_name(text).map(|()| (text, None))?,
        };
        Ok(Self { name: name.to_owned(), version: version.map(str::to_owned) })
    }

    /// A range would be taken for a version of that very name, and so match nothing.
    pub fn at(self, version: Option<String>) -> Result<Self, Problem> {
        match version.filter(|version| !version.is_empty()) {
            Some(range)
                if range.contains(['*', '^', '~', '<', '>', '=', ',', '|'])
                    || range.ends_with(".x") =>
            {
                Err(Problem::new(format!("`{range}` is not one exact version"))
                    .with_hint("name each version, or none to mean all"))
            }
            Some(other) if self.version.as_ref().is_some_and(|own| *own != other) => {
                Err(Problem::new("two versions are named").with_hint("revoke each by itself"))
            }
            version => Ok(Self { version: version.or(self.version), ..self }),
        }
    }

    /// Without a version where the package's is not known yet.
    pub fn of_package(package: &Package) -> Self {
        let version = package.version.clone().filter(|_| package.is_pinned());
        Self { name: format!("{}:{}", package.ecosystem.label(), package.name), version }
    }

    pub fn covers(&self, other: &Self) -> bool {
        let same =
            |version: &String| other.version.as_ref().is_some_and(|o| is_same_version(version, o));
        self.name == other.name && self.version.as_ref().is_none_or(same)
    }
}

/// `v1.2`, `1.2` and `1.2.0` are one release to a package index.
fn is_same_version(one: &str, other: &str) -> bool {
    let normal = |version: &str| {
        version.trim().trim_start_matches('v').trim_end_matches(".0").to_lowercase()
    };
    normal(one) == normal(other)
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) if self.name.starts_with("pypi:") => {
                write!(f, "{}=={version}", self.name)
            }
            Some(version) => write!(f, "{}@{version}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl FromValue for Target {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        Self::parse(&String::from_value(value)?)
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
