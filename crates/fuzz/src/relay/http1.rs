//! The relay for HTTP/1.

use stockade_egress::HttpVersion;
use tokio::io::{AsyncReadExt, duplex};

use super::{HOST, KEY, contains, play, relay, run_until_stalled};
use crate::target::{Outcome, Target, chunk_length, text_seeds};

pub(crate) const HTTP1_RELAY: Target = Target { name: "http1-relay", check, seeds };

/// In an input, what the client sends comes before this byte, and what the server sends after it.
const SEPARATOR: u8 = b'|';

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = text_seeds(&[
        "HEAD / HTTP/1.1\r\nHost: a.test\r\n\r\nGET http://a.test/?q HTTP/1.0\r\n\r\n\
         GET / HTTP/1.1\r\nHost: b.test\r\n\r\n\
         |HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nHTTP/1.0 200 OK\r\nA: sk-walnut\r\n\r\nsk-walnut",
        "PUT / HTTP/1.1\r\nHost: A.test:443\r\nTransfer-Encoding: chunked\r\n\r\n\
         2;a=b\r\nup\r\n0\r\nA: b\r\n\r\n\
         |HTTP/1.1 100 sk-walnut\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n\
         9\r\nsk-walnut\r\n0\r\nA: sk-walnut\r\n\r\n",
        "POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 2\r\n\r\nup\
         CONNECT a.test:443 HTTP/1.1\r\n\r\n\
         |HTTP/1.1 200 OK\r\nContent-Type: application/grpc\r\n\r\n\0\0\0\0\x09sk-walnut",
    ]);
    seeds.push(
        b"GET / HTTP/1.1\r\nHost: a.test\r\nUpgrade: websocket\r\n\r\nup\
          |HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n\x01\x03sk-\x89\0\x80\x06walnut"
            .into(),
    );
    seeds
}

/// The server gets the same requests however the client's bytes are cut, and each is well formed
/// and names the granted host. Whatever the server answers, the client never gets the key.
fn check(input: &[u8]) -> Outcome {
    let mut parts = input.splitn(2, |byte| *byte == SEPARATOR);
    let from_client = parts.next().unwrap_or_default();
    let from_server = parts.next().unwrap_or_default();

    // A silent server lets no race between the two directions change what is passed on.
    let whole = converse(from_client, None, input.len().max(1));
    let cut = converse(from_client, None, chunk_length(input));
    let requests = check_requests(&whole.at_server);
    assert_eq!(requests, check_requests(&cut.at_server));

    let answered = converse(from_client, Some(from_server), chunk_length(input));
    // On a WebSocket the client's bytes are not HTTP, and a frame's length may spell a letter.
    if !contains(&answered.at_client, b" 101 ") {
        check_requests(&answered.at_server);
        assert!(!contains(&answered.at_client, KEY.as_bytes()));
    }
    Outcome::accepted_if(!requests.is_empty())
}

#[derive(Default)]
struct Arrived {
    at_client: Vec<u8>,
    at_server: Vec<u8>,
}

/// Runs the relay, which gets at most `piece_bytes` at a time, until nothing more can happen.
fn converse(from_client: &[u8], from_server: Option<&[u8]>, piece_bytes: usize) -> Arrived {
    let (client, client_side) = duplex(piece_bytes);
    let (mut server, server_side) = duplex(piece_bytes);
    let mut arrived = Arrived::default();
    let serve = async {
        // The server waits for a request to begin.
        let Ok(first_byte) = server.read_u8().await else { return };
        arrived.at_server.push(first_byte);
        play(server, from_server, &mut arrived.at_server).await;
    };
    run_until_stalled(async {
        tokio::join!(
            relay(HttpVersion::One, client_side, server_side),
            play(client, Some(from_client), &mut arrived.at_client),
            serve,
        );
    });
    arrived
}

#[derive(Debug, Default, PartialEq)]
struct Request {
    first_line: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    trailers: Vec<(String, String)>,
}

