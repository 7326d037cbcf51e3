//! The gateway as a blocking object, for commands that act as its client.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use stockade_mcp::message::Message;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Revision;
use stockade_mcp::write;
use stockade_policy::offer::{Offer, ResourceKind};
use stockade_store::AddonLog;
use stockade_store::audit::OWN_CLIENT;
use stockade_types::ExtensionKind;
use tokio::runtime::LocalRuntime;

use super::person::{Person, ask_about_each_call};
use super::runtime::runtime;
use super::survey::survey;
use crate::approval::AskLists;
use crate::backend::addon::{self, Addon, SystemLauncher};
use crate::client::{Caller, Profile};
use crate::control;
use crate::dispatch::receive;
use crate::error::Error;
use crate::failure::{Hidden, Reason, Withheld};
use crate::gateway::Gateway;
use crate::session::Transport;
use crate::setup::Setup;
use crate::table::Table;
use crate::trial::TrialRecord;

const INTERRUPT_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Dropping this stops every addon that it started.
pub struct LocalGateway {
    gateway: Rc<Gateway>,
    caller: Rc<Caller>,
    runtime: LocalRuntime,
    interrupted: Arc<AtomicBool>,
    opened: Instant,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub tools: Vec<Listed>,
    pub withheld: Vec<Withheld>,
    pub quirks: Vec<Quirk>,
}

/// Something odd about an addon's lists, and what is done about it.
#[derive(Debug, serde::Serialize)]
pub struct Quirk {
    pub addon: String,
    pub note: String,
}

#[derive(Debug)]
pub struct Listed {
    /// The served name of the extension that has the tool.
    pub owner: String,
    /// The name to call the tool by.
    pub name: String,
    /// Raw JSON, under that name.
    pub definition: String,
    /// Whether `tools.ask` has its calls wait for a person.
    pub asks: bool,
}

/// Raw JSON.
#[derive(Debug)]
pub enum Answer {
    Result(String),
    Error(String),
}

impl Listing {
    fn add_tools(&mut self, table: &Table, ask_lists: &AskLists) {
        for tool in &table.served {
            self.tools.push(Listed {
                owner: table.served_owner.clone(),
                name: tool.served_name.clone(),
                definition: tool.served_json.clone(),
                asks: ask_lists.reason_for(tool).is_some(),
            });
        }
    }

    async fn add_addon(&mut self, addon: &Addon, ask_lists: &AskLists) {
        let reason = match addon.wait_for_listing().await {
            addon::Listing::Known(served) => {
                self.add_tools(&served.tools, ask_lists);
                let mut notes = served.quirks.clone();
                for kind in ResourceKind::ALL.into_iter().filter(|_| served.has("resources")) {
                    notes.extend(addon.resource_quirks(kind).notes);
                }
                for note in notes {
                    self.quirks.push(Quirk { addon: addon.name().to_string(), note });
                }
                let Some(unapproved) = &served.unapproved else { return };
                Reason::UnapprovedDefinitions(unapproved.clone())
            }
            addon::Listing::Failed(failure) => failure.into(),
            _ => return,
        };
        let name = addon.name().to_string();
        self.withheld.push(Withheld { kind: ExtensionKind::Addon, name, reason });
    }
}

impl LocalGateway {
    /// Every wait ends early once `interrupted` is set.
    pub fn open(setup: Setup, interrupted: Arc<AtomicBool>) -> Result<Self, Error> {
        let runtime = runtime()?;
        let gateway = runtime.block_on(async {
            let gateway = Gateway::open(setup, Transport::Command, SystemLauncher);
            control::start(&gateway);
            gateway
        });
        // A command does not last long enough for the rules to heal.
        gateway.extensions.check_rules()?;
        let caller = gateway.shared.clients.connect_sole();
        let profile = Profile { name: Some(OWN_CLIENT.to_owned()), ..Profile::default() };
        caller.client.profile.replace(Rc::new(profile));
        // Without a session, an addon is told of every capability. So a trial shows all that the
        // addon can offer.
        if !gateway.shared.is_trial() {
            caller.client.revision.set(Some(Revision::NEWEST_LEGACY));
        }
        Ok(Self { gateway, caller, runtime, interrupted, opened: Instant::now() })
    }

