//! What this kernel offers.

use std::ptr;

pub(crate) use super::seccomp::listener_is_available as has_listener;
use super::{bubblewrap, seccomp};
use crate::{Backend, Support};

pub(crate) fn query(landlock_abi_at_most: Option<u32>) -> Support {
    let mut support = unprobed(landlock_abi_at_most);
    if support.backend == Backend::Bubblewrap && !bubblewrap::works() {
        support.backend = Backend::None;
    }
    support
}

/// Starts nothing, and so takes it that `bwrap` works.
pub(super) fn unprobed(landlock_abi_at_most: Option<u32>) -> Support {
    const LANDLOCK_CREATE_RULESET_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel requires a null attribute and only returns a number.
    let abi = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            ptr::null::<u8>(),
            0usize,
            LANDLOCK_CREATE_RULESET_VERSION,
        )
    };
    let landlock_abi =
        u32::try_from(abi).unwrap_or(0).min(landlock_abi_at_most.unwrap_or(u32::MAX));
    let seccomp = seccomp::is_available();
    let backend = match (seccomp, landlock_abi) {
        (false, _) => Backend::None,
        (true, 0) => Backend::Bubblewrap,
        (true, _) => Backend::Landlock,
    };
    Support { backend, landlock_abi, seccomp, listener: seccomp }
}
