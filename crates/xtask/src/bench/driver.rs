//! A client that sends a different text with every call, and checks every answer.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::measure::{median, micros};

const HELLO: &str = r#"{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}"#;

pub(super) struct Driver {
    server: Child,
    output: BufReader<ChildStdout>,
    tool: &'static str,
    /// Goes before the call's number, at the start of each text.
    prefix: &'static str,
    sent: u64,
    answered: u64,
    /// The line that is sent next, or that was read last. Reusing one buffer keeps allocation out
    /// of the times.
    line: Vec<u8>,
}

impl Driver {
    /// Starts a server, and does the handshake. `tool` is the echo tool that calls go to.
    pub(super) fn start(mut command: Command, tool: &'static str) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::with_capacity(256 * 1024, server.stdout.take().unwrap());
        let mut driver =
            Self { server, output, tool, prefix: "", sent: 0, answered: 0, line: Vec::new() };
        driver.request_with("initialize", HELLO);
        driver.line = b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n".into();
        driver.send_line();
        driver
    }

    /// Has each call's text start with an address that no earlier call has named.
    pub(super) fn naming_new_pages(mut self) -> Self {
        self.prefix = "https://docs.example/page/";
        self
    }

    pub(super) fn pid(&self) -> u32 {
        self.server.id()
    }

    /// Sends a request without parameters, and returns the line that answers the request.
    pub(super) fn request(&mut self, method: &str) -> String {
        self.request_with(method, "{}")
    }

    fn request_with(&mut self, method: &str, params: &str) -> String {
        self.line.clear();
        let _ = writeln!(
            self.line,
            r#"{{"jsonrpc":"2.0","id":0,"method":"{method}","params":{params}}}"#
        );
        self.send_line();
        self.read_line();
        String::from_utf8_lossy(&self.line).into_owned()
    }

    /// Times one call. `filler` is the text to echo, already escaped for a JSON string.
    pub(super) fn call(&mut self, filler: &str) -> Duration {
        self.compose_call(filler);
        let started = Instant::now();
        self.send_line();
        self.read_line();
        let took = started.elapsed();
        self.check_answer(filler);
        took
    }

    pub(super) fn median_call_micros(&mut self, filler: &str, calls: usize) -> f64 {
        median((0..calls).map(|_| micros(self.call(filler))).collect())
    }

    /// Times one call of a plugin's tool, which prints nothing.
    pub(super) fn call_plugin(&mut self, tool: &'static str) -> Duration {
        self.tool = tool;
        self.compose_call("");
        let started = Instant::now();
        self.send_line();
        self.read_line();
        assert!(self.line.ends_with(b"\"isError\":false}}\n"), "{}", self.line.escape_ascii());
        started.elapsed()
    }

    pub(super) fn calls_per_second(&mut self, filler: &str, in_flight: u64, calls: u64) -> f64 {
        let started = Instant::now();
        let last = self.sent + calls;
        while self.answered < last {
            while self.sent < last && self.sent - self.answered < in_flight {
                self.compose_call(filler);
                self.send_line();
            }
            self.read_line();
            self.check_answer(filler);
        }
        calls as f64 / started.elapsed().as_secs_f64()
    }

    fn compose_call(&mut self, filler: &str) {
        self.sent += 1;
        self.line.clear();
        let id = self.sent;
        let Self { tool, prefix, .. } = *self;
        let _ = writeln!(
            self.line,
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{{"text":"{prefix}{id} {filler}"}}}}}}"#
        );
    }

    /// Asserts that `line` echoes a call. The usual answer is compared as bytes, without parsing.
    fn check_answer(&mut self, filler: &str) {
        self.answered += 1;
        let id = self.answered;
        let prefix = self.prefix;
        let head = format!(
            r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[{{"type":"text","text":"{prefix}{id} "#
        );
        let text =
            self.line.strip_prefix(head.as_bytes()).and_then(|rest| rest.strip_suffix(b"\"}]}}\n"));
        if text != Some(filler.as_bytes()) {
            // Another gateway may format an answer differently, or answer in another order.
            let answer: Value = serde_json::from_slice(&self.line).unwrap();
            let sent: String =
                serde_json::from_str(&format!("\"{prefix}{} {filler}\"", answer["id"])).unwrap();
            // mcp-gateway puts the server's whole result in the text, as JSON.
            let text = stockade_testkit::text(&answer);
            let holds_sent_text = |result: Value| result["content"][0]["text"] == sent;
            assert!(
                text == sent || serde_json::from_str(text).is_ok_and(holds_sent_text),
                "wrong answer: {:.300}",
                answer.to_string()
            );
        }
    }

    fn send_line(&mut self) {
        self.server.stdin.as_mut().unwrap().write_all(&self.line).unwrap();
    }

    /// Reads the next line that is not a notification.
    fn read_line(&mut self) {
        self.line.clear();
        self.output.read_until(b'\n', &mut self.line).unwrap();
        if self.line.starts_with(br#"{"jsonrpc":"2.0","method":"#) {
            self.read_line();
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // `wait` first closes the server's input, which makes the server exit.
        let _ = self.server.wait();
    }
}
