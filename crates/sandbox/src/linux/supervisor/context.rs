//! What the keeper knows about a launch while it answers calls.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{Mode, ResolveFlags, fstat, openat2, stat};
use rustix::io::{Errno, Result};

use super::listener::Listener;
use super::owner::Owner;
use crate::layout::TERMINALS;
use crate::linux::descriptors::HANDLE_FLAGS;
use crate::linux::duties::Duties;
use crate::linux::namespaces::Inside;
use crate::{Access, Confinement, KeeperRequest, SocketDenial};

pub(super) struct Context<'a> {
    pub(super) listener: Listener,
    pub(super) confinement: &'a Confinement,
    pub(super) duties: Duties,
    pub(super) owner: Option<Owner<'a>>,
    /// `None` without namespaces.
    pub(super) inside: Option<&'a Inside>,
}

impl Context<'_> {
    /// Returns whether the program may have this access to a file, whose real path is `path`.
    pub(super) fn permits(&self, file: &OwnedFd, path: &Path, access: Access) -> bool {
        self.confinement.permits(path, access) || self.is_own(file, path)
    }

    /// Returns whether a file is on one of the file systems that namespaces give the tree.
    pub(super) fn is_own(&self, file: &OwnedFd, path: &Path) -> bool {
        let layout = self.duties.layout;
        let terminals = layout.own_terminals.then_some(TERMINALS);
        let mut folders = layout.private_folders().chain(terminals);
        let Some(folder) = folders.find(|folder| path.starts_with(folder)) else { return false };
        // A file of the host can have such a path too.
        matches!((fstat(file), stat(folder)), (Ok(file), Ok(own)) if file.st_dev == own.st_dev)
    }

    /// Opens the file that an absolute path names on the host, where the tree's mounts may hide it.
    pub(super) fn open_on_host(&self, path: &[u8]) -> Option<OwnedFd> {
        let root = &self.inside.filter(|_| path.starts_with(b"/"))?.host.root;
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        openat2(root, path, HANDLE_FLAGS, Mode::empty(), resolve).ok()
    }

    pub(super) fn ask(
        &self,
        request: &KeeperRequest,
        descriptor: Option<BorrowedFd<'_>>,
    ) -> Result<()> {
        self.owner.as_ref().ok_or(Errno::PERM)?.ask(request, descriptor)
    }

    pub(super) fn tell(&self, news: &KeeperRequest) {
        if let Some(owner) = &self.owner
            && self.confinement.reports_denials
        {
            owner.tell(news);
        }
    }

    pub(super) fn report(&self, denial: &KeeperRequest) {
        if self.confinement.reports_denials {
            // The call is refused whether or not the owner learns of the denial.
            let _ = self.ask(denial, None);
        }
    }

    pub(super) fn report_socket(&self, denial: SocketDenial) {
        self.report(&KeeperRequest::SocketDenied(denial));
    }
}
