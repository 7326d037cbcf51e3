//! Runs a call on a plugin's tool.

use std::rc::Rc;
use std::sync::Arc;

use stockade_launch::PluginCommand;
use stockade_policy::rules::Rules;

use crate::call::{Call, Ending};
use crate::plugin::Turn;
use crate::table::Definition;

pub(crate) fn run(call: Call, turn: Turn, rules: Arc<Rules>, tool: &Definition, arguments: &str) {
    let plugin = Rc::clone(&turn.plugin);
    let running = turn.run(rules, PluginCommand::Tool(tool.index), arguments.as_bytes().into());
    let listed = plugin.list_open_call(call.opened());
    call.continue_in_task(async move |call| {
        let finished = running.await;
        drop(listed);
        call.end(Ending::PluginRan(plugin.name(), &finished));
    });
}
