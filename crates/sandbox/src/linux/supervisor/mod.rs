//! Answers the calls that the filter hands to the keeper.
//!
//! A call whose arguments are in memory is never let through after a check, since another
//! thread could change them. The keeper copies them, opens the file once, checks that
//! descriptor and performs the call on it.

mod caller;
mod listener;
mod observer;
mod owner;
mod request;
mod sockets;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, inotify};
use rustix::io::{Errno, Result};

use self::caller::Caller;
use self::listener::Answer;
pub(super) use self::listener::Listener;
use self::observer::Observer;
pub(super) use self::owner::Owner;
use self::request::{Change, Request};
use self::sockets::Sockets;
use super::{descriptor_path, real_path, tree};
use crate::{Access, Backend, Confinement, KeeperRequest, PathAction, PathDenial};

pub(super) struct Supervisor<'a> {
    listener: Listener,
    confinement: &'a Confinement,
    backend: Backend,
    owner: Option<Owner<'a>>,
    observer: Observer<'a>,
    sockets: Sockets,
}

impl<'a> Supervisor<'a> {
    pub(super) fn new(
        listener: Listener,
        confinement: &'a Confinement,
        backend: Backend,
        owner: Option<Owner<'a>>,
    ) -> Self {
        let (observer, sockets) = (Observer::new(confinement), Sockets::default());
        let mut supervisor = Self { listener, confinement, backend, owner, observer, sockets };
        if let Some(notice) = supervisor.listener.take_early() {
            supervisor.answer(&notice);
        }
        supervisor
    }

    pub(super) fn answer_one(&mut self) {
        if let Some(notice) = self.listener.receive() {
            self.answer(&notice);
        }
    }

    fn answer(&mut self, notice: &libc::seccomp_notif) {
        let answer = self.decide(notice);
        self.listener.answer(notice.id, answer);
    }

    fn decide(&mut self, notice: &libc::seccomp_notif) -> Result<Answer> {
        let (caller, id) = (Caller::new(notice.pid)?, notice.id);
        let request =
            Request::read(&caller, self.confinement, notice.data.nr.into(), notice.data.args)?;
        if !matches!(request, Request::UsePaths { listed: None, .. }) {
            self.listener.confirm(id)?;
        }
        let owner = self.owner.as_ref().ok_or(Errno::PERM);
        match request {
            Request::Change(file, change) => {
                self.require(&file, Access::Write)?;
                perform(&file, change).map(|()| Answer::Done(0))
            }
            Request::Watch { queue, file, events } => {
                self.require(&file, Access::Read)?;
                let watch = inotify::add_watch(queue, descriptor_path(&file), events)?;
                Ok(Answer::Done(watch.into()))
            }
            Request::UsePaths { uses, listed } => {
                // Without Landlock, a folder from outside would open all that is below it.
                let listed = listed.filter(|_| self.backend == Backend::Landlock);
                if let Some(listable) = listed.and_then(|folder| self.open_to_list(&folder)) {
                    return self.listener.hand_over(id, &listable, true);
                }
                let uses = uses.into_iter().filter(|_| self.confinement.observed);
                uses.filter_map(|used| self.observer.foresee(&caller, used))
                    .filter(|_| self.listener.confirm(id).is_ok())
                    .for_each(|denial| self.report(denial));
                Ok(Answer::Proceed)
            }
            Request::Socket { family, kind } => {
                self.sockets.create((&self.listener, id), owner?, family, kind)
            }
            Request::Connect { inode, to } => {
                self.sockets.connect(owner?, self.confinement.network, inode, to)
            }
            // In a namespace of its own, it can name no other.
            Request::ActOnTask(_) | Request::ActOnGroup(_)
                if self.backend == Backend::Bubblewrap =>
            {
                Ok(Answer::Proceed)
            }
            Request::ActOnTask(task) => proceed_if_inside(tree::contains(task)),
            Request::ActOnGroup(group) => proceed_if_inside(tree::contains_group(group)),
        }
    }

    /// A split folder itself, or the mirror of a closed folder on the way to a grant.
    fn open_to_list(&self, folder: &OwnedFd) -> Option<OwnedFd> {
        let (path, Confinement { paths: grants, outline, .. }) =
            (real_path(folder).ok()?, self.confinement);
        let shown = if grants.iter().any(|grant| grant.splits(&path)) {
            descriptor_path(folder).into()
        } else if !self.confinement.permits(&path, Access::Read) {
            Path::new(outline.as_ref()?).join(path.strip_prefix("/").ok()?)
        } else {
            return None;
        };
        rustix::fs::open(shown, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()
    }

    fn require(&self, file: &OwnedFd, access: Access) -> Result<()> {
        let path = real_path(file).map_err(|_| Errno::PERM)?;
        if self.confinement.permits(&path, access) {
            return Ok(());
        }
        let (act, errno) = match access {
            Access::Read => (PathAction::Read, Errno::ACCESS),
            Access::Write => (PathAction::Write, Errno::PERM),
        };
        if let Some(path) = observer::grantable_path(file).filter(|_| self.confinement.observed) {
            self.report(PathDenial { act, path });
        }
        Err(errno)
    }

    fn report(&self, denial: PathDenial) {
        if let Some(owner) = &self.owner {
            let _ = owner.ask(&KeeperRequest::Denied(denial), None);
        }
    }
}

impl AsFd for Supervisor<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

fn proceed_if_inside(inside: Option<bool>) -> Result<Answer> {
    match inside {
        Some(true) => Ok(Answer::Proceed),
        Some(false) => Err(Errno::PERM),
        None => Err(Errno::SRCH),
    }
}

fn perform(file: &OwnedFd, change: Change) -> Result<()> {
    let present = rustix::fs::fstat(file)?.st_mode;
    let kind = FileType::from_raw_mode(present);
    // A folder inherits setgid from a shared one, and `chmod u+w` hands that bit back.
    let inherited = if kind == FileType::Directory {
        Mode::from_raw_mode(present) & Mode::SGID
    } else {
        Mode::empty()
    };
    match change {
        Change::Mode(mode) if (mode - inherited).intersects(Mode::SUID | Mode::SGID) => {
            Err(Errno::PERM)
        }
        Change::Mode(_) if kind == FileType::Symlink => Err(Errno::OPNOTSUPP),
        Change::Mode(mode) => rustix::fs::chmod(descriptor_path(file), mode),
        Change::Owner(user, group) => {
            rustix::fs::chownat(file, "", user, group, AtFlags::EMPTY_PATH)
        }
        Change::Times(times) => rustix::fs::utimensat(file, "", &times, AtFlags::EMPTY_PATH),
        Change::Length(_) if kind == FileType::Directory => Err(Errno::ISDIR),
        Change::Length(_) if kind != FileType::RegularFile => Err(Errno::INVAL),
        Change::Length(length) => {
            let flags = OFlags::WRONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
            let writable = rustix::fs::open(descriptor_path(file), flags, Mode::empty())?;
            rustix::fs::ftruncate(writable, length)
        }
    }
}
