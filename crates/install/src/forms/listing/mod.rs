//! A `server.json`, in which the official MCP Registry describes a server.

mod arguments;
mod choices;
mod field;
mod runner_words;
mod schema;
mod transport;

use serde_json::Value;
use stockade_document::Problem;
use stockade_manifest::addon::Metadata;
use stockade_types::slug;

pub(crate) use self::choices::Choice;
pub(super) use self::transport::{add_to_bundle_command, package_command, remote_endpoint};
use super::json::{self, text};

/// Names that say nothing about a server.
const GENERIC_NAMES: &[&str] = &["mcp", "server", "mcp-server"];

/// A `server.json`, reduced to the packages and the remote that Stockade could install.
pub(crate) struct Listing {
    pub(crate) metadata: Metadata,
    pub(crate) choice: Choice,
    /// The next best come first.
    pub(crate) other_choices: Vec<Choice>,
    pub(crate) warnings: Vec<String>,
}

impl Listing {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = json::parse(bytes)?;
        // The registry's API wraps the description in a `server` member.
        let is_wrapped = document["server"]["name"].is_string();
        let server = if is_wrapped { &document["server"] } else { &document };
        if !server["name"].is_string() {
            return Err(Problem::new("not a server.json: it has no `name`")
                .with_hint("`stockade import FILE` reads a client's config"));
        }
        if server["server"].is_object() {
            return Err(Problem::new("this is a bundle's manifest")
                .with_hint("add the .mcpb file that it belongs in"));
        }
        Self::read(server)
    }

    pub(crate) fn read(server: &Value) -> Result<Self, Problem> {
        let server = &schema::with_current_keys(server);
        let mut other_choices = choices::best_first(server)?;
        let choice = other_choices.remove(0);
        let mut warnings = Vec::new();
        // Before 2025-09-29 the status was the publisher's to write.
        if let Some(status @ ("deprecated" | "deleted")) = server["status"].as_str() {
            warnings.push(format!("its publisher has marked it as {status}"));
        }
        Ok(Self { metadata: read_metadata(server), choice, other_choices, warnings })
    }
}

fn read_metadata(server: &Value) -> Metadata {
    let full_name = text(&server["name"]);
    let homepage = match server["websiteUrl"].as_str() {
        Some(website) => website.to_owned(),
        None => text(&server["repository"]["url"]),
    };
    Metadata {
        name: short_name(&full_name),
        display_name: text(&server["title"]),
        version: text(&server["version"]),
        description: text(&server["description"]),
        author: full_name.split('/').next().unwrap_or_default().to_owned(),
        homepage,
        ..Metadata::default()
    }
}

/// Shortens `io.github.acme/weather` to `weather`. The last part is often just `mcp`, and then the
/// publisher's name says more: `io.github.acme/mcp` becomes `acme`.
fn short_name(full_name: &str) -> String {
    for part in full_name.rsplit('/') {
        let name = slug(part.rsplit('.').next().unwrap_or(part));
        if !name.is_empty() && !GENERIC_NAMES.contains(&name.as_str()) {
            return name;
        }
    }
    "server".to_owned()
}
