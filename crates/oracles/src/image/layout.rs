//! Walks an image's segments, chunks or blocks by their lengths, without decoding pixels. So the
//! bytes inside one, such as a thumbnail in Exif data, are never taken for structure. The
//! decoding crates tell neither where an image ends nor what a damaged one holds.
//!
//! A *block* here is any of the three.

use crate::answer::{NoAnswer, Result};
use crate::fields::Fields;

/// The most blocks that are kept of one image.
const MAX_BLOCKS: usize = 1 << 22;

/// What Exif data starts with in a JPEG, and from some programs in other formats too.
pub(super) const EXIF_PREFIX: &[u8] = b"Exif\0\0";

const JPEG_END: u8 = 0xD9;
const JPEG_SCAN: u8 = 0xDA;
const JPEG_APP1: u8 = 0xE1;
const JPEG_APP2: u8 = 0xE2;

pub(super) const GIF_PALETTE_FLAG: u8 = 0x80;
const GIF_EXTENSION: u8 = b'!';
const GIF_IMAGE: u8 = b',';
const GIF_END: u8 = b';';
const GIF_APPLICATION_LABEL: u8 = 0xFF;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Png,
    Jpeg,
    Gif,
    WebP,
}

impl Format {
    /// Recognises a format by the file's first bytes.
    pub(super) fn of(file: &[u8]) -> Result<Self> {
        if file.starts_with(b"\x89PNG") {
            Ok(Self::Png)
        } else if file.starts_with(&[0xFF, 0xD8, 0xFF]) {
            Ok(Self::Jpeg)
        } else if file.starts_with(b"GIF8") {
            Ok(Self::Gif)
        } else if file.starts_with(b"RIFF") && file.get(8..12) == Some(b"WEBP") {
            Ok(Self::WebP)
        } else {
            Err(NoAnswer::OtherFormat)
        }
    }
}

/// The kinds of block that some question is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The start of pixel data. A GIF has one for each frame. Its bytes are not kept.
    Pixels,
    Animation,
    Exif,
    IccProfile,
    /// A JPEG's frame header, with its marker.
    JpegFrame(u8),
    /// A PNG's text, with the type of its chunk.
    PngText([u8; 4]),
}

pub(super) struct JpegFrame {
    /// Whether it has Huffman codes, DCT, 8 bits, and sampling factors that are powers of two.
    pub(super) is_common_kind: bool,
    pub(super) components: u8,
    width: u16,
    height: u16,
}

impl JpegFrame {
    pub(super) fn samples(&self) -> usize {
        usize::from(self.width) * usize::from(self.height) * usize::from(self.components)
    }
}

pub(super) struct Layout<'a> {
    pub(super) format: Format,
    /// The blocks before the image's end, or before any damage.
    pub(super) blocks: Vec<(Kind, &'a [u8])>,
    /// The bytes after the image's end, or the reason why the walk did not get there.
    rest: Result<&'a [u8]>,
}

impl<'a> Layout<'a> {
    pub(super) fn read(file: &'a [u8]) -> Result<Self> {
        let format = Format::of(file)?;
        let mut layout = Self { format, blocks: Vec::new(), rest: Err(NoAnswer::Damaged) };
        layout.rest = match format {
            Format::Png => layout.walk_png(Fields(file)),
            Format::Jpeg => layout.walk_jpeg(Fields(file)),
            Format::Gif => layout.walk_gif(Fields(file)),
            Format::WebP => layout.walk_webp(Fields(file)),
        };
        Ok(layout)
    }

