//! Relays HTTP/1. Requests and responses flow independently, as on a direct connection, so a
//! response may come before its request has ended.

use std::io;
use std::pin::pin;

use hyper::{Method, StatusCode};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use super::body::{Body, Framing};
use super::body_mask::BodyMask;
use super::error::Error;
use super::exchange::{Exchange, Refusal, upgrades_to_websocket};
use super::head::{self, RequestHead, ResponseHead};
use super::websocket;
use crate::failure::{Failure, Malformed};
use crate::stream::{DOWNLOAD_BYTES, Reader, Stream, UPLOAD_BYTES, Writer, copy, halves, send};

/// How many requests may wait for their responses before the client has to wait.
const MAX_PIPELINED: usize = 64;

/// What the client is to get next.
enum Due {
    Response(Asked),
    Refusal(Refusal),
}

/// What the meaning of a response depends on. The default stands in where nothing was asked.
#[derive(Default)]
struct Asked {
    method: Method,
    offers_websocket: bool,
    /// Tells the requests' side, if that waits, whether the server switched to a WebSocket.
    switched: Option<oneshot::Sender<bool>>,
}

/// How the responses ended.
enum End {
    /// The server sends no more, though it may still read.
    ServerClosed,
    /// The relay passes nothing more on, in either direction.
    Stopped,
}

/// Relays until both sides have closed. After an error, the client's connection should be reset.
pub(crate) async fn relay(
    exchange: &Exchange<'_>,
    client: &mut dyn Stream,
    server: &mut dyn Stream,
) -> io::Result<()> {
    let (mut from_client, mut to_client) = halves(client, UPLOAD_BYTES);
    let (mut from_server, mut to_server) = halves(server, DOWNLOAD_BYTES);
    let (announce, due) = mpsc::channel(MAX_PIPELINED);

    let requests = async {
        match pass_requests(exchange, &mut from_client, &mut to_server, announce).await {
            Ok(()) => Ok(()),
            Err(error) if error.is_end_of_stream() => to_server.shutdown().await,
            Err(error) => {
                if let Error::Malformed(cause) = error {
                    exchange.report(&Failure::InvalidRequest(cause));
                }
                Err(io::Error::other(error))
            }
        }
    };
    let responses = async {
        let end = match pass_responses(exchange, &mut from_server, &mut to_client, due).await {
            Ok(end) => end,
            Err(error) if error.is_end_of_stream() => End::ServerClosed,
            Err(error) => {
                exchange.report_bad_response(&error);
                return Err(io::Error::other(error));
            }
        };
        to_client.shutdown().await?;
        Ok(end)
    };

    let mut requests = pin!(requests);
    let mut responses = pin!(responses);
    tokio::select! {
        end = &mut responses => match end? {
            End::ServerClosed => requests.await,
            End::Stopped => Ok(()),
        },
        result = &mut requests => {
            result?;
            responses.await?;
            Ok(())
        }
    }
}

/// Answers the client's first request with `refusal`, whatever the request is.
pub(crate) async fn refuse(client: &mut dyn Stream, refusal: &Refusal) -> io::Result<()> {
    let (mut from_client, mut to_client) = halves(client, UPLOAD_BYTES);
    let _ = head::read(&mut from_client, RequestHead::parse).await;
    send_refusal(&mut to_client, refusal).await?;
    to_client.shutdown().await
}

/// Passes requests on until no further one may pass, or until an error, which includes the end of
/// the client's stream. Each is announced first, so that its response is never taken for unasked.
async fn pass_requests(
    exchange: &Exchange<'_>,
    from: &mut Reader<'_>,
    to: &mut Writer<'_>,
    announce: mpsc::Sender<Due>,
) -> Result<(), Error> {
    let refusal = loop {
        let (mut request, framing) = match read_request(from).await {
            Ok(read) => read,
            Err(Error::Malformed(cause)) => {
                break exchange.bad_request(&Failure::InvalidRequest(cause));
            }
            Err(error) => return Err(error),
        };
        if let Err(refusal) = exchange.admit(&request.target, &mut request.fields.map) {
            break refusal;
        }

        let method = request.method.clone();
        let is_tunnel = method == Method::CONNECT;
        let offers_websocket = !is_tunnel && upgrades_to_websocket(&request.fields.map);
        let (switched, has_switched) = oneshot::channel();
        let asked = Asked { method, offers_websocket, switched: Some(switched) };
        if announce.send(Due::Response(asked)).await.is_err() {
            return Ok(());
        }
        send(to, &request.to_bytes()).await?;
        Body { framing, mask: BodyMask::None, trailers_mask: None }.copy(from, to).await?;

        // Only the response tells whether the client's next bytes are still HTTP.
        if is_tunnel || offers_websocket {
            let Ok(has_switched) = has_switched.await else { return Ok(()) };
            if has_switched {
                copy(from, to).await?;
                return Ok(to.shutdown().await?);
            }
        }
    };
    // If the server has closed by now, the client has been told that instead.
    let _ = announce.send(Due::Refusal(refusal)).await;
    Ok(())
}

