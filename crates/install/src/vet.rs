//! The review and the gate that come before consent.

use stockade_launch::{Launch, Preview};
use stockade_manifest::addon::Manifest;
use stockade_manifest::risk::{self, Severity};
use stockade_permissions::Capabilities;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::{Moment, PackageManagerPermit};
use stockade_types::SourceId;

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
        let server = &self.server;
        let mut launch = Launch::addon(context.user, context.rules, server);
        if self.download.is_some() || self.manifest.mcp.is_none() {
            launch = launch.before_download();
        }
        let mut preview = launch.preview()?;
        let mut reviewed = self.manifest.clone();
        if let Some(transport) = &mut reviewed.mcp {
            *transport.env_mut() = server.transport.keys().stdio.env;
            preview.findings.extend(risk::assess(transport));
        }
        let declared = reviewed.capabilities.as_ref().map(Capabilities::permissions);
        preview.findings.extend(risk::scan_for_malware(reviewed.mcp.as_ref(), declared.as_ref()));
        if self.origin.has_author() {
            let as_granted = Manifest { capabilities: server.capabilities.clone(), ..reviewed };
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
            Origin::Registry(name) | Origin::Pack(name) => Some(SourceId::as_recorded(name)),
            _ => None,
        };
        // Either of these would run any code at all under an allowed name.
        let env = server.transport.keys().stdio.env;
        let declared_env =
            manifest.mcp.as_ref().map(|mcp| mcp.keys().stdio.env).unwrap_or_default();
        let is_own_choice =
            |name: &&String| listed_as.is_none() || env.get(*name) != declared_env.get(*name);
        let loads_code = env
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
            contains: Vec::from_iter(origin.has_author().then(|| {
                (SourceId::as_recorded(&manifest.addon.name), manifest.addon.version.clone())
            })),
        }
    }

    pub(crate) fn permit_package_manager(
        &self,
        context: Context<'_>,
    ) -> Result<PackageManagerPermit, Error> {
        Ok(context.rules.permit_package_install(&self.server, &self.provenance(context))?)
    }

    /// `force` lets a malware finding pass. It lifts no policy.
    pub fn vet(self, context: Context<'_>, force: bool) -> Result<Vetted, Error> {
        self.check_installable(context.user)?;
        let (rules, preview) = (context.rules, self.preview(context)?);
        rules.check_addon_not_revoked(&self.server)?;
        let provenance = self.provenance(context);
        rules.check_contents_not_revoked(&provenance)?;
        rules.check_source(&self.server.version, &provenance)?;
        let needs_manager = matches!(self.download, Some(Download::Package { .. }))
            || self.bundle().is_some_and(|bundle| bundle.needs_python_packages());
        if needs_manager {
            self.permit_package_manager(context)?;
        }
        rules.check_findings(&preview.findings, Moment::Install)?;
        Launch::addon(context.user, rules, &self.server).check_network()?;
        if !preview.enforcement.sandboxed && !self.server.transport.is_remote() {
            rules.check_unconfined()?;
        }
        if context
            .user
            .store
            .approvals()?
            .keys()
            .any(|plugin| self.server.name == stockade_types::slug(plugin))
        {
            return Err(Error::NameTaken { name: self.server.name.to_string(), by: "a plugin" });
        }
        Error::unless_forced(&preview.findings, force).map(|()| Vetted(self))
    }
}
