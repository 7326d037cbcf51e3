//! Whether the rules let an entry run at all.

use stockade_policy::capabilities::Capabilities;
use stockade_policy::hosts::HostRule;
use stockade_policy::manifest::Manifest;
use stockade_policy::risk::{assess, scan_for_malware};
use stockade_policy::rules::Provenance;
use stockade_policy::wiring::Transport;

use crate::{Error, Launch};

/// On what ground a launch asks to be let through.
#[derive(Debug, Clone, Default)]
pub enum Standing {
    /// An entry of the config, which its install's receipt speaks for, if it has one.
    #[default]
    Installed,
    /// One that has just passed the install gate, and has no receipt yet.
    Vetted(Box<Provenance>),
    /// A package manager, working for one that has.
    Installer,
}

impl Launch<'_> {
    /// Whether its hosts are within every policy's cap, and its bound secrets can stay outside.
    pub fn check_network(&self) -> Result<(), Error> {
        let (Self { rules, server, .. }, capabilities) = (self, self.capabilities());
        let is_remote = server.wiring.transport == Transport::Http;
        for secret in &server.secrets {
            let Some(bound) = &secret.host else { continue };
            let why = match server
                .capabilities
                .as_ref()
                .filter(|_| !is_remote)
                .map(Capabilities::host_limit)
            {
                None => "it has no sandbox of its own",
                Some(Some(hosts)) if !hosts.iter().any(|host| host.covers(bound)) => {
                    "that host is not granted"
                }
                _ => continue,
            };
            return Err(Error::Unbindable { secret: secret.to_string(), why });
        }
        if !rules.caps_hosts() {
            return Ok(());
        }
        let own_host = HostRule::of_url(&server.wiring.url).map(|host| [host]);
        let hosts = match &capabilities {
            _ if is_remote => own_host.as_ref().map(|host| &host[..]),
            Some(capabilities) if self.support()?.missing().is_none() => capabilities.host_limit(),
            _ => None,
        };
        Ok(rules.check_hosts(hosts)?)
    }

    /// The part of [`Self::check`] that a change of the rules can fail while the addon runs.
    pub fn admit(&self) -> Result<(), Error> {
        let Self { host, rules, server, .. } = self;
        let needs_receipt =
            rules.has_floor_on_sources() || rules.all_revocations().next().is_some();
        // An edited entry still holds what its install did, but is no longer vouched for.
        let (provenance, is_unedited) = match &self.standing {
            Standing::Installer => return Ok(()),
            Standing::Vetted(provenance) => ((**provenance).clone(), true),
            Standing::Installed => {
                let receipt = needs_receipt
                    .then(|| host.store.nearest_receipt(server))
                    .transpose()?
                    .flatten();
                receipt
                    .map(|receipt| (receipt.provenance.clone(), receipt.is_for(server)))
                    .unwrap_or_default()
            }
        };
        rules.check_revoked(server)?;
        rules.check_contents(&provenance)?;
        rules.check_installed(&server.version, is_unedited.then_some(&provenance))?;

        self.check_network()?;
        let policy = rules.addons();
        if server.wiring.transport == Transport::Stdio
            && (policy.require_confinement || policy.forbid_guarded_paths)
        {
            rules.check_confined(
                self.capabilities().is_some() && self.support()?.missing().is_none(),
            )?;
        }
        if policy.forbid_guarded_paths || rules.floors.iter().any(|floor| floor.addons.block_risky)
        {
            let mut as_manifest = Manifest { mcp: server.wiring.clone(), ..Manifest::default() };
            as_manifest
                .mcp
                .args
                .extend(self.more_args.iter().map(|word| word.to_string_lossy().into_owned()));
            let findings = [
                self.preview()?.findings,
                assess(&as_manifest.mcp),
                scan_for_malware(&as_manifest),
            ];
            rules.check_findings(&findings.concat(), false)?;
        }
        Ok(())
    }
}
