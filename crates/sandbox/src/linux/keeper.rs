//! The keeper, which is the program's parent, the subreaper of the tree and the supervisor of the
//! seccomp filter. The keeper's standard input is the lifeline. When the lifeline closes, for any
//! reason, the keeper ends the tree.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, getpid, set_child_subreaper, setsid};

use super::descriptors::close_range;
use super::launch::{self, Launch};
use super::signals::SignalQueue;
use super::{bubblewrap, namespaces, procfs, program};
use crate::error::{Failure, Step};
use crate::lifeline::Event;
use crate::syscall::checked;
use crate::{Spec, remove_tree, wire};

pub(super) const KEEPER_NAME: &str = "stockade-keeper";

/// Does a keeper's work and exits, if [`crate::spawn`] started this process. Otherwise the
/// function returns at once. Call it before any thread exists.
pub fn become_keeper_if_asked() {
    let mut arguments = std::env::args_os();
    if arguments.next().is_some_and(|name| name == KEEPER_NAME) {
        std::process::exit(exit_status(run()));
    }
    let Some(flag) = arguments.next() else { return };
    if flag == bubblewrap::INSIDE_FLAG && getpid().is_init() {
        program::become_program_inside_bubblewrap();
    }
    if flag == namespaces::INNER_KEEPER_FLAG && getpid().is_init() {
        std::process::exit(exit_status(namespaces::become_inner_keeper()));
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

    let (spec, descriptors) = wire::receive::<Spec>(&lifeline)?;
    let last_event = match prepare_keeper() {
        Ok(signals) => {
            let mut launch = Launch::new(&spec, descriptors, &lifeline, &signals);
            namespaces::run(&mut launch).unwrap_or_else(|| launch.run(None))
        }
        Err(error) => Event::Failed(Failure::new(Step::Prepare, error)),
    };
    for folder in &spec.remove_after {
        // A folder that cannot be deleted does not change the program's outcome.
        let _ = remove_tree(Path::new(folder));
    }
    wire::send(&lifeline, &last_event, &[])
}

/// Makes this process fit to supervise a tree, and returns the queue of the process's signals.
fn prepare_keeper() -> io::Result<SignalQueue> {
    // By this name a person, and `is_inside_a_tree`, know a keeper.
    let _ = rustix::thread::set_name(c"stockade-keeper");
    // In a new session, the keeper gets neither the terminal's signals nor a kill that is sent to
    // the owner's process group.
    setsid()?;
    set_child_subreaper(Some(getpid()))?;
    launch::open_signal_queue()
}
