//! An MCP server that misbehaves on request. The mock shares no code with Stockade. Unknown
//! arguments are ignored, so that the mock can also stand in for an interpreter.
//!
//! - `--bare`: list only `pid` of the built-in tools.
//! - `--tools N`, `--tool=NAME`: also list `N` numbered tools, or a tool with this name.
//! - `--banner`: first print lines that are not messages.
//! - `--fail-unless PATH`: exit with status 3 unless the file exists.
//! - `--wait-for PATH`: answer nothing until the file exists.
//! - `--unflagged`: report a tool's failure as ordinary text, without `isError`.
//! - `--opaque`: log a tool's failure, and answer only that it went wrong.
//! - `--ignore-eof`: keep running after the end of input.
//! - `--connect-at-exit ADDRESS`: after the end of input, send `bye` to this TCP address.

#![allow(clippy::unwrap_used, reason = "test code")]

mod daemon;
mod flags;
mod output;
mod search;
mod tools;

use std::io::{self, BufRead, Write};
use std::net::TcpStream;
use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::{Value, json};

use crate::flags::{flag_value, has_flag};
use crate::output::{answer, print};
use crate::tools::{EXTRA_TOOLS, RECEIVED_LINES};

const TOOLS_PER_PAGE: usize = 50;
const LONGER_THAN_ANY_TEST: Duration = Duration::from_secs(600);

fn main() {
    if has_flag(daemon::FLAG) {
        daemon::run();
        return;
    }
    // The mock may have no home that it can write to.
    let _ = record_start();
    if let Some(path) = flag_value("--fail-unless")
        && fs::metadata(&path).is_err()
    {
        let _ = writeln!(io::stderr(), "cannot find {path}");
        process::exit(3);
    }
    if let Some(path) = flag_value("--wait-for") {
        tools::wait_for(&path);
    }
    if has_flag("--banner") {
        print(b"mock 1.0\n\x1b[32mready\x1b[0m\n\n{\"level\":\"info\",\"id\":1}\n\x1b[0m");
    }
    let count: u32 = flag_value("--tools").map_or(0, |count| count.parse().unwrap());
    let numbered = (0..count).map(|number| format!("t{number}"));
    let named = env::args().filter_map(|word| word.strip_prefix("--tool=").map(str::to_owned));
    EXTRA_TOOLS.lock().unwrap().extend(numbered.chain(named));

    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let message: Value = serde_json::from_str(&line).unwrap();
        RECEIVED_LINES.lock().unwrap().push(line);
        handle(message);
    }
    if let Some(address) = flag_value("--connect-at-exit") {
        let _ = TcpStream::connect(address).and_then(|mut server| server.write_all(b"bye"));
    }
    if has_flag("--ignore-eof") {
        thread::sleep(LONGER_THAN_ANY_TEST);
    }
}

/// Appends a line to `$HOME/starts`, so that a test can count the starts.
fn record_start() -> io::Result<()> {
    let path = format!("{}/starts", env::var("HOME").unwrap_or_default());
    let mut file = fs::File::options().create(true).append(true).open(path)?;
    writeln!(file, "x")
}

/// Answers a request, and ignores any other message.
fn handle(message: Value) {
    let Some(method) = message["method"].as_str() else { return };
    let id = &message["id"];
    if id.is_null() {
        return;
    }
    let params = &message["params"];
    match method {
        "initialize" => answer(id, &welcome()),
        "tools/list" => answer(id, &page(params["cursor"].as_str())),
        // This call blocks the main thread, so the mock stops reading its input.
        "tools/call" if params["name"] == "freeze" => thread::sleep(LONGER_THAN_ANY_TEST),
        "tools/call" => {
            thread::spawn(move || tools::call(&message));
        }
        _ => answer(id, &json!({})),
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
    let built_in = if has_flag("--bare") { &["pid"][..] } else { tools::NAMES };
    let extra = EXTRA_TOOLS.lock().unwrap();
    let names: Vec<_> = built_in.iter().copied().chain(extra.iter().map(String::as_str)).collect();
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
    let tools: Vec<_> = names.iter().skip(start).take(TOOLS_PER_PAGE).map(definition).collect();
    let mut page = json!({ "tools": tools });
    let next = start + TOOLS_PER_PAGE;
    if next < names.len() {
        page["nextCursor"] = next.to_string().into();
    }
    page
}
