//! One extension's tools, or its prompts, by the names that clients see.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;
use stockade_mcp::names;
use stockade_mcp::tool::Tool;
use stockade_store::ToolId;

#[derive(Default)]
pub(crate) struct ToolTable {
    /// Each with the name that clients see.
    pub(crate) tools: Vec<(String, Tool)>,
    /// Changes when `tools` does.
    pub(crate) stamp: u64,
    routes: HashMap<String, Route>,
    /// The names that are not served, each with the end of a sentence that says why.
    held: HashMap<String, String>,
}

pub(crate) struct Route {
    /// Its place in its owner's list.
    pub(crate) index: usize,
    /// The owner's own name for the tool, as JSON.
    pub(crate) raw_name: String,
    /// `owner__tool` with nothing shortened, however it is served.
    pub(crate) full_name: String,
    alias: String,
    pub(crate) tool: Arc<ToolId>,
    /// Its place in [`ToolTable::tools`].
    place: usize,
}

impl Route {
    /// Every name that a matcher could mean it by, so that none is a way round a guard.
    pub(crate) fn names(&self) -> [&str; 3] {
        // Not `split_once`, which prepares its search on every call.
        let separator = names::SEPARATOR.as_bytes();
        let at =
            self.full_name.as_bytes().windows(separator.len()).position(|pair| pair == separator);
        let own = &self.full_name[at.map_or(0, |at| at + separator.len())..];
        [&self.full_name, &self.alias, own]
    }
}

impl ToolTable {
    /// `objection` says why a tool is not to be served.
    pub(crate) fn new(
        owner: &str,
        is_prefixed: bool,
        listed: Vec<Tool>,
        objection: impl Fn(&Route) -> Option<String>,
    ) -> Self {
        let (mut table, mut stamp) = (Self::default(), DefaultHasher::new());
        for (index, tool) in listed.into_iter().enumerate() {
            let raw_name = Value::from(tool.name.as_str()).to_string();
            let mut seed = tool.name.clone();
            let served = loop {
                let served = if is_prefixed { names::alias(owner, &seed) } else { seed.clone() };
                match table.routes.get(&served) {
                    None => break Some(served),
                    Some(taken_by) if taken_by.raw_name == raw_name => break None,
                    // Another tool is named exactly like this one's alias.
                    Some(_) => seed.push('.'),
                }
            };
            let Some(served) = served else { continue };
            let (full_name, alias) =
                ([owner, names::SEPARATOR, &tool.name].concat(), names::alias(owner, &seed));
            let (id, place) = (Arc::new(ToolId::new(owner, &tool.name)), table.tools.len());
            let route = Route { index, raw_name, full_name, alias, tool: id, place };
            if let Some(why) = objection(&route) {
                table.held.insert(served, why);
                continue;
            }
            (&served, tool.definition.get()).hash(&mut stamp);
            table.routes.insert(served.clone(), route);
            table.tools.push((served, tool));
        }
        Self { stamp: stamp.finish(), ..table }
    }

    /// For Stockade's own tools, which have one name each.
    pub(crate) fn built_in(
        owner: &str,
        listed: Vec<Tool>,
        objection: impl Fn(&Route) -> Option<String>,
    ) -> Self {
        let mut table = Self::new(owner, false, listed, objection);
        table.routes.iter_mut().for_each(|(name, route)| route.full_name.clone_from(name));
        table
    }

    pub(crate) fn route(&self, served: &str) -> Option<&Route> {
        self.routes.get(served)
    }

    pub(crate) fn definition(&self, route: &Route) -> &str {
        self.tools[route.place].1.definition.get()
    }

    pub(crate) fn by_own_name(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().map(|(_, tool)| tool).find(|tool| tool.name == name)
    }

    pub(crate) fn hold(&mut self, served: String, why: &str) {
        self.held.entry(served).or_insert_with(|| why.to_owned());
    }

    pub(crate) fn why_held(&self, served: &str) -> Option<&str> {
        self.held.get(served).map(String::as_str)
    }
}
