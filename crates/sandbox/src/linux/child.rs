//! From `fork` to `execve`: the program's process confines itself.

use std::convert::Infallible;
use std::ffi::{CString, OsString, c_char};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::ptr;

use rustix::fs::{Mode, open};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, chdir, getrlimit, set_parent_process_death_signal,
    setrlimit, setsid, waitpid,
};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::bubblewrap::View;
use super::files::FileRules;
use super::opened::HANDLE;
use super::supervisor::Listener;
use super::{checked, seccomp, signals, support, tree};
use crate::error::{During, Failure, Step};
use crate::process::PASSED_ON;
use crate::{Backend, Confinement, Network, Spec, Support, wire};

pub(super) struct Confined<'a> {
    pub(super) confinement: &'a Confinement,
    pub(super) support: Support,
    pub(super) files: Files,
}

pub(super) enum Files {
    Rules(FileRules),
    View(View),
    /// The view has been entered.
    Entered,
}

pub(super) struct Started {
    pub(super) pid: Pid,
    pub(super) support: Support,
    pub(super) listener: Option<Listener>,
    /// See [`FileRules::add_own_proc`].
    pub(super) own_proc: Option<OwnedFd>,
}

pub(super) fn start(
    spec: &Spec,
    confined: Option<Confined<'_>>,
    descriptors: Vec<OwnedFd>,
) -> Result<Started, Failure> {
    let support = confined.as_ref().map_or(Support::NONE, |confined| confined.support);
    let is_wrapped = support.backend == Backend::Bubblewrap;
    let (from_child, to_keeper) = UnixStream::pair().during(Step::Prepare)?;
    // SAFETY: the keeper has one thread, so no lock is held and the child may run any code.
    let forked = checked(unsafe { libc::fork() }).during(Step::Prepare)?;
    let Some(pid) = Pid::from_raw(forked as i32) else {
        let Err(failure) = become_program(spec, confined, &descriptors, &to_keeper);
        let _ = wire::send(&to_keeper, &Err::<(), _>(failure), &[]);
        // SAFETY: `_exit` runs none of the keeper's destructors a second time.
        unsafe { libc::_exit(127) }
    };
    drop(to_keeper);
    if is_wrapped {
        // If this fails `bwrap` has ended, which shows below.
        let _ = wire::send(&from_child, spec, &Vec::from_iter(descriptors.iter().map(AsFd::as_fd)));
    }
    drop(descriptors);

    // The child sends its descriptors, then either a failure or, by executing, nothing more.
    let (mut own_proc, mut listener) = (None, None);
    let failure = loop {
        match wire::receive::<Result<(), Failure>>(&from_child) {
            Ok((Ok(()), descriptors)) => {
                let mut received = descriptors.into_iter();
                (own_proc, listener) = (received.next(), received.next().map(Listener::new));
                listener.iter_mut().for_each(|listener| listener.let_execute(from_child.as_fd()));
            }
            Ok((Err(failure), _)) => break failure,
            Err(_) if is_wrapped && own_proc.is_none() => {
                break Failure::new(
                    Step::Bubblewrap,
                    io::Error::other("it failed, and said why on standard error"),
                );
            }
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                let support = Support { listener: listener.is_some(), ..support };
                return Ok(Started { pid, support, listener, own_proc });
            }
            Err(error) => break Failure::new(Step::Prepare, error),
        }
    };
    let _ = rustix::process::kill_process(pid, Signal::KILL);
    let _ = waitpid(Some(pid), WaitOptions::empty());
    Err(failure)
}

fn become_program(
    spec: &Spec,
    confined: Option<Confined<'_>>,
    descriptors: &[OwnedFd],
    keeper: &UnixStream,
) -> Result<Infallible, Failure> {
    let [stdin, stdout, stderr, ..] = descriptors else {
        return Err(Failure::new(Step::Prepare, ErrorKind::InvalidInput));
    };
    // With no controlling terminal, and a process group that holds only its own tree.
    setsid().during(Step::Prepare)?;
    set_parent_process_death_signal(Some(Signal::KILL)).during(Step::Prepare)?;
    dup2_stdin(stdin).and(dup2_stdout(stdout)).and(dup2_stderr(stderr)).during(Step::Prepare)?;
    if let Some(Confined { files: Files::View(view), .. }) = &confined {
        // The group's signals are for the program. `bwrap` ends when that does.
        PASSED_ON.into_iter().for_each(signals::ignore);
        return Err(view.enter(spec, keeper));
    }
    execute(spec, confined, descriptors, keeper)
}

