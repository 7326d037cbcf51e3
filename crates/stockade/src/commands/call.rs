//! `stockade call`

use serde_json::{Map, Value};
use stockade_diagnostics::text;
use stockade_gateway::{Answer, LocalGateway};

use super::gateway::as_served;
use crate::args::{Call, Format};
use crate::failure::{Failure, Outcome, passed};
use crate::ui::{self, Stream};

pub(super) fn run(args: Call) -> Outcome {
    call(&args.scope.open()?, &args.tool, &args.arguments, args.format)
}

pub(super) fn call(
    gateway: &LocalGateway,
    name: &str,
    words: &[String],
    format: Format,
) -> Outcome {
    let listing = gateway.tools(Some(name))?;
    let Some(tool) = listing.tools.iter().find(|tool| tool.name == name) else {
        if let Some(why) = gateway.why_held(name) {
            return Err(Failure::plain(format!("`{name}` {why}")));
        }
        if let Some(withheld) = listing.withheld.first() {
            // So that the refusal is on record, as it is for any other client.
            gateway.call(name, &Value::Null)?;
            return Err(Failure::plain(withheld.to_string()));
        }
        let all = if listing.tools.is_empty() { gateway.tools(None)? } else { listing };
        let names = || all.tools.iter().map(|tool| tool.name.as_str());
        let unprefixed = names().find(|known| known.ends_with(&format!("__{name}")));
        let hint = match unprefixed.or_else(|| text::closest(name, names())) {
            Some(known) => format!("did you mean `{known}`?"),
            None => "`stockade tools` lists them".to_owned(),
        };
        return Err(Failure::new(format!("no tool is named `{name}`"), hint));
    };
    let arguments = arguments(words, &as_served(tool)["inputSchema"])?;
    match gateway.call(name, &arguments)? {
        Answer::Result(result) => print_result(&result, format),
        Answer::Error(error) => {
            if format.json {
                ui::raw_json(&format!("{{\"error\":{error}}}"));
            }
            let parsed: Value = serde_json::from_str(&error).unwrap_or_default();
            Err(Failure::plain(parsed["message"].as_str().unwrap_or(&error)))
        }
    }
}

fn arguments(words: &[String], schema: &Value) -> Result<Value, Failure> {
    let hint = "give one JSON object, or key=value pairs";
    if let [json] = words
        && json.trim_start().starts_with(['{', '['])
    {
        let object = serde_json::from_str::<Map<_, _>>(json);
        let invalid =
            |error| Failure::usage(format!("the arguments are not a JSON object: {error}"), hint);
        return object.map(Value::Object).map_err(invalid);
    }
    let pair = |word: &String| match word.split_once('=') {
        Some((key, value)) => Ok((key.to_owned(), typed(value, &schema["properties"][key]))),
        None => Err(Failure::usage(format!("`{word}` is not a key=value pair"), hint)),
    };
    words.iter().map(pair).collect::<Result<_, _>>().map(Value::Object)
}

/// Text stays text where the schema takes a string, so that `path=2024` is no number.
fn typed(text: &str, schema: &Value) -> Value {
    let options = ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    let is = |kind: &str| {
        options.clone().chain([schema]).any(|option| match &option["type"] {
            Value::Array(kinds) => kinds.contains(&kind.into()),
            one => one == kind,
        })
    };
    match serde_json::from_str(text) {
        _ if is("string") => text.into(),
        Ok(list @ Value::Array(_)) => list,
        _ if is("array") => vec![typed(text, &schema["items"])].into(),
        parsed => parsed.unwrap_or_else(|_| text.into()),
    }
}

fn print_result(raw: &str, format: Format) -> Outcome {
    let parsed = serde_json::from_str::<Value>(raw).ok();
    let is_error = stockade_mcp::tool::is_error_result(raw);
    let Some(result) = parsed.filter(|_| !format.json) else {
        ui::raw_json(raw);
        return passed(!is_error);
    };
    let stream = if is_error { Stream::Err } else { Stream::Out };
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    for block in blocks {
        match block["text"].as_str().or(block["resource"]["text"].as_str()) {
            Some(text) => {
                stream.say(text.strip_suffix('\n').map_or(text, |t| t.trim_end_matches('\r')))
            }
            None => {
                let kind =
                    block["mimeType"].as_str().or(block["type"].as_str()).unwrap_or("content");
                stream.say(&format!("[{kind}: --json shows it]"));
            }
        }
    }
    if let Some(structured) = result.get("structuredContent").filter(|_| blocks.is_empty()) {
        ui::json(structured);
    }
    passed(!is_error)
}
