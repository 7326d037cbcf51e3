//! A well-behaved MCP server with every feature, in either era. The fixture shares no code with
//! Stockade.
//!
//! - `--modern`: speak only 2026-07-28.
//! - `--both-eras`: speak the era of the first request. The modern one then has no completions.
//! - `--ask-at-start=roots`, `--ask-at-start=name`: ask outside any call, as `at_start` describes.
//!   With `--ask-late` that comes a moment after the start, and with `--keep-asking` again and again.
//! - `--no-legacy-tools`: fail a legacy `tools/list`.
//! - `--revision=DATE`: speak this legacy revision. The default is 2025-11-25.
//! - `--probe=exit`, `--probe=silence`: exit at `server/discover`, or never answer that request, as
//!   some legacy servers do.
//! - `--offer=FILE`: also offer the `tools`, `prompts`, `resources` and `instructions` in this JSON
//!   file, which is read again for each request. In it, `%CWD%`, `%STARTED%`, `%ERA%` and `%VARIABLE%`
//!   stand for their values. It may also have `results`, by a tool's name or a resource's address.
//!   A client that shows apps gets what is under `forApps` instead, if that is there.
//! - `--tasks`: have tasks, and the tools that [`tasks`] describes.

#![allow(clippy::unwrap_used, reason = "test code")]

mod at_start;
mod client;
mod content;
mod flags;
mod message;
mod questions;
mod tasks;
mod tools;

use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs, io, process, thread};

use serde_json::{Value, json};

use crate::flags::{flag_value, has_flag, is_modern};
use crate::message::{META, Outcome, error, send};

const MODERN: &str = "2026-07-28";

fn main() {
    for line in io::stdin().lines().map_while(Result::ok) {
        handle(serde_json::from_str(&line).unwrap());
    }
}

fn handle(message: Value) {
    let Some(method) = message["method"].as_str() else {
        client::deliver(message);
        return;
    };
    if method == "notifications/cancelled" {
        client::cancel(&message["params"]["requestId"]);
        return;
    }
    if message["id"].is_null() {
        at_start::on_notification(method);
        return;
    }
    flags::note_request(method);
    match method {
        "server/discover" => match flag_value("--probe").as_deref() {
            Some("exit") => process::exit(1),
            Some(_) => {}
            None => respond(&message),
        },
        "subscriptions/listen" if is_modern() => client::start_listening(message),
        // These requests may wait for the client, whose messages this thread has to read.
        "tools/call" | "prompts/get" | "tasks/result" => {
            thread::spawn(move || respond(&message));
        }
        _ => respond(&message),
    }
}

fn respond(request: &Value) {
    let method = request["method"].as_str().unwrap();
    let id = &request["id"];
    match outcome(method, &request["params"]) {
        Ok(mut result) => {
            if is_modern() && result["resultType"].is_null() {
                add_modern_fields(method, &mut result);
            }
            send(json!({ "id": id, "result": result }));
        }
        Err(error) => send(json!({ "id": id, "error": error })),
    }
}

fn add_modern_fields(method: &str, result: &mut Value) {
    result["resultType"] = "complete".into();
    if method.ends_with("list") || ["resources/read", "server/discover"].contains(&method) {
        result["ttlMs"] = 0.into();
        result["cacheScope"] = "private".into();
    }
}

fn outcome(method: &str, params: &Value) -> Outcome {
    let mut capabilities = json!({
        "tools": { "listChanged": true }, "prompts": { "listChanged": true },
        "resources": { "listChanged": true, "subscribe": true }, "logging": {}, "completions": {},
    });
    if is_modern() && has_flag("--both-eras") {
        capabilities.as_object_mut().unwrap().remove("completions");
    }
    let mut extra_offer = match flag_value("--offer") {
        Some(path) => serde_json::from_str(&filled(fs::read_to_string(path).unwrap())).unwrap(),
        None => json!({}),
    };
    if client::shows_apps(params) && extra_offer["forApps"].is_object() {
        extra_offer = extra_offer["forApps"].take();
    }
    let list = |kind: &str, mut items: Vec<Value>| {
        items.extend(extra_offer[kind].as_array().cloned().unwrap_or_default());
        Ok(json!({ kind: items }))
    };
    let instructions = extra_offer["instructions"].as_str().unwrap_or("Use the fixture.");
    if is_modern() && params["_meta"][format!("{META}protocolVersion")] != MODERN {
        return Err(error(-32602, "no version"));
    }
    let asked_for = params["name"].as_str().or(params["uri"].as_str());
    if let Some(result) = asked_for.and_then(|key| extra_offer["results"].get(key)) {
        return Ok(result.clone());
    }
    let mut all_tools = tools::definitions();
    if env::args().any(|word| word == "--tasks") {
        tasks::add_capability(&mut capabilities);
        all_tools.extend(tasks::definitions());
        if let Some(outcome) = tasks::outcome(method, params) {
            return outcome;
        }
    }
    match method {
        "server/discover" if is_modern() => Ok(json!({
            "supportedVersions": [MODERN],
            "capabilities": capabilities,
            "instructions": instructions,
        })),
        "initialize" => {
            if client::replace_handshake(params).is_some() {
                return Err(method_not_found());
            }
            Ok(json!({
                "protocolVersion": flag_value("--revision").unwrap_or("2025-11-25".into()),
                "capabilities": capabilities,
                "serverInfo": { "name": "fixture", "version": "1" },
                "instructions": instructions,
            }))
        }
        "tools/list" if !is_modern() && has_flag("--no-legacy-tools") => {
            Err(error(-32603, "the list has failed"))
        }
        "tools/list" => list("tools", all_tools),
        "prompts/list" => list("prompts", content::prompts()),
        "tools/call" => tools::call(params),
        "prompts/get" => content::prompt(params),
        "resources/list" => list("resources", content::resources()),
        "resources/templates/list" => Ok(content::templates()),
        "resources/read" => content::read(params["uri"].as_str().unwrap()),
        "completion/complete" => {
            Ok(json!({ "completion": { "values": [params["ref"].to_string()] } }))
        }
        "resources/subscribe" if !is_modern() => {
            client::set_subscription(Some(params["uri"].clone()));
            Ok(json!({}))
        }
        "resources/unsubscribe" if !is_modern() => {
            client::set_subscription(None);
            Ok(json!({}))
        }
        "ping" | "logging/setLevel" if !is_modern() => Ok(json!({})),
        _ => Err(method_not_found()),
    }
}

fn filled(mut text: String) -> String {
    let cwd = env::current_dir().unwrap().display().to_string();
    static STARTED: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);
    let started = STARTED.duration_since(UNIX_EPOCH).unwrap().as_nanos().to_string();
    let era = if is_modern() { "modern" } else { "legacy" }.to_owned();
    let own = [("CWD".into(), cwd), ("STARTED".into(), started), ("ERA".into(), era)];
    for (name, value) in env::vars().chain(own) {
        text = text.replace(&format!("%{name}%"), &value);
    }
    text
}

fn method_not_found() -> Value {
    error(-32601, "no such method, or not now")
}
