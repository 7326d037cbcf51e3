//! The labels of what a request calls. They are worked out at its first call.
//!
//! They can be kept, since an extension is replaced when its entry or its confinement changes.

use std::cell::OnceCell;
use std::rc::Rc;

use serde_json::json;
use serde_json::value::to_raw_value;
use stockade_mcp::tool::Tool;
use stockade_policy::flow::{Label, LabelSet, labels_by_annotations};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::Plugin;
use stockade_types::ExtensionKind;
use stockade_types::hosts::{Host, HostRule};

use crate::shared::Shared;
use crate::table::{Definition, Naming, Table};

/// The requests besides tool calls that carry a model's words to an addon.
const READS: [&str; 2] = ["resources/read", "prompts/get"];
/// A client makes these by itself, and they cannot wait for a person.
const COMPLETE: &str = "completion/complete";
pub(crate) const SUBSCRIPTION: &str = "subscription";
/// Stands for the tool where an addon asks something outside any call.
pub(crate) const QUESTION: &str = "question";

/// What a request calls.
pub(crate) enum Callee<'a> {
    Tool(&'a ServerEntry, &'a Rc<Definition>),
    /// One of an addon's [`Requests`].
    Request(&'a ServerEntry, &'a Rc<Definition>),
    Plugin(&'a Plugin, &'a Rc<Definition>),
}

#[derive(Clone, Copy)]
pub(crate) struct ToolLabels {
    pub(super) always: LabelSet,
    pub(super) is_private_at_local_addresses: bool,
    /// A login changes no rule, so it has to be looked for at each call.
    pub(super) is_private_with_login: bool,
}

/// An addon's other requests, each as a tool that is named after its method. So they are labelled,
/// told of and asked about as tools are.
#[derive(Default)]
pub(crate) struct Requests(OnceCell<Table>);

impl Requests {
    pub(crate) fn get(&self, addon: &str, method: &str) -> Option<&Rc<Definition>> {
        let as_tool = |name: &&str| Tool::new(to_raw_value(&json!({ "name": name })).ok()?);
        let names = READS.iter().chain(&[COMPLETE, SUBSCRIPTION, QUESTION]);
        let new = || Table::new(addon, Naming::Own, names.filter_map(as_tool), |_| None);
        self.0.get_or_init(new).get(method)
    }
}

impl<'a> Callee<'a> {
    pub(crate) fn definition(&self) -> &'a Rc<Definition> {
        match self {
            Self::Tool(_, tool) | Self::Request(_, tool) | Self::Plugin(_, tool) => tool,
        }
    }

    pub(super) fn entry(&self) -> Option<&'a ServerEntry> {
        match self {
            Self::Tool(entry, _) | Self::Request(entry, _) => Some(entry),
            Self::Plugin(..) => None,
        }
    }

    pub(crate) fn kind(&self) -> ExtensionKind {
        if self.entry().is_some() { ExtensionKind::Addon } else { ExtensionKind::Plugin }
    }

    pub(super) fn can_wait(&self) -> bool {
        match self {
            Self::Request(_, request) => READS.contains(&request.own_name.as_str()),
            Self::Tool(..) | Self::Plugin(..) => true,
        }
    }

    /// The one host that the addon is at, or is granted.
    pub(super) fn only_host(&self) -> Option<Host> {
        let entry = self.entry()?;
        let rules = match entry.transport.endpoint() {
            Some(endpoint) => Vec::from_iter(endpoint.url.endpoint().cloned()),
            None => entry.grants().hosts,
        };
        match &rules[..] {
            [HostRule::At(host, _)] => Some(host.clone()),
            _ => None,
        }
    }

    pub(super) fn labels(&self, shared: &Shared, rules: &Rules) -> ToolLabels {
        *self.definition().labels.get_or_init(|| self.work_out_labels(shared, rules))
    }

    fn work_out_labels(&self, shared: &Shared, rules: &Rules) -> ToolLabels {
        let (entry, names, annotated) = match self {
            Self::Tool(entry, tool) => {
                (entry, &tool.names()[..], labels_by_annotations(&tool.served_json))
            }
            // No glob matches an empty list of names.
            Self::Request(entry, _) => (entry, &[][..], LabelSet::default()),
            Self::Plugin(plugin, _) => {
                return ToolLabels {
                    always: shared.user.plugin_labels(rules, &plugin.manifest).to_set(),
                    is_private_at_local_addresses: false,
                    is_private_with_login: false,
                };
            }
        };
        let of_addon = shared.user.addon_labels(rules, entry);
        let always = rules.override_labels(entry, names, of_addon.to_set().union(annotated));
        let is_ruled_out = rules.may_remove_labels()
            && entry.labels.for_tool(names, Label::Private) == Some(false);
        let may_be_private = !always.has(Label::Private) && !is_ruled_out;
        ToolLabels {
            always,
            is_private_at_local_addresses: may_be_private && of_addon.is_private_at_local_addresses,
            is_private_with_login: may_be_private && entry.transport.is_remote(),
        }
    }
}
