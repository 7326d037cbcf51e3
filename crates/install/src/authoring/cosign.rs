//! Signs a marketplace's files with the author's `cosign`.

use std::process::Command;

use stockade_launch::UserContext;
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_manifest::marketplace::Signer;
use stockade_store::file;

use super::tool::run_tool;
use crate::marketplace::{Error, public_key_in};

/// How a marketplace's files are signed.
pub enum Signing {
    /// With any key that `cosign --key` takes. Nothing is sent to a public log.
    Key(String),
    /// Through Sigstore, as this identity.
    Keyless(Signer),
}

impl Signing {
    /// Returns the signer that verifies these signatures.
    pub(super) fn signer(&self, user: &UserContext) -> Result<Signer, Error> {
        let key = match self {
            Self::Key(key) => key,
            Self::Keyless(identity) => return Ok(identity.clone()),
        };
        let scratch = user.scratch()?;
        let pem_file = scratch.path().join("key.pub");
        let mut cosign = Command::new("cosign");
        cosign.args(["public-key", &format!("--key={key}"), "--outfile"]);
        run_tool(cosign.arg(&pem_file))?;
        let pem = file::read(&pem_file, MAX_MANIFEST_BYTES)?;
        Ok(Signer::Key { public_key: public_key_in(&String::from_utf8_lossy(&pem))? })
    }

    /// Signs a temporary copy of `bytes`, and returns the Sigstore bundle.
    pub(super) fn sign(&self, user: &UserContext, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        let scratch = user.scratch()?;
        let copy = scratch.path().join("file");
        let bundle = scratch.path().join("bundle");
        file::write(&copy, bytes)?;

        let mut cosign = Command::new("cosign");
        cosign.args(["sign-blob", "--yes", "--bundle"]).arg(&bundle);
        if let Self::Key(key) = self {
            cosign.arg(format!("--key={key}"));
            cosign.args(["--use-signing-config=false", "--tlog-upload=false"]);
        }
        run_tool(cosign.arg(copy))?;
        Ok(file::read(&bundle, MAX_MANIFEST_BYTES)?)
    }
}
