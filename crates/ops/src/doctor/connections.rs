//! Checks each client that runs Stockade: its variables, and its rule against running `stockade`.

use stockade_clients::{Client, ConfigFile};
use stockade_diagnostics::explain;

use super::Checks;
use crate::clients::{AddDenyRule, connected_clients, dropped_variables};
use crate::context::Ops;

/// A finding is only a warning, since the client works all the same.
pub(super) fn check(ops: &Ops, checks: &mut Checks) {
    for client in connected_clients(ops, None) {
        for file in ConfigFile::all(ops.user(), Some(client)) {
            for warning in dropped_variables(ops, &file) {
                checks.warning(&format!("variables {}", client.name()), warning);
            }
        }
        check_deny_rule(ops, client, checks);
    }
}

fn check_deny_rule(ops: &Ops, client: Client, checks: &mut Checks) {
    let Some(rule) = AddDenyRule::plan(ops, client) else { return };
    let name = client.name();
    let subject = &format!("deny rule {name}");
    match rule.is_in_place() {
        Ok(true) => match rule.limit() {
            Some(limit) => checks.ok(subject, format!("in place. {limit}")),
            None => checks.ok(subject, "in place"),
        },
        Ok(false) => {
            // `connect` would add a second entry for what is imported.
            let command = if has_shared_entry(ops, client) { "connect" } else { "import" };
            let fix = format!("`stockade {command} {name} --deny-rule` adds it");
            checks.warning(subject, format!("missing, so its agent can run `stockade`; {fix}"));
        }
        Err(error) => checks.warning(subject, explain(&error)),
    }
}

fn has_shared_entry(ops: &Ops, client: Client) -> bool {
    let entries = ConfigFile::for_new_entry(ops.user(), client).entries().unwrap_or_default();
    entries.iter().any(|entry| entry.runs_stockade() && entry.addon().is_none())
}
