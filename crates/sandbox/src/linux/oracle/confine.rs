//! The helper's side: it confines itself, and then is the oracle.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::ptr;

use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{
    DumpableBehavior, Resource, Rlimit, Signal, getppid, getrlimit, set_dumpable_behavior,
    set_parent_process_death_signal, setrlimit, setsid,
};
use rustix::rand::{GetRandomFlags, getrandom};

use super::{HELPER_NAME, OracleLimits, Orders, tasks};
use crate::error::{During, Failure, Step};
use crate::linux::child::lower_limit;
use crate::linux::files::FileRules;
use crate::linux::keeper::drop_capabilities;
use crate::linux::{checked, descriptor_path, seccomp, signals};
use crate::{Network, wire};

/// Above every number that the protocol gives a meaning.
const SPARE_DESCRIPTOR: i32 = 16;
const MOST_DESCRIPTORS: u64 = 64;
const STACK_BYTES: u64 = 8 << 20;
/// Room for the address space that Go's runtime reserves and does not use.
const RESERVED_BYTES: u64 = 4 << 30;

/// In a process that [`crate::OracleRun`] started, returns the name of the bundled oracle to
/// run, by which time it is confined; for any other oracle it never returns. Call it before any
/// thread exists.
pub fn become_oracle_if_asked() -> Option<String> {
    std::env::args_os().next().filter(|name| name == HELPER_NAME)?;
    // SAFETY: this is the start of `main`, so no value owns any of these yet.
    let closed = checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) });
    let Ok(owner) = closed.and_then(|_| out_of_the_way(rustix::stdio::stdin())) else {
        std::process::exit(127)
    };
    let owner = UnixStream::from(owner);
    match confine(&owner) {
        Ok(name) => Some(name),
        Err(failure) => {
            // As a file, since by now the filter may allow `write` and not `send`.
            let message = postcard::to_stdvec(&failure).unwrap_or_default();
            let _ = File::from(OwnedFd::from(owner)).write_all(&message);
            std::process::exit(127)
        }
    }
}

fn out_of_the_way(descriptor: impl std::os::fd::AsFd) -> io::Result<OwnedFd> {
    Ok(fcntl_dupfd_cloexec(descriptor, SPARE_DESCRIPTOR)?)
}

fn confine(owner: &UnixStream) -> Result<String, Failure> {
    let parent = getppid();
    let (orders, descriptors) = wire::receive::<Orders>(owner).during(Step::Prepare)?;
    let support = crate::linux::support::unprobed(orders.landlock_abi_at_most);
    if let Some(missing) = support.missing_for_oracles() {
        return Err(Failure::new(Step::Landlock, io::Error::other(missing)));
    }
    let binary = place(descriptors, &orders.numbers).during(Step::Prepare)?;
    setsid().during(Step::Prepare)?;
    tasks::leave_root().and_then(|()| drop_capabilities()).during(Step::DropCapabilities)?;
    // After the change of user, which resets both.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).during(Step::Prepare)?;
    set_parent_process_death_signal(Some(Signal::KILL)).during(Step::Prepare)?;
    if getppid() != parent {
        return Err(Failure::new(Step::Prepare, io::ErrorKind::BrokenPipe));
    }
    signals::restore_default(Signal::PIPE);
    tasks::limit().during(Step::Limits)?;

    // With no rule at all: its binary is in memory, where Landlock needs none.
    let files = FileRules::deny_all(Network::None, support.landlock_abi);
    files.and_then(FileRules::enforce).during(Step::Landlock)?;
    limit(orders.limits).during(Step::Limits)?;
    match (orders.bundled, binary) {
        (Some(name), _) => seccomp::install_for_oracle(None).during(Step::Seccomp).map(|()| name),
        (None, Some(binary)) => execute(&binary),
        (None, None) => Err(Failure::new(Step::Prepare, io::ErrorKind::InvalidInput)),
    }
}

/// Gives each descriptor its number, and returns the one that has none.
fn place(descriptors: Vec<OwnedFd>, numbers: &[i32]) -> io::Result<Option<OwnedFd>> {
    let moved = descriptors.into_iter().map(out_of_the_way).collect::<io::Result<Vec<_>>>()?;
    let mut moved = moved.into_iter();
    for (number, descriptor) in numbers.iter().zip(&mut moved) {
        // SAFETY: every descriptor that a value owns has been moved above these numbers.
        checked(unsafe { libc::dup2(descriptor.as_raw_fd(), *number) })?;
    }
    Ok(moved.next())
}

fn limit(OracleLimits { cpu_seconds, memory_bytes }: OracleLimits) -> rustix::io::Result<()> {
    // SIGXCPU first, and SIGKILL a second later for an oracle that ignores it.
    lower_limit(Resource::Cpu, cpu_seconds + 1)?;
    let maximum = getrlimit(Resource::Cpu).maximum;
    setrlimit(Resource::Cpu, Rlimit { current: maximum.min(Some(cpu_seconds)), maximum })?;
    [
        (Resource::Core, 0),
        (Resource::Fsize, 0),
        (Resource::Nofile, MOST_DESCRIPTORS),
        (Resource::Stack, STACK_BYTES),
        (Resource::As, memory_bytes + RESERVED_BYTES),
        (Resource::Data, memory_bytes),
    ]
    .into_iter()
    .try_for_each(|(resource, most)| lower_limit(resource, most))
}

/// Returns only a failure.
fn execute(binary: &OwnedFd) -> Result<String, Failure> {
    let protocol = std::env::var("LOCKFILE_PLUGIN_PROTOCOL").unwrap_or_default();
    let variable =
        CString::new(format!("LOCKFILE_PLUGIN_PROTOCOL={protocol}")).during(Step::Prepare)?;
    let path = CString::new(descriptor_path(binary)).during(Step::Prepare)?;
    let (argv, env) = ([c"plugin".as_ptr(), ptr::null()], [variable.as_ptr(), ptr::null()]);

    let mut random = [[0; 4]; 3];
    getrandom(random.as_flattened_mut(), GetRandomFlags::empty()).during(Step::Seccomp)?;
    let ticket = random.map(u32::from_ne_bytes);
    seccomp::install_for_oracle(Some(ticket)).during(Step::Seccomp)?;
    let [a, b, c] = ticket.map(libc::c_ulong::from);
    // SAFETY: both arrays end in a null pointer, and their strings outlive the call.
    unsafe { libc::syscall(libc::SYS_execve, path.as_ptr(), argv.as_ptr(), env.as_ptr(), a, b, c) };
    Err(Failure::new(Step::Execute("plugin".to_owned()), io::Error::last_os_error()))
}
