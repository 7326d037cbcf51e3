//! What a request has already waited for. This is all that carries over from one decision to the next.

use std::rc::Rc;

use crate::approval::Approved;
use crate::backend::addon::Addon;
use crate::plugin::{Plugin, Turn};
use crate::table::Definition;

#[derive(Default)]
pub(super) struct Waited {
    pub(super) for_listing: bool,
    passed_hooks: Vec<PassedHook>,
    pub(super) approved: Approved,
    /// The addon whose start the request has waited for.
    pub(super) for_start: Option<Rc<Addon>>,
    /// How many starts it has waited for.
    pub(super) starts: u8,
    pub(super) turn: Option<Turn>,
    /// Whether a remote addon has turned the request away. It is sent again only once.
    pub(super) was_turned_away: bool,
}

/// A hook that has passed this call. A request's arguments never change, so they need not be kept here.
#[derive(Clone)]
struct PassedHook {
    /// A plugin that has changed is another `Plugin`, so its hook is asked again.
    plugin: Rc<Plugin>,
    tool: Rc<Definition>,
}

impl Waited {
    pub(super) fn with_approval(approved: Approved) -> Self {
        Self { approved, ..Self::default() }
    }

    pub(super) fn note_passed(&mut self, plugin: Rc<Plugin>, tool: Rc<Definition>) {
        self.passed_hooks.push(PassedHook { plugin, tool });
    }

    pub(super) fn has_passed(&self, plugin: &Rc<Plugin>, tool: &Definition) -> bool {
        self.passed_hooks.iter().any(|passed| {
            Rc::ptr_eq(&passed.plugin, plugin) && passed.tool.full_name == tool.full_name
        })
    }

    /// The turn that the request has waited for, if that is still a turn of the right plugin.
    pub(super) fn take_turn(&mut self, plugin: &Rc<Plugin>) -> Option<Turn> {
        self.turn.take().filter(|turn| Rc::ptr_eq(&turn.plugin, plugin))
    }

    /// What carries over to a call's second try, which waits for this addon's next session.
    pub(super) fn after_turned_away_by(&self, addon: &Rc<Addon>) -> Self {
        Self { for_start: Some(Rc::clone(addon)), was_turned_away: true, ..self.for_later_round() }
    }

    /// What carries over to a later round of the same call, which has the same arguments.
    pub(super) fn for_later_round(&self) -> Self {
        Self {
            passed_hooks: self.passed_hooks.clone(),
            approved: self.approved.clone(),
            ..Self::default()
        }
    }
}
