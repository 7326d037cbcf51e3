//! `stockade ui`, and a plain HTTP client for it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::wait::TIMEOUT;
use crate::world::World;

/// A running `stockade ui`. Dropping this value stops the server.
pub struct Page {
    server: Child,
    /// As it was printed, with the token.
    pub url: String,
    /// `HOST:PORT`
    pub address: String,
    pub token: String,
}

pub struct Reply {
    pub status: u16,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Page {
    /// Starts the server, and waits until it listens.
    #[track_caller]
    pub fn start(w: &World, flags: &str) -> Self {
        let mut command = w.stockade(&format!("ui {flags}"));
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let url = url.trim_end().to_owned();
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { server, address: address.to_owned(), token: token.to_owned(), url }
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// Sends one request. `target` is the method and the path, and each header ends in CRLF.
    #[track_caller]
    pub fn request(&self, target: &str, headers: &str) -> Reply {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let host = if headers.contains("Host:") {
            String::new()
        } else {
            format!("Host: {}\r\n", self.address)
        };
        // The server may answer and close before it has read all of a request that it refuses.
        let _ = stream.write_all(format!("{target} HTTP/1.1\r\n{host}{headers}\r\n").as_bytes());
        let mut response = String::new();
        let _ = stream.read_to_string(&mut response);

        let (head, body) = response.split_once("\r\n\r\n").expect("no response came");
        let fields = head.lines().filter_map(|line| line.split_once(": "));
        Reply {
            status: head[9..12].parse().unwrap(),
            headers: fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect(),
            body: body.to_owned(),
        }
    }

    /// The header that holds the token.
    pub fn authorization(&self) -> String {
        format!("Authorization: Bearer {}\r\n", self.token)
    }

    /// Gets a route's JSON with the token. The request must succeed.
    #[track_caller]
    pub fn data(&self, path: &str) -> Value {
        let reply = self.request(&format!("GET {path}"), &self.authorization());
        assert_eq!(reply.status, 200, "{}", reply.body);
        serde_json::from_str(&reply.body).unwrap()
    }

    /// Sends the signal of Ctrl-C, and returns the exit status.
    pub fn interrupt(&mut self) -> Option<i32> {
        kill_process(Pid::from_child(&self.server), Signal::INT).unwrap();
        self.server.wait().unwrap().code()
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if self.server.kill().is_ok() {
            let _ = self.server.wait();
        }
    }
}
