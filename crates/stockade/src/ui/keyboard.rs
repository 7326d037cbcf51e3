//! Lines from a terminal whose own echo stays off, so that a secret typed ahead never shows.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use console::style;
use rustix::event::PollFlags;
use rustix::termios::{
    LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios, tcflush, tcgetattr,
    tcsetattr,
};
use stockade_diagnostics::text;
use zeroize::Zeroizing;

use crate::failure::Failure;

const LONGEST_LINE: usize = 4096;
const CTRL_C: u8 = 0x03;
const CTRL_D: u8 = 0x04;
const BACKSPACE: u8 = 0x08;
const CTRL_O: u8 = 0x0F;
const CTRL_U: u8 = 0x15;
const DELETE: u8 = 0x7F;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Echo {
    On,
    Off,
    /// Only for a line that starts with `:`.
    Commands,
}

pub(crate) enum Keys {
    Line(Zeroizing<String>),
    CtrlO,
    /// Nothing complete, for a moment.
    Pause,
    End,
}

/// Dropping it restores the terminal.
pub(crate) struct Keyboard {
    saved: Termios,
    prompt: String,
    echo: Echo,
    line: Zeroizing<Vec<u8>>,
    interrupted: Arc<AtomicBool>,
}

impl Keyboard {
    /// `None` if standard input is not a terminal.
    pub(crate) fn open() -> Option<Self> {
        let saved = tcgetattr(io::stdin()).ok()?;
        let (mut raw, interrupted) = (saved.clone(), super::interruption());
        // No suspending either: the shell would turn the echo back on.
        raw.local_modes -=
            LocalModes::ECHO | LocalModes::ICANON | LocalModes::IEXTEN | LocalModes::ISIG;
        (raw.special_codes[SpecialCodeIndex::VMIN], raw.special_codes[SpecialCodeIndex::VTIME]) =
            (1, 0);
        tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok()?;
        let line = Zeroizing::new(Vec::with_capacity(LONGEST_LINE));
        Some(Self { saved, prompt: String::new(), echo: Echo::On, line, interrupted })
    }

    pub(crate) fn required() -> Result<Self, Failure> {
        Self::open()
            .ok_or_else(|| Failure::new("this has to be typed by a person", "run it in a terminal"))
    }

    /// Forgets what was typed before a question was shown, which cannot be an answer to it.
    pub(crate) fn discard_typed(&mut self) {
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
        self.end_line();
    }

    /// Shows a prompt, unless it is showing.
    pub(crate) fn ask(&mut self, prompt: &str, echo: Echo) {
        self.echo = echo;
        if self.prompt != prompt {
            prompt.clone_into(&mut self.prompt);
            self.show_line("");
        }
    }

    /// Prints something without losing the line that is being typed.
    pub(crate) fn interject(&self, print: impl FnOnce()) {
        if !self.prompt.is_empty() || !self.line.is_empty() {
            super::status("");
        }
        print();
        self.show_line("");
    }

    pub(crate) fn next(&mut self) -> Keys {
        while !self.interrupted.load(Ordering::Relaxed) {
            if !super::is_ready(io::stdin(), PollFlags::IN) {
                return Keys::Pause;
            }
            let mut key = [CTRL_C];
            let _ = rustix::io::read(io::stdin(), &mut key);
            let before = self.shown();
            match key[0] {
                CTRL_C | CTRL_D => break,
                CTRL_O => return Keys::CtrlO,
                b'\n' | b'\r' => {
                    let line = Zeroizing::new(String::from_utf8_lossy(&self.line).into_owned());
                    self.end_line();
                    return Keys::Line(line);
                }
                CTRL_U => self.line.clear(),
                // As far as the first byte of the last character.
                BACKSPACE | DELETE => {
                    while self.line.pop().is_some_and(|byte| byte & 0xC0 == 0x80) {}
                }
                byte if self.line.len() < LONGEST_LINE => self.line.push(byte),
                _ => {}
            }
            match self.shown().strip_prefix(&before) {
                Some(added) => drop(write!(io::stderr(), "{added}")),
                None => self.show_line("\r\x1b[K"),
            }
        }
        Keys::End
    }

    /// Waits for one line.
    pub(crate) fn line(&mut self, prompt: &str, echo: Echo) -> Result<Zeroizing<String>, Failure> {
        self.ask(prompt, echo);
        loop {
            match self.next() {
                Keys::Line(line) => return Ok(line),
                Keys::End => return Err(stockade_install::Error::Interrupted.into()),
                Keys::CtrlO | Keys::Pause => {}
            }
        }
    }

    /// The part of the line that is echoed: none of a secret, and no half character.
    fn shown(&self) -> String {
        let is_shown =
            self.echo == Echo::On || self.echo == Echo::Commands && self.line.starts_with(b":");
        let whole = self.line.utf8_chunks().filter(|_| is_shown).map(|chunk| chunk.valid());
        text::one_line(&whole.collect::<String>()).into_owned()
    }

    fn show_line(&self, first: &str) {
        let prompt = style(text::one_line(&self.prompt)).bold().for_stderr();
        let _ = write!(io::stderr(), "{first}{prompt}{}", self.shown());
    }

    fn end_line(&mut self) {
        if !self.prompt.is_empty() || !self.line.is_empty() {
            super::status("");
        }
        self.prompt.clear();
        self.line.clear();
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.end_line();
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.saved);
    }
}
