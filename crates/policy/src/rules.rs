//! All that decides what may be installed and what may run, and the checks that apply it.

use std::path::{Path, PathBuf};

use stockade_manifest::oracle::OracleManifest;
use stockade_manifest::plugin::PluginManifest;
use stockade_manifest::risk::{Code, Finding, Severity};
use stockade_manifest::runner;
use stockade_manifest::transport::LocalCommand;
use stockade_permissions::{Capabilities, Isolation, Network};
use stockade_redact::Redactor;

use stockade_types::{AddonName, SourceId, SourceKind, Target};

use crate::addon_policy::{AddonPolicy, Admission, SandboxMode};
use crate::config::Config;
use crate::denying::locations_of;
use crate::layer::Layer;
use crate::org::{Feed, OrgPolicy, Trust};
use crate::provenance::Provenance;
use crate::refusal::{Objection, Refusal};
use crate::revocation::{Revocation, Revocations};
use crate::server::ServerEntry;

#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub config: Config,
    pub org_policies: Vec<OrgPolicy>,
    /// The user's own revocations. An organisation's are in `feed`.
    pub revocations: Revocations,
    pub feed: Option<Feed>,
    /// The keys that may sign a registry or a feed.
    pub trust: Trust,
}

/// Proof that the rules let a package manager run for one addon.
///
/// A package manager needs the whole network and is on no allowlist, so its launch skips the checks
/// that an extension's has. Only [`Rules`] makes this value, so nothing else can skip them.
#[derive(Debug, Clone)]
pub struct PackageManagerPermit(AddonName);

impl PackageManagerPermit {
    pub fn addon(&self) -> &AddonName {
        &self.0
    }
}

/// When a check is made. The user's own `block_risky` governs installs alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Install,
    Launch,
}

impl Rules {
    /// The strictest value of each switch. See [`AddonPolicy::tightened_by`].
    pub fn addons(&self) -> AddonPolicy {
        let mut strictest = self.config.addons.clone();
        for org in &self.org_policies {
            strictest = strictest.tightened_by(&org.addons);
        }
        strictest
    }

    /// The table that confines an addon: its own, or the one that `addons.sandbox` stands for,
    /// with the policies' restrictions.
    pub fn addon_capabilities(&self, server: &ServerEntry) -> Option<Capabilities> {
        let policy = self.addons();
        let mut capabilities = match (&server.capabilities, policy.sandbox) {
            (Some(declared), _) => declared.clone(),
            (None, SandboxMode::Off) => return None,
            (None, SandboxMode::Auto) => Capabilities::whole_disk_writable(),
            (None, SandboxMode::Strict) => Capabilities::whole_disk_readable(),
        };
        capabilities.edit(|permissions| policy.restrictions.impose_on(permissions));
        Some(capabilities)
    }

    pub fn addon_isolation(&self, server: &ServerEntry) -> Isolation {
        match self.addon_capabilities(server) {
            Some(capabilities) => Isolation::Confined(capabilities.permissions()),
            None => Isolation::Unconfined,
        }
    }

    pub fn plugin_isolation(&self, plugin: &PluginManifest) -> Isolation {
        if !self.confines_plugins() {
            return Isolation::Unconfined;
        }
        let mut permissions = plugin.permissions();
        self.addons().restrictions.impose_on(&mut permissions);
        Isolation::Confined(permissions)
    }

    pub fn confines_plugins(&self) -> bool {
        let policy = self.addons();
        self.config.plugins.confine
            || self.limits_hosts()
            || self.layers().any(|layer| layer.policy.key_that_needs_sandbox().is_some())
            || policy.require_confinement
            || policy.forbid_guarded_paths
            || self.org_policies.iter().any(|org| org.addons.sandbox != SandboxMode::Off)
    }

    pub fn limits_hosts(&self) -> bool {
        self.layers().any(|layer| layer.policy.allowed_hosts.is_some())
    }

    /// Each revocation, with the organisation that issued it unless it is the user's own.
    pub fn all_revocations(&self) -> impl Iterator<Item = (Option<&String>, &Revocation)> {
        let from_feed = self.feed.iter().flat_map(|feed| {
            feed.revocations.0.iter().map(|revocation| (Some(&feed.org), revocation))
        });
        from_feed.chain(self.revocations.0.iter().map(|revocation| (None, revocation)))
    }

    pub fn check_addon_not_revoked(&self, server: &ServerEntry) -> Result<(), Refusal> {
        self.check_not_revoked(&SourceId::addon(&server.name).at(&server.version))?;
        if let Some(alias) = &server.alias {
            self.check_not_revoked(&SourceId::addon(alias).at(&server.version))?;
        }
        if let Some(source) = &server.source {
            self.check_not_revoked(&SourceId::as_recorded(source).at(&server.version))?;
        }
        if let Some(package) = &server.package {
            self.check_not_revoked(&Target::of_package(package))?;
        }
        if self.revokes(SourceKind::Address) || self.revokes(SourceKind::Repository) {
            for location in locations_of(server) {
                self.check_not_revoked(&location)?;
            }
        }
        match server.transport.command() {
            Some(command) => self.check_command_not_revoked(command),
            None => Ok(()),
        }
    }

