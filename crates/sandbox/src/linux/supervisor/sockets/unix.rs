//! Connecting and listening with Unix sockets. The tree may connect to its own sockets, and to the
//! host's sockets that are granted.

use std::collections::VecDeque;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, fstat};
use rustix::io::{Errno, Result};
use rustix::net::{
    AddressFamily, Shutdown, SocketAddrUnix, SocketFlags, SocketType, getsockname, socket_with,
    sockopt,
};
use rustix::process::getpid;

use super::address::UnixName;
use super::table::Socket;
use super::{Address, SocketCall, Sockets, background};
use crate::linux::descriptors::{descriptor_path, file_type, open_without_links, real_path};
use crate::linux::procfs;
use crate::linux::supervisor::context::Context;
use crate::linux::supervisor::listener::Answer;
use crate::{Access, SocketDenial};

/// The keeper never learns that a socket was closed, so beyond this number it forgets the oldest.
const MAX_OWN_SOCKETS: usize = 256;

/// The sockets on which the tree listens.
#[derive(Default)]
pub(super) struct OwnSockets {
    /// A handle of each socket's file, which keeps its inode from being used for another file.
    files: VecDeque<OwnedFd>,
    /// Each abstract name, with the inode of its socket.
    abstract_names: VecDeque<(Vec<u8>, u64)>,
}

impl Sockets {
    pub(super) fn connect_unix(
        &self,
        call: &SocketCall<'_>,
        socket: &Socket,
        address: &Address,
    ) -> Result<Answer> {
        match address.unix_name().ok_or(Errno::INVAL)? {
            UnixName::Path(path) => self.connect_to_path(call, socket, path),
            UnixName::Abstract(name) => self.connect_to_name(call, socket, address, name),
        }
    }

    fn connect_to_name(
        &self,
        call: &SocketCall<'_>,
        socket: &Socket,
        address: &Address,
        name: &[u8],
    ) -> Result<Answer> {
        // Each network has its own abstract names.
        let is_own = call.context.duties.layout.own_network || self.own_unix_sockets.has_name(name);
        let is_hosts = !is_own && !procfs::abstract_socket_inodes(name).is_empty();
        if is_hosts {
            let name = String::from_utf8_lossy(name).into_owned();
            call.context.report_socket(SocketDenial::ConnectAbstract(name));
        }
        if call.can_kernel_connect_unix(socket) {
            Ok(Answer::Proceed)
        } else if is_own {
            connect_to_own(call, socket, address.clone(), None)
        } else if is_hosts {
            Err(Errno::PERM)
        } else {
            Err(Errno::CONNREFUSED)
        }
    }

    fn connect_to_path(
        &self,
        call: &SocketCall<'_>,
        socket: &Socket,
        path: &[u8],
    ) -> Result<Answer> {
        let context = call.context;
        let found = call.caller.open_path(libc::AT_FDCWD, path, 0);
        context.listener.check_caller_is_waiting(call.id)?;
        let is_own = found.as_ref().is_ok_and(|file| self.own_unix_sockets.has_file(file));
        let other_socket = match &found {
            Ok(_) if is_own => None,
            Ok(file) => socket_path(file),
            // The tree's own `/tmp` hides the host's, where the socket that it wants may be.
            Err(_) => context.open_on_host(path).as_ref().and_then(socket_path),
        };
        let mut refusal = Errno::CONNREFUSED;
        if let Some(real_path) = other_socket {
            if context.confinement.sockets.iter().any(|granted| real_path == *granted) {
                return connect_to_granted(call, socket, &real_path);
            }
            // A socket that an earlier launch left behind is nothing to grant.
            if !found.as_ref().is_ok_and(|file| may_be_left_by_tree(context, file)) {
                context.report_socket(SocketDenial::Connect(real_path));
                refusal = Errno::ACCESS;
            }
        }
        if call.can_kernel_connect_unix(socket) {
            return Ok(Answer::Proceed);
        }
        let file = found?;
        if !is_own {
            return Err(refusal);
        }
        connect_to_own(call, socket, Address::of_path(&descriptor_path(&file)), Some(file))
    }

