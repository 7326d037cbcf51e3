//! The questions in a modern addon's task. Each poll shows all that are open, and each is put once.

use std::collections::HashMap;
use std::future::pending;
use std::rc::Rc;

use stockade_json::Object;
use stockade_mcp::code;
use stockade_mcp::reply::Reply;
use tokio::task::{AbortHandle, JoinSet};

use crate::backend::addon::questions::MAX_OPEN_QUESTIONS;
use crate::client::{Caller, question_for_legacy};
use crate::failure::QuestionError;

/// The key of each question is remembered until the task ends.
const MAX_QUESTIONS: usize = 1024;
const MAX_KEY_BYTES: usize = 1024;

/// Dropping this withdraws the open questions.
#[derive(Default)]
pub(super) struct Questions {
    /// Each question so far, by its key.
    asked: HashMap<String, AbortHandle>,
    answers: JoinSet<(String, Reply<'static>)>,
}

impl Questions {
    /// Asks those of the checked questions that are new, and withdraws any that is not among them.
    pub(super) fn put(
        &mut self,
        caller: &Rc<Caller>,
        checked: &Object<'_>,
    ) -> Result<(), QuestionError> {
        for (key, asking) in &self.asked {
            if checked.get(key).is_none() {
                asking.abort();
            }
        }
        for (key, question) in checked.members() {
            if self.asked.contains_key(key) {
                continue;
            }
            if self.answers.len() >= MAX_OPEN_QUESTIONS
                || self.asked.len() >= MAX_QUESTIONS
                || key.len() > MAX_KEY_BYTES
            {
                return Err(QuestionError::TooMany);
            }
            let question = Object::parse(question)?;
            let method = question.string("method").unwrap_or_default();
            let params = question.get("params").unwrap_or("{}");
            let asking = self.ask(Rc::clone(caller), key.to_owned(), method, params);
            self.asked.insert(key.to_owned(), asking);
        }
        Ok(())
    }

    /// Has a question put again, if the addon still has it at the next poll.
    pub(super) fn forget(&mut self, key: &str) {
        self.asked.remove(key);
    }

    /// Waits for an answer, and returns it with its question's key.
    pub(super) async fn next_answer(&mut self) -> (String, Reply<'static>) {
        while let Some(joined) = self.answers.join_next().await {
            // A question that was withdrawn has no answer.
            if let Ok(answer) = joined {
                return answer;
            }
        }
        pending().await
    }

    fn ask(
        &mut self,
        caller: Rc<Caller>,
        key: String,
        method: String,
        params: &str,
    ) -> AbortHandle {
        let Some(clients_task) = caller.task.get() else {
            let params = question_for_legacy(&method, params);
            return self
                .answers
                .spawn_local(async move { (key, caller.ask(&method, &params).await) });
        };
        let id = caller.client.questions.next_id();
        let answer = caller.client.questions.expect(id);
        clients_task.add_question(id, &key, &method, params);
        self.answers.spawn_local(async move {
            (key, answer.await.unwrap_or_else(|error| Reply::error(code::GATEWAY_FAILED, error)))
        })
    }
}
