//! What commands add to the audit log.

use serde_json::{Value, json};
use stockade_launch::Host;
use stockade_policy::explain;
use stockade_policy::server::Server;

use crate::ui;

/// The change has been made by now, so a failure to log it is only a warning.
pub(crate) fn record(host: &Host, event: &str, details: &Value) {
    let settings = host.store.config().unwrap_or_default().audit;
    if let Err(error) = host.store.audit_log().record(&settings, event, details) {
        ui::warn(&explain(&error));
    }
}

/// A new entry and its grants. Its arguments and variables may hold secrets, so only their hash.
pub(crate) fn record_entry(host: &Host, event: &str, server: &Server) {
    let Server { name, version, source, package, capabilities, secrets, .. } = server;
    let hash = server.content_hash();
    record(
        host,
        event,
        &json!({ "addon": name, "version": version, "source": source, "package": package, "content_hash": hash }),
    );
    record(
        host,
        "grant",
        &json!({ "addon": name, "capabilities": capabilities, "secrets": secrets }),
    );
}
