//! Hands an allowed call to its backend, in the era that the backend speaks.

use std::rc::Rc;

use stockade_mcp::message::Request;
use stockade_mcp::revision::Era;
use stockade_mcp::{task, translate};

use super::bridge::to_modern::Rounds;
use super::bridge::{Exchange, to_legacy};
use super::decision::{Destination, Permit};
use super::route::AddonRoute;
use super::tasks::NoRoom;
use super::{Pipeline, refuse};
use crate::backend::addon::Link;
use crate::backend::{console, plugin};
use crate::call::{Call, questions};
use crate::client::Caller;
use crate::failure::Refusal;

/// `next_round` submits a further request of a stand-in, which a modern addon's question needs.
pub(super) fn forward(
    pipeline: &Pipeline,
    mut call: Call,
    permit: Permit<'_>,
    next_round: impl Fn(&Rc<Caller>, String) + 'static,
) {
    let Pipeline { extensions, parked, .. } = pipeline;
    call.expect_answer(permit.expected_answer(&extensions.shared));
    let (rules, request, destination) = permit.into_parts();
    let (route, link) = match destination {
        Destination::Addon(route, link) => (route, link),
        Destination::Plugin(turn, tool) => {
            return plugin::run(call, turn, rules.clone(), &tool, request.arguments());
        }
        Destination::Console(tool) => {
            let shared = &extensions.shared;
            return console::run(shared, call, rules.clone(), &tool, request.arguments());
        }
    };
    call.track_read(route.addon.name());
    call.prefix_uris(route.uri_prefix.clone());
    let addon = route.addon.name();
    let is_to_legacy = call.caller().era == Era::Modern && link.era == Era::Legacy;
    if to_legacy::is_continuation(request) && (is_to_legacy || parked.has_call_of(request)) {
        let caller = Rc::clone(call.caller());
        call.discard_unrecorded();
        return parked.resume(&caller, addon, request);
    }
    let rewritten = match pipeline.prepare_for_task(&mut call, &route, &link, request) {
        Ok(rewritten) => rewritten,
        Err(NoRoom) => return refuse(call, request, Refusal::TooManyTasks),
    };
    let rewritten = rewritten.as_deref().and_then(Request::parse);
    let request = rewritten.as_ref().unwrap_or(request);
    if call.caller().era == link.era {
        return send(&route, &link, call, request);
    }

    let caller = Rc::clone(call.caller());
    let exchange = Exchange::new(extensions, &caller, link.era);
    call.redirect(&exchange.stand_in);
    // The call is sent now, and not from the bridge's task, so that calls keep their order.
    send(&route, &link, call, request);
    match link.era {
        Era::Legacy => parked.start(&caller, addon, request, exchange),
        Era::Modern => {
            let has_bare_output = route.tool().is_some_and(|tool| tool.has_bare_output);
            let rounds =
                Rounds { exchange, addon: addon.clone(), has_bare_output, submit: next_round };
            rounds.relay(&caller, request);
        }
    }
}

/// Sends a call whose caller speaks the link's era. The request may still be in the other era's form.
fn send(route: &AddonRoute, link: &Link, call: Call, request: &Request<'_>) {
    let translated = match link.era {
        Era::Legacy if !request.is_modern() => {
            return route.addon.send(link, call, request, route.own_name_json());
        }
        Era::Legacy => translate::request_for_legacy(request.text),
        // A modern request is rewritten too, since it states capabilities that the addon may not use.
        Era::Modern => {
            route.addon.note_answers(link, request);
            let profile = call.caller().profile();
            let mut usable =
                questions::usable_capabilities(&route.addon.entry, &profile.capabilities);
            if call.caller().task.get().is_some() {
                task::declare(&mut usable);
            }
            translate::request_for_modern(request.text, &usable, profile.log_level)
        }
    };
    if let Some(request) = Request::parse(&translated) {
        route.addon.send(link, call, &request, route.own_name_json());
    }
}
