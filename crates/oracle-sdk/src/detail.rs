//! The detail, which is text for the human at the console. The agent never gets the detail.

use std::io::{self, Write};
use std::sync::Mutex;

use crate::descriptors::DETAIL;

/// The console keeps this much of a run's detail.
const MAX_DETAIL_BYTES: usize = 4096;

static REMAINING_BYTES: Mutex<usize> = Mutex::new(MAX_DETAIL_BYTES);

/// A writer for the detail, which keeps the first 4 KiB of a run and drops the rest. Writing never
/// fails, so a detail cannot change an answer. The manifest must have `detail = true`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Detail;

/// Adds text to the detail.
pub fn detail(text: &str) {
    let _ = Detail.write_all(text.as_bytes());
}

impl Write for Detail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Ok(mut remaining) = REMAINING_BYTES.lock() {
            let kept = &bytes[..bytes.len().min(*remaining)];
            *remaining -= kept.len();
            // The write fails if the manifest asks for no detail.
            let _ = (&*DETAIL).write_all(kept);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
