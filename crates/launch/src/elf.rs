//! What a native program's header says about how the program starts.
//!
//! The bytes are untrusted, so every offset in them is checked before it is used. Only 64-bit,
//! little-endian ELF files are read.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// How a 64-bit, little-endian ELF file starts.
const MAGIC: &[u8] = b"\x7fELF\x02\x01";
/// `EM_AARCH64` or `EM_X86_64`.
const THIS_MACHINE: u16 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };

// The offsets of fields in the file's header: `e_machine`, `e_phoff`, `e_phentsize` and `e_phnum`.
const MACHINE: usize = 18;
const TABLE_OFFSET: usize = 32;
const TABLE_ROW_SIZE: usize = 54;
const TABLE_ROW_COUNT: usize = 56;

// The offsets of fields in a row of the table of segments: `p_type`, `p_offset` and `p_filesz`.
const SEGMENT_TYPE: usize = 0;
const SEGMENT_OFFSET: usize = 8;
const SEGMENT_SIZE: usize = 32;

/// `PT_INTERP`, the type of the segment that holds the loader's path.
const LOADER_SEGMENT: u32 = 3;

pub enum Linking<'a> {
    Static,
    /// `loader` is `None` if the loader's path is not within the bytes that were given.
    Dynamic {
        loader: Option<&'a Path>,
    },
}

/// Reads how a program is linked. Returns `None` if it is not a program for this machine.
pub fn linking(binary: &[u8]) -> Option<Linking<'_>> {
    if !binary.starts_with(MAGIC) || u16_at(binary, MACHINE)? != THIS_MACHINE {
        return None;
    }
    let table_offset = usize_at(binary, TABLE_OFFSET)?;
    let row_size = usize::from(u16_at(binary, TABLE_ROW_SIZE)?);
    let row_count = usize::from(u16_at(binary, TABLE_ROW_COUNT)?);
    for index in 0..row_count {
        let row_offset = table_offset.checked_add(index.checked_mul(row_size)?)?;
        let row = binary.get(row_offset..)?;
        if u32_at(row, SEGMENT_TYPE)? == LOADER_SEGMENT {
            let offset = usize_at(row, SEGMENT_OFFSET)?;
            let size = usize_at(row, SEGMENT_SIZE)?;
            return Some(Linking::Dynamic { loader: path_at(binary, offset, size) });
        }
    }
    Some(Linking::Static)
}

/// Reads a path of `size` bytes, the last of which must be a NUL.
fn path_at(binary: &[u8], offset: usize, size: usize) -> Option<&Path> {
    let path = binary.get(offset..)?.get(..size)?.strip_suffix(b"\0")?;
    Some(Path::new(OsStr::from_bytes(path)))
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Reads a 64-bit offset or size.
fn usize_at(bytes: &[u8], offset: usize) -> Option<usize> {
    usize::try_from(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?)).ok()
}
