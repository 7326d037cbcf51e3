//! Puts a refused lookup or connection in words, and proposes the host.

use stockade_permissions::Grants;
use stockade_types::hosts::{HTTPS_PORT, Host, HostRule, LOOPBACK, is_metadata_service};

use super::finding::{Finding, Subject, printable};

pub(super) fn lookup(name: String) -> Finding {
    propose(format!("was denied the host {name}"), Host::Name(name), HTTPS_PORT)
}

pub(super) fn connection(host: Host, port: u16) -> Finding {
    propose(format!("was denied a connection to {host}:{port}"), host, port)
}

pub(super) fn private_address(name: String, address: Host, port: u16) -> Finding {
    let what = format!("was denied {name}:{port}, which leads to the private address {address}");
    Finding { subject: Subject::Host(name), ..propose(what, address, port) }
}

pub(super) fn other_name(at: &HostRule, presented: Option<&str>) -> Finding {
    let subject = subject_of(&at.to_string());
    match presented.map(printable) {
        Some(name) => Finding::warning(
            subject,
            format!("connected to {at} and asked there for another host, {name}"),
        ),
        None => Finding::notice(
            subject,
            format!("was denied {at}, since it gave no TLS server name or HTTP/1 Host"),
        ),
    }
}

pub(super) fn unreachable(at: &str, reason: &str) -> Finding {
    Finding::notice(subject_of(at), format!("could not reach {at}: {}", printable(reason)))
}

fn subject_of(host_and_port: &str) -> Subject {
    match host_and_port.parse() {
        Ok(HostRule::At(host, port)) => subject(&host, port),
        _ => Subject::Host(host_and_port.to_owned()),
    }
}

fn subject(host: &Host, port: u16) -> Subject {
    match host {
        Host::Address(address) if LOOPBACK.contains(address) => Subject::LocalPort(port),
        Host::Address(address) => Subject::Host(address.to_string()),
        name if name.is_localhost() => Subject::LocalPort(port),
        name => Subject::Host(name.to_string()),
    }
}

fn propose(what: String, host: Host, port: u16) -> Finding {
    let subject = subject(&host, port);
    let host = match host {
        Host::Address(address) if is_metadata_service(address) => {
            let what = format!("{what}, where a cloud hands out credentials");
            return Finding::warning(subject, what);
        }
        Host::Address(address) if LOOPBACK.contains(&address) => Host::Name("localhost".to_owned()),
        other => other,
    };
    let rule = HostRule::At(host, port);
    let mut grants = Grants::default();
    // The addon chooses the name, and could choose one such as `public` that means more when typed.
    if rule.to_string().parse::<HostRule>().is_ok_and(|typed| typed == rule) {
        grants.hosts.push(rule);
    }
    Finding::proposing(subject, what, grants)
}
