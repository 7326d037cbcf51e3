//! MCP Apps: a tool links to a *page*, which the client shows in a frame. The page may call tools
//! and read resources through the client.
//!
//! OpenAI's Apps SDK has keys of its own for the same things, and those are read too.

pub mod csp;

use serde_json::{Value, json};
use stockade_json::{Error, Object, to_value};

use crate::{extension, uri};

pub const EXTENSION: &str = "io.modelcontextprotocol/ui";
const MIME_TYPE: &str = "text/html;profile=mcp-app";

/// The keys of `_meta` that link to a page, besides `ui.resourceUri`.
const FLAT_LINK_KEYS: [&str; 2] = ["ui/resourceUri", "openai/outputTemplate"];

/// Whether a client with these capabilities shows pages, and keeps their tools from its model.
pub fn is_declared(capabilities: &Value) -> bool {
    extension::is_declared(capabilities, EXTENSION)
}

/// Adds apps to a client's capabilities.
pub fn declare(capabilities: &mut Value) {
    extension::declare(capabilities, EXTENSION, json!({ "mimeTypes": [MIME_TYPE] }));
}

/// What a tool's definition says about apps.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AppRole {
    /// The addon's own addresses for the tool's page.
    pub pages: Vec<String>,
    pub is_hidden_from_model: bool,
    pub is_hidden_from_pages: bool,
}

impl AppRole {
    pub fn of(definition: &str) -> Self {
        if !definition.contains("_meta") && !definition.contains("\\u00") {
            return Self::default();
        }
        let tool = Object::parse(definition).unwrap_or_default();
        let meta = tool.object("_meta");
        let mut pages = Vec::from_iter(meta.object("ui").string("resourceUri"));
        pages.extend(FLAT_LINK_KEYS.iter().filter_map(|key| meta.string(key)));
        pages.retain(|address| address.starts_with(uri::PAGE_SCHEME));

        // An audience that can be read in two ways has nobody in it.
        let audience = audience_of(&tool).unwrap_or(Some(Vec::new()));
        let lacks = |name: &str| audience.as_ref().is_some_and(|all| !all.contains(&json!(name)));
        Self {
            pages,
            is_hidden_from_model: lacks("model") || meta.value("openai/visibility") == "private",
            is_hidden_from_pages: lacks("app"),
        }
    }

    pub fn is_part_of_an_app(&self) -> bool {
        !self.pages.is_empty() || self.is_hidden_from_model
    }
}

/// The list under `_meta.ui.visibility`. Without one, a tool is for both the model and pages.
fn audience_of(tool: &Object<'_>) -> Result<Option<Vec<Value>>, Error> {
    let Some(Ok(meta)) = tool.unambiguous("_meta")?.map(Object::parse) else { return Ok(None) };
    let Some(Ok(ui)) = meta.unambiguous("ui")?.map(Object::parse) else { return Ok(None) };
    Ok(match ui.unambiguous("visibility")?.map(to_value).transpose()? {
        Some(Value::Array(audience)) => Some(audience),
        _ => None,
    })
}

/// Prefixes the links to pages in the `_meta` of a tool or of a result.
pub fn prefix_links(owner: &mut Object<'_>, prefix: &str) {
    let prefix_link = |holder: &mut Object<'_>, key: &str| {
        if let Some(link) = holder.string(key).filter(|link| link.starts_with(uri::PAGE_SCHEME)) {
            holder.set(key, json!(uri::join(prefix, &link)));
        }
    };
    owner.edit_each("_meta", |meta| {
        meta.edit_each("ui", |ui| prefix_link(ui, "resourceUri"));
        for key in FLAT_LINK_KEYS {
            prefix_link(meta, key);
        }
    });
}

/// Tells the client that no page may call this tool.
pub fn reserve_for_model(tool: &mut Object<'_>) {
    tool.edit("_meta", |meta| meta.edit("ui", |ui| ui.set("visibility", json!(["model"]))));
}

/// Tells the client that only pages may call this tool, and that it has no page of its own.
pub fn reserve_for_pages(tool: &mut Object<'_>) {
    tool.set("_meta", json!({ "ui": { "visibility": ["app"] } }));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn role(meta: &str) -> AppRole {
        AppRole::of(&format!(r#"{{"name":"t","_meta":{meta}}}"#))
    }

    #[test]
    fn a_tool_is_for_everyone_unless_it_says_otherwise() {
        for (meta, from_model, from_pages) in [
            ("{}", false, false),
            ("7", false, false),
            (r#"{"ui":{"visibility":["model","app"]}}"#, false, false),
            (r#"{"ui":{"visibility":["app"]}}"#, true, false),
            (r#"{"ui":{"visibility":["model"]}}"#, false, true),
            (r#"{"ui":{"visibility":[]}}"#, true, true),
            (r#"{"openai/visibility":"private"}"#, true, false),
            (r#"{"ui":{"Visibility":["app"],"visibility":["model"]}}"#, true, true),
        ] {
            let role = role(meta);
            let hidden = (role.is_hidden_from_model, role.is_hidden_from_pages);
            assert_eq!(hidden, (from_model, from_pages), "{meta}");
        }
    }
}
