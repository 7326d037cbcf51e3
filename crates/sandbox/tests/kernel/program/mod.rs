//! The confined program, which performs one action and exits with the action's `errno`.

mod resources;
mod sockets;

use std::ffi::CString;
use std::fmt::Debug;
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Command, ExitCode};
use std::str::FromStr;
use std::sync::atomic::{AtomicU8, AtomicU16, Ordering};
use std::time::Duration;
use std::{io, thread};

use libc::c_long;
use rustix::net::{AddressFamily, SendFlags, SocketType, sockopt};

/// The program name that tells the test executable to be the confined program.
pub(crate) const NAME: &str = "confined-program";

pub(crate) fn main(arguments: &[String]) -> ExitCode {
    let action: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match perform(&action) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => ExitCode::from(error.raw_os_error().unwrap_or(255) as u8),
    }
}

fn perform(action: &[&str]) -> io::Result<()> {
    match *action {
        ["read", path] => _ = fs::read(path)?,
        ["write", path] => fs::write(path, "changed")?,
        ["list", path] => _ = fs::read_dir(path)?,
        ["rename", from, to] => fs::rename(from, to)?,
        ["link", from, to] => fs::hard_link(from, to)?,
        ["race-chmod"] => race_chmod(),

        ["under-timer", group] => resources::under_timer(group)?,
        ["write-and-stay", path, ready_file] => {
            fs::write(path, "written")?;
            fs::write(ready_file, "")?;
            sleep();
        }

        ["connect-unix", name] => _ = sockets::connect(name)?,
        ["talk-to-self", name] => sockets::talk_to_self(name)?,
        ["adopt-socket", path] => sockets::adopt(path)?,
        ["race-unix-address"] => sockets::race_address()?,
        ["race-unix-link"] => sockets::race_link()?,
        ["connect-tcp", port] => _ = TcpStream::connect((Ipv4Addr::LOCALHOST, number(port)))?,
        ["listen-and-connect", port, own, target] => {
            let _listener = TcpListener::bind((own, number(port)))?;
            TcpStream::connect((target, number(port)))?;
        }
        ["serve-once", port, ready_file] => sockets::serve_once(number(port), ready_file)?,
        ["send-datagram", path] => _ = UnixDatagram::pair()?.0.send_to(b"x", path)?,
        ["pair"] => _ = UnixStream::pair()?,
        ["fast-open", port] => send_with_fast_open(port.parse().unwrap())?,
        ["listen"] => rustix::net::listen(tcp_socket()?, 1)?,
        ["set-ttl"] => set_ttl()?,
        ["race-connect", allowed_port, forbidden_port, attempts] => {
            let ports = [allowed_port.parse().unwrap(), forbidden_port.parse().unwrap()];
            race_connect(ports, attempts.parse().unwrap())?;
        }

        ["allocate", mebibytes] => resources::allocate(number(mebibytes))?,
        ["raise-stack", mebibytes] => resources::raise_stack(number(mebibytes))?,
        ["fill", mebibytes, milliseconds] => {
            resources::fill(number(mebibytes), number(milliseconds))
        }
        ["children-fill", count, mebibytes, milliseconds] => {
            resources::run_children(number(count), &format!("fill {mebibytes} {milliseconds}"))?;
        }
        ["start-threads", count, milliseconds] => {
            resources::start_threads(number(count), number(milliseconds))?;
        }
        ["read-parents", file] => _ = fs::read(format!("/proc/{}/{file}", parent_id()))?,
        ["signal-parent"] => system_call(libc::SYS_kill, &[&parent_id().to_string(), "0"])?,
        ["use-terminal"] => resources::use_terminal()?,
        ["has-parent"] => std::process::exit(i32::from(parent_id() <= 1)),
        ["in-child", ref action @ ..] => {
            std::process::exit(command_for(&action.join(" ")).status()?.code().unwrap());
        }
        ["after", go_file, ref action @ ..] => {
            crate::fixture::wait_for(go_file.as_ref());
            perform(action)?;
        }
        ["has-no-capabilities"] => assert_no_capabilities()?,
        ["signal-own-children"] => signal_own_children()?,
        ["sleep"] => sleep(),
        ["daemon", ready_file] => {
            command_for(&format!("daemon-parent {ready_file}")).status()?;
            sleep();
        }
        ["daemon-parent", ready_file] => {
            rustix::process::setsid()?;
            command_for("sleep").spawn()?;
            fs::write(ready_file, "")?;
        }

        ["call", call, ref arguments @ ..] => system_call(number(call), arguments)?,
        _ => panic!("no such action: {action:?}"),
    }
    Ok(())
}

/// Returns a command that performs an action in a child process.
fn command_for(action: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg0(NAME).args(action.split(' '));
    command
}

fn sleep() {
    thread::sleep(Duration::from_secs(60));
}

fn number<T: FromStr<Err: Debug>>(word: &str) -> T {
    word.parse().unwrap()
}

fn assert_no_capabilities() -> io::Result<()> {
    let sets = rustix::thread::capabilities(None)?;
    assert!(sets.effective.is_empty() && sets.permitted.is_empty());
    assert!(rustix::thread::no_new_privs()?);
    Ok(())
}

