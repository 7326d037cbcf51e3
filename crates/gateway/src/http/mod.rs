//! `serve --http`: the capabilities document and a health check.

mod capabilities;
mod gate;

use std::convert::Infallible;
use std::net::TcpListener;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

pub use self::gate::Gate;
use crate::gateway::Gateway;
use crate::{Error, Setup};

const MOST_CONNECTIONS: usize = 256;
const HEADERS_WITHIN: Duration = Duration::from_secs(10);

/// Serves until a signal asks for the end.
pub fn serve_http(setup: Setup, listener: TcpListener, gate: Gate) -> Result<(), Error> {
    crate::runtime()?.block_on(async {
        let (gateway, asked_to_end) =
            (Gateway::open(setup)?, crate::asked_to_end().map_err(Error::Io)?);
        let listener = listener
            .set_nonblocking(true)
            .and_then(|()| tokio::net::TcpListener::from_std(listener));
        let listener = listener.map_err(Error::Io)?;
        gateway.start_session();
        tokio::select! {
            () = accept_all(&listener, &gateway, Rc::new(gate)) => {}
            () = asked_to_end => {}
        }
        gateway.shut_down().await;
        Ok(())
    })
}

async fn accept_all(listener: &tokio::net::TcpListener, gateway: &Rc<Gateway>, gate: Rc<Gate>) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = Arc::clone(&room).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (gateway, gate) = (Rc::clone(gateway), Rc::clone(&gate));
        tokio::task::spawn_local(async move {
            let service = service_fn(|request| {
                std::future::ready(Ok::<_, Infallible>(answer(&gateway, &gate, &request)))
            });
            let mut connection = http1::Builder::new();
            connection.timer(TokioTimer::new()).header_read_timeout(HEADERS_WITHIN);
            let _ = connection.serve_connection(TokioIo::new(stream), service).await;
            drop(place);
        });
    }
}

fn answer<B>(gateway: &Gateway, gate: &Gate, request: &Request<B>) -> Response<String> {
    let refusal = |status, code: &str, message: &str| {
        respond(status, &json!({ "code": code, "error": message }))
    };
    if let Err(why) = gate.check_origin(request.headers()) {
        return refusal(StatusCode::FORBIDDEN, "forbidden", why);
    }
    let (path, is_reading) =
        (request.uri().path(), [Method::GET, Method::HEAD].contains(request.method()));
    match path {
        "/health" if is_reading => respond(StatusCode::OK, &json!({ "status": "ok" })),
        _ if !gate.has_token(request.headers()) => {
            refusal(StatusCode::UNAUTHORIZED, "unauthorized", "send `Authorization: Bearer TOKEN`")
        }
        "/v1/capabilities" if is_reading => match capabilities::document(gateway) {
            Ok(document) => respond(StatusCode::OK, &document),
            Err(why) => refusal(StatusCode::SERVICE_UNAVAILABLE, "unavailable", &why),
        },
        "/health" | "/v1/capabilities" => {
            refusal(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "use GET")
        }
        _ => refusal(StatusCode::NOT_FOUND, "not_found", "there are /v1/capabilities and /health"),
    }
}

fn respond(status: StatusCode, body: &Value) -> Response<String> {
    let mut response = Response::new(body.to_string());
    *response.status_mut() = status;
    let challenge = (status == StatusCode::UNAUTHORIZED).then_some((WWW_AUTHENTICATE, "Bearer"));
    for (name, value) in [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")]
        .into_iter()
        .chain(challenge)
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
