//! The `.ctxpkg` file. Its signature covers only the name, the version and the content, so Stockade
//! reads nothing else in the file.

use std::time::SystemTime;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use stockade_document::Problem;
use stockade_manifest::addon::Manifest;
use stockade_policy::signing::{SigningKey, is_signed, normal_public_key};
use stockade_types::{PackName, sha256_hex, split_pack};

use super::Payload;

/// A pack whose hashes and signature are valid. The caller decides whether to trust its key.
#[derive(Debug, Clone)]
pub struct Pack {
    pub(crate) name: PackName,
    pub(crate) version: String,
    pub(crate) public_key: String,
    pub(crate) payload: Payload,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    manifest: Head,
    #[serde(borrow)]
    content: &'a RawValue,
}

#[derive(Deserialize)]
struct Head {
    name: String,
    version: String,
    integrity: Integrity,
    signature: Option<Signature>,
}

/// The hashes are text, because each is part of the text that the next hash covers.
#[derive(Deserialize, PartialEq)]
struct Integrity {
    /// The hash of the name, the version and `content_hash`.
    sha256: String,
    content_hash: String,
}

#[derive(Deserialize)]
struct Signature {
    public_key: String,
    value: String,
}

impl Pack {
    /// Parses a pack's file, and verifies its hashes and its signature.
    pub fn open(bytes: &[u8]) -> Result<Self, Problem> {
        let envelope: Envelope<'_> =
            serde_json::from_slice(bytes).map_err(|error| Problem::json(&error))?;
        let Head { name, version, integrity, signature } = envelope.manifest;
        let name = check_name_and_version(&name, &version)?;
        let content = envelope.content.get();

        if integrity != Integrity::of(&name, &version, &without_whitespace(content)) {
            return Err(Problem::new("its content does not match its own hash"));
        }
        let Some(signature) = signature else { return Err(Problem::new("it is not signed")) };
        let message = integrity.message_to_sign(&name, &version);
        if !is_signed(message.as_bytes(), &signature.value, &signature.public_key) {
            return Err(Problem::new("its signature does not match"));
        }

        let payload = Payload::read(content)?;
        Ok(Self { name, version, public_key: normal_public_key(&signature.public_key)?, payload })
    }

    /// Makes the bytes of a signed pack.
    pub(super) fn seal(
        name: &PackName,
        version: &str,
        description: &str,
        payload: &Payload,
        key: &SigningKey,
    ) -> Result<Vec<u8>, Problem> {
        payload.check()?;
        let content = payload.to_json();
        let compact = content.to_string();
        let integrity = Integrity::of(name, version, compact.as_bytes());
        let signature = key.sign(integrity.message_to_sign(name, version).as_bytes());
        let manifest = json!({
            "schema_version": 2,
            "kind": payload.kind(),
            "name": name,
            "version": version,
            "description": description,
            "created_at": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            "layers": [],
            "integrity": {
                "sha256": integrity.sha256,
                "content_hash": integrity.content_hash,
                "byte_size": compact.len(),
            },
            "provenance": {
                "tool": "stockade",
                "tool_version": env!("CARGO_PKG_VERSION"),
                "project_hash": null,
            },
            "signature": {
                "algorithm": "ed25519",
                "public_key": key.public_key(),
                "value": signature,
            },
        });
        let file = json!({ "manifest": manifest, "content": content });
        Ok(format!("{file:#}\n").into_bytes())
    }
}

impl Integrity {
    fn of(name: &PackName, version: &str, compact_content: &[u8]) -> Self {
        let content_hash = sha256_hex(compact_content);
        let sha256 = sha256_hex(format!("{name}:{version}:{content_hash}"));
        Self { sha256, content_hash }
    }

    fn message_to_sign(&self, name: &PackName, version: &str) -> String {
        sha256_hex(format!("ctxpkg-sign-v1:{name}:{version}:{}", self.sha256))
    }
}

/// Checks that a name and a version are valid, and so are safe in a path. Returns the name.
pub(super) fn check_name_and_version(name: &str, version: &str) -> Result<PackName, Problem> {
    split_pack(&format!("{name}@{version}"))?;
    name.parse()
}

/// Checks that an addon's manifest has the name and the version of the pack that holds it.
pub(crate) fn check_manifest_fits_pack(
    manifest: &Manifest,
    name: &str,
    version: &str,
) -> Result<(), Problem> {
    let addon = &manifest.addon;
    if name.rsplit('/').next() != Some(&addon.name) || version != addon.version {
        let message =
            format!("its manifest is for {} {}, not {name} {version}", addon.name, addon.version);
        return Err(Problem::new(message));
    }
    if manifest.dependencies.iter().any(|dependency| dependency.name == name) {
        return Err(Problem::new("it depends on itself"));
    }
    Ok(())
}

/// Removes the whitespace outside strings. Parsing and printing the JSON instead could change its
/// escapes or its numbers, and so its hash.
fn without_whitespace(json: &str) -> Vec<u8> {
    let mut compact = Vec::new();
    let mut is_in_string = false;
    let mut is_escaped = false;
    for byte in json.bytes() {
        if byte == b'"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = byte == b'\\' && !is_escaped;
        if is_in_string || !byte.is_ascii_whitespace() {
            compact.push(byte);
        }
    }
    compact
}
