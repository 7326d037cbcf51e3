//! A remote addon's login in a real keyring, on a private D-Bus.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use stockade_testkit::{Request, Response, User, WebServer, World, stop, text};

use super::keyring::{start_bus, start_keyring};
use super::kit::{Kit, Python};
use crate::system::{repository, require};

const LOGIN_FILE: &str = "~/.local/share/stockade/addons/logins/far.json";
const LOGIN_OF_0_1_0: &str = "crates/stockade/tests/it/release/0.1.0/state/home/.local/share/stockade/addons/logins/oauth.json";

/// A server that is its own issuer. Only its newest tokens work.
#[derive(Default)]
struct Issuer {
    generation: AtomicU32,
    has_expired: AtomicBool,
}

impl Issuer {
    fn answer(&self, request: &Request) -> Response {
        let generation = self.generation.load(Ordering::SeqCst);
        let body = String::from_utf8_lossy(&request.body);
        let may_redeem =
            body.contains("code=") || body.contains(&format!("made-up-refresh-{generation}"));
        let is_logged_in = !self.has_expired.load(Ordering::SeqCst)
            && request.headers.get("authorization")
                == Some(&format!("Bearer made-up-access-{generation}"));
        match request.path.as_str() {
            "/register" => Response::new(201, r#"{"client_id":"c","client_secret":"made-up-key"}"#),
            "/token" if may_redeem => {
                let next = self.generation.fetch_add(1, Ordering::SeqCst) + 1;
                self.has_expired.store(false, Ordering::SeqCst);
                let tokens = json!({
                    "access_token": format!("made-up-access-{next}"),
                    "refresh_token": format!("made-up-refresh-{next}"),
                });
                Response::new(200, tokens.to_string())
            }
            "/token" => Response::new(400, r#"{"error":"invalid_grant"}"#),
            "/mcp" if is_logged_in => serve(&serde_json::from_str(&body).unwrap_or_default()),
            "/mcp" => Response::new(401, ""),
            _ => Response::new(404, ""),
        }
    }
}

fn serve(message: &Value) -> Response {
    let result = match message["method"].as_str() {
        Some("initialize") => {
            json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} } })
        }
        Some("tools/list") => json!({ "tools": [{ "name": "who" }] }),
        Some("tools/call") => json!({ "content": [{ "type": "text", "text": "you" }] }),
        _ => return Response::new(405, ""),
    };
    Response::new(
        200,
        json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string(),
    )
}

pub(super) fn check(kit: &Kit) {
    require("dbus", &["dbus-daemon", "--version"]);
    require("gnome-keyring", &["gnome-keyring-daemon", "--version"]);
    let mut w = kit.world(User::Current, Python::Pip);
    w.set_env("XDG_RUNTIME_DIR", w.mkdir("~/run").to_str().unwrap());
    let issuer = Arc::new(Issuer { generation: 1.into(), ..Issuer::default() });
    let shared = Arc::clone(&issuer);
    let server = WebServer::start(move |request| shared.answer(request));
    w.run(&format!("addon add {}/mcp --name far -y", server.url())).ok();

    // A login of 0.1.0 works from its file, and moves once there is a keyring.
    let old_login = std::fs::read_to_string(repository().join(LOGIN_OF_0_1_0)).unwrap();
    w.write(LOGIN_FILE, &old_login.replace("http://127.0.0.1:46469", &server.url()));
    w.run("call far__who").ok();
    assert!(has_token_in_a_file(&w));
    let _bus = start_bus(&w);
    let keyring = start_keyring(&w);
    w.run("call far__who").ok();
    assert!(!has_token_in_a_file(&w));
    assert_eq!(logins_in_keyring(&w), 1);

    let mut clients = [(); 3].map(|()| w.serve(""));
    for client in &mut clients {
        client.text("far__who", json!({}));
    }
    issuer.has_expired.store(true, Ordering::SeqCst);
    for client in &mut clients {
        client.start_call(100, "far__who", json!({}));
    }
    for client in &mut clients {
        assert_eq!(text(&client.receive()), "you");
    }
    assert_eq!(issuer.generation.load(Ordering::SeqCst), 2, "the gateways share one refresh");
    assert!(!has_token_in_a_file(&w));
    assert_eq!(logins_in_keyring(&w), 1);

    w.run("addon logout far").ok();
    assert_eq!(logins_in_keyring(&w), 0);
    clients[0].refused("far__who", json!({}), "stockade addon login far");

    assert!(log_in(&w, "--file").contains("the private file"));
    w.run("call far__who").ok();
    assert!(has_token_in_a_file(&w));
    assert!(log_in(&w, "").contains("the system's keyring"));
    assert!(!has_token_in_a_file(&w));
    w.run("addon remove far -y").ok();
    assert_eq!(logins_in_keyring(&w), 0);

    // A running gateway does not ask the keyring again.
    w.run(&format!("addon add {}/mcp --name far -y", server.url())).ok();
    log_in(&w, "");
    let mut client = w.serve("");
    client.text("far__who", json!({}));
    stop(keyring.0.id());
    client.text("far__who", json!({}));
    // One that has to ask answers its client meanwhile.
    let mut waiting = w.serve("");
    waiting.start_call(100, "far__who", json!({}));
    std::thread::sleep(Duration::from_millis(300));
    waiting.request("ping", json!({}));
    drop(keyring);
    assert!(text(&waiting.receive()).contains("keyring"));
    client.text("far__who", json!({}));
    w.run("call far__who").fails_with("stockade addon login far --file");
    w.run("addon logout far").ok().says("stay in the keyring");
    client.refused("far__who", json!({}), "stockade addon login far");
}

/// Returns what the user was told.
fn log_in(w: &World, flags: &str) -> String {
    let mut command = w.stockade(&format!("addon login far --no-browser {flags}"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut login = command.spawn().unwrap();
    let mut printed = BufReader::new(login.stdout.take().unwrap()).lines();
    let page = printed.next().unwrap().unwrap();
    let state = page.split('&').find(|field| field.starts_with("state=")).unwrap();
    writeln!(login.stdin.as_mut().unwrap(), "http://127.0.0.1/callback?code=x&{state}").unwrap();
    let output = login.wait_with_output().unwrap();
    let told = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{told}");
    told
}

fn has_token_in_a_file(w: &World) -> bool {
    w.snapshot().values().any(|bytes| String::from_utf8_lossy(bytes).contains("made-up-"))
}

/// The keyring's other item is the secret with which it was started.
fn logins_in_keyring(w: &World) -> usize {
    entries_in_keyring(w) - 1
}

pub(super) fn entries_in_keyring(w: &World) -> usize {
    let mut search = w.command("dbus-send");
    search.args(["--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets"]);
    search.args([
        "org.freedesktop.Secret.Service.SearchItems",
        "dict:string:string:application,stockade",
    ]);
    w.finish("dbus-send", &mut search).ok().stdout.matches("object path").count()
}
