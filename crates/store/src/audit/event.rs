//! What can be written to the audit log.

use std::time::SystemTime;

use serde::Serialize;

/// The name of every event, for telling a user who has misspelt one.
pub const EVENT_NAMES: &[&str] = &[
    "call",
    "call_refused",
    "call_blocked",
    "read",
    "input_required",
    "launch",
    "reached",
    "denied",
    "page_denied",
    "withheld",
    "approval",
    "flow",
    "hook_failed",
    "install",
    "update",
    "rollback",
    "set",
    "grant",
    "remove",
    "enable",
    "disable",
    "approve",
    "login",
    "logout",
    "yank",
    "marketplace_add",
    "marketplace_remove",
    "config",
    "secret_set",
    "secret_remove",
    "revoke",
    "unrevoke",
    "unpin",
    "org_trust",
    "org_untrust",
    "org_install",
    "org_uninstall",
    "source_add",
    "source_remove",
    "enroll",
    "budget_reset",
    "connect",
    "disconnect",
    "import",
    "deny_rule",
    "forward",
    "plan",
    "decision",
    "plan_refused",
    "answer",
    "log_continued",
    "records_lost",
];

/// An event of the log. It serialises as an object whose first member is `event`, its name.
/// Released names and fields must stay, since people's tools read them.
pub trait Event: Serialize {
    /// Whether the event has a member `client` of its own.
    fn names_a_client(&self) -> bool {
        false
    }
}

/// An object's members as JSON, without the braces around them.
pub(crate) fn members(object: &impl Serialize) -> String {
    let object = serde_json::to_string(object).unwrap_or_default();
    let inner = object.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    inner.unwrap_or_default().to_owned()
}

/// What the log says about itself.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum LogEvent<'a> {
    /// Starts every file but the very first, with the hash that the chain goes on from.
    LogContinued { prev: &'a str },
    /// Stands in for records that could not be written.
    RecordsLost { count: u64 },
}

impl Event for LogEvent<'_> {}

/// A record that is ready for the log, but for its number and its hash.
pub(crate) trait Dated {
    fn time(&self) -> SystemTime;

    /// Writes the record's own members, as JSON without the braces.
    fn write_members(&self, out: &mut Vec<u8>);
}

/// An event that is written as it happens.
pub(super) struct Now<'a, E>(pub(super) &'a E);

impl<E: Event> Dated for Now<'_, E> {
    fn time(&self) -> SystemTime {
        SystemTime::now()
    }

    fn write_members(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(members(self.0).as_bytes());
    }
}
