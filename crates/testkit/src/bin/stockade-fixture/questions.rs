//! What the server asks of its client, in each era's way.

use serde_json::{Value, json};

use crate::content::text;
use crate::{Outcome, ask, client_can, error, is_modern};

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

/// Asks each round's questions, and makes the result from the last round's answers.
pub(crate) fn converse(
    params: &Value,
    rounds: &[Value],
    result: impl Fn(&Value) -> Value,
) -> Outcome {
    let questions = |round: &Value| round.as_object().unwrap().clone();
    for (_, question) in rounds.iter().flat_map(questions) {
        let capability = question["method"].as_str().unwrap().split('/').next().unwrap();
        if !client_can(params, capability) {
            let mut lack = error(-32021, &format!("the client has no {capability}"));
            lack["data"] = json!({ "requiredCapabilities": { capability: {} } });
            return Err(lack);
        }
    }
    if !is_modern() {
        let mut answers = json!({});
        for (key, question) in rounds.iter().flat_map(questions) {
            let answer = ask(question);
            answers[key] = answer.get("result").ok_or_else(|| answer["error"].clone())?.clone();
        }
        return Ok(result(&answers));
    }
    let state = |round: usize| format!("round {round}");
    let mut round = match params["requestState"].as_str() {
        None => 0,
        Some(given) => (0..rounds.len())
            .find(|round| state(*round) == given)
            .ok_or_else(|| error(-32602, "forged state"))?,
    };
    let answers = &params["inputResponses"];
    round += usize::from(questions(&rounds[round]).keys().all(|key| answers[key].is_object()));
    Ok(match rounds.get(round) {
        Some(next) => {
            json!({ "resultType": "input_required", "inputRequests": next, "requestState": state(round) })
        }
        None => result(answers),
    })
}
