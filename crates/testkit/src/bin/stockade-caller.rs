//! `caller ADDRESS SERVER_NAME|- REQUEST…` sends requests on one connection, and prints the
//! responses as they arrive. A `-` in place of the server name means no TLS. The trusted
//! certificates are read from `SSL_CERT_FILE`.
//!
//! In a request, `|` ends a line, `$KEY` is the value of the variable `KEY`, and `$BASIC` is a
//! Basic login with that value as its password. `$UPLOAD` at its end sends a body of 16 MiB.

use std::env;
use std::error::Error;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

const UPLOAD_BYTES: u64 = 16 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<_> = env::args().skip(1).collect();
    let [address, name, requests @ ..] = &words[..] else { return Err("too few words".into()) };
    let stream = TcpStream::connect(address)?;
    if name == "-" {
        return Ok(exchange(stream, requests)?);
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        CertificateDer::pem_file_iter(env::var("SSL_CERT_FILE")?)?.flatten(),
    );
    let config =
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
    let session = ClientConnection::new(Arc::new(config), name.clone().try_into()?)?;
    Ok(exchange(StreamOwned::new(session, stream), requests)?)
}

fn exchange(mut stream: impl Read + Write, requests: &[String]) -> io::Result<()> {
    let key = env::var("KEY").unwrap_or_default();
    let basic = BASE64_STANDARD.encode(format!("user:{key}"));
    let text =
        requests.concat().replace('|', "\r\n").replace("$KEY", &key).replace("$BASIC", &basic);
    match text.strip_suffix("$UPLOAD") {
        None => stream.write_all(text.as_bytes())?,
        Some(head) => {
            write!(stream, "{head}Content-Length: {UPLOAD_BYTES}\r\n\r\n")?;
            // A server that answers early may not take it all.
            let _ = io::copy(&mut io::repeat(b'x').take(UPLOAD_BYTES), &mut stream);
        }
    }
    let mut chunk = [0; 4096];
    loop {
        match stream.read(&mut chunk) {
            Ok(0) => return Ok(()),
            // The tests' servers close the connection without a TLS `close_notify`.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return writeln!(io::stderr(), "no close_notify");
            }
            Err(error) => return Err(error),
            Ok(length) => io::stdout().write_all(&chunk[..length])?,
        }
    }
}
