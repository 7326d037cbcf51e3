//! Reads and unpacks an untrusted ZIP file.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use stockade_manifest::MAX_MANIFEST_BYTES;
use zip::ZipArchive;
use zip::read::ZipFile;

use crate::{ArchiveError, Error};

pub(super) const MANIFEST: &str = "manifest.json";
/// The limit for the ZIP file, and for all that it unpacks to.
pub(super) const MAX_BYTES: u64 = 2 << 30;
const MAX_ENTRIES: usize = 200_000;
const MAX_LINK_TARGET_BYTES: u64 = 4096;
/// Starts each entry of a ZIP file's central directory.
const ENTRY_SIGNATURE: &[u8] = b"PK\x01\x02";

struct Link {
    path: PathBuf,
    target: PathBuf,
}

pub(super) fn read_manifest(file: &File) -> Result<Vec<u8>, ArchiveError> {
    let mut archive = open(file)?;
    let entry = archive.by_name(MANIFEST).map_err(|_| ArchiveError::NoManifest)?;
    let mut bytes = Vec::new();
    entry.take(MAX_MANIFEST_BYTES + 1).read_to_end(&mut bytes).map_err(ArchiveError::Io)?;
    if bytes.len() as u64 > MAX_MANIFEST_BYTES {
        return Err(ArchiveError::ManifestTooLarge);
    }
    Ok(bytes)
}

/// Reads the first bytes of an entry. A missing or broken entry has none, and fails later.
pub(super) fn read_start(file: &File, name: &str, length: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Ok(mut archive) = ZipArchive::new(file)
        && let Ok(entry) = archive.by_name(name)
    {
        let _ = entry.take(length).read_to_end(&mut bytes);
    }
    bytes
}

/// Unpacks every entry in `root`, which must be a real path that does not exist yet.
pub fn unpack(file: &File, root: &Path, interrupted: &AtomicBool) -> Result<(), Error> {
    let mut archive = open(file)?;
    let mut remaining_bytes = MAX_BYTES;
    let mut links = Vec::new();
    for index in 0..archive.len() {
        if interrupted.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let mut entry = archive.by_index(index).map_err(ArchiveError::BadEntry)?;
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        if !stays_inside(Path::new(&name)) {
            return Err(ArchiveError::PathLeadsOut(name).into());
        }

        let path = root.join(&name);
        let is_folder = name.ends_with('/');
        let cannot_unpack = |error| ArchiveError::CannotUnpack { name: name.clone(), error };
        let folder = if is_folder { &path } else { path.parent().unwrap_or(&path) };
        fs::create_dir_all(folder).map_err(cannot_unpack)?;
        if entry.is_symlink() {
            let target = read_link_target(&mut entry).map_err(cannot_unpack)?;
            links.push(Link { path, target });
        } else if !is_folder {
            // The sizes that the archive states may be false, so the written bytes are counted.
            let written =
                write_file(&mut entry, &path, remaining_bytes + 1).map_err(cannot_unpack)?;
            remaining_bytes = remaining_bytes.checked_sub(written).ok_or(ArchiveError::TooLarge)?;
        }
    }
    // Links are made last, so that no file is written through a link.
    Ok(create_links(&links, root)?)
}

fn open(file: &File) -> Result<ZipArchive<&File>, ArchiveError> {
    if count_entries(file).map_err(ArchiveError::Io)? > MAX_ENTRIES {
        return Err(ArchiveError::TooManyEntries);
    }
    let archive = ZipArchive::new(file).map_err(ArchiveError::NotZip)?;
    if archive.decompressed_size().is_some_and(|size| size > MAX_BYTES.into()) {
        return Err(ArchiveError::TooLarge);
    }
    Ok(archive)
}

/// Counts the entries by their signatures, because the ZIP reader loads every entry before it can
/// give a count. The entries of an uncompressed archive inside this archive are counted too.
fn count_entries(file: &File) -> io::Result<usize> {
    let mut block = vec![0; 1 << 20];
    let mut offset = 0;
    let mut count = 0;
    loop {
        let length = file.read_at(&mut block, offset)?;
        count += memchr::memmem::find_iter(&block[..length], ENTRY_SIGNATURE).count();
        if length < ENTRY_SIGNATURE.len() || count > MAX_ENTRIES {
            return Ok(count);
        }
        // The blocks overlap, so that a signature across a boundary is counted once.
        offset += (length + 1 - ENTRY_SIGNATURE.len()) as u64;
    }
}

fn stays_inside(relative: &Path) -> bool {
    relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn read_link_target(entry: impl Read) -> io::Result<PathBuf> {
    let mut target = String::new();
    entry.take(MAX_LINK_TARGET_BYTES).read_to_string(&mut target)?;
    Ok(target.into())
}

/// Writes a new private file, and returns the number of bytes that were written.
fn write_file(entry: &mut ZipFile<'_, &File>, path: &Path, max_bytes: u64) -> io::Result<u64> {
    let is_executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
    let mode = if is_executable { 0o700 } else { 0o600 };
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    io::copy(&mut entry.take(max_bytes), &mut file)
}

/// Creates every link before it checks any, because one link may lead through another.
fn create_links(links: &[Link], root: &Path) -> Result<(), ArchiveError> {
    for Link { path, target } in links {
        symlink(target, path).map_err(ArchiveError::Io)?;
    }
    for Link { path, .. } in links {
        if !path.canonicalize().is_ok_and(|real| real.starts_with(root)) {
            let relative = path.strip_prefix(root).unwrap_or(path);
            return Err(ArchiveError::LinkLeadsOut(relative.to_owned()));
        }
    }
    Ok(())
}
