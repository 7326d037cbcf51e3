//! Decides each call, by the program's confinement.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, inotify};
use rustix::io::{Errno, Result};

use super::caller::Caller;
use super::listener::{Answer, Listener};
use super::observer::{self, Observer};
use super::owner::Owner;
use super::path_use::PathUse;
use super::request::{Call, Request};
use super::sockets::Sockets;
use crate::linux::descriptors::{descriptor_path, real_path};
use crate::linux::tree::{self, Location};
use crate::{Access, Backend, Confinement, KeeperRequest, PathAction, PathDenial};

pub(in crate::linux) struct Supervisor<'a> {
    listener: Listener,
    confinement: &'a Confinement,
    backend: Backend,
    owner: Option<Owner<'a>>,
    /// The observer, if the confinement asks for denials to be reported.
    observer: Option<Observer<'a>>,
    sockets: Sockets,
}

impl<'a> Supervisor<'a> {
    /// Creates the supervisor, and answers any call that arrived while the program was starting.
    pub(in crate::linux) fn start(
        listener: Listener,
        confinement: &'a Confinement,
        backend: Backend,
        owner: Option<Owner<'a>>,
    ) -> Self {
        let observer =
            if confinement.reports_denials { Some(Observer::new(confinement)) } else { None };
        let sockets = Sockets::default();
        let mut supervisor = Self { listener, confinement, backend, owner, observer, sockets };
        if let Some(notification) = supervisor.listener.take_deferred() {
            supervisor.answer(&notification);
        }
        supervisor
    }

    pub(in crate::linux) fn answer_next(&mut self) {
        if let Some(notification) = self.listener.receive() {
            self.answer(&notification);
        }
    }

    fn answer(&mut self, notification: &libc::seccomp_notif) {
        let answer = self.decide(notification);
        self.listener.answer(notification.id, answer);
    }

    fn decide(&mut self, notification: &libc::seccomp_notif) -> Result<Answer> {
        let call_id = notification.id;
        let caller = Caller::new(notification.pid)?;
        let request = Call::new(&caller, &notification.data).decode(self.confinement)?;
        // Decoding such a request reads only registers. `report_predicted_denials` reads the
        // caller's memory later, and makes the check then.
        if !matches!(request, Request::UsePaths { folder_to_list: None, .. }) {
            self.listener.check_caller_is_waiting(call_id)?;
        }
        match request {
            Request::Change { file, change } => {
                self.check_access(&file, Access::Write)?;
                change.apply_to(&file)?;
                Ok(Answer::Return(0))
            }
            Request::Watch { queue, file, events } => {
                self.check_access(&file, Access::Read)?;
                let watch = inotify::add_watch(queue, descriptor_path(&file), events)?;
                Ok(Answer::Return(watch.into()))
            }
            Request::UsePaths { uses, folder_to_list } => {
                if let Some(folder) = folder_to_list
                    && let Some(opened) = self.open_for_listing(&folder)
                {
                    return self.listener.give_descriptor(call_id, &opened, OFlags::CLOEXEC);
                }
                self.report_predicted_denials(call_id, &caller, &uses);
                Ok(Answer::Proceed)
            }
            Request::Socket { family, type_and_flags } => {
                let owner = self.owner.as_ref().ok_or(Errno::PERM)?;
                self.sockets.create(&self.listener, call_id, owner, family, type_and_flags)
            }
            Request::Connect { socket_inode, address } => {
                let owner = self.owner.as_ref().ok_or(Errno::PERM)?;
                self.sockets.connect(owner, self.confinement.network, socket_inode, address)
            }
            // In the PID namespace of `bwrap`, the program cannot name a process outside the tree.
            Request::ActOnTask(_) | Request::ActOnGroup(_)
                if self.backend == Backend::Bubblewrap =>
            {
                Ok(Answer::Proceed)
            }
            Request::ActOnTask(task) => proceed_if_inside(tree::locate_task(task)),
            Request::ActOnGroup(group) => proceed_if_inside(tree::locate_group(group)),
        }
    }

    /// Opens a folder that the program may list although Landlock would refuse: a split folder, or
    /// the mirror of a closed folder that leads to an allowed path.
    fn open_for_listing(&self, folder: &OwnedFd) -> Option<OwnedFd> {
        // Under `bwrap`, a descriptor from outside the mounts would open everything below the
        // folder.
        if self.backend != Backend::Landlock {
            return None;
        }
        let path = real_path(folder).ok()?;
        let path_to_open = if self.confinement.paths.iter().any(|rule| rule.splits(&path)) {
            PathBuf::from(descriptor_path(folder))
        } else if self.confinement.permits(&path, Access::Read) {
            return None;
        } else {
            let listing_mirror = self.confinement.listing_mirror.as_ref()?;
            Path::new(listing_mirror).join(path.strip_prefix("/").ok()?)
        };
        rustix::fs::open(path_to_open, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()
    }

    /// Fails, and reports the denial, unless the confinement allows this access to the file.
    fn check_access(&self, file: &OwnedFd, access: Access) -> Result<()> {
        let path = real_path(file).map_err(|_| Errno::PERM)?;
        if self.confinement.permits(&path, access) {
            return Ok(());
        }
        let (action, errno) = match access {
            Access::Read => (PathAction::Read, Errno::ACCESS),
            Access::Write => (PathAction::Write, Errno::PERM),
        };
        if self.confinement.reports_denials
            && let Some(path) = observer::grantable_path(file)
        {
            self.report(PathDenial { action, path });
        }
        Err(errno)
    }

    fn report_predicted_denials(&self, call_id: u64, caller: &Caller, uses: &[PathUse]) {
        let Some(observer) = &self.observer else { return };
        for path_use in uses {
            if let Some(denial) = observer.predict_denial(caller, path_use)
                && self.listener.check_caller_is_waiting(call_id).is_ok()
            {
                self.report(denial);
            }
        }
    }

    fn report(&self, denial: PathDenial) {
        if let Some(owner) = &self.owner {
            // The call is refused whether or not the owner learns of the denial.
            let _ = owner.ask(&KeeperRequest::Denied(denial), None);
        }
    }
}

impl AsFd for Supervisor<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

fn proceed_if_inside(target: Location) -> Result<Answer> {
    match target {
        Location::Inside => Ok(Answer::Proceed),
        Location::Outside => Err(Errno::PERM),
        Location::NotFound => Err(Errno::SRCH),
    }
}
