//! The oracle's side of a run: the new process confines itself, and then becomes the oracle.

use std::convert::Infallible;
use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::ptr;

use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{
    DumpableBehavior, Resource, Rlimit, Signal, getppid, getrlimit, set_dumpable_behavior,
    set_parent_process_death_signal, setrlimit, setsid,
};

use super::setup::{PROCESS_NAME, PROTOCOL_VARIABLE, Setup};
use super::tasks;
use crate::error::{During, Failure, Step};
use crate::linux::descriptors::{close_range, descriptor_path};
use crate::linux::privileges::{drop_capabilities, lower_limit};
use crate::linux::ruleset::LandlockRuleset;
use crate::linux::seccomp::{self, ExecToken};
use crate::linux::signals;
use crate::syscall::checked;
use crate::{OracleLimits, Support, wire};

/// The exit status of a process that could not become the oracle.
const FAILED_TO_START: i32 = 127;
/// A descriptor number above all the numbers that the protocol reserves.
const FIRST_UNRESERVED_DESCRIPTOR: RawFd = 16;
const MAX_DESCRIPTORS: u64 = 64;
const MAX_STACK_BYTES: u64 = 8 << 20;
/// The address space that is allowed beyond the memory limit. Go's runtime reserves far more
/// address space than it uses.
const EXTRA_ADDRESS_SPACE_BYTES: u64 = 4 << 30;

/// Confines this process, if [`crate::OracleRun`] started the process. Otherwise the function
/// returns `None` at once. Call it before any thread exists.
///
/// For a bundled oracle, the function returns the oracle's name, and the caller runs the oracle.
/// For any other oracle, the function executes the oracle's binary and never returns.
pub fn become_oracle_if_asked() -> Option<String> {
    if std::env::args_os().next()? != PROCESS_NAME {
        return None;
    }
    let Ok(owner) = take_owner_socket() else { std::process::exit(FAILED_TO_START) };
    match become_oracle(&owner) {
        Ok(bundled_name) => Some(bundled_name),
        Err(failure) => {
            report_failure(owner, &failure);
            std::process::exit(FAILED_TO_START)
        }
    }
}

/// Closes every inherited descriptor but the standard streams, and returns a copy of standard
/// input, which is the socket to the owner.
fn take_owner_socket() -> io::Result<UnixStream> {
    // SAFETY: this is the start of `main`, so no value owns any of these descriptors yet.
    unsafe { close_range(3, u32::MAX) }?;
    Ok(copy_to_unreserved_number(rustix::stdio::stdin())?.into())
}

fn copy_to_unreserved_number(descriptor: impl AsFd) -> io::Result<OwnedFd> {
    Ok(fcntl_dupfd_cloexec(descriptor, FIRST_UNRESERVED_DESCRIPTOR)?)
}

fn report_failure(owner: UnixStream, failure: &Failure) {
    let message = postcard::to_stdvec(failure).unwrap_or_default();
    // The socket is written as a file, because the filter may be in place, and the filter allows
    // `write` and not `send`. The write fails only if the owner is gone.
    let _ = File::from(OwnedFd::from(owner)).write_all(&message);
}

