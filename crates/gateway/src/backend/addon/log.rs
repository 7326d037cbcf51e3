//! What an addon prints that is not a message, made safe to keep and to show.

use std::collections::VecDeque;
use std::fmt::Write;
use std::io::Read;
use std::time::SystemTime;

use stockade_diagnostics::text;
use stockade_redact::Redactor;
use stockade_store::AddonLog;

const LONGEST_LINE: usize = 2000;
/// A line with no end in sight is cut here.
const LONGEST_WAIT_BYTES: usize = 64 * 1024;
const TAIL_LINES: usize = 12;

#[derive(Clone)]
pub(super) struct Log {
    pub(super) file: Option<AddonLog>,
    pub(super) redactor: Redactor,
}

impl Log {
    /// Returns the lines as they were kept.
    pub(super) fn write(&self, source: &str, bytes: &[u8]) -> Vec<String> {
        let raw = String::from_utf8_lossy(bytes);
        let masked = self.redactor.text(&raw);
        let filled = masked.lines().filter(|line| !line.trim().is_empty());
        let lines: Vec<_> = filled
            .map(|line| text::lines(&text::shorten(line, LONGEST_LINE)).into_owned())
            .collect();
        if let Some(file) = self.file.as_ref().filter(|_| !lines.is_empty()) {
            let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
            let mut entries = String::new();
            for line in &lines {
                let _ = writeln!(entries, "{now} {source}: {line}");
            }
            // A full disk must not stop the addon.
            let _ = file.append(&entries);
        }
        lines
    }

    /// Logs standard error until it closes, and returns its last lines.
    pub(super) fn drain(&self, mut stderr: impl Read) -> Vec<String> {
        let (mut pending, mut chunk, mut tail) = (Vec::new(), vec![0; 16 * 1024], VecDeque::new());
        loop {
            let length = stderr.read(&mut chunk).unwrap_or(0);
            pending.extend(&chunk[..length]);
            let whole = match length == 0 || pending.len() > LONGEST_WAIT_BYTES {
                true => pending.len(),
                false => ready_to_log(&pending),
            };
            tail.extend(self.write("stderr", pending.drain(..whole).as_slice()));
            tail.drain(..tail.len().saturating_sub(TAIL_LINES));
            if length == 0 {
                return tail.into();
            }
        }
    }
}

/// The length of the whole lines, short of an unfinished key block: that is only recognised whole.
fn ready_to_log(pending: &[u8]) -> usize {
    let last = |needle: &[u8]| pending.windows(needle.len()).rposition(|window| window == needle);
    let open_block =
        last(b"-----BEGIN").filter(|begin| last(b"-----END").is_none_or(|end| end < *begin));
    let before = &pending[..open_block.unwrap_or(pending.len())];
    before.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)
}
