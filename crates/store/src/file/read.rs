//! Reads files, with a limit on their size.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::OFlags;
use serde::de::DeserializeOwned;
use stockade_document::{Problem, decode};
use stockade_types::ByteSize;

use crate::Error;

/// The size limit for a registry, an index or a state file.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// Opens a regular file. A pipe or a device in its place is refused, since it could block for ever.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file =
        File::options().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(file)
}

pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>, Error> {
    let file = open_regular(path).map_err(Error::io("read", path))?;
    let stated_length = file.metadata().map_err(Error::io("read", path))?.len();
    check_length(path, stated_length, max_bytes)?;
    // The length is checked again, since the file may grow, and files under /proc state no length.
    let mut bytes = Vec::new();
    let mut limited = file.take(max_bytes.saturating_add(1));
    limited.read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    check_length(path, bytes.len() as u64, max_bytes)?;
    Ok(bytes)
}

fn check_length(path: &Path, length: u64, max_bytes: u64) -> Result<(), Error> {
    if length > max_bytes {
        let problem = Problem::new(format!("larger than the limit of {}", ByteSize(max_bytes)))
            .with_hint("check that it is the right file");
        return Err(Error::invalid(path)(problem));
    }
    Ok(())
}

/// Reads a file, or returns `None` if there is none. A link that leads nowhere is an error rather
/// than an absent file, since its missing target may hold a policy.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match read(path, MAX_FILE_BYTES) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(Error::Io { source, .. })
            if source.kind() == ErrorKind::NotFound && !path.is_symlink() =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

pub fn parse_if_present<T>(
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, Problem>,
) -> Result<Option<T>, Error> {
    let Some(bytes) = read_if_present(path)? else { return Ok(None) };
    let parsed = parse(&bytes).map_err(Error::invalid(path))?;
    Ok(Some(parsed))
}

/// Reads a JSON file, if it is present. `repair` tells the user what to do if the file is corrupt.
pub fn read_json<T: DeserializeOwned>(path: &Path, repair: &str) -> Result<Option<T>, Error> {
    parse_if_present(path, |bytes| {
        let text = decode(bytes)?;
        serde_json::from_str(&text).map_err(|error| Problem::json(&error).with_hint(repair))
    })
}
