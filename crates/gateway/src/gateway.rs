//! Answers a client's messages, and follows the rules as they change.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stockade_launch::Standing;
use stockade_mcp::message::{self, Body, Broken, Message, Params};
use stockade_mcp::revision::Revision;
use stockade_mcp::{code, write};
use stockade_policy::explain;
use stockade_policy::plugin::Hook;
use stockade_store::{Recorder, RulesWatch};
use tokio::time::{Instant, timeout_at};

use crate::addon::{Addon, Listing, Stop};
use crate::catalog::Catalog;
use crate::client::{Client, Open};
use crate::route::{Guards, Request};
use crate::shared::Shared;
use crate::table::ToolTable;
use crate::{Error, Setup, Source, Withheld};

/// How long `tools/list` waits for an addon that has no record. A slower one is announced later.
const LISTING_PATIENCE: Duration = Duration::from_secs(3);

/// How long hooks that are still to run get, once the gateway is stopping.
const LAST_HOOKS: Duration = Duration::from_secs(30);

pub(crate) struct Gateway {
    pub(crate) shared: Rc<Shared>,
    pub(crate) catalog: RefCell<Catalog>,
    pub(crate) only: Option<String>,
    in_session: Cell<bool>,
    watch: RefCell<Option<RulesWatch>>,
}

impl Gateway {
    pub(crate) fn open(
        Setup { host, source, only, oracles, warn }: Setup,
    ) -> Result<Rc<Self>, Error> {
        let (watch, rules, standing) = match source {
            Source::Installed => {
                (Some(host.store.watch_rules()), host.store.rules()?, Standing::Installed)
            }
            Source::Trial(rules, provenance) => (None, *rules, Standing::Vetted(provenance.into())),
        };
        let plugins = if watch.is_some() { host.store.plugins()? } else { Vec::new() };
        let recorder = watch.as_ref().map(|_| Recorder::start(host.store.clone(), warn));
        let shared = Rc::new(Shared {
            host: Arc::new(host),
            rules: RefCell::default(),
            standing,
            recorder: recorder.transpose().map_err(Error::Io)?.into(),
            backlog: Default::default(),
            meters: Default::default(),
            keeps_records: watch.is_some(),
            prefixes_names: only.is_none(),
            oracles,
            warn,
            tools_changed: Default::default(),
        });
        let mut catalog = Catalog::default();
        catalog.update(&shared, rules, plugins, only.as_deref());
        Ok(Rc::new(Self {
            shared,
            catalog: catalog.into(),
            only,
            in_session: Cell::new(false),
            watch: watch.into(),
        }))
    }

    /// Reads the rules again if their files changed. Call it before acting on new messages.
    pub(crate) fn follow_rules(&self) {
        self.reload_if(RulesWatch::urgent_changed);
    }

    pub(crate) fn follow_every_rule(&self) {
        self.reload_if(RulesWatch::any_changed);
    }

    /// For `serve`: says what is withheld, and tells the plugins.
    pub(crate) fn start_session(&self) {
        let catalog = self.catalog.borrow();
        catalog
            .withheld
            .iter()
            .filter(|w| w.is_fault)
            .for_each(|withheld| (self.shared.warn)(&withheld.to_string()));
        catalog.hooks.fire(Hook::OnSessionStart, &Value::Null);
        self.in_session.set(true);
    }

    fn reload_if(&self, changed: fn(&mut RulesWatch) -> bool) {
        if !self.watch.borrow_mut().as_mut().is_some_and(changed) {
            return;
        }
        let mut catalog = self.catalog.borrow_mut();
        let known = catalog.withheld.clone();
        let store = &self.shared.host.store;
        // Afresh, since there may be other plugins' manifests to watch now.
        self.watch.replace(Some(store.watch_rules()));
        match store.rules().and_then(|rules| Ok((rules, store.plugins()?))) {
            Ok((rules, plugins)) => {
                catalog.update(&self.shared, rules, plugins, self.only.as_deref())
            }
            Err(error) => {
                catalog.shut(&self.shared, format!("nothing is served: {}", explain(&error)))
            }
        }
        let new = catalog.withheld.iter().filter(|w| w.is_fault && !known.contains(w));
        new.map(Withheld::to_string)
            .chain(catalog.outage.clone())
            .for_each(|w| (self.shared.warn)(&w));
    }

    pub(crate) fn addons(&self) -> Vec<Rc<Addon>> {
        self.catalog.borrow().addons.clone()
    }

