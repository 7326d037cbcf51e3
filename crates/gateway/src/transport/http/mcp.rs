//! Streamable HTTP at `/mcp`, in both eras. Each POST has its own outbox, which is its response.

use std::fmt::Display;
use std::rc::Rc;

use hyper::body::Incoming;
use hyper::{HeaderMap, Method, StatusCode};
use stockade_mcp::broken::Broken;
use stockade_mcp::headers::{SESSION, VERSION};
use stockade_mcp::message::{Message, Request};
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::{code, write};

use super::answering::Answering;
use super::body::{Response, events, read_as_line, whole};
use super::gate::single;
use super::mirrored::first_mismatch;
use super::server::Server;
use super::sessions::Session;
use crate::client::{Caller, Client, Profile};
use crate::dispatch;

/// An HTTP request that is refused before its message is handled.
struct Rejection {
    status: StatusCode,
    /// The message's id, as raw JSON.
    id: String,
    error: Reply<'static>,
}

impl Rejection {
    fn invalid(status: StatusCode, message: impl Display) -> Self {
        Self { status, id: "null".to_owned(), error: Reply::error(code::INVALID_REQUEST, message) }
    }

    fn bad_request(id: &str, error: Reply<'static>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, id: id.to_owned(), error }
    }

    fn broken(broken: &Broken) -> Self {
        let error = Reply::error(broken.fault.code(), format!("the message {}", broken.fault));
        Self::bad_request(broken.id.as_deref().unwrap_or("null"), error)
    }
}

pub(super) async fn respond(server: &Server, request: hyper::Request<Incoming>) -> Response {
    match try_respond(server, request).await {
        Ok(response) => response,
        Err(Rejection { status, id, error }) => {
            let mut line = Vec::new();
            write::response(&mut line, &id, &error);
            whole(status, line)
        }
    }
}

async fn try_respond(
    server: &Server,
    request: hyper::Request<Incoming>,
) -> Result<Response, Rejection> {
    let (head, body) = request.into_parts();
    // A modern client has no session, so it is told that there is no GET or DELETE.
    let has_session = head.headers.contains_key(SESSION);
    match head.method {
        Method::POST => post(server, &head.headers, body).await,
        Method::GET if has_session => Ok(standing_stream(session(server, &head.headers)?)),
        Method::DELETE if has_session => {
            server.sessions.end(&server.gateway, &*session(server, &head.headers)?);
            Ok(whole(StatusCode::OK, ""))
        }
        _ => Err(Rejection::invalid(StatusCode::METHOD_NOT_ALLOWED, "use POST")),
    }
}

fn session(server: &Server, headers: &HeaderMap) -> Result<Rc<Session>, Rejection> {
    let Some(id) = single(headers, SESSION) else {
        let message = "send `initialize` first, and then its Mcp-Session-Id";
        return Err(Rejection::invalid(StatusCode::BAD_REQUEST, message));
    };
    let session = server.sessions.resume(id);
    session.ok_or_else(|| Rejection::invalid(StatusCode::NOT_FOUND, "that session has ended"))
}

/// The stream of the messages that belong to no request. It replaces the session's previous one.
fn standing_stream(session: Rc<Session>) -> Response {
    session.end_stream.notify_waiters();
    events(Vec::new(), async move || {
        let outbox = &session.client.listener.outbox;
        tokio::select! {
            () = outbox.filled() => Some(outbox.take()),
            () = session.end_stream.notified() => None,
        }
    })
}

async fn post(server: &Server, headers: &HeaderMap, body: Incoming) -> Result<Response, Rejection> {
    let gateway = &server.gateway;
    let body = read_as_line(body, gateway.shared.max_message_bytes()).await;
    let body = body.map_err(|error| Rejection::invalid(error.status(), error))?;
    gateway.extensions.follow_rules();
    if let Err(error) = server.check_no_extension_can_call() {
        return Err(Rejection::invalid(StatusCode::FORBIDDEN, error));
    }

    let line = body.trim_ascii();
    let parsed = Message::parse(line);
    let request = match &parsed {
        Ok(Message::Request(request)) => Some(request),
        Err(broken) if !headers.contains_key(SESSION) => return Err(Rejection::broken(broken)),
        _ => None,
    };
    let sender = identify(server, headers, request)?;
    let caller = Caller::new(&sender.client, Rc::default());
    match &parsed {
        Ok(message) => dispatch::handle(gateway, &caller, message),
        // In a session, this may be a batch, or a broken answer to an addon's question.
        Err(_) => dispatch::receive(gateway, &caller, Ok(line)),
    }

    let answering = Answering { gateway: Rc::clone(gateway), caller, era: sender.era };
    let mut response = answering.into_response().await;
    if parsed.is_err() && !line.starts_with(b"[") {
        *response.status_mut() = StatusCode::BAD_REQUEST;
    }
    if let Some(session) = sender.new_session
        && let Ok(id) = session.id.parse()
    {
        response.headers_mut().insert(SESSION, id);
    }
    Ok(response)
}

/// Who has sent a POST.
struct Sender {
    client: Rc<Client>,
    era: Era,
    /// The session that this POST has opened.
    new_session: Option<Rc<Session>>,
}

/// `request` is `None` for any other kind of message.
fn identify(
    server: &Server,
    headers: &HeaderMap,
    request: Option<&Request<'_>>,
) -> Result<Sender, Rejection> {
    let is_modern = request.is_some_and(Request::is_modern);
    if !is_modern && request.is_some_and(|request| request.method == "initialize") {
        let Some(session) = server.sessions.open(&server.gateway) else {
            let message = "no session could be opened";
            return Err(Rejection::invalid(StatusCode::SERVICE_UNAVAILABLE, message));
        };
        let client = Rc::clone(&session.client);
        return Ok(Sender { client, era: Era::Legacy, new_session: Some(session) });
    }

    let header_says_legacy = match single(headers, VERSION) {
        Some(date) => Revision::parse(date).is_some_and(|known| known.era() == Era::Legacy),
        None => true,
    };
    if !is_modern && header_says_legacy {
        let client = Rc::clone(&session(server, headers)?.client);
        return Ok(Sender { client, era: Era::Legacy, new_session: None });
    }

    if let Some(request) = request {
        check_modern(server, headers, request)?;
    }
    let client = server.gateway.shared.clients.connect_once();
    Ok(Sender { client, era: Era::Modern, new_session: None })
}

fn check_modern(
    server: &Server,
    headers: &HeaderMap,
    request: &Request<'_>,
) -> Result<(), Rejection> {
    if let Some(name) = first_mismatch(&server.gateway, headers, request) {
        let message = format!("the header `{name}` does not match the body");
        return Err(Rejection::bad_request(
            request.id,
            Reply::error(code::HEADER_MISMATCH, message),
        ));
    }
    match Profile::of_modern(&request.params) {
        Ok(_) => Ok(()),
        Err(error) => Err(Rejection::bad_request(request.id, error.to_reply())),
    }
}
