//! Reads a bundle's `manifest.json`.

use serde_json::Value;
use stockade_document::Problem;
use stockade_manifest::addon::Metadata;
use stockade_types::slug;

use super::system::PLATFORM;
use crate::forms::input::{Input, InputKind};
use crate::forms::json::{self, text, texts};

const SERVER_TYPES: &[&str] = &["node", "python", "uv", "binary"];

/// Parses the manifest, and checks the keys that decide what runs.
pub(super) fn parse(bytes: &[u8]) -> Result<Value, Problem> {
    let manifest = json::parse(bytes)?;

    // Bundles were once called desktop extensions, and older manifests have `dxt_version`.
    let format = text(&manifest["manifest_version"]) + &text(&manifest["dxt_version"]);
    if !format.is_empty() && !format.starts_with("0.") {
        let problem = Problem::new(format!("{format} is unknown")).with_hint("upgrade Stockade");
        return Err(at_key("manifest_version", problem));
    }
    if !manifest["name"].is_string() {
        return Err(at_key("name", Problem::expected("a string", &manifest["name"])));
    }
    let server_type = &manifest["server"]["type"];
    if !SERVER_TYPES.iter().any(|known| server_type == known) {
        return Err(at_key("server.type", Problem::not_one_of(server_type, SERVER_TYPES)));
    }
    let config = &manifest["server"]["mcp_config"];
    check_config(config, "server.mcp_config")?;
    let overrides = format!("server.mcp_config.platform_overrides.{PLATFORM}");
    check_config(&config["platform_overrides"][PLATFORM], &overrides)?;
    Ok(manifest)
}

/// Checks an `mcp_config`, or an override of it. `key` says where that is.
fn check_config(config: &Value, key: &str) -> Result<(), Problem> {
    let is_scalar = |value: &Value| !value.is_array() && !value.is_object();
    let Value::Object(members) = config else {
        return if config.is_null() {
            Ok(())
        } else {
            Err(at_key(key, Problem::expected("an object", config)))
        };
    };
    for (name, value) in members.iter().filter(|(_, value)| !value.is_null()) {
        let expected = match name.as_str() {
            "command" if !value.is_string() => "a string",
            "args" if !value.as_array().is_some_and(|args| args.iter().all(is_scalar)) => {
                "a list of strings"
            }
            "env" if !value.as_object().is_some_and(|env| env.values().all(is_scalar)) => {
                "an object of strings"
            }
            _ => continue,
        };
        return Err(at_key(&format!("{key}.{name}"), Problem::expected(expected, value)));
    }
    Ok(())
}

fn at_key(key: &str, problem: Problem) -> Problem {
    Problem { key: Some(key.to_owned()), ..problem }
}

pub(super) fn metadata(manifest: &Value) -> Metadata {
    Metadata {
        name: slug(&text(&manifest["name"])),
        display_name: text(&manifest["display_name"]),
        version: text(&manifest["version"]),
        description: text(&manifest["description"]),
        author: text(&manifest["author"]["name"]),
        homepage: text(&manifest["homepage"]),
        license: text(&manifest["license"]),
        ..Metadata::default()
    }
}

/// Reads one member of `user_config`.
pub(super) fn read_input(name: &str, field: &Value) -> Input {
    let mut description = text(&field["description"]);
    if description.is_empty() {
        description = text(&field["title"]);
    }
    Input {
        name: name.to_owned(),
        description,
        choices: Vec::new(),
        is_list: field["multiple"] == true,
        kind: input_kind(field),
        is_required: field["required"] == true,
        default: texts(&field["default"]),
        min: field["min"].as_number().cloned(),
        max: field["max"].as_number().cloned(),
    }
}

fn input_kind(field: &Value) -> InputKind {
    if field["sensitive"] == true {
        return InputKind::Secret;
    }
    match field["type"].as_str() {
        Some("number") => InputKind::Number,
        Some("boolean") => InputKind::Boolean,
        Some("file") => InputKind::File,
        Some("directory") => InputKind::Folder,
        _ => InputKind::Text,
    }
}
