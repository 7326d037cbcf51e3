//! What a confined program sends to its relay, the rules that judge it, and a remote addon's
//! challenge.

use std::sync::Arc;

use rustls::{ClientConfig, ClientConnection, RootCertStore};
use stockade_egress::{Opening, dns_reply};
use stockade_http::oauth::Challenge;
use stockade_types::HttpUrl;
use stockade_types::hosts::{Host, HostRule, LOOPBACK};

use crate::{Target, owned, piece_length};

pub(crate) const HOST_RULES: Target = Target {
    name: "host-rules",
    check: host_rules,
    seeds: || {
        owned(&[
            "*.Example.org:8443 a.b.example.org:8443 *.b.example.org:8443",
            "public 8.8.8.8:53 [fd00::5]:80",
            "localhost:80 127.0.0.1:80 [::ffff:127.0.0.1]:80",
            "a.test https://me@a.test:1/x",
        ])
    },
};

/// A rule is stored as text, and must then mean the same.
fn host_rules(input: &[u8]) -> Option<()> {
    let words = str::from_utf8(input).ok()?.split(' ').take(4);
    let rules = Vec::from_iter(words.filter_map(|word| {
        word.parse().ok().or_else(|| word.parse::<HttpUrl>().ok()?.endpoint().cloned())
    }));
    for rule in &rules {
        assert_eq!(rule.to_string().parse().as_ref(), Ok(rule));
        assert!(rule.covers(rule));
        if let HostRule::At(Host::Name(name) | Host::Below(name), _) = rule {
            assert!(name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-._".contains(&c)));
        }
    }
    rules.first().map(drop)
}

pub(crate) const DNS: Target = Target {
    name: "dns",
    check: dns,
    seeds: || {
        owned(&[
            "ab\x01\0\0\x01\0\0\0\0\0\0\x01a\x04test\0\0\x01\0\x01",
            "cd\x01\x20\0\x01\0\0\0\0\0\x01\x01B\x04test\0\0\x1c\0\x01\0\0\x29\x04\0\0\0\0\0\0\0",
        ])
    },
};

fn dns(query: &[u8]) -> Option<()> {
    thread_local! {
        static RUNTIME: tokio::runtime::Runtime =
            tokio::runtime::Builder::new_current_thread().build().unwrap();
    }
    let look_up = async |name: &str| {
        assert_eq!(Host::parse(name), Some(Host::Name(name.to_owned())));
        LOOPBACK.repeat(20)
    };
    let reply = RUNTIME.with(|runtime| runtime.block_on(dns_reply(query, look_up)))?;
    assert!(reply.len() <= 512 && reply[..2] == query[..2]);
    Some(())
}

pub(crate) const SERVER_NAME: Target = Target {
    name: "server-name",
    check: server_name,
    seeds: || {
        let provider = rustls::crypto::aws_lc_rs::default_provider().into();
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(RootCertStore::empty())
            .with_no_client_auth();
        let (name, mut hello) = ("a.test".try_into().unwrap(), Vec::new());
        ClientConnection::new(Arc::new(config), name).unwrap().write_tls(&mut hello).unwrap();
        [vec![hello], owned(&["GET / HTTP/1.1\r\nHost: a\r\n\r\n", "PRI * HTTP/2.0\r\n"])].concat()
    },
};

/// Sending in pieces cannot make TLS or HTTP pass for something else, or under another name.
fn server_name(input: &[u8]) -> Option<()> {
    let whole = Opening::of(input);
    let cut = input.len() * piece_length(input) / 33;
    let early = Opening::of(&input[..cut]);
    if let (Some(early), Some(Opening::Tls(_) | Opening::Http)) = (&early, &whole) {
        assert_eq!(Some(early), whole.as_ref());
    }
    whole.map(drop)
}

pub(crate) const CHALLENGE: Target = Target {
    name: "challenge",
    check: challenge,
    seeds: || {
        owned(&[
            r#"Bearer error="insufficient_scope", scope="read write""#,
            r#"Basic realm="a, \"b\"", bearer Resource_Metadata = "https://a.test/x""#,
            "Negotiate YWI=, Bearer resource_metadata=https://a.test/x?y=z scope=files:read",
        ])
    },
};

/// Any header can be parsed. Any text, once quoted, is read back whole and adds no parameter,
/// whether or not the rest of the header is well formed.
fn challenge(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok()?;
    let escaped = text.replace('\\', r"\\").replace('"', r#"\""#);
    for realm in ["well-formed", "https://unquoted.test/"] {
        let quoting = Challenge::parse(&format!(r#"Bearer realm={realm}, scope="{escaped}""#));
        assert_eq!(quoting.scope(), Some(text));
        assert_eq!(quoting.resource_metadata(), None);
        assert!(!quoting.lacks_scope());
    }
    if Challenge::parse(text) == Challenge::default() { None } else { Some(()) }
}
