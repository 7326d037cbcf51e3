//! The keeper, which is the program's parent. The keeper's standard input is the lifeline. When
//! the lifeline closes, the keeper kills the program's process group.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{fs, io, thread};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process_group, setsid};

use super::baseline::this_system;
use crate::error::{During, Failure, Step};
use crate::lifeline::{Event, LifelineState, deliver_next_signal};
use crate::seatbelt::system::SANDBOX_EXEC;
use crate::seatbelt::{profile, wait};
use crate::syscall::checked;
use crate::{Exit, Spec, Support, remove_tree, wire};

pub(super) const KEEPER_NAME: &str = "stockade-keeper";

/// Runs the keeper and exits, if [`crate::spawn`] started this process. Otherwise the function
/// returns at once. Call it before any thread exists.
pub fn become_keeper_if_asked() {
    if std::env::args_os().next().is_some_and(|name| name == KEEPER_NAME) {
        let status = if run().is_ok() { 0 } else { 1 };
        std::process::exit(status);
    }
}

/// Starts a keeper by executing this binary again.
pub(crate) fn spawn(lifeline: UnixStream) -> io::Result<Pid> {
    let keeper = Command::new(std::env::current_exe()?)
        .arg0(KEEPER_NAME)
        .env_clear()
        .stdin(OwnedFd::from(lifeline))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    Ok(Pid::from_child(&keeper))
}

/// Starts a keeper. On macOS the keeper is never forked.
pub(crate) fn fork_or_spawn(lifeline: UnixStream) -> io::Result<Pid> {
    spawn(lifeline)
}

fn run() -> io::Result<()> {
    close_inherited_descriptors_on_exec()?;
    let lifeline = UnixStream::from(rustix::stdio::stdin().try_clone_to_owned()?);
    let (spec, mut descriptors) = wire::receive::<Spec>(&lifeline)?;
    for descriptor in &descriptors {
        fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    // This keeper sends no requests. The channel is among these descriptors, and stays open until
    // the end because the owner's proxy stops when the channel closes.
    let _held_open = descriptors.split_off(descriptors.len().min(3));

    let last_event = match start_program(&spec, descriptors) {
        Ok(program) => {
            let support =
                if spec.confinement.is_some() { Support::query(None) } else { Support::NONE };
            // If the owner is gone already, `watch` finds the lifeline closed.
            let _ = wire::send(&lifeline, &Event::Started(support), &[]);
            Event::Ended(watch(program, lifeline.try_clone()?)?)
        }
        Err(failure) => Event::Failed(failure),
    };
    for folder in &spec.remove_after {
        // A folder that cannot be deleted does not change the program's outcome.
        let _ = remove_tree(Path::new(folder));
    }
    wire::send(&lifeline, &last_event, &[])
}

/// Keeps the program from inheriting any descriptor that the keeper inherited.
fn close_inherited_descriptors_on_exec() -> io::Result<()> {
    let inherited: Vec<i32> = fs::read_dir("/dev/fd")?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|number| *number > libc::STDERR_FILENO)
        .collect();
    for number in inherited {
        // The call fails for the descriptor that listed the folder, which is closed by now.
        // SAFETY: the call takes no pointer and only sets a flag.
        let _ = checked(unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) });
    }
    Ok(())
}

fn start_program(spec: &Spec, stdio: Vec<OwnedFd>) -> Result<Child, Failure> {
    setsid().during(Step::Prepare)?;
    if let Some(count) = spec.descriptor_limit {
        crate::descriptor_limit::set_soft_limit(count).during(Step::Limits)?;
    }
    let Ok([stdin, stdout, stderr]) = <[OwnedFd; 3]>::try_from(stdio) else {
        return Err(Failure::new(Step::Prepare, io::ErrorKind::InvalidInput));
    };
    let mut command = match &spec.confinement {
        Some(confinement) => {
            // The profile matches real paths, so a link that is planted later gives no access.
            let cwd = spec.cwd.canonicalize().during(Step::Prepare)?;
            let mut command = Command::new(SANDBOX_EXEC);
            command.args(profile::build(confinement, &this_system(), &cwd).into_arguments());
            command.arg(&spec.program);
            command
        }
        None => Command::new(&spec.program),
    };
    command
        .args(spec.argv.iter().skip(1))
        .env_clear()
        .envs(spec.env.iter().cloned())
        .current_dir(&spec.cwd)
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr)
        .process_group(0)
        .spawn()
        .during(Step::Execute(spec.program.to_string_lossy().into_owned()))
}

/// Waits until the program ends or the lifeline closes, and then kills the program's group.
fn watch(mut program: Child, lifeline: UnixStream) -> io::Result<Exit> {
    let group = Pid::from_child(&program);
    let lifeline_thread = thread::Builder::new().spawn(move || {
        while deliver_next_signal(&lifeline, group) == LifelineState::Open {}
        kill_group(group);
    });
    if lifeline_thread.is_ok() {
        wait::until_ended(group);
    }
    kill_group(group);
    let status = program.wait()?;
    match status.signal() {
        Some(signal) => Ok(Exit::Signal(signal)),
        None => Ok(Exit::Code(status.code().unwrap_or(1))),
    }
}

fn kill_group(group: Pid) {
    // The group may have no living process left.
    let _ = kill_process_group(group, Signal::KILL);
}
