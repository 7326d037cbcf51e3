//! Tells from a client's first bytes which protocol it speaks. Whatever a server might take for
//! TLS or HTTP counts as that, however it is bent.

use rustls::server::Acceptor;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Opening {
    /// With its server name.
    Tls(Option<String>),
    Http,
    /// The start of its first line has been passed on, so its requests cannot be checked.
    LateHttp,
    /// It is meant as TLS or HTTP/2, and no name can be read from it.
    Nameless,
    Other,
}

/// More than any hello or request line needs.
const LONGEST_OPENING: usize = 64 * 1024;

impl Opening {
    /// `None` until there are enough bytes.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let opening = match bytes {
            [] | [0x14..=0x18] => None,
            [0x14..=0x18, 3, ..] => tls(bytes),
            _ => http(bytes),
        };
        opening.or((bytes.len() > LONGEST_OPENING).then_some(Self::Nameless))
    }

    pub(crate) fn is_text(bytes: &[u8]) -> bool {
        bytes.trim_ascii_start().first().is_some_and(u8::is_ascii_graphic)
    }
}

fn tls(mut bytes: &[u8]) -> Option<Opening> {
    let mut acceptor = Acceptor::default();
    while !bytes.is_empty() {
        match acceptor.read_tls(&mut bytes).map(|_| acceptor.accept()) {
            Ok(Ok(None)) => {}
            Ok(Ok(Some(hello))) => {
                return Some(Opening::Tls(hello.client_hello().server_name().map(str::to_owned)));
            }
            _ => return Some(Opening::Nameless),
        }
    }
    None
}

fn http(bytes: &[u8]) -> Option<Opening> {
    let bytes = bytes.trim_ascii_start();
    let end = bytes.iter().position(|byte| matches!(byte, b'\n' | 0));
    let line = &bytes[..end.unwrap_or(bytes.len())];
    let is_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(byte);
    if line.starts_with(b"PRI * HTTP/2") {
        Some(Opening::Nameless)
    } else if line
        .iter()
        .find(|byte| !is_token(byte))
        .is_some_and(|after| !after.is_ascii_whitespace())
    {
        Some(Opening::Other)
    } else {
        let has_version = line.windows(5).any(|word| word.eq_ignore_ascii_case(b"HTTP/"));
        end.map(|_| if has_version { Opening::Http } else { Opening::Other })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn hello(name: &'static str) -> Vec<u8> {
        let config = crate::authority::client_config(rustls::RootCertStore::empty()).unwrap();
        let mut client =
            rustls::ClientConnection::new(Arc::new(config), name.try_into().unwrap()).unwrap();
        let mut bytes = Vec::new();
        client.write_tls(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn no_prefix_of_tls_or_http_is_taken_for_anything_else() {
        let whole = hello("a.test");
        let records =
            whole[5..].chunks(7).map(|part| [&whole[..3], &[0, part.len() as u8], part].concat());
        for (bytes, expected) in [
            (records.collect::<Vec<_>>().concat(), Opening::Tls(Some("a.test".to_owned()))),
            (whole, Opening::Tls(Some("a.test".to_owned()))),
            (hello("10.0.0.1"), Opening::Tls(None)),
            (b"GET / HTTP/1.1\r\n".to_vec(), Opening::Http),
            (b"\r\n\r\n  get\t/\x01 http/1.1\n".to_vec(), Opening::Http),
            (b"PRI * HTTP/2".to_vec(), Opening::Nameless),
        ] {
            assert_eq!(Opening::of(&bytes), Some(expected));
            (0..bytes.len()).for_each(|cut| assert_eq!(Opening::of(&bytes[..cut]), None, "{cut}"));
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
