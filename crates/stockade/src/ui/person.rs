//! Asks about a call that `stockade call` has made, on that command's own terminal.

use std::io;

use rustix::event::PollFlags;
use stockade_ops::gateway::Person;

use super::output::status;
use super::prompter::{is_yes, read_answer, show_prompt, stdin_is_terminal};
use super::waiting::is_ready;

struct AtTerminal;

/// `None` without a terminal, since an answer that comes through a pipe is not a person's.
pub(crate) fn person_at_terminal() -> Option<&'static dyn Person> {
    if stdin_is_terminal() { Some(&AtTerminal) } else { None }
}

impl Person for AtTerminal {
    fn ask(&self, question: &str) {
        status(question);
        show_prompt("Allow this call? [y/N]");
    }

    fn answer(&self) -> Option<bool> {
        is_ready(io::stdin(), PollFlags::IN).then(|| is_yes(&read_answer()))
    }

    fn withdraw(&self) {
        status("");
    }
}
