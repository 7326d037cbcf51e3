//! Decides how an installed addon is described in a team file, and keeps secrets out of that file.

use std::collections::BTreeMap;

use stockade_permissions::secret::reference;
use stockade_policy::server::ServerEntry;
use stockade_redact::{Redactor, is_secret_name, secrets_in_arguments};
use stockade_store::{Additions, Receipt};

use crate::{Error, Request, Source};

/// What another person needs in order to install the same addon. Paths are still this machine's.
pub(super) struct Export {
    /// `None` for a local program.
    pub(super) source: Option<String>,
    /// The version, for a source that does not include the version.
    pub(super) version: Option<String>,
    /// The user's additions, without the variables that hold secrets.
    pub(super) additions: Additions,
    pub(super) headers: BTreeMap<String, String>,
    /// The names of the variables that were left out of `additions`.
    pub(super) secret_variables: Vec<String>,
}

impl Export {
    /// Fails if a secret is in a place from which it cannot be left out.
    pub(super) fn of(server: &ServerEntry, receipt: Option<&Receipt>) -> Result<Self, Error> {
        let mut export = match receipt {
            Some(receipt) if needs_manifest(server, receipt) => Self::by_manifest(server, receipt),
            _ => Self::by_entry(server, receipt),
        };
        export.secret_variables = export
            .additions
            .env
            .extract_if(.., |(name, value)| is_secret_variable(server, name, value))
            .map(|(name, _)| name)
            .collect();
        if export.may_reveal_secret(server) {
            return Err(Error::SecretInEntry(server.name.clone()));
        }
        Ok(export)
    }

    /// Describes the addon as its manifest's source, plus what the user added.
    fn by_manifest(server: &ServerEntry, receipt: &Receipt) -> Self {
        Self {
            source: server.source.clone(),
            version: if server.version.is_empty() { None } else { Some(server.version.clone()) },
            additions: receipt.additions.clone(),
            headers: receipt.additions.headers.iter().cloned().collect(),
            secret_variables: Vec::new(),
        }
    }

    /// Describes the addon as a bare address, package or program, with the whole entry spelt out.
    fn by_entry(server: &ServerEntry, receipt: Option<&Receipt>) -> Self {
        match server.transport.endpoint() {
            Some(endpoint) => Self {
                source: Some(endpoint.url.to_string()),
                version: None,
                additions: Additions::default(),
                headers: endpoint.headers.clone(),
                secret_variables: Vec::new(),
            },
            None => Self {
                source: server
                    .package
                    .as_ref()
                    .map(ToString::to_string)
                    .or_else(|| git_source(server)),
                version: None,
                additions: Request::recreating(server, receipt).additions,
                headers: server.transport.keys().http.headers,
                secret_variables: Vec::new(),
            },
        }
    }

    fn may_reveal_secret(&self, server: &ServerEntry) -> bool {
        let args = &self.additions.args;
        args.iter()
            .chain(&self.source)
            .chain(&self.additions.package.flags)
            .any(|word| looks_like_secret(word))
            || secrets_in_arguments(args).next().is_some()
            || !self.headers.values().all(|value| refers_to_stored_secret(server, value))
    }
}

/// Whether the team file has to name the addon's manifest. A manifest in a file on this machine is
/// named only if the entry alone could not install the addon again.
fn needs_manifest(server: &ServerEntry, receipt: &Receipt) -> bool {
    receipt.provenance.listed_as.is_some()
        || receipt.record.artifact.is_some()
        || server.registry.is_some()
        || !server.transport.keys().http.headers.is_empty()
        || (server.package.is_none() && server.source.is_some() && git_source(server).is_none())
}

fn git_source(server: &ServerEntry) -> Option<String> {
    server.source.clone().filter(|source| matches!(Source::parse(source), Ok(Source::Git(_))))
}

fn is_secret_variable(server: &ServerEntry, name: &str, value: &str) -> bool {
    (is_secret_name(name) && !refers_to_stored_secret(server, value)) || looks_like_secret(value)
}

fn looks_like_secret(text: &str) -> bool {
    Redactor::default().text(text) != text
}

/// Whether a text has a `{secret:NAME}` for one of the entry's secrets, or an `{env:NAME}` for one of
/// its variables.
fn refers_to_stored_secret(server: &ServerEntry, text: &str) -> bool {
    server.secrets.iter().any(|secret| text.contains(&reference(&secret.name)))
        || server.grants().env.iter().any(|name| text.contains(&format!("{{env:{name}}}")))
}
