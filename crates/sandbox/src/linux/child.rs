//! From `fork` to `execve`: the program's process confines itself.

use std::convert::Infallible;
use std::ffi::{CString, OsString, c_char};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::ptr;

use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, chdir, getrlimit, set_parent_process_death_signal,
    setrlimit, setsid, waitpid,
};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::files::FileRules;
use super::supervisor::Listener;
use super::{checked, seccomp, signals};
use crate::error::{During, Failure, Step};
use crate::{Confinement, Network, Spec, Support, wire};

pub(super) struct Confined<'a> {
    pub(super) confinement: &'a Confinement,
    pub(super) support: Support,
    pub(super) files: FileRules,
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
    let (from_child, to_keeper) = UnixStream::pair().during(Step::Prepare)?;
    // SAFETY: the keeper has one thread, so no lock is held and the child may run any code.
    let forked = checked(unsafe { libc::fork() }).during(Step::Prepare)?;
    let Some(pid) = Pid::from_raw(forked as i32) else {
        let Err(failure) = become_program(spec, confined, &descriptors, &to_keeper);
        let _ = wire::send(&to_keeper, &Err::<(), _>(failure), &[]);
        // SAFETY: `_exit` runs none of the keeper's destructors a second time.
        unsafe { libc::_exit(127) }
    };
    drop((descriptors, to_keeper));

    // The child sends its descriptors, then either a failure or, by executing, nothing more.
    let (mut own_proc, mut listener) = (None, None);
    let failure = loop {
        match wire::receive::<Result<(), Failure>>(&from_child) {
            Ok((Ok(()), descriptors)) => {
                let mut received = descriptors.into_iter();
                (own_proc, listener) = (received.next(), received.next().map(Listener::new));
                listener.iter().for_each(|listener| listener.let_execute(from_child.as_fd()));
            }
            Ok((Err(failure), _)) => break failure,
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
    let [stdin, stdout, stderr, executable @ ..] = descriptors else {
        return Err(Failure::new(Step::Prepare, ErrorKind::InvalidInput));
    };
    let execute = || Step::Execute(spec.program.to_string_lossy().into_owned());
    let image = Image::new(spec).during(execute())?;

    // With no controlling terminal, and a process group that holds only its own tree.
    setsid().during(Step::Prepare)?;
    set_parent_process_death_signal(Some(Signal::KILL)).during(Step::Prepare)?;
    signals::restore_default(Signal::PIPE);
    signals::unblock_all();
    dup2_stdin(stdin).and(dup2_stdout(stdout)).and(dup2_stderr(stderr)).during(Step::Prepare)?;
    chdir(&spec.cwd).during(Step::EnterDirectory(spec.cwd.display().to_string()))?;

    if let Some(Confined { confinement, support, mut files }) = confined {
        for stdio in [stdin, stdout, stderr] {
            files.add_stdio(stdio.as_fd()).during(Step::Landlock)?;
        }
        let own_proc = files.add_own_proc().during(Step::Landlock)?;
        files.enforce().during(Step::Landlock)?;
        let listener = seccomp::install(confinement, support).during(Step::Seccomp)?;
        if listener.is_none() && confinement.network == Network::Relayed {
            return Err(Failure::new(Step::Supervise, io::Error::other("none can be had here")));
        }
        let passed: Vec<_> = [&own_proc].into_iter().chain(&listener).map(AsFd::as_fd).collect();
        wire::send(keeper, &Ok::<(), Failure>(()), &passed).during(Step::Seccomp)?;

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
