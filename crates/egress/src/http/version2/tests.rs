//! A real HTTP/2 client and server, with the relay between them.

use hyper::StatusCode;
use hyper::http::request::Builder;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::*;
use crate::http::fixture::{self, KEY, bearer};
use crate::refused::Refused;

type Accepted = (Request<RecvStream>, SendResponse<Bytes>);

struct Ends {
    client: SendRequest<Bytes>,
    accepted: mpsc::UnboundedReceiver<Accepted>,
    server: JoinHandle<()>,
}

impl Ends {
    async fn send(&mut self, request: Builder) -> (ResponseFuture, SendStream<Bytes>) {
        poll_fn(|context| self.client.poll_ready(context)).await.unwrap();
        self.client.send_request(request.body(()).unwrap(), false).unwrap()
    }

    async fn accept(&mut self) -> Accepted {
        self.accepted.recv().await.unwrap()
    }
}

async fn run(test: impl AsyncFnOnce(Ends)) -> Vec<Refused> {
    let relay = async |exchange: &Exchange<'_>, mut client, mut server| {
        let _ = relay(exchange, &mut client, &mut server).await;
    };
    fixture::run(true, relay, async |client, server| {
        let (announce, accepted) = mpsc::unbounded_channel();
        let server = tokio::spawn(async move {
            let mut connection = h2::server::handshake(server).await.unwrap();
            while let Some(Ok(stream)) = connection.accept().await {
                announce.send(stream).unwrap();
            }
        });
        let (client, connection) = h2::client::handshake(client).await.unwrap();
        let connection = tokio::spawn(connection);
        test(Ends { client, accepted, server }).await;
        connection.abort();
    })
    .await
}

fn post() -> Builder {
    Request::post("https://a.test/")
}

fn response(status: u16, name: &str, value: &str) -> Response<()> {
    Response::builder().status(status).header(name, value).body(()).unwrap()
}

async fn read_all(body: &mut RecvStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some(data) = body.data().await {
        let data = data.unwrap();
        body.flow_control().release_capacity(data.len()).unwrap();
        bytes.extend(data);
    }
    bytes
}

#[tokio::test]
async fn a_call_gets_the_key_and_its_answers_stream_masked() {
    let reports = run(async |mut ends| {
        let request = post().header("authorization", bearer()).header("te", "trailers");
        let (mut answer, mut upload) =
            ends.send(request.header("grpc-accept-encoding", "gzip")).await;
        let (mut request, mut respond) = ends.accept().await;
        assert_eq!(request.headers()["authorization"], format!("Bearer {KEY}"));
        assert_eq!(request.headers()["grpc-accept-encoding"], "identity");
        assert_eq!(request.headers()["te"], "trailers");

        respond.send_informational(response(103, "link", KEY)).unwrap();
        let hints = poll_fn(|context| answer.poll_informational(context)).await;
        assert_eq!(hints.unwrap().unwrap().headers()["link"], "*********");
        let mut head = response(200, "content-type", "application/grpc");
        head.headers_mut().insert(KEY, KEY.parse().unwrap());
        let mut download = respond.send_response(head, false).unwrap();
        let mut answer = answer.await.unwrap();
        assert_eq!(answer.headers()["*********"], "*********");
        for (sent, expected) in [
            (&b"\0\0\0\0\x03yes"[..], &b"\0\0\0\0\x03yes"[..]),
            (b"\0\0\0\0\x09sk-wal", b"\0\0\0\0\x09"),
            (b"nut", b"*********"),
        ] {
            download.send_data(sent.into(), false).unwrap();
            assert_eq!(answer.body_mut().data().await.unwrap().unwrap(), expected);
        }

        // This is more than a window holds.
        upload.send_data(vec![b'x'; 3 << 20].into(), false).unwrap();
        upload.send_trailers(response(200, "sum", "1").headers().clone()).unwrap();
        assert_eq!(read_all(request.body_mut()).await.len(), 3 << 20);
        assert_eq!(request.body_mut().trailers().await.unwrap().unwrap()["sum"], "1");
        download.send_trailers(response(200, "grpc-message", KEY).headers().clone()).unwrap();
        let trailers = answer.body_mut().trailers().await.unwrap().unwrap();
        assert_eq!(trailers["grpc-message"], "*********");
    });
    assert_eq!(reports.await, []);
}

#[tokio::test]
async fn each_stream_must_name_the_bound_host() {
    let reports = run(async |mut ends| {
        for request in [Request::post("https://b.test/"), post().header("host", "b.test")] {
            let (answer, _upload) = ends.send(request).await;
            assert_eq!(answer.await.unwrap().status(), StatusCode::FORBIDDEN);
        }
        let _open = ends.send(Request::post("https://a.test/granted")).await;
        assert_eq!(ends.accept().await.0.uri().path(), "/granted");
    });
    assert!(matches!(reports.await[..], [Refused::OtherName { .. }, Refused::OtherName { .. }]));
}

