use std::fs::{self, File};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;

use stockade_sandbox::{Access, Confinement, Descriptors, Error, Exit, PathRule, Process, Spec};
use tempfile::TempDir;

use crate::acts::PROGRAM_NAME;

/// Three folders, `writable`, `readable` and `closed`, each with a `file`.
pub(crate) struct Fixture {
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
            landlock_abi_at_most: Some(self.abi),
            ..Confinement::default()
        }
    }

    pub(crate) fn start(
        &self,
        confinement: Option<Confinement>,
        act: &str,
        stdin: Option<BorrowedFd<'_>>,
    ) -> Result<Process, Error> {
        let null = File::options().read(true).write(true).open("/dev/null").unwrap();
        let spec = Spec {
            program: std::env::current_exe().unwrap().into(),
            argv: [PROGRAM_NAME].into_iter().chain(act.split(' ')).map(Into::into).collect(),
            env: Vec::new(),
            cwd: self.root.clone(),
            confinement,
            remove_after: Vec::new(),
        };
        let stdio = [stdin.unwrap_or(null.as_fd()), null.as_fd(), rustix::stdio::stderr()];
        stockade_sandbox::spawn(&spec, Descriptors { stdio, executable: None })
    }

    /// Asserts the `errno` that an act ends with, 0 being success.
    #[track_caller]
    pub(crate) fn expect_under(&self, confinement: Option<Confinement>, act: &str, errno: i32) {
        let kind = if confinement.is_some() { "confined" } else { "unconfined" };
        let exit = self.start(confinement, act, None).unwrap().wait().unwrap();
        // `bwrap` refuses a thing by leaving it out, by making it read-only, or by a mount's edge.
        let is_refusal = self.abi == 0
            && kind == "confined"
            && [libc::EACCES, libc::EPERM, libc::EXDEV].contains(&errno);
        let instead = [libc::ENOENT, libc::EROFS, libc::EXDEV, libc::ESRCH].map(Exit::Code);
        if is_refusal && instead.contains(&exit) {
            return;
        }
        assert_eq!(exit, Exit::Code(errno), "`{act}`, {kind}, at ABI {}", self.abi);
    }

    #[track_caller]
    pub(crate) fn allowed(&self, act: &str) {
        self.expect_under(Some(self.confinement()), act, 0);
    }

    #[track_caller]
    pub(crate) fn refused(&self, act: &str, errno: i32) {
        self.expect_under(Some(self.confinement()), act, errno);
    }

    /// For what no grant opens: the control is the same act with no sandbox.
    #[track_caller]
    pub(crate) fn refused_only_when_confined(&self, act: &str, errno: i32) {
        self.refused(act, errno);
        self.expect_under(None, act, 0);
    }
}
