//! Lists and reads resources.

use std::rc::Rc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::json;
use stockade_json::Object;
use stockade_manifest::plugin::Hook;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, uri, write};
use stockade_policy::offer::ResourceKind;

use super::lists::note_listed;
use super::owners::{Owner, find_owner, not_found, refresh};
use crate::apps;
use crate::backend::addon::MayStart;
use crate::catalog::ListedAddon;
use crate::client::{Caller, List};
use crate::gateway::Gateway;
use crate::pipeline::Target;

/// How long a list waits for one addon among several. Clients hold back their tools until they have it.
const SHARED_LIST_TIMEOUT: Duration = Duration::from_secs(1);
/// How long it waits once the client's start is over, when an addon may have to be started.
const LATER_LIST_TIMEOUT: Duration = Duration::from_secs(5);

/// Merges the addons' lists into one page. At a client's start, an addon that is not running is
/// listed as it was saved.
pub(super) fn list(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let addons = gateway.extensions.catalog_for(caller.era).addons_with("resources");
    if addons.is_empty() && caller.era == Era::Modern {
        return caller.send_method_not_found(request.id);
    }
    let is_of_templates = request.method == ResourceKind::Templates.method();
    let kind = if is_of_templates { ResourceKind::Templates } else { ResourceKind::Resources };
    let is_habit =
        caller.client.is_opening() || gateway.shared.clients.have_just_heard_of_a_change();
    let may_start = if is_habit { MayStart::OnlyIfNeverListed } else { MayStart::Yes };
    let limit = match &addons[..] {
        [lone]
            if gateway.shared.only.is_some()
                && !lone.addon.resource_quirks(kind).was_unanswered =>
        {
            lone.addon.timeouts().start
        }
        _ if is_habit => SHARED_LIST_TIMEOUT,
        _ => LATER_LIST_TIMEOUT,
    };

    let gateway = Rc::clone(gateway);
    caller.answer_later(request.id, async move |caller| {
        refresh(&addons, &[kind], may_start, limit).await;
        gateway.extensions.follow_rules();
        note_listed(&gateway, caller, List::Resources);
        let catalog = gateway.extensions.catalog_for(caller.era);
        let mut merged = Vec::new();
        for ListedAddon { addon, .. } in catalog.addons_with("resources") {
            let prefix = catalog.uri_prefix(&addon);
            for item in addon.resources(kind).unwrap_or_default().iter() {
                let confined = apps::confined(&gateway.shared, &addon.entry, item.get());
                let item = confined.unwrap_or_else(|| item.get().to_owned());
                merged.push(match &prefix {
                    Some(prefix) => Object::edited(&item, |one| uri::prefix_in(one, prefix)),
                    None => item,
                });
            }
        }
        Reply::result(format!(r#"{{"{}":[{}]}}"#, kind.key(), merged.join(",")))
    });
}

pub(super) fn read(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let Some(address) = request.uri().map(String::from) else {
        return caller.send_error(
            request.id,
            code::INVALID_PARAMS,
            "`resources/read` needs a `uri`",
        );
    };
    let fields = json!({ "path": path_of(&address), "uri": address });
    gateway.extensions.catalog().hooks.fire(Hook::PreRead, &fields);

    let gateway = Rc::clone(gateway);
    let text = request.text.to_owned();
    caller.continue_in_task(request.id, async move |caller| {
        let Some(request) = Request::parse(&text) else { return };
        match find_owner(&gateway, caller, &address, MayStart::Yes).await {
            Some(owner) => submit_read(&gateway, caller, &request, &owner),
            None => caller.respond(request.id, &not_found(&address)),
        }
    });
}

/// What a `pre_read` hook is told as the path: that of a file's address, or else the address.
fn path_of(address: &str) -> String {
    let own = uri::split(address).map_or(address.to_owned(), |prefixed| prefixed.own);
    match own.strip_prefix("file://") {
        Some(path) => percent_decode_str(path).decode_utf8_lossy().into_owned(),
        None => own,
    }
}

/// The prefix comes off the request's address, and goes back on those in the answer.
fn submit_read(gateway: &Gateway, caller: &Rc<Caller>, request: &Request<'_>, owner: &Owner) {
    gateway.extensions.follow_rules();
    let name = owner.listed.addon.name();
    let Some(raw_uri) = request.params.uri else { return };
    if owner.prefix.is_empty() {
        return gateway.pipeline.submit(caller, request, Target::addon(name));
    }
    let unprefixed = write::replaced(request.text, raw_uri, &json!(owner.uri).to_string());
    if let Some(request) = Request::parse(&unprefixed) {
        let uri_prefix = Some(owner.prefix.as_str().into());
        gateway.pipeline.submit(caller, &request, Target::Addon { name: name.clone(), uri_prefix });
    }
}
