//! Unix sockets that carry lines of JSON.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use stockade_launch::UserContext;
use stockade_policy::console::ConsoleSettings;

use crate::Error;

pub(crate) const LARGEST_REQUEST: u64 = 1 << 20;
pub(crate) const LARGEST_REPLY: u64 = 16 << 20;
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// The agents' socket.
pub fn socket_path(user: &UserContext, settings: &ConsoleSettings) -> PathBuf {
    match settings.socket.as_str() {
        "" => user.store.console_dir().join("console.sock"),
        named => user.expand_home(named),
    }
}

pub(crate) fn approvers_path(agents: &Path) -> PathBuf {
    agents.with_added_extension("approve")
}

/// A socket's address holds about 100 bytes, so the folder is named by a descriptor.
fn by_short_path<T>(path: &Path, work: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidInput)?;
    let (folder, _held) = stockade_launch::short_path(folder)?;
    work(folder.join(name))
}

pub(crate) fn connect(path: &Path) -> Result<UnixStream, Error> {
    by_short_path(path, UnixStream::connect)
        .map_err(|source| Error::NoConsole { path: path.into(), source })
}

/// Anyone who can reach it may connect. Who they are is checked afterwards.
pub(crate) fn listen(path: &Path) -> Result<UnixListener, Error> {
    if connect(path).is_ok() {
        return Err(Error::AlreadyRunning(path.into()));
    }
    let listen = || {
        DirBuilder::new().recursive(true).mode(0o755).create(path.parent().unwrap_or(path))?;
        if path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket()) {
            fs::remove_file(path)?;
        }
        let listener = by_short_path(path, UnixListener::bind)?;
        fs::set_permissions(path, Permissions::from_mode(0o666)).map(|()| listener)
    };
    listen().map_err(|source| Error::Listen { path: path.into(), source })
}

pub(crate) fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.set_write_timeout(Some(PATIENCE))?;
    socket.write_all(&line)
}

/// The two ends take turns, so nothing follows the line.
pub(crate) fn receive<T: DeserializeOwned>(
    socket: &UnixStream,
    limit: u64,
    patience: Duration,
) -> io::Result<T> {
    let mut line = Vec::new();
    BufReader::new(Until(socket, Instant::now() + patience).take(limit))
        .read_until(b'\n', &mut line)?;
    if line.is_empty() {
        return Err(io::Error::new(ErrorKind::UnexpectedEof, "the other end has gone"));
    }
    Ok(serde_json::from_slice(&line)?)
}

/// One deadline for all reads, so that a trickle of bytes cannot hold a connection open.
struct Until<'a>(&'a UnixStream, Instant);

impl Read for Until<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.1.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        self.0.set_read_timeout(Some(left))?;
        self.0.read(buffer)
    }
}