    pub(super) fn listen_unix(
        &mut self,
        call: &SocketCall<'_>,
        socket: &OwnedFd,
        backlog: i32,
    ) -> Result<()> {
        let address = SocketAddrUnix::try_from(getsockname(socket)?).map_err(|_| Errno::INVAL)?;
        let own = &mut self.own_unix_sockets;
        if let Some(name) = address.abstract_name() {
            // X11 and D-Bus clients try an abstract name that looks like a path before they try the
            // path. A program that took such a name would be handed their credentials.
            if name.starts_with(b"/") && !call.context.duties.layout.own_network {
                return Err(Errno::PERM);
            }
            own.abstract_names.truncate(MAX_OWN_SOCKETS - 1);
            own.abstract_names.push_front((name.to_owned(), fstat(socket)?.st_ino));
        } else if let Some(path) = address.path_bytes()
            // A socket that listens already would take the probe for a client.
            && !sockopt::socket_acceptconn(socket)?
            && let Ok(file) = call.caller.open_path(libc::AT_FDCWD, path, libc::AT_SYMLINK_NOFOLLOW)
            // The program could have put one of the host's sockets at the path since it bound this
            // one. Such a socket would listen already.
            && is_writable_socket(call.context, &file)
            && probe(&file, sockopt::socket_type(socket)?) == Err(Errno::CONNREFUSED)
        {
            own.files.retain(|file| fstat(file).is_ok_and(|status| status.st_nlink > 0));
            own.files.truncate(MAX_OWN_SOCKETS - 1);
            own.files.push_front(file);
        }
        rustix::net::listen(socket, backlog)
    }
}

impl OwnSockets {
    fn has_file(&self, file: &OwnedFd) -> bool {
        let identity = |file: &OwnedFd| fstat(file).map(|status| (status.st_dev, status.st_ino));
        let Ok(wanted) = identity(file) else { return false };
        self.files.iter().any(|own| identity(own) == Ok(wanted))
    }

    /// Returns whether the name is still held by the socket of the tree that took it.
    fn has_name(&self, name: &[u8]) -> bool {
        let Some((_, inode)) = self.abstract_names.iter().find(|(own, _)| own == name) else {
            return false;
        };
        procfs::abstract_socket_inodes(name).contains(inode)
    }
}

/// Returns the real path of a file, if the file is a socket.
fn socket_path(file: &OwnedFd) -> Option<PathBuf> {
    if file_type(file).ok()? == FileType::Socket { real_path(file).ok() } else { None }
}

fn is_writable_socket(context: &Context<'_>, file: &OwnedFd) -> bool {
    socket_path(file).is_some_and(|path| context.permits(file, &path, Access::Write))
}

/// Returns whether a socket lies where the tree may write, and is either dead or for datagrams.
fn may_be_left_by_tree(context: &Context<'_>, file: &OwnedFd) -> bool {
    // A live stream socket refuses this probe for its type, and its server notices nothing.
    is_writable_socket(context, file) && probe(file, SocketType::DGRAM) != Err(Errno::PROTOTYPE)
}

/// Connects a new socket to the socket at `file`, and closes it again.
fn probe(file: &OwnedFd, socket_type: SocketType) -> Result<()> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let probe = socket_with(AddressFamily::UNIX, socket_type, flags, None)?;
    Address::of_path(&descriptor_path(file)).connect(probe.as_fd())
}

/// Connects to whatever socket is at a granted path now, so that the grant outlasts a restart of
/// the server.
fn connect_to_granted(call: &SocketCall<'_>, socket: &Socket, path: &Path) -> Result<Answer> {
    let Socket::Copy(copy) = socket else { return Err(Errno::ISCONN) };
    let file = match call.context.inside {
        Some(inside) => {
            open_without_links(&inside.host.root, path.strip_prefix("/").unwrap_or(path))
        }
        None => open_without_links(CWD, path),
    }?;
    if file_type(&file)? != FileType::Socket {
        return Err(Errno::CONNREFUSED);
    }
    background::perform(call, copy, move |copy| {
        Address::of_path(&descriptor_path(&file)).connect(copy.as_fd())
    })
}

/// Connects to one of the tree's own sockets. `held` keeps a descriptor in `address` open.
fn connect_to_own(
    call: &SocketCall<'_>,
    socket: &Socket,
    address: Address,
    held: Option<OwnedFd>,
) -> Result<Answer> {
    let Socket::Copy(copy) = socket else { return Err(Errno::ISCONN) };
    background::perform(call, copy, move |copy| {
        address.connect(copy.as_fd())?;
        drop(held);
        // A peer's credentials are those of the process that called `listen`, which for each of the
        // tree's sockets is the keeper.
        if sockopt::socket_peercred(copy).is_ok_and(|peer| peer.pid == getpid()) {
            return Ok(());
        }
        rustix::net::shutdown(copy, Shutdown::Both)?;
        Err(Errno::ACCESS)
    })
}
