//! An addon that is downloaded but not yet approved in the config. Dropping it undoes all.

use serde_json::json;
use stockade_launch::Launch;
use stockade_permissions::Capabilities;
use stockade_policy::offer::Offer;
use stockade_policy::provenance::Provenance;
use stockade_policy::server::ServerEntry;
use stockade_store::{Receipt, Record, WriteLock};
use stockade_types::SourceId;
use stockade_types::package::Ecosystem;

use crate::candidate::PLATFORM;
use crate::packs::Fetched;
use crate::staging::{self, Staging};
use crate::switch::{Switch, switch_to};
use crate::{Candidate, Context, Download, Error, Lock, Origin, Prober, Vetted, download, lock};

pub struct Staged {
    pub server: ServerEntry,
    pub provenance: Provenance,
    /// Known once it has been tried.
    pub offer: Option<Offer>,
    /// Why a remote server could not be asked. It may want a login first.
    pub unreached: Option<String>,
    candidate: Candidate,
    packs: Vec<Fetched>,
    staging: Option<Staging>,
}

impl Vetted {
    /// Downloads what the user has agreed to.
    pub fn stage(self, context: Context<'_>) -> Result<Staged, Error> {
        let Self(candidate) = self;
        let (mut server, mut packs, mut staging) = (candidate.server.clone(), Vec::new(), None);
        if candidate.download.is_some() || candidate.dependencies().next().is_some() {
            let folder =
                staging.insert(Staging::create(&context.user.store, &server.name)?).folder();
            (server, packs) = download::fill(context, &candidate, folder)?;
        }
        packs.extend(candidate.pack.clone());

        // Only now is an unpinned package's version known.
        let mut provenance = candidate.provenance(context);
        server.registry.clone_from(&provenance.registry);
        provenance.package = provenance.package.and(server.package.clone());
        for locked in Lock::of(context.user, &server)?.unwrap_or_default().packages {
            let is_pack = packs.iter().any(|fetched| fetched.pack.name == locked.name);
            let name = match server.package.as_ref().filter(|_| !is_pack) {
                Some(package) => SourceId::package(package.ecosystem, &locked.name),
                None if candidate.bundle().is_some() => {
                    SourceId::package(Ecosystem::Pypi, &locked.name)
                }
                None => SourceId::as_recorded(&locked.name),
            };
            provenance.contains.push((name, locked.version));
        }
        context.rules.check_addon_not_revoked(&server)?;
        context.rules.check_contents_not_revoked(&provenance)?;
        context.check_interrupted()?;
        Ok(Staged { server, provenance, offer: None, unreached: None, candidate, packs, staging })
    }
}

impl Staged {
    /// Starts the server once, confined as it will be, and takes what it offers.
    pub fn try_out(&mut self, context: Context<'_>, prober: &dyn Prober) -> Result<(), Error> {
        // For its typed errors, which starting the server would turn into a sentence.
        Launch::addon(context.user, context.rules, &self.server).preview()?;
        match self.probe(context, prober, &self.server) {
            Err(Error::ProbeFailed { why, .. }) if self.is_remote() => self.unreached = Some(why),
            offer => self.offer = Some(offer?),
        }
        Ok(())
    }

    /// What it offers with no grant at all, which needs nobody's consent. Calling an address does.
    pub fn offer_without_grants(
        &self,
        context: Context<'_>,
        prober: &dyn Prober,
    ) -> Result<Option<Offer>, Error> {
        let mut server =
            ServerEntry { capabilities: Some(Capabilities::default()), ..self.server.clone() };
        server.secrets.clear();
        if let Some(command) = server.transport.command_mut() {
            command.cwd.take_if(|cwd| cwd.starts_with('{'));
        }
        match (!self.is_remote()).then(|| self.probe(context, prober, &server)).transpose() {
            Err(Error::ProbeFailed { .. }) => Ok(None),
            offer => offer,
        }
    }

    fn is_remote(&self) -> bool {
        self.server.transport.is_remote()
    }

    fn probe(
        &self,
        context: Context<'_>,
        prober: &dyn Prober,
        server: &ServerEntry,
    ) -> Result<Offer, Error> {
        context.progress.step(&format!("Starting {} to list its tools", server.name));
        let offer = prober.offer_of(server, &self.provenance);
        context.check_interrupted()?;
        offer.map_err(|why| Error::ProbeFailed { name: server.name.to_string(), why })
    }

    /// With `updates`, that entry must still be the current one, and is kept for a rollback.
    pub fn commit(
        mut self,
        context: Context<'_>,
        updates: Option<&ServerEntry>,
    ) -> Result<ServerEntry, Error> {
        context.check_interrupted()?;
        let receipt = self.receipt(context)?;
        let store = context.user.store.lock()?;
        let written = self.write(&store, receipt, updates);
        if written.is_ok() {
            self.staging.iter_mut().for_each(Staging::keep);
        }
        staging::sweep(&store);
        // Before `self`, whose undoing takes the lock again.
        drop(store);
        written.map(|()| self.server.clone())
    }

    fn write(
        &self,
        store: &WriteLock<'_>,
        receipt: Receipt,
        updates: Option<&ServerEntry>,
    ) -> Result<(), Error> {
        if !self.packs.is_empty() {
            let mut pins = store.publisher_pins()?;
            self.packs.iter().try_for_each(|pack| pack.pin_in(&mut pins))?;
            store.save_publisher_pins(pins)?;
        }
        if let Some(offer) = &self.offer {
            store.save_first_offer(&self.server, offer)?;
        }
        switch_to(store, Switch { server: &self.server, receipt, from: updates })
    }

    fn receipt(&self, context: Context<'_>) -> Result<Receipt, Error> {
        let Self { server, candidate, .. } = self;
        let Candidate { manifest, origin, download, .. } = candidate;
        let install = server.package.as_ref().map(|package| {
            let declared = manifest.install.as_ref().map(|install| install.manager.label());
            json!({
                "manager": declared.unwrap_or(package.ecosystem.label()),
                "package": package.name,
                "version": package.version,
                "bin": candidate.server.transport.command().map(|command| &command.program),
            })
        });
        let artifact = match download {
            Some(Download::Artifact(from)) => Some(
                json!({ "platform": *PLATFORM, "url": from.url, "sha256": from.sha256, "path": server.transport.command().map(|command| &command.program) }),
            ),
            _ => None,
        };
        let record = Record {
            name: server.name.to_string(),
            version: server.version.clone(),
            source: match (origin, &server.package) {
                (Origin::Registry(_), _) => "registry".to_owned(),
                (Origin::Pack(name), _) => format!("ctxpkg:{name}@{}", server.version),
                (Origin::Package(_), Some(package)) => package.to_string(),
                (Origin::Form(source), _) if source.starts_with("mcp:") => source.clone(),
                _ => "local".to_owned(),
            },
            gateway_server: server.name.to_string(),
            granted_capabilities: server.capabilities.as_ref().map(|granted| json!(granted)),
            content_hash: Some(server.content_hash()),
            wiring: Some(server.approved_content()),
            code_hash: lock::hash_of(context.user, server)?,
            install,
            artifact,
            ..Record::default()
        };
        Ok(Receipt {
            record,
            provenance: self.provenance.clone(),
            about: manifest.addon.clone(),
            pricing: manifest.pricing.clone(),
            additions: candidate.additions.clone(),
            replaced: None,
        })
    }
}
