//! One extension's tools, by the names that clients see.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use stockade_mcp::names;
use stockade_mcp::tool::Tool;
use stockade_store::ToolId;

pub(crate) struct ToolTable {
    /// Each with the name that clients see.
    pub(crate) tools: Vec<(String, Tool)>,
    routes: HashMap<String, Route>,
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
}

impl Route {
    /// Every name that a matcher could mean it by, so that none is a way round a guard.
    pub(crate) fn names(&self) -> [&str; 3] {
        let own =
            self.full_name.split_once(names::SEPARATOR).map_or(&*self.full_name, |(_, own)| own);
        [&self.full_name, &self.alias, own]
    }
}

impl ToolTable {
    pub(crate) fn new(owner: &str, is_prefixed: bool, listed: Vec<Tool>) -> Self {
        let mut table = Self { tools: Vec::new(), routes: HashMap::new() };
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
            if let Some(served) = served {
                let (full_name, alias) =
                    ([owner, names::SEPARATOR, &tool.name].concat(), names::alias(owner, &seed));
                let id = Arc::new(ToolId::new(owner, &tool.name));
                table
                    .routes
                    .insert(served.clone(), Route { index, raw_name, full_name, alias, tool: id });
                table.tools.push((served, tool));
            }
        }
        table
    }

    /// For Stockade's own tools, which have one name each.
    pub(crate) fn built_in(owner: &str, listed: Vec<Tool>) -> Self {
        let mut table = Self::new(owner, false, listed);
        table.routes.iter_mut().for_each(|(name, route)| route.full_name.clone_from(name));
        table
    }

    pub(crate) fn route(&self, served: &str) -> Option<&Route> {
        self.routes.get(served)
    }
}
