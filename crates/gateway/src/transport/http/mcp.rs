//! Streamable HTTP, in both eras. Each request has an outbox of its own, which is its response.

use std::rc::Rc;

use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, StatusCode};
use stockade_mcp::headers::{self, Mirrors, SESSION, VERSION};
use stockade_mcp::message::{self, Body, Fault, Message};
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::{code, names, write};
use tokio::time::timeout;

use super::Server;
use super::body::{self, Response, SIGN_OF_LIFE_EVERY, events, whole};
use super::gate::only;
use super::sessions::Session;
use crate::client::Client;
use crate::gateway::Gateway;
use crate::receive::stated_in;
use crate::request::Request;

fn refusal(status: StatusCode, id: &str, code: i32, why: &str) -> Box<Response> {
    let mut line = Vec::new();
    write::error(&mut line, id, code, why);
    whole(status, line).into()
}

fn invalid(status: StatusCode, why: &str) -> Box<Response> {
    refusal(status, "null", code::INVALID_REQUEST, why)
}

/// A modern request is cancelled by closing it. A legacy one is not.
struct Answering {
    gateway: Rc<Gateway>,
    client: Rc<Client>,
    era: Era,
}

impl Drop for Answering {
    fn drop(&mut self) {
        if self.era == Era::Modern && !self.client.is_settled() {
            self.gateway.cancel(&self.client.peer, None);
        }
    }
}

impl Server {
    pub(super) async fn mcp(&self, request: hyper::Request<Incoming>) -> Response {
        let (Parts { method, headers, .. }, body) = request.into_parts();
        let answered = match method {
            Method::POST => self.post(&headers, body).await,
            // A modern client has no session, and is told that there is no such stream.
            Method::GET if headers.contains_key(SESSION) => {
                self.session(&headers).map(standing_stream)
            }
            Method::DELETE if headers.contains_key(SESSION) => self.session(&headers).map(|_| {
                self.sessions.end(&self.gateway, only(&headers, SESSION).unwrap_or_default());
                whole(StatusCode::OK, "")
            }),
            _ => Err(invalid(StatusCode::METHOD_NOT_ALLOWED, "use POST")),
        };
        answered.unwrap_or_else(|refusal| *refusal)
    }

    fn session(&self, headers: &HeaderMap) -> Result<Rc<Session>, Box<Response>> {
        let id = only(headers, SESSION).ok_or_else(|| {
            invalid(StatusCode::BAD_REQUEST, "send `initialize` first, and then its Mcp-Session-Id")
        })?;
        self.sessions
            .get(id)
            .ok_or_else(|| invalid(StatusCode::NOT_FOUND, "that session has ended"))
    }

    async fn post(&self, headers: &HeaderMap, body: Incoming) -> Result<Response, Box<Response>> {
        let (gateway, limit) = (&self.gateway, self.gateway.shared.message_limit());
        let line = body::read(body, limit).await.map_err(|status| match status {
            StatusCode::PAYLOAD_TOO_LARGE => {
                invalid(status, &format!("the message {}", Fault::TooLarge(limit)))
            }
            _ => invalid(status, "the body could not be read"),
        })?;
        gateway.follow_rules();
        self.check_unreachable()
            .map_err(|error| invalid(StatusCode::FORBIDDEN, &error.to_string()))?;

        let (line, mut opened) = (line.trim_ascii(), None);
        let parsed = Message::parse(line);
        let request = match &parsed {
            Ok(Message { text, body: Body::Request { id, method, params } }) => {
                Some(Request { text, id, method, params })
            }
            Err(broken) if !headers.contains_key(SESSION) => {
                return Err(refusal(
                    StatusCode::BAD_REQUEST,
                    broken.id.as_deref().unwrap_or("null"),
                    broken.fault.code(),
                    &format!("the message {}", broken.fault),
                ));
            }
            _ => None,
        };
        let names_legacy = only(headers, VERSION).is_none_or(|date| {
            Revision::parse(date).is_some_and(|known| known.era() == Era::Legacy)
        });
        let is_hello =
            request.is_some_and(|request| request.method == "initialize" && !request.is_modern());
        let era =
            if !is_hello && (!names_legacy || request.is_some_and(|request| request.is_modern())) {
                Era::Modern
            } else {
                Era::Legacy
            };
        let peer = match era {
            Era::Modern => request
                .map_or(Ok(()), |request| self.check_modern(headers, request))
                .map(|()| Rc::default())?,
            Era::Legacy if is_hello => {
                let new = self.sessions.open(gateway).ok_or_else(|| {
                    invalid(StatusCode::SERVICE_UNAVAILABLE, "no session could be opened")
                })?;
                Rc::clone(&opened.insert(new).1)
            }
            Era::Legacy => Rc::clone(&self.session(headers)?.peer),
        };
        let answering = Answering {
            gateway: Rc::clone(gateway),
            client: Client::new(&peer, Rc::default()),
            era,
        };
        match &parsed {
            Ok(message) => gateway.handle(&answering.client, message),
            Err(_) => gateway.receive(&answering.client, Ok(line)),
        }
        let mut response = answering.into_response().await;
        // An array is a batch, whose messages are answered one by one.
        if parsed.is_err() && !line.starts_with(b"[") {
            *response.status_mut() = StatusCode::BAD_REQUEST;
        }
        if let Some(id) = opened.and_then(|(id, _)| id.parse().ok()) {
            response.headers_mut().insert(SESSION, id);
        }
        Ok(response)
    }

