//! Questions that a legacy addon has asked outside any call, as it does when it starts.
//!
//! A modern client can be asked only through a result. So such a question waits for the client's
//! next call to that addon. The call is answered with the question before it is begun, and the
//! client makes it again with the answer.

use std::cell::RefCell;

use serde_json::json;
use stockade_json::{Object, string};
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::{code, translate};
use stockade_types::AddonName;
use tokio::sync::oneshot;

use super::profile::Profile;
use crate::wire::unguessable;

/// Begins the `requestState` of a call that was answered with waiting questions. Their keys follow.
const STATE_PREFIX: &str = "stockade-questions:";

#[derive(Default)]
pub(crate) struct WaitingQuestions(RefCell<Vec<Question>>);

struct Question {
    /// Unguessable, so that only a client that was asked can answer.
    key: String,
    addon: AddonName,
    method: String,
    /// Raw JSON, masked and checked.
    params: String,
    was_put: bool,
    answer: oneshot::Sender<Reply<'static>>,
}

impl WaitingQuestions {
    /// The question waits from now on, until it is answered or the future is dropped.
    pub(crate) fn ask(
        &self,
        addon: &AddonName,
        method: &str,
        params: &str,
    ) -> impl Future<Output = Reply<'static>> + use<> {
        let (answer, answered) = oneshot::channel();
        let mut questions = self.0.borrow_mut();
        questions.retain(|question| !question.answer.is_closed());
        if let Some(key) = unguessable() {
            let (addon, method, params) = (addon.clone(), method.to_owned(), params.to_owned());
            questions.push(Question { key, addon, method, params, was_put: false, answer });
        }
        async {
            let unanswered = |_| Reply::error(code::GATEWAY_FAILED, "the client did not answer");
            answered.await.unwrap_or_else(unanswered)
        }
    }

    /// The result that puts an addon's waiting questions to a client. `None` if there are none.
    pub(crate) fn put_to(&self, client: &Profile, addon: &AddonName) -> Option<String> {
        let mut questions = self.0.borrow_mut();
        questions.retain(|question| !question.answer.is_closed());
        let mut requests = Object::default();
        let mut keys = Vec::new();
        for question in questions.iter_mut().filter(|question| question.addon == *addon) {
            // A person is asked once. But no call is to overtake the roots, so each one brings them.
            let is_due = !question.was_put || question.method == "roots/list";
            if is_due && client.can_answer(&question.method, &question.params) {
                question.was_put = true;
                requests
                    .push(&question.key, translate::question(&question.method, &question.params));
                keys.push(question.key.as_str());
            }
        }
        if keys.is_empty() {
            return None;
        }
        let mut result = translate::input_required(&requests);
        result.push("requestState", json!(format!("{STATE_PREFIX}{}", keys.join(","))));
        Some(result.to_string())
    }

    /// Takes the answers that a request brings to waiting questions, and returns the request
    /// without them. `None` for any other request.
    pub(crate) fn take_answers(&self, request: &Request<'_>) -> Option<String> {
        let state = string(request.params.request_state?)?;
        let keys = state.strip_prefix(STATE_PREFIX)?;
        let params = request.params.all();
        let answers = params.object("inputResponses");
        let was_asked = |question: &mut Question| keys.split(',').any(|key| key == question.key);
        for question in self.0.borrow_mut().extract_if(.., was_asked) {
            // A question without an answer is dropped, which tells the addon so.
            if let Some(answer) = answers.get(&question.key).filter(|json| json.starts_with('{')) {
                let _ = question.answer.send(Reply::result(answer.to_owned()));
            }
        }
        Some(translate::with_params(request.text, |params| {
            params.remove("inputResponses");
            params.remove("requestState");
        }))
    }
}
