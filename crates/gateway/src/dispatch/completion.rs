//! `completion/complete`, which goes to the addon of the prompt or the template that it refers to.

use std::rc::Rc;

use serde_json::json;
use stockade_diagnostics::text;
use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_mcp::{code, translate};

use super::owners::owner_by_prefix;
use crate::catalog::{Catalog, ListedAddon};
use crate::client::Caller;
use crate::failure::Refusal;
use crate::gateway::Gateway;
use crate::pipeline::{Target, find_prompt};

const NO_COMPLETIONS: &str = r#"{"completion":{"values":[]}}"#;

#[derive(Debug, thiserror::Error)]
enum BadReference {
    #[error("`ref` must name a prompt or a resource")]
    Neither,
    #[error(transparent)]
    Prompt(#[from] Box<Refusal>),
    #[error("Unknown template: {}", text::shorten(.0, 200))]
    Template(String),
}

pub(super) fn complete(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let catalog = gateway.extensions.catalog_for(caller.era);
    if catalog.addons_with("completions").is_empty() {
        return caller.send_method_not_found(request.id);
    }
    let mut reference = Object::parse(request.params.reference.unwrap_or("{}")).unwrap_or_default();
    let owner = match resolve(gateway, &catalog, &mut reference) {
        Ok(owner) => owner,
        Err(error) => return caller.send_error(request.id, code::INVALID_PARAMS, error),
    };
    if !owner.served.has("completions") {
        return caller.send_result(request.id, NO_COMPLETIONS);
    }
    let rewritten = translate::with_params(request.text, |params| params.set("ref", reference));
    if let Some(request) = Request::parse(&rewritten) {
        gateway.pipeline.submit(caller, &request, Target::addon(owner.addon.name()));
    }
}

/// Finds the addon that a reference is to, and puts the addon's own name or address in it.
fn resolve(
    gateway: &Gateway,
    catalog: &Catalog,
    reference: &mut Object<'_>,
) -> Result<ListedAddon, BadReference> {
    match reference.string("type").as_deref() {
        Some("ref/prompt") => {
            let name = reference.string("name").ok_or(BadReference::Neither)?;
            let (owner, prompt) = find_prompt(catalog, &name)?;
            reference.set("name", &prompt.own_name_json);
            Ok(owner)
        }
        Some("ref/resource") => {
            let uri = reference.string("uri").ok_or(BadReference::Neither)?;
            let owner =
                owner_by_prefix(gateway, catalog, &uri).ok_or(BadReference::Template(uri))?;
            reference.set("uri", json!(owner.uri));
            Ok(owner.listed)
        }
        _ => Err(BadReference::Neither),
    }
}
