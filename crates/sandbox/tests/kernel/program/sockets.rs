//! The confined program's actions on Unix sockets and on ports. A name that starts with `@` is
//! abstract.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread;

use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, socket_with};

/// The queue of a listener that accepts nothing holds this many on every kernel.
const RACE_ATTEMPTS: usize = 100;

fn address(name: &str) -> io::Result<SocketAddr> {
    match name.strip_prefix('@') {
        Some(name) => SocketAddr::from_abstract_name(name),
        None => SocketAddr::from_pathname(name),
    }
}

fn unix_socket() -> io::Result<OwnedFd> {
    Ok(socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::NONBLOCK, None)?)
}

pub(super) fn connect(name: &str) -> io::Result<UnixStream> {
    UnixStream::connect_addr(&address(name)?)
}

pub(super) fn talk_to_self(name: &str) -> io::Result<()> {
    let listener = UnixListener::bind_addr(&address(name)?)?;
    let mut client = connect(name)?;
    client.write_all(b"x")?;
    drop(client);
    // The end of the stream shows that the keeper holds no copy of the client's socket.
    assert_eq!(io::read_to_string(listener.accept()?.0)?, "x");
    if !name.starts_with('@') {
        fs::remove_file(name)?;
    }
    Ok(())
}

/// Binds a socket, puts the host's socket at its path, and only then listens and connects.
pub(super) fn adopt(hosts_path: &str) -> io::Result<()> {
    const PATH: &str = "writable/adopted";
    let _ = fs::remove_file(PATH);
    let socket = unix_socket()?;
    rustix::net::bind(&socket, &SocketAddrUnix::new(PATH)?)?;
    fs::remove_file(PATH)?;
    fs::hard_link(hosts_path, PATH)?;
    rustix::net::listen(&socket, 1)?;
    connect(PATH).map(drop)
}

/// Connects again and again, while another thread swaps the address between a socket of its own
/// and one of the host.
pub(super) fn race_address() -> io::Result<()> {
    static ADDRESS: [AtomicU8; 16] = [const { AtomicU8::new(0) }; 16];
    let _ = fs::remove_file("writable/own");
    let _own = UnixListener::bind("writable/own")?;
    thread::spawn(|| {
        for path in [b"writable/own", b"writable/hst"].iter().cycle() {
            let bytes = (libc::AF_UNIX as u16).to_ne_bytes().into_iter().chain(**path);
            for (cell, byte) in ADDRESS.iter().zip(bytes) {
                cell.store(byte, Ordering::Relaxed);
            }
            thread::yield_now();
        }
    });
    for _ in 0..RACE_ATTEMPTS {
        let socket = unix_socket()?;
        // SAFETY: the address is 16 bytes long, and only the kernel reads it.
        unsafe { libc::connect(socket.as_raw_fd(), ADDRESS.as_ptr().cast(), 16) };
        thread::yield_now();
    }
    Ok(())
}

/// Like [`race_address`], but the other thread swaps a link.
pub(super) fn race_link() -> io::Result<()> {
    let _ = fs::remove_file("writable/own");
    let _own = UnixListener::bind("writable/own")?;
    thread::spawn(|| {
        for target in ["own", "hst"].iter().cycle() {
            let _ = symlink(target, "writable/next");
            let _ = fs::rename("writable/next", "writable/link");
            thread::yield_now();
        }
    });
    for _ in 0..RACE_ATTEMPTS {
        let _ = rustix::net::connect(unix_socket()?, &SocketAddrUnix::new("writable/link")?);
        thread::yield_now();
    }
    Ok(())
}

/// Listens on every address, and echoes one connection.
pub(super) fn serve_once(port: u16, ready_file: &str) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))?;
    fs::write(ready_file, "")?;
    let (mut stream, _) = listener.accept()?;
    stream.read_exact(&mut [0])?;
    stream.write_all(b"!")?;
    io::read_to_string(stream).map(drop)
}
