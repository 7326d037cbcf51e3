//! Asks for consent on the terminal.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use console::style;
use rustix::event::PollFlags;
use rustix::termios::{QueueSelector, tcflush};
use stockade_diagnostics::text;
use stockade_ops::{Error, Ops, Plan, PromptError, Prompter, approve, commit};

use super::output::{status, write_to_terminal};
use super::waiting::is_ready;
use crate::args::Consent;

const MAX_ANSWER_BYTES: usize = 4096;

pub(crate) fn stdin_is_terminal() -> bool {
    io::stdin().is_terminal()
}

/// Discards what has been typed so far, so that it answers no question that the user has yet to see.
pub(crate) fn discard_typed_ahead() {
    // This fails only without a terminal, where no answer counts.
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
}

pub(crate) fn approve_and_commit<P: Plan>(
    ops: &Ops,
    plan: P,
    consent: Consent,
) -> Result<P::Outcome, Error> {
    commit(ops, approve(ops, plan, &TerminalPrompter::new(ops, consent))?)
}

pub(crate) struct TerminalPrompter {
    consent: Consent,
    interrupted: Arc<AtomicBool>,
}

impl TerminalPrompter {
    pub(crate) fn new(ops: &Ops, consent: Consent) -> Self {
        Self { consent, interrupted: ops.interruption() }
    }
}

impl Prompter for TerminalPrompter {
    fn assumes_yes(&self) -> bool {
        self.consent.yes
    }

    fn confirm(&self, question: &str) -> Result<bool, PromptError> {
        Ok(is_yes(&self.ask(&format!("{question} [y/N]"))?))
    }

    /// An answer that comes through a pipe is not a person's, and does not count.
    fn ask(&self, prompt: &str) -> Result<String, PromptError> {
        if !stdin_is_terminal() {
            return Err(PromptError::NobodyToAsk);
        }
        show_prompt(prompt);
        while !is_ready(io::stdin(), PollFlags::IN) {
            if self.interrupted.load(Ordering::Relaxed) {
                status("");
                return Err(PromptError::Interrupted);
            }
        }
        Ok(read_answer())
    }
}

pub(super) fn show_prompt(prompt: &str) {
    write_to_terminal(&format!("{} ", style(text::one_line(prompt)).bold().for_stderr()));
}

/// A terminal gives one line a read, so an answer typed ahead stays for its own question.
pub(super) fn read_answer() -> String {
    let mut answer = [0; MAX_ANSWER_BYTES];
    let length = rustix::io::read(io::stdin(), &mut answer).unwrap_or(0);
    String::from_utf8_lossy(&answer[..length]).trim().to_owned()
}

pub(super) fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}
