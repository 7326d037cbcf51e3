//! The keeper's end of the channel to its owner.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};

use crate::{KeeperRequest, wire};

pub(in crate::linux) struct Owner<'a> {
    pub(in crate::linux) channel: UnixStream,
    pub(in crate::linux) lifeline: BorrowedFd<'a>,
}

impl Owner<'_> {
    /// Gives up once the tree is to be ended.
    pub(in crate::linux) fn ask(
        &self,
        ask: &KeeperRequest,
        with: Option<BorrowedFd<'_>>,
    ) -> Result<(), Errno> {
        wire::send(&self.channel, ask, with.as_slice()).map_err(|_| Errno::NETDOWN)?;
        let mut awaited =
            [(self.channel.as_fd(), PollFlags::IN), (self.lifeline, PollFlags::RDHUP)]
                .map(|(descriptor, events)| PollFd::from_borrowed_fd(descriptor, events));
        retry_on_intr(|| poll(&mut awaited, None))?;
        let mut errno = [0];
        if !awaited[1].revents().is_empty() || rustix::io::read(&self.channel, &mut errno) != Ok(1)
        {
            return Err(Errno::NETDOWN);
        }
        if errno == [0] { Ok(()) } else { Err(Errno::from_raw_os_error(errno[0].into())) }
    }
}
