//! Whether the rules let an entry run at all.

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
