//! The mock's tools.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::{self, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, thread};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::flags::has_flag;
use crate::output::{answer, notify, print};
use crate::{daemon, search};

/// The names of the tools that flags and `add_tool` have added. Such a tool answers with its name.
pub(crate) static EXTRA_TOOLS: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Every line that the mock has read.
pub(crate) static RECEIVED_LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(crate) const NAMES: &[&str] = &[
    "echo",
    "pid",
    "args",
    "cwd",
    "env",
    "read",
    "list",
    "write",
    "chmod",
    "truncate",
    "tcp",
    "udp",
    "unix",
    "listen",
    "signal",
    "allocate",
    "daemon",
    "wait",
    "freeze",
    "crash",
    "big",
    "raw",
    "stderr",
    "progress",
    "add_tool",
    "received",
    "arguments",
    "exec",
    "search",
];

pub(crate) fn call(request: &Value) {
    let id = &request["id"];
    let params = &request["params"];
    if params["name"] == "raw" {
        print_raw(params["arguments"]["text"].as_str().unwrap(), id);
        return;
    }
    let (text, is_error) = match perform(params) {
        Ok(text) => (text, false),
        Err(error) if has_flag("--unflagged") => (format!("Error: {error}"), false),
        Err(error) if has_flag("--opaque") => {
            let _ = writeln!(io::stderr(), "{error}");
            ("it went wrong".to_owned(), true)
        }
        Err(error) => (error.to_string(), true),
    };
    answer(id, &json!({ "content": [{ "type": "text", "text": text }], "isError": is_error }));
}

/// Runs a tool, and returns the tool's answer. Each tool takes one argument, `text`.
fn perform(params: &Value) -> io::Result<String> {
    let text = params["arguments"]["text"].as_str().unwrap_or_default();
    let number = || text.parse::<usize>().unwrap();
    // With `like`, a tool of any name does what the named one does.
    match params["arguments"]["like"].as_str().or(params["name"].as_str()).unwrap() {
        "echo" => return Ok(text.to_owned()),
        "arguments" => return Ok(params["arguments"].to_string()),
        "pid" => return Ok(process::id().to_string()),
        "args" => return Ok(env::args().collect::<Vec<_>>().join("|")),
        "cwd" => return Ok(env::current_dir()?.display().to_string()),
        "env" => return env::var(text).map_err(io::Error::other),
        "read" => return Ok(String::from_utf8_lossy(&fs::read(text)?).into_owned()),
        "list" => return list(text),
        "big" => return Ok("x".repeat(number())),
        "received" => return Ok(RECEIVED_LINES.lock().unwrap().join("\n")),
        "daemon" => return daemon::start(),
        "exec" => return exec(text),
        "search" => return search::places_with(text),
        "write" => fs::write(text, "written")?,
        "chmod" => fs::set_permissions(text, fs::Permissions::from_mode(0o751))?,
        "truncate" => {
            let open = |access| rustix::fs::open(text, access | OFlags::TRUNC, Mode::empty());
            if open(OFlags::RDONLY).is_err() {
                open(OFlags::WRONLY)?;
            }
        }
        "tcp" => {
            TcpStream::connect(text)?;
        }
        "udp" => {
            UdpSocket::bind("127.0.0.1:0")?.send_to(b"hello", text)?;
        }
        "unix" => {
            UnixStream::connect(text)?;
        }
        "listen" => greet_each_caller(TcpListener::bind(text)?),
        "signal" => kill_process(Pid::from_raw(number() as i32).unwrap(), Signal::WINCH)?,
        "allocate" => Vec::<u8>::new().try_reserve(number() << 20)?,
        "wait" => wait_for(text),
        "stderr" => io::stderr().write_all(text.as_bytes())?,
        "crash" => {
            writeln!(io::stderr(), "{text}")?;
            process::exit(7)
        }
        "progress" => {
            let token = &params["_meta"]["progressToken"];
            notify("progress", &json!({ "progressToken": token, "progress": 1, "message": text }));
        }
        "add_tool" => {
            EXTRA_TOOLS.lock().unwrap().push(text.to_owned());
            notify("tools/list_changed", &json!({}));
        }
        other => return Ok(other.to_owned()),
    }
    Ok("done".to_owned())
}

/// Prints a line in place of a response. In `template`, `$ID` stands for the request's id, and `%`
/// for a byte that is not UTF-8.
fn print_raw(template: &str, id: &Value) {
    let line = template.replace("$ID", &id.to_string()) + "\n";
    let bytes: Vec<u8> = line.bytes().map(|byte| if byte == b'%' { 0xFF } else { byte }).collect();
    print(&bytes);
}

fn greet_each_caller(listener: TcpListener) {
    thread::spawn(move || {
        for mut caller in listener.incoming().flatten() {
            let _ = caller.write_all(b"hello");
        }
    });
}

fn list(folder: &str) -> io::Result<String> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        names.insert(entry.unwrap().file_name().into_string().unwrap());
    }
    Ok(Vec::from_iter(names).join(" "))
}

/// Runs a command that is given with one word on each line, and returns all that it printed.
fn exec(command: &str) -> io::Result<String> {
    let words: Vec<_> = command.split('\n').collect();
    let output = Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).output()?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(printed) } else { Err(io::Error::other(printed)) }
}

/// Blocks until a file exists. A test thus decides when the mock goes on, and depends on no timing.
pub(crate) fn wait_for(path: &str) {
    while fs::metadata(path).is_err() {
        thread::sleep(Duration::from_millis(5));
    }
}
