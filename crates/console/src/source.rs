//! Reads a locked file by its key.

use std::fs::File;
use std::io::{self, Read};

use rustix::io::Errno;
use stockade_diagnostics::text;
use stockade_launch::{UserContext, open_beneath};
use stockade_policy::console::ConsoleSettings;
use stockade_types::sha256_hex;

use crate::{Code, Plan};

const LONGEST_KEY: usize = 1024;

/// A file's content at one moment.
pub(crate) struct Snapshot {
    pub(crate) bytes: Vec<u8>,
    pub(crate) sha256: String,
}

/// Judged by its text alone, so that a refusal says nothing of what exists.
pub(crate) fn normal_key(key: &str) -> Result<String, Code> {
    let parts: Vec<_> = key.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let is_inside = !key.starts_with('/') && !parts.is_empty() && !parts.contains(&"..");
    let is_plain = key.len() <= LONGEST_KEY && !key.contains(text::is_unprintable);
    (is_inside && is_plain).then(|| parts.join("/")).ok_or(Code::KeyOutside)
}

/// The error is for the human.
pub(crate) fn read(
    user: &UserContext,
    settings: &ConsoleSettings,
    plan: &Plan,
) -> Result<Snapshot, String> {
    let source = settings.source(&plan.source).ok_or("its source has been removed")?;
    let limit = settings.max_object_bytes;
    let read = || {
        let file = match open_beneath(&user.expand_home(&source.path), plan.key.as_ref()) {
            Err(Errno::XDEV) => {
                return Err(io::Error::other(
                    "a link on its way is absolute, or leaves the source",
                ));
            }
            opened => File::from(opened?),
        };
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        file.take(limit.0.saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
    };
    match read().map_err(|error| error.to_string())? {
        bytes if bytes.len() as u64 <= limit.0 => {
            Ok(Snapshot { sha256: sha256_hex(&bytes), bytes })
        }
        _ => Err(format!("it is larger than {limit} (`console.max_object_bytes`)")),
    }
}
