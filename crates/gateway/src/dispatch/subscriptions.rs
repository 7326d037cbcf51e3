//! Clients' subscriptions, in both eras. An addon has one for each resource that any client wants.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value, json};
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, write};

use super::lists::stamps;
use super::owners::{Owner, find_owner, not_found};
use crate::backend::addon::{Addon, MayStart};
use crate::client::{Caller, List, Listener, Subscription};
use crate::flow::{self, Blocked, Verdict};
use crate::gateway::Gateway;

const MAX_SUBSCRIPTIONS: usize = 10_000;

/// Gives each addon the resources that clients want of it now.
pub(super) fn update_addons(gateway: &Gateway) {
    let listeners = gateway.shared.clients.listeners();
    for addon in gateway.extensions.catalog().addons.iter().flat_map(Addon::with_twin) {
        let mut uris = BTreeSet::new();
        for listener in listeners.iter().filter(|listener| addon.serves_era(listener.era())) {
            let all = listener.subscriptions.borrow();
            let own = all.iter().filter(|subscription| subscription.addon == *addon.name());
            uris.extend(own.map(|subscription| subscription.uri.clone()));
        }
        addon.set_subscriptions(uris);
    }
}

/// Some clients subscribe to every resource at their start. That begins once the addon is used.
async fn find_owner_for(gateway: &Gateway, caller: &Caller, address: &str) -> Option<Owner> {
    if caller.client.is_opening() {
        return find_owner(gateway, caller, address, MayStart::OnlyIfNeverListed).await;
    }
    let owner = find_owner(gateway, caller, address, MayStart::Yes).await?;
    owner.listed.addon.note_used();
    Some(owner)
}

/// Most subscriptions reach their addon apart from the pipeline, and an address can carry data.
fn blocked_by_flow_rule(gateway: &Gateway, caller: &Caller, owner: &Owner) -> Option<Box<Blocked>> {
    let callee = owner.listed.addon.callee_of(flow::SUBSCRIPTION)?;
    let text = write::request_text(0, "resources/subscribe", json!({ "uri": owner.uri }));
    let rules = gateway.shared.current_rules();
    let request = Request::parse(&text)?;
    match flow::judge(
        &gateway.shared,
        &rules,
        caller,
        &callee,
        &request,
        &flow::LazyPlaces::default(),
    )? {
        Verdict::Block(blocked) => Some(blocked),
        Verdict::Ask { .. } => None,
    }
}

fn subscription_to(owner: &Owner) -> Subscription {
    Subscription {
        addon: owner.listed.addon.name().clone(),
        uri: owner.uri.clone(),
        prefix: owner.prefix.clone(),
    }
}

pub(super) fn subscribe(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let gateway = Rc::clone(gateway);
    let address = request.uri().unwrap_or_default().into_owned();
    caller.answer_later(request.id, async move |caller| {
        match find_owner_for(&gateway, caller, &address).await {
            Some(owner) => subscribe_to(&gateway, caller, &owner).await,
            None => not_found(&address),
        }
    });
}

async fn subscribe_to(gateway: &Gateway, caller: &Caller, owner: &Owner) -> Reply<'static> {
    let subscriptions = &caller.client.listener.subscriptions;
    if subscriptions.borrow().len() >= MAX_SUBSCRIPTIONS {
        let message = format!("past the limit of {MAX_SUBSCRIPTIONS} subscriptions");
        return Reply::error(code::GATEWAY_FAILED, message);
    }
    if let Some(blocked) = blocked_by_flow_rule(gateway, caller, owner) {
        return Reply::error(code::GATEWAY_FAILED, blocked);
    }
    // The subscription is noted first, since an addon may report an update before it answers.
    let subscription = subscription_to(owner);
    if !subscriptions.borrow().contains(&subscription) {
        subscriptions.borrow_mut().push(subscription.clone());
    }

    let reply = match owner.listed.served.era {
        _ if owner.listed.addon.is_dormant() => Reply::result("{}"),
        Era::Legacy => {
            owner.listed.addon.note_subscribed(&owner.uri);
            let params = json!({ "uri": owner.uri });
            gateway
                .pipeline
                .request_for(caller, &owner.listed, "resources/subscribe", &params)
                .await
        }
        // A modern addon is told by the gateway's own `subscriptions/listen`.
        Era::Modern => Reply::result("{}"),
    };
    if matches!(reply, Reply::Error(_)) {
        subscriptions.borrow_mut().retain(|other| *other != subscription);
    }
    update_addons(gateway);
    reply
}

pub(super) fn unsubscribe(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let address = request.uri().unwrap_or_default();
    let is_meant = |one: &Subscription| stockade_mcp::uri::join(&one.prefix, &one.uri) == address;
    caller.client.listener.subscriptions.borrow_mut().retain(|one| !is_meant(one));
    update_addons(gateway);
    caller.send_result(request.id, "{}");
}

/// A `subscriptions/listen` is never answered. It lasts until the client cancels it.
pub(super) fn listen(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let gateway = Rc::clone(gateway);
    let id = request.id.to_owned();
    let wanted = request.params.all().value("notifications");
    let listener = Rc::new(Listener::for_request(request.id, Rc::clone(&caller.outbox)));
    caller.continue_in_task(request.id, async move |caller| {
        let tasks = match super::tasks::to_listen_to(&gateway, caller, &wanted).await {
            Ok(tasks) => tasks,
            Err(error) => return caller.respond(&id, &error),
        };
        let mut agreed = agree_to_listen(&gateway, caller, &listener, &wanted).await;
        if !tasks.is_empty() {
            agreed["taskIds"] = tasks.iter().map(|task| task.id.as_str()).collect();
        }
        let acknowledgement = json!({ "notifications": agreed });
        listener.notify("notifications/subscriptions/acknowledged", acknowledgement);
        for task in tasks {
            task.add_listener(&listener);
        }
        gateway.shared.clients.add_listener(&listener);
        update_addons(&gateway);
        // The task keeps the listener alive.
        std::future::pending::<()>().await;
    });
}

/// Sets the listener up for what the gateway can report of `wanted`, and returns that part.
async fn agree_to_listen(
    gateway: &Rc<Gateway>,
    caller: &Rc<Caller>,
    listener: &Listener,
    wanted: &Value,
) -> Value {
    let mut agreed = json!({});
    let mut agreed_addresses = Vec::new();
    let addresses = wanted["resourceSubscriptions"].as_array().into_iter().flatten();
    for address in addresses.filter_map(Value::as_str).take(MAX_SUBSCRIPTIONS) {
        if let Some(owner) = find_owner_for(gateway, caller, address).await
            && owner.listed.served.takes_subscriptions()
            && blocked_by_flow_rule(gateway, caller, &owner).is_none()
        {
            listener.subscriptions.borrow_mut().push(subscription_to(&owner));
            agreed_addresses.push(address);
        }
    }
    if !agreed_addresses.is_empty() {
        agreed["resourceSubscriptions"] = agreed_addresses.into();
    }

    let catalog = gateway.extensions.catalog_for(caller.era);
    let stamps = stamps(gateway, caller.era);
    for list in List::ALL {
        let key = format!("{}ListChanged", list.key());
        let is_served = list == List::Tools || !catalog.addons_with(list.key()).is_empty();
        if wanted[&key] == true && is_served {
            agreed[key] = true.into();
            listener.watch(list, stamps);
        }
    }
    agreed
}
