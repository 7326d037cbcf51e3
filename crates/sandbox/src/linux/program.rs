//! The child's side of a launch, from `fork` to `execve`: the child confines itself and becomes
//! the program.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::process::{
    Pid, Resource, Signal, WaitId, WaitIdOptions, chdir, getpid, getrlimit,
    set_parent_process_death_signal, setsid, waitid,
};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use serde::{Deserialize, Serialize};

use super::bubblewrap_mounts::Mounts;
use super::descriptors::{close_range, open_handle};
use super::duties::Duties;
use super::exec::ExecArguments;
use super::privileges::{drop_capabilities, lower_limit};
use super::ruleset::LandlockRuleset;
use super::{bubblewrap, limits, seccomp, signals, tree};
use crate::error::{Cause, During, Failure, Step};
use crate::layout::Layout;
use crate::lifeline::FORWARDED_SIGNALS;
use crate::syscall::checked;
use crate::{Backend, Confinement, Network, Spec, Support, descriptor_limit, wire};

/// The exit status of a child that could not become the program.
const FAILED_TO_START: i32 = 127;
const USUAL_STACK_BYTES: u64 = 8 << 20;

/// The sandbox that the child is to enter.
pub(super) struct Sandbox<'a> {
    pub(super) confinement: &'a Confinement,
    pub(super) duties: Duties,
    pub(super) files: FileRestriction,
    /// The program's RLIMIT_NPROC.
    pub(super) max_user_tasks: Option<u64>,
}

/// How the program's access to files is restricted.
pub(super) enum FileRestriction {
    Landlock(LandlockRuleset),
    /// The child has yet to execute `bwrap` with these mounts.
    Bubblewrap(Mounts),
    /// This process is inside `bwrap`, so the restriction is in place.
    InsideBubblewrap,
}

/// A message from the child to the keeper. A successful `execve` has no message, and shows as the
/// closing of the socket.
#[derive(Serialize, Deserialize)]
pub(super) enum ChildMessage {
    /// The child has forked, and the process with this id is to become the program.
    Forked(i32),
    /// The child is confined. The message carries the child's folder in `/proc`, and then the
    /// seccomp listener if there is one.
    Confined,
    Failed(Failure),
}

/// Turns the forked child into the program, or reports a failure to the keeper and exits.
///
/// `descriptors` holds the three standard streams, and then the executable if there is one.
pub(super) fn become_program(
    spec: &Spec,
    sandbox: Option<Sandbox<'_>>,
    descriptors: &[OwnedFd],
    keeper: &UnixStream,
) -> ! {
    let Err(failure) = prepare_and_execute(spec, sandbox, descriptors, keeper);
    // The send fails only if the keeper is gone, and then nobody is left to tell.
    let _ = wire::send(keeper, &ChildMessage::Failed(failure), &[]);
    // SAFETY: `_exit` has no preconditions. Unlike `exit`, `_exit` runs none of the cleanup that
    // this process copied from the keeper.
    unsafe { libc::_exit(FAILED_TO_START) }
}

fn prepare_and_execute(
    spec: &Spec,
    sandbox: Option<Sandbox<'_>>,
    descriptors: &[OwnedFd],
    keeper: &UnixStream,
) -> Result<Infallible, Failure> {
    let [stdin, stdout, stderr, ..] = descriptors else {
        return Err(Failure::new(Step::Prepare, ErrorKind::InvalidInput));
    };
    if sandbox.as_ref().is_some_and(|sandbox| sandbox.duties.layout.has_namespaces) {
        fork_below_a_parent(keeper).during(Step::Prepare)?;
    }
    // A new session has no controlling terminal, and its process group holds only this tree.
    setsid().during(Step::Prepare)?;
    set_parent_process_death_signal(Some(Signal::KILL)).during(Step::Prepare)?;
    dup2_stdin(stdin).during(Step::Prepare)?;
    dup2_stdout(stdout).during(Step::Prepare)?;
    dup2_stderr(stderr).during(Step::Prepare)?;

    if let Some(Sandbox { files: FileRestriction::Bubblewrap(mounts), .. }) = &sandbox {
        // `bwrap` shares the program's process group, but the group's signals are meant for the
        // program alone. `bwrap` ends when the program ends.
        for signal in FORWARDED_SIGNALS {
            signals::ignore(signal);
        }
        return bubblewrap::execute(mounts, &spec.cwd, keeper.as_fd()).during(Step::Bubblewrap);
    }
    confine_and_execute(spec, sandbox, descriptors, keeper)
}

