//! An extension's labels: on one line for consent, and with their reasons for `info`.

use stockade_ops::addons::Fact;
use stockade_policy::flow::{Label, LabelOverrides, Labels, Override};

use crate::ui::{Stream, Table};

/// Prints the labels that an addon will have after a change, on standard error.
pub(crate) fn print_labels(labels: &Labels) {
    let mut table = Table::indented();
    table.field("labels", [labels_in_brief(labels)]);
    table.print(Stream::Err);
}

/// Empty if there is no label.
pub(crate) fn labels_in_brief(labels: &Labels) -> String {
    let set = labels.to_set();
    if set.is_empty() { String::new() } else { format!("{set}, for the flow rule") }
}

/// A row for each label, and one for each further thing that the entry says.
pub(super) fn label_facts(labels: &Labels, overrides: &LabelOverrides) -> Vec<Fact> {
    let mut lines: Vec<_> =
        labels.iter().map(|(label, reason)| format!("{}: {reason}", label.label())).collect();
    if labels.is_private_at_local_addresses && labels.reason(Label::Private).is_none() {
        lines.push("private, in a call that names localhost or the LAN".to_owned());
    }
    for Override { tools, label, is_on } in overrides.iter() {
        let label = label.label();
        match (tools, is_on) {
            (None, true) => {}
            (None, false) => lines.push(format!("not {label}: its entry says so")),
            (Some(tools), true) => lines.push(format!("{label}, for {}", tools.text())),
            (Some(tools), false) => lines.push(format!("not {label}, for {}", tools.text())),
        }
    }
    if lines.is_empty() {
        lines.push("none".to_owned());
    }
    let fact = |(index, text)| Fact { label: if index == 0 { "labels" } else { "" }, text };
    lines.into_iter().enumerate().map(fact).collect()
}
