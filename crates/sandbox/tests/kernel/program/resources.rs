//! The confined program's actions that use memory, tasks, terminals and timers.

use std::ffi::CStr;
use std::io;
use std::thread;
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timestamps};
use rustix::process::{Resource, Rlimit};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use super::command_for;

const TIMER_ROUNDS: usize = 100;
const TIMER_MICROSECONDS: libc::suseconds_t = 300;

pub(super) fn allocate(mebibytes: usize) -> io::Result<()> {
    let reserved = Vec::<u8>::new().try_reserve(mebibytes << 20);
    reserved.map_err(|_| io::Error::from_raw_os_error(libc::ENOMEM))
}

pub(super) fn raise_stack(mebibytes: u64) -> io::Result<()> {
    let bytes = Some(mebibytes << 20);
    Ok(rustix::process::setrlimit(Resource::Stack, Rlimit { current: bytes, maximum: bytes })?)
}

pub(super) fn fill(mebibytes: usize, milliseconds: u64) {
    let memory = std::hint::black_box(vec![1u8; mebibytes << 20]);
    thread::sleep(Duration::from_millis(milliseconds));
    drop(memory);
}

pub(super) fn run_children(count: usize, action: &str) -> io::Result<()> {
    let children: io::Result<Vec<_>> = (0..count).map(|_| command_for(action).spawn()).collect();
    for mut child in children? {
        child.wait()?;
    }
    Ok(())
}

pub(super) fn start_threads(count: usize, then_wait_milliseconds: u64) -> io::Result<()> {
    extern "C" fn stay(_: *mut libc::c_void) -> *mut libc::c_void {
        loop {
            thread::sleep(Duration::from_secs(60));
        }
    }
    // SAFETY: the attributes are initialised before their use, and `stay` ignores its argument.
    unsafe {
        // Rust's own threads take so many mappings that the kernel's limit on those comes first.
        let mut attributes = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, 128 * 1024);
        for _ in 0..count {
            match libc::pthread_create(&mut 0, &attributes, stay, std::ptr::null_mut()) {
                0 => {}
                errno => return Err(io::Error::from_raw_os_error(errno)),
            }
        }
    }
    thread::sleep(Duration::from_millis(then_wait_milliseconds));
    Ok(())
}

pub(super) fn use_terminal() -> io::Result<()> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
    let master = openpt(flags)?;
    unlockpt(&master)?;
    let terminal = ioctl_tiocgptpeer(&master, flags)?;
    rustix::termios::tcsetwinsize(&master, rustix::termios::tcgetwinsize(&terminal)?)?;
    rustix::io::write(&terminal, b"x")?;
    rustix::io::read(&master, &mut [0])?;
    Ok(())
}

/// Repeats one group of calls under a timer whose handler does not restart them.
pub(super) fn under_timer(group: &str) -> io::Result<()> {
    const FILE: &CStr = c"writable/file";
    // An interrupted run may have left either folder.
    let _ = rustix::fs::rmdir(c"writable/a");
    let _ = rustix::fs::rmdir(c"writable/b");
    start_timer();
    for _ in 0..TIMER_ROUNDS {
        match group {
            "entries" => {
                rustix::fs::open(FILE, OFlags::WRONLY | OFlags::CREATE, Mode::RWXU)?;
                rustix::fs::open(c"writable", OFlags::DIRECTORY, Mode::empty())?;
                rustix::fs::mkdir(c"writable/a", Mode::RWXU)?;
                rustix::fs::rename(c"writable/a", c"writable/b")?;
                rustix::fs::rmdir(c"writable/b")?;
            }
            "reading" => _ = rustix::fs::open(FILE, OFlags::RDONLY, Mode::empty())?,
            _ => {
                let epoch = rustix::fs::Timespec::default();
                let times = Timestamps { last_access: epoch, last_modification: epoch };
                rustix::fs::chmod(FILE, Mode::RWXU)?;
                rustix::fs::utimensat(CWD, FILE, &times, AtFlags::empty())?;
            }
        }
    }
    Ok(())
}

fn start_timer() {
    extern "C" fn do_nothing(_signal: libc::c_int) {}
    let interval = libc::timeval { tv_sec: 0, tv_usec: TIMER_MICROSECONDS };
    let timer = libc::itimerval { it_interval: interval, it_value: interval };
    // SAFETY: the handler does nothing, zero is a valid `sigaction`, and both calls only read.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = do_nothing as *const () as usize;
        libc::sigaction(libc::SIGALRM, &action, std::ptr::null_mut());
        libc::syscall(libc::SYS_setitimer, libc::ITIMER_REAL, &raw const timer, 0);
    }
}
