//! All that decides what may be installed and what may run, and the gate that applies it.

use serde::{Deserialize, Serialize};

use crate::Hint;
use crate::addon_policy::{AddonPolicy, Admission, PUBLIC_PACK_REGISTRY, SandboxMode, Target};
use crate::config::Config;
use crate::hosts::HostRule;
use crate::oracle::OracleManifest;
use crate::org::{Feed, Floor, Trust};
use crate::package::Package;
use crate::redact::Redactor;
use crate::revocation::{Revocation, Revocations};
use crate::risk::{Code, Finding, Severity};
use crate::runner;
use crate::server::{Server, slug};

#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub config: Config,
    pub floors: Vec<Floor>,
    pub revocations: Revocations,
    pub feed: Option<Feed>,
    /// The keys that may sign a registry or a feed.
    pub trust: Trust,
}

/// Where an install came from, as Stockade saw it. An entry's own words prove nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// Its name in the registry, or its pack's.
    pub listed_as: Option<String>,
    pub verified: bool,
    /// The package whose own command it runs.
    pub package: Option<Package>,
    /// The pack registry that it came from.
    pub registry: Option<String>,
    /// What else a revocation can name it by, each with its version: its manifest's own name, and
    /// every pack and package in its install.
    pub contains: Vec<(String, String)>,
}

impl Provenance {
    pub fn of_oracle(name: &str) -> Self {
        Self { listed_as: Some(format!("oracle:{name}")), ..Self::default() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("revoked — {reason}")]
    Revoked { target: Target, reason: String, org: Option<String> },
    #[error("refused by {}: {why}", owner.as_ref().map_or("your own policy".into(), |o| format!("the policy of {o}")))]
    Policy { owner: Option<String>, key: &'static str, why: String },
}

impl Hint for Refusal {
    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::Revoked { org: Some(org), .. } => format!("{org} revoked it"),
            Self::Revoked { target: Target { name, version }, .. } => {
                let version = version.as_ref().map(|version| format!(" --version {version}"));
                format!(
                    "`stockade addon unrevoke {name}{}` lifts that",
                    version.unwrap_or_default()
                )
            }
            Self::Policy { owner: Some(_), key, .. } => {
                format!("only its owner can change `addons.{key}`")
            }
            Self::Policy { key, .. } => {
                format!("`stockade config set addons.{key} …` changes that")
            }
        })
    }
}

impl Rules {
    /// The switches in force. See [`AddonPolicy::tightened_by`].
    pub fn addons(&self) -> AddonPolicy {
        self.floors
            .iter()
            .fold(self.config.addons.clone(), |own, floor| own.tightened_by(&floor.addons))
    }

    /// Each policy with its owner. The user's own has none, and comes last.
    fn layers(&self) -> impl Iterator<Item = (Option<&String>, &AddonPolicy)> {
        let floors = self.floors.iter().map(|floor| (Some(&floor.owner), &floor.addons));
        floors.chain([(None, &self.config.addons)])
    }

    /// Refuses, in the name of the first policy whose `key` gives a reason.
    pub fn check(
        &self,
        key: &'static str,
        objection: impl Fn(&AddonPolicy, bool) -> Option<String>,
    ) -> Result<(), Refusal> {
        self.layers().try_for_each(|(owner, policy)| match objection(policy, owner.is_some()) {
            Some(why) => Err(Refusal::Policy { owner: owner.cloned(), key, why }),
            None => Ok(()),
        })
    }

