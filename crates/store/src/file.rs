//! Bounded reads and atomic, private writes.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stockade_document::Problem;
use stockade_types::ByteSize;

use crate::Error;

/// The limit for a registry, an index or a state file.
pub const LARGEST_BYTES: u64 = 64 << 20;

/// Opens a regular file. A pipe or a device in its place could block for ever.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file =
        File::options().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)?;
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(io::Error::other("it is not a regular file")),
    }
}

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let check = |length: u64| match length > limit {
        true => Err(Error::invalid(path)(
            Problem::new(format!("larger than the limit of {}", ByteSize(limit)))
                .with_hint("check that it is the right file"),
        )),
        false => Ok(()),
    };
    let file = open_regular(path).map_err(Error::io("read", path))?;
    check(file.metadata().map_err(Error::io("read", path))?.len())?;
    // It may grow, and files under /proc state no length.
    let mut bytes = Vec::new();
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    check(bytes.len() as u64)?;
    Ok(bytes)
}

/// A link that leads nowhere is an error, not an absent file: its target may hold a policy.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match read(path, LARGEST_BYTES) {
        Err(Error::Io { source, .. })
            if source.kind() == ErrorKind::NotFound && !path.is_symlink() =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

pub fn parse_if_present<T>(
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, Problem>,
) -> Result<Option<T>, Error> {
    read_if_present(path)?.map(|bytes| parse(&bytes)).transpose().map_err(Error::invalid(path))
}

/// `repair` tells the user what to do about a corrupt file.
pub fn read_json<T: DeserializeOwned>(path: &Path, repair: &str) -> Result<Option<T>, Error> {
    parse_if_present(path, |bytes| {
        serde_json::from_str(&stockade_document::decode(bytes)?)
            .map_err(|e| Problem::json(&e).with_hint(repair))
    })
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let text =
        serde_json::to_string_pretty(value).map_err(|e| Error::io("write", path)(e.into()))?;
    write(path, (text + "\n").as_bytes())
}

/// Replaces a file whole, readable by this user alone. A link to it stays a link.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    replace(path, bytes, 0o600, None)
}

/// For what is made to be handed out or served. The umask applies.
pub fn write_public(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    replace(path, bytes, 0o666, None)
}

/// For another program's file, which keeps its mode and its owner. A new one is private.
pub fn write_as_it_is(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(Error::io("write", path)(ErrorKind::PermissionDenied.into()));
    }
    replace(path, bytes, 0o600, old)
}

fn replace(path: &Path, bytes: &[u8], mode: u32, like: Option<fs::Metadata>) -> Result<(), Error> {
    let target = resolve(path);
    let folder = target.parent().unwrap_or(&target);
    create_dir(folder, mode | (mode & 0o444) >> 2)?;
    let replace = || {
        let mut draft = tempfile::Builder::new()
            .prefix(".draft-")
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        draft.write_all(bytes)?;
        if let Some(old) = &like {
            // Only root can give a file away.
            let _ = std::os::unix::fs::fchown(&draft, Some(old.uid()), Some(old.gid()));
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_data()?;
        draft.persist(&target)?;
        Ok(())
    };
    replace().map_err(Error::io("write", path))?;
    // The file is replaced by now, so this must not turn the write into a failure.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

pub fn remove_if_present(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io("delete", path)(error)),
        _ => Ok(()),
    }
}

pub fn create_private_dir(path: &Path) -> Result<(), Error> {
    create_dir(path, 0o700)
}

fn create_dir(path: &Path, mode: u32) -> Result<(), Error> {
    DirBuilder::new().recursive(true).mode(mode).create(path).map_err(Error::io("create", path))
}

/// The real path of something that need not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = path.ancestors().find_map(|ancestor| {
        let rest = path.strip_prefix(ancestor).ok()?;
        Some(fs::canonicalize(ancestor).ok()?.components().chain(rest.components()).collect())
    });
    existing.unwrap_or(path)
}

/// The paths in a folder, in order. None if it cannot be listed.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Reads what is appended to a log, across its rotations.
#[derive(Debug)]
pub struct Follower {
    path: PathBuf,
    open: Option<File>,
    unfinished: Vec<u8>,
}

impl Follower {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), open: None, unfinished: Vec::new() }
    }

    /// The whole lines written since the last call.
    pub fn new_lines(&mut self) -> Result<String, Error> {
        let inode = |file: &File| file.metadata().map(|found| found.ino()).ok();
        let next = open_regular(&self.path).ok();
        let next =
            next.filter(|next| self.open.as_ref().is_none_or(|open| inode(open) != inode(next)));
        for mut file in self.open.iter().chain(&next) {
            file.read_to_end(&mut self.unfinished).map_err(Error::io("read", &self.path))?;
        }
        self.open = next.or(self.open.take());
        let whole =
            self.unfinished.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        Ok(String::from_utf8_lossy(self.unfinished.drain(..whole).as_slice()).into_owned())
    }
}
