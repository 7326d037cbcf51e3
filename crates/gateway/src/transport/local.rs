//! The gateway as a blocking object, for commands that act as its client.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use stockade_mcp::message::{Body, Message};
use stockade_mcp::revision::Revision;
use stockade_mcp::{names, write};
use stockade_policy::offer::Offer;
use tokio::runtime::LocalRuntime;

use crate::addon::Listing as State;
use crate::gateway::Gateway;
use crate::table::ToolTable;
use crate::{Error, Setup, Withheld, locked};

/// Dropping it stops every addon that it started.
pub struct LocalGateway {
    gateway: Rc<Gateway>,
    runtime: LocalRuntime,
    interrupted: Arc<AtomicBool>,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub tools: Vec<Listed>,
    pub withheld: Vec<Withheld>,
}

impl Listing {
    fn add(&mut self, owner: &str, table: &ToolTable) {
        for (name, tool) in &table.tools {
            self.tools.push(Listed {
                addon: owner.to_owned(),
                name: name.clone(),
                definition: tool.definition.clone(),
            });
        }
    }
}

#[derive(Debug)]
pub struct Listed {
    pub addon: String,
    /// The name to call it by.
    pub name: String,
    /// As the addon wrote it, with its own name.
    pub definition: Box<RawValue>,
}

/// Raw JSON.
#[derive(Debug)]
pub enum Answer {
    Result(String),
    Error(String),
}

impl LocalGateway {
    /// Whatever is waited for ends early once `interrupted` is set.
    pub fn open(setup: Setup, interrupted: Arc<AtomicBool>) -> Result<Self, Error> {
        let gateway = Gateway::open(setup)?;
        // A trial is told of every capability, so that it shows all that it can offer.
        gateway
            .sole_client()
            .peer
            .revision
            .set(gateway.shared.keeps_records.then_some(Revision::NEWEST_LEGACY));
        Ok(Self { runtime: crate::runtime()?, gateway, interrupted })
    }

    /// All that the first addon has said that it offers, approved or not, once it has been listed.
    pub fn offer(&self) -> Option<Offer> {
        self.gateway.addons().first()?.live.borrow().clone()
    }

    /// With `near`, only the addons that a tool of that name could belong to are consulted.
    pub fn tools(&self, near: Option<&str>) -> Result<Listing, Error> {
        let prefixed = near.filter(|_| self.gateway.shared.prefixes_names);
        let is_near = |addon: &str| prefixed.is_none_or(|name| names::may_belong_to(addon, name));
        self.wait(async {
            let mut listing = Listing::default();
            listing.withheld.clone_from(&self.gateway.catalog.borrow().withheld);
            listing.withheld.retain(|withheld| is_near(&withheld.addon));
            let mut addons = self.gateway.addons();
            addons.retain(|addon| is_near(addon.name()));
            // Those without a record all start now, side by side.
            addons.iter().for_each(|addon| drop(addon.listing()));
            for addon in addons {
                let reason = match addon.settled_listing().await {
                    State::Known(served) => {
                        listing.add(addon.name(), &served.tools);
                        served.withholds.clone()
                    }
                    State::Failed(why) => Some(why.to_string()),
                    _ => None,
                };
                let addon = addon.name().to_owned();
                listing.withheld.extend(reason.map(|reason| Withheld {
                    kind: "addon",
                    addon,
                    reason,
                    is_fault: true,
                }));
            }
            for plugin in self
                .gateway
                .catalog
                .borrow()
                .hooks
                .plugins
                .iter()
                .filter(|plugin| is_near(plugin.name()))
            {
                listing.add(plugin.name(), &plugin.table);
            }
            self.gateway
                .catalog
                .borrow()
                .locked
                .iter()
                .for_each(|table| listing.add(locked::OWNER, table));
            listing
        })
    }

    /// Why a listed addon's tool is not served. It continues a sentence that starts with its name.
    pub fn why_held(&self, tool: &str) -> Option<String> {
        let served = self.gateway.addons().into_iter().filter_map(|addon| addon.known());
        let catalog = self.gateway.catalog.borrow();
        let of_plugins = catalog.hooks.plugins.iter().map(|plugin| Rc::clone(&plugin.table));
        served
            .map(|served| Rc::clone(&served.tools))
            .chain(of_plugins)
            .find_map(|table| Some(table.why_held(tool)?.to_owned()))
    }

    pub fn call(&self, tool: &str, arguments: &Value) -> Result<Answer, Error> {
        self.wait(async {
            let (client, mut line) = (self.gateway.sole_client(), Vec::new());
            write::request(
                &mut line,
                1,
                "tools/call",
                json!({ "name": tool, "arguments": arguments }),
            );
            self.gateway.follow_rules();
            self.gateway.receive(&client, Ok(line.trim_ascii()));
            while let Some(lines) = client.next_lines().await {
                for line in lines.split(|byte| *byte == b'\n') {
                    if let Ok(Message { body: Body::Response { outcome, .. }, .. }) =
                        Message::parse(line)
                    {
                        return outcome.map_or_else(
                            |error| Answer::Error(error.into()),
                            |result| Answer::Result(result.into()),
                        );
                    }
                }
            }
            Answer::Error(json!({ "message": "the answer could not be read" }).to_string())
        })
    }

    fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let interruption = async {
            while !self.interrupted.load(Ordering::Relaxed) {
                tokio::time::sleep(Duration::from_millis(50)).await;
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

impl Drop for LocalGateway {
    fn drop(&mut self) {
        self.runtime.block_on(self.gateway.shut_down());
    }
}
