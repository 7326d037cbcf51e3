//! Names the installed extensions that together can meet the flow rule.

use stockade_mcp::tool::Tool;
use stockade_policy::flow::{FlowMode, Label, LabelSet};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::RegistryInForce;

use super::Checks;
use crate::addons::labels::annotated_tools;
use crate::context::Ops;

const SUBJECT: &str = "flow";
/// Further extensions with the same label are only counted.
const MAX_NAMES: usize = 5;

pub(super) fn check(ops: &Ops, rules: &Rules, checks: &mut Checks) {
    check_listed_labels(ops, rules, checks);
    let extensions = labelled_extensions(ops, rules);
    if extensions.is_empty() {
        return;
    }
    let mode = rules.flow_mode();
    let setting = format!("`flow.mode` is {}", mode.label());
    let mut lines = Vec::new();
    for label in Label::ALL {
        let names = names_where(&extensions, |labels| labels.has(label));
        if names.is_empty() {
            let label = label.label();
            return checks.ok(SUBJECT, format!("{setting}, and nothing installed is {label}"));
        }
        lines.push(format!("{}: {names}", label.label()));
    }
    let with_all = names_where(&extensions, |labels| labels.iter().count() == Label::ALL.len());
    if !with_all.is_empty() {
        lines.push(format!("all three at once: {with_all}"));
    }

    let lines = lines.join("\n");
    let risk = format!("a web page could have your data sent out, through these:\n{lines}");
    let advice = "`stockade config set flow.mode ask` has such a call wait for you";
    match mode {
        FlowMode::Off => checks.warning(SUBJECT, format!("{risk}\n{setting}; {advice}")),
        FlowMode::Warn => {
            checks.warning(SUBJECT, format!("{risk}\n{setting}, which only records; {advice}"));
        }
        FlowMode::Ask | FlowMode::Block => {
            checks.ok(SUBJECT, format!("{setting}, which guards this combination:\n{lines}"));
        }
    }
}

/// An entry gets the registry's labels at its install, so an older one may lack some.
fn check_listed_labels(ops: &Ops, rules: &Rules, checks: &mut Checks) {
    // Another check reports a registry that cannot be read.
    let Ok(RegistryInForce { registry, .. }) = ops.store().registry(rules) else { return };
    for server in rules.config.servers().filter(|server| server.enabled) {
        let Some(listed) = server.source.as_ref().and_then(|name| registry.get(name)) else {
            continue;
        };
        let mut labels = server.labels.clone();
        labels.add_declared(&listed.labels);
        if labels.as_list() != server.labels.as_list() {
            let name = &server.name;
            let fix = format!("`stockade addon update {name}` adds them");
            checks.warning(
                SUBJECT,
                format!("{name} lacks labels that the registry now gives it; {fix}"),
            );
        }
    }
}

/// The enabled extensions that have a label, themselves or in a tool.
fn labelled_extensions(ops: &Ops, rules: &Rules) -> Vec<(String, LabelSet)> {
    let mut extensions = Vec::new();
    for server in rules.config.servers().filter(|server| server.enabled) {
        extensions.push((server.name.to_string(), labels_of_any_tool(ops, rules, server)));
    }
    for found in ops.store().plugins().unwrap_or_default() {
        if let Ok(plugin) = found.approved()
            && !found.is_disabled()
        {
            let labels = ops.user().plugin_labels(rules, &plugin.manifest);
            extensions.push((found.name.clone(), labels.to_set()));
        }
    }
    extensions.retain(|(_, labels)| !labels.is_empty());
    extensions
}

fn labels_of_any_tool(ops: &Ops, rules: &Rules, server: &ServerEntry) -> LabelSet {
    let own = ops.user().addon_labels(rules, server).to_set();
    let offer = ops.store().approved_offer(server).ok().flatten().unwrap_or_default();
    let tools: Vec<_> = offer.tools.into_iter().filter_map(Tool::new).collect();
    let mut labels = own.union(server.labels.added_to_tools());
    for annotated in annotated_tools(rules, server, own, &tools) {
        labels.set(annotated.label, true);
    }
    labels
}

fn names_where(extensions: &[(String, LabelSet)], is_wanted: impl Fn(LabelSet) -> bool) -> String {
    let wanted = extensions.iter().filter(|(_, labels)| is_wanted(*labels));
    let names: Vec<_> = wanted.map(|(name, _)| name.as_str()).collect();
    if names.len() <= MAX_NAMES {
        return names.join(", ");
    }
    format!("{} and {} more", names[..MAX_NAMES].join(", "), names.len() - MAX_NAMES)
}
