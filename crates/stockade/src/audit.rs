//! What commands add to the audit log.

use serde_json::{Value, json};
use stockade_diagnostics::explain;
use stockade_launch::UserContext;
use stockade_policy::server::ServerEntry;

use crate::ui;

/// The change has been made by now, so a failure to log it is only a warning.
pub(crate) fn record(user: &UserContext, event: &str, details: &Value) {
    let settings = user.store.config().unwrap_or_default().audit;
    if let Err(error) = user.store.audit_log().record_untyped(&settings, event, details) {
        ui::warn(&explain(&error));
    }
}

/// A new entry and its grants. Its arguments and variables may hold secrets, so only their hash.
pub(crate) fn record_entry(user: &UserContext, event: &str, server: &ServerEntry) {
    let ServerEntry { name, version, source, package, capabilities, secrets, .. } = server;
    let hash = server.content_hash();
    record(
        user,
        event,
        &json!({ "addon": name, "version": version, "source": source, "package": package, "content_hash": hash }),
    );
    record(
        user,
        "grant",
        &json!({ "addon": name, "capabilities": capabilities, "secrets": secrets }),
    );
}
