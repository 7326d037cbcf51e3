//! Starts the confined program in a temporary folder, and checks how the program ends.

use std::fs::{self, File};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;

use stockade_sandbox::{Access, Confinement, Descriptors, Error, Exit, PathRule, Process, Spec};
use tempfile::TempDir;

use crate::program;

/// The folders `writable`, `readable` and `closed`, each of which holds a file named `file`.
pub(crate) struct Fixture {
    /// The Landlock ABI under test, or 0 for `bwrap`.
    pub(crate) abi: u32,
    root: PathBuf,
    _folder: TempDir,
}

impl Fixture {
    pub(crate) fn new(abi: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["writable", "readable", "closed"] {
            fs::create_dir(root.join(name)).unwrap();
            fs::write(root.join(name).join("file"), "content").unwrap();
        }
        Self { abi, root, _folder: folder }
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub(crate) fn confinement(&self) -> Confinement {
        Confinement {
            paths: vec![
                PathRule::new(std::env::current_exe().unwrap(), Access::Read),
                PathRule::new(self.path("readable"), Access::Read),
                PathRule::new(self.path("writable"), Access::Write),
            ],
            max_landlock_abi: Some(self.abi),
            ..Confinement::default()
        }
    }

    pub(crate) fn start(
        &self,
        confinement: Option<Confinement>,
        action: &str,
        stdin: Option<BorrowedFd<'_>>,
    ) -> Result<Process, Error> {
        let null = File::options().read(true).write(true).open("/dev/null").unwrap();
        let spec = Spec {
            program: std::env::current_exe().unwrap().into(),
            argv: [program::NAME].into_iter().chain(action.split(' ')).map(Into::into).collect(),
            env: Vec::new(),
            cwd: self.root.clone(),
            confinement,
            remove_after: Vec::new(),
        };
        let stdio = [stdin.unwrap_or(null.as_fd()), null.as_fd(), rustix::stdio::stderr()];
        stockade_sandbox::spawn(&spec, Descriptors { stdio, executable: None })
    }

    /// Asserts the `errno` that an action ends with, where 0 means success.
    #[track_caller]
    pub(crate) fn expect_under(&self, confinement: Option<Confinement>, action: &str, errno: i32) {
        let is_confined = confinement.is_some();
        let exit = self.start(confinement, action, None).unwrap().wait().unwrap();
        if is_confined && self.abi == 0 && is_same_refusal_under_bubblewrap(errno, exit) {
            return;
        }
        let kind = if is_confined { "confined" } else { "unconfined" };
        assert_eq!(exit, Exit::Code(errno), "`{action}`, {kind}, at ABI {}", self.abi);
    }

    #[track_caller]
    pub(crate) fn expect_allowed(&self, action: &str) {
        self.expect_under(Some(self.confinement()), action, 0);
    }

    #[track_caller]
    pub(crate) fn expect_refused(&self, action: &str, errno: i32) {
        self.expect_under(Some(self.confinement()), action, errno);
    }

    /// Expects a refusal, and runs the same action with no sandbox as the control.
    #[track_caller]
    pub(crate) fn expect_refused_only_if_confined(&self, action: &str, errno: i32) {
        self.expect_refused(action, errno);
        self.expect_under(None, action, 0);
    }
}

/// Returns whether `exit` is how `bwrap` refuses what Landlock refuses with `errno`. `bwrap` hides
/// a file or a process, mounts a file read-only, or puts two files on different mounts.
fn is_same_refusal_under_bubblewrap(errno: i32, exit: Exit) -> bool {
    let is_refusal_expected = matches!(errno, libc::EACCES | libc::EPERM | libc::EXDEV);
    is_refusal_expected
        && matches!(exit, Exit::Code(libc::ENOENT | libc::ESRCH | libc::EROFS | libc::EXDEV))
}
