//! `addon login` with issuers that differ in what they publish and in what they accept.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::{Value, json};
use stockade_http::Url;
use stockade_testkit::{Request, Response, WebServer, World};

use crate::login::fields;
use crate::{arg, world};

const TOKENS: &str = r#"{"access_token":"first","refresh_token":"r"}"#;

/// A server that takes the token `first`, and is its own issuer. `metadata` adds to what the issuer
/// publishes, and `special` answers in place of the usual.
fn issuer(
    metadata: Value,
    special: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
) -> (World, WebServer) {
    let server = WebServer::start(move |request| {
        let base = format!("http://{}", request.headers["host"]);
        let has_token = request.headers.get("authorization").is_some_and(|t| t == "Bearer first");
        special(request).unwrap_or_else(|| match request.path.as_str() {
            "/.well-known/oauth-authorization-server" => {
                let mut all = json!({
                    "issuer": base,
                    "authorization_endpoint": format!("{base}/authorize"),
                    "token_endpoint": format!("{base}/token"),
                    "registration_endpoint": format!("{base}/register"),
                    "code_challenge_methods_supported": ["S256"],
                });
                all.as_object_mut().unwrap().extend(metadata.as_object().unwrap().clone());
                Response::new(200, all.to_string())
            }
            "/register" => Response::new(201, r#"{"client_id":"c"}"#),
            "/token" => Response::new(200, TOKENS),
            "/mcp" if has_token => crate::remote::answer(request),
            "/mcp" => Response::new(401, ""),
            _ => Response::new(404, ""),
        })
    });
    let mut w = world();
    w.set_env("SECRET", "a+b");
    w.run(&format!("addon add {}/mcp --name far -y", server.url())).ok();
    (w, server)
}

/// Logs in as a browser would. Returns the query of the login page, and what the user was told.
fn log_in(w: &World, flags: &str) -> (BTreeMap<String, String>, String) {
    let mut command = w.stockade(&format!("addon login far --no-browser {flags}"));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut login = command.spawn().unwrap();
    let mut page = String::new();
    let mut printed = BufReader::new(login.stdout.take().unwrap());
    printed.read_line(&mut page).unwrap();
    let query = fields(page.trim().split_once('?').unwrap().1);

    let back = Url::parse(&query["redirect_uri"]).unwrap();
    let mut browser = TcpStream::connect(&*back.socket_addrs(|| None).unwrap()).unwrap();
    write!(browser, "GET {}?code=x&state={} HTTP/1.1\r\n\r\n", back.path(), query["state"])
        .unwrap();
    browser.read_to_end(&mut Vec::new()).unwrap();
    let told = io::read_to_string(login.stderr.take().unwrap()).unwrap();
    assert!(login.wait().unwrap().success(), "{told}");
    (query, told)
}

fn token_requests(server: &WebServer) -> Vec<Request> {
    server.requests().into_iter().filter(|request| request.path == "/token").collect()
}

fn form_of(request: &Request) -> BTreeMap<String, String> {
    fields(str::from_utf8(&request.body).unwrap())
}

#[test]
fn a_client_returns_to_the_address_that_it_is_registered_for() {
    let (w, server) = issuer(json!({}), |_| None);
    let mut hosts = vec!["localhost", "127.0.0.1"];
    if TcpListener::bind("[::1]:0").is_ok() {
        hosts.push("[::1]");
    }
    for host in hosts {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let uri = format!("http://{host}:{port}/oauth/done");
        let (query, _) = log_in(&w, &format!("--client-id mine --redirect-uri '{uri}'"));
        assert_eq!(query["redirect_uri"], uri);
        assert_eq!(form_of(&token_requests(&server).pop().unwrap())["redirect_uri"], uri);
    }
    w.run("call far__who").ok();
    w.run("addon login far --redirect-uri http://a.test/callback").fails_with("on this machine");
}

#[test]
fn an_issuer_that_registers_only_localhost_gets_that() {
    let (w, _server) = issuer(json!({}), |request| {
        let has_number = String::from_utf8_lossy(&request.body).contains("127.0.0.1");
        (request.path == "/register" && has_number)
            .then(|| Response::new(400, r#"{"error":"invalid_redirect_uri"}"#))
    });
    assert!(log_in(&w, "").0["redirect_uri"].starts_with("http://localhost:"));
}

#[test]
fn a_client_authenticates_in_one_way_as_the_official_clients_choose_it() {
    let (basic, post, none) = ("client_secret_basic", "client_secret_post", "none");
    for (supported, registered, expected) in [
        (json!(null), json!(null), basic),
        (json!(null), json!(post), post),
        (json!([post, basic]), json!(null), basic),
        (json!([post, basic]), json!(post), post),
        (json!([post, none]), json!(basic), post),
        (json!([none, basic]), json!(none), none),
        (json!([none]), json!(null), none),
        (json!(["private_key_jwt"]), json!(null), post),
    ] {
        let client = json!({ "client_id": "c", "client_secret": "s", "token_endpoint_auth_method": registered });
        let expiring = r#"{"access_token":"first","refresh_token":"r","expires_in":0}"#;
        let metadata = json!({ "token_endpoint_auth_methods_supported": supported });
        let (w, server) = issuer(metadata, move |request| match request.path.as_str() {
            "/register" => Some(Response::new(201, client.to_string())),
            "/token" if form_of(request).contains_key("code") => Some(Response::new(200, expiring)),
            _ => None,
        });
        log_in(&w, "");
        w.run("call far__who").ok();
        let requests = token_requests(&server);
        assert_eq!(requests.len(), 2, "an exchange and a refresh");
        for request in requests {
            let form = form_of(&request);
            assert_eq!(request.headers.contains_key("authorization"), expected == basic);
            assert_eq!(form.contains_key("client_id"), expected != basic, "{supported}");
            assert_eq!(form.contains_key("client_secret"), expected == post, "{supported}");
        }
    }
}

#[test]
fn an_issuer_that_does_not_decode_a_basic_header_gets_it_unencoded() {
    let (w, _server) = issuer(json!({}), |request| {
        // The header holds `id:a+b`.
        (request.path == "/token" && request.headers["authorization"] != "Basic aWQ6YSti")
            .then(|| Response::new(401, r#"{"error":"invalid_client"}"#))
    });
    log_in(&w, "--client-id id --client-secret-env SECRET");
}

#[test]
fn a_server_without_metadata_has_the_default_endpoints() {
    let catch_all = |request: &Request| {
        request.path.starts_with("/.well-known").then(|| Response::new(200, r#"{"ok":true}"#))
    };
    let (w, _server) = issuer(json!({}), catch_all);
    let (_, told) = log_in(&w, "");
    assert!(told.contains("logins/far.json, since no keyring is running"), "{told}");
    w.run("call far__who").ok();

    let (w, _server) =
        issuer(json!({}), |request| (request.path != "/mcp").then(|| Response::new(404, "")));
    w.run("addon login far").fails_with("publishes no OAuth metadata");
}

#[test]
fn an_issuer_that_is_another_or_lacks_pkce_is_refused() {
    let (w, _server) = issuer(json!({ "issuer": "https://a.test" }), |_| None);
    w.run("addon login far").fails_with("another issuer");
    let (w, _server) = issuer(json!({ "code_challenge_methods_supported": ["plain"] }), |_| None);
    w.run("addon login far").fails_with("does not offer PKCE");
}

#[test]
fn offline_access_is_asked_for_with_consent() {
    let (w, _server) = issuer(json!({ "scopes_supported": ["offline_access"] }), |_| None);
    assert!(!log_in(&w, "").0.contains_key("prompt"));
    let (query, _) = log_in(&w, "--scope read");
    assert_eq!((&*query["scope"], &*query["prompt"]), ("offline_access read", "consent"));
}

#[test]
fn a_dead_refresh_token_is_sent_once_and_an_outage_costs_no_login() {
    for (status, error, message, refreshes) in [
        (400, "invalid_grant", "stockade addon login far", 1),
        (401, "invalid_client", "stockade addon login far", 1),
        (503, "", "could not be refreshed", 2),
        (400, "temporarily_unavailable", "could not be refreshed", 2),
    ] {
        let (w, server) = issuer(json!({}), move |request| {
            let body = String::from_utf8_lossy(&request.body);
            if body.contains("refresh_token=") {
                return Some(Response::new(status, json!({ "error": error }).to_string()));
            }
            body.contains("tools/call").then(|| Response::new(401, ""))
        });
        log_in(&w, "");
        let mut client = w.serve("");
        client.refused("far__who", arg(""), message);
        client.refused("far__who", arg(""), message);
        assert_eq!(token_requests(&server).len(), 1 + refreshes, "{error}");
    }
}

#[test]
fn a_legacy_client_hears_that_a_modern_server_wants_a_login() {
    let (w, _server) = issuer(json!({}), |request| {
        let refusal = r#"{"id":1,"error":{"code":-32020,"message":"a header is missing"}}"#;
        (!request.headers.contains_key("mcp-protocol-version")).then(|| Response::new(400, refusal))
    });
    w.serve("").refused("far__who", arg(""), "stockade addon login far");
}

#[test]
fn a_token_is_masked_in_the_session_that_refreshed_it() {
    let (w, _server) = issuer(json!({}), |request| {
        let body = String::from_utf8_lossy(&request.body);
        if body.contains("refresh_token=") {
            return Some(Response::new(200, r#"{"access_token":"the-second"}"#));
        }
        if !body.contains("tools/call") {
            return None;
        }
        if request.headers["authorization"] == "Bearer first" {
            return Some(Response::new(401, ""));
        }
        let id = serde_json::from_str::<Value>(&body).unwrap()["id"].take();
        let error = json!({ "code": 7, "message": "I know the-second" });
        Some(Response::new(200, json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string()))
    });
    log_in(&w, "");
    w.serve("").refused("far__who", arg(""), "I know [REDACTED");
}
