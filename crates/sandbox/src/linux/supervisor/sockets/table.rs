//! How the keeper gets at one of the program's sockets.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;

use rustix::fs::{FileType, fstat};
use rustix::io::{Errno, Result, fcntl_dupfd_cloexec};

use super::SocketCall;

/// The keeper never learns that the program closed a socket, so beyond this number the keeper
/// forgets the oldest socket.
const MAX_SOCKETS: usize = 512;

pub(super) enum Socket {
    /// The keeper's copy of the socket.
    Copy(OwnedFd),
    /// The replacement for a UDP socket, which reaches only the owner's DNS resolver.
    Resolver,
    /// A socket that the keeper has created and connected, and no longer holds.
    Released,
    /// A socket that the keeper has not created, and cannot copy.
    Unknown,
}

/// The sockets that the keeper has created, by their inodes.
#[derive(Default)]
pub(super) struct SocketTable {
    newest_first: VecDeque<(u64, Socket)>,
}

impl SocketTable {
    pub(super) fn add_copy(&mut self, socket: OwnedFd) -> Result<()> {
        self.add(fstat(&socket)?.st_ino, Socket::Copy(socket));
        Ok(())
    }

    pub(super) fn add_resolver(&mut self, socket: &OwnedFd) -> Result<()> {
        self.add(fstat(socket)?.st_ino, Socket::Resolver);
        Ok(())
    }

    /// Finds the socket behind one of the caller's descriptors.
    pub(super) fn find(&self, call: &SocketCall<'_>, descriptor: i32) -> Result<Socket> {
        let can_copy = call.context.duties.support.copies_descriptors;
        let file = match descriptor {
            ..0 => return Err(Errno::BADF),
            _ if can_copy => call.caller.duplicate_descriptor(descriptor)?,
            _ => call.caller.open_descriptor(descriptor)?,
        };
        call.context.listener.check_caller_is_waiting(call.id)?;
        let status = fstat(&file)?;
        if FileType::from_raw_mode(status.st_mode) != FileType::Socket {
            return Err(Errno::NOTSOCK);
        }
        let created = self.newest_first.iter().find(|(inode, _)| *inode == status.st_ino);
        Ok(match created.map(|(_, socket)| socket) {
            Some(Socket::Resolver) => Socket::Resolver,
            _ if can_copy => Socket::Copy(file),
            Some(Socket::Copy(copy)) => Socket::Copy(fcntl_dupfd_cloexec(copy, 0)?),
            Some(Socket::Released) => Socket::Released,
            Some(Socket::Unknown) | None => Socket::Unknown,
        })
    }

    /// Drops the table's copy of a socket that is connected or listens. With that copy, the socket
    /// would stay open after the program has closed it.
    pub(super) fn release(&mut self, socket: &Socket) {
        let Socket::Copy(copy) = socket else { return };
        let Ok(status) = fstat(copy) else { return };
        if let Some(entry) = self.newest_first.iter_mut().find(|entry| entry.0 == status.st_ino) {
            entry.1 = Socket::Released;
        }
    }

    fn add(&mut self, inode: u64, socket: Socket) {
        self.newest_first.truncate(MAX_SOCKETS - 1);
        self.newest_first.push_front((inode, socket));
    }
}