    fn check_modern(&self, given: &HeaderMap, request: Request<'_>) -> Result<(), Box<Response>> {
        self.check_headers(given, request)?;
        stated_in(request.params).map(drop).map_err(|error| {
            let mut line = Vec::new();
            write::outcome(&mut line, request.id, Err(&error));
            whole(StatusCode::BAD_REQUEST, line).into()
        })
    }

    /// A proxy may have acted on the headers, so they must say what the body does.
    fn check_headers(&self, given: &HeaderMap, request: Request<'_>) -> Result<(), Box<Response>> {
        // One that names no version is refused for that.
        let Some(version) =
            request.params.meta().and_then(|meta| message::string(meta.protocol_version?))
        else {
            return Ok(());
        };
        let mirrors = || {
            let name = message::string(request.params.name?)?;
            let tables = self.gateway.tables_of(|owner| {
                self.gateway.only.is_some() || names::may_belong_to(owner, &name)
            });
            tables.iter().find_map(|table| Mirrors::of(table.definition(table.route(&name)?)))
        };
        let mirrors = (request.method == "tools/call").then(mirrors).flatten().unwrap_or_default();
        let expected = headers::of_request(request.method, request.params, &mirrors).into_iter();
        let differs = |(name, value): &(String, Option<String>)| match (
            only(given, name).and_then(headers::decode),
            value,
        ) {
            (Some(given), Some(value)) => {
                given != *value
                    && given.parse::<f64>().ok().is_none_or(|number| value.parse() != Ok(number))
            }
            (_, value) => value.is_some() || given.contains_key(name),
        };
        match [(VERSION.to_owned(), Some(version.into()))].into_iter().chain(expected).find(differs)
        {
            Some((name, _)) => Err(refusal(
                StatusCode::BAD_REQUEST,
                request.id,
                code::HEADER_MISMATCH,
                &format!("the header `{name}` does not match the body"),
            )),
            None => Ok(()),
        }
    }
}

impl Answering {
    /// Plain JSON if the answer is the first thing to come, and otherwise a stream.
    async fn into_response(self) -> Response {
        let Ok(first) = timeout(SIGN_OF_LIFE_EVERY, self.client.next_lines()).await else {
            return self.stream(Vec::new());
        };
        let Some(first) = first else { return whole(StatusCode::ACCEPTED, "") };
        if !self.client.is_settled() || first.trim_ascii_end().contains(&b'\n') {
            return self.stream(first);
        }
        let error = (self.era == Era::Modern).then(|| {
            match Message::parse(first.trim_ascii_end()).ok()?.body {
                Body::Response { outcome: Err(error), .. } => code::of(error),
                _ => None,
            }
        });
        let status = match error.flatten() {
            Some(code::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
            Some(code::UNSUPPORTED_VERSION..=code::HEADER_MISMATCH) => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        };
        whole(status, first)
    }

    fn stream(self, first: Vec<u8>) -> Response {
        events(first, async move || {
            // Named whole, so that all of it lasts as long as the stream.
            let answering = &self;
            answering.client.next_lines().await
        })
    }
}

fn standing_stream(session: Rc<Session>) -> Response {
    session.stream_ended.notify_waiters();
    events(Vec::new(), async move || {
        let outbox = &session.peer.listener.outbox;
        tokio::select! {
            () = outbox.filled() => Some(outbox.take()),
            () = session.stream_ended.notified() => None,
        }
    })
}