/// Continues a launch in the first process inside `bwrap`, or exits if the launch fails.
pub(super) fn become_program_inside_bubblewrap() -> ! {
    // An error here could not be sent to the keeper. The keeper sees the socket close instead,
    // and reports that `bwrap` failed.
    let _ = continue_inside_bubblewrap();
    std::process::exit(FAILED_TO_START)
}

fn continue_inside_bubblewrap() -> io::Result<()> {
    let keeper = take_keeper_socket()?;
    let (spec, descriptors) = wire::receive::<Spec>(&keeper)?;
    drop_capabilities()?;
    for signal in FORWARDED_SIGNALS {
        signals::restore_default(signal);
    }
    let confinement = spec.confinement.as_ref().ok_or(ErrorKind::InvalidInput)?;
    let support = Support::of_kernel(Some(0));
    let sandbox = Sandbox {
        confinement,
        duties: Duties::new(confinement, support, Layout::default()),
        files: FileRestriction::InsideBubblewrap,
        max_user_tasks: limits::max_user_tasks(confinement, support),
    };
    let Err(failure) = confine_and_execute(&spec, Some(sandbox), &descriptors, &keeper);
    wire::send(&keeper, &ChildMessage::Failed(failure), &[])
}

/// Takes the socket whose number follows [`bubblewrap::INSIDE_FLAG`], and closes every other
/// inherited descriptor but the standard streams.
fn take_keeper_socket() -> io::Result<UnixStream> {
    let argument = std::env::args().nth(2).unwrap_or_default();
    let Ok(number @ 3..) = argument.parse::<u32>() else {
        return Err(ErrorKind::InvalidInput.into());
    };
    // SAFETY: this is the start of `main`, so no value owns any descriptor. The keeper's child
    // left the socket open under this number.
    let keeper = unsafe {
        // This range is empty, and the call fails, if the socket's number is 3.
        let _ = close_range(3, number - 1);
        close_range(number + 1, u32::MAX)?;
        UnixStream::from_raw_fd(number as i32)
    };
    fcntl_setfd(&keeper, FdFlags::CLOEXEC)?;
    Ok(keeper)
}

fn confine_and_execute(
    spec: &Spec,
    sandbox: Option<Sandbox<'_>>,
    descriptors: &[OwnedFd],
    keeper: &UnixStream,
) -> Result<Infallible, Failure> {
    let stdio = &descriptors[..descriptors.len().min(3)];
    let executable = descriptors.get(3);
    let execute_step = || Step::Execute(spec.program.to_string_lossy().into_owned());

    let arguments = ExecArguments::new(spec).during(execute_step())?;
    signals::restore_default(Signal::PIPE);
    signals::unblock_all();
    chdir(&spec.cwd).during(Step::EnterDirectory(spec.cwd.display().to_string()))?;
    if let Some(sandbox) = sandbox {
        confine(sandbox, stdio, keeper)?;
    }
    if let Some(count) = spec.descriptor_limit {
        descriptor_limit::set_soft_limit(count).during(Step::Limits)?;
    }
    let cause = arguments.execute(executable);
    Err(Failure::new(execute_step(), cause))
}

