//! Conversations, byte for byte.

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use crate::http::fixture::{self, bearer};
use crate::http::head::MAX_HEAD_BYTES;
use crate::refused::Refused;

const GET: &[u8] = b"GET / HTTP/1.1\r\nHost: a.test\r\naccept-encoding: identity\r\n\r\n";
const UPGRADE: &[u8] =
    b"GET / HTTP/1.1\r\nHost: a.test\r\nUpgrade: websocket\r\naccept-encoding: identity\r\n\r\n";
const SWITCHED: &[u8] = b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n";
const CHUNKED: &[u8] = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
const ELSEWHERE: &[u8] = b"GET / HTTP/1.1\r\nHost: b.test\r\n\r\n";

async fn run(has_key: bool, test: impl AsyncFnOnce(DuplexStream, DuplexStream)) -> Vec<Refused> {
    let relay = async |exchange: &super::Exchange<'_>, mut client, mut server| {
        let _ = super::relay(exchange, &mut client, &mut server).await;
    };
    fixture::run(has_key, relay, test).await
}

async fn arrives_as(from: &mut DuplexStream, to: &mut DuplexStream, sent: &[u8], expected: &[u8]) {
    from.write_all(sent).await.unwrap();
    let mut arrived = vec![0; expected.len()];
    to.read_exact(&mut arrived).await.unwrap();
    assert_eq!(arrived.escape_ascii().to_string(), expected.escape_ascii().to_string());
}

async fn passes(from: &mut DuplexStream, to: &mut DuplexStream, sent: &[u8]) {
    arrives_as(from, to, sent, sent).await;
}

async fn rest_of(stream: &mut DuplexStream) -> String {
    let mut rest = Vec::new();
    stream.read_to_end(&mut rest).await.unwrap();
    String::from_utf8_lossy(&rest).into_owned()
}

#[tokio::test]
async fn interim_responses_trailers_and_a_half_close_pass() {
    for has_key in [false, true] {
        let reports = run(has_key, async |mut client, mut server| {
            let (client, server) = (&mut client, &mut server);
            let head =
                b"PUT / HTTP/1.1\r\nHost: a.test\r\nExpect: 100-continue\r\nTE: trailers\r\n\
                Transfer-Encoding: chunked\r\naccept-encoding: identity\r\n\r\n";
            passes(client, server, head).await;
            passes(server, client, b"HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n").await;
            passes(server, client, b"HTTP/1.1 100 Continue\r\n\r\n").await;
            passes(client, server, b"2\r\nup\r\n0\r\nX-Sum: 1\r\n\r\n").await;
            client.shutdown().await.unwrap();
            assert_eq!(rest_of(server).await, "");
            passes(server, client, CHUNKED).await;
            passes(server, client, b"4\r\ndown\r\n0\r\nX-Sum: 2\r\n\r\n").await;
        });
        assert_eq!(reports.await, []);
    }
}

#[tokio::test]
async fn a_request_that_arrives_byte_by_byte_is_read_the_same() {
    run(false, async |mut client, mut server| {
        let request = "PUT / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n\
            1\r\nx\r\n0\r\nA: b\r\n\r\n";
        for byte in request.repeat(2).bytes() {
            client.write_u8(byte).await.unwrap();
            tokio::task::yield_now().await;
        }
        client.shutdown().await.unwrap();
        assert_eq!(rest_of(&mut server).await, request.repeat(2));
    })
    .await;
}

#[tokio::test]
async fn a_refused_expectation_gets_no_continue_and_an_early_answer_ends_no_upload() {
    run(false, async |mut client, mut server| {
        let (client, server) = (&mut client, &mut server);
        let head =
            b"PUT / HTTP/1.1\r\nHost: a.test\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n";
        passes(client, server, head).await;
        passes(server, client, b"HTTP/1.1 413 No\r\nContent-Length: 0\r\n\r\n").await;
        passes(client, server, b"body").await;
        passes(client, server, b"HEAD / HTTP/1.1\r\nHost: a.test\r\n\r\n").await;
        passes(client, server, GET).await;
        passes(server, client, CHUNKED).await;
        passes(server, client, b"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n").await;
        passes(server, client, b"HTTP/1.1 408 Idle\r\n\r\nbye").await;
    })
    .await;
}

