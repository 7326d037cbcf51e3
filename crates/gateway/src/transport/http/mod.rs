//! `serve --http`: MCP at `/mcp`, the capabilities document and a health check.

mod body;
mod capabilities;
mod gate;
mod mcp;
mod sessions;

use std::convert::Infallible;
use std::net::TcpListener;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::sync::Semaphore;

use self::body::{Response, whole};
pub use self::gate::Gate;
use self::sessions::Sessions;
use crate::gateway::Gateway;
use crate::{Error, Setup};

/// Each call in flight is a connection.
const MOST_CONNECTIONS: usize = 4096;
const HEADERS_WITHIN: Duration = Duration::from_secs(60);

struct Server {
    gateway: Rc<Gateway>,
    gate: Gate,
    sessions: Sessions,
}

/// Serves until a signal asks for the end. `ready` is called once nothing can stop the start.
pub fn serve_http(
    setup: Setup,
    listener: TcpListener,
    gate: Gate,
    ready: impl FnOnce(),
) -> Result<(), Error> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let enough = maximum.unwrap_or(u64::MAX).min(2 * MOST_CONNECTIONS as u64);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: current.map(|current| current.max(enough)), maximum },
    );
    crate::runtime()?.block_on(async {
        let (gateway, asked_to_end) =
            (Gateway::open(setup)?, crate::asked_to_end().map_err(Error::Io)?);
        let listener = rustix::net::listen(&listener, MOST_CONNECTIONS as i32)
            .map_err(Into::into)
            .and_then(|()| listener.set_nonblocking(true))
            .and_then(|()| tokio::net::TcpListener::from_std(listener));
        let (listener, server) = (
            listener.map_err(Error::Io)?,
            Rc::new(Server { gateway, gate, sessions: Sessions::default() }),
        );
        server.check_unreachable()?;
        ready();
        server.gateway.start_session();
        tokio::select! {
            () = accept_all(&listener, &server) => {}
            () = server.gateway.keep_watch() => {}
            () = asked_to_end => {}
        }
        server.gateway.shut_down().await;
        Ok(())
    })
}

async fn accept_all(listener: &tokio::net::TcpListener, server: &Rc<Server>) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = Arc::clone(&room).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (server, _) = (Rc::clone(server), stream.set_nodelay(true));
        tokio::task::spawn_local(async move {
            let service =
                service_fn(|request| async { Ok::<_, Infallible>(server.answer(request).await) });
            let mut connection = http1::Builder::new();
            connection.timer(TokioTimer::new()).header_read_timeout(HEADERS_WITHIN);
            let _ = connection.serve_connection(TokioIo::new(stream), service).await;
            drop(place);
        });
    }
}

fn refusal(status: StatusCode, code: &str, message: &str) -> Response {
    whole(status, json!({ "code": code, "error": message }).to_string())
}

impl Server {
    /// Without a token, an extension that can reach the port could use all the others.
    fn check_unreachable(&self) -> Result<(), Error> {
        let networked =
            self.gate.is_open().then(|| self.gateway.catalog.borrow().networked.clone());
        networked.flatten().map_or(Ok(()), |name| Err(Error::Reachable(name)))
    }

    async fn answer(&self, request: Request<Incoming>) -> Response {
        if let Err(why) = self.gate.check_origin(request.headers()) {
            return refusal(StatusCode::FORBIDDEN, "forbidden", why);
        }
        let is_reading = [Method::GET, Method::HEAD].contains(request.method());
        match request.uri().path() {
            "/health" if is_reading => whole(StatusCode::OK, json!({ "status": "ok" }).to_string()),
            _ if !self.gate.is_open() && !self.gate.has_token(request.headers()) => refusal(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "send `Authorization: Bearer TOKEN`",
            ),
            "/mcp" => self.mcp(request).await,
            "/v1/capabilities" if is_reading => match capabilities::document(&self.gateway) {
                Ok(document) => whole(StatusCode::OK, document.to_string()),
                Err(why) => refusal(StatusCode::SERVICE_UNAVAILABLE, "unavailable", &why),
            },
            "/health" | "/v1/capabilities" => {
                refusal(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "use GET")
            }
            _ => refusal(
                StatusCode::NOT_FOUND,
                "not_found",
                "there are /mcp, /v1/capabilities and /health",
            ),
        }
    }
}
