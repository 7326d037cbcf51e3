//! A remote addon, over Streamable HTTP or the older SSE. A task stands where a process would: it
//! takes lines from one pipe, posts each, and writes what comes back to another.

mod login;
mod streams;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use stockade_diagnostics::explain;
use stockade_http::{
    Client, Error as HttpError, Method, RequestBuilder, Response, Url, copy_body, successful,
};
use stockade_json::Object;
use stockade_launch::Secrets;
use stockade_mcp::headers::{self, Mirrors, SESSION, VERSION};
use stockade_mcp::message::{self, Body, Message};
use stockade_mcp::sse::Events;
use stockade_mcp::{code, write};
use stockade_redact::names_a_secret;
use tokio::sync::{Notify, oneshot};
use tokio::task::{AbortHandle, JoinSet, spawn_local};
use tokio::time::timeout;

use self::login::Credentials;
pub use self::login::more_roots;
use super::Addon;
use super::log::Log;
use super::process::{Ended, Process, Started};
use crate::client::error_json;
use crate::outbox::Outbox;
use crate::pipe::{Reader, Writer};
use crate::request::Request;

struct Endpoint {
    addon: Rc<Addon>,
    client: Client,
    credentials: Credentials,
    /// The entry's, with its secrets filled in.
    url: String,
    headers: Vec<(String, String)>,
    limit: usize,
    patience: Duration,
    /// Headers that a legacy handshake settled.
    session: RefCell<Vec<(String, String)>>,
    /// Where to post, if the server has only the transport of 2024-11-05.
    mailbox: RefCell<Option<Url>>,
    answers: Outbox,
    expired: Notify,
}

/// The error of a JSON-RPC response, as raw JSON.
struct Refusal(String);

impl From<HttpError> for Refusal {
    fn from(error: HttpError) -> Self {
        let HttpError::Status { status: 400..=499, body, .. } = &error else {
            return Self(error_json(code::GATEWAY_FAILED, &error.to_string()));
        };
        let own = Object::parse(body)
            .ok()
            .and_then(|message| Some(message.get("error")?.replace(['\n', '\r'], " ")));
        Self(
            own.filter(|own| code::of(own).is_some())
                .unwrap_or_else(|| error_json(code::HTTP_REFUSED, &error.to_string())),
        )
    }
}

pub(super) fn start(addon: &Rc<Addon>) -> Result<Started, String> {
    let shared = &addon.shared;
    let credentials = Credentials::of(addon).map_err(|error| explain(&error))?;
    let secrets = Secrets::of(&shared.user, &addon.server).map_err(|error| explain(&error))?;
    let keys = addon.server.transport.keys().http;
    let headers = keys.headers.iter();
    let headers: Vec<_> =
        headers.map(|(name, value)| (name.clone(), secrets.fill(value))).collect();
    let mut redactor = shared.rules.borrow().redactor();
    secrets.make_known(&mut redactor);
    for (_, value) in headers.iter().filter(|(name, _)| names_a_secret(name)) {
        redactor.add_known(value.rsplit(' ').next().unwrap_or(value));
    }
    credentials.token().inspect(|token| redactor.add_known(token));
    let log = Log {
        file: shared.keeps_records.then(|| shared.user.store.addon_log(&addon.server.name)),
        redactor,
    };
    let (session, mailbox, answers, expired) = Default::default();
    let endpoint = Rc::new(Endpoint {
        addon: Rc::clone(addon),
        client: stockade_http::same_origin_client(credentials.more_roots.as_deref())
            .map_err(|error| error.to_string())?,
        credentials,
        url: secrets.fill(keys.url.as_ref().map_or("", |url| url.as_str())),
        headers,
        limit: shared.message_limit(),
        patience: addon.deadlines.get().start,
        session,
        mailbox,
        answers,
        expired,
    });
    let connect = || -> io::Result<_> {
        let ((input, stdin), (stdout, output)) = (io::pipe()?, io::pipe()?);
        Ok((Reader::new(input.into(), usize::MAX)?, Writer::new(output.into())?, stdin, stdout))
    };
    let (reader, writer, stdin, stdout) = connect().map_err(|error| error.to_string())?;
    let (tell_ended, ended) = oneshot::channel();
    let task = spawn_local(async move {
        tokio::select! {
            () = endpoint.post_all(reader) => if endpoint.has_session() {
                drop(endpoint.send(|| endpoint.request(Method::DELETE)).await);
            },
            () = writer.drain(&endpoint.answers) => {}
            () = endpoint.expired.notified() => {}
        }
        let _ = tell_ended.send(Ended::default());
    });
    Ok(Started {
        denials: Default::default(),
        stdin,
        stdout,
        log,
        report: None,
        process: Process::of_task(task.abort_handle(), ended),
    })
}

fn with_headers(
    request: RequestBuilder,
    headers: impl IntoIterator<Item = (String, String)>,
) -> RequestBuilder {
    headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
}

impl Endpoint {
    fn request(&self, method: Method) -> RequestBuilder {
        let mailbox = self.mailbox.borrow();
        let request = self.client.request(method, mailbox.as_ref().map_or(&*self.url, Url::as_str));
        with_headers(request, self.headers.clone().into_iter().chain(self.session.borrow().clone()))
    }

    fn has_session(&self) -> bool {
        self.session.borrow().iter().any(|(name, _)| name == SESSION)
    }