#[tokio::test]
async fn a_key_is_masked_in_every_part_of_a_response() {
    run(true, async |mut client, mut server| {
        let (client, server) = (&mut client, &mut server);
        let request = format!(
            "GET / HTTP/1.1\r\nHost: a.test\r\nA: {}\r\nTE: gzip, trailers\r\n\r\n",
            bearer()
        );
        let sent = b"GET / HTTP/1.1\r\nHost: a.test\r\nA: Bearer sk-walnut\r\nTE: trailers\r\n\
            accept-encoding: identity\r\n\r\n";
        arrives_as(client, server, request.as_bytes(), sent).await;
        let hints = b"HTTP/1.1 103 sk-walnut\r\nsk-walnut: sk-walnut\r\n\r\n";
        arrives_as(
            server,
            client,
            hints,
            b"HTTP/1.1 103 *********\r\n*********: *********\r\n\r\n",
        )
        .await;
        passes(server, client, CHUNKED).await;
        let body = b"3;sk-walnut\r\nyes\r\n0\r\nA: sk-walnut\r\n\r\n";
        arrives_as(server, client, body, b"2\r\nye\r\n1\r\ns\r\n0\r\nA: *********\r\n\r\n").await;
        passes(client, server, GET).await;
        passes(server, client, b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nyes").await;
    })
    .await;
}

#[tokio::test]
async fn a_body_of_unclear_length_never_reaches_the_server() {
    for (rest, is_clear) in [
        ("1.1\r\nContent-Length: 1\r\nContent-Length: 01", true),
        ("1.1\r\nTransfer-Encoding: Chunked", true),
        ("1.1\r\nContent-Length: 1\r\nContent-Length: 2", false),
        ("1.1\r\nContent-Length: +1", false),
        ("1.1\r\nContent-Length: 99999999999999999999", false),
        ("1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked", false),
        ("1.1\r\nTransfer-Encoding: chunked\r\nTransfer-Encoding: identity", false),
        ("1.1\r\nTransfer-Encoding: xchunked", false),
        ("1.0\r\nTransfer-Encoding: chunked", false),
        (&format!("1.1\r\nA: {}", "a".repeat(600_000)), false),
    ] {
        run(false, async |mut client, mut server| {
            let request = format!("POST / HTTP/{rest}\r\nHost: a.test\r\n\r\n");
            client.write_all(request.as_bytes()).await.unwrap();
            client.shutdown().await.unwrap();
            assert_eq!(rest_of(&mut server).await.starts_with("POST"), is_clear, "{rest:.80}");
            drop(server);
            assert_eq!(rest_of(&mut client).await.contains("400 Bad Request"), !is_clear);
        })
        .await;
    }
}

#[tokio::test]
async fn chunks_are_written_anew_and_a_bad_one_ends_the_connection() {
    for (chunks, expected) in [
        ("01;a=b\r\nx\r\n0\r\nHost: b.test\r\n\r\n", "1\r\nx\r\n0\r\n\r\n"),
        ("1\r\nxy\r\n0\r\n\r\n", "1\r\nx\r\n"),
        ("\r\n\r\n", ""),
        ("fffffffffffffffff\r\nx", ""),
    ] {
        run(false, async |mut client, mut server| {
            let head = b"PUT / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n";
            passes(&mut client, &mut server, head).await;
            client.write_all(chunks.as_bytes()).await.unwrap();
            client.shutdown().await.unwrap();
            assert_eq!(rest_of(&mut server).await, expected);
        })
        .await;
    }
}

#[tokio::test]
async fn bytes_pass_unchecked_only_after_a_websocket_was_asked_for_and_agreed() {
    let connect = b"CONNECT a.test:443 HTTP/1.1\r\nHost: a.test\r\n\r\n";
    for (request, response, arrives) in [
        (UPGRADE, SWITCHED, true),
        (UPGRADE, b"HTTP/1.1 204 No\r\n\r\n", false),
        (UPGRADE, b"HTTP/1.1 101 Switching\r\nUpgrade: WebSocket\r\n\r\n", true),
        (UPGRADE, b"HTTP/1.1 101 Switching\r\nUpgrade: h2c\r\n\r\n", false),
        (GET, SWITCHED, false),
        (connect, SWITCHED, false),
        (connect, b"HTTP/1.1 200 OK\r\n\r\n", false),
    ] {
        run(false, async |mut client, mut server| {
            arrives_as(&mut client, &mut server, &[request, ELSEWHERE].concat(), request).await;
            server.write_all(response).await.unwrap();
            client.shutdown().await.unwrap();
            assert_eq!(rest_of(&mut server).await.contains("b.test"), arrives);
        })
        .await;
    }
}

#[tokio::test]
async fn a_websocket_message_is_masked_across_frames_and_never_held_back() {
    run(true, async |mut client, mut server| {
        let (client, server) = (&mut client, &mut server);
        passes(client, server, UPGRADE).await;
        passes(server, client, SWITCHED).await;
        passes(server, client, b"\x81\x03yes").await;
        passes(client, server, b"\x81\x81abcde").await;
        // The key is cut between two reads, and then between two frames with a ping in between.
        arrives_as(server, client, b"\x81\x0a<sk-wal", b"\x81\x0a<").await;
        arrives_as(server, client, b"nut", b"*********").await;
        arrives_as(server, client, b"\x01\x07<sk-wal", b"\x01\x01<").await;
        passes(server, client, b"\x89\x03yes").await;
        arrives_as(server, client, b"\x80\x04nuts", b"\x80\x0a*********s").await;

        passes(server, client, &[&b"\x82\x7e\x01\0"[..], &[b's'; 256]].concat()).await;
        passes(server, client, &[&b"\x82\x7f\0\0\0\0\0\x02\0\0"[..], &[b's'; 1 << 17]].concat())
            .await;
        let long = [&b"\x02\x7f\0\0\0\0\0\x01\0\x01"[..], &[b'x'; 65537]].concat();
        let cut = [&b"\x02\x7f\0\0\0\0\0\x01\0\0"[..], &[b'x'; 65536], b"\0\x01x"].concat();
        arrives_as(server, client, &long, &cut).await;
    })
    .await;
}

#[tokio::test]
async fn a_frame_in_which_a_key_could_hide_ends_the_websocket() {
    for frame in [&b"\xc1\x01a"[..], b"\x81\x81abcde", b"\x09\x01a"] {
        let reports = run(true, async |mut client, mut server| {
            passes(&mut client, &mut server, UPGRADE).await;
            passes(&mut server, &mut client, SWITCHED).await;
            server.write_all(frame).await.unwrap();
            assert_eq!(rest_of(&mut client).await, "");
        });
        assert!(matches!(reports.await[..], [Refused::Unreachable { .. }]));
    }
}

#[tokio::test]
async fn a_line_break_after_a_body_is_not_taken_for_a_response() {
    run(false, async |mut client, mut server| {
        let (client, server) = (&mut client, &mut server);
        let response = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
        passes(client, server, GET).await;
        arrives_as(server, client, &[&response[..], b"\r\n"].concat(), response).await;
        passes(client, server, UPGRADE).await;
        passes(server, client, SWITCHED).await;
    })
    .await;
}

#[tokio::test]
async fn pipelined_requests_keep_their_responses_and_a_refusal_waits_its_turn() {
    run(false, async |mut client, mut server| {
        let pairs = super::MAX_PIPELINED / 2;
        let requests = [b"HEAD / HTTP/1.1\r\nHost: a.test\r\n\r\n", GET].concat().repeat(pairs);
        let head = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n";
        let responses = format!("{head}{head}ok").repeat(pairs);
        arrives_as(&mut client, &mut server, &[&requests, ELSEWHERE].concat(), &requests).await;
        passes(&mut server, &mut client, responses.as_bytes()).await;
        assert!(rest_of(&mut client).await.starts_with("HTTP/1.1 403 "));
        assert_eq!(rest_of(&mut server).await, "");
    })
    .await;
}

#[tokio::test]
async fn nothing_is_added_to_a_body_that_ends_with_the_connection() {
    run(false, async |mut client, mut server| {
        let response = "HTTP/1.0 200 OK\r\n\r\nall of it";
        arrives_as(&mut client, &mut server, &[GET, ELSEWHERE].concat(), GET).await;
        server.write_all(response.as_bytes()).await.unwrap();
        server.shutdown().await.unwrap();
        assert_eq!(rest_of(&mut client).await, response);
    })
    .await;
}

#[tokio::test]
async fn the_limit_on_a_head_is_the_same_however_the_head_is_cut() {
    for (length, is_within) in [(MAX_HEAD_BYTES, true), (MAX_HEAD_BYTES + 1, false)] {
        run(false, async |mut client, mut server| {
            let (start, end) = ("GET / HTTP/1.1\r\nHost: a.test\r\nA: ", "\r\n\r\n");
            let head = [start, &"a".repeat(length - start.len() - end.len()), end].concat();
            // The short request puts the long one out of step with the relay's reads.
            arrives_as(&mut client, &mut server, &[GET, head.as_bytes()].concat(), GET).await;
            passes(&mut server, &mut client, b"HTTP/1.1 204 Done\r\n\r\n").await;
            client.shutdown().await.unwrap();
            assert_eq!(rest_of(&mut server).await.len(), if is_within { length } else { 0 });
        })
        .await;
    }
}

#[tokio::test]
async fn a_bare_name_is_a_target_only_for_connect() {
    for (line, status) in [
        ("CONNECT a.test:443", 404),
        ("GET http://a.test/", 404),
        ("GET a.test", 400),
        ("GET a.test:443", 400),
    ] {
        run(false, async |mut client, mut server| {
            let request = format!("{line} HTTP/1.0\r\n\r\n");
            client.write_all(request.as_bytes()).await.unwrap();
            client.shutdown().await.unwrap();
            if server.read_exact(&mut vec![0; request.len()]).await.is_ok() {
                server.write_all(b"HTTP/1.1 404 No\r\n\r\n").await.unwrap();
            }
            drop(server);
            let response = rest_of(&mut client).await;
            assert!(response.starts_with(&format!("HTTP/1.1 {status} ")), "{line}: {response}");
        })
        .await;
    }
}

#[tokio::test]
async fn a_key_is_masked_where_a_body_only_claims_to_hold_messages() {
    run(true, async |mut client, mut server| {
        let (client, server) = (&mut client, &mut server);
        passes(client, server, GET).await;
        let head = b"HTTP/1.1 200 OK\r\nContent-Type: application/grpc\r\n\r\n";
        passes(server, client, head).await;
        arrives_as(server, client, b"\0sk-walnut", b"\0*********").await;
    })
    .await;
}

#[tokio::test]
async fn only_a_named_compression_is_refused() {
    for (coding, status) in [("", 200), ("Identity", 200), ("gzip", 502), (", gzip", 502)] {
        run(true, async |mut client, mut server| {
            passes(&mut client, &mut server, GET).await;
            let response = format!("HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\n\r\nbody");
            server.write_all(response.as_bytes()).await.unwrap();
            drop(server);
            let response = rest_of(&mut client).await;
            assert!(response.starts_with(&format!("HTTP/1.1 {status} ")), "{coding}: {response}");
        })
        .await;
    }
}
