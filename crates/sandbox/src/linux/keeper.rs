//! The keeper, which is the program's parent, the subreaper of the tree and the supervisor of the
//! seccomp filter. The keeper's standard input is the lifeline. When the lifeline closes, for any
//! reason, the keeper ends the tree.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, getpid, set_child_subreaper, setsid};

use super::child::{self, Child};
use super::descriptors::close_range;
use super::mounts::Mounts;
use super::privileges::drop_capabilities;
use super::program::{self, FileRestriction, Sandbox};
use super::ruleset::LandlockRuleset;
use super::signals::{self, SignalQueue};
use super::supervisor::Owner;
use super::watch::watch;
use super::{bubblewrap, procfs, tree};
use crate::error::{During, Failure, Step};
use crate::lifeline::Event;
use crate::syscall::checked;
use crate::{Backend, Confinement, Spec, Support, remove_tree, wire};

const KEEPER_NAME: &str = "stockade-keeper";
const MAX_BUBBLEWRAP_ATTEMPTS: usize = 8;

/// Does a keeper's work and exits, if [`crate::spawn`] started this process. Otherwise the
/// function returns at once. Call it before any thread exists.
pub fn become_keeper_if_asked() {
    let mut arguments = std::env::args_os();
    if arguments.next().is_some_and(|name| name == KEEPER_NAME) {
        std::process::exit(exit_status(run()));
    }
    if arguments.next().is_some_and(|flag| flag == bubblewrap::INSIDE_FLAG) && getpid().is_init() {
        program::become_program_inside_bubblewrap();
    }
}

/// Starts a keeper by executing this binary again. Unlike a fork, a new execution is safe when the
/// owner has threads, and costs the same however large the owner is.
pub(crate) fn spawn(lifeline: UnixStream) -> io::Result<Pid> {
    // This path leads to the running binary even after an upgrade has replaced the binary's file.
    let keeper = Command::new("/proc/self/exe")
        .arg0(KEEPER_NAME)
        .env_clear()
        .stdin(OwnedFd::from(lifeline))
        .spawn()?;
    Ok(Pid::from_child(&keeper))
}

/// Starts a keeper by forking if this process has only one thread, and otherwise by [`spawn`].
/// A fork saves a small process about a millisecond.
pub(crate) fn fork_or_spawn(lifeline: UnixStream) -> io::Result<Pid> {
    if !procfs::is_single_threaded() {
        return spawn(lifeline);
    }
    // SAFETY: this is the only thread, so no lock is held and the child may run any code.
    let forked = checked(unsafe { libc::fork() })?;
    if let Some(keeper) = Pid::from_raw(forked as i32) {
        return Ok(keeper);
    }
    let result = match rustix::stdio::dup2_stdin(&lifeline) {
        Ok(()) => run(),
        Err(errno) => Err(errno.into()),
    };
    // SAFETY: `_exit` has no preconditions. Unlike `exit`, `_exit` runs none of the cleanup that
    // this process copied from the owner.
    unsafe { libc::_exit(exit_status(result)) }
}

fn exit_status(result: io::Result<()>) -> i32 {
    if result.is_ok() { 0 } else { 1 }
}

/// Does all of a keeper's work. The process must exit afterwards, because this function closes
/// every inherited descriptor.
fn run() -> io::Result<()> {
    // SAFETY: both callers exit afterwards, without using or dropping a value that owns one of
    // these descriptors.
    unsafe { close_range(3, u32::MAX) }?;
    let lifeline = UnixStream::from(rustix::stdio::stdin().try_clone_to_owned()?);
    // If the keeper held the owner's output open, the reader of that output would not see its end.
    rustix::stdio::dup2_stdout(&lifeline)?;
    rustix::stdio::dup2_stderr(&lifeline)?;

    let (spec, mut descriptors) = wire::receive::<Spec>(&lifeline)?;
    let channel = if spec.needs_channel() { descriptors.pop() } else { None };
    let owner = channel.map(|channel| Owner::new(channel.into(), lifeline.as_fd()));

    let last_event = match start(&spec, descriptors) {
        Ok((child, signals)) => {
            // If the owner is gone already, `watch` finds the lifeline closed.
            let _ = wire::send(&lifeline, &Event::Started(child.support), &[]);
            let program = child.pid;
            let exit = watch(&spec, child, owner, &lifeline, &signals);
            tree::kill_all(program);
            Event::Ended(exit)
        }
        Err(failure) => Event::Failed(failure),
    };
    for folder in &spec.remove_after {
        // A folder that cannot be deleted does not change the program's outcome.
        let _ = remove_tree(Path::new(folder));
    }
    wire::send(&lifeline, &last_event, &[])
}

fn start(spec: &Spec, descriptors: Vec<OwnedFd>) -> Result<(Child, SignalQueue), Failure> {
    let signals = prepare_keeper().during(Step::Prepare)?;
    let child = match &spec.confinement {
        Some(confinement) => start_confined(spec, confinement, descriptors)?,
        None => child::start(spec, None, descriptors)?,
    };
    Ok((child, signals))
}

/// Makes this process fit to supervise a tree, and returns the queue of the process's signals.
fn prepare_keeper() -> io::Result<SignalQueue> {
    // The name only helps a person who lists processes.
    let _ = rustix::thread::set_name(c"stockade-keeper");
    // In a new session, the keeper gets neither the terminal's signals nor a kill that is sent to
    // the owner's process group.
    setsid()?;
    set_child_subreaper(Some(getpid()))?;
    signals::restore_default(Signal::CHILD);
    SignalQueue::open(&[Signal::CHILD, Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT])
}

/// Starts the program in its sandbox. The keeper drops its capabilities too, because the keeper
/// acts for the program and must have no more authority than the program has.
fn start_confined(
    spec: &Spec,
    confinement: &Confinement,
    descriptors: Vec<OwnedFd>,
) -> Result<Child, Failure> {
    let support = Support::of_kernel(confinement.max_landlock_abi);
    match support.backend {
        Backend::Landlock => {
            drop_capabilities().during(Step::DropCapabilities)?;
            let ruleset = LandlockRuleset::build(confinement, support.landlock_abi)?;
            let files = FileRestriction::Landlock(ruleset);
            child::start(spec, Some(Sandbox { confinement, support, files }), descriptors)
        }
        Backend::Bubblewrap => {
            // Root needs its capabilities to make the namespaces, so the program starts first.
            let child = start_in_bubblewrap(spec, confinement, support, &descriptors)?;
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

/// Starts the program under `bwrap`, and tries again if `bwrap` itself fails.
///
/// `bwrap` gives up when a path vanishes between being opened and being mounted, which happens in
/// a split folder whose entries come and go. The program has not run at that point, so another
/// attempt is safe.
fn start_in_bubblewrap(
    spec: &Spec,
    confinement: &Confinement,
    support: Support,
    descriptors: &[OwnedFd],
) -> Result<Child, Failure> {
    let attempt = || {
        let copies: io::Result<_> = descriptors.iter().map(OwnedFd::try_clone).collect();
        let files = FileRestriction::Bubblewrap(Mounts::plan(confinement)?);
        let sandbox = Sandbox { confinement, support, files };
        child::start(spec, Some(sandbox), copies.during(Step::Prepare)?)
    };
    for _ in 1..MAX_BUBBLEWRAP_ATTEMPTS {
        match attempt() {
            Err(failure) if failure.step == Step::Bubblewrap => {}
            result => return result,
        }
    }
    attempt()
}
