//! The keeper: parent of the program. Its standard input is the lifeline. When that closes, the
//! program's process group ends.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{fs, io, thread};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, setsid, waitid};

use super::SANDBOX_EXEC;
use crate::error::{During, Failure, Step};
use crate::wire::{self, Event};
use crate::{Exit, Spec, Support, checked, remove_tree, seatbelt};

const KEEPER_NAME: &str = "stockade-keeper";

/// Never returns in a process that [`crate::spawn`] started. Call it before any thread exists.
pub fn become_keeper_if_asked() {
    if std::env::args_os().next().is_some_and(|name| name == KEEPER_NAME) {
        std::process::exit(i32::from(keep().is_err()));
    }
}

pub(crate) use self::execute as fork_or_execute;

pub(crate) fn execute(lifeline: UnixStream) -> io::Result<Pid> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg0(KEEPER_NAME)
        .env_clear()
        .stdin(OwnedFd::from(lifeline))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok(Pid::from_child(&command.spawn()?))
}

fn keep() -> io::Result<()> {
    let names = fs::read_dir("/dev/fd")?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse::<i32>().ok());
    for inherited in Vec::from_iter(names.filter(|number| *number > 2)) {
        // SAFETY: the call only sets a flag, and fails on a number that is not open.
        let _ = checked(unsafe { libc::fcntl(inherited, libc::F_SETFD, libc::FD_CLOEXEC) });
    }
    let lifeline = UnixStream::from(rustix::stdio::stdin().try_clone_to_owned()?);
    let (spec, mut descriptors) = wire::receive::<Spec>(&lifeline)?;
    descriptors.iter().try_for_each(|descriptor| fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
    // The channel is never used here, but its closing tells the owner's proxy to stop.
    let _rest = descriptors.split_off(descriptors.len().min(3));
    let last = match start(&spec, descriptors) {
        Ok(program) => {
            let support =
                if spec.confinement.is_some() { Support::query(None) } else { Support::NONE };
            let _ = wire::send(&lifeline, &Event::Started(support), &[]);
            Event::Ended(watch(program, lifeline.try_clone()?)?)
        }
        Err(failure) => Event::Failed(failure),
    };
    for folder in &spec.remove_after {
        let _ = remove_tree(Path::new(folder));
    }
    wire::send(&lifeline, &last, &[])
}

fn start(spec: &Spec, stdio: Vec<OwnedFd>) -> Result<Child, Failure> {
    setsid().during(Step::Prepare)?;
    let [stdin, stdout, stderr] =
        stdio.try_into().map_err(|_| Failure::new(Step::Prepare, io::ErrorKind::InvalidInput))?;
    let mut command = Command::new(&spec.program);
    if let Some(confinement) = &spec.confinement {
        // A rule names a path, so a link that is planted later leads nowhere.
        command = Command::new(SANDBOX_EXEC);
        command.args(["-p", &seatbelt::profile(confinement), "--"]).arg(&spec.program);
    }
    command
        .args(spec.argv.iter().skip(1))
        .env_clear()
        .envs(spec.env.iter().cloned())
        .current_dir(&spec.cwd);
    let started = command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0).spawn();
    started.during(Step::Execute(spec.program.to_string_lossy().into_owned()))
}

fn watch(mut program: Child, lifeline: UnixStream) -> io::Result<Exit> {
    let group = Pid::from_child(&program);
    let pass_on_signals = move || {
        let mut number = [0];
        while rustix::io::read(&lifeline, &mut number) == Ok(1) {
            let _ = Signal::from_named_raw(number[0].into())
                .map(|signal| kill_process_group(group, signal));
        }
        kill_process_group(group, Signal::KILL)
    };
    if thread::Builder::new().spawn(pass_on_signals).is_ok() {
        // It is not collected yet, so its id cannot pass to another group.
        let _ = rustix::io::retry_on_intr(|| {
            waitid(WaitId::Pid(group), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
        });
    }
    let _ = kill_process_group(group, Signal::KILL);
    let status = program.wait()?;
    Ok(status.signal().map_or(Exit::Code(status.code().unwrap_or(1)), Exit::Signal))
}
