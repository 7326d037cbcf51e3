//! Unix sockets that carry lines of JSON.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use stockade_launch::{UserContext, with_socket_address};
use stockade_policy::console::ConsoleSettings;

use crate::error::Error;

pub(crate) const MAX_REQUEST_BYTES: u64 = 1 << 20;
pub(crate) const MAX_REPLY_BYTES: u64 = 16 << 20;
pub(crate) const IO_TIMEOUT: Duration = Duration::from_secs(10);

/// The path of the agents' socket.
pub fn socket_path(user: &UserContext, settings: &ConsoleSettings) -> PathBuf {
    match settings.socket.as_str() {
        "" => user.store.console_dir().join("console.sock"),
        configured => user.expand_home(configured),
    }
}

pub(crate) fn approvers_path(agents_socket: &Path) -> PathBuf {
    agents_socket.with_added_extension("approve")
}

pub(crate) fn connect(path: &Path) -> Result<UnixStream, Error> {
    with_socket_address(path, UnixStream::connect)
        .map_err(|source| Error::NoConsole { path: path.into(), source })
}

/// Listens at `path`. Every account that can reach the path may connect, so the caller has to
/// check who each peer is.
pub(crate) fn listen(path: &Path) -> Result<UnixListener, Error> {
    if connect(path).is_ok() {
        return Err(Error::AlreadyRunning(path.into()));
    }
    bind(path).map_err(|source| Error::Listen { path: path.into(), source })
}

/// Creates the socket, in place of any socket that an earlier console left behind.
fn bind(path: &Path) -> io::Result<UnixListener> {
    DirBuilder::new().recursive(true).mode(0o755).create(path.parent().unwrap_or(path))?;
    if path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket()) {
        fs::remove_file(path)?;
    }
    let listener = with_socket_address(path, UnixListener::bind)?;
    fs::set_permissions(path, Permissions::from_mode(0o666))?;
    Ok(listener)
}

pub(crate) fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.set_write_timeout(Some(IO_TIMEOUT))?;
    socket.write_all(&line)
}

/// Reads one message. The two ends take turns, so the buffer swallows no part of a later message.
pub(crate) fn receive<T: DeserializeOwned>(
    socket: &UnixStream,
    max_bytes: u64,
    timeout: Duration,
) -> io::Result<T> {
    let reader = DeadlineReader { socket, deadline: Instant::now() + timeout };
    let mut line = Vec::new();
    BufReader::new(reader.take(max_bytes)).read_until(b'\n', &mut line)?;
    if line.is_empty() {
        return Err(io::Error::new(ErrorKind::UnexpectedEof, "the other end has gone"));
    }
    Ok(serde_json::from_slice(&line)?)
}

/// Applies one deadline to all reads, so that a trickle of bytes cannot hold a connection open.
struct DeadlineReader<'a> {
    socket: &'a UnixStream,
    deadline: Instant,
}

impl Read for DeadlineReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let remaining = self.deadline.checked_duration_since(Instant::now());
        self.socket.set_read_timeout(Some(remaining.ok_or(ErrorKind::TimedOut)?))?;
        self.socket.read(buffer)
    }
}
