use std::io::{self, Write};
use std::net::{TcpStream, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{MORE_TOOLS, RECEIVED, answer, has, print, wait_for};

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
    let (id, params) = (&request["id"], &request["params"]);
    if params["name"] == "raw" {
        // `%` stands for a byte that is not UTF-8.
        let line =
            params["arguments"]["text"].as_str().unwrap().replace("$ID", &id.to_string()) + "\n";
        return print(
            &line.bytes().map(|byte| if byte == b'%' { 0xFF } else { byte }).collect::<Vec<_>>(),
        );
    }
    let (text, is_error) = match perform(params) {
        Ok(text) => (text, false),
        Err(error) => (error.to_string(), true),
    };
    answer(id, &json!({ "content": [{ "type": "text", "text": text }], "isError": is_error }));
}

/// Each tool takes one argument, `text`.
fn perform(params: &Value) -> io::Result<String> {
    let text = params["arguments"]["text"].as_str().unwrap_or_default();
    let number = || text.parse::<usize>().unwrap();
    match params["name"].as_str().unwrap() {
        "echo" => return Ok(text.to_owned()),
        "arguments" => return Ok(params["arguments"].to_string()),
        "pid" => return Ok(process::id().to_string()),
        "args" => return Ok(env::args().collect::<Vec<_>>().join("|")),
        "cwd" => return Ok(env::current_dir()?.display().to_string()),
        "env" => return env::var(text).map_err(io::Error::other),
        "read" => return Ok(String::from_utf8_lossy(&fs::read(text)?).into_owned()),
        "list" => {
            let names =
                fs::read_dir(text)?.map(|entry| entry.unwrap().file_name().into_string().unwrap());
            return Ok(Vec::from_iter(names.collect::<std::collections::BTreeSet<_>>()).join(" "));
        }
        "big" => return Ok("x".repeat(number())),
        "received" => return Ok(RECEIVED.lock().unwrap().join("\n")),
        "daemon" => {
            return Ok(String::from_utf8_lossy(&lingering("--fork").output()?.stdout).into_owned());
        }
        "exec" => {
            let words: Vec<_> = text.split('\n').collect();
            let output = Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).output()?;
            let printed =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            return if output.status.success() {
                Ok(printed)
            } else {
                Err(io::Error::other(printed))
            };
        }
        "search" => return crate::search::places_with(text),
        "write" => fs::write(text, "written")?,
        "chmod" => fs::set_permissions(text, fs::Permissions::from_mode(0o751))?,
        "truncate" => {
            let empty = |access| rustix::fs::open(text, access | OFlags::TRUNC, Mode::empty());
            drop(empty(OFlags::RDONLY).or_else(|_| empty(OFlags::WRONLY))?)
        }
        "tcp" => drop(TcpStream::connect(text)?),
        "udp" => drop(UdpSocket::bind("127.0.0.1:0")?.send_to(b"hello", text)?),
        "unix" => drop(UnixStream::connect(text)?),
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
            MORE_TOOLS.lock().unwrap().push(text.to_owned());
            notify("tools/list_changed", &json!({}));
        }
        other => return Ok(other.to_owned()),
    }
    Ok("done".to_owned())
}

fn notify(what: &str, params: &Value) {
    let message =
        json!({ "jsonrpc": "2.0", "method": format!("notifications/{what}"), "params": params });
    print(format!("{message}\n").as_bytes());
}

fn lingering(flag: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--linger", flag]).stdin(Stdio::null()).stderr(Stdio::null());
    command
}

/// The two halves of a double fork. The first prints the daemon's id and exits.
pub(crate) fn linger() {
    if has("--fork") {
        rustix::process::setsid().unwrap();
        #[allow(clippy::zombie_processes, reason = "it is meant to be orphaned")]
        let daemon = lingering("--stay").stdout(Stdio::null()).spawn().unwrap();
        return print(daemon.id().to_string().as_bytes());
    }
    thread::sleep(Duration::from_secs(120));
}
