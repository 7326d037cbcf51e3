//! One extension's tools, or its prompts, by the names that clients see.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;
use stockade_mcp::annotations::Annotations;
use stockade_mcp::apps::AppRole;
use stockade_mcp::names::{self, SEPARATOR};
use stockade_mcp::task::Support;
use stockade_mcp::tool::Tool;
use stockade_mcp::translate;
use stockade_policy::denying::ToolLists;
use stockade_policy::hiding::Project;
use stockade_store::ToolId;

use crate::failure::Hidden;
use crate::flow::ToolLabels;

/// How clients name the definitions in a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    /// `owner__tool`, made portable.
    Prefixed,
    /// The owner's own names, because the owner is served alone.
    Own,
    /// Stockade's own tools, whose names say already whose they are.
    BuiltIn,
}

impl Naming {
    pub(crate) fn of_extension(is_served_alone: bool) -> Self {
        if is_served_alone { Self::Own } else { Self::Prefixed }
    }

    fn served_name(self, owner: &str, name: &str) -> String {
        match self {
            Self::Prefixed => names::alias(owner, name),
            Self::Own | Self::BuiltIn => name.to_owned(),
        }
    }
}

/// A tool or a prompt that is served.
pub(crate) struct Definition {
    /// The name that clients use.
    pub(crate) served_name: String,
    /// The definition under that name, ready for a list.
    pub(crate) served_json: String,
    /// Whether the tool's output has to be put in an object for a legacy client.
    pub(crate) has_bare_output: bool,
    pub(crate) task_support: Support,
    pub(crate) app: AppRole,
    /// The owner's own name for it, plain and as JSON.
    pub(crate) own_name: String,
    pub(crate) own_name_json: String,
    /// `owner__tool` with nothing shortened, however it is served. The owner goes by its alias.
    pub(crate) full_name: String,
    /// The name that it has, or would have, when names are prefixed.
    portable_name: String,
    /// Those two with the name of the owner's entry, if the owner is served under an alias.
    by_entry: Option<Box<[String; 2]>>,
    /// Its position in the owner's list.
    pub(crate) index: usize,
    pub(crate) id: Arc<ToolId>,
    /// Read on first need.
    annotations: OnceCell<Annotations>,
    /// Worked out at the first call.
    pub(crate) labels: OnceCell<ToolLabels>,
}

impl Definition {
    /// Every name by which a matcher could mean this tool, so that none is a way round a hook.
    pub(crate) fn names(&self) -> [&str; 5] {
        let [full_by_entry, portable_by_entry] = match &self.by_entry {
            Some(names) => [&names[0], &names[1]],
            None => [&self.full_name, &self.portable_name],
        };
        [&self.full_name, &self.portable_name, &self.own_name, full_by_entry, portable_by_entry]
    }

    /// The name that clients know the owner by.
    pub(crate) fn served_owner(&self) -> &str {
        match (&self.by_entry, self.full_name.split_once(SEPARATOR)) {
            (Some(_), Some((alias, _))) => alias,
            _ => self.id.owner(),
        }
    }

    /// As they are served, and so as they were pinned.
    pub(crate) fn annotations(&self) -> &Annotations {
        self.annotations.get_or_init(|| Annotations::of(&self.served_json))
    }

    pub(crate) fn denied_by(&self, denied: &ToolLists) -> Option<Hidden> {
        let policy =
            denied.policy_covering(&self.own_name, || self.annotations().is_destructive)?;
        Some(Hidden::ByPolicy(policy.to_owned()))
    }

    /// Whether the project's file keeps this tool from the model.
    pub(crate) fn hidden_by(&self, project: &Project) -> Option<Hidden> {
        let owner_names = [self.served_owner(), self.id.owner()];
        let is_shown = project.addons.admits(&owner_names) && project.tools.admits(&self.names());
        if is_shown { None } else { Some(Hidden::ByProject) }
    }
}

pub(crate) struct Table {
    pub(crate) owner: String,
    /// The name that clients know the owner by.
    pub(crate) served_owner: String,
    naming: Naming,
    /// In the owner's order.
    pub(crate) served: Vec<Rc<Definition>>,
    /// Changes when `served` does.
    pub(crate) stamp: u64,
    /// Whether some tool, served or hidden, has a page or is only for pages.
    pub(crate) has_an_app: bool,
    by_served_name: HashMap<String, Rc<Definition>>,
    hidden: HashMap<String, Hidden>,
}

