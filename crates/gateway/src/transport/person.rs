//! Asks the person who has typed a command about the call that this command makes.

use std::convert::Infallible;
use std::time::Duration;

use stockade_launch::is_inside_a_tree;
use stockade_policy::asking::Via;

use crate::approval::Verdict;
use crate::shared::Shared;

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Someone at the command's own terminal.
pub trait Person {
    /// Shows the question, and a prompt for yes or no.
    fn ask(&self, question: &str);

    /// `None` if they have not answered yet. This may block only for a moment, since the call can
    /// be decided elsewhere meanwhile.
    fn answer(&self) -> Option<bool>;

    /// Ends a prompt that needs no answer any more.
    fn withdraw(&self);
}

pub(super) async fn ask_about_each_call(
    shared: &Shared,
    person: Option<&dyn Person>,
) -> Infallible {
    // An extension can make a terminal of its own.
    let Some(person) = person.filter(|_| !is_inside_a_tree(std::process::id())) else {
        return std::future::pending().await;
    };
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let Some(held) = shared.approvals.waiting().pop() else { continue };
        person.ask(&held.question.for_terminal());
        let mut prompt = Prompt { person, is_answered: false };
        while held.verdict().is_none() {
            if let Some(is_allowed) = person.answer() {
                prompt.is_answered = true;
                let verdict = if is_allowed { Verdict::Once } else { Verdict::Denied };
                held.decide(shared, verdict, Via::Terminal);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

struct Prompt<'a> {
    person: &'a dyn Person,
    is_answered: bool,
}

impl Drop for Prompt<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            self.person.withdraw();
        }
    }
}
