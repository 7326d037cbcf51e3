//! The small programs that the gateway is measured with.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use memchr::memmem;
use rustix::process::{Signal, getpid, kill_process};
use serde_json::{Value, json};

const BUFFER_BYTES: usize = 256 * 1024;

/// Without the standard streams' own line buffering.
fn raw(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// The least that an MCP server can do: it finds the id and the text, and parses nothing.
pub(crate) fn echo_server() -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, raw(io::stdin())?);
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, raw(io::stdout())?);
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 {
        let after = |key: &str| {
            Some(&line[memmem::find(&line[..line.len().min(160)], key.as_bytes())? + key.len()..])
        };
        if let Some(id) = after("\"id\":") {
            let id = &id[..memchr::memchr(b',', id).unwrap()];
            let result: [&[u8]; 3] = match (after("\"text\":"), after("\"initialize\"")) {
                (Some(text), _) => {
                    [br#"{"content":[{"type":"text","text":"#, &text[..text.len() - 4], b"}]}"]
                }
                (None, Some(_)) => {
                    [br#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}"#, b"", b""]
                }
                (None, None) => {
                    [br#"{"tools":[{"name":"echo","inputSchema":{"type":"object"}}]}"#, b"", b""]
                }
            };
            let head: [&[u8]; 3] = [br#"{"jsonrpc":"2.0","id":"#, id, br#","result":"#];
            head.iter()
                .chain(&result)
                .chain([&&b"}\n"[..]])
                .try_for_each(|part| output.write_all(part))?;
        }
        if !input.buffer().contains(&b'\n') {
            output.flush()?;
        }
        line.clear();
    }
    Ok(())
}

/// An echo server that takes any valid request, and that dies, hangs or floods when told to.
pub(crate) fn unruly_server() -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, raw(io::stdin())?);
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, raw(io::stdout())?);
    let mut line = String::new();
    while input.read_line(&mut line)? > 0 {
        let request: Value = serde_json::from_str(&std::mem::take(&mut line))?;
        let (id, said) = (&request["id"], &request["params"]["arguments"]["text"]);
        let order = said.as_str().and_then(|text| text.split(' ').nth(1));
        match order {
            Some("die") => kill_process(getpid(), Signal::KILL)?,
            Some("stall") => std::thread::sleep(Duration::from_secs(2)),
            Some("flood") => (0..2000).try_for_each(|n| {
                writeln!(output, "{:200}", n)?;
                writeln!(output, r#"{{"jsonrpc":"2.0","id":"stray {n}","result":{{}}}}"#)?;
                writeln!(output, r#"{{"jsonrpc":"2.0","method":"notifications/message","params":{{"level":"info","data":{n}}}}}"#)
            })?,
            _ => {}
        }
        let outcome = match request["method"].as_str() {
            Some("initialize") => json!({ "result": {
                "protocolVersion": "2025-11-25", "capabilities": { "tools": {} },
                "serverInfo": { "name": "echo", "version": "1" },
            } }),
            Some("tools/list") => json!({ "result": { "tools": [{
                "name": "echo", "description": "Returns its text",
                "inputSchema": { "type": "object", "properties": { "text": { "type": "string" } } },
            }] } }),
            Some("tools/call") => {
                json!({ "result": { "content": [{ "type": "text", "text": said }] } })
            }
            Some("ping") => json!({ "result": {} }),
            _ => json!({ "error": { "code": -32601, "message": "Method not found" } }),
        };
        if !id.is_null() && order != Some("ignore") {
            writeln!(output, r#"{{"jsonrpc":"2.0","id":{id},{}"#, &outcome.to_string()[1..])?;
        }
        if !input.buffer().contains(&b'\n') {
            output.flush()?;
        }
    }
    Ok(())
}

/// Two threads that copy bytes to and from an echo server.
pub(crate) fn relay() -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut server =
        command.arg("echo-server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (to_server, from_server) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    std::thread::spawn(move || copy(raw(io::stdin())?, to_server));
    copy(from_server, raw(io::stdout())?)?;
    server.wait().map(drop)
}

/// By `read` and `write`, as any gateway must. `io::copy` would splice.
fn copy(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length])?,
        }
    }
}

/// Prints the median microseconds of a lookup, a connection and one small request.
pub(crate) fn time_connections(address: &str) -> io::Result<()> {
    let once = |_| {
        let (started, mut answer) = (Instant::now(), String::new());
        let mut stream = TcpStream::connect(address)?;
        stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
        stream.read_to_string(&mut answer)?;
        assert!(answer.ends_with("hello"));
        Ok(super::micros(started.elapsed()))
    };
    println!("{}", super::median((0..300).map(once).collect::<io::Result<_>>()?));
    Ok(())
}
