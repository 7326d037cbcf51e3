//! Signs an organisation's policy, registry or revocation feed.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use stockade_document::{Document, Problem};
use stockade_manifest::registry::Registry;
use stockade_policy::addon_policy::{AddonPolicy, Admission};
use stockade_policy::org::{Issuer, OrgPolicy, Sidecar};
use stockade_policy::revocation::Revocations;
use stockade_policy::signing::SigningKey;
use stockade_store::{Error as StoreError, file, sidecar_of};
use stockade_types::{sha256_hex, slug};

use crate::context::Ops;
use crate::error::Error;

/// A longer validity could overflow a timestamp.
const MAX_VALIDITY: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// An organisation's signing key. The private half never leaves this type.
pub struct OrgKey {
    org: String,
    key: SigningKey,
}

impl OrgKey {
    /// The file that [`Self::open`] would make, unless the organisation has a key.
    pub fn file_to_be_made(ops: &Ops, org: &str) -> Option<PathBuf> {
        let path = ops.store().signing_key_file(&key_name(org));
        if path.exists() { None } else { Some(path) }
    }

    /// Makes the key on first use.
    pub fn open(ops: &Ops, org: &str) -> Result<Self, Error> {
        Ok(Self { org: org.to_owned(), key: ops.store().signing_key(&key_name(org))? })
    }

    pub fn public_key(&self) -> String {
        self.key.public_key()
    }
}

/// A name that is safe in a path, and that differs for organisations whose slugs are equal.
fn key_name(org: &str) -> String {
    let plain = slug(org);
    if plain == org {
        format!("org-{org}")
    } else {
        format!("org-{plain}-{}", &sha256_hex(org)[..8])
    }
}

pub struct SignOptions {
    /// A policy's own version label.
    pub policy_version: String,
    /// How long a feed counts as fresh.
    pub valid_for: Duration,
    /// In place of a file beside the unsigned one.
    pub out: Option<PathBuf>,
}

pub struct SignedDocument {
    /// `policy`, `registry` or `revocation feed`.
    pub kind: &'static str,
    pub file: PathBuf,
}

/// A policy in TOML, or a registry or a list of revocations in JSON.
pub struct Unsigned {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Unsigned {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Ok(Self { path: path.to_owned(), bytes: file::read(path, file::MAX_FILE_BYTES)? })
    }

    pub fn sign(
        &self,
        ops: &Ops,
        key: &OrgKey,
        options: SignOptions,
    ) -> Result<SignedDocument, Error> {
        let (mut signed, content) =
            self.signed_content(ops, key, &options).map_err(StoreError::invalid(&self.path))?;
        if let Some(out) = options.out {
            signed.file = out;
        }
        file::write_public(&signed.file, format!("{content:#}\n").as_bytes())?;
        Ok(signed)
    }

    fn signed_content(
        &self,
        ops: &Ops,
        key: &OrgKey,
        options: &SignOptions,
    ) -> Result<(SignedDocument, Value), Problem> {
        let Self { path, bytes } = self;
        let issuer = Issuer { org: &key.org, key: &key.key, now: SystemTime::now() };
        let file = path.with_extension("signed.json");
        let is_json =
            stockade_document::decode(bytes).is_ok_and(|text| text.trim_start().starts_with('{'));
        if !is_json {
            warn_of_gaps(ops, &OrgPolicy::parse(&key.org, bytes)?.addons);
            let content = issuer.policy(bytes, &options.policy_version, true)?;
            return Ok((SignedDocument { kind: "policy", file }, content));
        }
        if Document::json(bytes)?.root().has("addons") {
            // Only a registry that can be read is signed.
            Registry::default().overlay(bytes)?;
            let content = json!(Sidecar::sign(bytes, &key.key));
            return Ok((SignedDocument { kind: "registry", file: sidecar_of(path) }, content));
        }
        let expires_at = issuer.now + options.valid_for.min(MAX_VALIDITY);
        let content = issuer.feed(&Revocations::parse(bytes)?, expires_at);
        Ok((SignedDocument { kind: "revocation feed", file }, content))
    }
}

fn warn_of_gaps(ops: &Ops, policy: &AddonPolicy) {
    if !policy.allowlist.is_empty() && policy.policy != Admission::Allowlist {
        ops.warn("`allowlist` restricts nothing without `policy = \"allowlist\"`");
    }
    let relies_on_registry =
        matches!(policy.policy, Admission::Allowlist | Admission::VerifiedOnly);
    if relies_on_registry && !policy.require_signature {
        ops.warn("without `require_signature`, a user's own registry can supply any name or tier");
    }
}
