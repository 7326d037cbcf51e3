//! What a person should look at, each thing once, however often it happened.

mod flow_steps;
mod wording;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

pub use self::flow_steps::{FlowSource, FlowSteps};
use crate::record::{Record, present};
use crate::time::Time;

/// Of each concern, the newest this many are always kept. Older ones go when there are twice as many.
const MAX_EACH: usize = 500;

/// The most pressing first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    /// A call waits for a person now.
    Waiting,
    Flow,
    /// An addon tried something that an honest one seldom needs.
    Warning,
    Denied,
    Withheld,
    /// A hook stopped a call.
    Blocked,
    /// A client called a tool that is hidden from it.
    Hidden,
    /// Stockade refused a call for another reason.
    Refused,
    Failing,
    HookFailed,
    RecordsLost,
    Unreadable,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Attention {
    pub kind: Concern,
    pub addon: Option<String>,
    /// The session and the time in which it last happened.
    pub session: Option<String>,
    pub last: Option<Time>,
    pub count: u64,
    /// It may quote an extension or a client, so it must be shown as text.
    pub message: String,
    /// A command for the user's own terminal.
    pub next_step: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct DenialSummary {
    pub addon: String,
    /// Worded to follow the addon's name: "was denied reading /a".
    pub what: String,
    pub is_warning: bool,
    /// The command that would allow it, if `state` is `Proposed`.
    pub grant: Option<String>,
    pub state: GrantState,
    pub session: Option<String>,
    pub last: Time,
    pub count: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GrantState {
    Proposed,
    /// The addon has been granted it since.
    Granted,
    /// No grant would allow it, or the grant is dangerous or against a policy.
    NotProposed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FlowSummary {
    pub addon: String,
    pub tool: String,
    pub mode: String,
    pub message: String,
    #[serde(flatten)]
    pub steps: FlowSteps,
    pub session: Option<String>,
    pub last: Time,
    pub count: u64,
}

/// What makes two records the same thing.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Topic {
    addon: String,
    tool: String,
    /// A flow's mode, or a refusal's reason.
    cause: String,
    /// A flow's story, what was denied, or the name of a hook.
    text: String,
}

#[derive(Default)]
struct Occurrences {
    count: u64,
    last: Time,
    session: Option<String>,
    grant: Option<String>,
    flow_steps: FlowSteps,
}

#[derive(Default)]
pub(crate) struct Concerns {
    topics: BTreeMap<Concern, BTreeMap<Topic, Occurrences>>,
    /// How many occurrences were of topics that have gone.
    pub(crate) left_out: u64,
}

impl Concerns {
    pub(crate) fn add(&mut self, record: &Record<'_>, time: Time) {
        let about_addon = || Topic { addon: record.addon.to_string(), ..Topic::default() };
        let about_tool = || Topic { tool: record.tool.to_string(), ..about_addon() };
        let (concern, topic) = match &*record.event {
            "call" if record.outcome == "failed" => (Concern::Failing, about_addon()),
            "denied" | "page_denied" => return self.add_denials(record, time),
            "flow" => {
                let details = record.details();
                let (cause, text) = (details.text("mode"), details.text("message"));
                let topic = Topic { cause, text, ..about_tool() };
                self.note(Concern::Flow, topic, record, time).flow_steps = FlowSteps::of(&details);
                return;
            }
            "withheld" => (Concern::Withheld, about_addon()),
            "approval" if record.details().text("answer") == "unanswered" => {
                (Concern::Refused, Topic { cause: "unanswered".to_owned(), ..about_addon() })
            }
            "call_blocked" => (Concern::Blocked, about_tool()),
            "hook_failed" => (
                Concern::HookFailed,
                Topic { text: record.details().text("hook"), ..about_addon() },
            ),
            "call_refused" => {
                let cause = record.details().text("reason");
                match cause.as_str() {
                    "hidden" => (Concern::Hidden, about_tool()),
                    // A flow has a record of its own, a person has decided, or the client has erred.
                    "flow" | "not_approved" | "unknown" | "invalid" | "not_offered" => return,
                    _ => (Concern::Refused, Topic { cause, ..about_addon() }),
                }
            }
            _ => return,
        };
        self.note(concern, topic, record, time);
    }

    fn add_denials(&mut self, record: &Record<'_>, time: Time) {
        let details = record.details();
        let concern = if details.is_true("warning") { Concern::Warning } else { Concern::Denied };
        let mut texts = details.texts("denials");
        for source in details.texts("sources") {
            texts.push(format!("has a page that was denied {source}"));
        }
        for text in texts {
            let topic = Topic { addon: record.addon.to_string(), text, ..Topic::default() };
            self.note(concern, topic, record, time).grant = details.command("grant");
        }
    }

    fn note(
        &mut self,
        concern: Concern,
        topic: Topic,
        record: &Record<'_>,
        time: Time,
    ) -> &mut Occurrences {
        let topics = self.topics.entry(concern).or_default();
        if topics.len() >= 2 * MAX_EACH {
            let mut all: Vec<_> = std::mem::take(topics).into_iter().collect();
            all.sort_by_key(|(_, occurrences)| Reverse(occurrences.last));
            self.left_out += all.drain(MAX_EACH..).map(|(_, gone)| gone.count).sum::<u64>();
            topics.extend(all);
        }
        let occurrences = topics.entry(topic).or_default();
        occurrences.count += 1;
        if time >= occurrences.last {
            occurrences.last = time;
            occurrences.session = present(&record.session);
        }
        occurrences
    }

    /// Drops what a change has dealt with. Changes are made in sessions of their own, so this takes
    /// the records that a filter leaves out too.
    pub(crate) fn settle(&mut self, record: &Record<'_>) {
        if record.event != "approve" && record.event != "remove" {
            return;
        }
        for (concern, cause) in [(Concern::Withheld, ""), (Concern::Refused, "withheld")] {
            let (addon, cause) = (record.addon.to_string(), cause.to_owned());
            if let Some(topics) = self.topics.get_mut(&concern) {
                topics.remove(&Topic { addon, cause, ..Topic::default() });
            }
        }
    }

    fn newest_first(&self, concern: Concern) -> Vec<(&Topic, &Occurrences)> {
        let mut all: Vec<_> = self.topics.get(&concern).into_iter().flatten().collect();
        all.sort_by_key(|(_, occurrences)| Reverse(occurrences.last));
        all
    }

    /// The warnings, and then the others, each from the newest.
    pub(crate) fn denials(&self) -> Vec<DenialSummary> {
        let mut denials = Vec::new();
        for concern in [Concern::Warning, Concern::Denied] {
            for (topic, seen) in self.newest_first(concern) {
                let is_proposed = seen.grant.is_some();
                denials.push(DenialSummary {
                    addon: topic.addon.clone(),
                    what: topic.text.clone(),
                    is_warning: concern == Concern::Warning,
                    grant: seen.grant.clone(),
                    state: if is_proposed { GrantState::Proposed } else { GrantState::NotProposed },
                    session: seen.session.clone(),
                    last: seen.last,
                    count: seen.count,
                });
            }
        }
        denials
    }

    pub(crate) fn flows(&self) -> Vec<FlowSummary> {
        let summary = |(topic, seen): (&Topic, &Occurrences)| FlowSummary {
            addon: topic.addon.clone(),
            tool: topic.tool.clone(),
            mode: topic.cause.clone(),
            message: topic.text.clone(),
            steps: seen.flow_steps.clone(),
            session: seen.session.clone(),
            last: seen.last,
            count: seen.count,
        };
        self.newest_first(Concern::Flow).into_iter().map(summary).collect()
    }

    /// The most pressing first. `denials` are those of [`Self::denials`], with their present state.
    pub(crate) fn list(&self, denials: &[DenialSummary]) -> Vec<Attention> {
        let open = denials.iter().filter(|denial| denial.state != GrantState::Granted);
        let mut list: Vec<_> = open.map(wording::of_denial).collect();
        for concern in self.topics.keys() {
            for (topic, seen) in self.newest_first(*concern) {
                list.extend(wording::of_topic(*concern, topic, seen));
            }
        }
        list.sort_by_key(|attention| attention.kind);
        list
    }
}
