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

use super::measure::{median, micros};

const BUFFER_BYTES: usize = 256 * 1024;
/// The echo server looks for keys only this far into a line.
const MAX_KEY_OFFSET: usize = 160;

/// Opens a standard stream without the standard library's buffering.
fn unbuffered(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// Runs the cheapest possible MCP server, which finds the id and the text by searching, and parses
/// nothing.
pub(crate) fn echo_server() -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, unbuffered(io::stdin())?);
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, unbuffered(io::stdout())?);
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 {
        let after = |key: &str| {
            let start = &line[..line.len().min(MAX_KEY_OFFSET)];
            let offset = memmem::find(start, key.as_bytes())?;
            Some(&line[offset + key.len()..])
        };
        if let Some(id) = after("\"id\":") {
            let id = &id[..memchr::memchr(b',', id).unwrap()];
            let result: [&[u8]; 3] = match (after("\"text\":"), after("\"initialize\"")) {
                (Some(text), _) => {
                    // The last four bytes of a call are three closing braces and the line end.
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
            for part in head.iter().chain(&result) {
                output.write_all(part)?;
            }
            output.write_all(b"}\n")?;
        }
        // Answers are held back only while another request is ready.
        if !input.buffer().contains(&b'\n') {
            output.flush()?;
        }
        line.clear();
    }
    Ok(())
}

/// Runs an echo server that takes any valid request. The second word of a call's text can tell the
/// server to `die`, to `stall`, to `flood` its output or to `ignore` the call.
pub(crate) fn unruly_server() -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, unbuffered(io::stdin())?);
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, unbuffered(io::stdout())?);
    let mut line = String::new();
    while input.read_line(&mut line)? > 0 {
        let request: Value = serde_json::from_str(&std::mem::take(&mut line))?;
        let id = &request["id"];
        let text = &request["params"]["arguments"]["text"];
        let order = text.as_str().and_then(|text| text.split(' ').nth(1));
        match order {
            Some("die") => kill_process(getpid(), Signal::KILL)?,
            Some("stall") => std::thread::sleep(Duration::from_secs(2)),
            Some("flood") => flood(&mut output)?,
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
                json!({ "result": { "content": [{ "type": "text", "text": text }] } })
            }
            Some("ping") => json!({ "result": {} }),
            _ => json!({ "error": { "code": -32601, "message": "Method not found" } }),
        };
        if !id.is_null() && order != Some("ignore") {
            writeln!(output, r#"{{"jsonrpc":"2.0","id":{id},{}"#, &outcome.to_string()[1..])?;
        }
        // Answers are held back only while another request is ready.
        if !input.buffer().contains(&b'\n') {
            output.flush()?;
        }
    }
    Ok(())
}

/// Writes lines that are not JSON, answers to no request, and log messages.
fn flood(output: &mut impl Write) -> io::Result<()> {
    for n in 0..2000 {
        writeln!(output, "{:200}", n)?;
        writeln!(output, r#"{{"jsonrpc":"2.0","id":"stray {n}","result":{{}}}}"#)?;
        writeln!(
            output,
            r#"{{"jsonrpc":"2.0","method":"notifications/message","params":{{"level":"info","data":{n}}}}}"#
        )?;
    }
    Ok(())
}

/// Runs the byte relay: two threads that copy bytes to and from an echo server.
pub(crate) fn relay() -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut server =
        command.arg("echo-server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let to_server = server.stdin.take().unwrap();
    let from_server = server.stdout.take().unwrap();
    std::thread::spawn(move || copy(unbuffered(io::stdin())?, to_server));
    copy(from_server, unbuffered(io::stdout())?)?;
    server.wait()?;
    Ok(())
}

/// Copies with `read` and `write`, as any gateway must. `io::copy` would use `splice`.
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
    let mut times = Vec::new();
    for _ in 0..300 {
        times.push(connection_micros(address)?);
    }
    println!("{}", median(times));
    Ok(())
}

fn connection_micros(address: &str) -> io::Result<f64> {
    let started = Instant::now();
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    assert!(answer.ends_with("hello"));
    Ok(micros(started.elapsed()))
}
