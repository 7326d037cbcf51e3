//! Answers `tools/call` under `serve --search`.

use std::rc::Rc;

use serde_json::json;
use stockade_json::{Object, check_unique_keys};
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::search::Index;
use stockade_mcp::translate::with_params;

use super::listed::once_listed;
use super::lists::tools_stamp;
use super::search_tools::{CALL, DEFAULT_RESULTS, FIND, MAX_RESULTS};
use super::tool_list::ToolList;
use crate::client::Caller;
use crate::gateway::{Gateway, SearchIndex};
use crate::pipeline::Target;
use crate::table::Definition;

/// A tool can still be called by its own name.
pub(super) fn call(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    match request.name().as_deref() {
        Some(FIND) => once_listed(gateway, caller, request, find),
        Some(CALL) => match unwrap_call(request).as_deref().and_then(Request::parse) {
            Some(unwrapped) => gateway.pipeline.submit(caller, &unwrapped, Target::ToolForModel),
            None => {
                let message = "stockade: give the tool's `name`, and its `arguments` as an object, \
                               with no key twice";
                caller.respond(request.id, &Reply::tool_error(message));
            }
        },
        _ => gateway.pipeline.submit(caller, request, Target::Tool),
    }
}

/// The request that a call of `call_tool` stands for. `None` if its arguments are not as they must be.
fn unwrap_call(request: &Request<'_>) -> Option<String> {
    check_unique_keys(request.arguments()).ok()?;
    let given = Object::parse(request.arguments()).ok()?;
    let name = given.string("name")?;
    let arguments = match given.get("arguments") {
        None | Some("null") => "{}",
        Some(object) if object.starts_with('{') => object,
        Some(_) => return None,
    };
    Some(with_params(request.text, |params| {
        params.set("name", json!(name));
        params.set("arguments", arguments);
    }))
}

fn find(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let given = Object::parse(request.arguments()).unwrap_or_default();
    let Some(query) = given.string("query") else {
        return caller.respond(request.id, &Reply::tool_error("stockade: give a `query`"));
    };
    let limit = given.value("limit").as_u64().unwrap_or(DEFAULT_RESULTS).clamp(1, MAX_RESULTS);

    let catalog = gateway.extensions.catalog_for(caller.era);
    let tables = catalog.tool_tables();
    let is_for_model = |tool: &&Rc<Definition>| !tool.app.is_hidden_from_model;
    let tools: Vec<_> =
        tables.iter().flat_map(|table| &table.served).filter(is_for_model).collect();
    let stamp = tools_stamp(&catalog);
    let mut cached = gateway.search_index.borrow_mut();
    let SearchIndex { index, .. } = match &mut *cached {
        Some(current) if current.stamp == stamp => current,
        outdated => {
            let texts =
                tools.iter().map(|tool| (tool.served_name.as_str(), tool.served_json.as_str()));
            outdated.insert(SearchIndex { stamp, index: Index::new(texts) })
        }
    };

    let best = index.rank(&query).into_iter().take(limit as usize);
    let found = ToolList { shared: &gateway.shared, catalog: &catalog, caller }
        .of(best.filter_map(|at| Some(&***tools.get(at)?)));
    let result = json!({ "content": [{ "type": "text", "text": found }] });
    caller.send_result(request.id, &result.to_string());
}
