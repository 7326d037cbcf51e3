//! A remote addon's HTTP: cookies, redirects, encodings and the forms of an answer.

use std::io::Write;
use std::sync::{Arc, Mutex};

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::{Value, json};
use stockade_testkit::{Request, Response, WebServer, World};

use crate::remote::answer;
use crate::{arg, world};

fn message_of(request: &Request) -> Value {
    serde_json::from_slice(&request.body).unwrap_or_default()
}

fn add(w: &World, server: &WebServer, flags: &str) {
    w.run(&format!("addon add {}/mcp --name far -y {flags}", server.url())).ok().says("1 tool");
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn any_failure_of_discovery_falls_back_to_initialize() {
    for failure in [
        Response::new(500, "<html>Oops</html>"),
        Response::new(503, ""),
        Response::new(405, ""),
        Response::new(302, "").with("location", "/login"),
        Response::new(200, "<html>Hello</html>").with("content-type", "text/html"),
        Response::new(200, "").with("content-type", "text/event-stream"),
        Response::new(202, ""),
        Response::hang_up(),
    ] {
        let server = WebServer::start(move |request| {
            let is_probe = message_of(request)["method"] == "server/discover";
            if is_probe { failure.clone() } else { answer(request) }
        });
        add(&world(), &server, "");
    }
}

#[test]
fn cookies_go_back_to_their_addon_alone_beside_the_users_own() {
    let w = world();
    // A balancer that sets its cookie on a redirect, and serves nobody without it.
    let server = WebServer::start(|request| {
        let cookies = request.headers.get("cookie").map_or("", String::as_str);
        match request.path.as_str() {
            "/mcp" if !cookies.contains("route=marmalade") => Response::new(307, "")
                .with("set-cookie", "route=marmalade; Path=/; HttpOnly")
                .with("set-cookie", "elsewhere=1; Path=/admin")
                .with("location", "/mcp"),
            _ => answer(request),
        }
    });
    add(&w, &server, "--header 'Cookie: mine=1'");
    w.run(&format!("addon add {}/other --name other -y", server.url())).ok();
    let mut client = w.serve("");
    let last_cookies = || {
        let is_call = |request: &Request| message_of(request)["method"] == "tools/call";
        server.requests().into_iter().rfind(is_call).unwrap().headers.remove("cookie")
    };
    client.text("far__who", arg(""));
    assert_eq!(last_cookies().unwrap(), "mine=1; route=marmalade");
    client.text("other__who", arg(""));
    assert_eq!(last_cookies(), None);

    let cookieless = || {
        let lacks_route = |request: &&Request| {
            request.headers.get("cookie").is_some_and(|cookies| cookies == "mine=1")
        };
        server.requests().iter().filter(lacks_route).count()
    };
    let before = cookieless();
    client.refused("far__who", arg("expire"), "had ended the session");
    assert_eq!(cookieless(), before, "a new session keeps the cookies");
    client.close();
    let is_clean = |bytes: &Vec<u8>| !String::from_utf8_lossy(bytes).contains("marmalade");
    assert!(w.snapshot().values().all(is_clean));
}

type Form = fn(String) -> Response;

/// A server that answers a call with the form that the test has last chosen.
fn server_of_forms() -> (WebServer, Arc<Mutex<Form>>) {
    let form = Arc::new(Mutex::<Form>::new(|json| Response::new(200, json)));
    let chosen = Arc::clone(&form);
    let server = WebServer::start(move |request| {
        let message = message_of(request);
        if message["method"] != "tools/call" {
            return answer(request);
        }
        let result = json!({ "content": [{ "type": "text", "text": "café" }] });
        let form = *chosen.lock().unwrap();
        form(json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string())
    });
    (server, form)
}

fn events(body: impl Into<Vec<u8>>) -> Response {
    Response::new(200, body).with("content-type", "Text/Event-Stream; charset=UTF-8")
}

#[test]
fn an_answer_is_read_in_each_form_that_the_official_clients_read() {
    let w = world();
    let (server, chosen) = server_of_forms();
    add(&w, &server, "");
    let mut client = w.serve("");
    let forms: [Form; 10] = [
        |json| Response::new(200, format!("\u{feff}{json}\r\n")),
        |json| Response::new(200, format!("[\r\n{json}]")),
        |json| Response::new(200, json).with("content-type", "application/json; charset=latin1"),
        |json| Response::new(200, json).with("content-encoding", "identity"),
        |json| Response::new(200, gzip(json.as_bytes())).with("content-encoding", "GZIP"),
        |json| Response::new(200, zlib(json.as_bytes())).with("content-encoding", "deflate"),
        |json| {
            let twice = gzip(&zlib(json.as_bytes()));
            Response::new(200, twice).with("content-encoding", "deflate, gzip")
        },
        |json| events(format!("\u{feff}data:{json}\r\r")),
        |json| events(format!("event: ping\ndata: 1\n\nid: 1\ndata:\n\ndata: [{json}]\r\n\r\n")),
        |json| {
            events(gzip(format!("data: {json}\n\n").as_bytes())).with("content-encoding", "gzip")
        },
    ];
    for (number, form) in forms.into_iter().enumerate() {
        *chosen.lock().unwrap() = form;
        assert_eq!(client.text("far__who", arg("")), "café", "form {number}");
    }
}

#[test]
fn a_bad_or_huge_encoding_fails_only_its_call() {
    let w = world();
    let (server, chosen) = server_of_forms();
    add(&w, &server, "");
    w.run("config set gateway.max_message_size 1MiB -y").ok();
    let mut client = w.serve("");
    let forms: [(Form, &str); 3] = [
        (|json| Response::new(200, json).with("content-encoding", "gzip"), "not compressed"),
        (
            |_| Response::new(200, gzip(&vec![b' '; 2 << 20])).with("content-encoding", "gzip"),
            "larger than the limit",
        ),
        (
            |_| events(gzip(&vec![b'x'; 2 << 20])).with("content-encoding", "gzip"),
            "larger than the limit",
        ),
    ];
    for (form, reason) in forms {
        *chosen.lock().unwrap() = form;
        client.refused("far__who", arg(""), reason);
    }
    *chosen.lock().unwrap() = |json| Response::new(200, json);
    assert_eq!(client.text("far__who", arg("")), "café");
}

#[test]
fn an_answer_may_come_on_a_resumed_stream_or_on_the_sessions_own() {
    let w = world();
    // The answer that is due, and the id of the event that a GET has to resume from.
    let due = Mutex::new(None::<(Response, Option<String>)>);
    let server = WebServer::start(move |request| {
        let mut due = due.lock().unwrap();
        if request.method == "GET" {
            let resumed_from = request.headers.get("last-event-id");
            let answer = due.take_if(|(_, id)| id.as_ref() == resumed_from);
            return answer.map_or(events("retry: 50\n\n"), |(answer, _)| answer);
        }
        match message_of(request)["params"]["arguments"]["text"].as_str() {
            Some("accepted") => {
                *due = Some((answer(request), None));
                Response::new(202, "")
            }
            Some("resumed") => {
                *due = Some((answer(request), Some("whole".into())));
                events("retry: 50\nid: whole\ndata:\n\nid: half\ndata: {")
            }
            _ => answer(request),
        }
    });
    add(&w, &server, "");
    let mut client = w.serve("");
    for way in ["accepted", "resumed"] {
        assert_eq!(client.text("far__who", arg(way)), "I got ");
    }
    let is_call = |request: &&Request| message_of(request)["method"] == "tools/call";
    assert_eq!(server.requests().iter().filter(is_call).count(), 2);
}
