//! How the number of a tree's *tasks*, its processes and threads, is limited.

use crate::{Namespaces, Support};

/// Enough for a browser or a parallel build, and far below what stalls a machine.
pub const DEFAULT_MAX_TASKS: u32 = 4096;

const FIRST_KERNEL_WITH_LIMIT_PER_USER_NAMESPACE: (u32, u32) = (5, 14);
/// Before this version, `pid_max` is one setting for the whole machine.
const FIRST_KERNEL_WITH_PID_MAX_PER_NAMESPACE: (u32, u32) = (6, 14);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TaskLimit {
    /// RLIMIT_NPROC, which counts only the tasks in the tree's user namespace.
    InUserNamespace,
    /// RLIMIT_NPROC, which counts all of the user's tasks. It is set above their number at launch.
    AboveUsersTasks,
    /// The tree has only so many process ids. This is for root, whom RLIMIT_NPROC does not bind.
    ProcessIds,
    /// The keeper counts the tasks from time to time, and ends a tree that has too many.
    Sampled,
}

impl TaskLimit {
    pub(crate) fn of(support: Support) -> Self {
        let kernel = kernel_version();
        if rustix::process::geteuid().is_root() {
            let has_own_ids = support.namespaces == Namespaces::Stockade
                && kernel >= FIRST_KERNEL_WITH_PID_MAX_PER_NAMESPACE;
            return if has_own_ids { Self::ProcessIds } else { Self::Sampled };
        }
        let has_user_namespace =
            support.namespaces != Namespaces::None || support.backend == crate::Backend::Bubblewrap;
        if has_user_namespace && kernel >= FIRST_KERNEL_WITH_LIMIT_PER_USER_NAMESPACE {
            Self::InUserNamespace
        } else {
            Self::AboveUsersTasks
        }
    }
}

/// Returns the major and the minor version. A part that cannot be read counts as 0.
fn kernel_version() -> (u32, u32) {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse().ok());
    (numbers.next().flatten().unwrap_or(0), numbers.next().flatten().unwrap_or(0))
}
