//! The owner's side of a launch.

use std::fmt;
use std::io;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};
use serde::{Deserialize, Serialize};

use crate::platform::signals::SignalQueue;
use crate::platform::{NO_SIGNAL, keeper};
use crate::wire::{self, Event};
use crate::{Channel, Confinement, Descriptors, Error, Spec, Support};

pub(crate) const PASSED_ON: [Signal; 8] = {
    use Signal as S;
    [S::INT, S::TERM, S::HUP, S::QUIT, S::WINCH, S::TSTP, S::USR1, S::USR2]
};

/// How the program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    /// The status that a shell would give.
    pub fn shell_status(self) -> u8 {
        let status = match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 + signal,
        };
        u8::try_from(status).unwrap_or(u8::MAX)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit status {code}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
        }
    }
}

/// A running tree. Dropping it ends every process in the tree, and waits for that.
#[derive(Debug)]
pub struct Process {
    lifeline: KillHandle,
    keeper: Pid,
    support: Support,
    channel: Option<Channel>,
}

/// Signals or ends a tree from any thread.
#[derive(Debug, Clone)]
pub struct KillHandle(Arc<UnixStream>);

impl KillHandle {
    /// Asks the program's process group to end.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Ends the whole tree now.
    pub fn kill(&self) {
        // This fails only when the keeper is gone, and the tree with it.
        let _ = self.0.shutdown(Shutdown::Write);
    }

    fn signal(&self, signal: Signal) {
        let _ = rustix::net::send(&*self.0, &[signal.as_raw() as u8], NO_SIGNAL);
    }
}

/// Starts a program under a keeper, and returns once it has been executed.
pub fn spawn(spec: &Spec, descriptors: Descriptors<'_>) -> Result<Process, Error> {
    start(keeper::execute, spec, descriptors)
}

/// Runs a program to its end, for a command in a terminal. The program is in a session of its
/// own, so the signals that reach this process are passed on to it. `attend` may start a thread.
pub fn run_in_foreground(
    spec: &Spec,
    descriptors: Descriptors<'_>,
    attend: impl FnOnce(Channel) -> io::Result<()>,
) -> Result<Exit, Error> {
    use Signal as S;
    let signals = SignalQueue::open(&PASSED_ON).map_err(Error::StartKeeper)?;
    let mut process = start(keeper::fork_or_execute, spec, descriptors)?;
    process.take_channel().map(attend).transpose().map_err(Error::StartKeeper)?;
    loop {
        let mut ready = [process.lifeline.0.as_fd(), signals.as_fd()]
            .map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN));
        if poll(&mut ready, None).is_ok() && !ready[0].revents().is_empty() {
            return process.wait();
        }
        match signals.next() {
            Some(S::TSTP) => {
                process.lifeline.signal(S::STOP);
                let _ = kill_process(getpid(), S::STOP);
                process.lifeline.signal(S::CONT);
            }
            Some(signal) => process.lifeline.signal(signal),
            None => {}
        }
    }
}

fn start(
    start_keeper: fn(UnixStream) -> io::Result<Pid>,
    spec: &Spec,
    descriptors: Descriptors<'_>,
) -> Result<Process, Error> {
    let (lifeline, keepers_end) = UnixStream::pair().map_err(Error::StartKeeper)?;
    let keeper = start_keeper(keepers_end).map_err(Error::StartKeeper)?;
    let lifeline = KillHandle(Arc::new(lifeline));
    let mut process = Process { lifeline, keeper, support: Support::NONE, channel: None };

    let needs_channel = spec.confinement.as_ref().is_some_and(Confinement::needs_channel);
    let (channel, keepers_channel) =
        needs_channel.then(UnixStream::pair).transpose().map_err(Error::StartKeeper)?.unzip();
    process.channel = channel.map(Channel);
    let mut passed = descriptors.stdio.to_vec();
    passed.extend(descriptors.executable);
    passed.extend(keepers_channel.as_ref().map(AsFd::as_fd));
    wire::send(&process.lifeline.0, spec, &passed).map_err(Error::KeeperLost)?;
    match process.next_event()? {
        Event::Started(support) => process.support = support,
        Event::Failed(failure) => return Err(failure.into()),
        Event::Ended(_) => return Err(out_of_order()),
    }
    Ok(process)
}

impl Process {
    /// The kernel features that this launch really used.
    pub fn support(&self) -> Support {
        self.support
    }

    /// A relayed or observed program waits until this is served or dropped.
    pub fn take_channel(&mut self) -> Option<Channel> {
        self.channel.take()
    }

    pub fn kill_handle(&self) -> KillHandle {
        self.lifeline.clone()
    }

    /// Waits until the program has ended and nothing is left of its tree.
    pub fn wait(self) -> Result<Exit, Error> {
        match self.next_event()? {
            Event::Ended(exit) => Ok(exit),
            Event::Started(_) | Event::Failed(_) => Err(out_of_order()),
        }
    }

    /// Whether [`Self::wait`] would return at once, after waiting up to `milliseconds` for that.
    pub fn has_ended_within(&self, milliseconds: u16) -> bool {
        let timeout = Timespec {
            tv_sec: (milliseconds / 1000).into(),
            tv_nsec: i64::from(milliseconds % 1000) * 1_000_000,
        };
        poll(&mut [PollFd::new(&*self.lifeline.0, PollFlags::IN)], Some(&timeout)) == Ok(1)
    }

    fn next_event(&self) -> Result<Event, Error> {
        Ok(wire::receive(&self.lifeline.0).map_err(Error::KeeperLost)?.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.lifeline.kill();
        let _ = retry_on_intr(|| waitpid(Some(self.keeper), WaitOptions::empty()));
    }
}

fn out_of_order() -> Error {
    Error::KeeperLost(io::Error::other("its messages came out of order"))
}