    pub(super) fn blocks(&self, wanted: Kind) -> impl Iterator<Item = &'a [u8]> {
        self.blocks.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, data)| *data)
    }

    pub(super) fn has(&self, kind: Kind) -> bool {
        self.blocks(kind).next().is_some()
    }

    /// Looks for a block whose place is before the pixels, so that later damage cannot hide it.
    pub(super) fn has_before_pixels(&self, kind: Kind) -> Result<bool> {
        if !self.has(kind) && !self.has(Kind::Pixels) {
            return Err(NoAnswer::Damaged);
        }
        Ok(self.has(kind))
    }

    /// Fails unless the image is complete.
    pub(super) fn trailing_data(&self) -> Result<&'a [u8]> {
        if self.has(Kind::Pixels) { self.rest } else { Err(NoAnswer::Damaged) }
    }

    pub(super) fn jpeg_frame(&self) -> Result<JpegFrame> {
        if self.format != Format::Jpeg {
            return Err(NoAnswer::OtherFormat);
        }
        for (kind, data) in &self.blocks {
            let Kind::JpegFrame(marker) = kind else { continue };
            let mut header = Fields(data);
            let bits = header.byte()?;
            let height = u16::from_be_bytes(header.array()?);
            let width = u16::from_be_bytes(header.array()?);
            let components = header.byte()?;
            let (descriptions, _) = header.0.as_chunks();
            let has_factor_of_three = descriptions
                .iter()
                .any(|[_id, factors, _table]| factors >> 4 == 3 || factors & 0xF == 3);
            // The markers of baseline, extended and progressive coding.
            let is_common_kind = matches!(marker, 0xC0..=0xC2) && bits == 8 && !has_factor_of_three;
            return Ok(JpegFrame { is_common_kind, components, width, height });
        }
        Err(NoAnswer::Damaged)
    }

    fn keep(&mut self, kind: Kind, data: &'a [u8]) -> Result<()> {
        if self.blocks.len() == MAX_BLOCKS {
            return Err(NoAnswer::LimitExceeded);
        }
        self.blocks.push((kind, data));
        Ok(())
    }

    fn walk_png(&mut self, mut file: Fields<'a>) -> Result<&'a [u8]> {
        let _signature: [u8; 8] = file.array()?;
        let mut has_pixels = false;
        loop {
            let length = u32::from_be_bytes(file.array()?);
            let name = file.array()?;
            if !name.iter().all(u8::is_ascii_alphanumeric) {
                return Err(NoAnswer::Damaged);
            }
            if &name == b"IDAT" && !has_pixels {
                has_pixels = true;
                self.keep(Kind::Pixels, &[])?;
            }
            let data = file.bytes(length)?;
            let _checksum: [u8; 4] = file.array()?;
            match &name {
                // Viewers ignore an animation that is declared after the pixels.
                b"acTL" if !has_pixels => self.keep(Kind::Animation, data)?,
                b"eXIf" => self.keep(Kind::Exif, data)?,
                b"iCCP" => self.keep(Kind::IccProfile, data)?,
                b"tEXt" | b"zTXt" | b"iTXt" => self.keep(Kind::PngText(name), data)?,
                b"IEND" => return Ok(file.0),
                _ => {}
            }
        }
    }

    fn walk_jpeg(&mut self, mut file: Fields<'a>) -> Result<&'a [u8]> {
        let _start_marker: [u8; 2] = file.array()?;
        loop {
            let marker = next_jpeg_marker(&mut file)?;
            if marker == JPEG_END {
                return Ok(file.0);
            }
            // The length counts its own two bytes.
            let length = u16::from_be_bytes(file.array()?).saturating_sub(2);
            let data = file.bytes(length)?;
            match marker {
                JPEG_SCAN => self.keep(Kind::Pixels, &[])?,
                JPEG_APP1 if data.starts_with(EXIF_PREFIX) => self.keep(Kind::Exif, data)?,
                JPEG_APP2 if data.starts_with(b"ICC_PROFILE\0") => {
                    self.keep(Kind::IccProfile, data)?;
                }
                // The three markers in the range of frame headers that are something else.
                0xC4 | 0xC8 | 0xCC => {}
                0xC0..=0xCF => self.keep(Kind::JpegFrame(marker), data)?,
                _ => {}
            }
        }
    }

    fn walk_gif(&mut self, mut file: Fields<'a>) -> Result<&'a [u8]> {
        let _signature_and_size: [u8; 10] = file.array()?;
        let [flags, _background, _aspect_ratio] = file.array()?;
        file.bytes(gif_palette_length(flags))?;
        loop {
            match file.byte()? {
                GIF_IMAGE => {
                    let [_position_and_size @ .., flags] = file.array::<9>()?;
                    self.keep(Kind::Pixels, &[])?;
                    file.bytes(gif_palette_length(flags))?;
                    let _code_size = file.byte()?;
                }
                GIF_EXTENSION => {
                    if file.byte()? == GIF_APPLICATION_LABEL
                        && file.0.starts_with(b"\x0BICCRGBG1012")
                    {
                        self.keep(Kind::IccProfile, &[])?;
                    }
                }
                GIF_END => return Ok(file.0),
                // Some programs write one terminator too many.
                0 => continue,
                _ => return Err(NoAnswer::Damaged),
            }
            while let length @ 1.. = file.byte()? {
                file.bytes(length)?;
            }
        }
    }

    fn walk_webp(&mut self, mut file: Fields<'a>) -> Result<&'a [u8]> {
        let _riff: [u8; 4] = file.array()?;
        let length = file.u32_le()?;
        // The chunks of a file that is cut short are walked as far as they go.
        let whole = file.bytes(length);
        let mut chunks = Fields(whole.unwrap_or(file.0));
        let _webp: [u8; 4] = chunks.array()?;
        while !chunks.0.is_empty() {
            let name = chunks.array()?;
            if matches!(&name, b"VP8 " | b"VP8L" | b"ANMF") {
                self.keep(Kind::Pixels, &[])?;
            }
            let length = chunks.u32_le()?;
            let data = chunks.bytes(length)?;
            if length % 2 == 1 && !chunks.0.is_empty() {
                let _padding = chunks.byte()?;
            }
            match &name {
                b"ANIM" => self.keep(Kind::Animation, data)?,
                b"EXIF" => self.keep(Kind::Exif, data)?,
                b"ICCP" => self.keep(Kind::IccProfile, data)?,
                _ => {}
            }
        }
        whole.map(|_| file.0)
    }
}

/// Skips a scan's data, and returns the next marker that starts a segment or ends the image.
fn next_jpeg_marker(file: &mut Fields<'_>) -> Result<u8> {
    loop {
        let distance = memchr::memchr(0xFF, file.0).ok_or(NoAnswer::Damaged)?;
        file.bytes(distance as u64 + 1)?;
        match file.0.first() {
            // An escaped data byte, a marker that stands inside a scan, or padding.
            Some(0x00 | 0x01 | 0xD0..=0xD7 | 0xFF) => {}
            // Another image starts before this one has ended.
            Some(0xD8) => return Err(NoAnswer::Damaged),
            _ => return file.byte(),
        }
    }
}

/// The low three bits give the number of colours, as a power of two.
fn gif_palette_length(flags: u8) -> u16 {
    if flags & GIF_PALETTE_FLAG == 0 { 0 } else { 3 << ((flags & 7) + 1) }
}
