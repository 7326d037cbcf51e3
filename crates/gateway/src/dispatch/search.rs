//! `serve --search`: two tools in place of all, so that a model reads only the schemas it needs.

use std::rc::Rc;

use serde_json::{Value, json};
use stockade_json::Object;
use stockade_mcp::search::Index;
use stockade_mcp::translate::with_params;

use crate::client::Client;
use crate::gateway::Gateway;
use crate::lists::listing;
use crate::request::Request;
use crate::route::Guards;

const FIND: &str = "find_tools";
const CALL: &str = "call_tool";
const USUAL_RESULTS: u64 = 5;
const MOST_RESULTS: u64 = 50;

pub(crate) fn tools(owners: &[String]) -> Value {
    let owners = stockade_diagnostics::text::shorten(&owners.join(", "), 1000).into_owned();
    json!([
        {
            "name": FIND,
            "description": format!("Finds tools by keywords, and returns their whole definitions, the best first. There are tools from: {owners}."),
            "inputSchema": {
                "type": "object",
                "properties": {
                    "query": { "type": "string", "description": "What you want to do, such as \"read a file\"" },
                    "limit": { "type": "integer", "minimum": 1, "maximum": MOST_RESULTS, "default": USUAL_RESULTS },
                },
                "required": ["query"],
            },
            "annotations": { "readOnlyHint": true },
        },
        {
            "name": CALL,
            "description": format!("Calls a tool that {FIND} has returned."),
            "inputSchema": {
                "type": "object",
                "properties": { "name": { "type": "string" }, "arguments": { "type": "object", "description": "As its inputSchema says" } },
                "required": ["name"],
            },
        },
    ])
}

impl Gateway {
    /// False unless the call is of one of the two.
    pub(crate) fn call_searching(
        self: &Rc<Self>,
        client: &Rc<Client>,
        request: Request<'_>,
        name: &str,
    ) -> bool {
        let given = Object::parse(request.arguments()).unwrap_or_default();
        match (
            name,
            given.string("name"),
            given.get("arguments").filter(|given| *given != "null").unwrap_or("{}"),
        ) {
            (FIND, ..) => self.once_listed(client, request, Self::find),
            (CALL, Some(name), arguments) if arguments.starts_with('{') && stockade_json::check_unique_keys(request.arguments()).is_ok() => {
                let unwrapped = with_params(request.text, |params| {
                    params.set("name", json!(name));
                    params.set("arguments", arguments);
                });
                self.call_again(client, &unwrapped, Guards::ToConsult);
            }
            (CALL, ..) => client.tool_error(
                request.id,
                "stockade: give the tool's `name`, and its `arguments` as an object, with no key twice",
            ),
            _ => return false,
        }
        true
    }

    fn find(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let given = Object::parse(request.arguments()).unwrap_or_default();
        let Some(query) = given.string("query") else {
            return client.tool_error(request.id, "stockade: give a `query`");
        };
        let limit = given.value("limit").as_u64().unwrap_or(USUAL_RESULTS).clamp(1, MOST_RESULTS);
        let (tables, stamp, mut index) =
            (self.tables(), self.tools_stamp(), self.index.borrow_mut());
        let all: Vec<_> = tables.iter().flat_map(|table| &table.tools).collect();
        index.take_if(|(made_from, _)| *made_from != stamp);
        let definitions = all.iter().map(|(name, tool)| (name.as_str(), tool.definition.get()));
        let ranked = index.get_or_insert_with(|| (stamp, Index::new(definitions))).1.rank(&query);
        let found = listing(
            "tools",
            ranked.into_iter().take(limit as usize).filter_map(|place| all.get(place).copied()),
            client.era,
        );
        client.result(
            request.id,
            &json!({ "content": [{ "type": "text", "text": found }] }).to_string(),
        );
    }
}
