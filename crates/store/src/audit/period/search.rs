//! Finds the parts of the log that hold a period, and reads little else.
//!
//! Each file is sampled in a few places. What lies between two samples is left out if both are on
//! the same side of the period and in order. Otherwise it is halved, down to one block.
//!
//! Records are only roughly in order, and two things keep that from misleading the search. A record
//! that was written late says when, and counts as being of that time too. And the blocks beside each
//! find, and those at the log's end, are looked at until [`MARGIN_BYTES`] have had nothing of the period.

use std::fs::File;
use std::io;
use std::ops::Range;

use super::files::LogFile;
use super::lines;
use super::times::{Bounds, Side, TimeFinder, Times};
use crate::Error;

const BLOCK_BYTES: u64 = 64 * 1024;
const SAMPLE_BYTES: u64 = 2048;
const MARGIN_BYTES: u64 = 256 * 1024;
/// A file is first divided into at most this many stretches, of at least that many blocks.
const MAX_STRETCHES: usize = 8;
const MIN_STRETCH_BLOCKS: usize = 16;

/// The lines that start in one part of one file.
pub(super) struct Part {
    /// The file's place among those that were searched.
    pub(super) file: usize,
    pub(super) bytes: Range<u64>,
}

struct Block {
    part: Part,
    is_wanted: bool,
}

/// `None` if no record starts in the sample.
type Sample = Option<Times>;

struct Search {
    bounds: Bounds,
    finder: TimeFinder,
}

/// The parts to read, in the log's order.
pub(super) fn find(files: &[LogFile], bounds: Bounds) -> Result<Vec<Part>, Error> {
    let search = Search { bounds, finder: TimeFinder::new() };
    let mut blocks = Vec::new();
    for (place, file) in files.iter().enumerate() {
        let mut own_blocks = blocks_of(place, file.length);
        file.with_open(|opened| search.mark_file(opened, &mut own_blocks))?;
        blocks.append(&mut own_blocks);
    }
    search.mark_margins(files, blocks.iter_mut().rev(), 0)?;
    search.mark_margins(files, blocks.iter_mut(), MARGIN_BYTES)?;

    let mut parts: Vec<Part> = Vec::new();
    for Block { part, .. } in blocks.into_iter().filter(|block| block.is_wanted) {
        match parts.last_mut() {
            Some(last) if last.file == part.file && last.bytes.end == part.bytes.start => {
                last.bytes.end = part.bytes.end;
            }
            _ => parts.push(part),
        }
    }
    Ok(parts)
}

fn blocks_of(file: usize, length: u64) -> Vec<Block> {
    let block = |start: u64| {
        let bytes = start..length.min(start + BLOCK_BYTES);
        Block { part: Part { file, bytes }, is_wanted: false }
    };
    (0..length).step_by(BLOCK_BYTES as usize).map(block).collect()
}

impl Search {
    fn mark_file(&self, file: &File, blocks: &mut [Block]) -> io::Result<()> {
        let stretch_blocks = blocks.len().div_ceil(MAX_STRETCHES).max(MIN_STRETCH_BLOCKS);
        let mut first = self.sample(file, 0)?;
        for stretch in blocks.chunks_mut(stretch_blocks) {
            let end = stretch[stretch.len() - 1].part.bytes.end;
            let last = self.sample(file, end.saturating_sub(SAMPLE_BYTES))?;
            self.mark_between(file, stretch, first, last)?;
            first = last;
        }
        Ok(())
    }

    fn mark_between(
        &self,
        file: &File,
        blocks: &mut [Block],
        first: Sample,
        last: Sample,
    ) -> io::Result<()> {
        let common_side = first.zip(last).and_then(|(first, last)| {
            let side = self.bounds.side_of(first);
            (side == self.bounds.side_of(last) && first.may_come_before(last)).then_some(side)
        });
        if matches!(common_side, Some(Side::Before | Side::After)) {
            return Ok(());
        }
        if common_side == Some(Side::Within) || blocks.len() == 1 {
            for block in blocks {
                block.is_wanted = true;
            }
            return Ok(());
        }
        let (earlier, later) = blocks.split_at_mut(blocks.len() / 2);
        let middle = self.sample(file, later[0].part.bytes.start)?;
        self.mark_between(file, earlier, first, middle)?;
        self.mark_between(file, later, middle, last)
    }

    fn sample(&self, file: &File, offset: u64) -> io::Result<Sample> {
        let times = self.times_of_lines(file, offset..offset + SAMPLE_BYTES)?;
        Ok(times.into_iter().flatten().reduce(Times::joined))
    }

    /// Goes through the blocks in one direction. `quiet_bytes` have had nothing of the period so far.
    fn mark_margins<'a>(
        &self,
        files: &[LogFile],
        blocks: impl Iterator<Item = &'a mut Block>,
        mut quiet_bytes: u64,
    ) -> Result<(), Error> {
        for block in blocks {
            let Part { file, bytes } = &block.part;
            if !block.is_wanted && quiet_bytes < MARGIN_BYTES {
                let times =
                    files[*file].with_open(|file| self.times_of_lines(file, bytes.clone()))?;
                // A line without a time could be of any, and the reader should hear of the damage.
                block.is_wanted = times.into_iter().flatten().any(|times| {
                    times.is_none_or(|times| self.bounds.side_of(times) == Side::Within)
                });
            }
            quiet_bytes = if block.is_wanted { 0 } else { quiet_bytes + bytes.end - bytes.start };
        }
        Ok(())
    }

    fn times_of_lines(&self, file: &File, part: Range<u64>) -> io::Result<Vec<Option<Times>>> {
        let mut times = Vec::new();
        lines::read(file, part, &mut |text| {
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', text) {
                times.push(self.finder.of_line(&text[start..end]));
                start = end + 1;
            }
        })?;
        Ok(times)
    }
}
