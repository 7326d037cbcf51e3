//! Tells from a client's first bytes which protocol the client speaks.
//!
//! Unknown protocols are passed on unchecked. So anything that a lenient server might take for TLS
//! or HTTP has to count as TLS or HTTP here, however malformed. This is why `httparse` does not
//! make the decision: a request that it refuses could still reach another host on such a server.
//! No host is taken from an HTTP opening. The `http` module reads requests, and refuses bad ones.

use hyper::Method;
use rustls::server::Acceptor;

/// More than any TLS hello or request line needs.
const MAX_OPENING_BYTES: usize = 64 * 1024;
const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2";
const VERSION_PREFIX: &[u8] = b"HTTP/";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Opening {
    /// A TLS hello, with its server name if it has one.
    Tls(Option<String>),
    Http,
    /// HTTP whose first line has been passed on in part, so that its requests cannot be checked.
    UncheckableHttp,
    /// Bytes from which no host name can be read: broken TLS, HTTP/2 or an overlong opening.
    Nameless,
    Other,
}

impl Opening {
    /// Classifies a client's first bytes, or returns `None` if more bytes are needed.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        // A TLS record starts with a content type from 0x14 to 0x18, and the major version 3.
        let opening = match bytes {
            [] | [0x14..=0x18] => None,
            [0x14..=0x18, 3, ..] => Self::of_tls_records(bytes),
            _ => Self::of_first_line(bytes),
        };
        if opening.is_none() && bytes.len() > MAX_OPENING_BYTES {
            return Some(Self::Nameless);
        }
        opening
    }

    fn of_tls_records(mut bytes: &[u8]) -> Option<Self> {
        let mut acceptor = Acceptor::default();
        while !bytes.is_empty() {
            if acceptor.read_tls(&mut bytes).is_err() {
                return Some(Self::Nameless);
            }
            match acceptor.accept() {
                Ok(None) => {}
                Ok(Some(accepted)) => {
                    let name = accepted.client_hello().server_name().map(str::to_owned);
                    return Some(Self::Tls(name));
                }
                Err(_) => return Some(Self::Nameless),
            }
        }
        None
    }

    /// A line counts as HTTP if its first word could be a method and `HTTP/` appears anywhere.
    fn of_first_line(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.trim_ascii_start();
        let line_end = bytes.iter().position(|byte| matches!(byte, b'\n' | 0));
        let line = &bytes[..line_end.unwrap_or(bytes.len())];
        if line.starts_with(HTTP2_PREFACE) {
            return Some(Self::Nameless);
        }
        let first_word = line.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        if !first_word.is_empty() && Method::from_bytes(first_word).is_err() {
            return Some(Self::Other);
        }
        match line_end {
            None => None,
            Some(_) if has_http_version(line) => Some(Self::Http),
            Some(_) => Some(Self::Other),
        }
    }
}

fn has_http_version(line: &[u8]) -> bool {
    line.windows(VERSION_PREFIX.len()).any(|window| window.eq_ignore_ascii_case(VERSION_PREFIX))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;

    fn hello(name: &'static str) -> Vec<u8> {
        let config = crate::authority::client_config(rustls::RootCertStore::empty()).unwrap();
        let mut client =
            rustls::ClientConnection::new(Arc::new(config), name.try_into().unwrap()).unwrap();
        let mut bytes = Vec::new();
        client.write_tls(&mut bytes).unwrap();
        bytes
    }

    /// Splits one TLS record into records of seven bytes.
    fn fragmented(record: &[u8]) -> Vec<u8> {
        let (header, payload) = record.split_at(5);
        let parts = payload.chunks(7);
        parts.flat_map(|part| [&header[..3], &[0, part.len() as u8], part].concat()).collect()
    }

    #[test]
    fn no_prefix_of_tls_or_http_is_taken_for_anything_else() {
        for (bytes, expected) in [
            (fragmented(&hello("a.test")), Opening::Tls(Some("a.test".to_owned()))),
            (hello("a.test"), Opening::Tls(Some("a.test".to_owned()))),
            (hello("10.0.0.1"), Opening::Tls(None)),
            (b"GET / HTTP/1.1\r\n".to_vec(), Opening::Http),
            (b"\r\n\r\n  get\t/\x01 http/1.1\n".to_vec(), Opening::Http),
            (b"!#$%&'*+-.^_`|~09azAZ / HTTP/1.1\n".to_vec(), Opening::Http),
            (b"PRI * HTTP/2".to_vec(), Opening::Nameless),
        ] {
            assert_eq!(Opening::of(&bytes), Some(expected));
            for cut in 0..bytes.len() {
                assert_eq!(Opening::of(&bytes[..cut]), None, "{cut}");
            }
        }
    }

    proptest! {
        #[test]
        fn whatever_httparse_accepts_is_http(
            head in "(\r?\n)?[!-~]{1,4} [!-~é]{1,8} HTTP/1\\.[01]\r?\n\r?\n",
        ) {
            if httparse::Request::new(&mut []).parse(head.as_bytes()).is_ok() {
                prop_assert_eq!(Opening::of(head.as_bytes()), Some(Opening::Http));
            }
        }
    }

    #[test]
    fn a_hello_behind_another_record_does_not_pass_as_bytes() {
        let warning = [0x15, 3, 1, 0, 2, 1, 0x5a];
        let opening = Opening::of(&[&warning[..], &hello("b.test")].concat());
        assert!(matches!(opening, Some(Opening::Nameless | Opening::Tls(Some(_)))), "{opening:?}");
    }

    #[test]
    fn other_protocols_are_known_by_their_first_message() {
        let postgres = b"\0\0\0\x08\x04\xd2\x16\x2f";
        for bytes in [
            &postgres[..],
            b"*1\r\n$4\r\nPING\r\n",
            b"SSH-2.0-x y\r\n",
            b"AMQP\0\0\x09\x01",
            b"\x10\x0c",
        ] {
            assert_eq!(Opening::of(bytes), Some(Opening::Other));
        }
    }
}