    pub fn check_revoked(&self, server: &Server) -> Result<(), Refusal> {
        let version = Some(server.version.clone());
        let plain = slug(&server.name);
        let names = [&plain].into_iter().chain(&server.source);
        let named = names.map(|name| Target { name: name.clone(), version: version.clone() });
        named.into_iter().try_for_each(|target| self.check_target(&target))?;
        server
            .package
            .iter()
            .try_for_each(|package| self.check_target(&Target::of_package(package)))?;

        // A runner may be behind a wrapper and among unknown flags, so each word after it counts.
        // An unpinned one could fetch any version, the revoked one included.
        let words: Vec<_> =
            server.wiring.words().flat_map(|word| word.split([' ', '\'', '"'])).collect();
        let Some((ecosystem, rest)) = (0..words.len()).find_map(|at| runner::split(&words[at..]))
        else {
            return Ok(());
        };
        let values = rest.iter().map(|word| {
            word.strip_prefix("--")
                .and_then(|flag| flag.split_once('='))
                .map_or(*word, |(_, value)| value)
        });
        let mut fetched = values.filter_map(|word| Package::parse(ecosystem, word).ok());
        fetched.try_for_each(|package| {
            let fetched = Target::of_package(&package);
            self.find_revoked(|revoked| revoked.covers(&fetched) || fetched.covers(revoked))
        })
    }

    pub fn check_contents(&self, from: &Provenance) -> Result<(), Refusal> {
        from.contains.iter().try_for_each(|(name, version)| {
            self.check_target(&Target { name: name.clone(), version: Some(version.clone()) })
        })
    }

    pub fn check_target(&self, target: &Target) -> Result<(), Refusal> {
        self.find_revoked(|revoked| revoked.covers(target))
    }

    fn find_revoked(&self, matches: impl Fn(&Target) -> bool) -> Result<(), Refusal> {
        match self.all_revocations().find(|(_, revocation)| matches(&revocation.target)) {
            Some((org, Revocation { target, reason })) => Err(Refusal::Revoked {
                target: target.clone(),
                reason: reason.clone(),
                org: org.cloned(),
            }),
            None => Ok(()),
        }
    }

    /// Each with the organisation that issued it, if it is not the user's own.
    pub fn all_revocations(&self) -> impl Iterator<Item = (Option<&String>, &Revocation)> {
        let fed = self
            .feed
            .iter()
            .flat_map(|feed| feed.revocations.0.iter().map(|r| (Some(&feed.org), r)));
        fed.chain(self.revocations.0.iter().map(|revocation| (None, revocation)))
    }

    /// Whether something from there may be installed. This needs no download.
    pub fn check_source(&self, version: &str, from: &Provenance) -> Result<(), Refusal> {
        self.check("policy", |policy, is_floor| match policy.policy {
            Admission::Locked => Some("installs are locked".to_owned()),
            _ => objection_to(policy, is_floor, version, from),
        })
    }

    /// Whether an entry may run. A user's own `policy` governs installs alone, since the config
    /// that holds it holds the entry too. A floor's also binds what is already there.
    pub fn check_installed(&self, version: &str, from: Option<&Provenance>) -> Result<(), Refusal> {
        self.check("policy", |policy, is_floor| match from {
            _ if !is_floor || policy.policy == Admission::Open => None,
            Some(from) => objection_to(policy, is_floor, version, from),
            None => Some("only what `stockade addon add` installed may run, unedited".to_owned()),
        })
    }

    /// Whether an oracle may run. One that is bundled is no install, so only a revocation stops it.
    pub fn check_oracle(&self, oracle: &OracleManifest, is_bundled: bool) -> Result<(), Refusal> {
        let from = Provenance::of_oracle(&oracle.name);
        let name = from.listed_as.clone().unwrap_or_default();
        self.check_target(&Target { name, version: Some(oracle.version.clone()) })?;
        if is_bundled { Ok(()) } else { self.check_installed(&oracle.version, Some(&from)) }
    }

    pub fn has_floor_on_sources(&self) -> bool {
        self.floors.iter().any(|floor| floor.addons.policy != Admission::Open)
    }

    pub fn check_findings(&self, findings: &[Finding], installing: bool) -> Result<(), Refusal> {
        let danger = findings.iter().find(|finding| finding.severity == Severity::Danger);
        let guarded = findings.iter().find(|finding| finding.code == Code::GuardedPath);
        self.check("forbid_guarded_paths", |policy, _| {
            guarded
                .filter(|_| policy.forbid_guarded_paths)
                .map(|found| format!("it {}", found.message))
        })?;
        self.check("block_risky", |policy, is_floor| {
            let danger = danger.filter(|_| policy.block_risky && (installing || is_floor))?;
            Some(format!("it has a `danger` finding, {}", danger.code.label()))
        })
    }

