//! Masks the secrets in an entry before a front end gets it. A screen ends up in scrollback, in bug
//! reports and in an agent's context.

use std::collections::BTreeMap;

use stockade_manifest::transport::Transport;
use stockade_policy::server::ServerEntry;
use stockade_redact::{Redactor, is_secret_name, secrets_in_arguments};

const HIDDEN: &str = "(hidden)";

pub fn mask_text(text: &str) -> String {
    Redactor::default().text(text).into_owned()
}

pub(super) fn mask_entry(server: &ServerEntry) -> ServerEntry {
    let mut server = server.clone();
    mask_arguments(server.transport.args_mut());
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
        *value = if is_one_word(token) && is_secret_name(name) {
            HIDDEN.into()
        } else {
            mask_text(value)
        };
    }
}

fn mask_arguments(args: &mut [String]) {
    for argument in args.iter_mut() {
        *argument = mask_text(argument);
    }
    for at in 0..args.len() {
        // The secret is the next word, or follows an `=` in this one.
        let is_joined = args[at].contains('=');
        let last = if is_joined { at } else { (at + 1).min(args.len() - 1) };
        let secret = secrets_in_arguments(&args[at..=last]).next().map(str::to_owned);
        if let Some(secret) =
            secret.filter(|secret| is_one_word(secret) && !secret.contains("[REDACTED"))
        {
            let start = args[last].len() - secret.len();
            args[last].replace_range(start.., HIDDEN);
        }
    }
}

/// A value with spaces or shell syntax is shown, since masking it whole could hide code.
fn is_one_word(value: &str) -> bool {
    !value.is_empty() && !value.contains([' ', '|', '`', '(', '{'])
}
