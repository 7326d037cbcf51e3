//! What this machine offers.

use serde::{Deserialize, Serialize};

use crate::platform;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    None,
    Landlock,
    /// For a kernel without Landlock.
    Bubblewrap,
    Seatbelt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Support {
    pub backend: Backend,
    /// 0 without Landlock.
    pub landlock_abi: u32,
    pub seccomp: bool,
    /// Whether the keeper can act on the program's behalf. A filter chain holds one listener.
    pub listener: bool,
}

impl Support {
    pub(crate) const NONE: Self =
        Self { backend: Backend::None, landlock_abi: 0, seccomp: false, listener: false };

    /// Assumes a listener, which only a launch or [`Self::probe`] can confirm.
    pub fn query(landlock_abi_at_most: Option<u32>) -> Self {
        platform::support::query(landlock_abi_at_most)
    }

    /// What a launch would get now.
    pub fn probe(landlock_abi_at_most: Option<u32>) -> Self {
        Self { listener: platform::support::has_listener(), ..Self::query(landlock_abi_at_most) }
    }

    /// Why nothing can be confined here, if so.
    pub fn missing(self) -> Option<&'static str> {
        (self.backend == Backend::None).then(|| self.missing_for_oracles()).flatten()
    }

    /// An oracle runs under Landlock and seccomp, or not at all.
    pub fn missing_for_oracles(self) -> Option<&'static str> {
        Some(match self.backend {
            Backend::Landlock => return None,
            Backend::Seatbelt => "oracles need Linux",
            Backend::Bubblewrap => {
                "this kernel has no Landlock, and `bwrap` is not enough for an oracle"
            }
            Backend::None if cfg!(target_os = "macos") => "this Mac has no `sandbox-exec`",
            Backend::None if !self.seccomp => "this kernel has no seccomp filters",
            Backend::None => {
                "this kernel has no Landlock (Linux 5.13 or later, with `landlock` in `lsm=`), \
                 and no `bwrap` works in its place"
            }
        })
    }
}