    pub fn check_confined(&self, is_confined: bool) -> Result<(), Refusal> {
        let objection = |demanded: bool| {
            (demanded && !is_confined).then(|| "it would not be sandboxed".to_owned())
        };
        self.check("require_confinement", |policy, _| objection(policy.require_confinement))?;
        // Unconfined, it could open them all.
        self.check("forbid_guarded_paths", |policy, _| objection(policy.forbid_guarded_paths))
    }

    pub fn caps_hosts(&self) -> bool {
        self.layers().any(|(_, policy)| policy.allowed_hosts.is_some())
    }

    /// No `hosts` stands for any address.
    pub fn check_hosts(&self, hosts: Option<&[HostRule]>) -> Result<(), Refusal> {
        self.check("allowed_hosts", |policy, _| {
            policy.exceeded_by(hosts).map(|beyond| format!("it could reach {beyond}"))
        })
    }

    pub fn confines_plugins(&self) -> bool {
        let policy = self.addons();
        self.config.plugins.confine
            || self.caps_hosts()
            || policy.require_confinement
            || policy.forbid_guarded_paths
            || self.floors.iter().any(|floor| floor.addons.sandbox != SandboxMode::Off)
    }

    pub fn redacts(&self, server: &Server) -> bool {
        self.addons().require_redaction || self.config.secret_detection.enabled && server.redact
    }

    pub fn redactor(&self) -> Redactor {
        let own = &self.config.secret_detection;
        let floors = self.floors.iter().map(|floor| &floor.custom_patterns);
        let custom = floors.chain([&own.custom_patterns]).flat_map(|patterns| patterns.0.clone());
        // An exemption that matches everything would turn a floor's redaction off.
        let is_demanded = self.floors.iter().any(|floor| floor.addons.require_redaction);
        Redactor::new(
            custom.collect(),
            if is_demanded { Vec::new() } else { own.exclude_patterns.0.clone() },
        )
    }

    /// Whether a process started under `other` is confined and redacted as these rules want.
    pub fn launches_like(&self, other: &Self) -> bool {
        let parts = |rules: &Self| {
            let AddonPolicy { sandbox, enforce_capabilities, require_redaction, .. } =
                rules.addons();
            (sandbox, enforce_capabilities, require_redaction)
        };
        parts(self) == parts(other)
            && self.floors == other.floors
            && self.config.gateway.explain == other.config.gateway.explain
            && self.config.console.sources == other.config.console.sources
            && self.config.secret_detection == other.config.secret_detection
    }
}

fn objection_to(
    policy: &AddonPolicy,
    is_floor: bool,
    version: &str,
    from: &Provenance,
) -> Option<String> {
    // Anyone can host a pack of any name.
    let meant = Some(policy.pack_registry.trim_end_matches('/')).filter(|url| !url.is_empty());
    let meant = meant
        .or(is_floor.then_some(PUBLIC_PACK_REGISTRY))
        .filter(|_| policy.policy == Admission::Allowlist);
    if let Some((meant, _)) =
        meant.zip(from.registry.as_ref()).filter(|(meant, used)| meant != used)
    {
        return Some(format!("packs must come from {meant}"));
    }
    let listed = from
        .listed_as
        .iter()
        .map(|name| Target { name: name.clone(), version: Some(version.into()) });
    let identities: Vec<_> = listed.chain(from.package.as_ref().map(Target::of_package)).collect();
    let is_allowed = |allowed: &Target| identities.iter().any(|own| allowed.covers(own));
    match policy.policy {
        Admission::VerifiedOnly if !from.verified => {
            Some("only addons that a registry marks as verified are allowed".to_owned())
        }
        Admission::Allowlist if !policy.allowlist.iter().any(is_allowed) => Some(match identities
            .first()
        {
            Some(identity) => format!("`{identity}` is not on the allowlist"),
            None => "the allowlist admits only registry entries, packs, packages, and named plugins and oracles"
                .to_owned(),
        }),
        _ => None,
    }
}
