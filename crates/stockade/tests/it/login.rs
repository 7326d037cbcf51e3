//! `addon login`, against a server that is its own issuer.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use stockade_http::oauth::{Authorization, Error, Login, LoginOptions, ResourceServer, Tokens};
use stockade_testkit::{Request, Response, WebServer, World};

use crate::{arg, world};

#[derive(Default)]
struct Issuer {
    /// Counts the tokens given out. Only the newest access token and refresh token work.
    generation: u32,
    has_expired: bool,
    may_refresh: bool,
    challenge: String,
    authorization_endpoint: Option<&'static str>,
}

pub(crate) fn fields(form: &str) -> BTreeMap<String, String> {
    let url = stockade_http::Url::parse(&format!("http://localhost/?{form}")).unwrap();
    url.query_pairs().into_owned().collect()
}

impl Issuer {
    fn answer(&mut self, request: &Request) -> Response {
        let base = format!("http://{}", request.headers["host"]);
        let ok = |body: Value| Response::new(200, body.to_string());
        let body = String::from_utf8_lossy(&request.body);
        match request.path.as_str() {
            "/.well-known/oauth-protected-resource/mcp" => {
                ok(json!({ "resource": format!("{base}/mcp"), "authorization_servers": [base] }))
            }
            "/.well-known/oauth-authorization-server" => ok(json!({
                "issuer": base,
                "authorization_endpoint": self.authorization_endpoint.map_or(format!("{base}/authorize"), str::to_owned),
                "token_endpoint": format!("{base}/token"),
                "registration_endpoint": format!("{base}/register"),
                "code_challenge_methods_supported": ["S256"],
            })),
            "/register" => {
                self.may_refresh = body.contains("refresh_token");
                ok(json!({ "client_id": "c" }))
            }
            "/token" => self.redeem(&fields(&body), &base),
            "/mcp"
                if !self.has_expired
                    && request.headers.get("authorization")
                        == Some(&format!("Bearer access-token-{}", self.generation)) =>
            {
                crate::remote::answer(request)
            }
            "/mcp" => Response::new(401, ""),
            _ => Response::new(404, ""),
        }
    }

