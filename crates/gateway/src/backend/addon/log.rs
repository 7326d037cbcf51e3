//! What an addon prints that is not a message, made safe to keep and to show.

use std::collections::VecDeque;
use std::fmt::Write;
use std::io::Read;
use std::time::SystemTime;

use stockade_diagnostics::text;
use stockade_redact::Redactor;
use stockade_store::AddonLog;

const MAX_LINE_LENGTH: usize = 2000;
/// Output that has no line end is logged once this much has gathered.
const MAX_UNLOGGED_BYTES: usize = 64 * 1024;
/// How many of the last lines of standard error a crash is reported with.
const TAIL_LINES: usize = 12;

#[derive(Clone)]
pub(crate) struct Log {
    /// `None` in a trial.
    pub(crate) file: Option<AddonLog>,
    /// Knows the secrets that the addon was given. The log is masked whatever the rules say.
    pub(crate) redactor: Redactor,
}

impl Log {
    /// The lines of a text that are not blank: masked, shortened and safe to print.
    pub(super) fn clean_lines(&self, text: &str) -> Vec<String> {
        let masked = self.redactor.text(text);
        let lines = masked.lines().filter(|line| !line.trim().is_empty());
        lines.map(|line| text::lines(&text::shorten(line, MAX_LINE_LENGTH)).into_owned()).collect()
    }

    /// Returns the lines as they were logged.
    pub(super) fn write(&self, source: &str, bytes: &[u8]) -> Vec<String> {
        let lines = self.clean_lines(&String::from_utf8_lossy(bytes));
        if let Some(file) = &self.file
            && !lines.is_empty()
        {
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
        let mut chunk = vec![0; 16 * 1024];
        let mut unlogged = Vec::new();
        let mut tail = VecDeque::new();
        loop {
            let length = stderr.read(&mut chunk).unwrap_or(0);
            let has_ended = length == 0;
            unlogged.extend(&chunk[..length]);
            let loggable = if has_ended || unlogged.len() > MAX_UNLOGGED_BYTES {
                unlogged.len()
            } else {
                complete_length(&unlogged)
            };
            tail.extend(self.write("stderr", unlogged.drain(..loggable).as_slice()));
            tail.drain(..tail.len().saturating_sub(TAIL_LINES));
            if has_ended {
                return tail.into();
            }
        }
    }
}

/// The length of the whole lines before any unfinished PEM block. A key is masked only when whole.
fn complete_length(output: &[u8]) -> usize {
    let last = |needle: &[u8]| output.windows(needle.len()).rposition(|window| window == needle);
    let before_open_block = match (last(b"-----BEGIN"), last(b"-----END")) {
        (Some(begin), Some(end)) if end < begin => &output[..begin],
        (Some(begin), None) => &output[..begin],
        _ => output,
    };
    before_open_block.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)
}