    /// A plugin can be revoked by its bare name as well as by `plugin:NAME`.
    pub fn check_plugin_not_revoked(&self, plugin: &PluginManifest) -> Result<(), Refusal> {
        self.check_not_revoked(&SourceId::addon(&plugin.name.slug()).at(&plugin.version))?;
        self.check_not_revoked(&SourceId::plugin(&plugin.name).at(&plugin.version))
    }

    /// Refuses a command that would have a runner such as `npx` fetch a revoked package.
    pub fn check_command_not_revoked(&self, command: &LocalCommand) -> Result<(), Refusal> {
        for package in runner::possible_packages(command.words()) {
            // Without an exact version the runner could fetch any version, even a revoked one.
            let fetched = Target::of_package(&package);
            self.refuse_revoked(|revoked| revoked.covers(&fetched) || fetched.covers(revoked))?;
        }
        Ok(())
    }

    /// Refuses an install that holds a revoked pack, package, commit or bundle.
    pub fn check_contents_not_revoked(&self, from: &Provenance) -> Result<(), Refusal> {
        for (name, version) in &from.contains {
            self.check_not_revoked(&name.clone().at(version))?;
        }
        for identity in from.identities("").iter().filter(|one| one.name.kind() != SourceKind::Name)
        {
            self.check_not_revoked(identity)?;
        }
        Ok(())
    }

    pub fn check_not_revoked(&self, target: &Target) -> Result<(), Refusal> {
        self.refuse_revoked(|revoked| revoked.stops(target))
    }

    /// Refuses if no install at all is allowed, before anything is downloaded to be looked at.
    pub fn check_installs_open(&self) -> Result<(), Refusal> {
        self.refuse_if(Objection::InstallsClosed, |policy| policy.policy == Admission::Closed)
    }

    pub fn check_oracle_not_revoked(&self, oracle: &OracleManifest) -> Result<(), Refusal> {
        self.check_not_revoked(&SourceId::oracle(&oracle.name).at(&oracle.version))
    }

    /// Checks that an oracle that is not bundled with Stockade may run.
    pub fn check_unofficial_oracle(&self, oracle: &OracleManifest) -> Result<(), Refusal> {
        self.check_oracle_not_revoked(oracle)?;
        self.check_installed(&oracle.version, &Provenance::of_oracle(&oracle.name))
    }

    /// Lets a package manager install an addon from this source.
    pub fn permit_package_install(
        &self,
        server: &ServerEntry,
        from: &Provenance,
    ) -> Result<PackageManagerPermit, Refusal> {
        self.check_source(&server.version, from)?;
        self.refuse_if(Objection::NeedsPackageManager, |policy| !policy.allow_bootstrap)?;
        Ok(PackageManagerPermit(server.name.clone()))
    }

    /// Lets a package manager look up the newest version of an addon. `None` unless the config has
    /// an entry of that name.
    pub fn permit_version_lookup(&self, addon: &AddonName) -> Option<PackageManagerPermit> {
        self.config.entry(addon)?;
        Some(PackageManagerPermit(addon.clone()))
    }

    pub fn check_findings(&self, findings: &[Finding], moment: Moment) -> Result<(), Refusal> {
        if let Some(guarded) = findings.iter().find(|finding| finding.code == Code::GuardedPath) {
            let objection = Objection::OpensGuardedPath { finding: guarded.message.clone() };
            self.refuse_if(objection, |policy| policy.forbid_guarded_paths)?;
        }
        let Some(danger) = findings.iter().find(|finding| finding.severity == Severity::Danger)
        else {
            return Ok(());
        };
        self.ask_each_policy(|layer| {
            let applies = moment == Moment::Install || !layer.is_users_own();
            (applies && layer.policy.block_risky)
                .then(|| Objection::Dangerous { code: danger.code.label() })
        })
    }

    /// Checks that something may run without a sandbox.
    pub fn check_unconfined(&self) -> Result<(), Refusal> {
        self.refuse_if(Objection::Unconfined, |policy| policy.require_confinement)?;
        self.refuse_if(Objection::UnconfinedNearGuardedPaths, |policy| {
            policy.forbid_guarded_paths
        })?;
        self.ask_each_policy(|layer| {
            layer.policy.key_that_needs_sandbox().map(|key| Objection::UnconfinedDespite { key })
        })
    }

