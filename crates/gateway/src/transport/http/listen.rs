//! Accepts connections, from the gateway's start to its end.

use std::convert::Infallible;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::gate::Gate;
use super::routes::respond;
use super::server::Server;
use super::sessions::Sessions;
use super::timer::GatewayTimer;
use crate::backend::addon::SystemLauncher;
use crate::control;
use crate::dispatch::keep_watch;
use crate::error::Error;
use crate::gateway::Gateway;
use crate::session::Transport;
use crate::setup::Setup;
use crate::transport::runtime::{end_signal, runtime};

/// Each call in flight is a connection.
const MAX_CONNECTIONS: u16 = 4096;
const HEADER_TIMEOUT: Duration = Duration::from_secs(60);
const ACCEPT_RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Serves until a signal asks for the end. `ready` is called once nothing can stop the start.
pub fn serve_http(
    setup: Setup,
    listener: std::net::TcpListener,
    gate: Gate,
    ready: impl FnOnce(),
) -> Result<(), Error> {
    runtime()?.block_on(async {
        let gateway =
            Gateway::open(setup, Transport::Http { token_hash: gate.token_hash() }, SystemLauncher);
        control::start(&gateway);
        let end_signal = end_signal().map_err(Error::Io)?;
        let listener = into_async(listener).map_err(Error::Io)?;
        let server = Rc::new(Server { gateway, gate, sessions: Sessions::default() });
        server.check_no_extension_can_call()?;
        ready();

        server.gateway.extensions.start_session();
        tokio::select! {
            () = accept_all(&listener, &server) => {}
            () = keep_watch(&server.gateway) => {}
            () = end_signal => {}
        }
        server.gateway.extensions.shut_down().await;
        Ok(())
    })
}

fn into_async(listener: std::net::TcpListener) -> io::Result<TcpListener> {
    // The standard library's backlog is too short for a burst of calls.
    rustix::net::listen(&listener, MAX_CONNECTIONS.into())?;
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

async fn accept_all(listener: &TcpListener, server: &Rc<Server>) {
    let free_connections = Arc::new(Semaphore::new(MAX_CONNECTIONS.into()));
    while let Ok(permit) = Arc::clone(&free_connections).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely there is no descriptor left.
            tokio::time::sleep(ACCEPT_RETRY_PAUSE).await;
            continue;
        };
        let server = Rc::clone(server);
        tokio::task::spawn_local(async move {
            serve_connection(&server, stream).await;
            drop(permit);
        });
    }
}

/// An error here concerns only this connection, whose client sees it close.
async fn serve_connection(server: &Server, stream: TcpStream) {
    let _ = stream.set_nodelay(true);
    let service =
        service_fn(|request| async { Ok::<_, Infallible>(respond(server, request).await) });
    let mut http = http1::Builder::new();
    http.timer(GatewayTimer).header_read_timeout(HEADER_TIMEOUT);
    let _ = http.serve_connection(TokioIo::new(stream), service).await;
}