#[tokio::test]
async fn nothing_compressed_reaches_the_client() {
    let reports = run(async |mut ends| {
        let (answer, _upload) = ends.send(post()).await;
        let (_request, mut respond) = ends.accept().await;
        let _body = respond.send_response(response(200, "content-encoding", "gzip"), false);
        assert_eq!(answer.await.unwrap().status(), StatusCode::BAD_GATEWAY);

        let (answer, _upload) = ends.send(post()).await;
        let (_request, mut respond) = ends.accept().await;
        let head = response(200, "content-type", "application/grpc+proto");
        let mut body = respond.send_response(head, false).unwrap();
        let mut answer = answer.await.unwrap();
        body.send_data(b"\x01\0\0\0\x01a"[..].into(), false).unwrap();
        assert!(answer.body_mut().data().await.unwrap().is_err());
    });
    assert!(matches!(
        reports.await[..],
        [Refused::Unreachable { .. }, Refused::Unreachable { .. }]
    ));
}

#[tokio::test]
async fn an_early_answer_arrives_whole() {
    run(async |mut ends| {
        for length in [0, 300_000] {
            let (answer, mut upload) = ends.send(post()).await;
            upload.send_data(vec![b'x'; 3 << 20].into(), false).unwrap();
            let (request, mut respond) = ends.accept().await;
            let mut body = respond.send_response(response(413, "a", "b"), length == 0).unwrap();
            if length > 0 {
                body.send_data(vec![b's'; length].into(), true).unwrap();
            }
            drop((request, respond, body));
            let mut answer = answer.await.unwrap();
            assert_eq!(answer.status(), StatusCode::PAYLOAD_TOO_LARGE);
            assert_eq!(read_all(answer.body_mut()).await.len(), length);
            let reason = poll_fn(|context| upload.poll_reset(context)).await;
            assert_eq!(reason.unwrap(), Reason::NO_ERROR);
        }
    })
    .await;
}

#[tokio::test]
async fn a_reset_and_a_lost_connection_are_passed_on_as_such() {
    run(async |mut ends| {
        let (_answer, mut upload) = ends.send(post()).await;
        let (_request, mut respond) = ends.accept().await;
        upload.send_reset(Reason::CANCEL);
        assert_eq!(poll_fn(|context| respond.poll_reset(context)).await.unwrap(), Reason::CANCEL);

        let (answer, _upload) = ends.send(post()).await;
        ends.accept().await.1.send_reset(Reason::ENHANCE_YOUR_CALM);
        assert_eq!(answer.await.unwrap_err().reason(), Some(Reason::ENHANCE_YOUR_CALM));

        let (answer, _upload) = ends.send(post()).await;
        let _open = ends.accept().await;
        ends.server.abort();
        assert!(answer.await.unwrap_err().is_io());
    })
    .await;
}

#[tokio::test]
async fn a_host_header_may_stand_in_for_the_authority() {
    run(async |mut ends| {
        // `h2` leaves `:authority` out only of a request that is marked as HTTP/1.1, as this one is.
        let request = |host| Request::post("/path?query").header("host", host);
        let (answer, _upload) = ends.send(request("b.test")).await;
        assert_eq!(answer.await.unwrap().status(), StatusCode::FORBIDDEN);

        let (answer, _upload) = ends.send(request("a.test")).await;
        tokio::select! {
            (request, _) = ends.accept() => assert_eq!(request.uri(), "https://a.test/path?query"),
            answer = answer => panic!("{answer:?}"),
        }
    })
    .await;
}

#[tokio::test]
async fn no_tunnel_is_opened() {
    let reports = run(async |mut ends| {
        let (answer, _upload) = ends.send(Request::connect("a.test:443")).await;
        let _open = ends.send(post()).await;
        assert_eq!(ends.accept().await.0.method(), "POST");
        assert_eq!(answer.await.unwrap().status(), StatusCode::BAD_REQUEST);
    });
    assert!(matches!(reports.await[..], [Refused::Unreachable { .. }]));
}

#[tokio::test]
async fn a_refusal_of_head_has_no_body() {
    run(async |mut ends| {
        for (method, has_body) in [("GET", true), ("HEAD", false)] {
            let request = Request::builder().method(method).uri("https://b.test/");
            let (answer, _upload) = ends.send(request).await;
            let mut answer = answer.await.unwrap();
            assert_eq!(answer.status(), StatusCode::FORBIDDEN);
            assert_eq!(!read_all(answer.body_mut()).await.is_empty(), has_body);
        }
    })
    .await;
}

#[tokio::test]
async fn a_request_has_no_more_headers_than_in_version_1() {
    run(async |mut ends| {
        let with_headers = |count: usize| {
            let mut request = Request::post(format!("https://a.test/{count}"));
            for index in 0..count {
                request = request.header(format!("x-{index}"), "");
            }
            request
        };
        let (answer, _upload) = ends.send(with_headers(MAX_HEADERS + 1)).await;
        let _open = ends.send(with_headers(MAX_HEADERS)).await;
        assert_eq!(ends.accept().await.0.uri().path(), format!("/{MAX_HEADERS}"));
        assert_eq!(answer.await.unwrap().status(), StatusCode::BAD_REQUEST);
    })
    .await;
}
