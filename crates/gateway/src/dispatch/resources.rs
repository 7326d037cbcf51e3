//! Lists and reads resources.

use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::json;
use stockade_json::Object;
use stockade_manifest::plugin::Hook;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, uri, write};

use super::lists::note_listed;
use super::owners::{Owner, RESOURCES, TEMPLATES, find_owner, gather, not_found};
use crate::client::{Caller, List};
use crate::gateway::Gateway;
use crate::pipeline::Target;

/// A lone addon's list passes page by page. The lists of several are merged into one page.
pub(super) fn list(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    note_listed(gateway, caller, List::Resources);
    match &gateway.extensions.catalog().addons_with("resources")[..] {
        [] if caller.era == Era::Modern => return caller.send_method_not_found(request.id),
        [lone] => {
            return gateway.pipeline.submit(caller, request, Target::addon(lone.addon.name()));
        }
        _ => {}
    }

    let gateway = Rc::clone(gateway);
    let list = if request.method == RESOURCES.method { RESOURCES } else { TEMPLATES };
    caller.answer_later(request.id, async move |caller| {
        let mut merged = Vec::new();
        for (listed, resources) in gather(&gateway, caller, list).await {
            let prefix = uri::prefix(listed.addon.name());
            for resource in resources {
                merged.push(Object::edited(&resource, |one| uri::prefix_in(one, &prefix)));
            }
        }
        Reply::result(format!(r#"{{"{}":[{}]}}"#, list.key, merged.join(",")))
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
        match find_owner(&gateway, caller, &address).await {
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
