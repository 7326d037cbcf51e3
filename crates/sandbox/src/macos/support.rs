//! What this Mac offers.

use crate::{Backend, Support};

pub(crate) fn query(_landlock_abi_at_most: Option<u32>) -> Support {
    let backend = if std::path::Path::new(super::SANDBOX_EXEC).exists() {
        Backend::Seatbelt
    } else {
        Backend::None
    };
    Support { backend, ..Support::NONE }
}

pub(crate) fn has_listener() -> bool {
    false
}
