//! Unpacks a ZIP file that nobody vouches for.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use stockade_diagnostics::text;
use stockade_document::Problem;
use zip::ZipArchive;

use crate::{Context, Error};

pub(super) const LARGEST_BYTES: u64 = 2 << 30;
const MOST_ENTRIES: usize = 200_000;

fn refused(why: impl std::fmt::Display) -> Error {
    Problem::new(format!("the bundle is refused: {why}"))
        .with_hint("nothing was installed; tell its publisher")
        .into()
}

fn open(file: &File) -> Result<ZipArchive<&File>, Error> {
    if count_entries(file).map_err(refused)? > MOST_ENTRIES {
        return Err(refused("it has more than the limit of 200,000 entries"));
    }
    let archive = ZipArchive::new(file)
        .map_err(|error| refused(format!("it is not a ZIP file ({error})")))?;
    match archive.decompressed_size().unwrap_or(0) {
        size if size > LARGEST_BYTES.into() => Err(too_large()),
        _ => Ok(archive),
    }
}

/// By their marks, since the ZIP reader first loads them all. Those of an archive that is stored
/// inside it count too.
fn count_entries(file: &File) -> io::Result<usize> {
    const MARK: &[u8] = b"PK\x01\x02";
    let (mut block, mut at, mut count) = (vec![0; 1 << 20], 0, 0);
    loop {
        let length = file.read_at(&mut block, at)?;
        count += memchr::memmem::find_iter(&block[..length], MARK).count();
        if length < MARK.len() || count > MOST_ENTRIES {
            return Ok(count);
        }
        at += (length + 1 - MARK.len()) as u64;
    }
}

fn too_large() -> Error {
    refused("unpacked, it is larger than the limit of 2 GiB")
}

pub(super) fn read(file: &File, name: &str, limit: u64) -> Result<Vec<u8>, Error> {
    let (mut archive, mut bytes) = (open(file)?, Vec::new());
    let entry = archive.by_name(name).map_err(|_| refused(format!("it has no {name}")))?;
    entry.take(limit + 1).read_to_end(&mut bytes).map_err(refused)?;
    if bytes.len() as u64 > limit {
        Err(refused(format!("its {name} is larger than the limit of 1 MiB")))
    } else {
        Ok(bytes)
    }
}

/// `root` is new, and a real path. Links are made last, so that nothing is written through one.
pub(super) fn unpack(context: Context<'_>, file: &File, root: &Path) -> Result<(), Error> {
    let (mut archive, mut room, mut links) = (open(file)?, LARGEST_BYTES, Vec::new());
    for index in 0..archive.len() {
        context.check_interrupted()?;
        let mut entry = archive.by_index(index).map_err(refused)?;
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        let about =
            |why: &dyn std::fmt::Display| refused(format!("`{}` {why}", text::shorten(&name, 200)));
        if !Path::new(&name)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(about(&"leads out of its folder"));
        }
        let (path, is_folder) = (root.join(&name), name.ends_with('/'));
        let failed = |error: io::Error| about(&format!("cannot be unpacked: {error}"));
        fs::create_dir_all(path.parent().filter(|_| !is_folder).unwrap_or(&path))
            .map_err(failed)?;
        if entry.is_symlink() {
            let mut target = String::new();
            entry.by_ref().take(4096).read_to_string(&mut target).map_err(failed)?;
            links.push((path, PathBuf::from(target)));
        } else if !is_folder {
            let mode =
                if entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0) { 0o700 } else { 0o600 };
            let mut target = File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(&path)
                .map_err(failed)?;
            // The sizes that it states may be lies.
            let written =
                io::copy(&mut entry.by_ref().take(room + 1), &mut target).map_err(failed)?;
            room = room.checked_sub(written).ok_or_else(too_large)?;
        }
    }
    links
        .iter()
        .try_for_each(|(path, target)| std::os::unix::fs::symlink(target, path))
        .map_err(refused)?;
    match links
        .iter()
        .find(|(path, _)| !path.canonicalize().is_ok_and(|real| real.starts_with(root)))
    {
        Some((path, _)) => Err(refused(format!(
            "the link `{}` does not lead to one of its own files",
            path.strip_prefix(root).unwrap_or(path).display()
        ))),
        None => Ok(()),
    }
}
