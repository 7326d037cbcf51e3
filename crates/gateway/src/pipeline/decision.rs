//! The one decision about a request: allow it, refuse it, or have it wait.

use std::rc::Rc;
use std::sync::Arc;

use stockade_json::check_unique_keys;
use stockade_mcp::message::Request;
use stockade_mcp::revision::Era;
use stockade_policy::rules::Rules;

use super::bridge::ParkedCalls;
use super::bridge::to_legacy::{is_continuation, may_ask};
use super::oversight::question_for;
use super::route::{AddonRoute, NoRoute, Route, Target, route};
use super::waited::Waited;
use crate::approval::Question;
use crate::backend::addon::{Addon, Link, Readiness};
use crate::call::masks;
use crate::catalog::Catalog;
use crate::client::Caller;
use crate::failure::Refusal;
use crate::flow::{Answer, Callee, LazyPlaces, asks_only_for_roots};
use crate::plugin::{Plugin, Turn};
use crate::shared::Shared;
use crate::table::Definition;

/// A call that has waited for this many starts takes the process as it is, so that a path which
/// keeps changing cannot hold the call up for ever.
const MAX_AWAITED_STARTS: u8 = 3;

pub(super) enum Decision<'a> {
    Allow(Permit<'a>),
    Refuse(Refusal),
    /// The caller is to answer the questions in this result, and to make its request again.
    Ask(String),
    Wait(Wait),
}

pub(super) enum Wait {
    /// For this addon to say what it offers.
    Listing(Rc<Addon>),
    /// For this plugin's blocking hook to pass a call of this tool.
    Hook(Rc<Plugin>, Rc<Definition>),
    /// For a person to answer this.
    Person(Question),
    /// For the route's addon to have a process.
    Start(AddonRoute),
    /// For this plugin to have room for a run of this tool.
    Turn(Rc<Plugin>, Rc<Definition>),
}

/// The proof that a request may go ahead now. Only [`decide`] makes one.
///
/// A permit borrows the rules and the request that were checked. So no task can keep it across a
/// wait, and what is forwarded is what was checked.
pub(super) struct Permit<'a> {
    rules: &'a Arc<Rules>,
    request: &'a Request<'a>,
    destination: Destination,
    places: LazyPlaces,
}

/// A backend that can take a request now.
pub(super) enum Destination {
    Addon(AddonRoute, Rc<Link>),
    Plugin(Turn, Rc<Definition>),
    Console(Rc<Definition>),
}

impl Destination {
    fn callee(&self, method: &str) -> Option<Callee<'_>> {
        match self {
            Self::Addon(route, _) => route.callee(method),
            Self::Plugin(turn, tool) => Some(Callee::Plugin(&turn.plugin.installed, tool)),
            Self::Console(_) => None,
        }
    }
}

impl<'a> Permit<'a> {
    /// Only a remote addon can say that it has not begun a call.
    pub(super) fn remote_addon(&self) -> Option<&Rc<Addon>> {
        match &self.destination {
            Destination::Addon(route, _) if route.addon.entry.transport.is_remote() => {
                Some(&route.addon)
            }
            _ => None,
        }
    }

    /// What the request's answer will add to its session's state.
    pub(super) fn expected_answer(&self, shared: &Shared) -> Option<Answer> {
        let callee = self.destination.callee(&self.request.method)?;
        Answer::of(shared, self.rules, &callee, Some((self.request, &self.places)))
    }

    pub(super) fn into_parts(self) -> (&'a Arc<Rules>, &'a Request<'a>, Destination) {
        (self.rules, self.request, self.destination)
    }
}

impl Decision<'_> {
    /// The tool that is called, once the call has passed every check and at most its backend is
    /// still to be waited for.
    pub(super) fn tool_past_hooks(&self) -> Option<&Rc<Definition>> {
        match self {
            Self::Allow(permit) => match &permit.destination {
                Destination::Addon(route, _) => route.tool(),
                Destination::Plugin(_, tool) | Destination::Console(tool) => Some(tool),
            },
            Self::Wait(Wait::Start(route)) => route.tool(),
            Self::Wait(Wait::Turn(_, tool)) => Some(tool),
            Self::Wait(Wait::Listing(_) | Wait::Hook(..) | Wait::Person(_))
            | Self::Refuse(_)
            | Self::Ask(_) => None,
        }
    }
}

