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

/// Names what a screen masks although the entry holds it in clear.
pub(super) fn masked_parts(server: &ServerEntry) -> Vec<String> {
    let real = server.transport.keys();
    let shown = mask_entry(server).transport.keys();
    let mut parts = Vec::new();
    for (real, shown) in
        [(&real.stdio.env, &shown.stdio.env), (&real.http.headers, &shown.http.headers)]
    {
        let masked = real.iter().filter(|(name, value)| shown.get(*name) != Some(value));
        parts.extend(masked.map(|(name, _)| name.clone()));
    }
    if real.stdio.args != shown.stdio.args {
        parts.push("a part of its arguments".to_owned());
    }
    if real.http.url != shown.http.url {
        parts.push("a part of its address".to_owned());
    }
    parts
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
