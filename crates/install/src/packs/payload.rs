//! The `content` of a pack.

use std::collections::BTreeSet;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stockade_diagnostics::text;
use stockade_document::Problem;
use stockade_types::sha256_hex;

pub(super) const MAX_FILES: usize = 256;
pub(super) const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_TOTAL_BYTES: usize = 8 << 20;
const MAX_PATH_BYTES: usize = 1024;
const MAX_SHOWN_PATH_LENGTH: usize = 100;
const ENCODING: &str = "zstd+base64";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Payload {
    /// The text of an addon's manifest.
    Addon(String),
    /// Each file's path and content. No path leads out of the pack's folder.
    Skills(Vec<(String, Vec<u8>)>),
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

/// One compressed file of a pack of skills.
#[derive(Serialize, Deserialize)]
struct Document {
    path: String,
    sha256: String,
    encoding: String,
    body: String,
}

/// Why a [`Document`] is refused.
#[derive(Debug, thiserror::Error)]
enum DocumentError {
    #[error("is not zstd+base64")]
    WrongEncoding,
    #[error("is not valid zstd")]
    Corrupt,
    #[error("is larger than the limit of 1 MiB")]
    TooLarge,
    #[error("does not match its hash")]
    WrongHash,
}

impl Payload {
    /// Parses and checks the JSON of a pack's `content`.
    pub fn read(content: &str) -> Result<Self, Problem> {
        let content: Content =
            serde_json::from_str(content).map_err(|error| Problem::json(&error))?;
        if let Some(addon) = content.addon {
            return Ok(Self::Addon(addon.manifest_toml));
        }
        let Some(documents) = content.documents else {
            return Err(Problem::new("it holds neither an addon nor skills"));
        };

        let mut files = Vec::new();
        // One file more than the limit is enough for the check below to refuse the pack.
        for document in documents.files.into_iter().take(MAX_FILES + 1) {
            let bytes = document.unpack().map_err(|error| {
                let path = text::shorten(&document.path, MAX_SHOWN_PATH_LENGTH);
                Problem::new(format!("its file `{path}` {error}"))
            })?;
            files.push((document.path, bytes));
        }
        let payload = Self::Skills(files);
        payload.check()?;
        Ok(payload)
    }

    /// Returns the `kind` that a pack with this content has.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Addon(_) => "addon",
            Self::Skills(_) => "skills",
        }
    }

    pub(super) fn to_json(&self) -> Value {
        match self {
            Self::Addon(manifest) => json!({ "addon": { "manifest_toml": manifest } }),
            Self::Skills(files) => {
                let files: Vec<_> =
                    files.iter().map(|(path, bytes)| Document::pack(path, bytes)).collect();
                json!({ "documents": { "files": files } })
            }
        }
    }

    /// Checks the number, the total size and the paths of the files.
    pub(super) fn check(&self) -> Result<(), Problem> {
        let Self::Skills(files) = self else { return Ok(()) };
        let total_bytes: usize = files.iter().map(|(_, bytes)| bytes.len()).sum();
        if files.len() > MAX_FILES || total_bytes > MAX_TOTAL_BYTES {
            let message = format!("it is past the limit of {MAX_FILES} files, or of 8 MiB in all");
            return Err(Problem::new(message));
        }
        let mut seen = BTreeSet::new();
        for (path, _) in files {
            let is_new = seen.insert(path);
            if !is_new || !is_safe_path(path) {
                let path = text::shorten(path, MAX_SHOWN_PATH_LENGTH);
                let message = format!("its path `{path}` leaves its folder, or is repeated");
                return Err(Problem::new(message));
            }
        }
        Ok(())
    }
}

fn is_safe_path(path: &str) -> bool {
    path.len() <= MAX_PATH_BYTES
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
        && !path.contains(|c| c == '\\' || text::is_unprintable(c))
}

impl Document {
    fn pack(path: &str, bytes: &[u8]) -> Self {
        Self {
            path: path.to_owned(),
            sha256: sha256_hex(bytes),
            encoding: ENCODING.to_owned(),
            body: STANDARD.encode(compress_to_vec(bytes, CompressionLevel::Fastest)),
        }
    }

    fn unpack(&self) -> Result<Vec<u8>, DocumentError> {
        if self.encoding != ENCODING {
            return Err(DocumentError::WrongEncoding);
        }
        let compressed = STANDARD.decode(&self.body).map_err(|_| DocumentError::WrongEncoding)?;
        let decoder = StreamingDecoder::new(&compressed[..]).map_err(|_| DocumentError::Corrupt)?;
        let mut bytes = Vec::new();
        decoder
            .take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(|_| DocumentError::Corrupt)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(DocumentError::TooLarge);
        }
        if sha256_hex(&bytes) != self.sha256 {
            return Err(DocumentError::WrongHash);
        }
        Ok(bytes)
    }
}
