//! Turns an agent's request into a plan. Nothing here touches the file, so a refusal tells nothing
//! about the file.

use std::collections::BTreeMap;

use stockade_launch::oracle::Oracle;
use stockade_manifest::oracle::placeholder_in;
use stockade_policy::rules::Rules;

use crate::code::Code;
use crate::error::Error;
use crate::protocol::PlanRequest;
use crate::requester::Requester;
use crate::shared::Shared;
use crate::ticket::Plan;
use crate::{oracle, random, source};

const MAX_INTENT_BYTES: usize = 200;

/// The file that a request names, directly or through a handle.
struct NamedFile {
    source: String,
    key: String,
    /// The answers that the handle has given already, or 0 without a handle.
    answers_spent: u64,
}

pub(crate) fn build(
    shared: &Shared,
    rules: &Rules,
    requester: Requester,
    request: PlanRequest,
) -> Result<Plan, Error> {
    let settings = &rules.config.console;
    if request.inputs.values().any(|value| placeholder_in(value).is_none()) {
        return Err(Code::LiteralInput.into());
    }
    let file = named_file(shared, &request, requester.uid)?;
    if request.oracles.is_empty() || request.intent.len() > MAX_INTENT_BYTES {
        return Err(Code::BadRequest.into());
    }
    let production = settings.source(&file.source).ok_or(Code::UnknownSource)?.production;
    let mut plan = Plan {
        id: random::id("pl")?,
        requester,
        intent: request.intent,
        source: file.source,
        production,
        key: file.key,
        handle: request.handle,
        questions: Vec::new(),
    };

    let mut unused_inputs = request.inputs;
    for requested_name in &request.oracles {
        let oracle = oracle::admit(shared, rules, &plan, requested_name)?;
        if plan.questions.iter().any(|asked| asked.identity.oracle == oracle.manifest.name) {
            return Err(Code::BadRequest.into());
        }
        let bindings = take_bindings(&oracle, requested_name, &mut unused_inputs)?;
        plan.questions.push(oracle::question(shared, &oracle, bindings)?);
        if file.answers_spent + plan.cost() > settings.max_plugins_per_handle {
            return Err(Code::TooManyOracles.into());
        }
    }
    if !unused_inputs.is_empty() {
        return Err(Code::UnboundInput.into());
    }
    Ok(plan)
}

fn named_file(shared: &Shared, request: &PlanRequest, uid: u32) -> Result<NamedFile, Code> {
    match (&request.source, &request.key, &request.handle) {
        (Some(source), Some(key), None) => {
            let key = source::normalize_key(key)?;
            Ok(NamedFile { source: source.clone(), key, answers_spent: 0 })
        }
        (None, None, Some(handle_id)) => {
            let mut state = shared.state();
            let handle = state.handle(handle_id, uid)?;
            Ok(NamedFile {
                source: handle.source.clone(),
                key: handle.key.clone(),
                answers_spent: handle.answers_spent,
            })
        }
        _ => Err(Code::BadRequest),
    }
}

/// Removes the oracle's inputs from `inputs`, and returns the placeholder of each input.
///
/// A key of `inputs` is `ORACLE.INPUT`. `ORACLE` is the name that the agent requested, which may
/// include a marketplace, or else the oracle's own name.
fn take_bindings(
    oracle: &Oracle,
    requested_name: &str,
    inputs: &mut BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, Code> {
    let mut bindings = BTreeMap::new();
    for input in &oracle.manifest.meaning.inputs {
        let value = inputs
            .remove(&format!("{requested_name}.{}", input.name))
            .or_else(|| inputs.remove(&format!("{}.{}", oracle.manifest.name, input.name)))
            .ok_or(Code::UnboundInput)?;
        let placeholder = placeholder_in(&value).ok_or(Code::UnboundInput)?;
        bindings.insert(input.name.clone(), placeholder.to_owned());
    }
    Ok(bindings)
}