    /// Checks a socket's real path against every `allowed_sockets`. `place_of` finds the path that
    /// an item of such a list stands for.
    pub fn check_socket(
        &self,
        real: &Path,
        place_of: impl Fn(&str) -> PathBuf,
    ) -> Result<(), Refusal> {
        let is_in =
            |allowed: &[String]| allowed.iter().any(|item| real.starts_with(place_of(item)));
        let objection = Objection::BeyondAllowedSockets(real.display().to_string());
        self.refuse_if(objection, |policy| !policy.allowed_sockets().is_none_or(is_in))
    }

    /// Checks granted ports against every `allowed_listen`.
    pub fn check_listen(&self, ports: &[u16]) -> Result<(), Refusal> {
        self.ask_each_policy(|layer| {
            let allowed = layer.policy.allowed_listen()?;
            let beyond = ports.iter().find(|port| !allowed.contains(port))?;
            Some(Objection::BeyondAllowedListen(*beyond))
        })
    }

    /// Checks that something may share this machine's network, where it can take any port.
    pub fn check_listening_anywhere(&self) -> Result<(), Refusal> {
        self.refuse_if(Objection::ListensAnywhere, |policy| policy.allowed_listen().is_some())
    }

    /// Checks what an extension can reach against every `allowed_hosts`.
    pub fn check_network(&self, network: &Network) -> Result<(), Refusal> {
        self.ask_each_policy(|layer| {
            layer.policy.exceeded_by(network).map(Objection::BeyondAllowedHosts)
        })
    }

    /// Checks that a client may start a server by itself.
    pub fn check_outside_servers_allowed(&self) -> Result<(), Refusal> {
        self.refuse_if(Objection::OutsideStockade, |policy| policy.forbid_outside_servers)
    }

    /// Checks that `-y` may stand in for a person's answer.
    pub fn check_yes_allowed(&self) -> Result<(), Refusal> {
        self.refuse_if(Objection::YesForbidden, |policy| policy.forbid_yes)
    }

    pub fn masks_addon(&self, server: &ServerEntry) -> bool {
        self.addons().require_redaction || self.config.secret_detection.enabled && server.redact
    }

    pub fn masks_plugins(&self) -> bool {
        self.addons().require_redaction || self.config.secret_detection.enabled
    }

    /// A redactor with every policy's patterns. It knows no secret's value yet.
    pub fn redactor(&self) -> Redactor {
        let own = &self.config.secret_detection;
        let mut custom = Vec::new();
        for org in &self.org_policies {
            custom.extend_from_slice(&org.custom_patterns.0);
        }
        custom.extend_from_slice(&own.custom_patterns.0);
        // An exemption that matches everything would turn off the masking that a policy requires.
        let is_required = self.org_policies.iter().any(|org| org.addons.require_redaction);
        let exempt = if is_required { Vec::new() } else { own.exclude_patterns.0.clone() };
        Redactor::new(custom, exempt)
    }

    /// Whether a process that was started under `other` is confined and masked as these rules want.
    pub fn has_same_launch_settings_as(&self, other: &Self) -> bool {
        let own_policy = self.addons();
        let other_policy = other.addons();
        own_policy.sandbox == other_policy.sandbox
            && own_policy.enforce_capabilities == other_policy.enforce_capabilities
            && own_policy.require_redaction == other_policy.require_redaction
            && own_policy.restrictions == other_policy.restrictions
            && own_policy.path_caps == other_policy.path_caps
            && self.org_policies == other.org_policies
            && self.config.gateway.explain == other.config.gateway.explain
            && self.config.console.sources == other.config.console.sources
            && self.config.secret_detection == other.config.secret_detection
    }

    /// The organisations' policies, and then the user's own.
    pub(crate) fn layers(&self) -> impl Iterator<Item = Layer<'_>> {
        let of_orgs = self.org_policies.iter();
        of_orgs
            .map(|org| Layer { policy: &org.addons, owner: Some(&org.owner) })
            .chain([Layer { policy: &self.config.addons, owner: None }])
    }

    /// Refuses in the name of the first policy that has an objection.
    pub(crate) fn ask_each_policy(
        &self,
        objection_of: impl Fn(&Layer<'_>) -> Option<Objection>,
    ) -> Result<(), Refusal> {
        for layer in self.layers() {
            if let Some(objection) = objection_of(&layer) {
                return Err(Refusal::Policy { owner: layer.owner.cloned(), objection });
            }
        }
        Ok(())
    }

    fn refuse_if(
        &self,
        objection: Objection,
        objects: impl Fn(&AddonPolicy) -> bool,
    ) -> Result<(), Refusal> {
        self.ask_each_policy(|layer| objects(layer.policy).then(|| objection.clone()))
    }

    fn refuse_revoked(&self, matches: impl Fn(&Target) -> bool) -> Result<(), Refusal> {
        for (org, Revocation { target, reason }) in self.all_revocations() {
            if matches(target) {
                let target = target.clone();
                return Err(Refusal::Revoked { target, reason: reason.clone(), org: org.cloned() });
            }
        }
        Ok(())
    }
}
