//! What this kernel offers.

use std::ptr;

use serde::{Deserialize, Serialize};

use super::seccomp;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Support {
    /// 0 without Landlock.
    pub landlock_abi: u32,
    pub seccomp: bool,
    /// Whether the keeper can act on the program's behalf. A filter chain holds one listener.
    pub listener: bool,
}

impl Support {
    pub(crate) const NONE: Self = Self { landlock_abi: 0, seccomp: false, listener: false };

    /// Asks the kernel. Assumes a listener, which only a launch or [`Self::probe`] can confirm.
    pub fn query(landlock_abi_at_most: Option<u32>) -> Self {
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
        let abi = u32::try_from(abi).unwrap_or(0);
        let seccomp = seccomp::is_available();
        Self {
            landlock_abi: landlock_abi_at_most.map_or(abi, |most| abi.min(most)),
            seccomp,
            listener: seccomp,
        }
    }

    /// What a launch would get now.
    pub fn probe(landlock_abi_at_most: Option<u32>) -> Self {
        Self { listener: seccomp::listener_is_available(), ..Self::query(landlock_abi_at_most) }
    }

    /// Why nothing can be confined here, if so.
    pub fn missing(self) -> Option<&'static str> {
        if self.landlock_abi == 0 {
            Some("this kernel has no Landlock (Linux 5.13 or later, with `landlock` in `lsm=`)")
        } else if !self.seccomp {
            Some("this kernel has no seccomp filters")
        } else {
            None
        }
    }
}
