//! A plain MCP client that can also send what no real client would.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use crate::confinement::contains_message;
use crate::process::outer_pid;
use crate::wait::{TIMEOUT, eventually};

/// A client of a server on standard input and output. Dropping the client kills the server.
pub struct Client {
    /// The notifications that arrived while the client waited for something else.
    pub notifications: Vec<Value>,
    server: Child,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    last_id: u64,
    /// The `_meta` that a modern client adds to each request. A legacy client has null here.
    meta: Value,
}

impl Client {
    /// Starts the server, and sends nothing yet.
    pub fn start(mut command: Command) -> Self {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                if sender.send(line).is_err() {
                    break;
                }
            }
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

    /// Returns the server's process id.
    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// Does the handshake of a legacy client without capabilities, and returns the response.
    pub fn initialize(&mut self) -> Value {
        self.greet("2025-06-18", json!({}))
    }

    /// Introduces the client in this revision's way, and returns the response. From 2026-07-28 on
    /// there is no handshake, and each request carries the revision and the capabilities instead.
    pub fn greet(&mut self, revision: &str, capabilities: Value) -> Value {
        if revision >= "2026-07-28" {
            self.meta = json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            });
            return self.request("server/discover", json!({}));
        }
        self.meta = Value::Null;
        let hello = json!({
            "protocolVersion": revision,
            "capabilities": capabilities,
            "clientInfo": { "name": "test", "version": "1" },
        });
        let welcome = self.request("initialize", hello);
        self.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        welcome
    }

    /// Sends these bytes and a line end.
    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// Waits for the next line, whatever the line holds.
    #[track_caller]
    pub fn receive_line(&mut self) -> String {
        self.lines.recv_timeout(TIMEOUT).expect("no message came")
    }

    /// Waits for the next message that has an id. Notifications are kept in `notifications`.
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

    /// Takes the next notification, which must say that the list of tools has changed.
    #[track_caller]
    pub fn await_list_change(&mut self) {
        if self.notifications.is_empty() {
            let line = self.receive_line();
            self.notifications.push(serde_json::from_str(&line).unwrap());
        }
        assert_eq!(self.notifications.remove(0)["method"], "notifications/tools/list_changed");
    }

    /// Sends a request, and returns the whole response. No other response may come first.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.start_request(self.last_id, method, params);
        let answer = self.receive();
        assert_eq!(answer["id"], self.last_id, "{answer}");
        answer
    }

    /// Sends a request, and does not wait for the response.
    pub fn start_request(&mut self, id: impl Into<Value>, method: &str, mut params: Value) {
        if let Some(meta) = self.meta.as_object() {
            for (key, value) in meta {
                params["_meta"][key] = value.clone();
            }
        }
        self.send(request(id, method, params).to_string());
    }

    /// Calls a tool, and does not wait for the response.
    pub fn start_call(&mut self, id: impl Into<Value>, tool: &str, arguments: Value) {
        self.start_request(id, "tools/call", json!({ "name": tool, "arguments": arguments }));
    }

    /// Takes the first `notifications/KIND`, waiting if necessary, and returns its parameters.
    #[track_caller]
    pub fn notified(&mut self, kind: &str) -> Value {
        let method = format!("notifications/{kind}");
        loop {
            let position =
                self.notifications.iter().position(|message| message["method"] == method);
            if let Some(position) = position {
                return self.notifications.remove(position)["params"].take();
            }
            let line = self.receive_line();
            self.notifications.push(serde_json::from_str(&line).unwrap());
        }
    }

    /// Calls a tool, and returns the whole response.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// Calls a tool, answers what the server asks in either era's way, and returns the whole response.
    #[track_caller]
    pub fn converse(&mut self, tool: &str, mut answer: impl FnMut(&Value) -> Value) -> Value {
        let mut params = json!({ "name": tool });
        self.start_request(1, "tools/call", params.clone());
        loop {
            let message = self.receive();
            if message["method"].is_string() {
                let response =
                    json!({ "jsonrpc": "2.0", "id": message["id"], "result": answer(&message) });
                self.send(response.to_string());
            } else if let Some(questions) = message["result"]["inputRequests"].as_object() {
                params["inputResponses"] =
                    questions.iter().map(|(key, one)| (key, answer(one))).collect();
                params["requestState"] = message["result"]["requestState"].clone();
                self.start_request(1, "tools/call", params.clone());
            } else {
                return message;
            }
        }
    }

    /// Calls a tool that must succeed, and returns the first text of the result.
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
            is_error(&answer) && contains_message(text(&answer), reason),
            "no `{reason}` in {answer}"
        );
    }

    /// Returns the process id of a mock addon. The call starts the addon if necessary.
    #[track_caller]
    pub fn pid_of(&mut self, addon: &str) -> u32 {
        self.pid_from(&format!("{addon}__pid"))
    }

    /// Calls a tool that answers with a process id, and returns that id as the test's namespace has
    /// it.
    #[track_caller]
    pub fn pid_from(&mut self, tool: &str) -> u32 {
        let inner_pid = self.text(tool, json!({ "text": "" })).parse().unwrap();
        outer_pid(self.pid(), inner_pid)
    }

    /// Returns the names on the first page of `tools/list`.
    #[track_caller]
    pub fn tool_names(&mut self) -> Vec<String> {
        let answer = self.request("tools/list", json!({}));
        let tools = answer["result"]["tools"].as_array().unwrap_or_else(|| panic!("{answer}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Closes the server's input, and waits for its exit status.
    pub fn close(&mut self) -> Option<i32> {
        self.input = None;
        eventually("the server exits", || self.server.try_wait().unwrap().is_some());
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if self.server.kill().is_ok() {
            let _ = self.server.wait();
        }
    }
}

/// Builds a JSON-RPC request.
pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
}

/// Whether a response is a JSON-RPC error or a tool's failure.
pub fn is_error(answer: &Value) -> bool {
    answer.get("error").is_some() || answer["result"]["isError"] == true
}

/// Returns the first text of a response's result, or else the message of its error.
pub fn text(answer: &Value) -> &str {
    let text = answer["result"]["content"][0]["text"].as_str();
    text.or(answer["error"]["message"].as_str()).unwrap_or_default()
}