/// The first process inside `bwrap`. Returns its exit status.
pub(super) fn finish_inside() -> Option<i32> {
    let number: u32 = std::env::args().nth(2)?.parse().ok().filter(|number| *number > 2)?;
    // SAFETY: this is the start of `main`, so no value owns a descriptor. The keeper left this one open.
    let keeper = unsafe {
        libc::syscall(libc::SYS_close_range, 3, number - 1, 0);
        checked(libc::syscall(libc::SYS_close_range, number + 1, u32::MAX, 0)).ok()?;
        UnixStream::from_raw_fd(number as i32)
    };
    rustix::io::fcntl_setfd(&keeper, rustix::io::FdFlags::CLOEXEC).ok()?;
    let (spec, descriptors) = wire::receive::<Spec>(&keeper).ok()?;
    super::keeper::drop_capabilities().ok()?;
    PASSED_ON.into_iter().for_each(signals::restore_default);
    let confined = Confined {
        confinement: spec.confinement.as_ref()?,
        support: support::unprobed(Some(0)),
        files: Files::Entered,
    };
    let Err(failure) = execute(&spec, Some(confined), &descriptors, &keeper);
    wire::send(&keeper, &Err::<(), _>(failure), &[]).ok().and(None)
}

/// The first process of a namespace is spared most signals, and inherits its orphans, so the
/// program must be another. Returns only in that other.
fn leave_first_behind() -> io::Result<()> {
    // SAFETY: this process has one thread, so no lock is held and the child may run any code.
    let Some(program) = Pid::from_raw(checked(unsafe { libc::fork() })? as i32) else {
        return Ok(());
    };
    // SAFETY: nothing below uses a descriptor, and `_exit` runs no destructor.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
        libc::_exit(tree::wait_for(program).shell_status().into())
    }
}

fn execute(
    spec: &Spec,
    confined: Option<Confined<'_>>,
    descriptors: &[OwnedFd],
    keeper: &UnixStream,
) -> Result<Infallible, Failure> {
    let (stdio, executable) = descriptors.split_at(descriptors.len().min(3));
    let execute = || Step::Execute(spec.program.to_string_lossy().into_owned());
    let image = Image::new(spec).during(execute())?;
    signals::restore_default(Signal::PIPE);
    signals::unblock_all();
    chdir(&spec.cwd).during(Step::EnterDirectory(spec.cwd.display().to_string()))?;

    if let Some(Confined { confinement, support, files }) = confined {
        let own_proc = open("/proc/self", HANDLE, Mode::empty()).during(Step::Prepare)?;
        if let Files::Rules(mut rules) = files {
            stdio
                .iter()
                .try_for_each(|stream| rules.add_stdio(stream.as_fd()))
                .during(Step::Landlock)?;
            rules
                .add_own_proc(own_proc.as_fd())
                .and_then(|()| rules.enforce())
                .during(Step::Landlock)?;
        }
        let listener = seccomp::install(confinement, support).during(Step::Seccomp)?;
        if listener.is_none() && confinement.network == Network::Relayed {
            return Err(Failure::new(Step::Supervise, io::Error::other("none can be had here")));
        }
        let passed: Vec<_> = [&own_proc].into_iter().chain(&listener).map(AsFd::as_fd).collect();
        wire::send(keeper, &Ok::<(), Failure>(()), &passed).during(Step::Seccomp)?;
        drop(listener);
        if support.backend == Backend::Bubblewrap {
            leave_first_behind().during(Step::Prepare)?;
        }

        // Last, since a small memory limit could fail this process's own allocations.
        lower_limit(Resource::Core, 0).during(Step::Limits)?;
        if let Some(bytes) = confinement.memory {
            // An address-space limit would break Node, which reserves far more than it uses.
            lower_limit(Resource::Data, bytes).during(Step::Limits)?;
        }
    }
    let cause = image.execute(executable.first());
    Err(Failure::new(execute(), cause))
}

pub(super) fn lower_limit(resource: Resource, to: u64) -> rustix::io::Result<()> {
    let limit = Some(getrlimit(resource).maximum.map_or(to, |most| most.min(to)));
    setrlimit(resource, Rlimit { current: limit, maximum: limit })
}

/// The arguments of `execve`.
struct Image {
    program: CString,
    argv: CStrings,
    env: CStrings,
}

impl Image {
    fn new(spec: &Spec) -> io::Result<Self> {
        let assignments = spec.env.iter().map(|(name, value)| {
            [name.as_os_str(), "=".as_ref(), value].into_iter().collect::<OsString>()
        });
        Ok(Self {
            program: CString::new(spec.program.clone().into_vec())?,
            argv: CStrings::new(spec.argv.iter().cloned())?,
            env: CStrings::new(assignments)?,
        })
    }

    fn execute(&self, file: Option<&OwnedFd>) -> io::Error {
        let (argv, env) = (self.argv.pointers.as_ptr(), self.env.pointers.as_ptr());
        // SAFETY: both arrays end in a null pointer, and `self` owns the strings they point to.
        unsafe {
            match file {
                Some(file) => libc::fexecve(file.as_raw_fd(), argv, env),
                None => libc::execve(self.program.as_ptr(), argv, env),
            }
        };
        io::Error::last_os_error()
    }
}

struct CStrings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl CStrings {
    fn new(texts: impl Iterator<Item = OsString>) -> io::Result<Self> {
        let owned: Vec<_> =
            texts.map(|text| CString::new(text.into_vec())).collect::<Result<_, _>>()?;
        let pointers = owned.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
        Ok(Self { pointers, _owned: owned })
    }
}
