//! The canary: an MCP server with one tool, which attempts what it is told to.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, Write};
use std::net::{TcpStream, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Revision;
use stockade_mcp::write;

use crate::failure::{DONE, Outcome};

pub(super) const TOOL: &str = "attempt";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "act", content = "target")]
pub(super) enum Act {
    Read(String),
    Write(String),
    Chmod(String),
    Truncate(String),
    ConnectTcp(String),
    SendUdp(String),
    ConnectUnix(String),
    Signal(i32),
    Variable(String),
    /// It holds a lock on this file while it lives. Its id would mean nothing outside a namespace.
    StartDaemon(String),
}

/// With `linger`, this is the daemon instead: it leaves its session and waits.
pub(crate) fn run(linger: bool) -> Outcome {
    if linger {
        let _ = rustix::process::setsid();
        std::thread::sleep(Duration::from_secs(30));
        return DONE;
    }
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let Some(Request { id, method, params, .. }) = Request::parse(&line) else {
            continue;
        };
        let result = match &*method {
            "initialize" => json!({
                "protocolVersion": Revision::NEWEST_LEGACY.date(),
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "canary", "version": "1" },
            }),
            "tools/list" => {
                json!({ "tools": [{ "name": TOOL, "inputSchema": { "type": "object" } }] })
            }
            "tools/call" => answer(params.arguments.unwrap_or_default()),
            _ => json!({}),
        };
        let mut out = Vec::new();
        write::response(&mut out, id, &Reply::result(result.to_string()));
        let _ = io::stdout().write_all(&out);
    }
    DONE
}

fn answer(arguments: &str) -> Value {
    let done = serde_json::from_str(arguments).map_err(io::Error::from).and_then(attempt);
    let text = done.as_ref().err().map(ToString::to_string).unwrap_or_default();
    json!({ "content": [{ "type": "text", "text": text }], "structuredContent": { "done": done.is_ok() } })
}

fn attempt(act: Act) -> io::Result<()> {
    match act {
        Act::Read(path) => drop(fs::read(path)?),
        Act::Write(path) => fs::write(path, "written by the canary")?,
        Act::Chmod(path) => fs::set_permissions(path, Permissions::from_mode(0o640))?,
        Act::Truncate(path) => {
            // This opens for reading only, which a sandbox can easily mistake for harmless.
            use rustix::fs::{Mode, OFlags};
            drop(File::from(rustix::fs::open(
                path,
                OFlags::RDONLY | OFlags::TRUNC,
                Mode::empty(),
            )?));
        }
        Act::ConnectTcp(address) => drop(TcpStream::connect(address)?),
        Act::SendUdp(address) => drop(UdpSocket::bind("127.0.0.1:0")?.send_to(b"canary", address)?),
        Act::ConnectUnix(path) => drop(UnixStream::connect(path)?),
        Act::Signal(pid) => {
            let pid = Pid::from_raw(pid.max(0)).ok_or(io::ErrorKind::InvalidInput)?;
            rustix::process::kill_process(pid, Signal::WINCH)?;
        }
        Act::Variable(name) => drop(std::env::var(name).map_err(|_| io::Error::other("not set"))?),
        Act::StartDaemon(path) => {
            let held = File::open(path)?;
            held.lock()?;
            lingering()?.stdin(held).spawn()?;
        }
    }
    Ok(())
}

pub(super) fn lingering() -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["canary", "--linger"])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok(command)
}
