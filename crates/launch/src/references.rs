//! Fills an entry's `{env:NAME}` references with the values that the variables have now.

use std::collections::BTreeMap;

use stockade_manifest::transport::{LocalCommand, RemoteEndpoint};
use stockade_policy::server::ServerEntry;
use stockade_types::env_reference::Values;

use crate::{Secrets, UserContext};

/// Returns the entry's command, still in stored form. `None` for a remote addon.
pub(crate) fn filled_command(user: &UserContext, server: &ServerEntry) -> Option<LocalCommand> {
    let mut command = server.transport.command()?.clone();
    let granted = server.grants().env;
    let values = Values { granted: &granted, env: &user.env };
    for text in command.args.iter_mut().chain(command.env.values_mut()) {
        *text = values.fill(text);
    }
    Some(command)
}

/// A remote addon's address and headers as they are sent, secrets included.
#[derive(Default)]
pub struct FilledEndpoint {
    pub url: String,
    pub headers: BTreeMap<String, String>,
}

impl FilledEndpoint {
    /// The result is empty for a local addon.
    pub fn of(user: &UserContext, server: &ServerEntry, secrets: &Secrets) -> Self {
        let Some(RemoteEndpoint { url, headers, .. }) = server.transport.endpoint() else {
            return Self::default();
        };
        let granted = server.grants().env;
        let values = Values { granted: &granted, env: &user.env };
        let url = secrets.fill(&values.fill_address(url.as_str()));
        let mut filled = Self { url, headers: BTreeMap::new() };
        for (name, written) in headers {
            let value = secrets.fill(&values.fill_plain(written));
            // A header that consists of an unset variable is one that the user has turned off.
            if !value.is_empty() || written.is_empty() {
                filled.headers.insert(name.clone(), value);
            }
        }
        filled
    }
}