    pub(crate) fn receive(self: &Rc<Self>, client: &Rc<Client>, line: Result<&[u8], Broken>) {
        let Message { text, body } = match line.and_then(Message::parse) {
            Ok(message) => message,
            Err(Broken { fault, id, .. }) => {
                let (id, why) = (id.as_deref().unwrap_or("null"), format!("the message {fault}"));
                return client.outbox.push(|out| write::error(out, id, fault.code(), &why));
            }
        };
        match body {
            Body::Request { id, method, params } => match &*method {
                "tools/call" => {
                    self.call(client, Request { text, id, params: &params }, Guards::ToConsult)
                }
                "tools/list" => self.list(client, id),
                "initialize" => client.outbox.push(|out| write::result(out, id, &welcome(&params))),
                "ping" => client.outbox.push(|out| write::result(out, id, "{}")),
                other => {
                    if let Some(uri) =
                        params.uri.and_then(message::string).filter(|_| other == "resources/read")
                    {
                        let path =
                            uri.strip_prefix("file://").map_or(uri.as_ref().into(), |path| {
                                percent_decode_str(path).decode_utf8_lossy()
                            });
                        self.catalog
                            .borrow()
                            .hooks
                            .fire(Hook::PreRead, &json!({ "path": path, "uri": uri }));
                    }
                    client.outbox.push(|out| {
                        write::error(out, id, code::METHOD_NOT_FOUND, "Method not found")
                    });
                }
            },
            Body::Notification { method, params } => {
                if let Some(id) = params.request_id.filter(|_| method == "notifications/cancelled")
                {
                    client.abandon(Some(id.get()));
                    self.addons().iter().for_each(|addon| addon.cancel(client, id.get()));
                }
            }
            Body::Response { .. } => {}
        }
    }

    fn list(self: &Rc<Self>, client: &Rc<Client>, id: &str) {
        let (gateway, caller, id) = (Rc::clone(self), Open::new(client), id.to_owned());
        let addons = self.addons();
        addons.iter().for_each(|addon| addon.retry_listing());
        let is_awaited = |addon: &Rc<Addon>| matches!(addon.listing(), Listing::Wanted);
        let awaited: Vec<_> = addons.into_iter().filter(is_awaited).collect();
        // With one addon there is no other to hold up.
        let patience = match &awaited[..] {
            [only] if self.catalog.borrow().addons.len() == 1 => only.deadlines.get().start * 2,
            _ => LISTING_PATIENCE,
        };
        let answer = move |gateway: &Self| {
            let listing = gateway.listing_result();
            caller.0.outbox.push(|out| write::result(out, &id, &String::from_utf8_lossy(&listing)));
            caller.0.seen_listing.replace(Some(listing));
        };
        if awaited.is_empty() {
            return answer(self);
        }
        let deadline = Instant::now() + patience;
        tokio::task::spawn_local(async move {
            for addon in awaited {
                if let Ok(Listing::Failed(why)) =
                    timeout_at(deadline, addon.settled_listing()).await
                {
                    (gateway.shared.warn)(&format!("addon `{}` {why}", addon.name()));
                }
            }
            answer(&gateway);
        });
    }

    /// The tools that are known now.
    pub(crate) fn tables(&self) -> Vec<Rc<ToolTable>> {
        let known = |addon: &Rc<Addon>| match addon.listing() {
            Listing::Known(table) => Some(table),
            _ => None,
        };
        let catalog = self.catalog.borrow();
        let of_plugins = catalog.hooks.plugins.iter().map(|plugin| Rc::clone(&plugin.table));
        catalog
            .addons
            .iter()
            .filter_map(known)
            .chain(of_plugins)
            .chain(catalog.locked.clone())
            .collect()
    }

    /// Every tool, on one page: many clients never ask for a second.
    fn listing_result(&self) -> Vec<u8> {
        let tables = self.tables();
        let mut out = b"{\"tools\":[".to_vec();
        for (index, (alias, tool)) in tables.iter().flat_map(|table| &table.tools).enumerate() {
            out.extend((index > 0).then_some(b','));
            tool.write_as(&mut out, &Value::from(alias.as_str()).to_string());
        }
        out.extend(b"]}");
        out
    }

    /// Tells the client whenever the list that it has is out of date. Never returns.
    pub(crate) async fn announce_changes(&self, client: &Client) {
        loop {
            // An edited config has to be noticed even while no message comes.
            let next_look = Instant::now() + Duration::from_millis(500);
            let is_signalled =
                timeout_at(next_look, self.shared.tools_changed.notified()).await.is_ok();
            self.follow_every_rule();
            let is_stale = |seen: &mut Vec<u8>| is_signalled && *seen != self.listing_result();
            if client.seen_listing.borrow_mut().take_if(is_stale).is_some() {
                client
                    .outbox
                    .push(|out| write::notification(out, "notifications/tools/list_changed", None));
            }
        }
    }

    pub(crate) async fn shut_down(&self) {
        let addons = std::mem::take(&mut self.catalog.borrow_mut().addons);
        addons.iter().for_each(|addon| addon.retire(Stop::Gently, "was stopped with the gateway"));
        if self.in_session.get() {
            self.catalog.borrow().hooks.fire(Hook::OnSessionEnd, &Value::Null);
        }
        let _ = timeout_at(Instant::now() + LAST_HOOKS, self.shared.backlog.emptied()).await;
        // Before the addons have stopped, since a client that is tired of waiting sends SIGKILL.
        drop(self.shared.recorder.take());
        for addon in addons {
            addon.stopped().await;
        }
    }
}

fn welcome(params: &Params<'_>) -> String {
    let asked = params.protocol_version.and_then(message::string);
    let welcome = json!({
        "protocolVersion": Revision::for_handshake(asked.as_deref()).date(),
        "capabilities": { "tools": { "listChanged": true } },
        "serverInfo": { "name": "stockade", "version": env!("CARGO_PKG_VERSION") },
    });
    welcome.to_string()
}
