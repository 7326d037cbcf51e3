//! One launch, from the start of its program to the end of its tree.

use std::borrow::Cow;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::process::Signal;

use super::bubblewrap_mounts::Mounts;
use super::child::{self, Child};
use super::duties::Duties;
use super::event_loop::EventLoop;
use super::limits::{self, Watchdog};
use super::namespaces::Inside;
use super::privileges::drop_capabilities;
use super::program::{FileRestriction, Sandbox};
use super::ruleset::LandlockRuleset;
use super::signals::{self, SignalQueue};
use super::supervisor::{Owner, Supervisor};
use super::tree;
use crate::error::{During, Failure, Step};
use crate::layout::Layout;
use crate::lifeline::Event;
use crate::{Backend, Confinement, Spec, Support, wire};

const MAX_BUBBLEWRAP_ATTEMPTS: usize = 8;

/// What the owner has handed to the keeper.
pub(super) struct Launch<'a> {
    pub(super) spec: &'a Spec,
    /// The three standard streams, and then the executable if there is one.
    pub(super) descriptors: Vec<OwnedFd>,
    pub(super) channel: Option<OwnedFd>,
    pub(super) lifeline: &'a UnixStream,
    pub(super) signals: &'a SignalQueue,
}

/// Queues the signals that a keeper handles.
pub(super) fn open_signal_queue() -> io::Result<SignalQueue> {
    signals::restore_default(Signal::CHILD);
    SignalQueue::open(&[Signal::CHILD, Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT])
}

impl<'a> Launch<'a> {
    /// `descriptors` are in the order in which the owner sends them.
    pub(super) fn new(
        spec: &'a Spec,
        mut descriptors: Vec<OwnedFd>,
        lifeline: &'a UnixStream,
        signals: &'a SignalQueue,
    ) -> Self {
        let channel = if spec.needs_channel() { descriptors.pop() } else { None };
        Self { spec, descriptors, channel, lifeline, signals }
    }

    /// Closes this process's copies of what another process now uses.
    pub(super) fn close_descriptors(&mut self) {
        self.descriptors.clear();
        self.channel = None;
    }

    /// Starts the program, supervises its tree and ends it. Returns the last event for the owner.
    pub(super) fn run(&mut self, inside: Option<&Inside>) -> Event {
        let result = match &self.spec.confinement {
            Some(confinement) => self.run_confined(confinement, inside),
            None => self.run_unconfined(),
        };
        result.unwrap_or_else(Event::Failed)
    }

    fn run_unconfined(&mut self) -> Result<Event, Failure> {
        let child = child::start(self.spec, None, std::mem::take(&mut self.descriptors))?;
        self.announce(&child, None);
        Ok(self.finish(&child, None, None))
    }

    fn run_confined(
        &mut self,
        confinement: &Confinement,
        inside: Option<&Inside>,
    ) -> Result<Event, Failure> {
        let (confinement, support, layout) = match inside {
            Some(inside) => (Cow::Borrowed(confinement), inside.support, inside.layout),
            None => {
                let support = Support::of_kernel(confinement.max_landlock_abi);
                (confinement.split_around_protected(), support, Layout::default())
            }
        };
        let duties = Duties::new(&confinement, support, layout);
        let watchdog = Watchdog::if_needed(&confinement, support, self.descriptors.get(2));
        let descriptors = std::mem::take(&mut self.descriptors);
        let mut child = start_confined(self.spec, &confinement, duties, descriptors)?;
        self.announce(&child, inside);

        // Without a listener the keeper will have no requests, and the channel closes here.
        let owner =
            self.channel.take().map(|channel| Owner::new(channel.into(), self.lifeline.as_fd()));
        let supervisor = child
            .listener
            .take()
            .map(|listener| Supervisor::start(listener, &confinement, duties, owner, inside));
        Ok(self.finish(&child, supervisor, watchdog))
    }

    fn announce(&self, child: &Child, inside: Option<&Inside>) {
        let services = inside.and_then(|inside| inside.services.as_ref());
        let sockets = services.map(|services| services.descriptors().to_vec()).unwrap_or_default();
        // If the owner is gone already, the event loop finds the lifeline closed.
        let _ = wire::send(self.lifeline, &Event::Started(child.support), &sockets);
    }

    fn finish(
        &self,
        child: &Child,
        supervisor: Option<Supervisor<'_>>,
        mut watchdog: Option<Watchdog>,
    ) -> Event {
        let Self { lifeline, signals, .. } = self;
        let exit = EventLoop {
            program: child.pid,
            lifeline,
            signals,
            supervisor,
            watchdog: watchdog.as_mut(),
        }
        .run();
        tree::kill_all(child.pid);
        if let Some(watchdog) = watchdog {
            watchdog.report();
        }
        Event::Ended(exit)
    }
}

/// Starts the program in its sandbox. The keeper drops its capabilities too, because the keeper
/// acts for the program and must have no more authority than the program has.
fn start_confined(
    spec: &Spec,
    confinement: &Confinement,
    duties: Duties,
    descriptors: Vec<OwnedFd>,
) -> Result<Child, Failure> {
    let max_user_tasks = limits::max_user_tasks(confinement, duties.support);
    let sandbox = |files| Sandbox { confinement, duties, files, max_user_tasks };
    match duties.support.backend {
        Backend::Landlock => {
            drop_capabilities().during(Step::DropCapabilities)?;
            let (ruleset, handles) = LandlockRuleset::build(confinement, &duties)?;
            let files = FileRestriction::Landlock(ruleset);
            let mut child = child::start(spec, Some(sandbox(files)), descriptors)?;
            child.held_open.extend(handles);
            Ok(child)
        }
        Backend::Bubblewrap => {
            // Root needs its capabilities to make the namespaces, so the program starts first.
            let child = retry_bubblewrap(|| {
                let copies: io::Result<_> = descriptors.iter().map(OwnedFd::try_clone).collect();
                let files = FileRestriction::Bubblewrap(Mounts::plan(confinement)?);
                child::start(spec, Some(sandbox(files)), copies.during(Step::Prepare)?)
            })?;
            if let Err(error) = drop_capabilities() {
                tree::kill_all(child.pid);
                return Err(Failure::new(Step::DropCapabilities, error));
            }
            Ok(child)
        }
        Backend::None | Backend::Seatbelt => {
            Err(Failure::new(Step::Seccomp, io::ErrorKind::Unsupported))
        }
    }
}

/// Tries again if `bwrap` itself fails.
///
/// `bwrap` gives up when a path vanishes between being opened and being mounted, which happens in
/// a split folder whose entries come and go. The program has not run at that point, so another
/// attempt is safe.
fn retry_bubblewrap(attempt: impl Fn() -> Result<Child, Failure>) -> Result<Child, Failure> {
    for _ in 1..MAX_BUBBLEWRAP_ATTEMPTS {
        match attempt() {
            Err(failure) if failure.step == Step::Bubblewrap => {}
            result => return result,
        }
    }
    attempt()
}
