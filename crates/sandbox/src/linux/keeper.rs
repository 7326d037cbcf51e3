//! The keeper: parent of the program, subreaper of its tree and supervisor of its filter.
//! Its standard input is the lifeline. When that closes, for any reason, the tree ends.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, getpid, kill_process_group, set_child_subreaper, setsid};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::bubblewrap::{self, View};
use super::child::{self, Confined, Files, Started};
use super::files::FileRules;
use super::signals::{self, SignalQueue};
use super::supervisor::{Owner, Supervisor};
use super::{checked, support, tree};
use crate::error::{During, Failure, Step};
use crate::wire::{self, Event};
use crate::{Backend, Confinement, Exit, Spec, remove_tree};

const KEEPER_NAME: &str = "stockade-keeper";

/// Never returns in a process that [`crate::spawn`] started. Call it before any thread exists.
pub fn become_keeper_if_asked() {
    if std::env::args_os().next().is_some_and(|name| name == KEEPER_NAME) {
        std::process::exit(i32::from(keep().is_err()));
    }
    if std::env::args_os().nth(1).is_some_and(|word| word == bubblewrap::INSIDE)
        && getpid().is_init()
    {
        std::process::exit(child::finish_inside().unwrap_or(127));
    }
}

/// Executing afresh costs the same however large the owner is, and is safe among threads.
pub(crate) fn execute(lifeline: UnixStream) -> io::Result<Pid> {
    // This path stays right when the binary is upgraded under a running gateway.
    let mut command = Command::new("/proc/self/exe");
    Ok(Pid::from_child(
        &command.arg0(KEEPER_NAME).env_clear().stdin(OwnedFd::from(lifeline)).spawn()?,
    ))
}

/// A small process with one thread saves a millisecond by forking instead.
pub(crate) fn fork_or_execute(lifeline: UnixStream) -> io::Result<Pid> {
    // That folder has two links of its own, and one for each thread.
    if !rustix::fs::stat("/proc/self/task").is_ok_and(|threads| threads.st_nlink == 3) {
        return execute(lifeline);
    }
    // SAFETY: this is the only thread, so no lock is held and the child may run any code.
    if let Some(keeper) = Pid::from_raw(checked(unsafe { libc::fork() })? as i32) {
        return Ok(keeper);
    }
    let kept = rustix::stdio::dup2_stdin(&lifeline).map_err(Into::into).and_then(|()| keep());
    // SAFETY: `_exit` runs none of the owner's destructors a second time.
    unsafe { libc::_exit(i32::from(kept.is_err())) }
}

fn keep() -> io::Result<()> {
    // SAFETY: both callers exit afterwards, so no value that owns one of these is used again.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) })?;
    let lifeline = UnixStream::from(rustix::stdio::stdin().try_clone_to_owned()?);
    // Holding the owner's output open would keep its reader from seeing the end.
    rustix::stdio::dup2_stdout(&lifeline)?;
    rustix::stdio::dup2_stderr(&lifeline)?;

    let (spec, mut descriptors) = wire::receive::<Spec>(&lifeline)?;
    let needs_channel = spec.confinement.as_ref().is_some_and(Confinement::needs_channel);
    let channel = descriptors.pop_if(|_| needs_channel);
    let owner =
        channel.map(|channel| Owner { channel: channel.into(), lifeline: lifeline.as_fd() });
    let last = match start(&spec, descriptors) {
        Ok((started, signals)) => {
            // If the owner is gone already, `watch` sees that at once.
            let _ = wire::send(&lifeline, &Event::Started(started.support), &[]);
            let program = started.pid;
            let exit = watch(&spec, started, owner, &lifeline, &signals);
            tree::end(program);
            Event::Ended(exit)
        }
        Err(failure) => Event::Failed(failure),
    };
    for folder in &spec.remove_after {
        let _ = remove_tree(Path::new(folder));
    }
    wire::send(&lifeline, &last, &[])
}

