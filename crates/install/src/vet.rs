//! The review and the gate that come before consent.

use stockade_launch::{Launch, Preview};
use stockade_policy::manifest::Manifest;
use stockade_policy::risk::{self, Severity};
use stockade_policy::rules::Provenance;
use stockade_policy::wiring::Transport;

use crate::{Candidate, Context, Download, Error, Origin};

/// How the variables start that make a runtime load code from elsewhere.
const LOADS_CODE: &[&str] = &[
    "LD_",
    "DYLD_",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONSTARTUP",
    "PYTHONUSERBASE",
    "PYTHONWARNINGS",
    "PYTHONPYCACHEPREFIX",
    "BASH_ENV",
    "RUBYOPT",
    "RUBYLIB",
    "PERL5",
    "JAVA_TOOL_OPTIONS",
];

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

    pub(crate) fn provenance(&self, context: Context<'_>) -> Provenance {
        let Self { manifest, origin, server, .. } = self;
        let listed_as = match origin {
            Origin::Registry(name) | Origin::Pack(name) => Some(name.clone()),
            _ => None,
        };
        // Either of these would run any code at all under an allowed name.
        let is_own_choice = |name: &&String| {
            listed_as.is_none() || server.wiring.env.get(*name) != manifest.mcp.env.get(*name)
        };
        let loads_code = server
            .wiring
            .env
            .keys()
            .filter(is_own_choice)
            .any(|name| LOADS_CODE.iter().any(|start| name.starts_with(start)));
        let package = match &self.download {
            Some(Download::Package { package, bins, .. })
                if !bins.iter().any(|bin| bin.starts_with("python")) =>
            {
                Some(package.clone())
            }
            _ => None,
        };
        let uses_packs = self.pack.is_some() || self.dependencies().next().is_some();
        Provenance {
            verified: manifest.addon.verified && listed_as.is_some() && !loads_code,
            listed_as: listed_as.filter(|_| !loads_code),
            package: package.filter(|_| !loads_code),
            registry: uses_packs.then(|| context.packs.url.clone()),
            contains: Vec::from_iter(
                origin
                    .has_author()
                    .then(|| (manifest.addon.name.clone(), manifest.addon.version.clone())),
            ),
        }
    }

    /// `force` lets a malware finding pass. It lifts no policy.
    pub fn vet(self, context: Context<'_>, force: bool) -> Result<Vetted, Error> {
        self.check_installable(context.host)?;
        let (rules, preview) = (context.rules, self.preview(context)?);
        rules.check_revoked(&self.server)?;
        let provenance = self.provenance(context);
        rules.check_contents(&provenance)?;
        rules.check_source(&self.server.version, &provenance)?;
        rules.check("allow_bootstrap", |policy, _| {
            let needs_manager = matches!(self.download, Some(Download::Package { .. }))
                || self.bundle().is_some_and(|bundle| bundle.needs_python_packages());
            (needs_manager && !policy.allow_bootstrap)
                .then(|| "it needs a package manager to be run".to_owned())
        })?;
        rules.check_findings(&preview.findings, true)?;
        Launch::new(context.host, rules, &self.server).check_network()?;
        rules.check_confined(
            preview.enforcement.sandboxed || self.server.wiring.transport == Transport::Http,
        )?;
        if context
            .host
            .store
            .approvals()?
            .keys()
            .any(|plugin| stockade_policy::server::slug(plugin) == self.server.name)
        {
            return Err(Error::NameTaken { name: self.server.name, by: "a plugin" });
        }
        Error::unless_forced(&preview.findings, force).map(|()| Vetted(self))
    }
}
