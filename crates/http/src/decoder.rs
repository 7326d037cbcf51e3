//! Undoes one content coding, piece by piece, within a limit on the output.

use std::io::{self, ErrorKind, Write};

use brotli_decompressor::DecompressorWriter;
use flate2::write::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

const BROTLI_BUFFER_BYTES: usize = 32 * 1024;
/// How brotli's large-window form starts. HTTP does not allow it, and it can claim a gigabyte.
const BROTLI_LARGE_WINDOW: u8 = 0x11;
/// The largest window that HTTP allows zstd (RFC 9659).
const MAX_ZSTD_WINDOW_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

impl Coding {
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "deflate" => Some(Self::Deflate),
            "br" => Some(Self::Brotli),
            "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// Output that is past the limit fails with [`ErrorKind::FileTooLarge`].
pub(crate) enum Decoder {
    /// No input has come yet.
    Waiting {
        coding: Coding,
        limit: usize,
    },
    Gzip(Box<MultiGzDecoder<Bounded>>),
    Zlib(ZlibDecoder<Bounded>),
    /// Some servers send `deflate` without zlib's header.
    BareDeflate(DeflateDecoder<Bounded>),
    Brotli(Box<DecompressorWriter<Bounded>>),
    /// Holds the input. `ruzstd` keeps its whole window back until the end, so it cannot stream.
    Zstd(Bounded),
}

impl Decoder {
    /// Returns all that the input so far decodes to, and has not been returned yet.
    pub(crate) fn feed(&mut self, input: &[u8]) -> io::Result<Vec<u8>> {
        let Some(first_byte) = input.first() else { return Ok(Vec::new()) };
        let output = match self {
            Self::Waiting { coding, limit } => {
                *self = Self::start(*coding, *first_byte, *limit)?;
                return self.feed(input);
            }
            Self::Gzip(decoder) => write_through(decoder, input)?.get_mut(),
            Self::Zlib(decoder) => write_through(decoder, input)?.get_mut(),
            Self::BareDeflate(decoder) => write_through(decoder, input)?.get_mut(),
            Self::Brotli(decoder) => {
                decoder.write_all(input)?;
                drain_brotli(decoder)?;
                decoder.get_mut()
            }
            Self::Zstd(held) => return held.write_all(input).map(|()| Vec::new()),
        };
        Ok(std::mem::take(&mut output.bytes))
    }

    /// Returns what could be decoded only at the end of the input.
    pub(crate) fn finish(&mut self) -> io::Result<Vec<u8>> {
        let Self::Zstd(held) = self else { return Ok(Vec::new()) };
        let mut output = Bounded { bytes: Vec::new(), limit: held.limit };
        let mut frames = held.bytes.as_slice();
        while !frames.is_empty() {
            let frame =
                StreamingDecoder::new_with_max_window_size(&mut frames, MAX_ZSTD_WINDOW_BYTES);
            io::copy(&mut frame.map_err(io::Error::other)?, &mut output)?;
        }
        Ok(output.bytes)
    }

    fn start(coding: Coding, first_byte: u8, limit: usize) -> io::Result<Self> {
        let output = Bounded { bytes: Vec::new(), limit };
        let has_zlib_header = first_byte & 0x0f == 8;
        Ok(match coding {
            Coding::Gzip => Self::Gzip(Box::new(MultiGzDecoder::new(output))),
            Coding::Deflate if has_zlib_header => Self::Zlib(ZlibDecoder::new(output)),
            Coding::Deflate => Self::BareDeflate(DeflateDecoder::new(output)),
            Coding::Brotli if first_byte == BROTLI_LARGE_WINDOW => {
                return Err(ErrorKind::InvalidData.into());
            }
            Coding::Brotli => {
                Self::Brotli(Box::new(DecompressorWriter::new(output, BROTLI_BUFFER_BYTES)))
            }
            Coding::Zstd => Self::Zstd(output),
        })
    }
}

fn write_through<'d, D: Write>(decoder: &'d mut D, input: &[u8]) -> io::Result<&'d mut D> {
    decoder.write_all(input)?;
    decoder.flush()?;
    Ok(decoder)
}

/// A write that runs out of input gives up only one buffer of the output that is ready.
fn drain_brotli(decoder: &mut DecompressorWriter<Bounded>) -> io::Result<()> {
    loop {
        let length_before = decoder.get_ref().bytes.len();
        let _nothing = decoder.write(&[])?;
        if decoder.get_ref().bytes.len() == length_before {
            return Ok(());
        }
    }
}

pub(crate) struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    /// What a server has sent of a stream that is still open, once it has flushed `text`.
    fn flushed(text: &[u8]) -> [(Coding, Vec<u8>); 3] {
        let level = Compression::fast();
        let mut gzip = GzEncoder::new(Vec::new(), level);
        let mut zlib = ZlibEncoder::new(Vec::new(), level);
        let mut bare = DeflateEncoder::new(Vec::new(), level);
        [
            (Coding::Gzip, write_through(&mut gzip, text).unwrap().get_ref().clone()),
            (Coding::Deflate, write_through(&mut zlib, text).unwrap().get_ref().clone()),
            (Coding::Deflate, write_through(&mut bare, text).unwrap().get_ref().clone()),
        ]
    }

    #[test]
    fn what_a_server_has_flushed_comes_out_at_once_however_it_is_cut() {
        let text = "data: é\n\n".repeat(20_000).into_bytes();
        for (coding, encoded) in flushed(&text) {
            for size in [1, 7, encoded.len()] {
                let mut decoder = Decoder::Waiting { coding, limit: text.len() };
                let pieces = encoded.chunks(size).flat_map(|piece| decoder.feed(piece).unwrap());
                assert!(pieces.collect::<Vec<_>>() == text, "in pieces of {size}");
            }
        }
    }

    #[test]
    fn the_limit_is_on_the_output() {
        let text = vec![b' '; 100_000];
        let zstd = (Coding::Zstd, compress_to_vec(text.as_slice(), CompressionLevel::Fastest));
        for (coding, encoded) in flushed(&text).into_iter().chain([zstd]) {
            let decode = |limit| {
                let mut decoder = Decoder::Waiting { coding, limit };
                io::Result::Ok(decoder.feed(&encoded)?.len() + decoder.finish()?.len())
            };
            assert_eq!(decode(text.len()).unwrap(), text.len());
            assert_eq!(decode(text.len() - 1).unwrap_err().kind(), ErrorKind::FileTooLarge);
        }
    }
}
