//! The bodies of requests and responses.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::StatusCode;
use hyper::body::{Body as HttpBody, Bytes, Frame, Incoming, SizeHint};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use stockade_mcp::broken::Fault;
use tokio::sync::mpsc;

use crate::clock::timeout;

/// Proxies close a stream that is silent for much longer than this.
pub(super) const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);
/// How long each piece of a body may take, in either direction.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) type Response = hyper::Response<Body>;

pub(super) enum Body {
    /// `None` once the bytes have been sent.
    Whole(Option<Bytes>),
    Stream(mpsc::Receiver<Bytes>),
}

impl HttpBody for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match self.get_mut() {
            Self::Whole(bytes) => Poll::Ready(bytes.take()),
            Self::Stream(pieces) => pieces.poll_recv(context),
        };
        next.map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Self::Stream(_) => SizeHint::default(),
        }
    }
}

fn response(status: StatusCode, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    if status == StatusCode::UNAUTHORIZED {
        headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

pub(super) fn whole(status: StatusCode, json: impl Into<Bytes>) -> Response {
    response(status, "application/json", Body::Whole(Some(json.into())))
}

/// A stream with one event for each line of `first`, and of what `next` returns until it returns
/// `None`. `next` is dropped as soon as the client has gone, or has stopped reading.
pub(super) fn events(
    first: Vec<u8>,
    mut next: impl AsyncFnMut() -> Option<Vec<u8>> + 'static,
) -> Response {
    let (sender, pieces) = mpsc::channel(1);
    tokio::task::spawn_local(async move {
        let mut lines = first;
        while let Ok(Ok(())) = timeout(STALL_TIMEOUT, sender.send(as_events(&lines))).await {
            let more = tokio::select! {
                more = timeout(KEEP_ALIVE_INTERVAL, next()) => more,
                () = sender.closed() => return,
            };
            lines = match more {
                Ok(Some(lines)) => lines,
                Ok(None) => return,
                Err(_silence) => Vec::new(),
            };
        }
    });
    response(StatusCode::OK, "text/event-stream", Body::Stream(pieces))
}

/// No lines make a comment, which keeps the connection alive.
fn as_events(lines: &[u8]) -> Bytes {
    let mut events = Vec::new();
    for line in lines.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
        events.extend_from_slice(b"event: message\ndata: ");
        events.extend_from_slice(line);
        events.extend_from_slice(b"\n\n");
    }
    if events.is_empty() { Bytes::from_static(b":\n\n") } else { events.into() }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error("the message {}", Fault::TooLarge(*.0))]
    TooLarge(usize),
    #[error("the body could not be read")]
    Stalled,
    #[error("the body could not be read")]
    Broken,
}

impl ReadError {
    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Stalled => StatusCode::REQUEST_TIMEOUT,
            Self::Broken => StatusCode::BAD_REQUEST,
        }
    }
}

/// Reads a body as one line. Its line ends are mere whitespace to JSON, but not to an addon.
pub(super) async fn read_as_line(mut body: Incoming, limit: usize) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    loop {
        let next_frame = poll_fn(|context| Pin::new(&mut body).poll_frame(context));
        let frame = match timeout(STALL_TIMEOUT, next_frame).await {
            Ok(Some(Ok(frame))) => frame,
            Ok(Some(Err(_))) => return Err(ReadError::Broken),
            Ok(None) => break,
            Err(_) => return Err(ReadError::Stalled),
        };
        bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
        if bytes.len() > limit {
            return Err(ReadError::TooLarge(limit));
        }
    }

    // Only in valid JSON, since a line end inside a string is invalid and must stay so.
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    if bytes.iter().any(is_line_end) && is_json(&bytes) {
        for byte in bytes.iter_mut().filter(|byte| is_line_end(byte)) {
            *byte = b' ';
        }
    }
    Ok(bytes)
}

/// A byte order mark is skipped, as it is when the message is parsed.
fn is_json(bytes: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(bytes.trim_ascii()) else { return false };
    stockade_json::check(text.strip_prefix('\u{FEFF}').unwrap_or(text)).is_ok()
}
