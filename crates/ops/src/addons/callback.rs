//! Waits for the address that a browser ends up at after a login.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use crate::context::Ops;
use crate::error::Error;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: u64 = 32 * 1024;
const MAX_HEADERS: usize = 256;
const PAGE: &str = "You can close this page. The terminal says how the login went.";

enum Returned {
    FromBrowser(String),
    Pasted(String),
}

/// Takes an address that the user copied from a browser on another machine.
pub struct AddressSender(Sender<Returned>);

impl AddressSender {
    /// Returns false once the login has ended.
    pub fn send(&self, address: &str) -> bool {
        self.0.send(Returned::Pasted(address.trim().to_owned())).is_ok()
    }
}

/// The sockets on loopback that the browser returns to.
pub(super) struct Callback {
    listeners: Vec<TcpListener>,
    sender: Sender<Returned>,
    returned: Receiver<Returned>,
}

impl Callback {
    pub(super) fn new(listeners: Vec<TcpListener>) -> Self {
        let (sender, returned) = mpsc::channel();
        Self { listeners, sender, returned }
    }

    pub(super) fn address_sender(&self) -> AddressSender {
        AddressSender(self.sender.clone())
    }

    /// Returns the first address that `is_answer` accepts. Any program can connect to the port, so
    /// other requests are ignored.
    pub(super) fn wait(self, ops: &Ops, is_answer: impl Fn(&str) -> bool) -> Result<String, Error> {
        let Self { listeners, sender, returned } = self;
        for listener in listeners {
            let sender = sender.clone();
            thread::spawn(move || accept_requests(&listener, &sender));
        }
        let deadline = Instant::now() + LOGIN_TIMEOUT;
        loop {
            match returned.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Returned::FromBrowser(address) | Returned::Pasted(address))
                    if is_answer(&address) =>
                {
                    return Ok(address);
                }
                Ok(Returned::Pasted(_)) => {
                    ops.warn("that is not this login's address; paste all of it");
                }
                Ok(Returned::FromBrowser(_)) => {}
                Err(_) => return Err(Error::LoginTimedOut),
            }
        }
    }
}

/// Each connection gets a thread, since a browser may open one that it never uses.
fn accept_requests(listener: &TcpListener, sender: &Sender<Returned>) {
    for stream in listener.incoming().flatten() {
        let sender = sender.clone();
        thread::spawn(move || {
            if let Ok(target) = answer_request(&stream) {
                // The login may have ended meanwhile.
                let _ = sender.send(Returned::FromBrowser(format!("http://127.0.0.1{target}")));
            }
        });
    }
}

/// Returns the request's target.
fn answer_request(mut stream: &TcpStream) -> io::Result<String> {
    stream.set_read_timeout(Some(READ_TIMEOUT))?;
    let target = read_target(stream)?;
    // The target counts even if the browser has not waited for the page.
    let _ = write!(
        stream,
        "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{PAGE}",
        PAGE.len()
    );
    Ok(target)
}

/// Reads the whole head of a request. Closing a socket with unread bytes would reset the
/// connection, and the browser would show an error.
fn read_target(stream: impl Read) -> io::Result<String> {
    let mut stream = stream.take(MAX_HEAD_BYTES);
    let mut head = Vec::new();
    let mut chunk = [0; 4096];
    loop {
        let length = stream.read(&mut chunk)?;
        if length == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        head.extend_from_slice(&chunk[..length]);
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&head).map_err(io::Error::other)?.is_complete() {
            return Ok(request.path.unwrap_or_default().to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_that_arrives_in_pieces_gives_its_target() {
        let pieces =
            b"GET /callback?co".chain(&b"de=x HTTP/1.1\r\nHost: a\r"[..]).chain(&b"\n\r\n"[..]);
        assert_eq!(read_target(pieces).unwrap(), "/callback?code=x");
    }

    #[test]
    fn a_browser_gets_the_page_and_its_address_is_passed_on() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut browser = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        browser.write_all(b"GET /callback?code=x HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").unwrap();
        assert_eq!(answer_request(&listener.accept().unwrap().0).unwrap(), "/callback?code=x");
        assert!(io::read_to_string(browser).unwrap().ends_with(PAGE));
    }

    #[test]
    fn a_header_need_not_be_utf8() {
        let head = b"GET /callback HTTP/1.1\r\nCookie: a=\xFF\r\n\r\n";
        assert_eq!(read_target(&head[..]).unwrap(), "/callback");
    }

    #[test]
    fn what_is_not_a_whole_http_head_gives_no_target() {
        let long = format!("GET /callback HTTP/1.1\r\nCookie: {}\r\n\r\n", "a".repeat(40_000));
        for head in
            ["", "not /callback http\r\n\r\n", "GET /callback HTTP/1.1\r\nHost: a\r\n", &long]
        {
            assert!(read_target(head.as_bytes()).is_err(), "{head:.40}");
        }
    }
}
