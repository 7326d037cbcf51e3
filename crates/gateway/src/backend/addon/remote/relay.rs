//! Posts each line that the gateway writes to a remote addon, and reads the answers.

use std::collections::HashMap;
use std::rc::Rc;

use stockade_http::{Method, Response, copy_body};
use stockade_json::{Object, string};
use stockade_mcp::code;
use stockade_mcp::headers::{self, Mirrors, SESSION, VERSION};
use stockade_mcp::message::{Message, Request};
use stockade_mcp::reply::Reply;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;

use super::endpoint::{Endpoint, Header};
use super::error::RemoteError;
use super::streams::{self, Stream, is_event_stream};
use crate::wire::{Reader, Writer};

/// Returns when the gateway closes either stream, or when the server ends the session.
pub(super) async fn run(endpoint: Rc<Endpoint>, requests: Reader, answers: Writer) {
    tokio::select! {
        () = post_all(&endpoint, requests) => {
            if endpoint.has_session() {
                // Ending the session is a courtesy to the server.
                let _ = endpoint.send(Method::DELETE, |request| request).await;
            }
        }
        () = answers.drain(&endpoint.inbox) => {}
        () = endpoint.session_ended.notified() => {}
    }
}

async fn post_all(endpoint: &Rc<Endpoint>, mut reader: Reader) {
    let mut relay = Relay {
        endpoint: Rc::clone(endpoint),
        tasks: JoinSet::new(),
        tasks_by_id: HashMap::new(),
        is_modern: false,
    };
    while reader.fill().await {
        while let Some(Ok(line)) = reader.lines.next_line() {
            relay.post(&String::from_utf8_lossy(line)).await;
        }
        while relay.tasks.try_join_next().is_some() {}
        relay.tasks_by_id.retain(|_, task| !task.is_finished());
    }
}

struct Relay {
    endpoint: Rc<Endpoint>,
    /// One task for each open request, and one for the stream that belongs to no request.
    tasks: JoinSet<()>,
    tasks_by_id: HashMap<String, AbortHandle>,
    /// Whether the last request was modern.
    is_modern: bool,
}

impl Relay {
    async fn post(&mut self, line: &str) {
        match Message::parse(line.as_bytes()) {
            Ok(Message::Request(request)) => {
                self.is_modern = request.params.protocol_version().is_some();
                let asking = ask(Rc::clone(&self.endpoint), line.to_owned());
                self.tasks_by_id.insert(request.id.to_owned(), self.tasks.spawn_local(asking));
            }
            Ok(Message::Notification(notification)) => {
                if let Some(id) = notification.params.request_id
                    && let Some(cancelled) = self.tasks_by_id.remove(id)
                {
                    cancelled.abort();
                }
                self.post_to_legacy(line).await;
                let endpoint = Rc::clone(&self.endpoint);
                if notification.method == "notifications/initialized" && !endpoint.uses_old_sse() {
                    self.tasks.spawn_local(async move { streams::listen(&endpoint).await });
                }
            }
            _ => self.post_to_legacy(line).await,
        }
    }

    /// A modern server takes only requests, and one is cancelled by closing its connection. The
    /// post is waited for, so that `initialized` arrives before the first call does.
    async fn post_to_legacy(&self, line: &str) {
        if !self.is_modern {
            // No answer is due, so there is nobody to tell of a failure.
            let _ = timeout(self.endpoint.start_timeout, self.endpoint.post(line, &[])).await;
        }
    }
}

/// Posts one request. If no answer comes, an error is passed on in the answer's place.
async fn ask(endpoint: Rc<Endpoint>, line: String) {
    let Some(request) = Request::parse(&line) else { return };
    if let Err(error) = try_ask(&endpoint, &request).await {
        endpoint.inbox.push_response(request.id, &error.to_reply());
    }
}

async fn try_ask(endpoint: &Endpoint, request: &Request<'_>) -> Result<(), RemoteError> {
    match endpoint.post(request.text, &modern_headers(endpoint, request)).await {
        Ok(_) if endpoint.uses_old_sse() => Ok(()),
        Ok(response) => read_answer(endpoint, request, response).await,
        Err(refusal) if request.method == "initialize" && refusal.has_code(code::HTTP_REFUSED) => {
            streams::run_old_sse(endpoint, request.text).await.map_err(|_| refusal)
        }
        Err(error) => Err(error),
    }
}

/// The headers that repeat parts of a modern request. A legacy request has none.
fn modern_headers(endpoint: &Endpoint, request: &Request<'_>) -> Vec<Header> {
    let Some(version) = request.params.protocol_version().and_then(string) else {
        return Vec::new();
    };
    let mut all = Vec::new();
    for expected in headers::of_request(request, &mirrors(endpoint, request).unwrap_or_default()) {
        if let Some(value) = expected.value {
            all.push(Header { name: expected.name, value: headers::encode(&value) });
        }
    }
    all.push(Header { name: VERSION.to_owned(), value: version.into() });
    all
}

fn mirrors(endpoint: &Endpoint, request: &Request<'_>) -> Option<Mirrors> {
    if request.method != "tools/call" {
        return None;
    }
    let served = endpoint.addon.served()?;
    Mirrors::of(served.tools.by_own_name(&request.name()?)?.json()).ok()
}

/// Passes on the messages of a response, up to the request's answer.
async fn read_answer(
    endpoint: &Endpoint,
    request: &Request<'_>,
    mut response: Response,
) -> Result<(), RemoteError> {
    if request.method == "initialize"
        && let Some(Ok(session)) = response.headers().get(SESSION).map(|value| value.to_str())
    {
        endpoint.add_session_header(SESSION, session.to_owned());
    }
    if !is_event_stream(&response) {
        let mut body = Vec::new();
        copy_body(&mut response, endpoint.max_message_bytes as u64, &mut body).await?;
        let has_answer = pass_on_all(endpoint, request, &[body]);
        return if has_answer { Ok(()) } else { Err(RemoteError::NoAnswer) };
    }

    let is_legacy = request.params.protocol_version().is_none();
    let mut stream = Stream::new(endpoint, Some(response));
    loop {
        match stream.next_messages().await? {
            Some(messages) => {
                if pass_on_all(endpoint, request, &messages) {
                    return Ok(());
                }
            }
            None if is_legacy && stream.can_resume() => stream.resume().await?,
            None => return Err(RemoteError::NoAnswer),
        }
    }
}

/// Passes messages on, and returns whether the request's answer was among them.
fn pass_on_all(endpoint: &Endpoint, request: &Request<'_>, messages: &[Vec<u8>]) -> bool {
    let mut has_answer = false;
    for message in messages {
        if let Ok(Message::Response(response)) = Message::parse(message.trim_ascii())
            && response.id.trim_matches('"') == request.id
        {
            has_answer = true;
            if request.method == "initialize"
                && let Some(version) = agreed_version(&response.reply)
            {
                endpoint.add_session_header(VERSION, version);
            }
        }
        endpoint.pass_on(message);
    }
    has_answer
}

fn agreed_version(welcome: &Reply<'_>) -> Option<String> {
    let Reply::Result(welcome) = welcome else { return None };
    Object::parse(welcome).ok()?.string("protocolVersion")
}
