//! Relays HTTP/2, stream by stream. Only a connection that carries a key is read in this way.

use std::future::poll_fn;
use std::io;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use h2::client::{ResponseFuture, SendRequest};
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use hyper::body::Bytes;
use hyper::header::{HOST, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Request, Response, Uri};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::body_mask::BodyMask;
use super::error::Error;
use super::exchange::{Exchange, Refusal, remove_forbidden_trailers};
use super::head::{MAX_HEAD_BYTES, MAX_HEADERS};
use crate::failure::{Failure, Malformed};
use crate::mask::Mask;
use crate::stream::Stream;

/// Further ones are dropped, since they would pile up for a client that does not read.
const MAX_INTERIM_RESPONSES: usize = 64;

const MAX_STREAMS: u32 = 256;
/// How much a side may send that the relay has not passed on yet. The connection's window is the
/// larger, so that a stream that nobody reads does not hold up the others.
const STREAM_WINDOW_BYTES: u32 = 1024 * 1024;
const CONNECTION_WINDOW_BYTES: u32 = 16 * STREAM_WINDOW_BYTES;
/// The time for writing what is queued for the client, when the server's connection has broken.
const FLUSH_TIME: Duration = Duration::from_millis(250);

/// Relays until the client's connection has ended.
pub(crate) async fn relay(
    exchange: &Exchange<'_>,
    client: &mut dyn Stream,
    server: &mut dyn Stream,
) -> io::Result<()> {
    let (sender, mut server) = h2::client::Builder::new()
        .enable_push(false)
        .initial_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_header_list_size(MAX_HEAD_BYTES as u32)
        .handshake(server)
        .await
        .map_err(io::Error::other)?;
    let mut client = h2::server::Builder::new()
        .max_concurrent_streams(MAX_STREAMS)
        .initial_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_header_list_size(MAX_HEAD_BYTES as u32)
        .handshake(client)
        .await
        .map_err(io::Error::other)?;

    let sender = Mutex::new(sender);
    let mut streams = FuturesUnordered::new();
    // The streams that the server's broken connection cut off. Dropping them would reset them.
    let mut cut_off = Vec::new();
    let mut is_server_open = true;
    while cut_off.is_empty() || !streams.is_empty() {
        tokio::select! {
            accepted = client.accept() => {
                let Some(accepted) = accepted else { return Ok(()) };
                let (request, respond) = accepted.map_err(io::Error::other)?;
                streams.push(pass_stream(exchange, &sender, request, respond));
            }
            Some(end) = streams.next() => match end {
                StreamEnd::Done => {}
                StreamEnd::ServerIsLeaving => client.graceful_shutdown(),
                StreamEnd::CutOff(respond) => cut_off.push(respond),
            },
            // The open streams learn of a failure themselves.
            _ = &mut server, if is_server_open => {
                is_server_open = false;
                client.graceful_shutdown();
            }
        }
    }
    // Clients retry after a lost connection, and not after a reset stream, so the loss is passed on.
    let _ = timeout(FLUSH_TIME, poll_fn(|context| client.poll_closed(context))).await;
    Ok(())
}

enum StreamEnd {
    Done,
    /// The server takes no more requests, so the client has to connect anew.
    ServerIsLeaving,
    /// The connection broke before the response ended.
    CutOff(SendResponse<Bytes>),
}

async fn pass_stream(
    exchange: &Exchange<'_>,
    sender: &Mutex<SendRequest<Bytes>>,
    request: Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
) -> StreamEnd {
    let (mut head, upload) = request.into_parts();
    if let Err(mut refusal) = admit(exchange, &mut head) {
        // Clients take a body after `HEAD` for a broken stream.
        if head.method == Method::HEAD {
            refusal.text.clear();
        }
        send_refusal(&mut respond, refusal);
        return StreamEnd::Done;
    }
    let has_body = !upload.is_end_stream();
    let sent = tokio::select! {
        sent = send_head(sender, Request::from_parts(head, ()), has_body) => sent,
        _ = poll_fn(|context| respond.poll_reset(context)) => return StreamEnd::Done,
    };
    let Ok((response, mut to_server)) = sent else {
        respond.send_reset(Reason::REFUSED_STREAM);
        return StreamEnd::ServerIsLeaving;
    };

    // A failed upload does not end the download, since the server may have answered early.
    let uploading = async {
        if has_body
            && let Err(error) = copy_body(upload, &mut to_server, BodyMask::None, None).await
        {
            to_server.send_reset(reason_for(&error));
        }
        Ok(())
    };
    match tokio::try_join!(uploading, pass_response(exchange, response, &mut respond)) {
        Ok(_) => StreamEnd::Done,
        Err(Error::Http2(error)) if error.is_io() => StreamEnd::CutOff(respond),
        Err(error) => {
            exchange.report_bad_response(&error);
            respond.send_reset(reason_for(&error));
            StreamEnd::Done
        }
    }
}

/// Checks a request, and makes its head ready for the server.
fn admit(exchange: &Exchange<'_>, head: &mut Parts) -> Result<(), Refusal> {
    let invalid = |cause| exchange.bad_request(&Failure::InvalidRequest(cause));
    // `h2` limits only their size, and adding a header to a crowded `HeaderMap` can panic.
    if head.headers.len() > MAX_HEADERS {
        return Err(invalid(Malformed::TooLong));
    }
    if head.method == Method::CONNECT {
        return Err(exchange.bad_request(&Failure::Tunnel));
    }
    exchange.admit(&head.uri, &mut head.headers)?;
    // A client may send `Host` in place of `:authority`, without which `h2` sends no request.
    if head.uri.authority().is_none() {
        head.uri = target_with_host(head).ok_or_else(|| invalid(Malformed::FirstLine))?;
    }
    Ok(())
}

