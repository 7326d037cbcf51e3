//! Finds the services on this machine or its local network that an entry names.

use std::collections::BTreeMap;

use stockade_types::hosts::HostRule;

/// Returns the host and port of the address in a text such as `--db=postgres://localhost/app`, if
/// a grant of `public` would not reach that address. A cloud's metadata service is never returned.
pub(in crate::import) fn private_host_in(text: &str) -> Option<HostRule> {
    HostRule::of_address_in(text).filter(|rule| !HostRule::Public.covers(rule))
}

/// Returns the services that pairs of variables name, such as `DB_HOST` and `DB_PORT`.
pub(in crate::import) fn private_hosts_among(
    variables: &BTreeMap<String, String>,
) -> Vec<HostRule> {
    let mut rules = Vec::new();
    for (name, host) in variables {
        let Some(prefix) = name.strip_suffix("HOST") else { continue };
        let service = prefix.to_lowercase().replace("pg", "postgres");
        let port = variables.get(&format!("{prefix}PORT"));
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        rules.extend(private_host_in(&format!("{service}://{host}{port}")));
    }
    rules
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
