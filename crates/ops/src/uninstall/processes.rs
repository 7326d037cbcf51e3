//! Finds and ends the gateways and the console that use this store. Each would write files again.

use std::fmt;
use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process, test_kill_process};
use stockade_gateway::control::SocketPath;
use stockade_launch::{PeerCredentials, with_socket_address};

use crate::context::Ops;
use crate::error::Error;

/// A gateway gives its addons a few seconds to end.
const MAX_WAIT: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, Copy)]
pub struct Process {
    /// `gateway` or `console`.
    pub kind: &'static str,
    /// `None` for one that cannot be signalled from here, such as in another container.
    pub pid: Option<i32>,
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pid {
            Some(pid) => write!(f, "a {} (process {pid})", self.kind),
            None => write!(f, "a {}", self.kind),
        }
    }
}

pub(super) fn running(ops: &Ops) -> Vec<Process> {
    let gateways = SocketPath::all(ops.store());
    let mut processes: Vec<_> =
        gateways.iter().filter_map(|socket| listener("gateway", socket.connect())).collect();
    let console = ops.store().console_dir().join("console.sock");
    processes.extend(listener("console", with_socket_address(&console, UnixStream::connect)));
    processes
}

/// The kernel says who listens. The id in a socket's name may be another process's by now.
fn listener(kind: &'static str, connection: io::Result<UnixStream>) -> Option<Process> {
    let peer = match connection {
        Ok(socket) => PeerCredentials::of(&socket).ok(),
        Err(error) if error.kind() == ErrorKind::WouldBlock => None,
        Err(_) => return None,
    };
    let own = peer.filter(|peer| peer.uid == geteuid().as_raw() && peer.pid != 0);
    Some(Process { kind, pid: own.and_then(|peer| peer.pid.try_into().ok()) })
}

/// Asks each process to end, as a client that closes would, and waits until it has.
pub(super) fn stop_all(ops: &Ops) -> Vec<Result<Process, Error>> {
    let processes = running(ops);
    let pid_of = |process: &Process| process.pid.and_then(Pid::from_raw);
    for pid in processes.iter().filter_map(pid_of) {
        // It may have ended by itself. One that is stopped has to go on in order to end.
        let _ = kill_process(pid, Signal::TERM);
        let _ = kill_process(pid, Signal::CONT);
    }
    let deadline = Instant::now() + MAX_WAIT;
    while !processes.iter().filter_map(pid_of).all(has_ended) && Instant::now() < deadline {
        std::thread::sleep(PAUSE);
    }
    let outcome = |process: Process| match pid_of(&process) {
        Some(pid) if has_ended(pid) => Ok(process),
        _ => Err(Error::StillRunning(process)),
    };
    processes.into_iter().map(outcome).collect()
}

/// A process that its client has not waited for yet has ended too.
fn has_ended(pid: Pid) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid()));
    let status = status.unwrap_or_default();
    let is_zombie = status.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('Z'));
    is_zombie || test_kill_process(pid).is_err()
}
