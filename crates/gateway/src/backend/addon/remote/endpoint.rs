//! One session with a remote addon: how its requests are made, and where its messages go.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use stockade_http::{
    Client, Error as HttpError, Method, RequestBuilder, Response, Url, successful,
};
use stockade_mcp::headers::SESSION;
use stockade_mcp::message::Request;
use tokio::sync::Notify;

use super::error::RemoteError;
use super::login::Credentials;
use crate::backend::addon::state::Addon;
use crate::wire::Outbox;

#[derive(Clone)]
pub(super) struct Header {
    pub(super) name: String,
    pub(super) value: String,
}

pub(super) struct Endpoint {
    pub(super) addon: Rc<Addon>,
    client: Client,
    credentials: Credentials,
    /// The entry's address and headers, with their secrets filled in.
    pub(super) url: String,
    headers: Vec<Header>,
    /// The headers that a legacy handshake has settled.
    session_headers: RefCell<Vec<Header>>,
    /// Where to post, if the server has only the transport of 2024-11-05.
    pub(super) post_url: RefCell<Option<Url>>,
    pub(super) max_message_bytes: usize,
    pub(super) start_timeout: Duration,
    /// The server's messages, as lines for the gateway to read.
    pub(super) inbox: Outbox,
    pub(super) session_ended: Notify,
}

impl Endpoint {
    pub(super) fn new(
        addon: &Rc<Addon>,
        credentials: Credentials,
        url: String,
        headers: Vec<Header>,
    ) -> Result<Self, HttpError> {
        Ok(Self {
            addon: Rc::clone(addon),
            client: stockade_http::same_origin_client(
                credentials.extra_root_certificates.as_deref(),
            )?,
            credentials,
            url,
            headers,
            session_headers: RefCell::default(),
            post_url: RefCell::default(),
            max_message_bytes: addon.shared.max_message_bytes(),
            start_timeout: addon.timeouts().start,
            inbox: Outbox::default(),
            session_ended: Notify::new(),
        })
    }

    pub(super) fn add_session_header(&self, name: &str, value: String) {
        self.session_headers.borrow_mut().push(Header { name: name.to_owned(), value });
    }

    pub(super) fn has_session(&self) -> bool {
        self.session_headers.borrow().iter().any(|header| header.name == SESSION)
    }

    /// Whether the server has only the transport of 2024-11-05, which answers on one stream.
    pub(super) fn uses_old_sse(&self) -> bool {
        self.post_url.borrow().is_some()
    }

    /// Sends a request with the entry's headers, the session's and the access token. `finish` adds
    /// the rest, and may be called twice.
    pub(super) async fn send(
        &self,
        method: Method,
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, RemoteError> {
        let build = || {
            let post_url = self.post_url.borrow();
            let url = post_url.as_ref().map_or(&*self.url, Url::as_str);
            let request = with_headers(self.client.request(method.clone(), url), &self.headers);
            finish(with_headers(request, &self.session_headers.borrow()))
        };
        self.credentials.send(build).await
    }

    pub(super) async fn post(
        &self,
        line: &str,
        headers: &[Header],
    ) -> Result<Response, RemoteError> {
        let finish = |request| {
            with_headers(request, headers)
                .header("content-type", "application/json")
                .header("accept", "application/json, text/event-stream")
                .body(line.to_owned())
        };
        let response = self.send(Method::POST, finish).await?;
        if response.status() == 404 && self.has_session() {
            if let Some(request) = Request::parse(line) {
                self.inbox.push_response(request.id, &RemoteError::SessionEnded.to_reply());
            }
            self.inbox.drained_to(0).await;
            self.session_ended.notify_one();
        }
        Ok(successful(response).await?)
    }

    /// Hands one of the server's messages to the gateway, as one line.
    pub(super) fn pass_on(&self, message: &[u8]) {
        self.inbox.push(|out| {
            out.extend(message.iter().map(|byte| if *byte == b'\n' { b' ' } else { *byte }));
            out.push(b'\n');
        });
    }
}

fn with_headers(mut request: RequestBuilder, headers: &[Header]) -> RequestBuilder {
    for Header { name, value } in headers {
        request = request.header(name, value);
    }
    request
}
