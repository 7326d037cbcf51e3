//! What an addon prints that is not a message, made safe to keep and to show.

use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use stockade_diagnostics::text;
use stockade_redact::Redactor;
use stockade_store::AddonLog;

use super::transcript::{Source, Transcript};

const MAX_LINE_LENGTH: usize = 2000;

#[derive(Clone)]
pub(crate) struct Log {
    /// `None` in a trial whose output nobody wants.
    file: Option<AddonLog>,
    /// Knows the secrets that the addon was given. The log is masked whatever the rules say.
    pub(crate) redactor: Redactor,
    transcript: Arc<Mutex<Transcript>>,
}

impl Log {
    pub(crate) fn new(file: Option<AddonLog>, redactor: Redactor) -> Self {
        Self { file, redactor, transcript: Arc::default() }
    }

    /// The lines of a text that are not blank: masked, shortened and safe to print.
    pub(super) fn clean_lines(&self, text: &str) -> Vec<String> {
        let masked = self.redactor.text(text);
        let lines = masked.lines().filter(|line| !line.trim().is_empty());
        lines.map(|line| text::lines(&text::shorten(line, MAX_LINE_LENGTH)).into_owned()).collect()
    }

    pub(super) fn write(&self, source: Source, bytes: &[u8]) {
        let lines = self.clean_lines(&String::from_utf8_lossy(bytes));
        if let Some(file) = &self.file
            && !lines.is_empty()
        {
            let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
            let mut entries = String::new();
            for line in &lines {
                let _ = writeln!(entries, "{now} {}: {line}", source.label());
            }
            // A full disk must not stop the addon.
            let _ = file.append(&entries);
        }
        self.transcript().add(source, lines);
    }

    pub(super) fn transcript(&self) -> MutexGuard<'_, Transcript> {
        self.transcript.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