async fn read_request(from: &mut Reader<'_>) -> Result<(RequestHead, Framing), Error> {
    let mut request = head::read(from, RequestHead::parse).await?;
    let framing = Framing::of_request(&mut request)?;
    Ok((request, framing))
}

async fn pass_responses(
    exchange: &Exchange<'_>,
    from: &mut Reader<'_>,
    to: &mut Writer<'_>,
    mut due: mpsc::Receiver<Due>,
) -> Result<End, Error> {
    loop {
        let next = tokio::select! {
            biased;
            Some(next) = due.recv() => next,
            // A server may close unasked, and may say why first.
            skipped = skip_line_breaks(from) => {
                skipped?;
                Due::Response(Asked::default())
            }
        };
        let end = match next {
            Due::Response(asked) => pass_response(exchange, from, to, asked).await?,
            Due::Refusal(refusal) => {
                send_refusal(to, &refusal).await?;
                Some(End::Stopped)
            }
        };
        if let Some(end) = end {
            return Ok(end);
        }
    }
}

/// Waits for another byte or the end of the stream. Some servers add a line break after a body.
async fn skip_line_breaks(from: &mut Reader<'_>) -> io::Result<()> {
    while let [b'\r' | b'\n', ..] = from.fill_buf().await? {
        from.consume(1);
    }
    Ok(())
}

/// Passes on one response, and the interim ones before it. Returns `None` if another may follow.
async fn pass_response(
    exchange: &Exchange<'_>,
    from: &mut Reader<'_>,
    to: &mut Writer<'_>,
    asked: Asked,
) -> Result<Option<End>, Error> {
    let mask = exchange.mask.as_ref();
    let (status, body) = loop {
        let (response, body) = match read_response(exchange, from, &asked).await {
            Ok(read) => read,
            Err(error) => {
                let Some(refusal) = exchange.report_bad_response(&error) else { return Err(error) };
                send_refusal(to, &refusal).await?;
                return Ok(Some(End::Stopped));
            }
        };
        send(to, &response.to_bytes(mask)).await?;
        let status = response.status;
        if !status.is_informational() || status == StatusCode::SWITCHING_PROTOCOLS {
            break (status, body);
        }
    };
    if asked.method == Method::CONNECT && status.is_success() {
        exchange.report(&Failure::Tunnel);
        return Ok(Some(End::Stopped));
    }
    let has_switched = status == StatusCode::SWITCHING_PROTOCOLS;
    if let Some(switched) = asked.switched {
        // Nobody waits after an ordinary request.
        let _ = switched.send(has_switched);
    }
    if !has_switched {
        let ends_connection = body.framing == Framing::UntilClosed;
        body.copy(from, to).await?;
        return Ok(ends_connection.then_some(End::ServerClosed));
    }
    match mask {
        Some(mask) => websocket::copy_masked(from, to, mask).await?,
        None => copy(from, to).await?,
    }
    Ok(Some(End::ServerClosed))
}

async fn read_response<'a>(
    exchange: &'a Exchange<'_>,
    from: &mut Reader<'_>,
    asked: &Asked,
) -> Result<(ResponseHead, Body<'a>), Error> {
    let mut response = head::read(from, ResponseHead::parse).await?;
    let status = response.status;
    let agrees_on_websocket = asked.offers_websocket && upgrades_to_websocket(&response.fields.map);
    if status == StatusCode::SWITCHING_PROTOCOLS && !agrees_on_websocket {
        return Err(Malformed::Upgrade.into());
    }
    let has_no_body = asked.method == Method::HEAD
        || status.is_informational()
        || matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
    let headers = &mut response.fields.map;
    let framing = if has_no_body { Framing::EMPTY } else { Framing::of_response(headers)? };
    let mask =
        if framing == Framing::EMPTY { BodyMask::None } else { exchange.body_mask(headers)? };
    Ok((response, Body { framing, mask, trailers_mask: exchange.mask.as_ref() }))
}

async fn send_refusal(to: &mut Writer<'_>, refusal: &Refusal) -> io::Result<()> {
    let Refusal { status, text } = refusal;
    let length = text.len();
    let response =
        format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{text}");
    send(to, response.as_bytes()).await
}

#[cfg(test)]
mod tests;
