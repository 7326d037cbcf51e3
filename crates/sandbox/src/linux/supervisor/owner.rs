//! The keeper's end of the channel to the owner.

use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, Result, retry_on_intr};

use crate::{KeeperRequest, wire};

pub(in crate::linux) struct Owner<'a> {
    channel: UnixStream,
    lifeline: BorrowedFd<'a>,
}

impl<'a> Owner<'a> {
    pub(in crate::linux) fn new(channel: UnixStream, lifeline: BorrowedFd<'a>) -> Self {
        Self { channel, lifeline }
    }

    /// Sends what needs no answer. It is dropped if the owner is so far behind that sending could block.
    pub(super) fn tell(&self, news: &KeeperRequest) {
        let mut polled = [PollFd::new(&self.channel, PollFlags::OUT)];
        if poll(&mut polled, Some(&Timespec::default())) == Ok(1) {
            let _ = wire::send(&self.channel, news, &[]);
        }
    }

    /// Sends a request and waits for the answer. The wait also ends if the lifeline closes, so an
    /// unanswered request cannot keep the keeper from ending the tree.
    pub(super) fn ask(
        &self,
        request: &KeeperRequest,
        descriptor: Option<BorrowedFd<'_>>,
    ) -> Result<()> {
        wire::send(&self.channel, request, descriptor.as_slice()).map_err(|_| Errno::NETDOWN)?;

        let mut polled = [
            PollFd::new(&self.channel, PollFlags::IN),
            PollFd::new(&self.lifeline, PollFlags::RDHUP),
        ];
        retry_on_intr(|| poll(&mut polled, None))?;
        let has_lifeline_closed = !polled[1].revents().is_empty();
        if has_lifeline_closed {
            return Err(Errno::NETDOWN);
        }

        let mut answer = [0];
        if rustix::io::read(&self.channel, &mut answer) != Ok(1) {
            return Err(Errno::NETDOWN);
        }
        match answer {
            [0] => Ok(()),
            [errno] => Err(Errno::from_raw_os_error(errno.into())),
        }
    }
}
