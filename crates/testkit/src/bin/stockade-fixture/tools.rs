//! The fixture's tools. The conformance suite asks for the tools whose names start with `test_`.

use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::{Value, json};

use crate::client::{announce, cancelled_calls, has_capability};
use crate::content::{WATCHED, embedded, image};
use crate::flags::is_modern;
use crate::message::{META, Outcome, notify, text};
use crate::questions::{converse, field, form, roots, sample};

const NAMES: &str = "echo pid cwd era answered cancelled touch link test_simple_text test_image_content \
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
    let definition = |name: String| {
        let description = name.replace('_', " ");
        json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
    };
    names.map(definition).collect()
}

/// Runs a tool. If the call has the argument `until`, the tool first reports progress, and then
/// waits until a file exists at that path.
pub(crate) fn call(params: &Value) -> Outcome {
    let name = params["name"].as_str().unwrap();
    let arguments = &params["arguments"];
    if let Some(path) = arguments["until"].as_str() {
        report_progress(params, 0);
        while fs::metadata(path).is_err() {
            thread::sleep(Duration::from_millis(5));
        }
    }
    let short_name = name.trim_start_matches("test_").trim_start_matches("input_required_result_");
    if let Some(rounds) = rounds(short_name, params) {
        let make_result =
            |answers: &Value| json!({ "content": [text(format!("state-ok {answers}"))] });
        return converse(params, &rounds, make_result);
    }
    send_notifications(name, params);
    Ok(json!({ "content": content(name, arguments), "isError": name == "test_error_handling" }))
}

fn report_progress(params: &Value, percent: u32) {
    if let Some(token) = params["_meta"].get("progressToken") {
        let progress = json!({
            "progressToken": token,
            "progress": percent,
            "total": 100,
            "message": params["arguments"].to_string(),
        });
        notify("progress", progress);
    }
}

fn log_progress(percent: u32) {
    notify("message", json!({ "level": "info", "data": format!("at {percent}") }));
}

fn in_three_steps(report: impl Fn(u32)) {
    for percent in [0, 50, 100] {
        report(percent);
        thread::sleep(Duration::from_millis(20));
    }
}

/// Sends the notifications that come before a tool's result.
fn send_notifications(name: &str, params: &Value) {
    let wants_logs = !is_modern() || params["_meta"].get(format!("{META}logLevel")).is_some();
    match name {
        "test_tool_with_progress" => in_three_steps(|percent| report_progress(params, percent)),
        "test_tool_with_logging" | "test_logging_tool" if wants_logs => {
            in_three_steps(log_progress)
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
}

fn content(name: &str, arguments: &Value) -> Vec<Value> {
    match name {
        "pid" => vec![text(process::id())],
        "cwd" => vec![text(env::current_dir().unwrap().display())],
        "era" => vec![text(if is_modern() { "modern" } else { "legacy" })],
        "answered" => vec![text(crate::at_start::last_answer())],
        "cancelled" => vec![text(cancelled_calls())],
        "link" => vec![json!({ "type": "resource_link", "uri": WATCHED, "name": "watched" })],
        "test_image_content" => vec![image()],
        "test_audio_content" => {
            vec![json!({ "type": "audio", "data": "UklGRg==", "mimeType": "audio/wav" })]
        }
        "test_embedded_resource" => vec![embedded("test://embedded")],
        "test_multiple_content_types" => vec![text("three"), image(), embedded("test://embedded")],
        _ => vec![text(arguments)],
    }
}

/// Returns the rounds of questions that a tool asks. `None` for a tool that asks nothing.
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
        "capabilities" if has_capability(params, "elicitation") => {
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
