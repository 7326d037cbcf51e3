//! One command's attempt to install an addon, and what it takes over from an attempt that failed.

use std::time::SystemTime;

use serde_json::json;
use stockade_install::Candidate;
use stockade_manifest::transport::{LocalCommand, Transport};
use stockade_permissions::Grants;
use stockade_permissions::denial::Denial;
use stockade_policy::server::ServerEntry;
use stockade_store::{FailedTrial, TypedCommand};
use stockade_types::Sha256Hash;

use crate::addons::typed_secrets::holds_secret;
use crate::context::Ops;
use crate::error::Error;

/// The command that starts the addon. Only `add` takes grants as flags.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Add,
    Import,
}

pub(crate) struct Attempt {
    pub(super) purpose: Purpose,
    /// See [`FailedTrial::request`].
    request: Sha256Hash,
    /// The grants that the user has agreed to after a trial start, in this attempt or the last.
    pub(crate) allowed: Grants,
    /// Whether the last attempt, which the user approved and which failed, asked for the same.
    pub(crate) is_repeat: bool,
}

impl Attempt {
    /// Gives a repeated candidate the grants that the user agreed to last time. Call this before
    /// the candidate is shown or vetted.
    pub(crate) fn begin(
        ops: &Ops,
        candidate: &mut Candidate,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let request = candidate.server.content_hash();
        let failed = ops.store().failed_trial(&candidate.server.name);
        let Some(failed) = failed.filter(|failed| failed.request == request) else {
            return Ok(Self { purpose, request, allowed: Grants::default(), is_repeat: false });
        };
        candidate.allow(&failed.allowed)?;
        Ok(Self { purpose, request, allowed: failed.allowed, is_repeat: true })
    }

    pub(super) fn record(
        &self,
        server: &ServerEntry,
        denials: Vec<Denial>,
        command: Option<TypedCommand>,
    ) -> FailedTrial {
        let program = server.transport.command().map(|command| command.program.clone());
        let transport = Transport::Stdio(LocalCommand::new(program.unwrap_or_default()));
        let mut entry =
            ServerEntry::new(server.name.clone(), transport, server.capabilities.clone());
        entry.secrets.clone_from(&server.secrets);
        FailedTrial {
            failed_at: SystemTime::now(),
            request: self.request,
            entry: json!(entry),
            allowed: self.allowed.clone(),
            denials,
            command,
            download: None,
        }
    }
}

/// `None` for a command that holds a secret, which must be neither printed nor saved.
pub(super) fn command_to_repeat(ops: &Ops, words: &[String]) -> Option<TypedCommand> {
    let directory = ops.user().directory.clone();
    if words.is_empty() || holds_secret(words) || directory.to_str().is_none() {
        return None;
    }
    Some(TypedCommand { words: words.to_vec(), directory })
}
