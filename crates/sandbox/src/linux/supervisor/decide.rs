//! Decides each call, by the program's confinement.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, inotify};
use rustix::io::{Errno, Result};

use super::caller::Caller;
use super::context::Context;
use super::listener::{Answer, Listener};
use super::observer::{self, Observer};
use super::owner::Owner;
use super::path_use::{PathUse, Purpose};
use super::process_files;
use super::request::{Call, Request};
use super::sockets::{SocketCall, Sockets};
use crate::linux::descriptors::{descriptor_path, real_path};
use crate::linux::duties::Duties;
use crate::linux::namespaces::Inside;
use crate::linux::seccomp::{LISTING_MASK, PLAIN_READ_MASK};
use crate::linux::tree::{self, Location};
use crate::{Access, Backend, Confinement, KeeperRequest, PathAction, PathDenial};

pub(in crate::linux) struct Supervisor<'a> {
    context: Context<'a>,
    /// The observer, if the confinement asks for paths to be watched.
    observer: Option<Observer<'a>>,
    sockets: Sockets,
}

impl<'a> Supervisor<'a> {
    /// Creates the supervisor, and answers any call that arrived while the program was starting.
    pub(in crate::linux) fn start(
        mut listener: Listener,
        confinement: &'a Confinement,
        duties: Duties,
        owner: Option<Owner<'a>>,
        inside: Option<&'a Inside>,
    ) -> Self {
        let deferred = listener.take_deferred();
        let mut supervisor = Self {
            context: Context { listener, confinement, duties, owner, inside },
            observer: confinement.watches_paths.then(|| Observer::new(confinement)),
            sockets: Sockets::default(),
        };
        if let Some(notification) = deferred {
            supervisor.answer(&notification);
        }
        supervisor
    }

    pub(in crate::linux) fn answer_next(&mut self) {
        if let Some(notification) = self.context.listener.receive() {
            self.answer(&notification);
        }
    }

    fn answer(&mut self, notification: &libc::seccomp_notif) {
        let answer = self.decide(notification);
        self.context.listener.answer(notification.id, answer);
    }

    fn decide(&mut self, notification: &libc::seccomp_notif) -> Result<Answer> {
        let id = notification.id;
        let caller = Caller::new(notification.pid)?;
        let request = Call::new(&caller, &notification.data).decode()?;
        // Decoding such a request reads only registers. What reads from the caller later makes the
        // check then.
        if !matches!(request, Request::UsePaths(_)) {
            self.context.listener.check_caller_is_waiting(id)?;
        }
        let socket_call = SocketCall { context: &self.context, caller: &caller, id };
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
            Request::UsePaths(uses) => self.use_paths(id, &caller, &uses),
            Request::OpenTerminal { terminal, flags } => self.give_file(id, &terminal, flags),
            Request::Socket { family, type_and_flags } => {
                self.sockets.create(&socket_call, family, type_and_flags)
            }
            Request::Connect { socket, address } => {
                self.sockets.connect(&socket_call, socket, &address)
            }
            Request::Listen { socket, backlog } => {
                self.sockets.listen(&socket_call, socket, backlog)
            }
            // In the PID namespace of `bwrap`, the program cannot name a process outside the tree.
            Request::ActOnTask(_) | Request::ActOnGroup(_)
                if self.context.duties.support.backend == Backend::Bubblewrap =>
            {
                Ok(Answer::Proceed)
            }
            Request::ActOnTask(task) => proceed_if_inside(tree::locate_task(task)),
            Request::ActOnGroup(group) => proceed_if_inside(tree::locate_group(group)),
        }
    }

    /// Answers a call on paths. Landlock checks the call, unless the keeper opens the file.
    fn use_paths(&self, id: u64, caller: &Caller, uses: &[PathUse]) -> Result<Answer> {
        if let [path_use @ PathUse { purpose: Purpose::Open { flags }, .. }] = uses
            && let Some(opened) = self.open_for_program(caller, path_use, *flags)
        {
            self.context.listener.check_caller_is_waiting(id)?;
            return self.give_file(id, &opened?, *flags);
        }
        let Some(observer) = &self.observer else { return Ok(Answer::Proceed) };
        for path_use in uses {
            if let Some(denial) = observer.predict_denial(&self.context, caller, path_use)
                && self.context.listener.check_caller_is_waiting(id).is_ok()
            {
                self.context.report(&KeeperRequest::Denied(denial));
            }
        }
        Ok(Answer::Proceed)
    }

    /// Opens what the program may have although Landlock would refuse. `None` for anything else.
    fn open_for_program(
        &self,
        caller: &Caller,
        path_use: &PathUse,
        flags: i32,
    ) -> Option<Result<OwnedFd>> {
        let duties = &self.context.duties;
        if duties.opens_process_files() && flags & PLAIN_READ_MASK == 0 {
            return process_files::open(caller, &caller.read_path(path_use.address).ok()?);
        }
        if duties.opens_folders && flags & LISTING_MASK == libc::O_DIRECTORY {
            let folder =
                caller.open_path_at(path_use.folder, path_use.address, path_use.at_flags());
            return self.open_for_listing(&folder.ok()?).map(Ok);
        }
        None
    }

    /// Opens a split folder, or the mirror of a closed folder that leads to an allowed path.
    fn open_for_listing(&self, folder: &OwnedFd) -> Option<OwnedFd> {
        let confinement = self.context.confinement;
        let path = real_path(folder).ok()?;
        let path_to_open = if confinement.paths.iter().any(|rule| rule.splits(&path)) {
            PathBuf::from(descriptor_path(folder))
        } else if confinement.permits(&path, Access::Read) || self.context.is_own(folder, &path) {
            return None;
        } else {
            let listing_mirror = confinement.listing_mirror.as_ref()?;
            Path::new(listing_mirror).join(path.strip_prefix("/").ok()?)
        };
        rustix::fs::open(path_to_open, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()
    }

    /// Makes a copy of `file` the result of a call that opens with these flags.
    fn give_file(&self, id: u64, file: &OwnedFd, open_flags: i32) -> Result<Answer> {
        let flags = OFlags::from_bits_retain(open_flags.cast_unsigned()) & OFlags::CLOEXEC;
        self.context.listener.give_descriptor(id, file, flags)
    }

    /// Fails, and reports the denial, unless the confinement allows this access to the file.
    fn check_access(&self, file: &OwnedFd, access: Access) -> Result<()> {
        let path = real_path(file).map_err(|_| Errno::PERM)?;
        if self.context.permits(file, &path, access) || is_unnamed(&path) {
            return Ok(());
        }
        let (action, errno) = match access {
            Access::Read => (PathAction::Read, Errno::ACCESS),
            Access::Write => (PathAction::Write, Errno::PERM),
        };
        if let Some(path) = observer::grantable_path(file) {
            self.context.report(&KeeperRequest::Denied(PathDenial { action, path }));
        }
        Err(errno)
    }
}

impl AsFd for Supervisor<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.context.listener.as_fd()
    }
}

/// Returns whether this is what the kernel calls a pipe or a socket, which are in no folder.
fn is_unnamed(real_path: &Path) -> bool {
    let name = real_path.as_os_str().as_encoded_bytes();
    name.starts_with(b"pipe:") || name.starts_with(b"socket:")
}

fn proceed_if_inside(target: Location) -> Result<Answer> {
    match target {
        Location::Inside => Ok(Answer::Proceed),
        Location::Outside => Err(Errno::PERM),
        Location::NotFound => Err(Errno::SRCH),
    }
}
