//! The keeper's event loop, which runs for as long as the program does.

use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal};

use super::limits::Watchdog;
use super::signals::SignalQueue;
use super::supervisor::Supervisor;
use super::tree;
use crate::Exit;
use crate::lifeline::{LifelineState, deliver_next_signal};

/// The outcome of a program that is still running when the loop ends, and is about to be killed.
pub(super) const KILLED: Exit = Exit::Signal(libc::SIGKILL);

pub(super) struct EventLoop<'a, 'b> {
    pub(super) program: Pid,
    pub(super) lifeline: &'a UnixStream,
    pub(super) signals: &'a SignalQueue,
    /// `None` if the program has no seccomp listener.
    pub(super) supervisor: Option<Supervisor<'b>>,
    pub(super) watchdog: Option<&'a mut Watchdog>,
}

/// What `poll` reported.
struct Events {
    lifeline: PollFlags,
    signals: PollFlags,
    listener: PollFlags,
}

impl EventLoop<'_, '_> {
    /// Serves the tree until the program ends or has to be ended. The caller then kills the tree.
    pub(super) fn run(mut self) -> Exit {
        loop {
            let Ok(events) = self.wait_for_events() else { return KILLED };
            if !events.signals.is_empty()
                && let Some(exit) = self.handle_signals()
            {
                return exit;
            }
            if !events.lifeline.is_empty()
                && deliver_next_signal(self.lifeline, self.program) == LifelineState::Closed
            {
                return KILLED;
            }
            if self.watchdog.as_deref_mut().is_some_and(Watchdog::finds_excess) {
                return KILLED;
            }
            if events.listener.contains(PollFlags::IN) {
                if let Some(supervisor) = &mut self.supervisor {
                    supervisor.answer_next();
                }
            } else if !events.listener.is_empty() {
                // The listener has hung up, because the last filtered process is exiting.
                self.supervisor = None;
            }
        }
    }

    /// Returns the program's outcome, if the queued signals end the loop.
    fn handle_signals(&self) -> Option<Exit> {
        while let Some(signal) = self.signals.next() {
            // Every other queued signal asks the keeper to end.
            if signal != Signal::CHILD {
                return Some(KILLED);
            }
            if let Some(exit) = tree::reap_finished(self.program) {
                return Some(exit);
            }
        }
        None
    }

    /// Blocks until the lifeline, the signal queue or the listener has an event, or until the
    /// watchdog is due.
    fn wait_for_events(&self) -> rustix::io::Result<Events> {
        let mut polled = Vec::with_capacity(3);
        polled.push(PollFd::new(self.lifeline, PollFlags::IN));
        polled.push(PollFd::new(self.signals, PollFlags::IN));
        if let Some(supervisor) = &self.supervisor {
            polled.push(PollFd::new(supervisor, PollFlags::IN));
        }
        let wait = self.watchdog.as_deref().map(Watchdog::time_to_next_sample);
        let timeout = wait.and_then(|wait| Timespec::try_from(wait).ok());
        retry_on_intr(|| poll(&mut polled, timeout.as_ref()))?;
        Ok(Events {
            lifeline: polled[0].revents(),
            signals: polled[1].revents(),
            listener: polled.get(2).map_or(PollFlags::empty(), PollFd::revents),
        })
    }
}
