//! Checks and rewrites each request and response on one connection.

use std::cell::RefCell;
use std::io;

use hyper::body::{Body, Incoming};
use hyper::client::conn::http1::SendRequest;
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{HeaderMap, Request, Response, StatusCode};
use stockade_types::hosts::split_port;
use tokio::sync::Mutex;

use super::body::ResponseBody;
use super::websocket::Upgrade;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::key::Key;
use crate::mask::Mask;
use crate::router::UNREADABLE_NAME;
use crate::shared::Shared;

pub(super) struct Exchange<'a> {
    shared: &'a Shared,
    destination: &'a Destination,
    /// The way to the server, or the reason why the server cannot be used.
    sender: Mutex<Result<SendRequest<Incoming>, Failure>>,
    keys: &'a [&'a Key],
    /// The mask for `keys`, if there are any.
    mask: Option<Mask>,
    /// Set once the server has agreed to a WebSocket.
    upgrade: RefCell<Option<Upgrade>>,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(
        shared: &'a Shared,
        destination: &'a Destination,
        sender: Result<SendRequest<Incoming>, Failure>,
        keys: &'a [&'a Key],
    ) -> Self {
        let secrets = keys.iter().flat_map(|key| key.encodings());
        let mask = if keys.is_empty() { None } else { Some(Mask::new(secrets)) };
        Self { shared, destination, sender: sender.into(), keys, mask, upgrade: RefCell::default() }
    }

    pub(super) fn take_upgrade(&self) -> Option<Upgrade> {
        self.upgrade.take()
    }

    pub(super) fn report(&self, failure: &Failure) {
        self.shared.router.report_failure(self.destination, failure);
    }

    /// Passes one request on, and returns the response for the client. An error means that the
    /// server closed its connection, and makes `hyper` close the client's connection too.
    pub(super) async fn forward(
        &self,
        mut request: Request<Incoming>,
    ) -> hyper::Result<Response<ResponseBody>> {
        if self.check_hosts(&request).is_err() {
            let message = format!("this connection is to {} alone", self.destination);
            return Ok(error_response(StatusCode::FORBIDDEN, &message));
        }
        self.rewrite_headers(request.headers_mut());
        let client_upgrade = hyper::upgrade::on(&mut request);

        let sent = match &mut *self.sender.lock().await {
            Ok(sender) => {
                sender.ready().await?;
                sender.send_request(request).await
            }
            Err(failure) => return Ok(self.bad_gateway(failure)),
        };
        let mut response = match sent {
            Ok(response) => response,
            Err(error) if error.is_parse() => {
                return Ok(self.bad_gateway(&Failure::InvalidResponse(error)));
            }
            Err(error) => return Err(error),
        };
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            self.upgrade.replace(Some(Upgrade {
                client: client_upgrade,
                server: hyper::upgrade::on(&mut response),
                mask: self.mask.clone().unwrap_or_default(),
            }));
        }
        Ok(self.mask_response(response))
    }

    /// Checks every host that the request names, in its `Host` headers and in its target, since
    /// servers differ in which of them they use.
    fn check_hosts(&self, request: &Request<Incoming>) -> io::Result<()> {
        let router = &self.shared.router;
        let target_host = request.uri().host();
        if target_host.is_none() && !request.headers().contains_key(header::HOST) {
            return router.check_name(self.destination, None);
        }
        for value in request.headers().get_all(header::HOST) {
            let name = without_port(value).unwrap_or(UNREADABLE_NAME);
            router.check_name(self.destination, Some(name))?;
        }
        if let Some(name) = target_host {
            router.check_name(self.destination, Some(name))?;
        }
        Ok(())
    }

    fn rewrite_headers(&self, headers: &mut HeaderMap) {
        if self.shared.front.is_some() {
            // The header holds the front's password.
            headers.remove(header::PROXY_AUTHORIZATION);
        }
        // After an upgrade to another protocol, the client could name another host unseen.
        if has_other_value(headers, header::UPGRADE, "websocket") {
            headers.remove(header::UPGRADE);
        }
        if !self.keys.is_empty() {
            for key in self.keys {
                key.insert_into(headers);
            }
            // A key cannot be masked in a compressed response, so no compression is offered.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            headers.remove(header::TE);
            headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
        }
    }

    fn mask_response(&self, response: Response<Incoming>) -> Response<ResponseBody> {
        let (mut head, body) = response.into_parts();
        if let Some(mask) = &self.mask {
            if is_compressed(&head.headers) && !body.is_end_stream() {
                return self.bad_gateway(&Failure::CompressedResponse);
            }
            // The server's own reason phrase could hold a key.
            head.extensions.remove::<ReasonPhrase>();
            for value in head.headers.values_mut() {
                let mut bytes = value.as_bytes().to_owned();
                mask.apply(&mut bytes);
                *value = HeaderValue::from_bytes(&bytes).unwrap_or(HeaderValue::from_static(""));
            }
        }
        Response::from_parts(head, ResponseBody::from_server(body, self.mask.clone()))
    }

    /// Reports the failure, and returns the response that tells the client.
    fn bad_gateway(&self, failure: &Failure) -> Response<ResponseBody> {
        self.report(failure);
        let message = format!("could not use {}: {failure}", self.destination);
        error_response(StatusCode::BAD_GATEWAY, &message)
    }
}

fn without_port(host_header: &HeaderValue) -> Option<&str> {
    let (host, _) = split_port(host_header.to_str().ok()?)?;
    Some(host)
}

fn is_compressed(headers: &HeaderMap) -> bool {
    has_other_value(headers, header::CONTENT_ENCODING, "identity")
        || has_other_value(headers, header::TRANSFER_ENCODING, "chunked")
}

/// Whether any header called `name` has a value other than `expected`.
fn has_other_value(headers: &HeaderMap, name: HeaderName, expected: &str) -> bool {
    let values = headers.get_all(name);
    values.iter().any(|value| !value.as_bytes().eq_ignore_ascii_case(expected.as_bytes()))
}

/// A response from the relay itself, which closes the connection.
fn error_response(status: StatusCode, message: &str) -> Response<ResponseBody> {
    let mut response = Response::new(ResponseBody::from_text(format!("stockade: {message}\n")));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    response
}