impl Table {
    /// `hides` says why a definition is not to be served, if it is not.
    pub(crate) fn new(
        owner: &str,
        naming: Naming,
        listed: impl IntoIterator<Item = Tool>,
        hides: impl Fn(&Definition) -> Option<Hidden>,
    ) -> Self {
        Self::with_alias(owner, owner, naming, listed, hides)
    }

    /// Like [`Self::new`], for an owner that clients know as `served_owner`.
    pub(crate) fn with_alias(
        owner: &str,
        served_owner: &str,
        naming: Naming,
        listed: impl IntoIterator<Item = Tool>,
        hides: impl Fn(&Definition) -> Option<Hidden>,
    ) -> Self {
        let mut table = Self {
            owner: owner.to_owned(),
            served_owner: served_owner.to_owned(),
            naming,
            served: Vec::new(),
            stamp: 0,
            has_an_app: false,
            by_served_name: HashMap::new(),
            hidden: HashMap::new(),
        };
        let mut hasher = DefaultHasher::new();
        for (index, tool) in listed.into_iter().enumerate() {
            let Some(definition) = table.name(index, tool) else { continue };
            table.has_an_app |= definition.app.is_part_of_an_app();
            if let Some(reason) = hides(&definition) {
                table.hidden.insert(definition.served_name, reason);
                continue;
            }
            definition.served_json.hash(&mut hasher);
            let definition = Rc::new(definition);
            table.by_served_name.insert(definition.served_name.clone(), Rc::clone(&definition));
            table.served.push(definition);
        }
        table.stamp = hasher.finish();
        table
    }

    /// Gives a tool a name that is free. `None` if the owner has listed the tool before.
    fn name(&self, index: usize, tool: Tool) -> Option<Definition> {
        let mut seed = tool.name.clone();
        let served_name = loop {
            let candidate = self.naming.served_name(&self.served_owner, &seed);
            match self.by_served_name.get(&candidate) {
                None => break candidate,
                Some(taken_by) if taken_by.own_name == tool.name => return None,
                // Another tool is named exactly like this tool's alias.
                Some(_) => seed.push('.'),
            }
        };
        let full_name = match self.naming {
            Naming::BuiltIn => tool.name.clone(),
            Naming::Prefixed | Naming::Own => [&self.served_owner, SEPARATOR, &tool.name].concat(),
        };
        let by_entry = (self.owner != self.served_owner).then(|| {
            let full_name = [&self.owner, SEPARATOR, &tool.name].concat();
            Box::new([full_name, names::alias(&self.owner, &seed)])
        });
        Some(Definition {
            served_json: tool.renamed(&Value::from(served_name.as_str()).to_string()),
            has_bare_output: translate::has_bare_output(tool.definition.get()),
            task_support: Support::of(tool.definition.get()),
            app: AppRole::of(tool.definition.get()),
            served_name,
            own_name_json: Value::from(tool.name.as_str()).to_string(),
            full_name,
            portable_name: names::alias(&self.served_owner, &seed),
            by_entry,
            index,
            id: Arc::new(ToolId::new(&self.owner, &tool.name)),
            labels: OnceCell::new(),
            own_name: tool.name,
            annotations: OnceCell::new(),
        })
    }

    /// Notes why the definition with this name of the owner's is missing from the table.
    pub(crate) fn hide(&mut self, own_name: &str, reason: Hidden) {
        self.hidden.entry(self.naming.served_name(&self.served_owner, own_name)).or_insert(reason);
    }

    pub(crate) fn get(&self, served_name: &str) -> Option<&Rc<Definition>> {
        self.by_served_name.get(served_name)
    }

    pub(crate) fn by_own_name(&self, name: &str) -> Option<&Rc<Definition>> {
        self.served.iter().find(|definition| definition.own_name == name)
    }

    pub(crate) fn hides_own_name(&self, name: &str) -> bool {
        self.hidden.contains_key(&self.naming.served_name(&self.served_owner, name))
    }

    pub(crate) fn why_hidden(&self, served_name: &str) -> Option<&Hidden> {
        self.hidden.get(served_name)
    }
}
