//! The files that an organisation signs: how each is made, and how its signature is checked.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stockade_document::{Document, Problem, Table, check_format, decode};

use super::policy::OrgPolicy;
use super::trust::Trust;
use crate::revocation::Revocations;
use crate::signing::{self, SigningKey};

const POLICY_KIND: &str = "lean-ctx.org-policy";
const FEED_KIND: &str = "stockade.revocation-feed";
const SCHEMA_VERSION: u64 = 1;

/// The signed fields of each kind of file, in the order in which the signature covers them.
const POLICY_FIELDS: &[&str] =
    &["schema_version", "kind", "org", "policy_version", "issued_at", "enforced", "pack_toml"];
const FEED_FIELDS: &[&str] =
    &["schema_version", "kind", "org", "sequence", "issued_at", "expires_at", "revocations"];

/// A file whose signature is valid. The caller must still check that its signer is trusted.
#[derive(Debug, Clone, PartialEq)]
pub struct Signed {
    pub org: String,
    pub signer: String,
    pub issued_at: SystemTime,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "one is made for each file that is read")]
pub enum Content {
    OrgPolicy { policy: OrgPolicy, version: String, enforced: bool },
    Feed(Feed),
}

/// An organisation's list of revocations.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Feed {
    pub org: String,
    /// A number that rises with each issue, so that an old feed cannot be passed off as new.
    pub sequence: u64,
    pub expires_at: SystemTime,
    pub revocations: Revocations,
}

impl Signed {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::json(bytes)?;
        let mut root = document.root();
        let kind: String = root.required("kind")?;
        let signed_fields = match kind.as_str() {
            POLICY_KIND => POLICY_FIELDS,
            FEED_KIND => FEED_FIELDS,
            _ => {
                return Err(root.locate("kind", Problem::new("neither a signed policy nor a feed")));
            }
        };
        root.checked("schema_version", |version| check_format(*version, SCHEMA_VERSION))?;
        let signer: String = root.required("signer_public_key")?;
        let signature: String = root.required("signature")?;
        let message = signed_message(&document, signed_fields);
        if !signing::is_signed(message.as_bytes(), &signature, &signer) {
            return Err(signature_mismatch());
        }

        let org: String = root.required("org")?;
        let content = if kind == POLICY_KIND {
            read_policy(&mut root, &org)?
        } else {
            read_feed(&mut root, &org)?
        };
        let issued_at = read_time(&mut root, "issued_at")?;
        root.refuse_unknown()?;
        Ok(Self { org, signer: signer.to_ascii_lowercase(), issued_at, content })
    }
}

/// Rebuilds the text that was signed: compact JSON with these fields, in this order.
fn signed_message(document: &Document, fields: &[&str]) -> String {
    let object: Map<_, _> = fields.iter().map(|key| ((*key).into(), document.value(key))).collect();
    Value::from(object).to_string()
}

fn read_policy(root: &mut Table<'_>, org: &str) -> Result<Content, Problem> {
    let toml: String = root.required("pack_toml")?;
    Ok(Content::OrgPolicy {
        policy: OrgPolicy::parse(org, toml.as_bytes())?,
        version: root.or_default("policy_version")?,
        enforced: root.required("enforced")?,
    })
}

fn read_feed(root: &mut Table<'_>, org: &str) -> Result<Content, Problem> {
    Ok(Content::Feed(Feed {
        org: org.to_owned(),
        sequence: root.required("sequence")?,
        expires_at: read_time(root, "expires_at")?,
        revocations: Revocations::read(&root.table_or_empty("revocations")?)?,
    }))
}

fn read_time(table: &mut Table<'_>, key: &'static str) -> Result<SystemTime, Problem> {
    let text = table.required::<String>(key)?.replace("+00:00", "Z");
    humantime::parse_rfc3339(&text)
        .map_err(|_| table.locate(key, Problem::new("not a time in UTC")))
}

fn signature_mismatch() -> Problem {
    Problem::new("the signature does not match, so the file was changed after it was signed")
        .with_hint("get a fresh copy from your organisation")
}

/// Signs files on an organisation's behalf.
pub struct Issuer<'a> {
    pub org: &'a str,
    pub key: &'a SigningKey,
    pub now: SystemTime,
}

impl Issuer<'_> {
    /// Makes a signed policy from the policy's TOML, which must be valid.
    pub fn policy(&self, toml: &[u8], version: &str, enforced: bool) -> Result<Value, Problem> {
        OrgPolicy::parse(self.org, toml)?;
        let values = [version.into(), timestamp(self.now), enforced.into(), decode(toml)?.into()];
        Ok(self.sign(POLICY_KIND, POLICY_FIELDS, values))
    }

    /// Makes a signed feed. Its sequence number is the time in milliseconds.
    pub fn feed(&self, revocations: &Revocations, expires_at: SystemTime) -> Value {
        let since_epoch = self.now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let sequence = since_epoch.as_millis() as u64;
        let values =
            [sequence.into(), timestamp(self.now), timestamp(expires_at), revocations.to_json()];
        self.sign(FEED_KIND, FEED_FIELDS, values)
    }

    /// Builds and signs a file. `values` has the values of the `fields` that come after `org`.
    fn sign(&self, kind: &str, fields: &[&str], values: [Value; 4]) -> Value {
        let common = [SCHEMA_VERSION.into(), kind.into(), self.org.into()];
        let mut file: Value =
            fields.iter().copied().zip(common.into_iter().chain(values)).collect();
        let signature = self.key.sign(file.to_string().as_bytes());
        file["signer_public_key"] = self.key.public_key().into();
        file["signature"] = signature.into();
        file
    }
}

fn timestamp(time: SystemTime) -> Value {
    humantime::format_rfc3339_millis(time).to_string().into()
}

/// `addon_registry.json.sig`: a signature over a registry's exact bytes.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sidecar {
    pub signature: String,
    pub signer_public_key: String,
}

impl Sidecar {
    pub fn sign(registry: &[u8], key: &SigningKey) -> Self {
        Self { signature: key.sign(registry), signer_public_key: key.public_key() }
    }

    /// Checks that the signature is valid for these bytes, and that its signer is trusted.
    pub fn verify(&self, registry: &[u8], trust: &Trust) -> Result<(), Problem> {
        if !signing::is_signed(registry, &self.signature, &self.signer_public_key) {
            return Err(signature_mismatch());
        }
        trust.require(&self.signer_public_key)
    }
}
