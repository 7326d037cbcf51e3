//! Keeps a secret that is in the keyring out of Stockade's own files.

use stockade_clients::conceal_backups;
use stockade_diagnostics::explain;
use stockade_store::audit::ChangeEvent;

use crate::context::Ops;
use crate::error::Error;

/// Follows a change that may have left a secret in clear, in a backup or a receipt. It also covers
/// what earlier changes and releases have left. Nobody is asked to unlock the keyring for this.
pub(crate) fn remove_clear_copies(ops: &Ops, change: &[ChangeEvent]) {
    if change.iter().any(may_leave_a_copy)
        && let Err(error) = try_to_remove(ops)
    {
        ops.warn(&format!("a secret may stay in clear in Stockade's files: {}", explain(&error)));
    }
}

fn try_to_remove(ops: &Ops) -> Result<(), Error> {
    let store = ops.store();
    // A corrupt list of secrets is reported by whatever needs one.
    let secrets = store.values_in_keyring().unwrap_or_default();
    let in_backups = store.backup_secret_ids()?;
    if secrets.is_empty() && store.readable_backup_secrets(&in_backups).is_empty() {
        return Ok(());
    }
    conceal_backups(ops.user(), &secrets)?;
    let store = store.lock()?;
    for server in store.config().unwrap_or_default().servers() {
        if store.remove_from_receipts(server, &secrets)? {
            let name = &server.name;
            ops.warn(&format!(
                "{name} can no longer be rolled back: its earlier entry spelt out a secret that is now in the keyring"
            ));
        }
    }
    Ok(())
}

fn may_leave_a_copy(event: &ChangeEvent) -> bool {
    matches!(
        event,
        ChangeEvent::SecretSet { .. }
            | ChangeEvent::AddonGranted { .. }
            | ChangeEvent::AddonSet(_)
            | ChangeEvent::AddonRemoved { .. }
            | ChangeEvent::ClientConnected(_)
            | ChangeEvent::ClientDisconnected(_)
            | ChangeEvent::ClientImported(_)
            | ChangeEvent::ClientRuleAdded(_)
            | ChangeEvent::ClientVariablesAdded(_)
    )
}