/// Confines this process, and then returns a bundled oracle's name or executes the binary.
fn become_oracle(owner: &UnixStream) -> Result<String, Failure> {
    let parent = getppid();
    let (setup, descriptors) = wire::receive::<Setup>(owner).during(Step::Prepare)?;
    let support = Support::of_kernel(setup.max_landlock_abi);
    if let Some(reason) = support.missing_for_oracles() {
        return Err(Failure::new(Step::Landlock, io::Error::other(reason)));
    }
    let binary = renumber(descriptors, &setup.descriptor_numbers).during(Step::Prepare)?;
    setsid().during(Step::Prepare)?;
    tasks::switch_from_root_to_nobody().during(Step::DropCapabilities)?;
    drop_capabilities().during(Step::DropCapabilities)?;

    // A change of user resets these two settings, so they have to come after the change.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).during(Step::Prepare)?;
    set_parent_process_death_signal(Some(Signal::KILL)).during(Step::Prepare)?;
    // If the owner died before the death signal was set, the signal will never come.
    if getppid() != parent {
        return Err(Failure::new(Step::Prepare, io::ErrorKind::BrokenPipe));
    }
    signals::restore_default(Signal::PIPE);
    tasks::set_task_limit().during(Step::Limits)?;

    // The ruleset allows nothing. The binary needs no rule, because its copy is in memory.
    let ruleset = LandlockRuleset::deny_all(support.landlock_abi).during(Step::Landlock)?;
    ruleset.enforce().during(Step::Landlock)?;
    set_resource_limits(setup.limits).during(Step::Limits)?;

    if let Some(name) = setup.bundled_name {
        seccomp::install_for_oracle(None).during(Step::Seccomp)?;
        return Ok(name);
    }
    let Some(binary) = binary else {
        return Err(Failure::new(Step::Prepare, io::ErrorKind::InvalidInput));
    };
    let Err(failure) = install_filter_and_execute(&binary);
    Err(failure)
}

/// Moves each descriptor to its number in `numbers`. Returns the descriptor that is left over,
/// which is the binary.
fn renumber(descriptors: Vec<OwnedFd>, numbers: &[RawFd]) -> io::Result<Option<OwnedFd>> {
    // A descriptor may have arrived under another descriptor's number, so all move away first.
    let moved: Vec<_> =
        descriptors.into_iter().map(copy_to_unreserved_number).collect::<io::Result<_>>()?;
    let mut moved = moved.into_iter();
    for (number, descriptor) in numbers.iter().zip(&mut moved) {
        // SAFETY: `dup2` closes whatever had this number. No value owns such a descriptor, since
        // every owned descriptor has been moved above the reserved numbers.
        checked(unsafe { libc::dup2(descriptor.as_raw_fd(), *number) })?;
    }
    Ok(moved.next())
}

fn set_resource_limits(limits: OracleLimits) -> rustix::io::Result<()> {
    // The soft limit sends SIGXCPU. The hard limit sends SIGKILL a second later, in case the oracle
    // ignores SIGXCPU.
    lower_limit(Resource::Cpu, limits.cpu_seconds + 1)?;
    let hard_limit = getrlimit(Resource::Cpu).maximum;
    let soft_limit = hard_limit.min(Some(limits.cpu_seconds));
    setrlimit(Resource::Cpu, Rlimit { current: soft_limit, maximum: hard_limit })?;

    lower_limit(Resource::Core, 0)?;
    lower_limit(Resource::Fsize, 0)?;
    lower_limit(Resource::Nofile, MAX_DESCRIPTORS)?;
    lower_limit(Resource::Stack, MAX_STACK_BYTES)?;
    lower_limit(Resource::As, limits.memory_bytes + EXTRA_ADDRESS_SPACE_BYTES)?;
    lower_limit(Resource::Data, limits.memory_bytes)
}

fn install_filter_and_execute(binary: &OwnedFd) -> Result<Infallible, Failure> {
    let protocol = std::env::var(PROTOCOL_VARIABLE).unwrap_or_default();
    let variable = CString::new(format!("{PROTOCOL_VARIABLE}={protocol}")).during(Step::Prepare)?;
    let path = CString::new(descriptor_path(binary)).during(Step::Prepare)?;
    let argv = [c"plugin".as_ptr(), ptr::null()];
    let env = [variable.as_ptr(), ptr::null()];

    let token = ExecToken::random().during(Step::Seccomp)?;
    seccomp::install_for_oracle(Some(token)).during(Step::Seccomp)?;
    let [fourth, fifth, sixth] = token.arguments().map(libc::c_ulong::from);
    // SAFETY: both arrays end in a null pointer, and their strings outlive the call.
    unsafe {
        libc::syscall(
            libc::SYS_execve,
            path.as_ptr(),
            argv.as_ptr(),
            env.as_ptr(),
            fourth,
            fifth,
            sixth,
        )
    };
    Err(Failure::new(Step::Execute("plugin".to_owned()), io::Error::last_os_error()))
}
