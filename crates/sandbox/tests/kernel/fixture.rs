//! Starts the confined program in a temporary folder, and checks how the program ends.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use libc::{EACCES, ENOENT, EPERM, EROFS, ESRCH, EXDEV};
use stockade_sandbox::{
    Access, Confinement, Descriptors, Error, Exit, NamespaceChoice, Namespaces, PathRule, Process,
    Spec, Support,
};
use tempfile::TempDir;

use crate::program;

/// The folders `writable`, `readable` and `closed`, each of which holds a file named `file`.
pub(crate) struct Fixture {
    /// The Landlock ABI under test, or 0 for `bwrap` in Landlock's place.
    pub(crate) abi: u32,
    pub(crate) namespaces: Namespaces,
    root: PathBuf,
    _folder: TempDir,
}

impl Fixture {
    /// The folders are not in `/tmp`, which a tree with namespaces has to itself.
    pub(crate) fn new(abi: u32, namespaces: Namespaces) -> Self {
        Self::create(abi, namespaces, "/var/tmp")
    }

    pub(crate) fn moved_to(&self, parent: &str) -> Self {
        Self::create(self.abi, self.namespaces, parent)
    }

    fn create(abi: u32, namespaces: Namespaces, parent: &str) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["writable", "readable", "closed"] {
            fs::create_dir(root.join(name)).unwrap();
            fs::write(root.join(name).join("file"), "content").unwrap();
        }
        Self { abi, namespaces, root, _folder: folder }
    }

    pub(crate) fn has_namespaces(&self) -> bool {
        self.namespaces != Namespaces::None
    }

    pub(crate) fn support(&self) -> Support {
        Support::probe(Some(self.abi), NamespaceChoice::Only(self.namespaces))
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// Returns a name that no other fixture has.
    pub(crate) fn unique_name(&self) -> String {
        format!("stockade-test{}", self.root.file_name().unwrap().display())
    }

    /// Returns two ports below those that the kernel hands out, so that no other test gets them.
    /// Cases run at the same time, so each must pass its own `slot`, from 0 to 3.
    pub(crate) fn unused_ports(&self, slot: u16) -> [u16; 2] {
        let first = 10_000 + (std::process::id() % 1_000) as u16 * 20 + slot * 5;
        let mut unused =
            (first..).filter(|port| TcpListener::bind((Ipv4Addr::UNSPECIFIED, *port)).is_ok());
        [unused.next().unwrap(), unused.next().unwrap()]
    }

    pub(crate) fn confinement(&self) -> Confinement {
        Confinement {
            paths: vec![
                PathRule::new(std::env::current_exe().unwrap(), Access::Read),
                PathRule::new(self.path("readable"), Access::Read),
                PathRule::new(self.path("writable"), Access::Write),
            ],
            write_grants: vec![self.path("writable").into()],
            max_landlock_abi: Some(self.abi),
            namespaces: NamespaceChoice::Only(self.namespaces),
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
            descriptor_limit: None,
        };
        let stdio = [stdin.unwrap_or(null.as_fd()), null.as_fd(), rustix::stdio::stderr()];
        let process = stockade_sandbox::spawn(&spec, Descriptors { stdio, executable: None })?;
        // A launch does without namespaces that it cannot have, and would then test nothing new.
        if spec.confinement.is_some() {
            assert_eq!(process.support().namespaces, self.namespaces, "`{action}`");
        }
        Ok(process)
    }

    /// Asserts the `errno` that an action ends with, where 0 means success.
    #[track_caller]
    pub(crate) fn expect_under(&self, confinement: Option<Confinement>, action: &str, errno: i32) {
        self.expect_any_of(confinement, action, &[errno]);
    }

    #[track_caller]
    pub(crate) fn expect_any_of(
        &self,
        confinement: Option<Confinement>,
        action: &str,
        errnos: &[i32],
    ) {
        let is_confined = confinement.is_some();
        let exit = self.start(confinement, action, None).unwrap().wait().unwrap();
        let is_expected = |&errno: &i32| {
            exit == Exit::Code(errno) || is_confined && self.is_same_refusal(errno, exit)
        };
        let kind = if is_confined { "confined" } else { "unconfined" };
        let Self { abi, namespaces, .. } = self;
        assert!(
            errnos.iter().any(is_expected),
            "`{action}`, {kind}, at ABI {abi} with namespaces by {namespaces:?}: {exit}, not {errnos:?}"
        );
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

    /// Returns whether `exit` is how mounts refuse what Landlock alone refuses with `errno`. They
    /// make a file read-only, put two files on different mounts, or hide a process. Those of
    /// `bwrap` hide files too.
    fn is_same_refusal(&self, errno: i32, exit: Exit) -> bool {
        let is_refusal_expected = matches!(errno, EACCES | EPERM | EXDEV);
        let is_by_mounts = match exit {
            Exit::Code(EROFS | EXDEV | ESRCH) => self.abi == 0 || self.has_namespaces(),
            Exit::Code(ENOENT) => self.abi == 0 || self.namespaces == Namespaces::Bubblewrap,
            _ => false,
        };
        is_refusal_expected && is_by_mounts
    }
}

/// Waits until the confined program has made a file.
pub(crate) fn wait_for(path: &Path) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !path.exists() {
        assert!(Instant::now() < deadline, "{path:?} never appeared");
        std::thread::sleep(Duration::from_millis(2));
    }
}
