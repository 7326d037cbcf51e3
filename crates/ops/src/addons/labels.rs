//! The labels that some of an addon's tools have beyond the addon's own.

use serde::Serialize;
use stockade_mcp::tool::Tool;
use stockade_policy::flow::{Label, LabelSet, labels_by_annotations};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;

use super::asking::tool_names;

/// The tools that have a label only because their annotations say so.
#[derive(Serialize)]
pub struct AnnotatedTools {
    pub label: Label,
    pub tools: Vec<String>,
}

/// `of_addon` holds the labels of the addon as a whole.
pub(crate) fn annotated_tools(
    rules: &Rules,
    server: &ServerEntry,
    of_addon: LabelSet,
    tools: &[Tool],
) -> Vec<AnnotatedTools> {
    let mut found = Vec::from(Label::ALL.map(|label| AnnotatedTools { label, tools: Vec::new() }));
    for tool in tools {
        let names = tool_names(server, &tool.name);
        let names = names.each_ref().map(String::as_str);
        if !server.tools.admits(&names) {
            continue;
        }
        let annotated = labels_by_annotations(tool.definition.get());
        let kept = rules.override_labels(server, &names, annotated);
        for AnnotatedTools { label, tools } in &mut found {
            if annotated.has(*label) && kept.has(*label) && !of_addon.has(*label) {
                tools.push(tool.name.clone());
            }
        }
    }
    found.retain(|annotated| !annotated.tools.is_empty());
    found
}