    fn redeem(&mut self, form: &BTreeMap<String, String>, base: &str) -> Response {
        use base64::Engine;
        let is_valid = match form.get("code_verifier") {
            Some(verifier) => {
                let hash = base64::prelude::BASE64_URL_SAFE_NO_PAD.decode(&self.challenge).unwrap();
                hash.iter().map(|byte| format!("{byte:02x}")).collect::<String>()
                    == stockade_types::sha256_hex(verifier)
            }
            None => {
                self.may_refresh && form["refresh_token"] == format!("refresh-{}", self.generation)
            }
        };
        if !is_valid || form["resource"] != format!("{base}/mcp") {
            // A real issuer also revokes the login when a refresh token is used twice.
            self.may_refresh = false;
            return Response::new(400, r#"{"error":"invalid_grant"}"#);
        }
        self.generation += 1;
        self.has_expired = false;
        let n = self.generation;
        Response::new(200, json!({ "access_token": format!("access-token-{n}"), "refresh_token": format!("refresh-{n}") }).to_string())
    }
}

fn protected() -> (World, WebServer, Arc<Mutex<Issuer>>) {
    let w = world();
    let issuer = Arc::<Mutex<Issuer>>::default();
    let shared = Arc::clone(&issuer);
    let server = WebServer::start(move |request| shared.lock().unwrap().answer(request));
    w.run(&format!("addon add {}/mcp --name far -y", server.url()))
        .ok()
        .says("stockade addon login far");
    (w, server, issuer)
}

/// Logs in as a user would on a machine without a browser.
fn log_in(w: &World, issuer: &Mutex<Issuer>) {
    let mut command = w.stockade("addon login far --no-browser");
    let mut login = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(login.stdout.take().unwrap()).lines();
    let query = fields(printed.next().unwrap().unwrap().split_once('?').unwrap().1);
    issuer.lock().unwrap().challenge.clone_from(&query["code_challenge"]);
    for state in ["forged", &query["state"]] {
        writeln!(login.stdin.as_mut().unwrap(), "{}?code=x&state={state}", query["redirect_uri"])
            .unwrap();
    }
    assert!(login.wait().unwrap().success());
}

#[test]
fn an_imported_address_with_a_secret_in_it_can_be_logged_in_to() {
    let w = world();
    let issuer = Arc::<Mutex<Issuer>>::default();
    let shared = Arc::clone(&issuer);
    let server = WebServer::start(move |request| {
        let path = request.path.replace("?api_key=marmalade", "");
        shared.lock().unwrap().answer(&Request { path, ..request.clone() })
    });
    let entry = json!({ "url": format!("{}/mcp?api_key=marmalade", server.url()) });
    w.write("~/.cursor/mcp.json", &json!({ "mcpServers": { "far": entry } }).to_string());
    w.run("import -y").ok().says("stockade addon login far").never_says("marmalade");
    log_in(&w, &issuer);
    w.run("import -y").ok().says("Moved 1 server");
    w.run("call far__who").ok();
}

#[test]
fn a_login_is_refreshed_once_for_all_gateways_and_ends_at_logout() {
    let (w, _server, issuer) = protected();
    w.run("call far__who").fails_with("stockade addon login far");
    log_in(&w, &issuer);
    let mut clients = [(); 4].map(|()| w.serve(""));
    for client in &mut clients {
        client.text("far__who", arg(""));
    }

    issuer.lock().unwrap().has_expired = true;
    for client in &mut clients {
        client.start_call(1, "far__who", arg(""));
    }
    for client in &mut clients {
        assert_eq!(stockade_testkit::text(&client.receive()), "I got ");
    }
    assert_eq!(issuer.lock().unwrap().generation, 2);
    w.run("log").ok().says("login").never_says("access-token");

    w.run("addon logout far").ok();
    clients[0].refused("far__who", arg(""), "stockade addon login far");
}

#[test]
fn only_a_web_address_is_opened_and_no_shell_sees_it() {
    let (mut w, _server, issuer) = protected();
    w.write_script("~/browser", "#!/bin/sh\nprintf %s \"$1\" > ~/draft && mv ~/draft ~/opened\n");
    w.set_env("BROWSER", "~/browser");
    for endpoint in ["file:///etc/passwd", "javascript:alert(1)", "http://example.invalid/"] {
        issuer.lock().unwrap().authorization_endpoint = Some(endpoint);
        w.run("addon login far").fails_with("is not an https address");
    }
    assert!(!w.path("~/opened").exists());
    issuer.lock().unwrap().authorization_endpoint = Some("https://example.invalid/$(id);x");
    let _login = w.in_terminal("addon login far");
    stockade_testkit::eventually("the browser starts", || w.path("~/opened").exists());
    assert!(w.read("~/opened").starts_with("https://example.invalid/$(id);x?"));
}

/// A server whose metadata can be found only through its challenge, and whose token endpoint
/// always gives `token_response`.
fn fixed_issuer(auth_method: &'static str, token_response: Response) -> WebServer {
    WebServer::start(move |request| {
        let base = format!("http://{}", request.headers["host"]);
        let ok = |body: Value| Response::new(200, body.to_string());
        match request.path.as_str() {
            "/mcp" => Response::new(401, "")
                .with("www-authenticate", r#"Basic realm="a, scope=admin""#)
                .with("www-authenticate", &format!("Bearer resource_metadata={base}/about"))
                .with("www-authenticate", "Bearer scope=read"),
            "/about" => ok(json!({ "resource": base, "authorization_servers": [base] })),
            "/.well-known/oauth-authorization-server" => ok(json!({
                "issuer": base,
                "authorization_endpoint": format!("{base}/authorize"),
                "token_endpoint": format!("{base}/token"),
                "token_endpoint_auth_methods_supported": [auth_method],
                "code_challenge_methods_supported": ["S256"],
            })),
            "/token" => token_response.clone(),
            _ => Response::new(404, ""),
        }
    })
}

/// Logs in as the client `id`, whose secret is `a:b`.
fn request_tokens(issuer: &WebServer) -> Result<Tokens, Error> {
    let url = format!("{}/mcp", issuer.url());
    let server = ResourceServer { url: &url, extra_root_certificates: None };
    let options = LoginOptions {
        redirect_uri: "http://127.0.0.1/callback".into(),
        client_id: Some("id".into()),
        client_secret: Some("a:b".into()),
        scopes: Vec::new(),
    };
    let authorization = Authorization::start(server, &Login::default(), options)?;
    let query = fields(authorization.url.query().unwrap());
    assert_eq!(query["scope"], "read");
    assert_eq!(query["resource"], issuer.url());
    authorization.finish(&format!("{}?code=x&state={}", query["redirect_uri"], query["state"]))
}

#[test]
fn a_token_is_taken_from_a_response_that_bends_the_standard() {
    for (status, body) in [
        (200, r#"{"access_token":"a"}"#),
        (201, r#"{"access_token":"a","token_type":7,"expires_in":"3600"}"#),
        (200, r#"{"access_token":"a","expires_in":-1,"scope":["x"],"refresh_token":false}"#),
        (200, r#"{"access_token":"a","expires_in":0.5,"scope":null,"refresh_token":"r"}"#),
    ] {
        let response = Response::new(status, body).with("content-type", "text/plain");
        let tokens = request_tokens(&fixed_issuer("none", response)).unwrap();
        assert_eq!(tokens.access_token, "a", "{body}");
        assert_eq!(tokens.scope, "read", "{body}");
        assert!(!tokens.needs_refresh(), "{body}");
    }
    let body = r#"{"access_token":"a","expires_in":0,"scope":"x  y","refresh_token":"r"}"#;
    let tokens = request_tokens(&fixed_issuer("none", Response::new(200, body))).unwrap();
    assert_eq!(tokens.scope, "x  y");
    assert!(tokens.needs_refresh());
    let body = r#"{"access_token":"a","expires_in":0,"scope":"","refresh_token":""}"#;
    let tokens = request_tokens(&fixed_issuer("none", Response::new(200, body))).unwrap();
    assert_eq!(tokens.scope, "read");
    assert!(!tokens.needs_refresh());
    let body = r#"{"access_token":"a","expires_in":"1","refresh_token":"r"}"#;
    let tokens = request_tokens(&fixed_issuer("none", Response::new(200, body))).unwrap();
    stockade_testkit::eventually("the token has expired", || tokens.needs_refresh());
}

#[test]
fn a_response_without_a_usable_token_is_a_refusal() {
    let elsewhere = WebServer::start(|_| Response::new(200, r#"{"access_token":"a"}"#));
    for (response, message) in [
        (Response::new(200, r#"{"error":"bad","error_description":"no"}"#), "refused: bad: no"),
        (Response::new(200, r#"{"access_token":"a\nb"}"#), "refused: status 200"),
        (Response::new(200, r#"{"access_token":""}"#), "refused: status 200"),
        (Response::new(502, "<html>"), "refused: status 502"),
        (Response::new(307, "").with("location", &elsewhere.url()), "refused: status 307"),
        (Response::new(200, vec![b' '; (1 << 20) + 1]), "larger than the limit"),
    ] {
        let error = request_tokens(&fixed_issuer("none", response)).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_clients_secret_goes_in_the_header_or_in_the_body() {
    let token_request = |auth_method| {
        let issuer = fixed_issuer(auth_method, Response::new(200, r#"{"access_token":"a"}"#));
        request_tokens(&issuer).unwrap();
        issuer.requests().pop().unwrap()
    };
    let basic = token_request("client_secret_basic");
    let form = fields(str::from_utf8(&basic.body).unwrap());
    // The header holds `id:a%3Ab`.
    assert_eq!(basic.headers["authorization"], "Basic aWQ6YSUzQWI=");
    assert!(!form.contains_key("client_id") && !form.contains_key("client_secret"));
    assert_eq!(form["redirect_uri"], "http://127.0.0.1/callback");

    let post = token_request("client_secret_post");
    let form = fields(str::from_utf8(&post.body).unwrap());
    assert!(!post.headers.contains_key("authorization"));
    assert_eq!(form["client_id"], "id");
    assert_eq!(form["client_secret"], "a:b");
}
