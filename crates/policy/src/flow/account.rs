//! Finds the credential that gives an addon one of the user's accounts.

use std::collections::BTreeMap;

use stockade_manifest::transport::Transport;
use stockade_redact::{Redactor, is_secret_name, secrets_in_arguments};

use crate::server::ServerEntry;

/// The value of such a variable usually has a login in it.
const CONNECTION_VARIABLES: &[&str] = &["DATABASE_URL", "DATABASE_URI", "CONNECTION_STRING"];
/// A setting with one of these values is a switch, whatever its name.
const SWITCH_VALUES: &[&str] = &["", "0", "1", "true", "false"];

/// Says where the credential is, and never what it is.
pub(super) fn credential_of(server: &ServerEntry) -> Option<String> {
    if let Some(secret) = server.secrets.first() {
        return Some(format!("it holds the secret {}", secret.name));
    }
    if let Some(name) = server.grants().env.iter().find(|name| is_credential_variable(name)) {
        return Some(format!("it gets your {name}"));
    }
    if server.env_file.is_some() {
        return Some("it gets a file of your variables".to_owned());
    }
    let place = match &server.transport {
        Transport::Stdio(command) => match name_of_credential(&command.env) {
            Some(name) => format!("the variable {name}"),
            None if has_credential(&command.args) => "its arguments".to_owned(),
            None => return None,
        },
        Transport::Http(endpoint) => match name_of_credential(&endpoint.headers) {
            Some(name) => format!("the header {name}"),
            None if address_has_credential(endpoint.url.as_str()) => "its address".to_owned(),
            None => return None,
        },
    };
    Some(format!("it has a credential in {place}"))
}

fn is_credential_variable(name: &str) -> bool {
    is_secret_name(name) || CONNECTION_VARIABLES.iter().any(|ending| name.ends_with(ending))
}

fn name_of_credential(settings: &BTreeMap<String, String>) -> Option<&String> {
    let (name, _) = settings.iter().find(|(name, value)| is_credential(name, value))?;
    Some(name)
}

fn is_credential(name: &str, value: &str) -> bool {
    let is_switch = SWITCH_VALUES.iter().any(|word| value.eq_ignore_ascii_case(word));
    is_secret_name(name) && !is_switch || looks_like_secret(value)
}

fn has_credential(args: &[String]) -> bool {
    secrets_in_arguments(args).next().is_some() || args.iter().any(|word| looks_like_secret(word))
}

fn address_has_credential(address: &str) -> bool {
    let (start, query) = address.split_once('?').unwrap_or((address, ""));
    let has_login = start.split('/').nth(2).is_some_and(|authority| authority.contains('@'));
    let mut parameters = query.split('&').filter_map(|pair| pair.split_once('='));
    has_login
        || looks_like_secret(address)
        || parameters.any(|(name, value)| is_credential(name, value))
}

fn looks_like_secret(text: &str) -> bool {
    Redactor::default().text(text) != text
}
