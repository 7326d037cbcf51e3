//! Archives of files that are held in memory. The same files give the same bytes on every run.

use std::collections::BTreeSet;
use std::io::{Cursor, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use zip::write::SimpleFileOptions;

/// The start of 2020. Some tools take a time of zero for a fault, and ZIP has none before 1980.
pub(super) const MODIFIED_SECONDS: u64 = 1_577_836_800;
const PLAIN_MODE: u32 = 0o644;
const EXECUTABLE_MODE: u32 = 0o755;

#[derive(Clone)]
pub(super) struct Member {
    pub(super) path: String,
    pub(super) bytes: Vec<u8>,
    mode: u32,
}

impl Member {
    pub(super) fn file(path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), bytes: bytes.into(), mode: PLAIN_MODE }
    }

    pub(super) fn program(path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { mode: EXECUTABLE_MODE, ..Self::file(path, bytes) }
    }
}

pub(super) fn under(folder: &str, mut members: Vec<Member>) -> Vec<Member> {
    for member in &mut members {
        member.path = format!("{folder}/{}", member.path);
    }
    members
}

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Has no entries for folders, since `tar` would give their modes to the user's own, such as
/// `~/.local/share`.
pub(super) fn tar_gz(members: &[Member]) -> Vec<u8> {
    write_tar_gz(BTreeSet::new(), members)
}

/// Each folder comes before its files, as `dpkg` requires.
pub(super) fn tar_gz_with_folders(members: &[Member]) -> Vec<u8> {
    let above = members.iter().flat_map(|member| Path::new(&member.path).ancestors().skip(1));
    write_tar_gz(above.filter(|folder| *folder != Path::new("")).collect(), members)
}

fn write_tar_gz(folders: BTreeSet<&Path>, members: &[Member]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    let mut append = |path: &Path, kind, mode, bytes: &[u8]| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(MODIFIED_SECONDS);
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, bytes).unwrap();
    };
    for folder in folders {
        append(folder, EntryType::Directory, EXECUTABLE_MODE, &[]);
    }
    for member in members {
        append(Path::new(&member.path), EntryType::Regular, member.mode, &member.bytes);
    }
    gzip(&archive.into_inner().unwrap())
}

pub(super) fn zip(members: &[Member]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for member in members {
        let options = SimpleFileOptions::DEFAULT
            .compression_method(zip::CompressionMethod::Deflated)
            .unix_permissions(member.mode);
        archive.start_file(member.path.as_str(), options).unwrap();
        archive.write_all(&member.bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
