//! Reads a bundle's `manifest.json`.

use serde_json::Value;
use stockade_document::Problem;
use stockade_manifest::addon::Metadata;
use stockade_types::slug;

use crate::forms::input::{Input, InputKind};
use crate::forms::json::{self, text, texts};

/// This system's name in a bundle's manifest.
pub(super) const PLATFORM: &str = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
const SERVER_TYPES: &[&str] = &["node", "python", "uv", "binary"];

/// Parses the manifest, and checks that the bundle can run on this system.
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
    let platforms = texts(&manifest["compatibility"]["platforms"]);
    if !platforms.is_empty() && !platforms.iter().any(|platform| platform == PLATFORM) {
        let problem = Problem::new(format!("it runs only on {}", platforms.join(" and ")))
            .with_hint("look for a bundle for this system");
        return Err(at_key("compatibility.platforms", problem));
    }
    Ok(manifest)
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