fn target_with_host(head: &Parts) -> Option<Uri> {
    let host = head.headers.get(HOST)?.as_bytes();
    let path = head.uri.path_and_query()?.clone();
    Uri::builder().scheme("https").authority(host).path_and_query(path).build().ok()
}

/// Waits until the server takes another request. Returns the response to come, and the way for the
/// request's body.
async fn send_head(
    sender: &Mutex<SendRequest<Bytes>>,
    request: Request<()>,
    has_body: bool,
) -> Result<(ResponseFuture, SendStream<Bytes>), h2::Error> {
    let mut sender = sender.lock().await;
    poll_fn(|context| sender.poll_ready(context)).await?;
    sender.send_request(request, !has_body)
}

async fn pass_response(
    exchange: &Exchange<'_>,
    mut response: ResponseFuture,
    respond: &mut SendResponse<Bytes>,
) -> Result<(), Error> {
    let mask = exchange.mask.as_ref();
    for _ in 0..MAX_INTERIM_RESPONSES {
        let interim = tokio::select! {
            interim = poll_fn(|context| response.poll_informational(context)) => interim,
            reason = poll_fn(|context| respond.poll_reset(context)) => return Err(was_reset(reason)),
        };
        let Some(interim) = interim else { break };
        let mut interim = interim?;
        mask_fields(interim.headers_mut(), mask)?;
        respond.send_informational(interim)?;
    }

    let (mut head, download) = response.await?.into_parts();
    // This is chosen before the headers are masked, and its error counts only if there is a body.
    let body_mask = exchange.body_mask(&head.headers);
    mask_fields(&mut head.headers, mask)?;
    let head = Response::from_parts(head, ());
    if download.is_end_stream() {
        respond.send_response(head, true)?;
        return Ok(());
    }
    let body_mask = match body_mask {
        Ok(body_mask) => body_mask,
        Err(error) => {
            let Some(refusal) = exchange.report_bad_response(&error) else { return Err(error) };
            send_refusal(respond, refusal);
            return Ok(());
        }
    };
    let mut to_client = respond.send_response(head, false)?;
    copy_body(download, &mut to_client, body_mask, mask).await
}

/// Copies the data and the trailers. The sender may send more only as the receiver takes it.
async fn copy_body(
    mut from: RecvStream,
    to: &mut SendStream<Bytes>,
    mut mask: BodyMask,
    trailers_mask: Option<&Mask>,
) -> Result<(), Error> {
    loop {
        let data = tokio::select! {
            data = from.data() => data,
            reason = poll_fn(|context| to.poll_reset(context)) => return Err(was_reset(reason)),
        };
        let Some(data) = data.transpose()? else { break };
        send_data(to, mask.feed(&data)?.into_owned().into()).await?;
        from.flow_control().release_capacity(data.len())?;
    }
    send_data(to, mask.finish().into()).await?;
    let Some(mut trailers) = from.trailers().await? else {
        return Ok(to.send_data(Bytes::new(), true)?);
    };
    remove_forbidden_trailers(&mut trailers);
    mask_fields(&mut trailers, trailers_mask)?;
    Ok(to.send_trailers(trailers)?)
}

/// Waits for room, since `h2` would queue any amount.
async fn send_data(to: &mut SendStream<Bytes>, mut data: Bytes) -> Result<(), h2::Error> {
    while !data.is_empty() {
        to.reserve_capacity(data.len());
        while to.capacity() == 0 {
            poll_fn(|context| to.poll_capacity(context)).await.ok_or(Reason::CANCEL)??;
        }
        let length = data.len().min(to.capacity());
        to.send_data(data.split_to(length), false)?;
    }
    Ok(())
}

fn mask_fields(fields: &mut HeaderMap, mask: Option<&Mask>) -> Result<(), Malformed> {
    let Some(mask) = mask else { return Ok(()) };
    let masked = |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        mask.apply(&mut bytes);
        bytes
    };
    for (name, value) in &std::mem::take(fields) {
        let name = HeaderName::from_bytes(&masked(name.as_ref())).or(Err(Malformed::Field))?;
        let value = HeaderValue::from_bytes(&masked(value.as_ref())).or(Err(Malformed::Field))?;
        fields.try_append(name, value).or(Err(Malformed::TooLong))?;
    }
    Ok(())
}

fn send_refusal(respond: &mut SendResponse<Bytes>, refusal: Refusal) {
    let mut response = Response::new(());
    *response.status_mut() = refusal.status;
    // These fail only if the client has given the request up.
    if let Ok(mut body) = respond.send_response(response, false) {
        let _ = body.send_data(refusal.text.into(), true);
    }
}

fn was_reset(reason: Result<Reason, h2::Error>) -> Error {
    match reason {
        Ok(reason) => Error::Http2(reason.into()),
        Err(error) => Error::Http2(error),
    }
}

/// The reason with which one side's failure is passed to the other side.
fn reason_for(error: &Error) -> Reason {
    let Error::Http2(error) = error else { return Reason::INTERNAL_ERROR };
    // A server's GOAWAY fails only the requests that it never began, so a retry is safe.
    if error.is_go_away() && error.is_remote() && error.reason() == Some(Reason::NO_ERROR) {
        return Reason::REFUSED_STREAM;
    }
    error.reason().unwrap_or(Reason::INTERNAL_ERROR)
}

#[cfg(test)]
mod tests;
