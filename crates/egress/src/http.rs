//! HTTP/1, request by request: each names its host anew, and each may carry a placeholder.

use std::cell::RefCell;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, Incoming};
use hyper::client::conn::http1::{self as client, SendRequest};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1 as server;
use hyper::upgrade::OnUpgrade;
use hyper::{HeaderMap, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use stockade_types::hosts::split_port;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

use crate::Key;
use crate::mask::Mask;
use crate::router::{Destination, Router};

const MOST_HEADERS: usize = 512;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

struct Exchange {
    router: Rc<Router>,
    to: Destination,
    sender: Mutex<io::Result<SendRequest<Incoming>>>,
    keys: Vec<Key>,
    mask: Option<Mask>,
    /// Both ends, once they have agreed on a WebSocket.
    upgraded: RefCell<Option<(OnUpgrade, OnUpgrade)>>,
}

/// A `server` that could not be verified is sent nothing, and the client is told why.
pub(crate) async fn relay(
    router: &Rc<Router>,
    to: Destination,
    client: Box<dyn Stream>,
    server: io::Result<Box<dyn Stream>>,
    keys: Option<Vec<Key>>,
) {
    let handshake = async {
        let mut builder = client::Builder::new();
        builder
            .preserve_header_case(true)
            .max_headers(MOST_HEADERS)
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .handshake(TokioIo::new(server?))
            .await
            .map_err(io::Error::other)
    };
    let (sender, upstream) = match handshake.await {
        Ok((sender, upstream)) => (Ok(sender), Some(upstream.with_upgrades())),
        Err(error) => (Err(error), None),
    };
    let mask = keys.as_ref().map(|keys| Mask::new(keys.iter().flat_map(Key::encodings)));
    let (router, keys) = (Rc::clone(router), keys.unwrap_or_default());
    let exchange =
        Exchange { router, to, sender: sender.into(), keys, mask, upgraded: RefCell::default() };

    let service = hyper::service::service_fn(|request| exchange.forward(request));
    let mut builder = server::Builder::new();
    builder.preserve_header_case(true).auto_date_header(false).max_headers(MOST_HEADERS);
    let mut downstream =
        pin!(builder.serve_connection(TokioIo::new(client), service).with_upgrades());
    let mut upstream = upstream.map(Box::pin);
    // The two connections end together, so that the client's own rules for retrying hold.
    let served = async {
        if let Some(open) = &mut upstream {
            tokio::select! {
                biased;
                served = &mut downstream => return served,
                _ = open => upstream = None,
            }
            downstream.as_mut().graceful_shutdown();
        }
        downstream.await
    };
    if let Some(error) = served.await.err().filter(hyper::Error::is_parse) {
        exchange.failure(&format!("its request is not valid HTTP: {error}"));
    }
    if let Some((client, server)) = exchange.upgraded.take() {
        if let Some(open) = upstream {
            let _ = open.await;
        }
        if let (Ok(client), Ok(server)) = (client.await, server.await) {
            let mask = exchange.mask.clone().unwrap_or_default();
            let _ = pass_masked(TokioIo::new(client), TokioIo::new(server), mask).await;
        }
    }
}

impl Exchange {
    /// An error closes the client's connection, as the server closed its own.
    async fn forward(&self, mut request: Request<Incoming>) -> hyper::Result<Response<Answer>> {
        let at = self.to.as_rule();
        if self.check_host(&request).is_err() {
            return Ok(refusal(
                StatusCode::FORBIDDEN,
                &format!("this connection is to {at} alone"),
            ));
        }
        let headers = request.headers_mut();
        if self.router.egress.front.is_some() {
            headers.remove(header::PROXY_AUTHORIZATION);
        }
        // Any other protocol could name another host, unseen.
        if !headers
            .get_all(header::UPGRADE)
            .iter()
            .all(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
        {
            headers.remove(header::UPGRADE);
        }
        if self.mask.is_some() {
            self.keys.iter().for_each(|key| key.put_in(headers));
            // A key cannot be seen in a compressed answer.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            headers.remove(header::TE);
            headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
        }
        let client = hyper::upgrade::on(&mut request);
        let mut response = match &mut *self.sender.lock().await {
            Ok(sender) => {
                sender.ready().await?;
                match sender.send_request(request).await {
                    Err(error) if error.is_parse() => {
                        return Ok(self.failure(&format!("its answer is not valid HTTP: {error}")));
                    }
                    answered => answered?,
                }
            }
            Err(cause) => return Ok(self.failure(&cause.to_string())),
        };
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            self.upgraded.replace(Some((client, hyper::upgrade::on(&mut response))));
        }
        let (mut head, body) = response.into_parts();
        if let Some(mask) = &self.mask {
            if is_encoded(&head.headers) && !body.is_end_stream() {
                return Ok(
                    self.failure("it compressed an answer, in which the key could not be masked")
                );
            }
            head.extensions.remove::<hyper::ext::ReasonPhrase>();
            for value in head.headers.values_mut() {
                let mut bytes = value.as_bytes().to_owned();
                mask.whole(&mut bytes);
                *value = HeaderValue::from_bytes(&bytes).unwrap_or(HeaderValue::from_static(""));
            }
        }
        Ok(Response::from_parts(
            head,
            Answer { body: Some(body), mask: self.mask.clone(), last: Vec::new() },
        ))
    }

    fn check_host(&self, request: &Request<Incoming>) -> io::Result<()> {
        let headers = request.headers().get_all(header::HOST).iter();
        let named = headers
            .map(|value| value.to_str().ok().and_then(split_port).map_or("?", |(host, _)| host));
        let mut named = named.chain(request.uri().host()).peekable();
        if named.peek().is_none() {
            return self.router.check_name(&self.to, None);
        }
        named.try_for_each(|name| self.router.check_name(&self.to, Some(name)))
    }

    fn failure(&self, why: &str) -> Response<Answer> {
        let at = self.to.as_rule();
        self.router.unreachable(&at, io::Error::other(why));
        refusal(StatusCode::BAD_GATEWAY, &format!("could not use {at}: {why}"))
    }
}

fn is_encoded(headers: &HeaderMap) -> bool {
    let is_other = |name, plain: &[u8]| {
        headers.get_all(name).iter().any(|value| !value.as_bytes().eq_ignore_ascii_case(plain))
    };
    is_other(header::CONTENT_ENCODING, b"identity")
        || is_other(header::TRANSFER_ENCODING, b"chunked")
}

fn refusal(status: StatusCode, why: &str) -> Response<Answer> {
    let mut response =
        Response::new(Answer { body: None, mask: None, last: format!("stockade: {why}\n").into() });
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    response
}

async fn pass_masked(client: impl Stream, server: impl Stream, mut mask: Mask) -> io::Result<()> {
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (tokio::io::split(client), tokio::io::split(server));
    let up = async {
        tokio::io::copy(&mut from_client, &mut to_server).await.and(to_server.shutdown().await)
    };
    let down = async {
        let mut chunk = vec![0; 16 * 1024];
        while let length @ 1.. = from_server.read(&mut chunk).await? {
            to_client.write_all(&mask.feed(&chunk[..length])).await?;
            to_client.flush().await?;
        }
        to_client.write_all(&mask.finish()).await?;
        to_client.shutdown().await
    };
    tokio::try_join!(up, down).map(drop)
}

/// The server's body, masked as it arrives, and then `last`.
struct Answer {
    body: Option<Incoming>,
    mask: Option<Mask>,
    last: Vec<u8>,
}

impl Body for Answer {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Self { body, mask, last } = self.get_mut();
        while let Some(open) = body {
            match (ready!(Pin::new(open).poll_frame(context)), mask.as_mut()) {
                (Some(Ok(frame)), Some(mask)) => {
                    let masked = frame.data_ref().map(|data| mask.feed(data)).unwrap_or_default();
                    if !masked.is_empty() {
                        return Poll::Ready(Some(Ok(Frame::data(masked.into()))));
                    }
                }
                (None, mask) => (*body, *last) = (None, mask.map(Mask::finish).unwrap_or_default()),
                (frame, _) => return Poll::Ready(frame),
            }
        }
        Poll::Ready((!last.is_empty()).then(|| Ok(Frame::data(std::mem::take(last).into()))))
    }

    fn is_end_stream(&self) -> bool {
        // A mask may still hold bytes of a body that has ended.
        self.last.is_empty()
            && self.mask.is_none()
            && self.body.as_ref().is_none_or(Body::is_end_stream)
    }
}