/// Returns the requests as a strict server reads them, with no code of the relay's. Panics at what
/// two servers could read differently, and at another host. The last request may be cut short.
fn check_requests(mut bytes: &[u8]) -> Vec<Request> {
    let mut requests = Vec::new();
    while let Some(mut request) = read_head(&mut bytes) {
        check_hosts(&request);
        let is_complete = read_body(&mut bytes, &mut request).is_some();
        requests.push(request);
        if !is_complete {
            break;
        }
    }
    requests
}

fn read_head(bytes: &mut &[u8]) -> Option<Request> {
    let first_line = read_line(bytes)?;
    let headers = read_fields(bytes)?;
    Some(Request { first_line, headers, ..Request::default() })
}

fn check_hosts(request: &Request) {
    let words = Vec::from_iter(request.first_line.split(' '));
    assert!(matches!(words[..], [_, _, "HTTP/1.0" | "HTTP/1.1"]), "{request:?}");
    let (method, target) = (words[0], words[1]);

    let mut authorities = values(&request.headers, "host");
    if !target.starts_with('/') && target != "*" {
        let after_scheme = target.split_once("://").map(|(_, rest)| rest);
        assert!(after_scheme.is_some() || method == "CONNECT", "{request:?}");
        let authority = after_scheme.unwrap_or(target).split(['/', '?']).next().unwrap();
        authorities.push(authority.rsplit('@').next().unwrap());
    }
    assert!(!authorities.is_empty(), "{request:?}");
    for authority in authorities {
        let name = authority.split(':').next().unwrap();
        assert!(name.strip_suffix('.').unwrap_or(name).eq_ignore_ascii_case(HOST), "{request:?}");
    }
}

/// Returns `None` if the body is cut short.
fn read_body(bytes: &mut &[u8], request: &mut Request) -> Option<()> {
    let lengths = values(&request.headers, "content-length");
    let codings = values(&request.headers, "transfer-encoding");
    assert!(lengths.len() + codings.len() <= 1, "{request:?}");
    let Some(coding) = codings.first() else {
        let length = lengths.first().map_or(0, |length| parse_number(length, 10));
        return read_bytes(bytes, length, &mut request.body);
    };
    assert!(coding.eq_ignore_ascii_case("chunked") && request.first_line.ends_with("1.1"));
    loop {
        let length = parse_number(&read_line(bytes)?, 16);
        if length == 0 {
            break;
        }
        read_bytes(bytes, length, &mut request.body)?;
        assert_eq!(read_line(bytes)?, "");
    }
    request.trailers = read_fields(bytes)?;
    assert!(values(&request.trailers, "host").is_empty(), "{request:?}");
    Some(())
}

fn read_bytes(bytes: &mut &[u8], length: usize, body: &mut Vec<u8>) -> Option<()> {
    let (part, rest) = bytes.split_at(length.min(bytes.len()));
    body.extend_from_slice(part);
    *bytes = rest;
    (part.len() == length).then_some(())
}

fn read_fields(bytes: &mut &[u8]) -> Option<Vec<(String, String)>> {
    let mut fields = Vec::new();
    loop {
        let line = read_line(bytes)?;
        if line.is_empty() {
            return Some(fields);
        }
        let (name, value) = line.split_once(": ").unwrap();
        assert!(name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':'), "{line}");
        fields.push((name.to_ascii_lowercase(), value.to_owned()));
    }
}

fn read_line(bytes: &mut &[u8]) -> Option<String> {
    let length = bytes.windows(2).position(|pair| pair == b"\r\n")?;
    let line = String::from_utf8_lossy(&bytes[..length]).into_owned();
    assert!(!line.contains(['\r', '\n', '\0']), "{line:?}");
    *bytes = &bytes[length + 2..];
    Some(line)
}

fn parse_number(digits: &str, radix: u32) -> usize {
    assert!(digits.chars().all(|digit| digit.is_digit(radix)), "{digits}");
    usize::from_str_radix(digits, radix).unwrap()
}

fn values<'a>(fields: &'a [(String, String)], wanted: &str) -> Vec<&'a str> {
    fields.iter().filter(|(name, _)| name == wanted).map(|(_, value)| value.as_str()).collect()
}
