//! One session with a remote addon: how its requests are made, and where its messages go.

use std::rc::Rc;
use std::time::Duration;

use stockade_http::oauth::Challenge;
use stockade_http::{
    ACCEPTED_ENCODINGS, Error as HttpError, HeaderMap, HeaderName, HeaderValue, Method,
    OriginClient, Response, Url, successful,
};
use stockade_launch::{AddressCheck, Traffic};
use stockade_redact::RenewedValues;

use super::error::RemoteError;
use super::login::Credentials;
use super::session::Session;
use crate::backend::addon::log::Log;
use crate::backend::addon::state::Addon;
use crate::wire::Outbox;

pub(super) struct Header {
    pub(super) name: String,
    pub(super) value: String,
}

impl Header {
    pub(super) fn new(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), value: value.to_owned() }
    }
}

pub(super) struct Endpoint {
    pub(super) addon: Rc<Addon>,
    client: OriginClient,
    credentials: Credentials,
    /// A server may quote any token that it was sent, so these are masked.
    sent_tokens: RenewedValues,
    /// The entry's address and headers, with their secrets filled in.
    pub(super) url: String,
    headers: HeaderMap,
    pub(super) session: Session,
    pub(super) max_message_bytes: usize,
    pub(super) start_timeout: Duration,
    /// The server's messages, as lines for the gateway to read.
    pub(super) inbox: Outbox,
    pub(super) log: Log,
    pub(super) traffic: Traffic,
    /// The server's host, as a grant would name it.
    host: Option<String>,
}

impl Endpoint {
    pub(super) fn new(
        addon: &Rc<Addon>,
        credentials: Credentials,
        sent_tokens: RenewedValues,
        url: String,
        headers: &[Header],
        log: Log,
        address_check: Option<AddressCheck>,
    ) -> Result<Self, HttpError> {
        let host = addon.entry.transport.endpoint().and_then(|remote| remote.url.endpoint());
        let mut client = OriginClient::new(credentials.extra_root_certificates.as_deref())?;
        if let Some(check) = address_check {
            client = client.following_only(move |target| check.allows(target.as_str()));
        }
        Ok(Self {
            addon: Rc::clone(addon),
            client,
            credentials,
            sent_tokens,
            url,
            headers: header_map(headers)?,
            session: Session::new(),
            max_message_bytes: addon.shared.max_message_bytes(),
            start_timeout: addon.timeouts().start,
            inbox: Outbox::default(),
            log,
            traffic: Traffic::default(),
            host: host.map(ToString::to_string),
        })
    }

    pub(super) async fn post(
        &self,
        line: &str,
        headers: &[Header],
    ) -> Result<Response, RemoteError> {
        let mut headers = header_map(headers)?;
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        headers.insert("accept", HeaderValue::from_static("application/json, text/event-stream"));
        if !self.headers.contains_key("accept-encoding") {
            headers.insert("accept-encoding", HeaderValue::from_static(ACCEPTED_ENCODINGS));
        }
        self.send(Method::POST, headers, Some(line)).await
    }

    /// Asks for an event stream. Compression is not invited, since it may hold events back.
    pub(super) async fn get(&self, last_event_id: Option<&str>) -> Result<Response, RemoteError> {
        let mut headers = vec![Header::new("accept", "text/event-stream")];
        headers.extend(last_event_id.map(|id| Header::new("last-event-id", id)));
        self.send(Method::GET, header_map(&headers)?, None).await
    }

    pub(super) async fn delete(&self) -> Result<Response, RemoteError> {
        self.send(Method::DELETE, HeaderMap::new(), None).await
    }

    /// Sends a request with the access token. A request that is refused for its token has done
    /// nothing, so it is sent once more with a fresh token.
    async fn send(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Option<&str>,
    ) -> Result<Response, RemoteError> {
        let mut token = self.credentials.access_token().await?;
        let mut may_refresh = true;
        loop {
            let response = self.send_once(&method, &headers, body, token.as_deref()).await?;
            let challenge = Challenge::header_of(&response);
            let refusal = match successful(response).await {
                Ok(response) => return Ok(response),
                Err(refusal) => RemoteError::from(refusal),
            };
            match (refusal.status(), &challenge) {
                // Some servers answer 401 for a session that they do not know.
                (Some(401), None) if refusal.body().contains("Session not found") => {
                    return Err(refusal);
                }
                (Some(401), _) => {}
                // A fresh token would have the same scopes.
                (Some(403), Some(text)) if Challenge::parse(text).lacks_scope() => {
                    may_refresh = false;
                }
                _ => return Err(refusal),
            }
            token = match token {
                Some(stale_token) if may_refresh => self.credentials.refresh(&stale_token).await?,
                _ => None,
            };
            if token.is_none() {
                return Err(self.credentials.login_needed(challenge).await);
            }
            may_refresh = false;
        }
    }

    /// A later source of headers replaces an earlier one's header of the same name.
    async fn send_once(
        &self,
        method: &Method,
        own_headers: &HeaderMap,
        body: Option<&str>,
        token: Option<&str>,
    ) -> Result<Response, HttpError> {
        let post_url = self.session.post_url.borrow().clone();
        let url = post_url.as_ref().map_or(&*self.url, Url::as_str);
        let mut request = self
            .client
            .request(method.clone(), url)
            .headers(self.headers.clone())
            .headers(self.session.headers.borrow().clone())
            .headers(own_headers.clone());
        if let Some(token) = token {
            self.sent_tokens.add(token);
            let bearer = Header::new("authorization", &format!("Bearer {token}"));
            request = request.headers(header_map(&[bearer])?);
        }
        if let Some(body) = body {
            request = request.body(body.to_owned());
        }
        let response = self.client.send(request, &self.addon.remote.cookies).await?;
        if let Some(host) = &self.host {
            self.traffic.note_reached(host);
        }
        Ok(response)
    }

    /// Hands one of the server's messages to the gateway, as one line.
    pub(super) fn pass_on(&self, message: &[u8]) {
        let on_one_line = |byte: &u8| if matches!(byte, b'\n' | b'\r') { b' ' } else { *byte };
        self.inbox.push(|out| {
            out.extend(message.iter().map(on_one_line));
            out.push(b'\n');
        });
    }
}

fn header_map(headers: &[Header]) -> Result<HeaderMap, HttpError> {
    let mut map = HeaderMap::new();
    for Header { name, value } in headers {
        let (Ok(parsed_name), Ok(value)) = (name.parse::<HeaderName>(), value.parse()) else {
            return Err(HttpError::BadHeader(name.clone()));
        };
        map.try_append(parsed_name, value).map_err(|_| HttpError::BadHeader(name.clone()))?;
    }
    Ok(map)
}
