//! The `locked_*` tools, which lead to the console.

use std::sync::Arc;

use serde_json::json;
use serde_json::value::to_raw_value;
use stockade_mcp::tool::Tool;
use stockade_policy::denying::{KnownAs, ToolLists};
use stockade_policy::rules::Rules;
use tokio::sync::oneshot;

use crate::call::{Call, Ending};
use crate::shared::Shared;
use crate::table::{Definition, Naming, Table};

/// The name that stands where an extension's would, in records and in a project's file.
const OWNER: &str = "locked";

pub(crate) fn tools(shared: &Shared) -> Table {
    let definitions = shared.console.tools();
    let tools = definitions.iter().filter_map(|json| Tool::new(to_raw_value(json).ok()?));
    let denied = ToolLists::denied(&shared.current_rules(), &KnownAs::default());
    Table::new(OWNER, Naming::BuiltIn, tools, |tool| {
        tool.denied_by(&denied).or_else(|| tool.hidden_by(&shared.project.borrow()))
    })
}

pub(crate) fn run(
    shared: &Shared,
    call: Call,
    rules: Arc<Rules>,
    tool: &Definition,
    arguments: &str,
) {
    let user = Arc::clone(&shared.user);
    let console = shared.console;
    let name = tool.full_name.clone();
    let arguments = arguments.to_owned();
    let (sender, answer) = oneshot::channel();
    // The console may wait for a person, and a gateway that is stopping would have to wait for a
    // thread of the runtime's pool. If no thread starts, `sender` is dropped, which is seen below.
    let _ = std::thread::Builder::new()
        .spawn(move || sender.send(console.call(&user, &rules, &name, &arguments)));

    call.continue_in_task(async move |call| {
        let no_thread = |_| Err(json!({ "message": "stockade: could not start a thread" }));
        call.end(Ending::ConsoleAnswered(answer.await.unwrap_or_else(no_thread)));
    });
}
