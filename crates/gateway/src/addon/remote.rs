//! A remote addon, over Streamable HTTP. A task stands where a process would: it takes lines
//! from one pipe, posts each, and writes what comes back to another.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use stockade_http::{Client, Method, RequestBuilder, copy_body, successful};
use stockade_mcp::message::{Body, Message};
use stockade_mcp::sse::Events;
use stockade_mcp::write;
use stockade_policy::redact::names_a_secret;
use stockade_policy::wiring::Wiring;
use tokio::sync::{Notify, oneshot};
use tokio::task::{JoinSet, spawn_local};

use super::Addon;
use super::log::Log;
use super::process::{Ended, Process, Started};
use crate::outbox::Outbox;
use crate::pipe::{Reader, Writer};

/// Outside the range that JSON-RPC and MCP reserve.
const TRANSPORT_FAILED: i32 = -31000;
const SESSION_HEADER: &str = "mcp-session-id";

struct Endpoint {
    client: Client,
    wiring: Wiring,
    limit: usize,
    patience: Duration,
    /// Headers that the handshake settled.
    session: RefCell<Vec<(&'static str, String)>>,
    answers: Outbox,
    expired: Notify,
}

pub(super) fn start(addon: &Addon) -> Result<Started, String> {
    let (shared, wiring) = (&addon.shared, addon.server.wiring.clone());
    let mut redactor = shared.rules.borrow().redactor();
    for (_, value) in wiring.headers.iter().filter(|(name, _)| names_a_secret(name)) {
        redactor.add_known(value.rsplit(' ').next().unwrap_or(value));
    }
    let log = Log {
        file: shared.keeps_records.then(|| shared.host.store.addon_log(addon.name())),
        redactor,
    };
    let endpoint = Rc::new(Endpoint {
        client: stockade_http::same_origin_client().map_err(|error| error.to_string())?,
        wiring,
        limit: shared.message_limit(),
        patience: addon.deadlines.get().start,
        session: RefCell::default(),
        answers: Outbox::default(),
        expired: Notify::new(),
    });
    let connect = || -> io::Result<_> {
        let ((input, stdin), (stdout, output)) = (io::pipe()?, io::pipe()?);
        Ok((Reader::new(input.into(), usize::MAX)?, Writer::new(output.into())?, stdin, stdout))
    };
    let (reader, writer, stdin, stdout) = connect().map_err(|error| error.to_string())?;
    let (tell_ended, ended) = oneshot::channel();
    let task = spawn_local(async move {
        tokio::select! {
            () = endpoint.post_all(reader) => drop(endpoint.request(Method::DELETE).send().await),
            () = writer.drain(&endpoint.answers) => {}
            () = endpoint.expired.notified() => {}
        }
        let _ = tell_ended.send(Ended::default());
    });
    Ok(Started {
        stdin,
        stdout,
        log,
        report: None,
        process: Process::of_task(task.abort_handle(), ended),
    })
}

impl Endpoint {
    fn request(&self, method: Method) -> RequestBuilder {
        let own = self.wiring.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));
        let headers = own.chain(self.session.borrow().clone());
        headers.fold(self.client.request(method, &self.wiring.url), |request, (name, value)| {
            request.header(name, value)
        })
    }

    async fn post_all(self: &Rc<Self>, mut reader: Reader) {
        let mut in_flight = JoinSet::new();
        while reader.fill().await {
            while let Some(Ok(line)) = reader.lines.next_line() {
                let (endpoint, line) = (Rc::clone(self), line.to_vec());
                match Message::parse(&line).map(|message| message.body) {
                    Ok(Body::Request { id, method, .. }) => {
                        let (id, opens_session) = (id.to_owned(), method == "initialize");
                        in_flight.spawn_local(async move {
                            endpoint.ask(line, &id, opens_session).await
                        });
                    }
                    // Awaited, so that `initialized` arrives before the first call does.
                    _ => drop(tokio::time::timeout(self.patience, self.post(line, false)).await),
                }
            }
            while in_flight.try_join_next().is_some() {}
        }
    }

    async fn ask(&self, line: Vec<u8>, id: &str, opens_session: bool) {
        let why = match self.post(line, opens_session).await {
            // After a real answer this one is for no request, and is dropped.
            Ok(()) => "the server closed the request without an answer".to_owned(),
            Err(stockade_http::Error::Status { status: 404, .. }) if self.has_session() => {
                return self.expired.notify_one();
            }
            Err(error) => error.to_string(),
        };
        self.answers.push(|out| write::error(out, id, TRANSPORT_FAILED, &why));
    }

    fn has_session(&self) -> bool {
        self.session.borrow().iter().any(|(name, _)| *name == SESSION_HEADER)
    }

    async fn post(&self, line: Vec<u8>, opens_session: bool) -> Result<(), stockade_http::Error> {
        let request = self.request(Method::POST).header("content-type", "application/json");
        let request = request.header("accept", "application/json, text/event-stream").body(line);
        let mut response = successful(request.send().await?).await?;
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        if let Some(id) = header(SESSION_HEADER).filter(|_| opens_session) {
            self.session.borrow_mut().push((SESSION_HEADER, id.to_owned()));
        }
        if !header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream")) {
            let mut body = Vec::new();
            copy_body(&mut response, self.limit as u64, &mut body).await?;
            self.pass_on(body, opens_session);
            return Ok(());
        }
        let mut events = Events::default();
        while let Some(chunk) = response.chunk().await? {
            let complete = events
                .feed(&chunk, self.limit)
                .map_err(|_| stockade_http::Error::TooLarge(self.limit as u64))?;
            complete.into_iter().for_each(|message| self.pass_on(message, opens_session));
            self.answers.drained_to(self.limit).await;
        }
        Ok(())
    }

    fn pass_on(&self, message: Vec<u8>, opens_session: bool) {
        let welcome = opens_session
            .then(|| serde_json::from_slice::<serde_json::Value>(&message).ok())
            .flatten();
        if let Some(revision) =
            welcome.as_ref().and_then(|welcome| welcome["result"]["protocolVersion"].as_str())
        {
            self.session.borrow_mut().push(("mcp-protocol-version", revision.to_owned()));
        }
        let one_line = message.into_iter().map(|byte| if byte == b'\n' { b' ' } else { byte });
        self.answers.push(|out| out.extend(one_line.chain([b'\n'])));
    }
}
