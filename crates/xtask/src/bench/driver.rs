//! A client that sends a different text with every call, and checks every answer.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

const HELLO: &str = r#"{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}"#;

pub(super) struct Driver {
    server: Child,
    output: BufReader<ChildStdout>,
    tool: &'static str,
    sent: u64,
    answered: u64,
    line: Vec<u8>,
}

impl Driver {
    pub(super) fn start(mut command: Command, tool: &'static str) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::with_capacity(256 * 1024, server.stdout.take().unwrap());
        let mut driver = Self { server, output, tool, sent: 0, answered: 0, line: Vec::new() };
        driver.ask_with("initialize", HELLO);
        driver.line = b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n".into();
        driver.send_line();
        driver
    }

    pub(super) fn pid(&self) -> u32 {
        self.server.id()
    }

    pub(super) fn ask(&mut self, method: &str) -> String {
        self.ask_with(method, "{}")
    }

    fn ask_with(&mut self, method: &str, params: &str) -> String {
        self.line.clear();
        let _ = writeln!(
            self.line,
            r#"{{"jsonrpc":"2.0","id":0,"method":"{method}","params":{params}}}"#
        );
        self.send_line();
        self.read_line();
        String::from_utf8_lossy(&self.line).into_owned()
    }

    /// `filler` is the inside of a JSON string.
    pub(super) fn call(&mut self, filler: &str) -> Duration {
        self.compose(filler);
        let started = Instant::now();
        self.send_line();
        self.read_line();
        let took = started.elapsed();
        self.check(filler);
        took
    }

    /// Calls a tool that prints nothing.
    pub(super) fn call_plugin(&mut self, tool: &'static str) -> Duration {
        self.tool = tool;
        self.compose("");
        let started = Instant::now();
        self.send_line();
        self.read_line();
        assert!(self.line.ends_with(b"\"isError\":false}}\n"), "{}", self.line.escape_ascii());
        started.elapsed()
    }

    pub(super) fn calls_per_second(&mut self, filler: &str, in_flight: u64, calls: u64) -> f64 {
        let (started, last) = (Instant::now(), self.sent + calls);
        while self.answered < last {
            while self.sent < last && self.sent - self.answered < in_flight {
                self.compose(filler);
                self.send_line();
            }
            self.read_line();
            self.check(filler);
        }
        calls as f64 / started.elapsed().as_secs_f64()
    }

    fn compose(&mut self, filler: &str) {
        self.sent += 1;
        self.line.clear();
        let (id, tool) = (self.sent, self.tool);
        let _ = writeln!(
            self.line,
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{{"text":"{id} {filler}"}}}}}}"#
        );
    }

    fn check(&mut self, filler: &str) {
        self.answered += 1;
        let id = self.answered;
        let head = format!(
            r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[{{"type":"text","text":"{id} "#
        );
        let text =
            self.line.strip_prefix(head.as_bytes()).and_then(|rest| rest.strip_suffix(b"\"}]}}\n"));
        if text != Some(filler.as_bytes()) {
            // Another gateway writes it in its own way, and in its own order.
            let answer: Value = serde_json::from_slice(&self.line).unwrap();
            let sent: String =
                serde_json::from_str(&format!("\"{} {filler}\"", answer["id"])).unwrap();
            // mcp-gateway's text is the server's whole result.
            let text = stockade_testkit::text(&answer);
            let is_inside = |result: Value| result["content"][0]["text"] == sent;
            assert!(
                text == sent || serde_json::from_str(text).is_ok_and(is_inside),
                "wrong answer: {:.300}",
                answer.to_string()
            );
        }
    }

    fn send_line(&mut self) {
        self.server.stdin.as_mut().unwrap().write_all(&self.line).unwrap();
    }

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
        // This closes its input first.
        let _ = self.server.wait();
    }
}
