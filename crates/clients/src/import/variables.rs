//! Each client's way of naming a variable, a file or the workspace.

use std::path::Path;

use stockade_launch::UserContext;
use stockade_permissions::secret;
use stockade_redact::names_a_secret;
use stockade_store::file;
use stockade_types::template::{self, WORKSPACE};

use crate::{Client, Found};

#[derive(Default)]
pub(super) struct Expanded {
    /// In stored form.
    pub(super) text: String,
    /// Whether part of it came from a file, or from a variable that is named like a secret.
    pub(super) is_secret: bool,
    /// The variables that are not set here, and what else only the client knows.
    pub(super) unknown: Vec<String>,
    /// The stored secrets that stand for what VS Code would ask.
    pub(super) inputs: Vec<String>,
}

pub(super) fn expand(user: &UserContext, found: &Found, mut rest: &str) -> Expanded {
    let mut expanded = Expanded::default();
    while let Some(first) = rest.chars().next() {
        let known = reference(found.file.client, rest).and_then(|(inner, length)| {
            Some((expanded.resolve(user, found, inner, &rest[..length])?, length))
        });
        let (text, length) = known
            .unwrap_or_else(|| (template::literal(&rest[..first.len_utf8()]), first.len_utf8()));
        expanded.text += &text;
        rest = &rest[length..];
    }
    expanded
}

/// What a reference at the start of `text` holds, and how long it is.
fn reference(client: Client, text: &str) -> Option<(&str, usize)> {
    let braced = |opening: &str| {
        let (inner, _) = text.strip_prefix(opening)?.split_once('}')?;
        Some((inner, opening.len() + inner.len() + 1))
    };
    match client {
        Client::ClaudeDesktop | Client::Zed | Client::Codex => None,
        Client::Opencode => braced("{"),
        Client::Gemini => braced("${").or_else(|| {
            let name = text
                .strip_prefix('$')?
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()?;
            Some((name, name.len() + 1)).filter(|_| !name.is_empty())
        }),
        _ => braced("${"),
    }
}

impl Expanded {
    /// `None` for what the client would leave as it is `written`.
    fn resolve(
        &mut self,
        user: &UserContext,
        found: &Found,
        inner: &str,
        written: &str,
    ) -> Option<String> {
        let literal = |path: &Path| template::literal(&path.to_string_lossy());
        let project = found.project.as_deref();
        let resolved = match (found.file.client, inner.split_once(':').unwrap_or((inner, ""))) {
            (Client::ClaudeCode | Client::Gemini, _) => {
                let (name, default) = inner.split_once(":-").unzip();
                self.variable(user, name.unwrap_or(inner)).or(default.map(template::literal))
            }
            (_, ("env", name)) => self.variable(user, name),
            (_, ("file", path)) => {
                self.is_secret = true;
                let path = found.file.path.with_file_name("").join(user.expand_home(path));
                let content = file::read(&path, 64 << 10)
                    .ok()
                    .and_then(|bytes| stockade_document::decode(&bytes).ok());
                content.map(|content| template::literal(content.trim()))
            }
            (Client::Opencode, _) => return None,
            (_, ("userHome", "")) => Some(literal(&user.home)),
            (_, ("workspaceFolder" | "workspaceRoot", "")) => {
                Some(project.map_or(WORKSPACE.to_owned(), literal))
            }
            (_, ("workspaceFolderBasename", "")) => {
                project.and_then(Path::file_name).map(|name| literal(name.as_ref()))
            }
            (_, ("pathSeparator" | "/", "")) => Some("/".to_owned()),
            (_, ("input", id)) => {
                let name = variable_name(&format!("input_{id}"));
                self.inputs.push(name.clone());
                Some(template::literal(&secret::reference(&name)))
            }
            (_, ("config" | "command", _)) => None,
            _ => return None,
        };
        self.unknown.extend(resolved.is_none().then(|| written.to_owned()));
        resolved
    }

    fn variable(&mut self, user: &UserContext, name: &str) -> Option<String> {
        self.is_secret |= names_a_secret(name);
        user.variable(name).map(|value| template::literal(&value.to_string_lossy()))
    }
}

pub(super) fn variable_name(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' })
        .collect()
}
