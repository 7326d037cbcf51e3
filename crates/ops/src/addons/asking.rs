//! What `tools.ask` means for one addon's tools, in any workspace.

use serde::Serialize;
use stockade_launch::{Launch, UserContext};
use stockade_mcp::annotations::Annotations;
use stockade_mcp::names::{self, SEPARATOR};
use stockade_mcp::tool::Tool;
use stockade_policy::asking::AskPattern;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;

#[derive(Default, Serialize)]
pub struct Asking {
    /// The tools whose calls wait for a person.
    pub tools: Vec<String>,
    /// The globs of the entry that match no tool, most likely because they are mistyped.
    pub unmatched: Vec<String>,
}

impl Asking {
    pub(super) fn of(
        user: &UserContext,
        rules: &Rules,
        server: &ServerEntry,
        tools: &[Tool],
    ) -> Self {
        let mut lists = vec![&server.tools.ask, &rules.config.tools.ask];
        lists.extend(rules.org_policies.iter().map(|org| &org.tools.ask));
        let launch = Launch::addon(user, rules, server);
        let known = launch.known_as(&lists);
        let lists: Vec<_> =
            lists.iter().map(|list| list.for_sources(|one| known.is_from(one))).collect();
        let mut unmatched = Vec::new();
        for pattern in &server.tools.ask.0 {
            if let AskPattern::Names(globs) = pattern {
                unmatched.push(globs);
            }
        }

        let mut asked = Vec::new();
        for tool in tools {
            let names = tool_names(server, &tool.name);
            let names = names.each_ref().map(String::as_str);
            unmatched.retain(|globs| !globs.matches_any(&names));
            let is_destructive = || Annotations::of(tool.definition.get()).is_destructive;
            let asks = lists.iter().any(|list| list.find(&names, is_destructive).is_some());
            if asks && server.tools.admits(&names) {
                asked.push(tool.name.clone());
            }
        }
        Self { tools: asked, unmatched: unmatched.iter().map(|globs| globs.text()).collect() }
    }
}

/// Every name by which a pattern could mean one of an addon's tools.
pub(crate) fn tool_names(server: &ServerEntry, tool: &str) -> [String; 5] {
    let [full, full_by_entry] = server.names().map(|addon| [addon, SEPARATOR, tool].concat());
    let [portable, portable_by_entry] = server.names().map(|addon| names::alias(addon, tool));
    [full, portable, tool.to_owned(), full_by_entry, portable_by_entry]
}
