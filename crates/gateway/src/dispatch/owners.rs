//! Finds the addon that a resource belongs to.

use std::time::Duration;

use serde_json::json;
use stockade_json::Object;
use stockade_mcp::reply::Reply;
use stockade_mcp::{code, uri};
use stockade_policy::offer::ResourceKind;

use crate::backend::addon::MayStart;
use crate::catalog::{Catalog, ListedAddon};
use crate::client::Caller;
use crate::clock::Stopwatch;
use crate::gateway::Gateway;

/// How long addons get to show that an address is theirs, where no known list has it.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Owner {
    pub(super) listed: ListedAddon,
    /// The addon's own address for the resource.
    pub(super) uri: String,
    /// What the client put before that address.
    pub(super) prefix: String,
}

/// The owner by the address's prefix, or the only addon that has resources.
pub(super) fn owner_by_prefix(
    gateway: &Gateway,
    catalog: &Catalog,
    address: &str,
) -> Option<Owner> {
    let addons = catalog.addons_with("resources");
    let split = if gateway.shared.only.is_none() { uri::split(address) } else { None };
    let Some(uri::Prefixed { owner, own, prefix }) = split else {
        return sole_owner(addons, address);
    };
    let listed = addons.into_iter().find(|listed| listed.addon.served_name() == owner)?;
    Some(Owner { listed, uri: own, prefix })
}

/// `None` unless there is exactly one candidate.
fn sole_owner(candidates: Vec<ListedAddon>, address: &str) -> Option<Owner> {
    let [listed] = candidates.try_into().ok()?;
    Some(Owner { listed, uri: address.to_owned(), prefix: String::new() })
}

/// An address that an addon has given in some text has no prefix. It belongs to the addon that
/// lists it or has a tool that links to it, if exactly one does. A page need not be listed.
pub(super) async fn find_owner(
    gateway: &Gateway,
    caller: &Caller,
    address: &str,
    may_start: MayStart,
) -> Option<Owner> {
    let catalog = gateway.extensions.catalog_for(caller.era);
    if let Some(owner) = owner_by_prefix(gateway, &catalog, address) {
        return Some(owner);
    }
    if uri::split(address).is_some() {
        return None;
    }
    let mut owners = known_owners(&catalog, address);
    if owners.is_empty() {
        let addons = catalog.addons_with("resources");
        refresh(&addons, &ResourceKind::ALL, may_start, SEARCH_TIMEOUT).await;
        let catalog = gateway.extensions.catalog_for(caller.era);
        owners = known_owners(&catalog, address);
        if owners.is_empty() {
            owners = catalog.possible_owners_of_page(address);
        }
    }
    sole_owner(owners, address)
}

fn known_owners(catalog: &Catalog, address: &str) -> Vec<ListedAddon> {
    let mut owners = catalog.linking_to(address);
    for listed in catalog.addons_with("resources") {
        let is_new = owners.iter().all(|owner| owner.addon.name() != listed.addon.name());
        if is_new && lists(&listed, address) {
            owners.push(listed);
        }
    }
    owners
}

fn lists(listed: &ListedAddon, address: &str) -> bool {
    let mut known = ResourceKind::ALL.into_iter().filter_map(|kind| listed.addon.resources(kind));
    known.any(|items| items.iter().any(|item| covers(item.get(), address)))
}

/// Whether a listed resource or template, as raw JSON, stands for this address.
fn covers(resource: &str, address: &str) -> bool {
    let resource = Object::parse(resource).unwrap_or_default();
    let own = resource.string("uri").or(resource.string("uriTemplate"));
    own.is_some_and(|own| uri::fits(address, &own))
}

/// Asks the addons side by side, and waits for at most `limit`. One that is slower is announced.
pub(super) async fn refresh(
    addons: &[ListedAddon],
    kinds: &[ResourceKind],
    may_start: MayStart,
    limit: Duration,
) {
    let mut stopwatch = Stopwatch::start();
    let mut answers = Vec::new();
    for listed in addons {
        answers.extend(kinds.iter().map(|kind| listed.addon.refresh_resources(*kind, may_start)));
    }
    for answer in answers {
        let _ = stopwatch.timeout_at(limit, answer).await;
    }
}

pub(super) fn not_found(address: &str) -> Reply<'static> {
    let error = json!({
        "code": code::LEGACY_RESOURCE_NOT_FOUND,
        "message": "Resource not found",
        "data": { "uri": address },
    });
    Reply::Error(error.to_string().into())
}
