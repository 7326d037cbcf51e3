//! The model APIs that the clients speak, as far as a conversation of tool calls needs them.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(super) enum Api {
    Anthropic,
    OpenAi,
    Gemini,
}

/// A tool that a client offers its model.
pub(super) struct Tool {
    pub(super) name: String,
    /// Codex groups each server's tools under a name.
    pub(super) namespace: Option<String>,
}

impl Api {
    pub(super) fn of_path(path: &str) -> Option<Self> {
        match path.split('?').next()? {
            "/v1/messages" => Some(Self::Anthropic),
            "/v1/responses" => Some(Self::OpenAi),
            other => other.ends_with(":streamGenerateContent").then_some(Self::Gemini),
        }
    }

    pub(super) fn tools_in(self, request: &Value) -> Vec<Tool> {
        let name_of = |tool: &Value| tool["name"].as_str().map(str::to_owned);
        let mut tools = Vec::new();
        for listed in items(&request["tools"]) {
            let (members, namespace) = match self {
                Self::Gemini => (items(&listed["functionDeclarations"]), None),
                Self::OpenAi if listed["type"] == "namespace" => {
                    (items(&listed["tools"]), name_of(listed))
                }
                Self::OpenAi | Self::Anthropic => (std::slice::from_ref(listed), None),
            };
            for name in members.iter().filter_map(name_of) {
                tools.push(Tool { name, namespace: namespace.clone() });
            }
        }
        tools
    }

    /// Returns the text of each tool's result in the conversation so far.
    pub(super) fn results_in(self, request: &Value) -> Vec<String> {
        let results: Vec<&Value> = match self {
            Self::Anthropic => items(&request["messages"])
                .iter()
                .flat_map(|message| items(&message["content"]))
                .filter(|block| block["type"] == "tool_result")
                .collect(),
            Self::OpenAi => items(&request["input"])
                .iter()
                .filter(|item| item["type"] == "function_call_output")
                .collect(),
            Self::Gemini => items(&request["contents"])
                .iter()
                .flat_map(|content| items(&content["parts"]))
                .filter_map(|part| part.get("functionResponse"))
                .collect(),
        };
        results.into_iter().map(text_in).collect()
    }

    /// Returns the event stream of one turn: a call, or else the end of the conversation.
    pub(super) fn turn(self, number: usize, call: Option<(&Tool, &Value)>) -> String {
        let id = format!("turn_{number}");
        let events = match self {
            Self::Anthropic => anthropic_events(&id, call),
            Self::OpenAi => open_ai_events(&id, call),
            Self::Gemini => {
                let part = match call {
                    Some((tool, args)) => {
                        json!({ "functionCall": { "name": tool.name, "args": args } })
                    }
                    None => json!({ "text": "done" }),
                };
                let content = json!({ "role": "model", "parts": [part] });
                vec![json!({ "candidates": [{ "content": content, "finishReason": "STOP" }] })]
            }
        };
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        events.iter().map(frame).collect()
    }
}

fn anthropic_events(id: &str, call: Option<(&Tool, &Value)>) -> Vec<Value> {
    let (block, delta, stop_reason) = match call {
        Some((tool, arguments)) => (
            json!({ "type": "tool_use", "id": id, "name": tool.name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": arguments.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": "done" }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "id": id, "type": "message", "role": "assistant", "model": "mock", "content": [],
        "usage": usage,
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn open_ai_events(id: &str, call: Option<(&Tool, &Value)>) -> Vec<Value> {
    let item = match call {
        Some((tool, arguments)) => json!({
            "type": "function_call", "call_id": id, "name": tool.name, "namespace": tool.namespace,
            "arguments": arguments.to_string(),
        }),
        None => json!({
            "type": "message", "role": "assistant",
            "content": [{ "type": "output_text", "text": "done" }],
        }),
    };
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id } }),
    ]
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Joins every string in a value, since each client wraps a result in its own way.
fn text_in(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_in).collect(),
        Value::Object(members) => members.values().map(text_in).collect(),
        _ => String::new(),
    }
}