fn start(spec: &Spec, descriptors: Vec<OwnedFd>) -> Result<(Started, SignalQueue), Failure> {
    let _ = rustix::thread::set_name(c"stockade-keeper");
    // Its own session keeps the terminal's signals, and a kill of the owner's group, away.
    setsid().during(Step::Prepare)?;
    set_child_subreaper(Some(getpid())).during(Step::Prepare)?;
    signals::restore_default(Signal::CHILD);
    let queued = [Signal::CHILD, Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT];
    let signals = SignalQueue::open(&queued).during(Step::Prepare)?;

    let Some(confinement) = &spec.confinement else {
        return Ok((child::start(spec, None, descriptors)?, signals));
    };
    // The keeper drops them too: it acts for the program, with no more authority than it.
    let drop_them = || drop_capabilities().during(Step::DropCapabilities);
    let support = support::unprobed(confinement.landlock_abi_at_most);
    let start = |files, descriptors| {
        child::start(spec, Some(Confined { confinement, support, files }), descriptors)
    };
    let started = match support.backend {
        Backend::Landlock => {
            drop_them()?;
            start(Files::Rules(FileRules::build(confinement, support.landlock_abi)?), descriptors)?
        }
        // Root needs them to make the namespaces.
        Backend::Bubblewrap => {
            let started = bubblewrap::with_retries(|| {
                let copies: io::Result<_> = descriptors.iter().map(OwnedFd::try_clone).collect();
                start(Files::View(View::build(confinement)?), copies.during(Step::Prepare)?)
            })?;
            drop_them().inspect_err(|_| tree::end(started.pid))?;
            started
        }
        _ => return Err(Failure::new(Step::Seccomp, io::ErrorKind::Unsupported)),
    };
    Ok((started, signals))
}

/// With `no_new_privs`, even root's `execve` cannot bring a capability back.
pub(super) fn drop_capabilities() -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    if rustix::thread::capabilities(None)?.effective.contains(CapabilitySet::SETPCAP) {
        for bit in 0..64 {
            let capability = CapabilitySet::from_bits_retain(1 << bit);
            if rustix::thread::remove_capability_from_bounding_set(capability).is_err() {
                break;
            }
        }
    }
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

/// Serves the tree until the program ends or must be ended.
fn watch(
    spec: &Spec,
    started: Started,
    owner: Option<Owner<'_>>,
    lifeline: &UnixStream,
    signals: &SignalQueue,
) -> Exit {
    let killed = Exit::Signal(Signal::KILL.as_raw());
    let Started { pid, listener, own_proc: _held, support } = started;
    let mut supervisor = listener.zip(spec.confinement.as_ref()).map(|(listener, confinement)| {
        Supervisor::new(listener, confinement, support.backend, owner)
    });
    loop {
        let mut ready: Vec<_> = [lifeline.as_fd(), signals.as_fd()]
            .into_iter()
            .chain(supervisor.as_ref().map(AsFd::as_fd))
            .map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN))
            .collect();
        if rustix::io::retry_on_intr(|| poll(&mut ready, None)).is_err() {
            return killed;
        }
        let events = |index: usize| ready.get(index).map_or(PollFlags::empty(), PollFd::revents);
        let (from_owner, from_filter) = (events(0), events(2));

        while let Some(signal) = signals.next() {
            if signal != Signal::CHILD {
                return killed;
            }
            if let Some(exit) = tree::reap(pid) {
                return exit;
            }
        }
        if !from_owner.is_empty() && !pass_on_signal(lifeline, pid) {
            return killed;
        }
        match &mut supervisor {
            Some(supervisor) if from_filter.contains(PollFlags::IN) => supervisor.answer_one(),
            // The last filtered process is exiting.
            Some(_) if !from_filter.is_empty() => supervisor = None,
            _ => {}
        }
    }
}

/// Each byte on the lifeline is a signal for the program. False once the lifeline has closed.
fn pass_on_signal(lifeline: &UnixStream, program: Pid) -> bool {
    let mut number = [0];
    if rustix::io::read(lifeline, &mut number) != Ok(1) {
        return false;
    }
    if let Some(signal) = Signal::from_named_raw(number[0].into()) {
        let _ = kill_process_group(program, signal);
    }
    true
}
