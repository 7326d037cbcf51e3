//! The confined program. It performs one act and exits with its `errno`.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicU8, AtomicU16, Ordering};
use std::time::Duration;

use libc::c_long;

pub(crate) const PROGRAM_NAME: &str = "act";

pub(crate) fn perform(words: &[String]) -> ExitCode {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let errno = act(&words).err().map_or(0, |error| error.raw_os_error().unwrap_or(255));
    ExitCode::from(errno as u8)
}

fn act(words: &[&str]) -> io::Result<()> {
    match *words {
        ["read", path] => fs::read(path).map(drop),
        ["write", path] => fs::write(path, "changed"),
        ["list", path] => fs::read_dir(path).map(drop),
        ["rename", from, to] => fs::rename(from, to),
        ["link", from, to] => fs::hard_link(from, to),
        ["connect-unix", path] => UnixStream::connect(path).map(drop),
        ["pair"] => UnixStream::pair().map(drop),
        ["datagram-pair"] => UnixDatagram::pair().map(drop),
        ["allocate", mebibytes] => {
            let reserved = Vec::<u8>::new().try_reserve(mebibytes.parse::<usize>().unwrap() << 20);
            reserved.map_err(|_| io::Error::from_raw_os_error(libc::ENOMEM))
        }
        ["has-no-capabilities"] => {
            let sets = rustix::thread::capabilities(None)?;
            assert!(sets.effective.is_empty() && sets.permitted.is_empty());
            assert!(rustix::thread::no_new_privs()?);
            Ok(())
        }
        ["signal-own-children"] => {
            let mut alone = again("sleep").spawn()?;
            let mut leader = again("sleep").process_group(0).spawn()?;
            alone.kill()?;
            call(libc::SYS_kill, &[&format!("-{}", leader.id()), "9"])?;
            alone.wait().and(leader.wait()).map(drop)
        }
        ["sleep"] => {
            std::thread::sleep(Duration::from_secs(60));
            Ok(())
        }
        ["daemon", ready] => {
            again(&format!("daemon-parent {ready}")).status()?;
            act(&["sleep"])
        }
        ["daemon-parent", ready] => {
            rustix::process::setsid()?;
            again("sleep").spawn()?;
            fs::write(ready, "")
        }
        ["race-chmod"] => race_chmod(),
        ["race-connect", granted, closed, count] => race_connect(
            [granted, closed].map(|port| port.parse().unwrap()),
            count.parse().unwrap(),
        ),
        ["fast-open", port] => {
            let to = std::net::SocketAddr::from(([127, 0, 0, 1], port.parse().unwrap()));
            Ok(rustix::net::sendto(
                tcp_socket()?,
                b"x",
                rustix::net::SendFlags::from_bits_retain(libc::MSG_FASTOPEN as u32),
                &to,
            )
            .map(drop)?)
        }
        ["listen"] => Ok(rustix::net::listen(tcp_socket()?, 1)?),
        ["set-ttl"] => {
            let socket = tcp_socket()?;
            rustix::net::sockopt::set_ip_ttl(&socket, 7)?;
            if rustix::net::sockopt::ip_ttl(&socket)? == 7 {
                Ok(())
            } else {
                Err(io::Error::from_raw_os_error(libc::ENOTSUP))
            }
        }
        ["call", number, ref arguments @ ..] => call(number.parse().unwrap(), arguments),
        _ => panic!("no such act: {words:?}"),
    }
}

fn again(act: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg0(PROGRAM_NAME).args(act.split(' '));
    command
}

/// An argument is a number, `fd:PATH`, `link:PATH` (its descriptor's `/proc` link), `inotify`,
/// `zeros` (a buffer), or else a string.
fn call(number: c_long, words: &[&str]) -> io::Result<()> {
    let text = |text: &str| CString::new(text).unwrap().into_raw() as c_long;
    let open = |path| File::open(path).map(|file| Box::leak(Box::new(file)).as_raw_fd());
    let mut arguments = [0; 6];
    for (argument, word) in arguments.iter_mut().zip(words) {
        *argument = match word.split_once(':') {
            Some(("fd", path)) => open(path)?.into(),
            Some(("link", path)) => text(&format!("/proc/self/fd/{}", open(path)?)),
            _ if *word == "zeros" => vec![0u64; 64].leak().as_mut_ptr() as c_long,
            // SAFETY: the call takes no pointer.
            _ if *word == "inotify" => unsafe { libc::inotify_init1(0) }.into(),
            _ => word.parse().unwrap_or_else(|_| text(word)),
        };
    }
    let [a, b, c, d, e, f] = arguments;
    // SAFETY: every pointer is to leaked memory, and this process exits right after the call.
    match unsafe { libc::syscall(number, a, b, c, d, e, f) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Changes a mode while another thread swaps the path between a granted file and another.
fn race_chmod() -> io::Result<()> {
    static PATH: [AtomicU8; 14] = [const { AtomicU8::new(0) }; 14];
    std::thread::spawn(|| {
        for path in [b"writable/file", b"readable/file"].iter().cycle() {
            PATH.iter().zip(*path).for_each(|(cell, byte)| cell.store(*byte, Ordering::Relaxed));
            std::thread::yield_now();
        }
    });
    let (mut done, mut refused) = (0, 0);
    while done < 50 || refused < 50 {
        // SAFETY: the path always ends in a zero byte, and only the kernel reads it.
        match unsafe { libc::chmod(PATH.as_ptr().cast(), 0o700) } {
            0 => done += 1,
            _ => refused += 1,
        }
    }
    Ok(())
}

fn tcp_socket() -> io::Result<std::os::fd::OwnedFd> {
    Ok(rustix::net::socket(
        rustix::net::AddressFamily::INET,
        rustix::net::SocketType::STREAM,
        None,
    )?)
}

/// Connects while another thread swaps the port in the address.
fn race_connect(ports: [u16; 2], count: usize) -> io::Result<()> {
    static ADDRESS: [AtomicU16; 8] = [const { AtomicU16::new(0) }; 8];
    let loopback = [[127, 0], [0, 1]].map(u16::from_ne_bytes);
    for (cell, value) in
        ADDRESS.iter().zip([libc::AF_INET as u16, ports[0].to_be(), loopback[0], loopback[1]])
    {
        cell.store(value, Ordering::Relaxed);
    }
    std::thread::spawn(move || {
        for port in ports.iter().cycle() {
            ADDRESS[1].store(port.to_be(), Ordering::Relaxed);
            std::thread::yield_now();
        }
    });
    for _ in 0..count {
        let socket = tcp_socket()?;
        // SAFETY: the address is as long as a `sockaddr_in`, and only the kernel reads it.
        if unsafe { libc::connect(socket.as_raw_fd(), ADDRESS.as_ptr().cast(), 16) } == 0 {
            // Waiting for the server to close keeps this from using up the local ports.
            let _ = rustix::io::read(&socket, &mut [0]);
        }
    }
    Ok(())
}
