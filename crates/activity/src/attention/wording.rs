//! Says what happened, and which command comes next.

use stockade_diagnostics::text;

use super::{Attention, Concern, DenialSummary, Occurrences, Topic};
use crate::record::present;

pub(super) fn of_denial(denial: &DenialSummary) -> Attention {
    let DenialSummary { addon, what, .. } = denial;
    Attention {
        kind: if denial.is_warning { Concern::Warning } else { Concern::Denied },
        addon: present(addon),
        session: denial.session.clone(),
        last: Some(denial.last),
        count: denial.count,
        message: format!("{addon} {what}"),
        next_step: denial.grant.clone().or_else(|| command(&["addon", "why", addon])),
    }
}

/// Returns `None` for a denial, whose next step depends on what the addon is granted by now.
pub(super) fn of_topic(concern: Concern, topic: &Topic, seen: &Occurrences) -> Option<Attention> {
    let Topic { addon, tool, cause, text } = topic;
    let (message, next_step) = match concern {
        Concern::Flow => flow(topic, seen),
        Concern::Withheld => (
            format!("{addon} offered new or changed definitions, which were withheld"),
            command(&["addon", "approve", addon]),
        ),
        Concern::Blocked => (
            format!("the plugin {addon} blocked a call of {tool}"),
            command(&["plugin", "info", addon]),
        ),
        Concern::Hidden => (
            format!("a client called {addon}'s hidden tool {tool}"),
            command(&["log", "--event", "call_refused", "--addon", addon]),
        ),
        Concern::Refused => refusal(addon, cause),
        Concern::Failing => {
            (format!("{addon} gave no answer to a call"), command(&["addon", "logs", addon]))
        }
        Concern::HookFailed => (
            format!("the {text} hook of the plugin {addon} failed"),
            command(&["plugin", "info", addon]),
        ),
        _ => return None,
    };
    Some(Attention {
        kind: concern,
        addon: present(addon),
        session: seen.session.clone(),
        last: Some(seen.last),
        count: seen.count,
        message,
        next_step,
    })
}

fn flow(topic: &Topic, seen: &Occurrences) -> (String, Option<String>) {
    let story = match topic.text.trim_end_matches('.') {
        "" => "A call met the flow rule",
        story => story,
    };
    let session_log = match &seen.session {
        Some(session) => command(&["log", "--session", session]),
        None => command(&["log", "--event", "flow"]),
    };
    match topic.cause.as_str() {
        "block" => (format!("{story}. It was blocked"), session_log),
        "ask" => (format!("{story}. It needed approval"), session_log),
        _ => (
            format!("{story}. The rule only warns, so it did not stop the call"),
            command(&["config", "set", "flow.mode", "ask"]),
        ),
    }
}

fn refusal(addon: &str, reason: &str) -> (String, Option<String>) {
    let refusals = command(&["log", "--event", "call_refused"]);
    let (why, next_step) = match reason {
        "withheld" => (", since it was withheld", command(&["addon", "info", addon])),
        "unavailable" => (", since it could not run", command(&["addon", "logs", addon])),
        "unanswered" => {
            (", since nobody answered in time", command(&["log", "--event", "approval"]))
        }
        "outage" => (", since the rules could not be read", command(&["doctor"])),
        "returns_mask" => (", since it held the marker of a masked secret", refusals),
        "too_many_waiting" => (", since too many were waiting", command(&["requests"])),
        "too_many_tasks" => (", since too many tasks were open", command(&["status"])),
        _ => ("", refusals),
    };
    let call = if addon.is_empty() { "a call".to_owned() } else { format!("a call to {addon}") };
    (format!("{call} was refused{why}"), next_step)
}

fn command(arguments: &[&str]) -> Option<String> {
    Some(format!("stockade {}", text::command_line(arguments.iter().copied())))
}

impl Attention {
    pub(crate) fn records_lost(count: u64) -> Self {
        let message = format!("the log lacks records that could not be written ({count})");
        Self::about_log(Concern::RecordsLost, message, command(&["log", "--event", "records_lost"]))
    }

    pub(crate) fn unreadable_lines(count: u64) -> Self {
        let message = format!("the log has lines that are not records ({count})");
        Self::about_log(Concern::Unreadable, message, command(&["log", "verify"]))
    }

    fn about_log(kind: Concern, message: String, next_step: Option<String>) -> Self {
        Self { kind, addon: None, session: None, last: None, count: 1, message, next_step }
    }
}
