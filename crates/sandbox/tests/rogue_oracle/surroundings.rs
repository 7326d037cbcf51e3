//! Describes all that an oracle is started with.

use libc::*;

const INPUTS_DESCRIPTOR: c_int = 6;

pub(crate) fn describe() -> String {
    let arguments: Vec<_> = std::env::args().collect();
    let variables: Vec<_> = std::env::vars().collect();
    let mut lines = vec![format!("{arguments:?} {variables:?}")];
    lines.extend((0..64).filter_map(describe_descriptor));
    lines.extend(describe_limits());
    lines.push(raw_inputs());
    lines.join("\n")
}

/// Describes a descriptor, or returns `None` if the descriptor is not open.
fn describe_descriptor(descriptor: c_int) -> Option<String> {
    // SAFETY: each command that is passed below takes no argument, and only returns a number.
    let query = |command| unsafe { fcntl(descriptor, command) };
    if query(F_GETFD) < 0 {
        return None;
    }
    // The C library's `fstat` may use another system call, which the filter refuses.
    // SAFETY: a `stat` holds only integers, and the kernel writes exactly one `stat`.
    let status = unsafe {
        let mut status: stat = std::mem::zeroed();
        syscall(SYS_fstat, descriptor, &raw mut status);
        status
    };
    let kind = match status.st_mode & S_IFMT {
        S_IFREG => format!("file, seals {:#x}", query(F_GET_SEALS) & 0xF),
        S_IFIFO => "pipe".to_owned(),
        _ => format!("device {}:{}", major(status.st_rdev), minor(status.st_rdev)),
    };
    let access = match query(F_GETFL) & O_ACCMODE {
        O_RDONLY => "read",
        O_WRONLY => "write",
        _ => "both",
    };
    Some(format!("fd {descriptor}: {access}, {kind}"))
}

fn describe_limits() -> Vec<String> {
    let resources = [
        ("cpu", RLIMIT_CPU),
        ("data", RLIMIT_DATA),
        ("stack", RLIMIT_STACK),
        ("as", RLIMIT_AS),
        ("core", RLIMIT_CORE),
        ("fsize", RLIMIT_FSIZE),
    ];
    let mut lines = Vec::new();
    for (name, resource) in resources {
        let mut limit = rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call writes exactly one `rlimit`.
        unsafe { getrlimit(resource, &raw mut limit) };
        lines.push(format!("{name}: {} {}", limit.rlim_cur, limit.rlim_max));
    }
    lines
}

/// Returns the start of the inputs as Stockade wrote them, without the SDK's parsing.
fn raw_inputs() -> String {
    let mut buffer = [0; 200];
    // SAFETY: the call writes at most `buffer.len()` bytes.
    let length = unsafe { pread(INPUTS_DESCRIPTOR, buffer.as_mut_ptr().cast(), buffer.len(), 0) };
    String::from_utf8_lossy(&buffer[..length.max(0) as usize]).into_owned()
}
