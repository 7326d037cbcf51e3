//! Holds the outcomes through Stockade to the direct ones, or to those that a case lists.

use std::collections::{BTreeMap, BTreeSet};

use super::catalogue::Case;
use super::lab::{Outcomes, Steps};

/// Each list's step, with what the healthy addon must add to it through the shared entry.
const NEIGHBOURS_ITEMS: [(&str, &str); 4] = [
    ("tools", "well__ok well__t"),
    ("prompts", "well__ok well__p"),
    ("resources", "x:ok x:r"),
    ("templates", "x:ok/{a} x:r/{a}"),
];
/// What the healthy server gives. A case is held to this until some client has connected directly.
const HEALTHY: [(&str, &str); 8] = [
    ("connect", "done"),
    ("tools", "[ok t]"),
    ("call", "text done"),
    ("next_call", "text done"),
    ("prompts", "[ok p]"),
    ("resources", "[x:ok x:r]"),
    ("templates", "[x:ok/{a} x:r/{a}]"),
    ("complete", "[a]"),
];

#[derive(Default)]
pub(super) struct Comparison {
    faults: Vec<String>,
    /// For each case, the first direct session that could connect.
    first_direct: BTreeMap<String, Steps>,
    /// The listed steps that did differ for some client, each with its case.
    confirmed: BTreeSet<(String, String)>,
}

impl Comparison {
    pub(super) fn add(&mut self, case: &Case, client: &str, outcomes: Outcomes) {
        let Outcomes { direct, alone, shared } = outcomes;
        let name = &case.name;
        let shared = without_neighbour(shared).unwrap_or_else(|fault| {
            self.faults.push(format!("{name}, {client}: the other addon suffers: {fault}"));
            alone.clone()
        });
        let has_begun = direct["connect"] == "done";
        if has_begun {
            self.first_direct.entry(name.clone()).or_insert_with(|| direct.clone());
        }
        for (step, healthy) in HEALTHY {
            let direct = if has_begun { &direct[step] } else { "refused" };
            let expected = match case.differs.get(step) {
                Some(listed) => listed,
                None if has_begun => direct,
                None => self.first_direct.get(name).map_or(healthy, |first| &first[step]),
            };
            if expected != direct {
                self.confirmed.insert((name.clone(), step.to_owned()));
            }
            for (way, steps) in [("alone", &alone), ("shared", &shared)] {
                let served = steps.get(step).map_or("not reached", String::as_str);
                if served != expected {
                    self.faults.push(format!(
                        "{name}, {client}, {step}, {way}: `{served}`, not `{expected}` \
                         (directly `{direct}`)"
                    ));
                }
            }
        }
    }

    pub(super) fn faults(mut self, cases: &[Case]) -> Vec<String> {
        for Case { name, differs, .. } in cases {
            for step in differs.keys() {
                if !self.confirmed.contains(&(name.clone(), step.clone())) {
                    self.faults.push(format!("{name}, {step}: is listed, but does not differ"));
                }
            }
        }
        self.faults.sort();
        self.faults
    }
}

/// Checks the healthy addon's part in a shared session, and leaves the other's, by its own names.
fn without_neighbour(mut steps: Steps) -> Result<Steps, String> {
    if steps.remove("neighbour").as_deref() != Some("text done") {
        return Err(format!("{steps:?}"));
    }
    for (step, items) in NEIGHBOURS_ITEMS {
        let listed = steps[step].replace("mcp.well+", "");
        let Some(rest) = listed.strip_suffix(&format!("{items}]")) else {
            return Err(format!("{step} gives `{listed}`"));
        };
        let rest = rest.trim_end().replace("mcp.odd+", "").replace("odd__", "");
        steps.insert(step.to_owned(), rest + "]");
    }
    Ok(steps)
}
