//! Lines from a terminal whose own echo stays off, so that a secret typed ahead never shows.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use console::style;
use rustix::event::PollFlags;
use rustix::termios::{
    LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios, tcflush, tcgetattr,
    tcsetattr,
};
use stockade_diagnostics::text;
use stockade_ops::Error;
use zeroize::Zeroizing;

use super::output::{status, write_to_terminal};
use super::waiting::{catch_interrupts, is_ready};

const MAX_LINE_BYTES: usize = 4096;
const CTRL_C: u8 = 0x03;
const CTRL_D: u8 = 0x04;
const BACKSPACE: u8 = 0x08;
const CTRL_O: u8 = 0x0F;
const CTRL_U: u8 = 0x15;
const DELETE: u8 = 0x7F;
const CLEAR_LINE: &str = "\r\x1b[K";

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
    /// No line was completed for a moment.
    Pause,
    End,
}

/// The terminal in raw mode. Dropping the keyboard restores the terminal.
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
        let interrupted = Arc::default();
        catch_interrupts(&interrupted);
        let mut raw = saved.clone();
        // ISIG is off too, since after Ctrl-Z the shell would turn the echo back on.
        raw.local_modes -=
            LocalModes::ECHO | LocalModes::ICANON | LocalModes::IEXTEN | LocalModes::ISIG;
        raw.special_codes[SpecialCodeIndex::VMIN] = 1;
        raw.special_codes[SpecialCodeIndex::VTIME] = 0;
        tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok()?;
        let line = Zeroizing::new(Vec::with_capacity(MAX_LINE_BYTES));
        Some(Self { saved, prompt: String::new(), echo: Echo::On, line, interrupted })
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
            self.show_line();
        }
    }

    /// Prints something without losing the line that is being typed.
    pub(crate) fn interject(&self, print: impl FnOnce()) {
        if !self.prompt.is_empty() || !self.line.is_empty() {
            status("");
        }
        print();
        self.show_line();
    }

    pub(crate) fn next(&mut self) -> Keys {
        while !self.interrupted.load(Ordering::Relaxed) {
            if !is_ready(io::stdin(), PollFlags::IN) {
                return Keys::Pause;
            }
            // A failed or empty read leaves Ctrl-C in the buffer, which ends the input.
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
                BACKSPACE | DELETE => self.erase_character(),
                byte if self.line.len() < MAX_LINE_BYTES => self.line.push(byte),
                _ => {}
            }
            match self.shown().strip_prefix(&before) {
                Some(added) => write_to_terminal(added),
                None => {
                    write_to_terminal(CLEAR_LINE);
                    self.show_line();
                }
            }
        }
        Keys::End
    }

    /// Waits for one line.
    pub(crate) fn line(&mut self, prompt: &str, echo: Echo) -> Result<Zeroizing<String>, Error> {
        self.ask(prompt, echo);
        loop {
            match self.next() {
                Keys::Line(line) => return Ok(line),
                Keys::End => return Err(Error::Interrupted),
                Keys::CtrlO | Keys::Pause => {}
            }
        }
    }

    fn erase_character(&mut self) {
        let continues_a_character = |byte: u8| byte & 0xC0 == 0x80;
        while self.line.pop().is_some_and(continues_a_character) {}
    }

    /// The part of the line that is echoed: none of a secret, and no half character.
    fn shown(&self) -> String {
        let is_echoed = match self.echo {
            Echo::On => true,
            Echo::Off => false,
            Echo::Commands => self.line.starts_with(b":"),
        };
        if !is_echoed {
            return String::new();
        }
        let whole: String = self.line.utf8_chunks().map(|chunk| chunk.valid()).collect();
        text::one_line(&whole).into_owned()
    }

    fn show_line(&self) {
        let prompt = style(text::one_line(&self.prompt)).bold().for_stderr();
        write_to_terminal(&format!("{prompt}{}", self.shown()));
    }

    fn end_line(&mut self) {
        if !self.prompt.is_empty() || !self.line.is_empty() {
            status("");
        }
        self.prompt.clear();
        self.line.clear();
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.end_line();
        // This fails only if the terminal is gone.
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.saved);
    }
}
