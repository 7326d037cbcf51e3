//! Compares a source of a content security policy, such as `https://*.example.com`, with a grant.

use stockade_types::hosts::{HTTPS_PORT, Host, HostRule};

const HTTP_PORT: u16 = 80;
/// These let a page reach no host.
const HOSTLESS_SOURCES: [&str; 7] = [
    "data:",
    "blob:",
    "'none'",
    "'self'",
    "'unsafe-eval'",
    "'unsafe-inline'",
    "'wasm-unsafe-eval'",
];
/// The top-level domains that only this machine or its own network can resolve.
const LOCAL_DOMAINS: [&str; 9] =
    ["localhost", "localdomain", "local", "internal", "intranet", "lan", "home", "corp", "arpa"];

struct Source<'a> {
    /// The form of the source's scheme that has TLS.
    secure_scheme: &'static str,
    plain_scheme: Option<&'static str>,
    /// `None` for any host.
    host: Option<Host>,
    /// `None` for any port.
    port: Option<u16>,
    path: &'a str,
}

/// The sources that allow what both `source` and the grant allow.
pub(super) fn allowed_part(source: &str, granted: &[HostRule]) -> Vec<String> {
    if HOSTLESS_SOURCES.contains(&source) {
        return vec![source.to_owned()];
    }
    let Some(parsed) = Source::parse(source) else { return Vec::new() };
    if granted.iter().any(|rule| parsed.is_within(rule)) {
        return vec![source.to_owned()];
    }
    granted.iter().filter_map(|rule| parsed.narrowed_to(rule)).collect()
}

/// The grant that would allow all of this source, if there is one.
pub(super) fn grant_for(source: &str) -> Option<HostRule> {
    let source = Source::parse(source)?;
    Some(HostRule::At(source.host?, source.port?))
}

impl<'a> Source<'a> {
    /// Refuses whatever a browser could read as another host, or a client as a second source.
    fn parse(text: &'a str) -> Option<Self> {
        if !text.bytes().all(|c| c.is_ascii_alphanumeric() || b".-_*:/[]%~+@".contains(&c)) {
            return None;
        }
        let (scheme, rest) = match (text.split_once("://"), text.strip_suffix(':')) {
            (Some(parts), _) => parts,
            (None, Some(scheme)) => (scheme, "*:*"),
            (None, None) if text == "*" => ("https", "*:*"),
            // A source without a scheme has the page's.
            (None, None) => ("https", text),
        };
        let (secure_scheme, plain_scheme) = match scheme.to_ascii_lowercase().as_str() {
            "https" => ("https", None),
            "http" => ("https", Some("http")),
            "wss" => ("wss", None),
            "ws" => ("wss", Some("ws")),
            _ => return None,
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, "*")) => (host, None),
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None if plain_scheme.is_some() => (authority, Some(HTTP_PORT)),
            None => (authority, Some(HTTPS_PORT)),
        };
        let host = if host == "*" { None } else { Some(Host::parse_pattern(host)?) };
        Some(Self { secure_scheme, plain_scheme, host, port, path })
    }

    fn is_within(&self, rule: &HostRule) -> bool {
        let Some(host) = &self.host else { return false };
        match (rule, self.port) {
            (HostRule::Public, _) if is_local_name(host) => false,
            (HostRule::Public, port) => {
                rule.covers(&HostRule::At(host.clone(), port.unwrap_or(HTTPS_PORT)))
            }
            (HostRule::At(..), Some(port)) => rule.covers(&HostRule::At(host.clone(), port)),
            (HostRule::At(..), None) => false,
        }
    }

    fn narrowed_to(&self, rule: &HostRule) -> Option<String> {
        let HostRule::At(granted, port) = rule else { return None };
        let host = match &self.host {
            Some(own) if granted.covers(own) => own,
            Some(own) if !own.covers(granted) => return None,
            _ => granted,
        };
        // A browser lets a source on the port of HTTP stand for that of HTTPS too.
        let is_upgrade = self.port == Some(HTTP_PORT) && *port == HTTPS_PORT;
        if self.port.is_some_and(|own| own != *port) && !is_upgrade {
            return None;
        }
        let path = self.path;
        if *port == HTTPS_PORT {
            return Some(format!("{}://{host}{path}", self.secure_scheme));
        }
        Some(format!("{}://{host}:{port}{path}", self.plain_scheme.unwrap_or(self.secure_scheme)))
    }
}

/// The sandbox holds `public` to public addresses when it connects, but a browser takes any.
fn is_local_name(host: &Host) -> bool {
    match host {
        Host::Name(name) if !name.contains('.') => true,
        Host::Name(name) | Host::Below(name) => {
            name.rsplit('.').next().is_some_and(|domain| LOCAL_DOMAINS.contains(&domain))
        }
        Host::Address(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_kept_narrowed_or_dropped() {
        for (grant, source, expected) in [
            ("a.example", "https://a.example", "https://a.example"),
            ("a.example", "wss://A.example:443/x/", "wss://A.example:443/x/"),
            ("a.example", "a.example", "a.example"),
            ("a.example", "data:", "data:"),
            ("a.example", "http://a.example", "https://a.example"),
            ("a.example", "https://a.example:*", "https://a.example"),
            ("a.example", "https://*.example", "https://a.example"),
            ("a.example b.example:8443", "*", "https://a.example https://b.example:8443"),
            ("a.example", "wss:", "wss://a.example"),
            ("*.a.example", "https://*.b.a.example", "https://*.b.a.example"),
            ("*.a.example", "https://*.example", "https://*.a.example"),
            ("localhost:3000", "http://localhost:*", "http://localhost:3000"),
            ("localhost:3000", "http://127.0.0.1:3000", "http://127.0.0.1:3000"),
            ("public", "https://*.b.example:*", "https://*.b.example:*"),
            ("*.a.example", "https://a.example", ""),
            ("a.example", "https://a.example:8443", ""),
            ("a.example", "https://a.example.b.example", ""),
            ("a.example", "https://a.example@b.example", ""),
            ("a.example", "https://a.example/ https://b.example", ""),
            ("a.example", "https://a.example/;connect-src", ""),
            ("a.example", "https://b.example\\.a.example", ""),
            ("a.example", "ftp://a.example", ""),
            ("a.example", "'strict-dynamic'", ""),
            ("public", "*", ""),
            ("public", "http://localhost:3000", ""),
            ("public", "http://app.localhost", ""),
            ("public", "http://router", ""),
            ("public", "http://*.local:*", ""),
            ("public", "https://wiki.Internal.", ""),
            ("public wiki.internal", "https://wiki.internal", "https://wiki.internal"),
            ("public", "http://192.168.1.1", ""),
            ("public", "http://[::1]", ""),
            ("public", "http://0x7f000001", ""),
            ("", "https://a.example", ""),
        ] {
            let granted: Vec<_> = grant.split_whitespace().map(|h| h.parse().unwrap()).collect();
            assert_eq!(allowed_part(source, &granted).join(" "), expected, "{source} in {grant}");
        }
    }
}
