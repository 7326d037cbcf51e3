//! Prompts and resources, under the names that the conformance suite asks for.

use serde_json::{Value, json};

use crate::flags::is_modern;
use crate::message::{Outcome, error, text};
use crate::questions;

pub(crate) const WATCHED: &str = "test://watched-resource";
/// The first bytes of a PNG, in base64.
const PNG_SIGNATURE: &str = "iVBORw0KGgo=";

pub(crate) fn image() -> Value {
    json!({ "type": "image", "data": PNG_SIGNATURE, "mimeType": "image/png" })
}

pub(crate) fn embedded(uri: &str) -> Value {
    json!({ "type": "resource", "resource": { "uri": uri, "mimeType": "text/plain", "text": "inside" } })
}

pub(crate) fn prompts() -> Vec<Value> {
    let prompts = [
        ("test_simple_prompt", &[][..]),
        ("test_prompt_with_arguments", &["arg1", "arg2"]),
        ("test_prompt_with_embedded_resource", &["resourceUri"]),
        ("test_prompt_with_image", &[]),
        ("test_input_required_result_prompt", &[]),
    ];
    let prompt = |(name, arguments): (&str, &[&str])| {
        let arguments: Vec<_> =
            arguments.iter().map(|name| json!({ "name": name, "required": true })).collect();
        json!({ "name": name, "description": "A prompt", "arguments": arguments })
    };
    prompts.map(prompt).into()
}

pub(crate) fn prompt(params: &Value) -> Outcome {
    let as_prompt = |content| json!({ "messages": [{ "role": "user", "content": content }] });
    let arguments = &params["arguments"];
    let content = match params["name"].as_str().unwrap() {
        "test_prompt_with_embedded_resource" => {
            embedded(arguments["resourceUri"].as_str().unwrap())
        }
        "test_prompt_with_image" => image(),
        "test_input_required_result_prompt" => {
            let round = json!({ "user_context": questions::field("context", "string") });
            return questions::converse(params, &[round], |answers| as_prompt(text(answers)));
        }
        name => text(format!("{name} with {arguments}")),
    };
    Ok(as_prompt(content))
}

pub(crate) fn resources() -> Vec<Value> {
    let resource = |uri| json!({ "uri": uri, "name": uri, "description": "A resource" });
    ["test://static-text", "test://static-binary", WATCHED].map(resource).into()
}

pub(crate) fn templates() -> Value {
    json!({ "resourceTemplates": [{ "uriTemplate": "test://template/{id}/data", "name": "data" }] })
}

pub(crate) fn read(uri: &str) -> Outcome {
    let content = if uri == "test://static-binary" {
        json!({ "uri": uri, "mimeType": "image/png", "blob": PNG_SIGNATURE })
    } else if ["test://static-text", WATCHED].contains(&uri) || uri.starts_with("test://template/")
    {
        let era = if is_modern() { "modern" } else { "legacy" };
        json!({ "uri": uri, "mimeType": "text/plain", "text": format!("{era} {uri}") })
    } else {
        let mut missing = error(if is_modern() { -32602 } else { -32002 }, "no such resource");
        missing["data"] = json!({ "uri": uri });
        return Err(missing);
    };
    Ok(json!({ "contents": [content] }))
}