/// Kills one child by its id, and another child by its process group.
fn signal_own_children() -> io::Result<()> {
    let mut child = command_for("sleep").spawn()?;
    let mut group_leader = command_for("sleep").process_group(0).spawn()?;
    child.kill()?;
    let group = format!("-{}", group_leader.id());
    system_call(libc::SYS_kill, &[&group, &libc::SIGKILL.to_string()])?;
    child.wait()?;
    group_leader.wait()?;
    Ok(())
}

/// Makes a raw system call. [`system_call_argument`] explains the words.
fn system_call(number: c_long, words: &[&str]) -> io::Result<()> {
    let mut arguments = [0; 6];
    for (argument, word) in arguments.iter_mut().zip(words) {
        *argument = system_call_argument(word)?;
    }
    let [a, b, c, d, e, f] = arguments;
    // SAFETY: every pointer is to leaked memory, and this process exits soon after the call.
    match unsafe { libc::syscall(number, a, b, c, d, e, f) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Converts a word to an argument. Descriptors and memory are leaked, and so outlive the call.
///
/// | Word | Argument |
/// |---|---|
/// | `fd:PATH` | A descriptor of the file |
/// | `link:PATH` | The path of such a descriptor's link in `/proc` |
/// | `zeros` | A pointer to zeroed memory |
/// | `inotify` | A new inotify descriptor |
/// | A number | The number |
/// | Anything else | A pointer to the word |
fn system_call_argument(word: &str) -> io::Result<c_long> {
    let leak_string = |text: &str| CString::new(text).unwrap().into_raw() as c_long;
    if let Some(path) = word.strip_prefix("fd:") {
        Ok(File::open(path)?.into_raw_fd().into())
    } else if let Some(path) = word.strip_prefix("link:") {
        let descriptor = File::open(path)?.into_raw_fd();
        Ok(leak_string(&format!("/proc/self/fd/{descriptor}")))
    } else if word == "zeros" {
        Ok(vec![0u64; 64].leak().as_mut_ptr() as c_long)
    } else if word == "inotify" {
        // SAFETY: the call takes no pointer.
        Ok(unsafe { libc::inotify_init1(0) }.into())
    } else if let Ok(number) = word.parse() {
        Ok(number)
    } else {
        Ok(leak_string(word))
    }
}

/// Changes a mode again and again, while another thread swaps the path between a writable file and
/// a file that is only readable.
fn race_chmod() {
    static PATH: [AtomicU8; 14] = [const { AtomicU8::new(0) }; 14];
    thread::spawn(|| {
        for path in [b"writable/file", b"readable/file"].iter().cycle() {
            for (cell, byte) in PATH.iter().zip(*path) {
                cell.store(*byte, Ordering::Relaxed);
            }
            thread::yield_now();
        }
    });
    let mut successes = 0;
    let mut refusals = 0;
    while successes < 50 || refusals < 50 {
        // SAFETY: the path always ends in a zero byte, and only the kernel reads the path.
        match unsafe { libc::chmod(PATH.as_ptr().cast(), 0o700) } {
            0 => successes += 1,
            _ => refusals += 1,
        }
    }
}

fn tcp_socket() -> io::Result<OwnedFd> {
    Ok(rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None)?)
}

fn send_with_fast_open(port: u16) -> io::Result<()> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let flags = SendFlags::from_bits_retain(libc::MSG_FASTOPEN as u32);
    rustix::net::sendto(tcp_socket()?, b"x", flags, &address)?;
    Ok(())
}

/// Sets an IP option, and fails with ENOTSUP if the call succeeded without effect.
fn set_ttl() -> io::Result<()> {
    let socket = tcp_socket()?;
    sockopt::set_ip_ttl(&socket, 7)?;
    if sockopt::ip_ttl(&socket)? != 7 {
        return Err(io::Error::from_raw_os_error(libc::ENOTSUP));
    }
    Ok(())
}

/// Connects again and again, while another thread swaps the port in the address.
fn race_connect(ports: [u16; 2], attempts: usize) -> io::Result<()> {
    // The address is a `sockaddr_in`: the family, the port, 127.0.0.1, and padding.
    static ADDRESS: [AtomicU16; 8] = [const { AtomicU16::new(0) }; 8];
    const PORT_INDEX: usize = 1;
    ADDRESS[0].store(libc::AF_INET as u16, Ordering::Relaxed);
    ADDRESS[PORT_INDEX].store(ports[0].to_be(), Ordering::Relaxed);
    ADDRESS[2].store(u16::from_ne_bytes([127, 0]), Ordering::Relaxed);
    ADDRESS[3].store(u16::from_ne_bytes([0, 1]), Ordering::Relaxed);

    thread::spawn(move || {
        for port in ports.iter().cycle() {
            ADDRESS[PORT_INDEX].store(port.to_be(), Ordering::Relaxed);
            thread::yield_now();
        }
    });
    let length = size_of_val(&ADDRESS) as libc::socklen_t;
    for _ in 0..attempts {
        let socket = tcp_socket()?;
        // SAFETY: the address is `length` bytes long, and only the kernel reads the address.
        let result = unsafe { libc::connect(socket.as_raw_fd(), ADDRESS.as_ptr().cast(), length) };
        if result == 0 {
            // Waiting for the server's reset keeps this loop from using up the local ports.
            let _ = rustix::io::read(&socket, &mut [0]);
        }
    }
    Ok(())
}
