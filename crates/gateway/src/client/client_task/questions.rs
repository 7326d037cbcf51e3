//! What an addon asks while a task runs. A legacy client is sent each question as a request, while
//! it waits for the result. A modern client finds the questions in the task, and sends an update.

use std::rc::{Rc, Weak};

use stockade_json::Object;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::{task, translate, write};

use super::ClientTask;
use crate::client::question_for_legacy;
use crate::wire::Outbox;

/// A client that leaves more than this unread misses a task's progress and log messages.
const MAX_UNREAD_BYTES: usize = 1 << 20;

/// A question is open for as long as the client's `questions` wait for its id.
pub(super) struct Question {
    id: u64,
    /// What a modern client knows it by.
    key: String,
    method: String,
    params: String,
    was_sent: bool,
}

/// Where the answer to one `tasks/result` goes.
pub(super) struct Waiter(Rc<Outbox>);

impl ClientTask {
    /// Puts a checked question, whose answer the client's `questions` already wait for under `id`.
    pub(crate) fn add_question(&self, id: u64, key: &str, method: &str, params: &str) {
        self.questions.borrow_mut().push(Question {
            id,
            key: key.to_owned(),
            method: method.to_owned(),
            params: params.to_owned(),
            was_sent: false,
        });
        self.send_questions();
    }

    /// Takes a modern client's `inputResponses`. A key that is no open question's is ignored.
    pub(crate) fn take_answers(&self, answers: &Object<'_>) {
        for question in self.questions.borrow().iter() {
            if let Some(answer) = answers.get(&question.key).filter(|raw| raw.starts_with('{')) {
                self.client.questions.resolve(question.id, Reply::result(answer));
            }
        }
        self.note_change();
    }

    /// Whether the client wants whatever comes with the result, and so the addon's questions.
    pub(crate) fn is_awaited(&self) -> bool {
        self.era == Era::Modern || self.waiting_outbox().is_some()
    }

    /// Waits for the task's end. Until then, its questions and its progress go to `outbox`.
    pub(crate) async fn wait_for_end(&self, outbox: &Rc<Outbox>) {
        let waiter = Rc::new(Waiter(Rc::clone(outbox)));
        self.waiters.borrow_mut().retain(|waiter| waiter.strong_count() > 0);
        self.waiters.borrow_mut().push(Rc::downgrade(&waiter));
        self.send_questions();
        self.poll_wanted.notify_one();
        while self.end().is_none() {
            self.changed.notified().await;
        }
    }

    /// Passes on a notification of the task's call. The modern era has none for tasks.
    pub(crate) fn pass_on(&self, notification: &str) {
        if self.era == Era::Legacy {
            let outbox = self.waiting_outbox();
            let outbox = outbox.as_ref().unwrap_or(&self.client.listener.outbox);
            outbox.push_line_if_room(notification, MAX_UNREAD_BYTES);
        }
    }

    pub(super) fn open_questions(&self) -> Vec<u64> {
        let mut questions = self.questions.borrow_mut();
        questions.retain(|question| self.client.questions.is_waiting_for(question.id));
        questions.iter().map(|question| question.id).collect()
    }

    pub(super) fn input_requests(&self) -> Object<'static> {
        let mut requests = Object::default();
        for Question { key, method, params, .. } in self.questions.borrow().iter() {
            let params = Object::edited(params, |params| task::relate(params, None));
            requests.push(key, translate::question(method, params));
        }
        requests
    }

    fn waiting_outbox(&self) -> Option<Rc<Outbox>> {
        let newest = self.waiters.borrow().iter().rev().find_map(Weak::upgrade)?;
        Some(Rc::clone(&newest.0))
    }

    fn send_questions(&self) {
        let standing = self.asks_at_once.get().then(|| Rc::clone(&self.client.listener.outbox));
        let Some(outbox) = self.waiting_outbox().or(standing) else { return };
        let open = self.open_questions();
        for question in self.questions.borrow_mut().iter_mut() {
            if question.was_sent || !open.contains(&question.id) {
                continue;
            }
            question.was_sent = true;
            let params = question_for_legacy(&question.method, &question.params);
            let params = Object::edited(&params, |params| task::relate(params, Some(&self.id)));
            outbox.push_line(&write::request_text(question.id, &question.method, params));
        }
    }
}
