//! Finds the addon that a resource belongs to. Lists of resources are live, and need no approval.

use std::rc::Rc;

use serde_json::json;
use stockade_diagnostics::text;
use stockade_json::{Object, elements};
use stockade_mcp::reply::Reply;
use stockade_mcp::{code, uri};
use tokio::task::JoinSet;

use crate::catalog::ListedAddon;
use crate::client::Caller;
use crate::gateway::Gateway;

const MAX_PAGES: usize = 10_000;
const MAX_QUOTED_ERROR_LENGTH: usize = 300;

/// One of the two lists that an addon with resources has.
#[derive(Clone, Copy)]
pub(super) struct ResourceList {
    pub(super) method: &'static str,
    pub(super) key: &'static str,
}

pub(super) const RESOURCES: ResourceList =
    ResourceList { method: "resources/list", key: "resources" };
pub(super) const TEMPLATES: ResourceList =
    ResourceList { method: "resources/templates/list", key: "resourceTemplates" };

pub(super) struct Owner {
    pub(super) listed: ListedAddon,
    /// The addon's own address for the resource.
    pub(super) uri: String,
    /// What the client put before that address.
    pub(super) prefix: String,
}

/// The owner by the address's prefix, or the only addon that has resources.
pub(super) fn owner_by_prefix(gateway: &Gateway, address: &str) -> Option<Owner> {
    let addons = gateway.extensions.catalog().addons_with("resources");
    let split = if gateway.shared.only.is_none() { uri::split(address) } else { None };
    let Some(uri::Prefixed { owner, own, prefix }) = split else {
        return sole_owner(addons, address);
    };
    let listed = addons.into_iter().find(|listed| listed.addon.name() == owner)?;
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
    gateway: &Rc<Gateway>,
    caller: &Rc<Caller>,
    address: &str,
) -> Option<Owner> {
    if let Some(owner) = owner_by_prefix(gateway, address) {
        return Some(owner);
    }
    if uri::split(address).is_some() {
        return None;
    }
    let mut owners = gateway.extensions.catalog().linking_to(address);
    for list in [RESOURCES, TEMPLATES] {
        for (listed, resources) in gather(gateway, caller, list).await {
            let is_new = owners.iter().all(|owner| owner.addon.name() != listed.addon.name());
            if is_new && resources.iter().any(|resource| covers(resource, address)) {
                owners.push(listed);
            }
        }
    }
    if owners.is_empty() {
        owners = gateway.extensions.catalog().possible_owners_of_page(address);
    }
    sole_owner(owners, address)
}

/// Whether a listed resource or template, as raw JSON, stands for this address.
fn covers(resource: &str, address: &str) -> bool {
    let resource = Object::parse(resource).unwrap_or_default();
    let own = resource.string("uri").or(resource.string("uriTemplate"));
    own.is_some_and(|own| uri::fits(address, &own))
}

/// Every addon's whole list, in the order of their names. An addon that fails lists nothing, and
/// holds up no other.
pub(super) async fn gather(
    gateway: &Rc<Gateway>,
    caller: &Rc<Caller>,
    list: ResourceList,
) -> Vec<(ListedAddon, Vec<String>)> {
    let mut asking = JoinSet::new();
    for listed in gateway.extensions.catalog().addons_with("resources") {
        let gateway = Rc::clone(gateway);
        let caller = Rc::clone(caller);
        asking.spawn_local(async move {
            match all_pages(&gateway, &caller, &listed, list).await {
                Ok(resources) => (listed, resources),
                Err(error) => {
                    let name = listed.addon.name();
                    gateway
                        .shared
                        .warn(format!("addon `{name}` did not list its resources: {error}"));
                    (listed, Vec::new())
                }
            }
        });
    }
    let mut all = asking.join_all().await;
    all.sort_by(|(a, _), (b, _)| a.addon.name().cmp(b.addon.name()));
    all
}

#[derive(Debug, thiserror::Error)]
enum ListError {
    #[error("{}", text::shorten(.0.json(), MAX_QUOTED_ERROR_LENGTH))]
    Refused(Reply<'static>),
    #[error("its list is too long")]
    TooLong,
}

async fn all_pages(
    gateway: &Gateway,
    caller: &Caller,
    listed: &ListedAddon,
    list: ResourceList,
) -> Result<Vec<String>, ListError> {
    let mut params = json!({});
    let mut resources = Vec::new();
    let mut total_bytes = 0;
    for _page in 0..MAX_PAGES {
        let result = match gateway.pipeline.request_for(caller, listed, list.method, &params).await
        {
            Reply::Result(result) => result,
            error if error.error_code() == Some(code::METHOD_NOT_FOUND) => return Ok(resources),
            error => return Err(ListError::Refused(error)),
        };
        let page = Object::parse(&result).unwrap_or_default();
        for resource in elements(page.get(list.key).unwrap_or("[]")).unwrap_or_default() {
            resources.push(resource.to_owned());
        }

        let cursor = page.string("nextCursor").unwrap_or_default();
        if cursor.is_empty() {
            return Ok(resources);
        }
        total_bytes += result.len();
        if total_bytes > gateway.shared.max_message_bytes() {
            break;
        }
        params["cursor"] = cursor.into();
    }
    Err(ListError::TooLong)
}

pub(super) fn not_found(address: &str) -> Reply<'static> {
    let error = json!({
        "code": code::LEGACY_RESOURCE_NOT_FOUND,
        "message": "Resource not found",
        "data": { "uri": address },
    });
    Reply::Error(error.to_string().into())
}
