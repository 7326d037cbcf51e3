//! The `.ctxpkg` file. Its signature covers the name, the version and the content, so nothing
//! else in it is read.

use std::collections::BTreeSet;
use std::io::Read;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use stockade_diagnostics::text;
use stockade_document::Problem;
use stockade_policy::signing::{SigningKey, is_signed, normal_public_key};
use stockade_types::{sha256_hex, split_pack};

pub(super) const MOST_FILES: usize = 256;
pub(super) const LARGEST_FILE: u64 = 1 << 20;
const LARGEST_TOTAL: usize = 8 << 20;
const ENCODING: &str = "zstd+base64";

/// One whose hashes and signature hold. Whose key that is, is for the caller to judge.
#[derive(Debug, Clone)]
pub struct Pack {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) public_key: String,
    pub(crate) payload: Payload,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Payload {
    /// The text of a manifest.
    Addon(String),
    /// Files, by paths that stay inside their folder.
    Skills(Vec<(String, Vec<u8>)>),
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

#[derive(Deserialize)]
struct Integrity {
    sha256: String,
    content_hash: String,
}

#[derive(Deserialize)]
struct Signature {
    public_key: String,
    value: String,
}

#[derive(Deserialize)]
struct Content {
    addon: Option<AddonContent>,
    documents: Option<Documents>,
}

#[derive(Deserialize)]
struct AddonContent {
    manifest_toml: String,
}

#[derive(Deserialize)]
struct Documents {
    files: Vec<Document>,
}

#[derive(Deserialize)]
struct Document {
    path: String,
    sha256: String,
    encoding: String,
    body: String,
}

impl Pack {
    pub fn open(bytes: &[u8]) -> Result<Self, Problem> {
        let Envelope { manifest: head, content } =
            serde_json::from_slice(bytes).map_err(|e| Problem::json(&e))?;
        let Head { name, version, integrity, signature } = head;
        split_pack(&format!("{name}@{version}"))?;
        let content_hash = sha256_hex(without_whitespace(content.get()));
        let (hash, message) = signed_hashes(&name, &version, &content_hash);
        if content_hash != integrity.content_hash || hash != integrity.sha256 {
            return Err(Problem::new("its content does not match its own hash"));
        }
        let signature = signature.ok_or_else(|| Problem::new("it is not signed"))?;
        if !is_signed(message.as_bytes(), &signature.value, &signature.public_key) {
            return Err(Problem::new("its signature does not match"));
        }
        let payload = Payload::read(content.get())?;
        Ok(Self { name, version, public_key: normal_public_key(&signature.public_key)?, payload })
    }

    pub(super) fn seal(
        name: &str,
        version: &str,
        description: &str,
        payload: &Payload,
        key: &SigningKey,
    ) -> Result<Vec<u8>, Problem> {
        payload.check()?;
        let document = |(path, bytes): &(String, Vec<u8>)| {
            let body = STANDARD.encode(compress_to_vec(&bytes[..], CompressionLevel::Fastest));
            json!({ "path": path, "sha256": sha256_hex(bytes), "encoding": ENCODING, "body": body })
        };
        let (kind, content) = match payload {
            Payload::Addon(manifest) => {
                ("addon", json!({ "addon": { "manifest_toml": manifest } }))
            }
            Payload::Skills(files) => (
                "skills",
                json!({ "documents": { "files": files.iter().map(document).collect::<Vec<_>>() } }),
            ),
        };
        let compact = content.to_string();
        let content_hash = sha256_hex(&compact);
        let (hash, message) = signed_hashes(name, version, &content_hash);
        let manifest = json!({
            "schema_version": 2, "kind": kind, "name": name, "version": version, "description": description,
            "created_at": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            "layers": [],
            "integrity": { "sha256": hash, "content_hash": content_hash, "byte_size": compact.len() },
            "provenance": { "tool": "stockade", "tool_version": env!("CARGO_PKG_VERSION"), "project_hash": null },
            "signature": { "algorithm": "ed25519", "public_key": key.public_key(), "value": key.sign(message.as_bytes()) },
        });
        Ok(format!("{:#}\n", json!({ "manifest": manifest, "content": content })).into_bytes())
    }
}

/// The pack's own hash, and the text that is signed.
fn signed_hashes(name: &str, version: &str, content_hash: &str) -> (String, String) {
    let hash = sha256_hex(format!("{name}:{version}:{content_hash}"));
    let message = sha256_hex(format!("ctxpkg-sign-v1:{name}:{version}:{hash}"));
    (hash, message)
}

fn without_whitespace(json: &str) -> Vec<u8> {
    let (mut in_string, mut escaped) = (false, false);
    let kept = json.bytes().filter(|byte| {
        in_string ^= *byte == b'"' && !escaped;
        escaped = *byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    });
    kept.collect()
}

impl Document {
    fn unpack(self) -> Result<(String, Vec<u8>), Problem> {
        let broken = |why: &str| {
            Problem::new(format!("its file `{}` {why}", text::shorten(&self.path, 100)))
        };
        let packed = STANDARD.decode(&self.body).ok().filter(|_| self.encoding == ENCODING);
        let (packed, mut bytes) = (packed.ok_or_else(|| broken("is not zstd+base64"))?, Vec::new());
        let decoder =
            StreamingDecoder::new(&packed[..]).map_err(|_| broken("is not valid zstd"))?;
        decoder
            .take(LARGEST_FILE + 1)
            .read_to_end(&mut bytes)
            .map_err(|_| broken("is not valid zstd"))?;
        if bytes.len() as u64 > LARGEST_FILE {
            return Err(broken("is larger than the limit of 1 MiB"));
        }
        if sha256_hex(&bytes) != self.sha256 {
            return Err(broken("does not match its hash"));
        }
        Ok((self.path, bytes))
    }
}

impl Payload {
    pub fn read(content: &str) -> Result<Self, Problem> {
        let payload = match serde_json::from_str(content).map_err(|error| Problem::json(&error))? {
            Content { addon: Some(addon), .. } => Self::Addon(addon.manifest_toml),
            Content { documents: Some(documents), .. } => {
                // One more than the limit is enough to refuse it.
                let files = documents.files.into_iter().take(MOST_FILES + 1).map(Document::unpack);
                Self::Skills(files.collect::<Result<_, _>>()?)
            }
            _ => return Err(Problem::new("it holds neither an addon nor skills")),
        };
        payload.check().map(|()| payload)
    }

    fn check(&self) -> Result<(), Problem> {
        let Self::Skills(files) = self else { return Ok(()) };
        if files.len() > MOST_FILES
            || files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() > LARGEST_TOTAL
        {
            return Err(Problem::new(format!(
                "it is past the limit of {MOST_FILES} files, or of 8 MiB in all"
            )));
        }
        let mut seen = BTreeSet::new();
        for (path, _) in files {
            let is_plain = |part: &str| {
                !["", ".", ".."].contains(&part)
                    && !part.contains(|c| c == '\\' || text::is_unprintable(c))
            };
            if path.len() > 1024 || !path.split('/').all(is_plain) || !seen.insert(path) {
                let path = text::shorten(path, 100);
                return Err(Problem::new(format!(
                    "its path `{path}` leaves its folder, or is repeated"
                )));
            }
        }
        Ok(())
    }
}
