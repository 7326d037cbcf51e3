//! Checks and rewrites the requests and responses of one connection, in any version of HTTP.

use std::io;

use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{HeaderMap, StatusCode, Uri};
use stockade_types::hosts::split_port;

use super::body_mask::BodyMask;
use super::error::Error;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::key::Key;
use crate::mask::Mask;
use crate::router::UNREADABLE_NAME;
use crate::shared::Shared;

/// The headers with which gRPC and Connect offer to take compressed messages.
const RPC_ACCEPT_ENCODINGS: [&str; 2] = ["grpc-accept-encoding", "connect-accept-encoding"];

pub(crate) struct Exchange<'a> {
    shared: &'a Shared,
    destination: &'a Destination,
    keys: &'a [&'a Key],
    /// The mask for `keys`, if there are any.
    pub(super) mask: Option<Mask>,
}

/// A response from the relay itself.
pub(crate) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) text: String,
}

impl Refusal {
    fn new(status: StatusCode, message: &str) -> Self {
        Self { status, text: format!("stockade: {message}\n") }
    }
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(
        shared: &'a Shared,
        destination: &'a Destination,
        keys: &'a [&'a Key],
    ) -> Self {
        let secrets = keys.iter().flat_map(|key| key.encodings());
        let mask = if keys.is_empty() { None } else { Some(Mask::new(secrets)) };
        Self { shared, destination, keys, mask }
    }

    pub(crate) fn report(&self, failure: &Failure) {
        self.shared.router.report_failure(self.destination, failure);
    }

    /// Checks a request's hosts, and makes its headers ready for the server.
    pub(super) fn admit(&self, target: &Uri, headers: &mut HeaderMap) -> Result<(), Refusal> {
        if self.check_hosts(target, headers).is_err() {
            let message = format!("this connection is to {} alone", self.destination);
            return Err(Refusal::new(StatusCode::FORBIDDEN, &message));
        }
        self.rewrite_headers(headers);
        Ok(())
    }

    /// Checks every host that the request names, in its `Host` headers and in its target, since
    /// servers differ in which of them they use. In HTTP/2, the target's host is `:authority`.
    fn check_hosts(&self, target: &Uri, headers: &HeaderMap) -> io::Result<()> {
        let router = &self.shared.router;
        if target.host().is_none() && !headers.contains_key(header::HOST) {
            return router.check_name(self.destination, None);
        }
        for value in headers.get_all(header::HOST) {
            let name = without_port(value).unwrap_or(UNREADABLE_NAME);
            router.check_name(self.destination, Some(name))?;
        }
        if let Some(name) = target.host() {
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
        if !upgrades_to_websocket(headers) {
            headers.remove(header::UPGRADE);
        }
        for key in self.keys {
            key.insert_into(headers);
        }
        if self.mask.is_some() {
            offer_no_compression(headers);
        }
    }

    /// The mask for the body of a response with these headers.
    pub(super) fn body_mask(&self, headers: &HeaderMap) -> Result<BodyMask, Error> {
        match &self.mask {
            None => Ok(BodyMask::None),
            Some(_) if is_compressed(headers) => Err(Error::Compressed),
            Some(mask) => Ok(BodyMask::new(mask.clone(), headers)),
        }
    }

    /// Reports the failure, and returns the response that tells the client.
    pub(crate) fn bad_gateway(&self, failure: &Failure) -> Refusal {
        self.report(failure);
        let message = format!("could not use {}: {failure}", self.destination);
        Refusal::new(StatusCode::BAD_GATEWAY, &message)
    }

    /// Reports the failure, and returns the response that tells the client.
    pub(super) fn bad_request(&self, failure: &Failure) -> Refusal {
        self.report(failure);
        Refusal::new(StatusCode::BAD_REQUEST, &failure.to_string())
    }

    /// If the relay would not pass a response on, reports why and returns the response to send
    /// instead. A connection that merely broke is not reported.
    pub(super) fn report_bad_response(&self, error: &Error) -> Option<Refusal> {
        match error {
            Error::Malformed(cause) => Some(self.bad_gateway(&Failure::InvalidResponse(*cause))),
            Error::Compressed => Some(self.bad_gateway(&Failure::CompressedResponse)),
            Error::Io(_) | Error::Http2(_) => None,
        }
    }
}

/// Removes the trailers that a lenient server might take for a host, or for the body's length.
pub(super) fn remove_forbidden_trailers(trailers: &mut HeaderMap) {
    for name in [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING] {
        trailers.remove(name);
    }
}

/// Whether the headers name a protocol to switch to, and none but WebSocket.
pub(super) fn upgrades_to_websocket(headers: &HeaderMap) -> bool {
    headers.contains_key(header::UPGRADE) && !has_other_value(headers, header::UPGRADE, "websocket")
}

/// A key cannot be masked in a compressed response.
fn offer_no_compression(headers: &mut HeaderMap) {
    let identity = HeaderValue::from_static("identity");
    for name in RPC_ACCEPT_ENCODINGS {
        if headers.contains_key(name) {
            headers.insert(name, identity.clone());
        }
    }
    headers.insert(header::ACCEPT_ENCODING, identity);
    headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);

    // `TE` lists compressions, and also says that the client takes trailers.
    let lists = headers.get_all(header::TE).into_iter().filter_map(|value| value.to_str().ok());
    let mut items = lists.flat_map(|list| list.split(','));
    if items.any(|item| item.trim().eq_ignore_ascii_case("trailers")) {
        headers.insert(header::TE, HeaderValue::from_static("trailers"));
    } else {
        headers.remove(header::TE);
    }
}

fn without_port(host_header: &HeaderValue) -> Option<&str> {
    let (host, _) = split_port(host_header.to_str().ok()?)?;
    Some(host)
}

fn is_compressed(headers: &HeaderMap) -> bool {
    let is_plain = |coding: &HeaderValue| {
        coding.is_empty() || coding.as_bytes().eq_ignore_ascii_case(b"identity")
    };
    !headers.get_all(header::CONTENT_ENCODING).iter().all(is_plain)
        || has_other_value(headers, header::TRANSFER_ENCODING, "chunked")
}

/// Whether any header called `name` has a value other than `expected`.
fn has_other_value(headers: &HeaderMap, name: HeaderName, expected: &str) -> bool {
    let values = headers.get_all(name);
    values.iter().any(|value| !value.as_bytes().eq_ignore_ascii_case(expected.as_bytes()))
}
