//! Takes away the lock that an import created, once the files that relied on it are put back.

use stockade_clients::{ClientEntry, ConfigFile, CreatedLock, LockFate};
use stockade_diagnostics::explain;

use crate::context::Ops;

/// A failure is only a warning, since the client works as before either way.
pub(super) fn release(ops: &Ops, file: &ConfigFile) {
    if file.entries().unwrap_or_default().iter().any(ClientEntry::runs_stockade) {
        return;
    }
    match CreatedLock::release(ops.user(), &file.path) {
        Ok(None) => {}
        Ok(Some(LockFate::Deleted(lock))) => {
            ops.warn(&format!("Deleted {}, which the import wrote.", ops.abbreviate(&lock)));
        }
        Ok(Some(LockFate::Kept(lock))) => ops.warn(&format!(
            "{} stays, since it has changed or git tracks it; delete it if nobody needs it",
            ops.abbreviate(&lock)
        )),
        Err(error) => ops.warn(&explain(&error)),
    }
}
