//! What the server asks of its client, in each era's way.

use serde_json::{Map, Value, json};

use crate::client;
use crate::flags::is_modern;
use crate::message::{Outcome, error, text};

pub(crate) fn form(message: &str, properties: Value) -> Value {
    let schema = json!({ "type": "object", "properties": properties });
    json!({ "method": "elicitation/create", "params": { "message": message, "requestedSchema": schema } })
}

pub(crate) fn field(name: &str, kind: &str) -> Value {
    form(&format!("{name}?"), json!({ name: { "type": kind } }))
}

pub(crate) fn sample(prompt: &str) -> Value {
    let messages = json!([{ "role": "user", "content": text(prompt) }]);
    json!({ "method": "sampling/createMessage", "params": { "messages": messages, "maxTokens": 100 } })
}

pub(crate) fn roots() -> Value {
    json!({ "method": "roots/list", "params": {} })
}

/// Asks each round's questions, and makes the result from the answers. A round is an object that
/// maps a key to a question.
pub(crate) fn converse(
    params: &Value,
    rounds: &[Value],
    make_result: impl Fn(&Value) -> Value,
) -> Outcome {
    for (_, question) in rounds.iter().flat_map(questions_in) {
        let capability = question["method"].as_str().unwrap().split('/').next().unwrap();
        if !client::has_capability(params, capability) {
            let mut missing = error(-32021, &format!("the client has no {capability}"));
            missing["data"] = json!({ "requiredCapabilities": { capability: {} } });
            return Err(missing);
        }
    }
    if is_modern() {
        converse_by_results(params, rounds, make_result)
    } else {
        converse_by_requests(rounds, make_result)
    }
}

/// A legacy server sends each question as a request, while the client's call stays open.
fn converse_by_requests(rounds: &[Value], make_result: impl Fn(&Value) -> Value) -> Outcome {
    let mut answers = json!({});
    for (key, question) in rounds.iter().flat_map(questions_in) {
        let response = client::ask(question.clone());
        let Some(answer) = response.get("result") else { return Err(response["error"].clone()) };
        answers[key] = answer.clone();
    }
    Ok(make_result(&answers))
}

/// A modern server returns a round's questions as its result, and the client calls again with the
/// answers. The final result is made from only the last round's answers.
fn converse_by_results(
    params: &Value,
    rounds: &[Value],
    make_result: impl Fn(&Value) -> Value,
) -> Outcome {
    let state = |round: usize| format!("round {round}");
    let mut round = match params["requestState"].as_str() {
        None => 0,
        Some(given) => (0..rounds.len())
            .find(|round| state(*round) == given)
            .ok_or_else(|| error(-32602, "forged state"))?,
    };
    let answers = &params["inputResponses"];
    if questions_in(&rounds[round]).keys().all(|key| answers[key].is_object()) {
        round += 1;
    }
    let Some(questions) = rounds.get(round) else { return Ok(make_result(answers)) };
    Ok(json!({
        "resultType": "input_required",
        "inputRequests": questions,
        "requestState": state(round),
    }))
}

fn questions_in(round: &Value) -> &Map<String, Value> {
    round.as_object().unwrap()
}
