//! An MCP server that misbehaves to order. It shares no code with Stockade, and ignores
//! arguments that it does not know, so that it can also stand in for an interpreter.

#![allow(clippy::unwrap_used, reason = "test code")]

mod search;
mod tools;

use std::io::{self, BufRead, Write};
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::{Value, json};

static MORE_TOOLS: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Every line that it has read.
static RECEIVED: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn main() {
    if has("--linger") {
        return tools::linger();
    }
    // One line for each start, in its lasting HOME.
    let starts = format!("{}/starts", env::var("HOME").unwrap_or_default());
    let _ = fs::File::options()
        .create(true)
        .append(true)
        .open(starts)
        .and_then(|mut f| writeln!(f, "x"));
    if let Some(path) = option("--fail-unless").filter(|path| fs::metadata(path).is_err()) {
        let _ = writeln!(io::stderr(), "cannot find {path}");
        process::exit(3);
    }
    option("--wait-for").inspect(|path| wait_for(path));
    if has("--banner") {
        print(b"mock 1.0\n\x1b[32mready\x1b[0m\n\n{\"level\":\"info\",\"id\":1}\n\x1b[0m");
    }
    let numbered =
        (0..option("--tools").map_or(0, |n| n.parse().unwrap())).map(|n| format!("t{n}"));
    let named = env::args().filter_map(|word| word.strip_prefix("--tool=").map(str::to_owned));
    MORE_TOOLS.lock().unwrap().extend(numbered.chain(named));

    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let request: Value = serde_json::from_str(&line).unwrap();
        RECEIVED.lock().unwrap().push(line);
        let (id, params) = (&request["id"], &request["params"]);
        match request["method"].as_str() {
            _ if id.is_null() => {}
            None => {}
            Some("initialize") => answer(id, &welcome()),
            Some("tools/list") => answer(id, &page(params["cursor"].as_str())),
            Some("tools/call") if params["name"] == "freeze" => {
                thread::sleep(Duration::from_secs(600))
            }
            Some("tools/call") => drop(thread::spawn(move || tools::call(&request))),
            Some(_) => answer(id, &json!({})),
        }
    }
    if has("--ignore-eof") {
        thread::sleep(Duration::from_secs(600));
    }
}

fn welcome() -> Value {
    json!({
        "protocolVersion": "2025-06-18",
        "capabilities": { "tools": {} },
        "serverInfo": { "name": "mock", "version": "1" },
    })
}

fn page(cursor: Option<&str>) -> Value {
    let built_in = if has("--bare") { &["pid"][..] } else { tools::NAMES };
    let more = MORE_TOOLS.lock().unwrap();
    let names: Vec<_> = built_in.iter().copied().chain(more.iter().map(String::as_str)).collect();
    let start: usize = cursor.map_or(0, |cursor| cursor.parse().unwrap());
    let definition = |name| {
        json!({
            "name": name,
            "description": format!("The mock's {name} tool"),
            "inputSchema": { "type": "object", "properties": { "text": { "type": "string" } } },
            "outputSchema": { "type": "object" },
            "x-unknown": { "kept": true },
        })
    };
    let mut page =
        json!({ "tools": names.iter().skip(start).take(50).map(definition).collect::<Vec<_>>() });
    if start + 50 < names.len() {
        page["nextCursor"] = (start + 50).to_string().into();
    }
    page
}

/// The id comes last, where the TypeScript SDK puts it.
fn answer(id: &Value, result: &Value) {
    print(format!("{{\"result\":{result},\"jsonrpc\":\"2.0\",\"id\":{id}}}\n").as_bytes());
}

fn print(bytes: &[u8]) {
    let mut out = io::stdout().lock();
    let _ = out.write_all(bytes).and_then(|()| out.flush());
}

fn has(flag: &str) -> bool {
    env::args().any(|word| word == flag)
}

fn option(flag: &str) -> Option<String> {
    env::args().skip_while(|word| word != flag).nth(1)
}

/// Tests hold the mock up with a file rather than with a length of time.
fn wait_for(path: &str) {
    while fs::metadata(path).is_err() {
        thread::sleep(Duration::from_millis(5));
    }
}
