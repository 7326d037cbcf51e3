//! One server for all that Stockade reaches over HTTP.
//!
//! `/open/mcp` is a remote addon. `/mcp` is one that wants an OAuth login, for which this server is
//! also the issuer. `/v0.1/servers` is an MCP Registry. Any other path is a file in `~/site`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use stockade_testkit::{Request, Response, WebServer, World};

pub(crate) const FIRST_ACCESS_TOKEN: &str = "made-up-access-1";
pub(crate) const SECOND_ACCESS_TOKEN: &str = "made-up-access-2";
pub(crate) const REFRESH_TOKEN: &str = "made-up-refresh-1";
pub(crate) const CLIENT_ID: &str = "made-up-client";

pub(crate) struct Web {
    server: WebServer,
    first_token_has_expired: Arc<AtomicBool>,
}

impl Web {
    pub(crate) fn start(w: &World) -> Self {
        let site = w.mkdir("~/site");
        let first_token_has_expired = Arc::new(AtomicBool::new(false));
        let has_expired = Arc::clone(&first_token_has_expired);
        let server = WebServer::start(move |request| {
            answer(request, &site, has_expired.load(Ordering::SeqCst))
        });
        Self { server, first_token_has_expired }
    }

    pub(crate) fn url(&self) -> String {
        self.server.url()
    }

    pub(crate) fn expire_first_token(&self) {
        self.first_token_has_expired.store(true, Ordering::SeqCst);
    }

    #[track_caller]
    pub(crate) fn last_post_to(&self, path: &str) -> Request {
        let is_wanted = |request: &Request| request.method == "POST" && request.path == path;
        let last = self.server.requests().into_iter().rfind(is_wanted);
        last.unwrap_or_else(|| panic!("nothing was posted to {path}"))
    }
}

/// Runs `addon login`, and pastes back the address that a browser would have ended up at.
pub(crate) fn log_in(w: &World, addon: &str) {
    let mut command = w.stockade(&format!("addon login {addon} --no-browser"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut login = command.spawn().unwrap();
    let mut printed = BufReader::new(login.stdout.take().unwrap());
    let mut address = String::new();
    printed.read_line(&mut address).unwrap();

    let (_, query) = address.trim().split_once('?').unwrap();
    let callback = form_field(query, "redirect_uri").unwrap();
    let state = form_field(query, "state").unwrap();
    writeln!(login.stdin.as_mut().unwrap(), "{callback}?code=made-up&state={state}").unwrap();
    assert!(login.wait().unwrap().success(), "could not log in to {addon}");
}

/// Decodes only the characters that a plain address has.
pub(crate) fn form_field(form: &str, name: &str) -> Option<String> {
    let prefix = format!("{name}=");
    let value = form.split('&').find_map(|field| field.strip_prefix(&prefix))?;
    Some(value.replace("%3A", ":").replace("%2F", "/"))
}

fn answer(request: &Request, site: &Path, first_token_has_expired: bool) -> Response {
    let base = format!("http://{}", request.headers["host"]);
    match request.path.split('?').next().unwrap() {
        "/open/mcp" => crate::remote::answer(request),
        "/mcp" => {
            let token =
                if first_token_has_expired { SECOND_ACCESS_TOKEN } else { FIRST_ACCESS_TOKEN };
            if request.headers.get("authorization") == Some(&format!("Bearer {token}")) {
                crate::remote::answer(request)
            } else {
                Response::new(401, "")
            }
        }
        "/.well-known/oauth-protected-resource/mcp" => {
            ok(&json!({ "resource": format!("{base}/mcp"), "authorization_servers": [base] }))
        }
        "/.well-known/oauth-authorization-server" => ok(&json!({
            "issuer": base,
            "authorization_endpoint": format!("{base}/authorize"),
            "token_endpoint": format!("{base}/token"),
            "registration_endpoint": format!("{base}/register"),
            "code_challenge_methods_supported": ["S256"],
        })),
        "/register" => ok(&json!({ "client_id": CLIENT_ID })),
        "/token" => issue_token(&String::from_utf8_lossy(&request.body)),
        "/v0.1/servers" => ok(&json!({ "servers": [registry_entry()] })),
        path if path.starts_with("/v0.1/servers/") => ok(&registry_entry()),
        path => match fs::read(site.join(&path[1..])) {
            Ok(content) => Response::new(200, content),
            Err(_) => Response::new(404, ""),
        },
    }
}

fn issue_token(form: &str) -> Response {
    match form_field(form, "refresh_token").as_deref() {
        None => ok(&json!({ "access_token": FIRST_ACCESS_TOKEN, "refresh_token": REFRESH_TOKEN })),
        Some(REFRESH_TOKEN) => ok(&json!({ "access_token": SECOND_ACCESS_TOKEN })),
        Some(_) => Response::new(400, r#"{"error":"invalid_grant"}"#),
    }
}

fn registry_entry() -> Value {
    let package = json!({
        "registryType": "npm",
        "identifier": "demo",
        "version": "1.0.0",
        "transport": { "type": "stdio" },
        "environmentVariables": [{ "name": "REGION", "isRequired": true }],
    });
    json!({
        "server": {
            "name": "org.example/demo",
            "description": "A demo",
            "version": "1.0.0",
            "packages": [package],
        },
        "_meta": { "io.modelcontextprotocol.registry/official": { "status": "active" } },
    })
}

fn ok(body: &Value) -> Response {
    Response::new(200, body.to_string())
}
