//! The way to an addon that has finished its handshake, and what it has to be told again after each.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value, json};
use stockade_mcp::revision::Era;
use stockade_mcp::translate::{Level, request_for_modern};
use stockade_mcp::write;

use super::Addon;
use crate::listener::LISTS;
use crate::outbox::Outbox;

pub(super) struct Link {
    pub(super) outbox: Rc<Outbox>,
    pub(super) era: Era,
    pub(super) capabilities: Value,
    pub(super) subscribed: RefCell<BTreeSet<String>>,
    /// The id of a modern addon's `subscriptions/listen`.
    pub(super) listening: Cell<Option<u64>>,
}

impl Addon {
    /// Sends a request of the gateway's own, and returns its id.
    pub(super) fn send(&self, outbox: &Outbox, era: Era, method: &str, params: &Value) -> u64 {
        let (id, mut line) = (self.next_id(), Vec::new());
        write::request(&mut line, id, method, params);
        outbox.push(|out| match era {
            Era::Legacy => out.extend(line),
            Era::Modern => write::line(
                out,
                &request_for_modern(
                    &String::from_utf8_lossy(&line),
                    &self.announced_capabilities(),
                    None,
                ),
            ),
        });
        id
    }

    pub(crate) fn tell_legacy(&self, method: &str) {
        if let Some(link) = self.ready.borrow().as_ref().filter(|link| link.era == Era::Legacy) {
            link.outbox.push(|out| write::notification(out, method, None));
        }
    }

    /// Where clients may want different levels, it logs all, and the gateway chooses for each.
    pub(crate) fn follow_level(&self) {
        let level = self
            .shared
            .sole_session()
            .map_or(Some(Level::LOWEST), |sole| sole.peer.chosen_level.get());
        if let Some((link, level)) = self.ready.borrow().as_ref().zip(level)
            && link.era == Era::Legacy
            && link.capabilities["logging"].is_object()
        {
            self.send(
                &link.outbox,
                link.era,
                "logging/setLevel",
                &json!({ "level": level.name() }),
            );
        }
    }

    /// It is kept running while any of its addresses is wanted.
    pub(crate) fn watch(self: &Rc<Self>, wanted: BTreeSet<String>) {
        self.watched.replace(wanted);
        match &*self.ready.borrow() {
            Some(link) if *link.subscribed.borrow() != *self.watched.borrow() => {
                self.subscribe(link)
            }
            None if !self.watched.borrow().is_empty() => self.ensure_running(),
            _ => {}
        }
    }

    /// For an address whose subscription a client's own request is about to make.
    pub(crate) fn note_subscribing(&self, uri: &str) {
        self.ready
            .borrow()
            .iter()
            .for_each(|link| link.subscribed.borrow_mut().extend([uri.to_owned()]));
    }

    pub(super) fn subscribe(&self, link: &Link) {
        let wanted = self.watched.borrow();
        let had = link.subscribed.replace(wanted.clone());
        if link.era == Era::Legacy {
            for (method, uris) in [
                ("resources/subscribe", wanted.difference(&had)),
                ("resources/unsubscribe", had.difference(&wanted)),
            ] {
                for uri in uris {
                    self.send(&link.outbox, link.era, method, &json!({ "uri": uri }));
                }
            }
            return;
        }
        let changing = LISTS.iter().filter(|list| link.capabilities[list]["listChanged"] == true);
        let mut filter: serde_json::Map<_, _> =
            changing.map(|list| (format!("{list}ListChanged"), true.into())).collect();
        filter.extend(
            (!wanted.is_empty()).then(|| ("resourceSubscriptions".to_owned(), json!(*wanted))),
        );
        // The new one first, so that nothing falls between the two.
        let new = (!filter.is_empty()).then(|| {
            self.send(
                &link.outbox,
                link.era,
                "subscriptions/listen",
                &json!({ "notifications": filter }),
            )
        });
        if let Some(old) = link.listening.replace(new) {
            link.outbox.push(|out| {
                write::notification(
                    out,
                    "notifications/cancelled",
                    Some(&json!({ "requestId": old })),
                )
            });
        }
    }
}
