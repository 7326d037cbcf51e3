//! The file in which a session's gateways note its latest answer of each kind.
//!
//! The file has a line of a fixed length for each, which is overwritten in place with one system call.
//! So a full disk stops no write, and writers need no lock: a line never goes back to being empty.
//! A line's checksum covers the session and the file's inode, so no other file passes for this one.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use stockade_types::sha256_hex;

use crate::Error;

const FILE_NAME: &str = "flow";
const LINE_BYTES: usize = 1024;
const FILE_BYTES: usize = FlowLine::ALL.len() * LINE_BYTES;
const CHECKSUM_BYTES: usize = 16;
/// What a line has room for, beside its checksum, a space and its line end.
const MAX_TEXT_BYTES: usize = LINE_BYTES - CHECKSUM_BYTES - 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlowLine {
    Private,
    Untrusted,
    /// From a local address, through an addon that has the whole network. It can be either.
    Local,
}

impl FlowLine {
    pub const ALL: [Self; 3] = [Self::Private, Self::Untrusted, Self::Local];
}

pub struct FlowFile {
    file: File,
    /// Goes into each checksum.
    identity: String,
}

/// The file's bytes at one moment. A last byte shows if the file has grown.
#[derive(PartialEq, Eq)]
pub struct FlowSnapshot {
    bytes: [u8; FILE_BYTES + 1],
    length: usize,
}

impl FlowFile {
    /// `folder` is the session's, and is named after it.
    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join(FILE_NAME)
    }

    pub(super) fn create(folder: &Path) -> Result<(), Error> {
        let create = || {
            let file = Self::open_with(folder, OpenOptions::new().create_new(true).mode(0o600))?;
            let empty = FlowLine::ALL.map(|line| file.encode(line, ""));
            file.file.write_all_at(&empty.concat(), 0)
        };
        create().map_err(Error::io("write", &Self::path_in(folder)))
    }

    /// Even a reader opens the file for writing, since one that cannot be written may be out of date.
    pub fn open(folder: &Path) -> io::Result<Self> {
        Self::open_with(folder, &mut OpenOptions::new())
    }

    fn open_with(folder: &Path, options: &mut OpenOptions) -> io::Result<Self> {
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
        let file =
            options.read(true).write(true).custom_flags(flags).open(Self::path_in(folder))?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::new(ErrorKind::InvalidData, "not a regular file"));
        }
        let session = folder.file_name().unwrap_or_default().display();
        Ok(Self { file, identity: format!("{session} {}", metadata.ino()) })
    }

    pub fn snapshot(&self) -> io::Result<FlowSnapshot> {
        let mut bytes = [0; FILE_BYTES + 1];
        let length = self.file.read_at(&mut bytes, 0)?;
        Ok(FlowSnapshot { bytes, length })
    }

    /// The text of each line. `None` if the file is damaged, or was read in the middle of a write.
    pub fn decode<'s>(&self, snapshot: &'s FlowSnapshot) -> Option<[&'s str; 3]> {
        if snapshot.length != FILE_BYTES {
            return None;
        }
        let [private, untrusted, local] = FlowLine::ALL.map(|line| {
            let stored = &snapshot.bytes[line as usize * LINE_BYTES..][..LINE_BYTES];
            let text = str::from_utf8(stored[CHECKSUM_BYTES + 1..].trim_ascii_end()).ok()?;
            (self.encode(line, text) == stored).then_some(text)
        });
        Some([private?, untrusted?, local?])
    }

    /// `text` must not be blank. What does not fit in the line is cut off.
    pub fn write(&self, line: FlowLine, text: &str) -> io::Result<()> {
        self.file.write_all_at(&self.encode(line, text), (line as usize * LINE_BYTES) as u64)
    }

    /// Makes every gateway find the state missing. Neither way needs room on the disk.
    pub fn invalidate(folder: &Path, open: Option<&Self>) {
        let _ = fs::remove_file(Self::path_in(folder));
        if let Some(open) = open {
            let _ = open.file.set_len(0);
        }
    }

    fn encode(&self, line: FlowLine, text: &str) -> [u8; LINE_BYTES] {
        let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].trim_ascii_end();
        let checksum = sha256_hex(format!("{} {} {text}", self.identity, line as usize));
        let mut bytes = [b' '; LINE_BYTES];
        bytes[..CHECKSUM_BYTES].copy_from_slice(&checksum.as_bytes()[..CHECKSUM_BYTES]);
        bytes[CHECKSUM_BYTES + 1..][..text.len()].copy_from_slice(text.as_bytes());
        bytes[LINE_BYTES - 1] = b'\n';
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(folder: &Path) -> Option<[String; 3]> {
        let file = FlowFile::open(folder).ok()?;
        Some(file.decode(&file.snapshot().ok()?)?.map(str::to_owned))
    }

    #[test]
    fn a_line_keeps_its_text_and_the_other_lines_stay() {
        let folder = tempfile::tempdir().unwrap();
        FlowFile::create(folder.path()).unwrap();
        assert_eq!(read(folder.path()).unwrap(), ["", "", ""]);
        let file = FlowFile::open(folder.path()).unwrap();
        file.write(FlowLine::Untrusted, "a page ").unwrap();
        assert_eq!(read(folder.path()).unwrap(), ["", "a page", ""]);
        file.write(FlowLine::Private, &"€".repeat(LINE_BYTES)).unwrap();
        assert_eq!(
            read(folder.path()).unwrap(),
            ["€".repeat(MAX_TEXT_BYTES / 3), "a page".into(), String::new()]
        );
    }

    #[test]
    fn a_change_of_any_byte_shows() {
        let folder = tempfile::tempdir().unwrap();
        FlowFile::create(folder.path()).unwrap();
        let file = FlowFile::open(folder.path()).unwrap();
        file.write(FlowLine::Private, "a file").unwrap();
        for at in 0..FILE_BYTES {
            let mut snapshot = file.snapshot().unwrap();
            assert!(file.decode(&snapshot).is_some());
            snapshot.bytes[at] ^= 1;
            assert!(file.decode(&snapshot).is_none(), "byte {at}");
        }
    }
}
