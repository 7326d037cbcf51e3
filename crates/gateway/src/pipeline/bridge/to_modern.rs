//! A legacy caller's request to a modern addon. The questions in a result become requests to the
//! caller, and the call is made again with the answers. Each such call is a *round*.

use std::rc::Rc;

use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::{code, translate};
use stockade_types::AddonName;

use super::exchange::Exchange;
use crate::client::{Caller, question_for_legacy};
use crate::failure::{QuestionError, addon_message};

const MAX_ROUNDS: usize = 16;

pub(crate) struct Rounds<F> {
    /// The stand-in has made the first round's call already.
    pub(crate) exchange: Exchange,
    pub(crate) addon: AddonName,
    /// Whether the tool's output has to be put in an object, as its schema was.
    pub(crate) has_bare_output: bool,
    /// Takes a later round's request through the pipeline, for the stand-in.
    pub(crate) submit: F,
}

impl<F: Fn(&Rc<Caller>, String) + 'static> Rounds<F> {
    /// Answers `request` with the last round's reply.
    pub(crate) fn relay(self, caller: &Rc<Caller>, request: &Request<'_>) {
        let text = request.text.to_owned();
        caller.answer_later(request.id, async move |caller| self.run(caller, &text).await);
    }

    async fn run(mut self, caller: &Caller, request: &str) -> Reply<'static> {
        for _round in 0..MAX_ROUNDS {
            let reply = self.exchange.reply(caller).await;
            let Reply::Result(result) = &reply else { return reply };
            let result = Object::parse(result).unwrap_or_default();
            if !translate::requires_input(&result) {
                return Reply::result(translate::result_for_legacy(result, self.has_bare_output));
            }

            let mut answers = Object::default();
            for (key, question) in result.object("inputRequests").members() {
                let question = Object::parse(question).unwrap_or_default();
                let method = question.string("method").unwrap_or_default();
                let params = question_for_legacy(&method, question.get("params").unwrap_or("{}"));
                match caller.ask(&method, &params).await {
                    Reply::Result(answer) => answers.push(key, answer),
                    error => return error,
                }
            }
            let next_request = translate::with_params(request, |params| {
                if result.get("inputRequests").is_some() {
                    params.set("inputResponses", &answers);
                }
                if let Some(state) = result.get("requestState") {
                    params.set("requestState", state);
                }
            });
            (self.submit)(&self.exchange.stand_in, next_request);
        }
        let failure = QuestionError::TooManyRounds(MAX_ROUNDS);
        Reply::error(code::GATEWAY_FAILED, addon_message(&self.addon, &failure))
    }
}
