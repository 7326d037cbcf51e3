//! What the gateway keeps for one process of an addon, from its start to its end.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use stockade_launch::{Denials, FailureKind};
use stockade_mcp::revision::Era;
use stockade_policy::offer::Surroundings;
use stockade_redact::Redactor;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::channel::Channel;
use super::freshness::Freshness;
use super::log::Log;
use super::quirks::Quirks;
use super::state::Addon;
use super::stderr::Stderr;
use crate::call::denials::{self, Failed};
use crate::call::{Asked, Call, masks};
use crate::client::Tasks;

pub(super) struct Connection {
    /// For work that outlasts the handling of one message.
    pub(super) this: Weak<Self>,
    pub(super) addon: Rc<Addon>,
    pub(super) channel: Rc<Channel>,
    pub(super) log: Log,
    pub(super) quirks: Quirks,
    pub(super) denials: Denials,
    stderr: Option<Arc<Stderr>>,
    pub(super) freshness: Rc<Freshness>,
    /// The launch's folders.
    pub(super) surroundings: Surroundings,
    /// A change of this rule replaces the addon, so it holds for the whole connection.
    is_masked: bool,
    /// The tasks that put the addon's requests to a client.
    pub(super) questions: Tasks,
    /// Set while the gateway makes a request that the addon may not survive.
    pub(super) is_probing: Cell<bool>,
    /// The era that the next process should avoid, if this one ends now.
    pub(super) probed_era: Cell<Option<Era>>,

    // What the reader of the addon's output tells the upkeep.
    pub(super) lists_changed: Notify,
    pub(super) listen_ended: Notify,
}

impl Connection {
    pub(super) fn new(
        addon: &Rc<Addon>,
        log: Log,
        denials: Denials,
        stderr: Option<Arc<Stderr>>,
        freshness: Freshness,
        surroundings: Surroundings,
    ) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            this: Weak::clone(this),
            addon: Rc::clone(addon),
            channel: Rc::new(Channel::new(addon, denials.clone(), log.redactor.clone())),
            log,
            quirks: Quirks::default(),
            denials,
            stderr,
            freshness: Rc::new(freshness),
            surroundings,
            is_masked: addon.shared.rules.borrow().masks_addon(&addon.entry),
            questions: Tasks::default(),
            is_probing: Cell::new(false),
            probed_era: Cell::new(None),
            lists_changed: Notify::new(),
            listen_ended: Notify::new(),
        })
    }

    /// `None` if the rules turn masking off for this addon.
    pub(super) fn redactor(&self) -> Option<&Redactor> {
        if self.is_masked { Some(&self.log.redactor) } else { None }
    }

    pub(super) fn masked<'t>(&self, json: &'t str) -> Cow<'t, str> {
        let Some(redactor) = self.redactor() else { return json.into() };
        let masked = redactor.json(json);
        if let Cow::Owned(masked) = &masked {
            masks::remember(&self.addon.shared, json, masked);
        }
        masked
    }

    /// All that the process has logged from `since` on, up to this moment.
    pub(super) fn logged_since(&self, since: Instant) -> Vec<String> {
        if let Some(stderr) = &self.stderr {
            stderr.log_waiting();
        }
        self.log.transcript().since(since.into_std())
    }

    /// A note on the sandbox's part in a failure that has no answer. `call` is the one that it hit.
    pub(super) fn denial_note(
        &self,
        kind: FailureKind,
        call: Option<&Call>,
        since: Instant,
    ) -> Option<String> {
        let nothing = Asked::default();
        let asked = call.map_or(&nothing, Call::asked);
        let identity = call.map_or_else(|| self.addon.identity(), |call| call.caller().identity());
        let log = &self.logged_since(since);
        let failed = Failed { identity, kind, since, asked, answer: "", log };
        denials::note(&self.addon.shared, &self.addon.entry, &self.denials, &failed)
    }
}
