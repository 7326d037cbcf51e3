//! Text for the human at the console, which the agent never gets.

use std::io::{self, Write};
use std::sync::Mutex;

use crate::descriptors::DETAIL;

/// How many bytes the console will still keep.
static ROOM: Mutex<usize> = Mutex::new(4096);

/// Keeps the first 4 KiB of a run and drops the rest. It never fails, so a detail cannot change
/// an answer. The manifest must have `detail = true`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Detail;

/// Adds to the detail.
pub fn detail(text: &str) {
    let _ = Detail.write_all(text.as_bytes());
}

impl Write for Detail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Ok(mut room) = ROOM.lock() {
            let kept = &bytes[..bytes.len().min(*room)];
            *room -= kept.len();
            let _ = (&*DETAIL).write_all(kept);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
