//! Asks running gateways, as a command does. A gateway may be stopped, so every wait is short.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use stockade_store::Store;

use super::messages::Request;
use super::socket::SocketPath;

const TIMEOUT: Duration = Duration::from_secs(2);
/// An answer that has come by the deadline is still read, for this long.
const LAST_READ_TIMEOUT: Duration = Duration::from_millis(20);
const MAX_ANSWER_BYTES: u64 = 256 << 20;
/// Each gateway that is being asked takes a descriptor.
const MAX_ASKED_AT_ONCE: usize = 128;

pub struct Answered<T> {
    pub gateway: SocketPath,
    pub answer: io::Result<T>,
}

/// Asks every running gateway, side by side.
pub fn ask_all<T: DeserializeOwned>(store: &Store, request: &Request) -> Vec<Answered<T>> {
    let mut answers = Vec::new();
    for gateways in SocketPath::all(store).chunks(MAX_ASKED_AT_ONCE) {
        let sent: Vec<_> = gateways.iter().map(|gateway| send(gateway, request)).collect();
        let deadline = Instant::now() + TIMEOUT;
        for (gateway, sent) in gateways.iter().zip(sent) {
            let answer = sent.and_then(|socket| receive(&socket, deadline));
            if !answer.as_ref().is_err_and(has_ended) {
                answers.push(Answered { gateway: gateway.clone(), answer });
            }
        }
    }
    answers
}

pub fn ask<T: DeserializeOwned>(gateway: &SocketPath, request: &Request) -> io::Result<T> {
    receive(&send(gateway, request)?, Instant::now() + TIMEOUT)
}

fn has_ended(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotFound};
    matches!(error.kind(), ConnectionRefused | NotFound | ConnectionReset | BrokenPipe)
}

fn send(gateway: &SocketPath, request: &Request) -> io::Result<UnixStream> {
    let mut socket = gateway.connect()?;
    let mut line = serde_json::to_vec(request)?;
    line.push(b'\n');
    socket.set_write_timeout(Some(TIMEOUT))?;
    socket.write_all(&line)?;
    Ok(socket)
}

fn receive<T: DeserializeOwned>(socket: &UnixStream, deadline: Instant) -> io::Result<T> {
    let remaining = deadline.saturating_duration_since(Instant::now());
    socket.set_read_timeout(Some(remaining.max(LAST_READ_TIMEOUT)))?;
    let mut line = Vec::new();
    BufReader::new(socket.take(MAX_ANSWER_BYTES)).read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}
