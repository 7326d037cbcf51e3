//! Notes which markers an extension's output has been given. The pipeline refuses arguments that
//! hold such a marker, since a model that has read a masked file could save it back, markers and all.

use stockade_diagnostics::explain;
use stockade_redact::rules_masked_in;
use stockade_types::ExtensionId;

use crate::shared::Shared;

/// An extension can write markers itself, and each marker that is noted costs a file.
const MAX_NEW_RULES_PER_ANSWER: usize = 64;

/// Notes the markers in this answer. Call it before the client can see the answer.
pub(super) fn remember(shared: &Shared, extension: &ExtensionId, masked: &str) {
    if shared.is_trial() {
        return;
    }
    let store = &shared.user.store;
    let rules = rules_masked_in(masked);
    let new_rules = rules.iter().filter(|rule| !store.was_masked(extension, rule));
    for rule in new_rules.take(MAX_NEW_RULES_PER_ANSWER) {
        if let Err(error) = store.note_masked(extension, rule) {
            return shared.warn(explain(&error));
        }
    }
}
