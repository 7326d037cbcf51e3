//! A plain MCP client that can also send what no real one would.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use crate::PATIENCE;

pub struct Client {
    /// Notifications that arrived while an answer was awaited.
    pub notifications: Vec<Value>,
    server: Child,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    last_id: u64,
    meta: Value,
}

impl Client {
    pub fn start(mut command: Command) -> Self {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (output, (sender, lines)) =
            (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self {
            notifications: Vec::new(),
            input: server.stdin.take(),
            server,
            lines,
            last_id: 1000,
            meta: Value::Null,
        }
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    pub fn initialize(&mut self) -> Value {
        self.greet("2025-06-18", json!({}))
    }

    /// From 2026-07-28 on there is no handshake, and each request says the same instead.
    pub fn greet(&mut self, revision: &str, capabilities: Value) -> Value {
        if revision >= "2026-07-28" {
            self.meta = json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            });
            return self.request("server/discover", json!({}));
        }
        let hello = json!({
            "protocolVersion": revision,
            "capabilities": capabilities,
            "clientInfo": { "name": "test", "version": "1" },
        });
        let welcome = self.request("initialize", hello);
        self.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        welcome
    }

    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    #[track_caller]
    pub fn receive_line(&mut self) -> String {
        self.lines.recv_timeout(PATIENCE).expect("no message came")
    }

    /// The next message that is no notification.
    #[track_caller]
    pub fn receive(&mut self) -> Value {
        loop {
            let message: Value = serde_json::from_str(&self.receive_line()).unwrap();
            if message.get("id").is_some() {
                return message;
            }
            self.notifications.push(message);
        }
    }

    #[track_caller]
    pub fn await_list_change(&mut self) {
        if self.notifications.is_empty() {
            let line = self.receive_line();
            self.notifications.push(serde_json::from_str(&line).unwrap());
        }
        assert_eq!(self.notifications.remove(0)["method"], "notifications/tools/list_changed");
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.start_request(self.last_id, method, params);
        let answer = self.receive();
        assert_eq!(answer["id"], self.last_id, "{answer}");
        answer
    }

    pub fn start_request(&mut self, id: impl Into<Value>, method: &str, mut params: Value) {
        for (key, value) in self.meta.as_object().into_iter().flatten() {
            params["_meta"][key] = value.clone();
        }
        self.send(request(id, method, params).to_string());
    }

    pub fn start_call(&mut self, id: impl Into<Value>, tool: &str, arguments: Value) {
        self.start_request(id, "tools/call", json!({ "name": tool, "arguments": arguments }));
    }

    /// The parameters of the first notification of this kind, which may have come already.
    #[track_caller]
    pub fn notified(&mut self, kind: &str) -> Value {
        let method = format!("notifications/{kind}");
        loop {
            if let Some(at) = self.notifications.iter().position(|one| one["method"] == method) {
                return self.notifications.remove(at)["params"].take();
            }
            let line = self.receive_line();
            self.notifications.push(serde_json::from_str(&line).unwrap());
        }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// The text of a call that has to succeed.
    #[track_caller]
    pub fn text(&mut self, tool: &str, arguments: Value) -> String {
        let answer = self.call(tool, arguments);
        assert!(!is_error(&answer), "{answer}");
        text(&answer).to_owned()
    }

    /// Asserts that a call fails for this reason.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, reason: &str) {
        let answer = self.call(tool, arguments);
        assert!(
            is_error(&answer) && crate::tells(text(&answer), reason),
            "no `{reason}` in {answer}"
        );
    }

    /// The process id of a mock addon, which this starts if need be.
    #[track_caller]
    pub fn pid_of(&mut self, addon: &str) -> u32 {
        self.pid_from(&format!("{addon}__pid"))
    }

    /// The process whose id a tool tells.
    #[track_caller]
    pub fn pid_from(&mut self, tool: &str) -> u32 {
        let told = self.text(tool, json!({ "text": "" })).parse().unwrap();
        crate::known_inside_as(self.pid(), told)
    }

    #[track_caller]
    pub fn tool_names(&mut self) -> Vec<String> {
        let answer = self.request("tools/list", json!({}));
        let tools = answer["result"]["tools"].as_array().unwrap_or_else(|| panic!("{answer}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Closes the server's input, and waits for its exit status.
    pub fn close(&mut self) -> Option<i32> {
        self.input = None;
        crate::eventually("the server exits", || self.server.try_wait().unwrap().is_some());
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
}

pub fn is_error(answer: &Value) -> bool {
    answer.get("error").is_some() || answer["result"]["isError"] == true
}

/// An answer's first text, or its error's message.
pub fn text(answer: &Value) -> &str {
    let text = answer["result"]["content"][0]["text"].as_str();
    text.or(answer["error"]["message"].as_str()).unwrap_or_default()
}
