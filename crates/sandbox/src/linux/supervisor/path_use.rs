//! Finds the paths among the arguments of an observed call.

use libc::{AT_FDCWD, c_long};

/// A path in the caller's memory, and what the caller wants to do with the path.
pub(super) struct PathUse {
    /// The caller's descriptor that a relative path starts from, or AT_FDCWD.
    pub(super) folder: i32,
    pub(super) address: u64,
    pub(super) purpose: Purpose,
}

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Open {
        flags: i32,
    },
    Execute,
    /// The path names an entry that does not exist yet.
    Create,
    Remove,
    /// The path is the target of a rename, and may exist or not.
    Replace,
}

impl Purpose {
    /// Returns whether the call makes the file if it does not exist.
    pub(super) fn may_create(self) -> bool {
        match self {
            Self::Open { flags } => flags & libc::O_CREAT != 0,
            Self::Create | Self::Replace => true,
            Self::Execute | Self::Remove => false,
        }
    }

    /// Returns whether the call follows a link that is the path's last component.
    fn follows_link(self) -> bool {
        match self {
            Self::Open { flags } => flags & libc::O_NOFOLLOW == 0,
            Self::Execute => true,
            Self::Create | Self::Remove | Self::Replace => false,
        }
    }
}

impl PathUse {
    /// Returns the `AT_` flags with which the path leads to the file that the call means.
    pub(super) fn at_flags(&self) -> i32 {
        if self.purpose.follows_link() { 0 } else { libc::AT_SYMLINK_NOFOLLOW }
    }

    /// Returns the paths that a call uses, or `None` if the call is not of an observed kind.
    pub(super) fn in_call(call: c_long, arguments: [u64; 6]) -> Option<Vec<Self>> {
        use Purpose::{Create, Execute, Open, Remove, Replace};

        let from_cwd = |path_index: usize, purpose| Self {
            folder: AT_FDCWD,
            address: arguments[path_index],
            purpose,
        };
        // In an `…at` call, the argument before a path is the path's folder.
        let from_folder = |path_index: usize, purpose| Self {
            folder: arguments[path_index - 1] as i32,
            address: arguments[path_index],
            purpose,
        };
        let uses = match call {
            libc::SYS_openat => vec![from_folder(1, Open { flags: arguments[2] as i32 })],
            libc::SYS_execve => vec![from_cwd(0, Execute)],
            libc::SYS_mkdirat => vec![from_folder(1, Create)],
            libc::SYS_unlinkat => vec![from_folder(1, Remove)],
            libc::SYS_symlinkat => vec![from_folder(2, Create)],
            libc::SYS_linkat => vec![from_folder(3, Create)],
            libc::SYS_renameat2 => vec![from_folder(1, Remove), from_folder(3, Replace)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_renameat => vec![from_folder(1, Remove), from_folder(3, Replace)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename => vec![from_cwd(0, Remove), from_cwd(1, Replace)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => vec![from_cwd(0, Open { flags: arguments[1] as i32 })],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_creat => vec![from_cwd(0, Open { flags: libc::O_CREAT | libc::O_WRONLY })],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_mkdir => vec![from_cwd(0, Create)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rmdir | libc::SYS_unlink => vec![from_cwd(0, Remove)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_symlink | libc::SYS_link => vec![from_cwd(1, Create)],
            _ => return None,
        };
        Some(uses)
    }
}
