//! The outer keeper, which starts the inner keeper and waits for it.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::host::InnerMessage;
use super::inner::{self, UserNamespace};
use super::{by_bubblewrap, streams};
use crate::layout::{Layout, can_bubblewrap_protect, needs_moves_between_grants};
use crate::lifeline::Event;
use crate::linux::event_loop::KILLED;
use crate::linux::launch::Launch;
use crate::linux::privileges::drop_capabilities;
use crate::linux::seccomp;
use crate::linux::signals::SignalQueue;
use crate::{Backend, Confinement, Namespaces, Support, wire};

/// An inner keeper, or the `bwrap` around one. Dropping the value kills and reaps the process.
pub(super) struct InnerKeeper {
    pub(super) pid: Pid,
    pub(super) socket: UnixStream,
}

/// Runs a launch in namespaces, and returns its last event. Returns `None`, and leaves the launch
/// as it was, if it is to have no namespaces or if this machine allows none.
pub(in crate::linux) fn run(launch: &mut Launch<'_>) -> Option<Event> {
    let confinement = launch.spec.confinement.as_ref()?;
    let mut support = Support::of_kernel(confinement.max_landlock_abi);
    if support.backend != Backend::Landlock {
        return None;
    }
    // Only in this case does the layout depend on the listener, which takes time to confirm.
    if needs_moves_between_grants(confinement) {
        support.listener = seccomp::can_create_listener();
    }
    let inner_keeper = start_own(launch, confinement, support)
        .or_else(|| start_in_bubblewrap(launch, confinement, support))?;

    launch.close_descriptors();
    // The tree is confined whether or not this process keeps its capabilities.
    let _ = drop_capabilities();
    Some(inner_keeper.serve(launch.signals).unwrap_or(Event::Ended(KILLED)))
}

fn start_own(
    launch: &mut Launch<'_>,
    confinement: &Confinement,
    support: Support,
) -> Option<InnerKeeper> {
    if !confinement.namespaces.allows(Namespaces::Stockade) {
        return None;
    }
    let support = Support { namespaces: Namespaces::Stockade, ..support };
    let mut layout = Layout::new(confinement, support);
    if streams::has_file_to_read(&launch.descriptors) {
        layout.is_host_read_only = false;
    }
    UserNamespace::choices().iter().find_map(|&user_namespace| {
        inner::start(launch, confinement, support, layout, user_namespace).ok()?.if_entered()
    })
}

fn start_in_bubblewrap(
    launch: &Launch<'_>,
    confinement: &Confinement,
    support: Support,
) -> Option<InnerKeeper> {
    if !confinement.namespaces.allows(Namespaces::Bubblewrap)
        || !can_bubblewrap_protect(confinement)
    {
        return None;
    }
    let support = Support { namespaces: Namespaces::Bubblewrap, ..support };
    by_bubblewrap::start(launch, confinement, support).ok()?.if_entered()
}

impl InnerKeeper {
    fn if_entered(self) -> Option<Self> {
        match wire::receive(&self.socket) {
            Ok((InnerMessage::Entered, _)) => Some(self),
            _ => None,
        }
    }

    /// Answers the inner keeper until it has finished. Fails if it dies, or has to be killed.
    fn serve(self, signals: &SignalQueue) -> io::Result<Event> {
        loop {
            let mut polled =
                [PollFd::new(&self.socket, PollFlags::IN), PollFd::new(signals, PollFlags::IN)];
            retry_on_intr(|| poll(&mut polled, None))?;
            while let Some(signal) = signals.next() {
                // Every other queued signal asks the keeper to end.
                if signal != Signal::CHILD {
                    return Err(io::ErrorKind::Interrupted.into());
                }
            }
            if polled[0].revents().is_empty() {
                continue;
            }
            match wire::receive(&self.socket)?.0 {
                InnerMessage::Listen(port) => self.open_port(port)?,
                InnerMessage::Finished(event) => return Ok(event),
                InnerMessage::Entered => {}
            }
        }
    }

    fn open_port(&self, port: u16) -> io::Result<()> {
        let mut listeners = match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            Ok(listener) => vec![listener],
            Err(error) => {
                let errno = error.raw_os_error().unwrap_or(libc::EADDRNOTAVAIL);
                return wire::send(&self.socket, &errno, &[]);
            }
        };
        // The host may have no IPv6.
        if let Ok(listener) = TcpListener::bind((Ipv6Addr::LOCALHOST, port)) {
            listeners.push(listener);
        }
        let sockets: Vec<_> = listeners.iter().map(AsFd::as_fd).collect();
        wire::send(&self.socket, &0, &sockets)
    }
}

impl Drop for InnerKeeper {
    fn drop(&mut self) {
        // The process has usually exited already.
        let _ = kill_process(self.pid, Signal::KILL);
        let _ = retry_on_intr(|| waitpid(Some(self.pid), WaitOptions::empty()));
    }
}
