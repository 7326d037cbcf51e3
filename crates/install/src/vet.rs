//! The review and the gate that come before consent.

use stockade_launch::{Launch, Preview};
use stockade_policy::manifest::Manifest;
use stockade_policy::risk::{self, Severity};
use stockade_policy::rules::Provenance;
use stockade_policy::wiring::Transport;

use crate::{Candidate, Context, Download, Error, Origin};

/// A candidate that the rules allow. Nothing else can be staged.
pub struct Vetted(pub(crate) Candidate);

impl Candidate {
    /// What a launch would enforce, with every finding.
    pub fn preview(&self, context: Context<'_>) -> Result<Preview, Error> {
        let mut server = self.server.clone();
        if self.download.is_some() {
            // A program of the same name on PATH is not the one that will run.
            server.wiring.command.clear();
        }
        let mut preview = Launch::new(context.host, context.rules, &server).preview()?;

        let mut reviewed = self.manifest.clone();
        reviewed.mcp.env.clone_from(&server.wiring.env);
        preview
            .findings
            .extend([risk::assess(&reviewed.mcp), risk::scan_for_malware(&reviewed)].concat());
        if self.origin.has_author() {
            let as_granted = Manifest { capabilities: server.capabilities, ..reviewed };
            preview.findings.extend(
                risk::coherence(&as_granted).into_iter().filter(|f| f.severity > Severity::Info),
            );
        }
        risk::sort(&mut preview.findings);
        Ok(preview)
    }

    pub fn provenance(&self) -> Provenance {
        // The environment's own Python would run any code under an allowed package's name.
        let package = match &self.download {
            Some(Download::Package { package, bins, .. })
                if !bins.iter().any(|bin| bin.starts_with("python")) =>
            {
                Some(package.clone())
            }
            _ => None,
        };
        match &self.origin {
            Origin::Registry(name) | Origin::Pack(name) => Provenance {
                listed_as: Some(name.clone()),
                verified: self.manifest.addon.verified,
                package,
            },
            _ => Provenance { package, ..Provenance::default() },
        }
    }

    /// `force` lets a malware finding pass. It lifts no policy.
    pub fn vet(self, context: Context<'_>, force: bool) -> Result<Vetted, Error> {
        self.check_installable(context.host)?;
        let (rules, preview) = (context.rules, self.preview(context)?);
        rules.check_revoked(&self.server)?;
        rules.check_source(&self.server.version, &self.provenance())?;
        rules.check("allow_bootstrap", |policy, _| {
            let needs_manager = matches!(self.download, Some(Download::Package { .. }));
            (needs_manager && !policy.allow_bootstrap)
                .then(|| "it needs a package manager to be run".to_owned())
        })?;
        rules.check_findings(&preview.findings, true)?;
        rules.check_confined(
            preview.enforcement.sandboxed || self.server.wiring.transport == Transport::Http,
        )?;
        match preview.findings.into_iter().find(|finding| finding.code.is_malware() && !force) {
            Some(finding) => Err(Error::Malware(finding)),
            None => Ok(Vetted(self)),
        }
    }
}