fn confine(sandbox: Sandbox<'_>, stdio: &[OwnedFd], keeper: &UnixStream) -> Result<(), Failure> {
    let Sandbox { confinement, duties, files, max_user_tasks } = sandbox;
    let proc_folder = open_handle("/proc/self").during(Step::Prepare)?;
    if let FileRestriction::Landlock(ruleset) = files {
        enforce_landlock(ruleset, stdio, &proc_folder).during(Step::Landlock)?;
    }
    let listener = seccomp::install(confinement, duties).during(Step::Seccomp)?;
    if listener.is_none() && confinement.network == Network::Relayed {
        return Err(Failure::new(Step::Supervise, Cause::NoSeccompListener));
    }
    report_confined(keeper, &proc_folder, listener).during(Step::Seccomp)?;
    if duties.support.backend == Backend::Bubblewrap {
        fork_away_from_init().during(Step::Prepare)?;
    }

    // The limits come last, since a small memory limit could fail the allocations above.
    lower_limit(Resource::Core, 0).during(Step::Limits)?;
    if let Some(tasks) = max_user_tasks {
        lower_limit(Resource::Nproc, tasks).during(Step::Limits)?;
    }
    if let Some(bytes) = confinement.max_memory_bytes {
        limit_memory(bytes).during(Step::Limits)?;
    }
    Ok(())
}

fn limit_memory(bytes: u64) -> rustix::io::Result<()> {
    // A limit on address space would break Node, which reserves far more than it uses.
    lower_limit(Resource::Data, bytes)?;
    // That limit leaves out the stack, so the program must not be able to enlarge its stack.
    let stack_bytes = getrlimit(Resource::Stack).current.unwrap_or(USUAL_STACK_BYTES);
    lower_limit(Resource::Stack, stack_bytes.min(USUAL_STACK_BYTES.max(bytes / 8)))
}

/// Adds the rules that only the child can know, and enforces the ruleset.
fn enforce_landlock(
    mut ruleset: LandlockRuleset,
    stdio: &[OwnedFd],
    proc_folder: &OwnedFd,
) -> io::Result<()> {
    for stream in stdio {
        ruleset.allow_stdio(stream.as_fd())?;
    }
    ruleset.allow_proc_folder(proc_folder.as_fd())?;
    ruleset.enforce()
}

/// Sends [`ChildMessage::Confined`], and closes this process's copy of the listener.
fn report_confined(
    keeper: &UnixStream,
    proc_folder: &OwnedFd,
    listener: Option<OwnedFd>,
) -> io::Result<()> {
    let mut passed = vec![proc_folder.as_fd()];
    if let Some(listener) = &listener {
        passed.push(listener.as_fd());
    }
    wire::send(keeper, &ChildMessage::Confined, &passed)
}

/// Forks, and returns only in the child. The parent waits until the child has ended, and leaves it
/// to the keeper to reap.
///
/// The inner keeper has process id 1. Many servers take a parent with that id to mean that their
/// client has died, and exit.
fn fork_below_a_parent(keeper: &UnixStream) -> io::Result<()> {
    // SAFETY: this process has one thread, so no lock is held and the child may run any code.
    let forked = checked(unsafe { libc::fork() })?;
    let Some(program) = Pid::from_raw(forked as i32) else {
        return wire::send(keeper, &ChildMessage::Forked(getpid().as_raw_pid()), &[]);
    };
    // SAFETY: the rest of this process uses no descriptor, and `_exit` runs no destructor.
    unsafe {
        let _ = close_range(0, u32::MAX);
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _ = retry_on_intr(|| waitid(WaitId::Pid(program), options));
        libc::_exit(0)
    }
}

/// Forks, and returns only in the child. The parent waits for the child and exits with the
/// child's status.
///
/// The first process of a PID namespace is immune to most signals and inherits all orphans, so
/// the program has to be a second process.
fn fork_away_from_init() -> io::Result<()> {
    // SAFETY: this process has one thread, so no lock is held and the child may run any code.
    let forked = checked(unsafe { libc::fork() })?;
    let Some(program) = Pid::from_raw(forked as i32) else {
        return Ok(());
    };
    // SAFETY: the rest of this process uses no descriptor, and `_exit` runs no destructor.
    unsafe {
        let _ = close_range(0, u32::MAX);
        libc::_exit(tree::wait_for(program).shell_status().into())
    }
}
