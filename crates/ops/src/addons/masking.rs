//! Masks the secrets in an entry before a front end gets it. A screen ends up in scrollback, in bug
//! reports and in an agent's context.

use std::collections::BTreeMap;

use stockade_manifest::transport::Transport;
use stockade_policy::server::ServerEntry;
use stockade_redact::{Redactor, is_secret_name};

pub(super) fn mask_text(text: &str) -> String {
    Redactor::default().text(text).into_owned()
}

pub(super) fn mask_entry(server: &ServerEntry) -> ServerEntry {
    let mut server = server.clone();
    for argument in server.transport.args_mut() {
        *argument = mask_text(argument);
    }
    mask_values(server.transport.env_mut());
    if let Transport::Http(endpoint) = &mut server.transport {
        mask_values(&mut endpoint.headers);
        endpoint.url = endpoint.url.masked(mask_text);
    }
    server
}

fn mask_values(values: &mut BTreeMap<String, String>) {
    for (name, value) in values {
        let token = value.strip_prefix("Bearer ").or(value.strip_prefix("Basic ")).unwrap_or(value);
        // A value with spaces or shell syntax is shown, since masking it whole could hide code.
        let is_one_word = !token.is_empty() && !token.contains([' ', '|', '`', '(', '{']);
        *value =
            if is_one_word && is_secret_name(name) { "(hidden)".into() } else { mask_text(value) };
    }
}
