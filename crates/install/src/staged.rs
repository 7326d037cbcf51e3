//! An addon that is downloaded but not yet approved in the config. Dropping it undoes all.

use serde_json::value::RawValue;
use serde_json::{Value, json};
use stockade_launch::Launch;
use stockade_policy::server::Server;
use stockade_policy::sha256_hex;
use stockade_store::{Locked, Record};

use crate::candidate::stored;
use crate::staging::{self, Staging};
use crate::{Candidate, Context, Download, Error, Lock, Origin, ToolLister, packages};

pub struct Staged {
    pub server: Server,
    /// Known once it has been tried.
    pub tools: Option<Vec<Box<RawValue>>>,
    candidate: Candidate,
    staging: Option<Staging>,
}

impl Candidate {
    /// Downloads what the user has agreed to.
    pub fn stage(self, context: Context<'_>) -> Result<Staged, Error> {
        let mut server = self.server.clone();
        let mut staging = None;
        if let Some(Download::Package { package, bins, python }) = &self.download {
            let folder =
                staging.insert(Staging::create(&context.host.store, &server.name)?).folder();
            let order =
                packages::Order { addon: &server.name, package, bins, python: python.as_deref() };
            let installed = packages::install(context, &order, &folder.join("package"))?;
            context.progress.step("Recording every file's hash");
            Lock::write(folder, installed.locked)?;

            server.wiring.command = stored(&installed.command)?;
            server.interpreter = installed.interpreter.as_deref().map(stored).transpose()?;
            server.code.push(stored(folder)?);
            server.package = Some(package.at(Some(&installed.version)));
            if server.version.is_empty() {
                server.version = installed.version;
            }
        }
        context.check_interrupted()?;
        Ok(Staged { server, tools: None, candidate: self, staging })
    }
}

impl Staged {
    /// Starts the server once, confined as it will be, and takes its list of tools.
    pub fn try_out(&mut self, context: Context<'_>, lister: &dyn ToolLister) -> Result<(), Error> {
        let Self { server, .. } = self;
        // For its typed errors, which starting the server would turn into a sentence.
        Launch::new(context.host, context.rules, server).preview()?;
        context.progress.step(&format!("Starting {} to list its tools", server.name));
        let listed = lister.list_tools(server);
        context.check_interrupted()?;
        self.tools =
            Some(listed.map_err(|why| Error::ProbeFailed { name: server.name.clone(), why })?);
        Ok(())
    }

    pub fn commit(mut self, context: Context<'_>) -> Result<Server, Error> {
        context.check_interrupted()?;
        let store = context.host.store.lock()?;
        let written = self.write(&store);
        if written.is_ok() {
            self.staging.iter_mut().for_each(Staging::keep);
        }
        staging::sweep(&store);
        // Before `self`, whose undoing takes the lock again.
        drop(store);
        written.map(|()| self.server.clone())
    }

    /// Saving the config is the one step that makes the install count.
    fn write(&self, store: &Locked<'_>) -> Result<(), Error> {
        let mut installed = store.installed()?;
        installed.addons.insert(self.server.name.clone(), self.record());
        let mut config = store.edit_config()?;
        config.set("gateway", "enabled", &true.into());
        config.put_server(&self.server);
        if let Some(Err(mistake)) = config.check()?.entry(&self.server.name).map(|e| &e.server) {
            return Err(mistake.clone().into());
        }
        if let Some(tools) = &self.tools {
            store.record_tools(&self.server, tools.iter().map(AsRef::as_ref).collect())?;
        }
        config.save()?;
        Ok(store.save_installed(&installed).inspect_err(|_| drop(config.restore()))?)
    }

    fn record(&self) -> Record {
        let Self { server, candidate, .. } = self;
        let wiring = approved_wiring(server);
        let install = server.package.as_ref().map(|package| {
            let declared =
                candidate.manifest.install.as_ref().map(|install| install.manager.label());
            json!({
                "manager": declared.unwrap_or(package.ecosystem.label()),
                "package": package.name,
                "version": package.version,
                "bin": candidate.server.wiring.command,
            })
        });
        Record {
            name: server.name.clone(),
            version: server.version.clone(),
            source: match (&candidate.origin, &server.package) {
                (Origin::Package(_), Some(package)) => package.to_string(),
                _ => "local".to_owned(),
            },
            gateway_server: server.name.clone(),
            granted_capabilities: server.capabilities.as_ref().map(|granted| json!(granted)),
            content_hash: Some(sha256_hex(wiring.to_string())),
            wiring: Some(wiring),
            install,
            description: candidate.manifest.addon.description.clone(),
            ..Record::default()
        }
    }
}

/// The part of an entry that the integrity lock covers: all but its switches and time limits.
pub(crate) fn approved_wiring(server: &Server) -> Value {
    let mut wiring = Server { enabled: true, ..server.clone() };
    wiring.wiring.timeouts = Default::default();
    json!(wiring)
}
