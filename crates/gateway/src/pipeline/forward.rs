//! Hands an allowed call to its backend, in the era that the backend speaks.

use std::rc::Rc;

use stockade_mcp::message::Request;
use stockade_mcp::revision::Era;
use stockade_mcp::translate;

use super::bridge::to_modern::Rounds;
use super::bridge::{Exchange, ParkedCalls, to_legacy};
use super::decision::{Destination, Permit};
use super::route::AddonRoute;
use crate::backend::addon::Link;
use crate::backend::{console, plugin};
use crate::call::{Call, questions};
use crate::catalog::Extensions;
use crate::client::Caller;

/// `next_round` submits a further request of a stand-in, which a modern addon's question needs.
pub(super) fn forward(
    extensions: &Rc<Extensions>,
    parked: &Rc<ParkedCalls>,
    mut call: Call,
    permit: Permit<'_>,
    next_round: impl Fn(&Rc<Caller>, String) + 'static,
) {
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
    if call.caller().era == link.era {
        return send(&route, &link, call, request);
    }

    let caller = Rc::clone(call.caller());
    let addon = route.addon.name();
    if link.era == Era::Legacy && to_legacy::is_continuation(request) {
        call.discard_unrecorded();
        return parked.resume(&caller, addon, request);
    }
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
            let profile = call.caller().profile();
            let usable = questions::usable_capabilities(&route.addon.entry, &profile.capabilities);
            translate::request_for_modern(request.text, &usable, profile.log_level)
        }
    };
    if let Some(request) = Request::parse(&translated) {
        route.addon.send(link, call, &request, route.own_name_json());
    }
}