/// Hooks come first, so that nobody is asked about a call that a hook blocks. The backend comes
/// last, so that a call that is blocked or held starts no addon.
pub(super) fn decide<'a>(
    shared: &Shared,
    catalog: &'a Catalog,
    parked: &ParkedCalls,
    caller: &Rc<Caller>,
    request: &'a Request<'a>,
    target: &Target,
    waited: &mut Waited,
) -> Decision<'a> {
    let route = match route(shared, catalog, request, target, waited) {
        Ok(route) => route,
        Err(NoRoute::Unlisted(addon)) => return Decision::Wait(Wait::Listing(addon)),
        Err(NoRoute::Refused(refusal)) => return Decision::Refuse(*refusal),
    };

    if let Route::Addon(route) = &route
        && can_carry_questions(caller, request)
        && let Some(questions) = route.addon.questions_for(&caller.profile())
    {
        if !asks_only_for_roots(&questions) {
            route.addon.note_question(&caller.client.session, None);
        }
        return Decision::Ask(questions);
    }

    if let Some(tool) = route.tool() {
        if let Some(broken) = catalog.hooks.broken_for(tool) {
            let plugin = broken.plugin.clone();
            return Decision::Refuse(Refusal::BrokenHook { plugin, tool: tool.full_name.clone() });
        }
        let mut hooks = catalog.hooks.blocking(tool);
        if let Some(plugin) = hooks.find(|plugin| !waited.has_passed(plugin, tool)) {
            if check_unique_keys(request.arguments()).is_err() {
                let plugin = plugin.name().clone();
                return Decision::Refuse(Refusal::RepeatedKey {
                    plugin,
                    tool: tool.full_name.clone(),
                });
            }
            return Decision::Wait(Wait::Hook(Rc::clone(plugin), Rc::clone(tool)));
        }
    }

    if let Some(refusal) = refuse_returned_mask(shared, &route, request) {
        return Decision::Refuse(refusal);
    }

    let places = LazyPlaces::default();
    // Of a request that carries on a parked call, only the answers reach the addon.
    let is_only_answers = matches!(route, Route::Addon(_)) && parked.has_call_of(request);
    if !is_only_answers {
        match question_for(shared, catalog, caller, &route, request, &places, waited) {
            Ok(None) => {}
            Ok(Some(question)) => return Decision::Wait(Wait::Person(question)),
            Err(blocked) => return Decision::Refuse(Refusal::Flow(blocked)),
        }
    }

    let destination = match route {
        Route::Addon(route) => match readiness(&route.addon, caller, request, waited) {
            Readiness::Ready(link) => Destination::Addon(route, link),
            Readiness::NotRunning => return Decision::Wait(Wait::Start(route)),
            Readiness::Unavailable(failure) => {
                let addon = route.addon.name().clone();
                let tool = route.tool().map(|tool| tool.full_name.clone());
                return Decision::Refuse(Refusal::Unavailable { addon, failure, tool });
            }
        },
        Route::Plugin(plugin, tool) => match waited.take_turn(&plugin) {
            Some(turn) => Destination::Plugin(turn, tool),
            None => return Decision::Wait(Wait::Turn(plugin, tool)),
        },
        Route::Console(tool) => Destination::Console(tool),
    };
    Decision::Allow(Permit { rules: &catalog.rules, request, destination, places })
}

/// Whether the request may be answered with questions that an addon has asked outside any call.
fn can_carry_questions(caller: &Caller, request: &Request<'_>) -> bool {
    caller.era == Era::Modern
        && !caller.is_stand_in
        && may_ask(request)
        && !is_continuation(request)
}

fn readiness(
    addon: &Rc<Addon>,
    caller: &Rc<Caller>,
    request: &Request<'_>,
    waited: &Waited,
) -> Readiness {
    // A restart waits for the open calls, so the answers that those wait for must get through.
    if is_continuation(request) || waited.starts >= MAX_AWAITED_STARTS {
        return addon.readiness();
    }
    addon.readiness_if_fresh(caller)
}

/// Refuses a request that holds a marker which Stockade has put in any extension's output.
fn refuse_returned_mask(shared: &Shared, route: &Route, request: &Request<'_>) -> Option<Refusal> {
    // Answers to an addon's questions come beside the arguments.
    let marker = masks::returned_in(shared, request.params.json)?;
    let extension = match route {
        Route::Addon(route) => route.addon.entry.id(),
        Route::Plugin(plugin, _) => plugin.installed.manifest.id(),
        Route::Console(_) => return None,
    };
    let tool = route.tool().map(|tool| tool.full_name.clone());
    Some(Refusal::ReturnsMask { extension, marker, tool })
}
