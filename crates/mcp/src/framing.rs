//! One message a line, as on stdio.

use crate::broken::{Broken, Fault};
use crate::skim::Skim;

const MIN_READ_BYTES: usize = 16 * 1024;
/// Up to this much stays allocated, so that a run of large messages reuses warm pages.
pub const KEPT_CAPACITY: usize = 4 << 20;

/// Gathers bytes into lines. A line past the limit is skimmed and dropped as it arrives.
#[derive(Debug)]
pub struct Lines {
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// How far the search for that line's end has come.
    searched: usize,
    limit: usize,
    /// Set while a line that is past the limit is being dropped.
    overflow: Option<Skim>,
}

impl Lines {
    pub fn new(limit: usize) -> Self {
        Self { buffer: Vec::new(), start: 0, searched: 0, limit, overflow: None }
    }

    /// The buffer to append input to, with room for a read.
    pub fn input(&mut self) -> &mut Vec<u8> {
        self.buffer.drain(..self.start);
        self.searched -= std::mem::take(&mut self.start);
        if self.buffer.len() < MIN_READ_BYTES {
            self.buffer.shrink_to(KEPT_CAPACITY);
        }
        self.buffer.reserve(MIN_READ_BYTES);
        &mut self.buffer
    }

    /// Marks the end of input, so that a last line without a line end is returned too.
    pub fn finish(&mut self) {
        self.buffer.push(b'\n');
    }

    /// The next line that is not blank.
    pub fn next_line(&mut self) -> Option<Result<&[u8], Broken>> {
        loop {
            let found = memchr::memchr2(b'\n', b'\r', &self.buffer[self.searched..]);
            let Some(end) = found.map(|at| self.searched + at) else {
                self.searched = self.buffer.len();
                if self.overflow.is_some() || self.searched - self.start > self.limit {
                    self.overflow.get_or_insert_default().feed(&self.buffer[self.start..]);
                    self.start = self.searched;
                }
                return None;
            };
            self.searched = end + 1;
            if self.buffer[end] == b'\r' {
                // A carriage return is mere whitespace to JSON. But some readers end a line there,
                // and would take what follows for another message.
                self.buffer[end] = b' ';
                continue;
            }
            let line = std::mem::replace(&mut self.start, end + 1)..end;
            if self.overflow.is_some() || line.len() > self.limit {
                let mut skim = self.overflow.take().unwrap_or_default();
                skim.feed(&self.buffer[line]);
                return Some(Err(Broken::new(Fault::TooLarge(self.limit), skim)));
            }
            if !self.buffer[line.clone()].trim_ascii().is_empty() {
                return Some(Ok(self.buffer[line].trim_ascii()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn lines_do_not_depend_on_how_input_is_cut(chunk in 1usize..400) {
            let long = format!(r#"{{"result":{{"id":1,"t":"{}\"}}"}}, "id" : "a\"b"}}"#, "x".repeat(300));
            let input = format!("one\r\n\n{long}\n{{\r2}}\nlast");
            let (mut lines, mut seen) = (Lines::new(100), Vec::new());
            for piece in input.as_bytes().chunks(chunk).map(Some).chain([None]) {
                match piece {
                    Some(piece) => lines.input().extend(piece),
                    None => lines.finish(),
                }
                prop_assert!(lines.buffer.len() <= 101 + chunk);
                while let Some(line) = lines.next_line() {
                    seen.push(line.map_or_else(|broken| broken.id.unwrap().into(), <[u8]>::to_vec));
                }
            }
            prop_assert_eq!(seen, ["one", r#""a\"b""#, "{ 2}", "last"].map(str::as_bytes));
        }
    }
}
