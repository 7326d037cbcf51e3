//! The tools. Those whose names start with `test_` are the conformance suite's.

use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::{Value, json};

use crate::content::{WATCHED, embedded, image, text};
use crate::questions::{converse, field, form, roots, sample};
use crate::{CANCELLED, META, Outcome, announce, client_can, is_modern, notify};

const NAMES: &str = "echo pid cwd cancelled touch link test_simple_text test_image_content \
    test_audio_content test_embedded_resource test_multiple_content_types test_error_handling \
    test_tool_with_progress test_tool_with_logging test_logging_tool test_trigger_tool_change \
    test_trigger_prompt_change test_sampling test_missing_capability test_elicitation \
    test_streaming_elicitation test_elicitation_sep1034_defaults test_elicitation_sep1330_enums";
const ROUND_TRIPS: &str = "elicitation sampling list_roots request_state multiple_inputs \
    multi_round tampered_state capabilities";

pub(crate) fn definitions() -> Vec<Value> {
    let round_trips =
        ROUND_TRIPS.split(' ').map(|name| format!("test_input_required_result_{name}"));
    let names = NAMES.split(' ').map(str::to_owned).chain(round_trips);
    names.map(|name| json!({ "name": name, "description": name.replace('_', " "), "inputSchema": { "type": "object" } })).collect()
}

/// With the argument `until`, a call starts by reporting progress, and goes on once that file exists.
pub(crate) fn call(params: &Value) -> Outcome {
    let (name, arguments, meta) =
        (params["name"].as_str().unwrap(), &params["arguments"], &params["_meta"]);
    let progress = |done: u32| {
        if let Some(token) = meta.get("progressToken") {
            notify(
                "progress",
                json!({ "progressToken": token, "progress": done, "total": 100, "message": arguments.to_string() }),
            );
        }
    };
    if let Some(path) = arguments["until"].as_str() {
        progress(0);
        while fs::metadata(path).is_err() {
            thread::sleep(Duration::from_millis(5));
        }
    }
    if let Some(rounds) = rounds(
        name.trim_start_matches("test_").trim_start_matches("input_required_result_"),
        params,
    ) {
        return converse(
            params,
            &rounds,
            |answers| json!({ "content": [text(format!("state-ok {answers}"))] }),
        );
    }
    let in_steps = |report: &dyn Fn(u32)| {
        for done in [0, 50, 100] {
            report(done);
            thread::sleep(Duration::from_millis(20));
        }
    };
    match name {
        "test_tool_with_progress" => in_steps(&progress),
        "test_tool_with_logging" | "test_logging_tool"
            if !is_modern() || meta.get(format!("{META}logLevel")).is_some() =>
        {
            in_steps(&|done| {
                notify("message", json!({ "level": "info", "data": format!("at {done}") }))
            })
        }
        "test_trigger_tool_change" => announce("tools/list_changed", "toolsListChanged", json!({})),
        "test_trigger_prompt_change" => {
            announce("prompts/list_changed", "promptsListChanged", json!({}))
        }
        "touch" => {
            announce("resources/updated", "resourceSubscriptions", json!({ "uri": WATCHED }))
        }
        _ => {}
    }
    let content = match name {
        "pid" => vec![text(process::id())],
        "cwd" => vec![text(env::current_dir().unwrap().display())],
        "cancelled" => vec![text(CANCELLED.load(Ordering::Relaxed))],
        "link" => vec![json!({ "type": "resource_link", "uri": WATCHED, "name": "watched" })],
        "test_image_content" => vec![image()],
        "test_audio_content" => {
            vec![json!({ "type": "audio", "data": "UklGRg==", "mimeType": "audio/wav" })]
        }
        "test_embedded_resource" => vec![embedded("test://embedded")],
        "test_multiple_content_types" => vec![text("three"), image(), embedded("test://embedded")],
        _ => vec![text(arguments)],
    };
    Ok(json!({ "content": content, "isError": name == "test_error_handling" }))
}

fn rounds(name: &str, params: &Value) -> Option<Vec<Value>> {
    let given = |key: &str| params["arguments"][key].as_str().unwrap_or("Well?");
    let choices = |stem: &str| json!([1, 2, 3].map(|n| format!("{stem}{n}")));
    let titled = json!(
        [1, 2, 3].map(|n| json!({ "const": format!("value{n}"), "title": format!("No. {n}") }))
    );
    let round = match name {
        "elicitation" | "streaming_elicitation" => {
            json!({ "user_name": form(given("message"), json!({ "name": { "type": "string" } })) })
        }
        "capabilities" if client_can(params, "elicitation") => {
            json!({ "name": field("name", "string") })
        }
        "sampling" | "missing_capability" | "capabilities" => {
            json!({ "capital_question": sample(given("prompt")) })
        }
        "list_roots" => json!({ "client_roots": roots() }),
        "request_state" | "tampered_state" => json!({ "confirm": field("ok", "boolean") }),
        "multiple_inputs" => {
            json!({ "user_name": field("name", "string"), "greeting": sample("Hello"), "client_roots": roots() })
        }
        "multi_round" => {
            return Some(vec![
                json!({ "step1": field("name", "string") }),
                json!({ "step2": field("color", "string") }),
            ]);
        }
        "elicitation_sep1034_defaults" => json!({ "form": form("Defaults", json!({
            "name": { "type": "string", "default": "John Doe" },
            "age": { "type": "integer", "default": 30 },
            "score": { "type": "number", "default": 95.5 },
            "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
            "verified": { "type": "boolean", "default": true },
        })) }),
        "elicitation_sep1330_enums" => json!({ "form": form("Choices", json!({
            "untitledSingle": { "type": "string", "enum": choices("option") },
            "titledSingle": { "type": "string", "oneOf": titled },
            "legacyEnum": { "type": "string", "enum": choices("opt"), "enumNames": choices("Choice ") },
            "untitledMulti": { "type": "array", "items": { "type": "string", "enum": choices("option") } },
            "titledMulti": { "type": "array", "items": { "anyOf": titled } },
        })) }),
        _ => return None,
    };
    Some(vec![round])
}
