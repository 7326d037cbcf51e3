//! A well-behaved MCP server with every feature, in either era. It shares no code with Stockade.
//!
//! - `--modern`: speak 2026-07-28 alone. Otherwise `--revision=DATE`, or 2025-11-25.
//! - `--probe=exit`, `--probe=silence`: how a legacy one takes `server/discover`.
//! - `--offer=FILE`: further `tools`, `prompts` and `instructions`, read whenever they are asked for.

#![allow(clippy::unwrap_used, reason = "test code")]

mod content;
mod questions;
mod tools;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::{env, fs, process, thread};

use serde_json::{Value, json};

const MODERN: &str = "2026-07-28";
const META: &str = "io.modelcontextprotocol/";

/// A result, or an error.
type Outcome = Result<Value, Value>;

static HELLO: Mutex<Option<Value>> = Mutex::new(None);
static LISTENS: Mutex<Vec<Value>> = Mutex::new(Vec::new());
static SUBSCRIBED: Mutex<Vec<Value>> = Mutex::new(Vec::new());
static CANCELLED: AtomicU64 = AtomicU64::new(0);
static ASKED: Mutex<BTreeMap<String, Sender<Value>>> = Mutex::new(BTreeMap::new());

fn main() {
    for line in io::stdin().lines().map_while(Result::ok) {
        let message: Value = serde_json::from_str(&line).unwrap();
        match (message["method"].as_str(), &message["id"]) {
            (None, id) => drop(
                ASKED
                    .lock()
                    .unwrap()
                    .remove(id.as_str().unwrap())
                    .map(|asker| asker.send(message.clone())),
            ),
            (Some("notifications/cancelled"), _) => {
                let mut listens = LISTENS.lock().unwrap();
                let ended = listens
                    .extract_if(.., |listen| listen["id"] == message["params"]["requestId"])
                    .count();
                CANCELLED.fetch_add(u64::from(ended == 0), Ordering::Relaxed);
            }
            (_, Value::Null) => {}
            (Some("server/discover"), _) if option("--probe").is_some_and(|how| how == "exit") => {
                process::exit(1)
            }
            (Some("server/discover"), _) if option("--probe").is_some() => {}
            (Some("subscriptions/listen"), id) if is_modern() => {
                let accepted = &message["params"]["notifications"];
                notify(
                    "subscriptions/acknowledged",
                    json!({ "notifications": accepted, "_meta": { format!("{META}subscriptionId"): id } }),
                );
                LISTENS.lock().unwrap().push(message);
            }
            (Some("tools/call" | "prompts/get"), _) => {
                drop(thread::spawn(move || respond(&message)))
            }
            _ => respond(&message),
        }
    }
}

fn respond(request: &Value) {
    let (method, id) = (request["method"].as_str().unwrap(), &request["id"]);
    match outcome(method, &request["params"]) {
        Ok(mut result) => {
            if is_modern() && result["resultType"].is_null() {
                result["resultType"] = "complete".into();
                if method.ends_with("list")
                    || ["resources/read", "server/discover"].contains(&method)
                {
                    (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
                }
            }
            send(json!({ "id": id, "result": result }));
        }
        Err(error) => send(json!({ "id": id, "error": error })),
    }
}

fn outcome(method: &str, params: &Value) -> Outcome {
    let capabilities = json!({
        "tools": { "listChanged": true }, "prompts": { "listChanged": true },
        "resources": { "listChanged": true, "subscribe": true }, "logging": {}, "completions": {},
    });
    let more = option("--offer")
        .map_or(json!({}), |path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap());
    let listed = |kind: &str, own: Vec<Value>| {
        Ok(json!({ kind: ([own, more[kind].as_array().cloned().unwrap_or_default()].concat()) }))
    };
    let instructions = more["instructions"].as_str().unwrap_or("Use the fixture.");
    match method {
        _ if is_modern() && params["_meta"][format!("{META}protocolVersion")] != MODERN => {
            Err(error(-32602, "no version"))
        }
        "server/discover" if is_modern() => Ok(
            json!({ "supportedVersions": [MODERN], "capabilities": capabilities, "instructions": instructions }),
        ),
        "initialize" if HELLO.lock().unwrap().replace(params.clone()).is_none() => Ok(json!({
            "protocolVersion": option("--revision").unwrap_or("2025-11-25".into()),
            "capabilities": capabilities,
            "serverInfo": { "name": "fixture", "version": "1" },
            "instructions": instructions,
        })),
        "tools/list" => listed("tools", tools::definitions()),
        "prompts/list" => listed("prompts", content::prompts()),
        "tools/call" => tools::call(params),
        "prompts/get" => content::prompt(params),
        "resources/list" => Ok(content::resources()),
        "resources/templates/list" => Ok(content::templates()),
        "resources/read" => content::read(params["uri"].as_str().unwrap()),
        "completion/complete" => {
            Ok(json!({ "completion": { "values": [params["ref"].to_string()] } }))
        }
        "resources/subscribe" | "resources/unsubscribe" if !is_modern() => {
            *SUBSCRIBED.lock().unwrap() =
                Vec::from_iter((method == "resources/subscribe").then(|| params["uri"].clone()));
            Ok(json!({}))
        }
        "ping" | "logging/setLevel" if !is_modern() => Ok(json!({})),
        _ => Err(error(-32601, "no such method, or not now")),
    }
}

/// Tells of a change. `wish` is the key by which a modern client asks for it.
fn announce(method: &str, wish: &str, mut params: Value) {
    let uri = params["uri"].clone();
    if !is_modern() && (uri.is_null() || SUBSCRIBED.lock().unwrap().contains(&uri)) {
        return notify(method, params);
    }
    for listen in LISTENS.lock().unwrap().iter() {
        let wished = &listen["params"]["notifications"][wish];
        if *wished == true || wished.as_array().is_some_and(|uris| uris.contains(&uri)) {
            params["_meta"] = json!({ format!("{META}subscriptionId"): listen["id"] });
            notify(method, params.clone());
        }
    }
}

/// A legacy server's request to its client. Returns the whole answer.
fn ask(mut request: Value) -> Value {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let (id, (asker, answer)) =
        (format!("q{}", COUNT.fetch_add(1, Ordering::Relaxed)), mpsc::channel());
    request["id"] = id.as_str().into();
    ASKED.lock().unwrap().insert(id, asker);
    send(request);
    answer.recv().unwrap()
}

fn client_can(params: &Value, capability: &str) -> bool {
    match &*HELLO.lock().unwrap() {
        Some(hello) => hello["capabilities"][capability].is_object(),
        None => params["_meta"][format!("{META}clientCapabilities")][capability].is_object(),
    }
}

fn notify(method: &str, params: Value) {
    send(json!({ "method": format!("notifications/{method}"), "params": params }));
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let _ = io::stdout().lock().write_all(format!("{message}\n").as_bytes());
}

fn error(code: i32, message: &str) -> Value {
    json!({ "code": code, "message": message })
}

fn is_modern() -> bool {
    env::args().any(|word| word == "--modern")
}

fn option(flag: &str) -> Option<String> {
    env::args().find_map(|word| Some(word.strip_prefix(flag)?.strip_prefix('=')?.to_owned()))
}