    /// Has a trial write what its addon prints to this log.
    pub fn log_trial_to(&self, log: AddonLog) {
        self.gateway.shared.trial.borrow_mut().log = Some(log);
    }

    /// Stops the addon of a trial, and returns what was seen of it.
    pub fn end_trial(self) -> TrialRecord {
        let shared = Rc::clone(&self.gateway.shared);
        drop(self);
        shared.trial.take()
    }

    /// All that a trial's addon offers, in each era that it speaks. `None` unless it has been listed.
    pub fn trial_offer(&self) -> Result<Option<Offer>, Error> {
        self.wait(survey(&self.gateway.extensions, self.opened))
    }

    /// With `near`, only the extensions that could have a tool of that name are listed.
    pub fn tools(&self, near: Option<&str>) -> Result<Listing, Error> {
        let catalog = self.gateway.extensions.catalog();
        let is_near =
            |owner: &str| near.is_none_or(|tool| self.gateway.shared.could_own(owner, tool));
        self.wait(async {
            let mut listing = Listing { withheld: catalog.withheld.clone(), ..Listing::default() };
            listing.withheld.retain(|withheld| is_near(catalog.served_name_of(withheld)));

            let addons: Vec<_> =
                catalog.addons.iter().filter(|one| is_near(one.served_name())).collect();
            // The addons that have no record all start now, side by side.
            for addon in &addons {
                addon.request_listing();
            }
            for addon in addons {
                listing.add_addon(addon, &catalog.ask_lists).await;
            }
            for plugin in catalog.hooks.plugins.iter().filter(|one| is_near(one.name())) {
                listing.add_tools(&plugin.tools, &catalog.ask_lists);
            }
            if let Some(console_tools) = &catalog.console_tools {
                listing.add_tools(console_tools, &catalog.ask_lists);
            }
            listing
        })
    }

    /// Like [`Self::tools`], but every addon is started, even one that has a saved offer.
    pub fn start(&self) -> Result<Listing, Error> {
        for addon in &self.gateway.extensions.catalog().addons {
            addon.request_start();
        }
        self.tools(None)
    }

    /// Why a tool of an extension that is already listed is not served.
    pub fn why_hidden(&self, tool: &str) -> Option<Hidden> {
        let catalog = self.gateway.extensions.catalog();
        for served in catalog.addons.iter().filter_map(|addon| addon.served()) {
            if let Some(reason) = served.tools.why_hidden(tool) {
                return Some(reason.clone());
            }
        }
        catalog.hooks.plugins.iter().find_map(|plugin| plugin.tools.why_hidden(tool)).cloned()
    }

    /// If the call needs approval, `person` is asked. `stockade requests` can answer in any case.
    pub fn call(
        &self,
        tool: &str,
        arguments: &Value,
        person: Option<&dyn Person>,
    ) -> Result<Answer, Error> {
        let params = json!({ "name": tool, "arguments": arguments });
        let request = write::request_text(1, "tools/call", params);
        let answer = async {
            self.gateway.extensions.follow_rules();
            receive(&self.gateway, &self.caller, Ok(request.as_bytes()));
            while let Some(lines) = self.caller.next_lines().await {
                if let Some(answer) = lines.split(|byte| *byte == b'\n').find_map(answer_in) {
                    return answer;
                }
            }
            Answer::Error(json!({ "message": "the answer could not be read" }).to_string())
        };
        self.wait(async {
            tokio::select! {
                answer = answer => answer,
                never = ask_about_each_call(&self.gateway.shared, person) => match never {},
            }
        })
    }

    fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let interruption = async {
            while !self.interrupted.load(Ordering::Relaxed) {
                tokio::time::sleep(INTERRUPT_POLL_INTERVAL).await;
            }
        };
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = interruption => Err(Error::Interrupted),
                done = work => Ok(done),
            }
        })
    }
}

fn answer_in(line: &[u8]) -> Option<Answer> {
    let Ok(Message::Response(response)) = Message::parse(line) else { return None };
    Some(match response.reply {
        Reply::Result(result) => Answer::Result(result.into_owned()),
        Reply::Error(error) => Answer::Error(error.into_owned()),
    })
}

impl Drop for LocalGateway {
    fn drop(&mut self) {
        self.runtime.block_on(self.gateway.extensions.shut_down());
    }
}
