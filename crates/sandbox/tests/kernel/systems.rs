//! Runs a command under the seccomp filter that another kind of system puts on its processes, for
//! the end-to-end checks.

use std::os::fd::{FromRawFd, OwnedFd};
use std::process::{Command, ExitCode};

use libc::*;

/// The arguments after this flag are `wsl` or `container`, and then the command.
pub(crate) const FLAG: &str = "--as-on";

const LOAD: u32 = BPF_LD | BPF_W | BPF_ABS;
const RETURN: u32 = BPF_RET | BPF_K;
const IF_EQUAL: u32 = BPF_JMP | BPF_JEQ | BPF_K;
const IF_ANY_BIT: u32 = BPF_JMP | BPF_JSET | BPF_K;
const CALL_NUMBER: u32 = 0;
const FIRST_ARGUMENT: u32 = 16;

pub(crate) fn main(system: &str, command: &[String]) -> ExitCode {
    rustix::thread::set_no_new_privs(true).unwrap();
    let _listener = match system {
        // WSL 2 holds the one listener that a chain of filters can have.
        "wsl" => {
            load(&[instruction(RETURN, SECCOMP_RET_ALLOW, 0)], SECCOMP_FILTER_FLAG_NEW_LISTENER)
        }
        "container" => load(&container_filter(), 0),
        _ => panic!("no system is called `{system}`"),
    };
    let status = Command::new(&command[0]).args(&command[1..]).status().unwrap();
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

/// Refuses those calls that Stockade uses, and that Docker's default profile refuses.
fn container_filter() -> Vec<sock_filter> {
    let refuse = instruction(RETURN, SECCOMP_RET_ERRNO | EPERM as u32, 0);
    vec![
        instruction(LOAD, CALL_NUMBER, 0),
        instruction(IF_EQUAL, SYS_pidfd_getfd as u32, 1),
        refuse,
        instruction(IF_EQUAL, SYS_clone as u32, 3),
        instruction(LOAD, FIRST_ARGUMENT, 0),
        instruction(IF_ANY_BIT, CLONE_NEWNS as u32, 1),
        refuse,
        instruction(RETURN, SECCOMP_RET_ALLOW, 0),
    ]
}

fn instruction(code: u32, operand: u32, skipped_if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: skipped_if_false, k: operand }
}

/// Returns the listener, if the flags ask for one.
fn load(filter: &[sock_filter], flags: c_ulong) -> Option<OwnedFd> {
    let program = sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program.
    let result =
        unsafe { syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &raw const program) };
    assert!(result >= 0, "{}", std::io::Error::last_os_error());
    // SAFETY: a result above 0 is a new descriptor that nothing else owns.
    (result > 0).then(|| unsafe { OwnedFd::from_raw_fd(result as i32) })
}
