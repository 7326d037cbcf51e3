//! Reads a log from its end.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const BLOCK_BYTES: u64 = 64 * 1024;

/// Goes back through a file, a block of whole lines at a time.
pub(super) struct Backwards<'a> {
    file: &'a File,
    /// Where the part that has not been returned yet ends.
    end: u64,
}

impl<'a> Backwards<'a> {
    pub(super) fn new(file: &'a File) -> io::Result<Self> {
        Ok(Self { file, end: file.metadata()?.len() })
    }

    /// Returns `None` at the start of the file. Only the file's last line may lack its end.
    pub(super) fn previous_block(&mut self) -> io::Result<Option<Block>> {
        let mut size = BLOCK_BYTES;
        while self.end > 0 {
            let start = self.end.saturating_sub(size);
            let mut bytes = vec![0; (self.end - start) as usize];
            // A writer may have dropped half a line from the end by now.
            let length = self.file.read_at(&mut bytes, start)?;
            bytes.truncate(length);
            // What comes before the first line end may be the rest of a line that starts earlier.
            let skipped = match bytes.iter().position(|byte| *byte == b'\n') {
                _ if start == 0 => 0,
                Some(line_end) if line_end + 1 < bytes.len() => line_end + 1,
                _ => {
                    size *= 2;
                    continue;
                }
            };
            self.end = start + skipped as u64;
            return Ok(Some(Block { offset: self.end, bytes: bytes.split_off(skipped) }));
        }
        Ok(None)
    }
}

pub(super) struct Block {
    offset: u64,
    bytes: Vec<u8>,
}

impl Block {
    pub(super) fn whole_lines(&self) -> &[u8] {
        let last_line_end = self.bytes.iter().rposition(|byte| *byte == b'\n');
        &self.bytes[..last_line_end.map_or(0, |at| at + 1)]
    }

    /// Where in the file the whole lines end.
    pub(super) fn end(&self) -> u64 {
        self.offset + self.whole_lines().len() as u64
    }
}
