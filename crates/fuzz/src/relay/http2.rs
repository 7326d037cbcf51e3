//! The relay for HTTP/2. An input is the frames of one end, and `h2` plays the other end.

use std::sync::LazyLock;

use h2::RecvStream;
use hyper::{HeaderMap, Request};
use stockade_egress::HttpVersion;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::runtime::{Builder, Runtime};

use super::{HOST, KEY, contains, relay, run_until_stalled};
use crate::target::{Outcome, Target};

pub(crate) const HTTP2_RELAY: Target = Target { name: "http2-relay", check, seeds };

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const PIPE_BYTES: usize = 1 << 16;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;

/// The relay sets a timer, which needs a runtime even if that never runs.
static TIMERS: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

fn seeds() -> Vec<Vec<u8>> {
    let request = [(":method", "POST"), (":scheme", "https"), (":authority", HOST), (":path", "/")];
    let with_host = [&request[..], &[("host", HOST)]].concat();
    let grpc = [(":status", "200"), ("content-type", "application/grpc")];
    vec![
        message(&request, &[b"up"]),
        message(&with_host, &[]),
        message(&[(":status", "200"), ("a", KEY)], &[b"sk-wal", b"nut"]),
        message(&grpc, &[b"\0\0\0\0\x09sk-walnut"]),
    ]
}

/// The frames of one message with a trailer, on the first stream.
fn message(headers: &[(&str, &str)], pieces: &[&[u8]]) -> Vec<u8> {
    let mut frames = frame(HEADERS, END_HEADERS, 1, &header_block(headers));
    for piece in pieces {
        frames.extend(frame(DATA, 0, 1, piece));
    }
    frames.extend(frame(HEADERS, END_HEADERS | END_STREAM, 1, &header_block(&[("b", KEY)])));
    frames
}

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = u32::try_from(payload.len()).unwrap().to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// Writes each field as a plain literal of HPACK, which the fuzzer can change letter by letter.
fn header_block(fields: &[(&str, &str)]) -> Vec<u8> {
    let mut block = Vec::new();
    for (name, value) in fields {
        block.push(0);
        for text in [name, value] {
            block.push(text.len().try_into().unwrap());
            block.extend(text.bytes());
        }
    }
    block
}

fn check(frames: &[u8]) -> Outcome {
    let _timers = TIMERS.enter();
    let frames = [&frame(SETTINGS, 0, 0, &[]), frames].concat();
    let is_request = check_as_client(&frames) == Outcome::Accepted;
    let is_response = check_as_server(&frames) == Outcome::Accepted;
    Outcome::accepted_if(is_request || is_response)
}

/// Whatever a client sends, each request that reaches the server names the granted host alone.
fn check_as_client(frames: &[u8]) -> Outcome {
    let (client, client_side) = duplex(PIPE_BYTES);
    let (server, server_side) = duplex(PIPE_BYTES);
    let script = [PREFACE, frames].concat();
    let mut streams = Vec::new();
    let serve = async {
        let Ok(mut connection) = h2::server::handshake(server).await else { return };
        while let Some(Ok(stream)) = connection.accept().await {
            check_hosts(&stream.0);
            // Dropping a stream would reset it, and the rest of the request would go unread.
            streams.push(stream);
        }
    };
    run_until_stalled(async {
        let relay = relay(HttpVersion::Two, client_side, server_side);
        tokio::join!(relay, send_and_stay(client, &script), serve);
    });
    Outcome::accepted_if(!streams.is_empty())
}

fn check_hosts(request: &Request<RecvStream>) {
    let headers = request.headers().get_all("host").iter().map(|host| host.to_str().unwrap());
    let hosts: Vec<_> = headers.chain(request.uri().host()).collect();
    assert!(!hosts.is_empty(), "{request:?}");
    for host in hosts {
        let name = host.split(':').next().unwrap();
        assert!(name.strip_suffix('.').unwrap_or(name).eq_ignore_ascii_case(HOST), "{request:?}");
    }
}

/// Whatever a server answers, the client never gets the key.
fn check_as_server(frames: &[u8]) -> Outcome {
    let (client, client_side) = duplex(PIPE_BYTES);
    let (mut server, server_side) = duplex(PIPE_BYTES);
    let serve = async {
        if skip_to_request(&mut server).await.is_ok() {
            send_and_stay(server, frames).await;
        }
    };
    let mut response = Vec::new();
    run_until_stalled(async {
        let relay = relay(HttpVersion::Two, client_side, server_side);
        tokio::join!(relay, fetch(client, &mut response), serve);
    });
    assert!(!contains(&response, KEY.as_bytes()));
    Outcome::accepted_if(!response.is_empty())
}

/// A response that comes before its request breaks the connection.
async fn skip_to_request(server: &mut DuplexStream) -> std::io::Result<()> {
    server.read_exact(&mut [0; PREFACE.len()]).await?;
    loop {
        let mut head = [0; 9];
        server.read_exact(&mut head).await?;
        let length = u32::from_be_bytes([0, head[0], head[1], head[2]]);
        server.read_exact(&mut vec![0; length as usize]).await?;
        if head[3] == HEADERS {
            return Ok(());
        }
    }
}

/// An end that closed after its last frame would make the relay drop the open streams.
async fn send_and_stay(mut end: DuplexStream, script: &[u8]) {
    if end.write_all(script).await.is_ok() {
        while let Ok(1..) = end.read(&mut [0; 1024]).await {}
    }
}

/// Makes one request, and adds the response's headers, body and trailers to `response`.
async fn fetch(client: DuplexStream, response: &mut Vec<u8>) {
    let Ok((sender, connection)) = h2::client::handshake(client).await else { return };
    let exchange = async {
        let request = Request::get(format!("https://{HOST}/")).body(()).unwrap();
        let (answer, _) = sender.ready().await?.send_request(request, true)?;
        let (head, mut body) = answer.await?.into_parts();
        add_fields(&head.headers, response);
        while let Some(piece) = body.data().await {
            response.extend(piece?);
        }
        add_fields(&body.trailers().await?.unwrap_or_default(), response);
        Ok::<_, h2::Error>(())
    };
    // What arrived before an error counts too.
    let _ = tokio::join!(connection, exchange);
}

fn add_fields(fields: &HeaderMap, response: &mut Vec<u8>) {
    for (name, value) in fields {
        response.extend([b"\n", name.as_str().as_bytes(), b": ", value.as_bytes(), b"\n"].concat());
    }
}
