//! What the commands that install, try or update an addon work with.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use stockade_diagnostics::explain;
use stockade_gateway::{LocalGateway, Setup, Source};
use stockade_install::packs::PackRegistry;
use stockade_install::{Context, Prober};
use stockade_launch::UserContext;
use stockade_policy::config::Entry;
use stockade_policy::offer::Offer;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;

use crate::args::Fetching;
use crate::consent;
use crate::failure::Failure;
use crate::ui::{self, Steps};

pub(crate) struct Installer<'a> {
    pub(crate) user: &'a UserContext,
    pub(crate) rules: Rules,
    pub(crate) options: Fetching,
    pub(crate) packs: PackRegistry,
    pub(crate) steps: Rc<Steps>,
    pub(crate) interrupted: Arc<AtomicBool>,
}

impl<'a> Installer<'a> {
    pub(crate) fn open(user: &'a UserContext, options: &Fetching) -> Result<Self, Failure> {
        Ok(Self::under(user, user.store.rules()?, options))
    }

    /// From now on Ctrl-C only sets a flag, so that the work in hand can be undone.
    pub(crate) fn under(user: &'a UserContext, rules: Rules, options: &Fetching) -> Self {
        let interrupted = ui::interruption();
        let packs = PackRegistry::choose(user, options.registry.as_deref(), None);
        Self { user, rules, options: options.clone(), packs, steps: Rc::default(), interrupted }
    }

    /// The same, in other surroundings.
    pub(crate) fn on<'b>(&self, user: &'b UserContext) -> Installer<'b> {
        let Self { rules, options, packs, steps, interrupted, .. } = self;
        let (steps, interrupted) = (Rc::clone(steps), Arc::clone(interrupted));
        Installer {
            user,
            rules: rules.clone(),
            options: options.clone(),
            packs: packs.clone(),
            steps,
            interrupted,
        }
    }

    pub(crate) fn context(&self) -> Context<'_> {
        let Self { user, rules, packs, steps, interrupted, options } = self;
        Context {
            user,
            rules,
            packs,
            progress: &**steps,
            interrupted,
            allow_scripts: options.allow_scripts,
        }
    }

    /// Uses the pack registry that an entry or a team's file names, unless one was typed.
    pub(crate) fn use_registry(&mut self, recorded: Option<&str>) {
        self.packs = PackRegistry::choose(self.user, self.options.registry.as_deref(), recorded);
    }

    pub(crate) fn confirm(&self, question: &str) -> Result<(), Failure> {
        self.steps.finish();
        consent::check_yes(&self.rules, self.options.consent)?;
        ui::confirm(question, self.options.consent, &self.interrupted)
    }

    /// A gateway for this server alone, with a throw-away home.
    pub(crate) fn gateway(
        &self,
        server: &ServerEntry,
        from: &Provenance,
    ) -> Result<LocalGateway, stockade_gateway::Error> {
        self.gateway_on(self.user.clone(), server, from)
    }

    fn gateway_on(
        &self,
        user: UserContext,
        server: &ServerEntry,
        from: &Provenance,
    ) -> Result<LocalGateway, stockade_gateway::Error> {
        let mut rules = self.rules.clone();
        let gateway = &mut rules.config.gateway;
        gateway.enabled = true;
        gateway.entries.retain(|entry| entry.name != server.name);
        let server = ServerEntry { enabled: true, workspaces: None, ..server.clone() };
        let only = Some(server.name.to_string());
        gateway.entries.push(Entry { name: server.name.to_string(), server: Ok(server) });
        let source = Source::Trial(Box::new(rules), from.clone());
        LocalGateway::open(
            Setup {
                user,
                source,
                only,
                searches: false,
                oracles: &crate::locked::Locked,
                warn: ui::warn,
            },
            Arc::clone(&self.interrupted),
        )
    }
}

impl Prober for Installer<'_> {
    fn offer_of(&self, server: &ServerEntry, from: &Provenance) -> Result<Offer, String> {
        // An addon is often added from home, which cannot be its workspace.
        let mut user = self.user.clone();
        let needs_one = server.uses_workspace() && stockade_launch::check_workspace(&user).is_err();
        let stand_in = needs_one.then(tempfile::tempdir).transpose().map_err(|e| e.to_string())?;
        if let Some(folder) = &stand_in {
            user.directory = stockade_store::file::resolve(folder.path());
        }
        let gateway = self.gateway_on(user, server, from).map_err(|error| explain(&error))?;
        let listing = gateway.tools(None).map_err(|error| explain(&error))?;
        match listing.withheld.into_iter().next() {
            Some(withheld) => Err(withheld.reason.to_string()),
            None => gateway.offer().ok_or_else(|| "did not say what it offers".to_owned()),
        }
    }
}
