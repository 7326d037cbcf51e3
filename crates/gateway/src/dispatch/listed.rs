//! Holds a request that needs every addon's offer, until each offer is known.

use std::rc::Rc;
use std::time::Duration;

use stockade_mcp::message::Request;
use stockade_store::Habit;
use tokio::time::Instant;

use crate::backend::addon::{Addon, Listing};
use crate::client::Caller;
use crate::clock::Stopwatch;
use crate::gateway::Gateway;

/// All requests together wait this long for an addon. A slower one is announced when it is ready.
const LISTING_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) type Handler = fn(&Rc<Gateway>, &Rc<Caller>, &Request<'_>);

pub(super) fn once_listed(
    gateway: &Rc<Gateway>,
    caller: &Rc<Caller>,
    request: &Request<'_>,
    handler: Handler,
) {
    let catalog = gateway.extensions.catalog_for(caller.era);
    let mut awaited = Vec::new();
    for addon in &catalog.addons {
        addon.retry_listing();
        if matches!(addon.request_listing(), Listing::Requested) {
            awaited.push(Rc::clone(addon));
        }
    }
    if awaited.is_empty() {
        return handler(gateway, caller, request);
    }

    // A lone addon holds up no other, so it gets its full time to start and to list. But a client
    // soon gives up on its greeting.
    let is_greeting = matches!(&*request.method, "initialize" | "server/discover");
    let lone_limit = match &catalog.addons[..] {
        [lone] if !is_greeting => Some(lone.timeouts().start * 2),
        _ => None,
    };
    let is_alone = catalog.addons.len() == 1;
    let time_left = |addon: &Rc<Addon>| {
        if !is_alone && gateway.shared.user.store.has_habit(addon.name(), Habit::ListsLate) {
            return Duration::ZERO;
        }
        (addon.first_awaited() + LISTING_TIMEOUT).saturating_duration_since(Instant::now())
    };
    let limits: Vec<_> =
        awaited.iter().map(|addon| lone_limit.unwrap_or_else(|| time_left(addon))).collect();
    let mut stopwatch = Stopwatch::start();
    let gateway = Rc::clone(gateway);
    let text = request.text.to_owned();
    caller.continue_in_task(request.id, async move |caller| {
        for (addon, limit) in awaited.into_iter().zip(limits) {
            let name = addon.name();
            match stopwatch.timeout_at(limit, addon.wait_for_listing()).await {
                Ok(Listing::Failed(reason)) => {
                    gateway.shared.warn(format!("addon `{name}` {reason}"))
                }
                Ok(_) => {}
                Err(_) => gateway.shared.user.store.note_habit(name, Habit::ListsLate, true),
            }
        }
        gateway.extensions.follow_rules();
        if let Some(request) = Request::parse(&text) {
            handler(&gateway, caller, &request);
        }
    });
}
