//! Running an addon that is not installed, and being interrupted safely while doing so.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde_json::value::RawValue;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use stockade_gateway::{LocalGateway, Setup, Source};
use stockade_install::ToolLister;
use stockade_launch::{Home, Host};
use stockade_policy::config::Entry;
use stockade_policy::explain;
use stockade_policy::server::Server;
use stockade_store::Rules;

use crate::ui;

/// From now on Ctrl-C sets the flag, so that the work in hand can be undone before exiting.
pub(crate) fn catch_interrupts() -> Arc<AtomicBool> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Without the handler the signal still ends Stockade, and the next install tidies up.
        let _ = signal_hook::flag::register(signal, Arc::clone(&interrupted));
    }
    interrupted
}

pub(crate) struct Trial<'a> {
    pub(crate) host: &'a Host,
    pub(crate) rules: &'a Rules,
    pub(crate) interrupted: &'a Arc<AtomicBool>,
}

impl Trial<'_> {
    /// A gateway for this server alone, with a throw-away home.
    pub(crate) fn gateway(&self, server: &Server) -> Result<LocalGateway, stockade_gateway::Error> {
        let mut rules = self.rules.clone();
        let gateway = &mut rules.config.gateway;
        gateway.enabled = true;
        gateway.entries.retain(|entry| entry.name != server.name);
        let server = Server { enabled: true, workspaces: None, ..server.clone() };
        let only = Some(server.name.clone());
        gateway.entries.push(Entry { name: server.name.clone(), server: Ok(server) });
        let source = Source::Trial(Box::new(rules), Home::Throwaway);
        let setup = Setup { host: self.host.clone(), source, only, warn: ui::warn };
        LocalGateway::open(setup, Arc::clone(self.interrupted))
    }
}

impl ToolLister for Trial<'_> {
    fn list_tools(&self, server: &Server) -> Result<Vec<Box<RawValue>>, String> {
        // An addon is often added from home, which cannot be its workspace.
        let mut host = self.host.clone();
        let needs_one = server.uses_workspace() && host.workspace().is_err();
        let stand_in = needs_one.then(tempfile::tempdir).transpose().map_err(|e| e.to_string())?;
        if let Some(folder) = &stand_in {
            host.directory = stockade_store::file::resolve(folder.path());
        }
        let listing =
            Trial { host: &host, ..*self }.gateway(server).and_then(|gateway| gateway.tools(None));
        let listing = listing.map_err(|error| explain(&error))?;
        match listing.withheld.into_iter().next() {
            Some(withheld) => Err(withheld.reason),
            None => Ok(listing.tools.into_iter().map(|tool| tool.definition).collect()),
        }
    }
}
