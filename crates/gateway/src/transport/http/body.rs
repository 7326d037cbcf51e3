//! The bodies of requests and responses.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::StatusCode;
use hyper::body::{Body as HttpBody, Bytes, Frame, Incoming, SizeHint};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use tokio::sync::mpsc;
use tokio::time::timeout;

/// Proxies close a stream that is silent for much longer.
pub(super) const SIGN_OF_LIFE_EVERY: Duration = Duration::from_secs(15);
/// For each piece of a body, in either direction.
const STALL: Duration = Duration::from_secs(30);

pub(super) type Response = hyper::Response<Body>;

pub(super) enum Body {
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

fn response(status: StatusCode, kind: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let challenge = (status == StatusCode::UNAUTHORIZED).then_some((WWW_AUTHENTICATE, "Bearer"));
    for (name, value) in
        [(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-store")].into_iter().chain(challenge)
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(super) fn whole(status: StatusCode, json: impl Into<Bytes>) -> Response {
    response(status, "application/json", Body::Whole(Some(json.into())))
}

/// One event for each line of `first` and of what `next` gives, until that is `None`. `next` is
/// dropped as soon as the client has gone, or has stopped reading.
pub(super) fn events(
    first: Vec<u8>,
    mut next: impl AsyncFnMut() -> Option<Vec<u8>> + 'static,
) -> Response {
    let (sender, pieces) = mpsc::channel(1);
    tokio::task::spawn_local(async move {
        let mut lines = Some(first);
        while let Some(ready) = lines {
            let each = ready.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
            let piece: Vec<_> =
                each.flat_map(|line| [b"event: message\ndata: ", line, b"\n\n"]).collect();
            let piece = if piece.is_empty() { b":\n\n".to_vec() } else { piece.concat() };
            if !matches!(timeout(STALL, sender.send(piece.into())).await, Ok(Ok(()))) {
                return;
            }
            lines = tokio::select! {
                more = timeout(SIGN_OF_LIFE_EVERY, next()) => more.unwrap_or(Some(Vec::new())),
                () = sender.closed() => None,
            };
        }
    });
    response(StatusCode::OK, "text/event-stream", Body::Stream(pieces))
}

/// As one line, since its line ends are mere white space to JSON and would not be to an addon.
pub(super) async fn read(mut body: Incoming, limit: usize) -> Result<Vec<u8>, StatusCode> {
    let mut bytes = Vec::new();
    loop {
        let next = std::future::poll_fn(|context| Pin::new(&mut body).poll_frame(context));
        let Some(frame) = timeout(STALL, next).await.map_err(|_| StatusCode::REQUEST_TIMEOUT)?
        else {
            break;
        };
        bytes.extend_from_slice(
            &frame.map_err(|_| StatusCode::BAD_REQUEST)?.into_data().unwrap_or_default(),
        );
        if bytes.len() > limit {
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
    }
    // Inside a string a line break is invalid, and stays so.
    let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
    if bytes.iter().any(is_break) && serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok()
    {
        bytes.iter_mut().filter(|byte| is_break(byte)).for_each(|byte| *byte = b' ');
    }
    Ok(bytes)
}
