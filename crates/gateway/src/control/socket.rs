//! Where the control sockets are: `PID-RANDOM.sock`, in one private folder.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::io::{Errno, FdFlags, fcntl_setfd, ioctl_fionbio};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
use rustix::process::{Pid, test_kill_process};
use stockade_launch::with_socket_address;
use stockade_store::{Store, file, sessions};

#[derive(Debug, Clone)]
pub struct SocketPath {
    pub pid: u32,
    path: PathBuf,
}

impl SocketPath {
    pub(super) fn for_this_process(store: &Store) -> Self {
        let pid = std::process::id();
        // Containers that share a home can have the same process ids.
        Self { pid, path: store.gateways_dir().join(format!("{pid}-{}.sock", sessions::new_id())) }
    }

    /// The sockets of the running gateways, and of those that were killed.
    pub fn all(store: &Store) -> Vec<Self> {
        let paths = file::entries(&store.gateways_dir());
        paths.into_iter().filter_map(|path| Some(Self { pid: pid_in(&path)?, path })).collect()
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Fails at once where a plain `connect` would wait for a gateway that is stopped.
    pub fn connect(&self) -> io::Result<UnixStream> {
        let socket = rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
        fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
        ioctl_fionbio(&socket, true)?;
        with_socket_address(&self.path, |path| {
            Ok(rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?)
        })?;
        ioctl_fionbio(&socket, false)?;
        Ok(socket.into())
    }

    /// Whether the gateway was killed. The process is looked for first, since connecting would wake
    /// every idle gateway.
    pub(super) fn is_abandoned(&self) -> bool {
        let pid = i32::try_from(self.pid).ok().and_then(Pid::from_raw);
        pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
            && self.connect().is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
    }
}

fn pid_in(path: &Path) -> Option<u32> {
    let name = path.file_name()?.to_str()?.strip_suffix(".sock")?;
    name.split_once('-')?.0.parse().ok()
}