    async fn post_all(self: &Rc<Self>, mut reader: Reader) {
        let (mut tasks, mut by_id) = (JoinSet::new(), HashMap::<String, AbortHandle>::new());
        let mut is_modern = false;
        while reader.fill().await {
            while let Some(Ok(line)) = reader.lines.next_line() {
                let (endpoint, line) =
                    (Rc::clone(self), String::from_utf8_lossy(line).into_owned());
                let mut then_listens = false;
                match Message::parse(line.as_bytes()).map(|message| message.body) {
                    Ok(Body::Request { id, params, .. }) => {
                        is_modern =
                            params.meta().is_some_and(|meta| meta.protocol_version.is_some());
                        let id = id.to_owned();
                        by_id.insert(
                            id.clone(),
                            tasks.spawn_local(async move { endpoint.ask(&line, &id).await }),
                        );
                        continue;
                    }
                    Ok(Body::Notification { method, params }) => {
                        params
                            .request_id
                            .and_then(|id| by_id.remove(id))
                            .inspect(AbortHandle::abort);
                        then_listens = method == "notifications/initialized"
                            && self.mailbox.borrow().is_none();
                    }
                    _ => {}
                }
                // A modern request is cancelled by closing it. The wait is so that `initialized`
                // arrives before the first call does.
                if !is_modern {
                    drop(timeout(self.patience, self.post(&line, &[])).await);
                }
                if then_listens {
                    tasks.spawn_local(async move { endpoint.listen().await });
                }
            }
            while tasks.try_join_next().is_some() {}
            by_id.retain(|_, task| !task.is_finished());
        }
    }

    async fn ask(&self, line: &str, id: &str) {
        let (headers, is_hello) = Request::with(line, |request| {
            (self.headers_for(request), request.method == "initialize")
        })
        .unwrap_or_default();
        let asked = match self.post(line, &headers).await {
            Ok(_) if self.mailbox.borrow().is_some() => return,
            Ok(response) => self.read_answer(response, id, is_hello, headers.is_empty()).await,
            Err(Refusal(error)) if is_hello && code::of(&error) == Some(code::HTTP_REFUSED) => {
                self.speak_sse(line).await.map_err(|_| Refusal(error))
            }
            Err(refusal) => Err(refusal),
        };
        if let Err(Refusal(error)) = asked {
            self.answers.push(|out| write::outcome(out, id, Err(&error)));
        }
    }

    /// None for a legacy request.
    fn headers_for(&self, request: Request<'_>) -> Vec<(String, String)> {
        let Some(version) =
            request.params.meta().and_then(|meta| message::string(meta.protocol_version?))
        else {
            return Vec::new();
        };
        let mirrors = || {
            let (served, name) = (self.addon.known()?, message::string(request.params.name?)?);
            Mirrors::of(served.tools.by_own_name(&name)?.definition.get())
        };
        let mirrors = (request.method == "tools/call").then(mirrors).flatten().unwrap_or_default();
        let own = headers::of_request(request.method, request.params, &mirrors).into_iter();
        own.filter_map(|(name, value)| Some((name, headers::encode(&value?))))
            .chain([(VERSION.to_owned(), version.into())])
            .collect()
    }

    async fn post(&self, line: &str, headers: &[(String, String)]) -> Result<Response, Refusal> {
        let request = || {
            let request = with_headers(self.request(Method::POST), headers.to_vec())
                .header("content-type", "application/json");
            request.header("accept", "application/json, text/event-stream").body(line.to_owned())
        };
        let response = self.send(request).await?;
        if response.status() == 404 && self.has_session() {
            let why = "the server had ended the session, so nothing was done; try again";
            Request::with(line, |request| {
                self.answers.push(|out| write::error(out, request.id, code::GATEWAY_FAILED, why))
            });
            self.answers.drained_to(0).await;
            self.expired.notify_one();
        }
        Ok(successful(response).await?)
    }

    async fn read_answer(
        &self,
        mut response: Response,
        id: &str,
        is_hello: bool,
        may_resume: bool,
    ) -> Result<(), Refusal> {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        if let Some(session) = header(SESSION).filter(|_| is_hello) {
            self.session.borrow_mut().push((SESSION.to_owned(), session.to_owned()));
        }
        let is_answer = |message: &[u8]| {
            let Ok(Message { body: Body::Response { id: own, outcome }, .. }) =
                Message::parse(message.trim_ascii())
            else {
                return false;
            };
            let version = outcome
                .ok()
                .filter(|_| is_hello)
                .and_then(|welcome| Object::parse(welcome).ok()?.string("protocolVersion"));
            self.session.borrow_mut().extend(version.map(|version| (VERSION.to_owned(), version)));
            own.trim_matches('"') == id
        };
        let is_answered =
            if header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream")) {
                self.follow_until(response, may_resume, is_answer).await?
            } else {
                let mut body = Vec::new();
                copy_body(&mut response, self.limit as u64, &mut body).await?;
                let is_answered = is_answer(&body);
                self.pass_on(body);
                is_answered
            };
        is_answered.then_some(()).ok_or_else(|| {
            Refusal(error_json(
                code::GATEWAY_FAILED,
                "the server closed the request without an answer",
            ))
        })
    }

    fn pass_on(&self, message: Vec<u8>) {
        let one_line = message.into_iter().map(|byte| if byte == b'\n' { b' ' } else { byte });
        self.answers.push(|out| out.extend(one_line.chain([b'\n'])));
    }

    /// Passes on what one chunk of a stream completes. `None` at the stream's end, and otherwise
    /// whether a message was the awaited one.
    async fn read_chunk(
        &self,
        stream: &mut Response,
        events: &mut Events,
        is_awaited: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<bool>, Refusal> {
        self.answers.drained_to(self.limit).await;
        let Ok(Some(chunk)) = stream.chunk().await else { return Ok(None) };
        let complete =
            events.feed(&chunk, self.limit).map_err(|_| HttpError::TooLarge(self.limit as u64))?;
        let has_come = complete.iter().any(|message| is_awaited(message));
        complete.into_iter().for_each(|message| self.pass_on(message));
        Ok(Some(has_come))
    }
}
