//! Recognises formats by their first bytes.

/// The number of leading bytes that these tests need. A tar header is this long.
pub(crate) const LENGTH: u64 = 512;

/// The bytes that each entry of a ZIP archive starts with.
pub(crate) const ZIP_ENTRY: &[u8] = b"PK\x03\x04";
/// The bytes that the last record of a ZIP archive starts with.
pub(crate) const ZIP_END: &[u8] = b"PK\x05\x06";
/// The bytes that the first file of a split ZIP archive starts with.
pub(crate) const ZIP_SPLIT_MARKER: &[u8] = b"PK\x07\x08";

const TAR_MAGIC_OFFSET: usize = 257;
const DOS_HEADER_LENGTH: usize = 64;
/// A Java class starts as a universal Mach-O binary does. It has a version of at least this number
/// where the binary counts its architectures.
const FIRST_JAVA_VERSION: u32 = 45;

/// Without the white space, the text starts with an instruction such as `<?xml-stylesheet`.
pub(crate) fn is_xml_declaration(start: &[u8]) -> bool {
    start.strip_prefix(b"<?xml").and_then(<[u8]>::first).is_some_and(u8::is_ascii_whitespace)
}

pub(crate) fn is_compound_file(start: &[u8]) -> bool {
    start.starts_with(b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1")
}

pub(crate) fn is_zip(start: &[u8]) -> bool {
    // `PK00` marks an archive that was to be split, but fitted in one file.
    let unmarked = start.strip_prefix(ZIP_SPLIT_MARKER).or(start.strip_prefix(b"PK00"));
    unmarked.unwrap_or(start).starts_with(ZIP_ENTRY) || start.starts_with(ZIP_END)
}

pub(crate) fn is_gzip(start: &[u8]) -> bool {
    start.starts_with(b"\x1F\x8B\x08")
}

pub(crate) fn is_archive(start: &[u8]) -> bool {
    let is_xz = start.starts_with(b"\xFD7zXZ\0");
    let is_zstd = start.starts_with(b"\x28\xB5\x2F\xFD");
    let is_7z = start.starts_with(b"7z\xBC\xAF\x27\x1C");
    let is_rar = start.starts_with(b"Rar!\x1A\x07");
    let is_compressed_stream = is_gzip(start) || is_bzip2(start) || is_xz || is_zstd;
    is_compressed_stream || is_zip(start) || is_7z || is_rar || is_tar(start)
}

/// Text can start with `BZh`, so the mark of a block, or of the stream's end, must follow.
fn is_bzip2(start: &[u8]) -> bool {
    let [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..] = start else { return false };
    rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17\x72\x45\x38\x50\x90")
}

fn is_tar(start: &[u8]) -> bool {
    let magic = start.get(TAR_MAGIC_OFFSET..).unwrap_or_default();
    magic.starts_with(b"ustar\0") || magic.starts_with(b"ustar  \0")
}

pub(crate) fn is_native_program(start: &[u8]) -> bool {
    match *start {
        [0x7F, b'E', b'L', b'F', ..] => true,
        // Text can start with these two letters, but has no zero byte.
        [b'M', b'Z', ..] => start.iter().take(DOS_HEADER_LENGTH).any(|byte| *byte == 0),
        [0xFE, 0xED, 0xFA, 0xCE | 0xCF, ..] | [0xCE | 0xCF, 0xFA, 0xED, 0xFE, ..] => true,
        [0xCA, 0xFE, 0xBA, 0xBE | 0xBF, a, b, c, d, ..] => {
            u32::from_be_bytes([a, b, c, d]) < FIRST_JAVA_VERSION
        }
        _ => false,
    }
}
