//! What can be written to the audit log.

use serde::Serialize;

/// An event of the log. It serialises as an object whose first member is `event`, its name.
/// Released names and fields must stay, since people's tools read them.
pub trait Event: Serialize {}

/// The event's members as JSON, without the braces around them.
pub(crate) fn members(event: &impl Event) -> String {
    let object = serde_json::to_string(event).unwrap_or_default();
    let inner = object.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    inner.unwrap_or_default().to_owned()
}
