//! The keeper's event loop, which runs for as long as the program does.

use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::Signal;

use super::child::Child;
use super::signals::SignalQueue;
use super::supervisor::{Listener, Owner, Supervisor};
use super::tree;
use crate::lifeline::{LifelineState, deliver_next_signal};
use crate::{Backend, Exit, Spec};

/// The outcome of a program that is still running when the loop ends, and is about to be killed.
const KILLED: Exit = Exit::Signal(libc::SIGKILL);

/// What `poll` reported.
struct Events {
    lifeline: PollFlags,
    listener: PollFlags,
}

/// Serves the tree until the program ends or has to be ended. The caller then kills the tree.
pub(super) fn watch(
    spec: &Spec,
    child: Child,
    owner: Option<Owner<'_>>,
    lifeline: &UnixStream,
    signals: &SignalQueue,
) -> Exit {
    let _held_open = child.proc_folder;
    let mut supervisor = start_supervisor(spec, child.listener, child.support.backend, owner);
    loop {
        let Ok(events) = wait_for_events(lifeline, signals, supervisor.as_ref()) else {
            return KILLED;
        };
        while let Some(signal) = signals.next() {
            // Every other queued signal asks the keeper to end.
            if signal != Signal::CHILD {
                return KILLED;
            }
            if let Some(exit) = tree::reap_finished(child.pid) {
                return exit;
            }
        }
        if !events.lifeline.is_empty() {
            let state = deliver_next_signal(lifeline, child.pid);
            if state == LifelineState::Closed {
                return KILLED;
            }
        }
        if events.listener.contains(PollFlags::IN) {
            if let Some(supervisor) = &mut supervisor {
                supervisor.answer_next();
            }
        } else if !events.listener.is_empty() {
            // The listener has hung up, because the last filtered process is exiting.
            supervisor = None;
        }
    }
}

/// Returns a supervisor if the program has a seccomp listener. Otherwise the keeper will have no
/// requests, and dropping `owner` here closes the channel.
fn start_supervisor<'a>(
    spec: &'a Spec,
    listener: Option<Listener>,
    backend: Backend,
    owner: Option<Owner<'a>>,
) -> Option<Supervisor<'a>> {
    let listener = listener?;
    let confinement = spec.confinement.as_ref()?;
    Some(Supervisor::start(listener, confinement, backend, owner))
}

/// Blocks until the lifeline, the signal queue or the listener has an event.
fn wait_for_events(
    lifeline: &UnixStream,
    signals: &SignalQueue,
    supervisor: Option<&Supervisor<'_>>,
) -> rustix::io::Result<Events> {
    let mut polled = Vec::with_capacity(3);
    polled.push(PollFd::new(lifeline, PollFlags::IN));
    polled.push(PollFd::new(signals, PollFlags::IN));
    if let Some(supervisor) = supervisor {
        polled.push(PollFd::new(supervisor, PollFlags::IN));
    }
    retry_on_intr(|| poll(&mut polled, None))?;
    Ok(Events {
        lifeline: polled[0].revents(),
        listener: polled.get(2).map_or(PollFlags::empty(), PollFd::revents),
    })
}
