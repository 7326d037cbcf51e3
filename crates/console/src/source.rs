//! Reads a locked file by its key, which is the file's path within its source.

use std::fs::File;
use std::io::{self, Read};

use rustix::io::Errno;
use stockade_diagnostics::text;
use stockade_launch::{UserContext, open_beneath};
use stockade_policy::console::ConsoleSettings;
use stockade_types::{ByteSize, Sha256Hash};

use crate::code::Code;

const MAX_KEY_BYTES: usize = 1024;

/// A file's content at one moment.
pub(crate) struct Snapshot {
    pub(crate) bytes: Vec<u8>,
    pub(crate) sha256: Sha256Hash,
}

/// Why a plan's file cannot be read. Only the person and the audit log are told, never the agent.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("its source has been removed")]
    SourceRemoved,
    #[error("a link on its way is absolute, or leaves the source")]
    LinkLeavesSource,
    #[error("it is not a regular file")]
    NotRegularFile,
    #[error("it is larger than {0} (`console.max_object_bytes`)")]
    TooLarge(ByteSize),
    #[error(transparent)]
    Refused(Code),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Checks a key, and removes its empty and `.` parts. Only the key's text is examined, so a
/// refusal tells nothing about which files exist.
pub(crate) fn normalize_key(key: &str) -> Result<String, Code> {
    let parts: Vec<_> = key.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let is_inside = !key.starts_with('/') && !parts.is_empty() && !parts.contains(&"..");
    let is_plain = key.len() <= MAX_KEY_BYTES && !key.contains(text::is_unprintable);
    if is_inside && is_plain { Ok(parts.join("/")) } else { Err(Code::KeyOutside) }
}

/// The hash under which a file's budget is kept.
pub fn hash_of(
    user: &UserContext,
    settings: &ConsoleSettings,
    source_name: &str,
    key: &str,
) -> Result<Sha256Hash, FetchError> {
    let key = normalize_key(key).map_err(FetchError::Refused)?;
    Ok(read(user, settings, source_name, &key)?.sha256)
}

pub(crate) fn read(
    user: &UserContext,
    settings: &ConsoleSettings,
    source_name: &str,
    key: &str,
) -> Result<Snapshot, FetchError> {
    let source = settings.source(source_name).ok_or(FetchError::SourceRemoved)?;
    let file = match open_beneath(&user.expand_home(&source.path), key.as_ref()) {
        Ok(descriptor) => File::from(descriptor),
        Err(Errno::XDEV) => return Err(FetchError::LinkLeavesSource),
        Err(errno) => return Err(FetchError::Io(errno.into())),
    };
    if !file.metadata()?.is_file() {
        return Err(FetchError::NotRegularFile);
    }
    let max_size = settings.max_object_bytes;
    let mut bytes = Vec::new();
    file.take(max_size.0.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_size.0 {
        return Err(FetchError::TooLarge(max_size));
    }
    Ok(Snapshot { sha256: Sha256Hash::of(&bytes), bytes })
}
