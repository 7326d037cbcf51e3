//! Accepts connections on loopback, until a signal asks for the end.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use stockade_ops::gateway::{Gate, end_signal};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, LocalOptions};
use tokio::sync::Semaphore;

use crate::error::Error;
use crate::queries::Queries;
use crate::routes::Server;
use crate::ticket::Ticket;

/// Further connections wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 128;
/// A browser sends the cookies of every other server on localhost along, which can be many.
const MAX_HEADER_BYTES: usize = 64 * 1024;
const HEADER_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection carries one request, so this bounds a query and a slow reader together.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(120);
const ACCEPT_RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Where the page is.
pub struct Addresses {
    /// Holds the token, so it is for the user's eyes alone.
    pub with_token: String,
    /// For a browser's command line, which other users can read. It holds a ticket instead.
    pub with_ticket: Option<String>,
}

/// Serves on this port, or on a free one for 0. `ready` is called once requests are accepted.
pub fn serve(port: u16, wants_ticket: bool, ready: impl FnOnce(&Addresses)) -> Result<(), Error> {
    let runtime = Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?;
    runtime.block_on(async {
        let end_signal = end_signal()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.map_err(|cause| Error::Listen { port, cause })?;
        let address = listener.local_addr()?;

        // The token lives in memory alone, so there is no file for an addon to find it in.
        let token = random_secret()?;
        let ticket = if wants_ticket { Some(random_secret()?) } else { None };
        let addresses = Addresses {
            with_token: format!("http://{address}/?token={token}"),
            with_ticket: ticket
                .as_ref()
                .map(|ticket| format!("http://{address}/overview#{ticket}")),
        };
        let server = Rc::new(Server {
            address,
            gate: Gate::new(Some(&token), address.ip(), Vec::new()),
            ticket: ticket.map(|ticket| Ticket::new(&ticket, token)),
            queries: Queries::start()?,
        });
        ready(&addresses);

        tokio::select! {
            () = accept_all(&listener, &server) => {}
            () = end_signal => {}
        }
        Ok(())
    })
}

fn random_secret() -> io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}

async fn accept_all(listener: &TcpListener, server: &Rc<Server>) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let server = Rc::clone(server);
                tokio::task::spawn_local(async move {
                    serve_connection(&server, stream, peer).await;
                    drop(slot);
                });
            }
            Err(_) => tokio::time::sleep(ACCEPT_RETRY_PAUSE).await,
        }
    }
}

/// An error here concerns only this connection, whose client sees it close.
async fn serve_connection(server: &Server, stream: TcpStream, peer: SocketAddr) {
    let _ = stream.set_nodelay(true);
    let service =
        service_fn(|request| async { Ok::<_, Infallible>(server.respond(request, peer).await) });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    http.keep_alive(false).max_buf_size(MAX_HEADER_BYTES);
    let connection = http.serve_connection(TokioIo::new(stream), service);
    let _ = tokio::time::timeout(CONNECTION_TIMEOUT, connection).await;
}
