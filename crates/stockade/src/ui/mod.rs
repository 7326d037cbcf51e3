//! The terminal. Results go to stdout and all else to stderr, and text from outside is escaped
//! on its way through here.

mod keyboard;
mod progress;
mod table;

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use console::{Style, style};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use stockade_diagnostics::text;

pub(crate) use self::keyboard::{Echo, Keyboard, Keys};
pub(crate) use self::progress::Steps;
pub(crate) use self::table::{Cell, Table, Tone};
use crate::args::Consent;
use crate::failure::Failure;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Out,
    Err,
}

impl Stream {
    /// For text that is already escaped.
    fn write(self, text: &str) {
        let written = match self {
            Self::Out => writeln!(io::stdout(), "{text}"),
            Self::Err => return drop(writeln!(io::stderr(), "{text}")),
        };
        match written {
            Ok(()) => {}
            // The reader has seen enough, as `head` does.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            Err(error) => {
                self::error(&format!("could not write the result: {error}"));
                std::process::exit(1);
            }
        }
    }

    pub(crate) fn say(self, text: &str) {
        self.write(&text::lines(text));
    }

    pub(crate) fn heading(self, text: &str) {
        self.write(&self.style().bold().apply_to(text::one_line(text)).to_string());
    }

    fn style(self) -> Style {
        if self == Self::Out { Style::new() } else { Style::new().for_stderr() }
    }
}

pub(crate) fn say(text: &str) {
    Stream::Out.say(text);
}

pub(crate) fn status(text: &str) {
    Stream::Err.say(text);
}

pub(crate) fn error(text: &str) {
    labelled(style("error:").red(), text);
}

pub(crate) fn warn(text: &str) {
    labelled(style("warning:").yellow(), text);
}

pub(crate) fn hint(text: &str) {
    labelled(style("hint:").cyan(), text);
}

fn labelled(label: console::StyledObject<&str>, text: &str) {
    Stream::Err.write(&format!("{} {}", label.bold().for_stderr(), text::lines(text)));
}

pub(crate) fn json(value: &impl Serialize) {
    raw_json(&serde_json::to_string_pretty(value).unwrap_or_default());
}

/// JSON escapes only some of what a terminal acts on, so the rest is escaped here.
pub(crate) fn raw_json(json: &str) {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c >= ' ' && text::is_unprintable(c) {
            safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            safe.push(c);
        }
    }
    Stream::Out.write(&safe);
}

impl Failure {
    pub(crate) fn report(self) -> ExitCode {
        error(&text::lines(self.message()));
        if let Some(next_step) = &self.hint {
            hint(next_step);
        }
        ExitCode::from(self.status)
    }
}

/// Asks on the terminal. An answer that comes through a pipe is no human's, and does not count.
pub(crate) fn confirm(
    question: &str,
    consent: Consent,
    interrupted: &AtomicBool,
) -> Result<(), Failure> {
    if consent.yes {
        return Ok(());
    }
    let answer =
        answer(&format!("{question} [y/N]"), "run it in a terminal, or pass -y", interrupted)?;
    if matches!(answer.to_lowercase().as_str(), "y" | "yes") { Ok(()) } else { Err(declined()) }
}

/// For what is too weighty for a `y`, and for `-y`.
pub(crate) fn confirm_by_name(name: &str, purpose: &str) -> Result<(), Failure> {
    let prompt = format!("Type `{name}` to {purpose}:");
    let answer =
        answer(&prompt, "run it in a terminal; the name has to be typed", &AtomicBool::new(false))?;
    if answer == name { Ok(()) } else { Err(declined()) }
}

fn declined() -> Failure {
    Failure::plain("declined; nothing was changed")
}

fn answer(prompt: &str, hint: &str, interrupted: &AtomicBool) -> Result<String, Failure> {
    if !io::stdin().is_terminal() {
        return Err(Failure::new(
            "this needs your consent, and there is no terminal to ask on",
            hint,
        ));
    }
    let _ = write!(io::stderr(), "{} ", style(text::one_line(prompt)).bold().for_stderr());
    while !is_ready(io::stdin(), PollFlags::IN) {
        if interrupted.load(Ordering::Relaxed) {
            status("");
            return Err(stockade_install::Error::Interrupted.into());
        }
    }
    // A terminal gives one line a read, so an answer typed ahead stays for its own question.
    let mut answer = [0; 4096];
    let length = rustix::io::read(io::stdin(), &mut answer).unwrap_or(0);
    Ok(String::from_utf8_lossy(&answer[..length]).trim().to_owned())
}

/// A flag that the signals which ask Stockade to end set instead, so that it can tidy up.
pub(crate) fn interruption() -> Arc<AtomicBool> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Without the handler the signal still ends Stockade.
        let _ = signal_hook::flag::register(signal, Arc::clone(&interrupted));
    }
    interrupted
}

/// Pauses between two looks at a followed log. False once nobody reads the output.
pub(crate) fn wait_unless_output_closed() -> bool {
    !is_ready(io::stdout(), PollFlags::empty())
}

fn is_ready(stream: impl AsFd, events: PollFlags) -> bool {
    let pause = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
    poll(&mut [PollFd::new(&stream, events)], Some(&pause)) == Ok(1)
}

/// `1 tool`, `2 tools`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
