//! A process that has finished its handshake, and the settings that each new process is told again.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Map, Value, json};
use stockade_mcp::revision::Era;
use stockade_mcp::translate::Level;

use super::channel::Channel;
use super::freshness::{Freshness, Restart};
use crate::client::List;

pub(crate) struct Link {
    pub(crate) era: Era,
    pub(super) channel: Rc<Channel>,
    /// The addon's capabilities.
    capabilities: Value,
    /// The resources that this process has been asked to report updates of.
    pub(super) subscribed: RefCell<BTreeSet<String>>,
    /// The id of a modern addon's `subscriptions/listen`.
    pub(super) listen_id: Cell<Option<u64>>,
    pub(super) freshness: Rc<Freshness>,
    /// Set once the process takes no new calls, and is to be replaced when its open calls are over.
    pub(super) restart: OnceCell<Restart>,
}

impl Link {
    pub(super) fn new(
        channel: &Rc<Channel>,
        freshness: &Rc<Freshness>,
        era: Era,
        capabilities: Value,
    ) -> Self {
        Self {
            era,
            channel: Rc::clone(channel),
            capabilities,
            subscribed: RefCell::default(),
            listen_id: Cell::new(None),
            freshness: Rc::clone(freshness),
            restart: OnceCell::new(),
        }
    }

    pub(crate) fn capabilities(&self) -> &Value {
        &self.capabilities
    }

    /// A modern addon is told the level in each request instead.
    pub(super) fn set_log_level(&self, level: Level) {
        if self.era == Era::Legacy && self.capabilities["logging"].is_object() {
            self.channel.send(self.era, "logging/setLevel", &json!({ "level": level.name() }));
        }
    }

    /// Has the addon report the updates of exactly these resources, and changes of its lists.
    pub(super) fn subscribe(&self, uris: &BTreeSet<String>) {
        let previous = self.subscribed.replace(uris.clone());
        if self.era == Era::Modern {
            return self.listen(uris);
        }
        for uri in uris.difference(&previous) {
            self.channel.send(self.era, "resources/subscribe", &json!({ "uri": uri }));
        }
        for uri in previous.difference(uris) {
            self.channel.send(self.era, "resources/unsubscribe", &json!({ "uri": uri }));
        }
    }

    fn listen(&self, uris: &BTreeSet<String>) {
        let mut wanted = Map::new();
        for list in List::ALL {
            if self.capabilities[list.key()]["listChanged"] == true {
                wanted.insert(format!("{}ListChanged", list.key()), true.into());
            }
        }
        if !uris.is_empty() {
            wanted.insert("resourceSubscriptions".to_owned(), json!(uris));
        }

        // The previous request is cancelled last, so that no notification falls between the two.
        let previous = self.listen_id.take();
        if !wanted.is_empty() {
            let params = json!({ "notifications": wanted });
            self.listen_id.set(Some(self.channel.send(self.era, "subscriptions/listen", &params)));
        }
        if let Some(id) = previous {
            self.channel.cancel(id, None);
        }
    }
}
