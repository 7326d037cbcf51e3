//! Finds the services on this machine or its local network that an entry names.

use stockade_types::hosts::{Host, HostRule, is_metadata_service};
use url::Url;

/// The default port of each scheme that starts with this text. The first match counts.
const DEFAULT_PORTS: &[(&str, u16)] = &[
    ("https", 443),
    ("http", 80),
    ("wss", 443),
    ("ws", 80),
    ("postgres", 5432),
    ("mysql", 3306),
    ("redis", 6379),
    ("mongodb", 27017),
    ("bolt", 7687),
];

/// Returns the host and port of the address in a text such as `--db=postgres://localhost/app`, if
/// a grant of `public` would not reach that address. A cloud's metadata service is never returned.
pub(super) fn private_host_in(text: &str) -> Option<HostRule> {
    let (before, after) = text.split_once("://")?;
    let scheme = before.rsplit('=').next()?;
    // The text's own scheme may be no valid scheme, as in `jdbc:postgresql`. Under an unknown
    // scheme, the parser also leaves the host and the port as they are written.
    let url = Url::parse(&format!("unknown://{after}")).ok()?;

    let host = Host::parse(url.host_str()?)?;
    if matches!(host, Host::Address(address) if is_metadata_service(address)) {
        return None;
    }
    let port = url.port().or_else(|| default_port(scheme)).filter(|port| *port != 0)?;
    let rule = HostRule::At(host, port);
    if HostRule::Public.covers(&rule) { None } else { Some(rule) }
}

fn default_port(scheme: &str) -> Option<u16> {
    let (_, port) = DEFAULT_PORTS.iter().find(|(known, _)| scheme.starts_with(known))?;
    Some(*port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_private_address_needs_a_grant_of_its_own() {
        for (text, expected) in [
            ("--db=postgresql://me:p@ss@localhost/app", Some("localhost:5432")),
            ("jdbc:mysql://10.0.0.7:3307/app", Some("10.0.0.7:3307")),
            ("http://[::1]?x=1", Some("[::1]:80")),
            ("https://example.org:8443/", None),
            ("amqp://localhost", None),
            ("http://localhost:0", None),
            ("localhost:80", None),
        ] {
            let found = private_host_in(text).map(|rule| rule.to_string());
            assert_eq!(found.as_deref(), expected, "{text}");
        }
    }
}
