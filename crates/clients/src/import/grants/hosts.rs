//! Finds the services on this machine or its local network that an entry names.

use stockade_types::hosts::HostRule;

/// Returns the host and port of the address in a text such as `--db=postgres://localhost/app`, if
/// a grant of `public` would not reach that address. A cloud's metadata service is never returned.
pub(super) fn private_host_in(text: &str) -> Option<HostRule> {
    HostRule::of_address_in(text).filter(|rule| !HostRule::Public.covers(rule))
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
