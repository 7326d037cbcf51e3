//! The part of a source that depends on the user's answers.

use serde_json::Value;
use stockade_launch::UserContext;
use stockade_manifest::addon::Manifest;
use stockade_manifest::transport::Transport;
use stockade_permissions::Capabilities;
use stockade_store::Additions;
use stockade_types::Sha256Hash;

use super::answers::{Answered, Answers};
use super::bundle::Bundle;
use super::listing::{package_command, remote_endpoint};
use crate::{Error, FormError};

#[derive(Debug, Clone)]
pub(crate) enum Form {
    /// An element of a `server.json`'s `packages`.
    Package(Value),
    /// An element of a `server.json`'s `remotes`.
    Remote(Value),
    Bundle(Bundle),
    /// A bundle whose questions are not known until it is downloaded.
    UnfetchedBundle {
        url: String,
        sha256: Option<Sha256Hash>,
    },
}

impl Form {
    /// Sets the manifest's transport and capabilities from the answers in `additions`.
    ///
    /// Returns the secrets that have to be stored as the addon's own. A source must not get a
    /// shared secret merely by knowing its name.
    pub(crate) fn fill(
        &self,
        user: &UserContext,
        manifest: &mut Manifest,
        additions: &mut Additions,
    ) -> Result<Vec<String>, Error> {
        let mut answers = Answers::new(user, additions);
        let transport = match self {
            Self::Package(package) => Transport::Stdio(package_command(package, &mut answers)?),
            Self::Remote(remote) => Transport::Http(remote_endpoint(remote, &mut answers)?),
            Self::Bundle(bundle) => Transport::Stdio(bundle.command(&mut answers)?),
            Self::UnfetchedBundle { .. } => return Err(FormError::BundleNotDownloaded.into()),
        };
        let Answered { mut grants, own_secrets } = answers.finish()?;
        grants.network = transport.is_remote();
        manifest.mcp = Some(transport);
        manifest.capabilities = Some(Capabilities::granting(&grants));
        Ok(own_secrets)
    }

    pub(crate) fn bundle(&self) -> Option<&Bundle> {
        match self {
            Self::Bundle(bundle) => Some(bundle),
            Self::Package(_) | Self::Remote(_) | Self::UnfetchedBundle { .. } => None,
        }
    }
}
