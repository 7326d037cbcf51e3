//! Listens on a gateway's control socket.

use std::fs;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use stockade_launch::with_socket_address;
use stockade_store::{Store, file};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::spawn_local;

use super::messages::Request;
use super::report;
use super::requests::{self, Arguments};
use super::socket::SocketPath;
use crate::clock::timeout;
use crate::gateway::Gateway;

const MAX_REQUEST_BYTES: u64 = 64 * 1024;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Dropping this deletes the socket.
struct Listening {
    listener: UnixListener,
    socket: SocketPath,
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.socket.path());
    }
}

/// Answers on the socket from now until the runtime ends. A trial has no socket.
pub(crate) fn start(gateway: &Rc<Gateway>) {
    if !gateway.shared.is_trial() {
        spawn_local(keep_listening(Rc::clone(gateway), listen_or_warn(gateway)));
    }
}

async fn keep_listening(gateway: Rc<Gateway>, mut listening: Option<Listening>) {
    loop {
        tokio::select! {
            () = accept_all(&gateway, listening.as_ref()) => {}
            () = gateway.shared.control_needed.notified() => {}
        }
        listening = match listening {
            Some(listening) if listening.socket.path().exists() => Some(listening),
            Some(_) => listen_or_warn(&gateway),
            // The warning has been given.
            None => listen(&gateway.shared.user.store).ok(),
        };
    }
}

fn listen_or_warn(gateway: &Gateway) -> Option<Listening> {
    let store = &gateway.shared.user.store;
    match listen(store) {
        Ok(listening) => Some(listening),
        Err(error) => {
            gateway.shared.warn(format!(
                "`stockade status` and `stockade requests` cannot reach this gateway, since no \
                 socket can be made in `{}`: {error}",
                store.gateways_dir().display()
            ));
            None
        }
    }
}

fn listen(store: &Store) -> io::Result<Listening> {
    // If this fails, so does `bind`.
    let _ = file::create_private_dir(&store.gateways_dir());
    for other in SocketPath::all(store) {
        if other.is_abandoned() {
            let _ = fs::remove_file(other.path());
        }
    }
    let socket = SocketPath::for_this_process(store);
    let listener = with_socket_address(socket.path(), UnixListener::bind)?;
    Ok(Listening { listener, socket })
}

/// Never returns.
async fn accept_all(gateway: &Rc<Gateway>, listening: Option<&Listening>) {
    let Some(Listening { listener, .. }) = listening else { return std::future::pending().await };
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely there is no descriptor left.
            tokio::time::sleep(ACCEPT_RETRY_PAUSE).await;
            continue;
        };
        let gateway = Rc::clone(gateway);
        // An error concerns only the command that asked, which sees the connection close.
        spawn_local(async move { timeout(CONNECTION_TIMEOUT, answer(&gateway, stream)).await });
    }
}

async fn answer(gateway: &Gateway, mut stream: UnixStream) -> io::Result<()> {
    let peer = stream.peer_cred()?;
    if peer.uid() != rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    let mut line = Vec::new();
    BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).read_until(b'\n', &mut line).await?;
    let mut answer = match serde_json::from_slice(&line)? {
        Request::Status => serde_json::to_vec(&report::status(gateway))?,
        Request::Waiting => serde_json::to_vec(&requests::list(&gateway.shared, Arguments::Whole))?,
        Request::Question { id } => serde_json::to_vec(&requests::question(&gateway.shared, &id))?,
        Request::Decide { decision } => {
            let process = peer.pid().and_then(|id| id.try_into().ok());
            serde_json::to_vec(&requests::decide(&gateway.shared, &decision, process))?
        }
    };
    answer.push(b'\n');
    stream.write_all(&answer).await
}
