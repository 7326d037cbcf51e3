//! `stockade serve --http`, and a plain HTTP client for it.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::thread;

use serde_json::{Value, json};

use crate::client::request;
use crate::process::terminate;
use crate::wait::TIMEOUT;
use crate::world::World;

/// A running `stockade serve --http`. Dropping this value stops the server.
pub struct Listening {
    server: Child,
    pub address: String,
}

impl Listening {
    /// Starts the server on a free port, and waits until the server listens.
    #[track_caller]
    pub fn start(w: &World, flags: &str) -> Self {
        let mut server =
            w.stockade(&format!("serve --http 0 {flags}")).stderr(Stdio::piped()).spawn().unwrap();
        let mut errors = BufReader::new(server.stderr.take().unwrap());
        let mut line = String::new();
        errors.read_line(&mut line).unwrap();
        thread::spawn(move || io::copy(&mut errors, &mut io::sink()));
        let address = line.strip_prefix("Listening on http://").unwrap_or_else(|| panic!("{line}"));
        Self { server, address: address.split([',', '\n']).next().unwrap().to_owned() }
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// Opens a connection. `headers` are sent with every request, and each must end in CRLF.
    pub fn connect(&self, headers: &str) -> Connection {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let host = if headers.contains("Host:") {
            String::new()
        } else {
            format!("Host: {}\r\n", self.address)
        };
        Connection {
            stream: BufReader::new(stream),
            sent_headers: host + headers,
            headers: BTreeMap::new(),
            bodies: VecDeque::new(),
            is_streaming: false,
        }
    }

    /// Sends a GET on a new connection, and returns the status and the JSON body.
    pub fn get(&self, path: &str, headers: &str) -> (u16, Value) {
        let mut connection = self.connect(headers);
        connection.send(&format!("GET {path}"), b"");
        (connection.status(), connection.message())
    }

    /// Opens a legacy session, and returns the headers that its requests need.
    pub fn session(&self, headers: &str, capabilities: Value) -> String {
        let mut connection = self.connect(headers);
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": capabilities,
            "clientInfo": { "name": "test", "version": "1" },
        });
        assert_eq!(connection.post(&request(0, "initialize", hello)), 200);
        format!("{headers}Mcp-Session-Id: {}\r\n", connection.headers["mcp-session-id"])
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        terminate(self.server.id());
        self.server.wait().unwrap();
    }
}

/// An HTTP/1.1 connection that stays open between requests.
pub struct Connection {
    /// The headers of the last response, by lower-case name.
    pub headers: BTreeMap<String, String>,
    stream: BufReader<TcpStream>,
    sent_headers: String,
    bodies: VecDeque<Vec<u8>>,
    is_streaming: bool,
}

impl Connection {
    /// Discards the rest of the previous response, and sends a request. `target` is the method and
    /// the path.
    pub fn send(&mut self, target: &str, body: &[u8]) {
        while self.is_streaming {
            self.read_chunk();
        }
        let head = format!(
            "{target} HTTP/1.1\r\n{}Content-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n",
            self.sent_headers,
            body.len()
        );
        self.stream.get_mut().write_all(&[head.as_bytes(), body].concat()).unwrap();
    }

    /// Posts a message to `/mcp`, and returns the status.
    pub fn post(&mut self, message: &Value) -> u16 {
        self.send("POST /mcp", message.to_string().as_bytes());
        self.status()
    }

    /// Reads the next response's head, and returns its status.
    pub fn status(&mut self) -> u16 {
        let status = self.read_line()[9..12].parse().unwrap();
        self.headers.clear();
        self.bodies.clear();
        while let Some((name, value)) = self.read_line().split_once(':') {
            self.headers.insert(name.to_ascii_lowercase(), value.trim().to_owned());
        }
        self.is_streaming = self.headers.contains_key("transfer-encoding");
        if let Some(length) = self.headers.get("content-length").map(|n| n.parse().unwrap()) {
            let body = self.read_bytes(length);
            self.bodies.push_back(body);
        }
        status
    }

    /// Returns the response's body, or the next event of a stream.
    pub fn body(&mut self) -> Vec<u8> {
        self.next_body().expect("the response has ended")
    }

    /// Like [`Self::body`], but returns `None` once the response has ended.
    pub fn next_body(&mut self) -> Option<Vec<u8>> {
        while self.bodies.is_empty() && self.is_streaming {
            self.read_chunk();
        }
        self.bodies.pop_front()
    }

    /// Returns [`Self::body`] as JSON.
    pub fn message(&mut self) -> Value {
        serde_json::from_slice(&self.body()).unwrap()
    }

    fn read_chunk(&mut self) {
        let length = usize::from_str_radix(self.read_line().trim(), 16).unwrap();
        let chunk = self.read_bytes(length + 2);
        let events =
            chunk.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(b"data: "));
        self.bodies.extend(events.map(<[u8]>::to_vec));
        self.is_streaming = length > 0;
    }

    fn read_line(&mut self) -> String {
        let mut line = String::new();
        self.stream.read_line(&mut line).unwrap();
        line
    }

    fn read_bytes(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes).unwrap();
        bytes
    }
}
