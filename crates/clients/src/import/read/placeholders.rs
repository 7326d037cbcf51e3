//! Fills in the placeholders with which a client's entry names a variable, a file or the workspace.

use std::path::Path;

use stockade_launch::UserContext;
use stockade_permissions::secret;
use stockade_redact::is_secret_name;
use stockade_types::template::{self, WORKSPACE};

use super::disk::Disk;
use super::values::to_variable_name;
use crate::ClientEntry;
use crate::profile::PlaceholderSyntax;

const MAX_INCLUDED_FILE_BYTES: u64 = 64 << 10;

/// A text whose placeholders are filled in as far as possible.
#[derive(Default)]
pub(super) struct Expanded {
    /// The text, in the stored form of [`template`].
    pub(super) text: String,
    /// Whether part of the text comes from a file, or from a variable that is named like a secret.
    pub(super) is_secret: bool,
    /// The placeholders that have no value here, as the entry writes them.
    pub(super) unknown: Vec<String>,
    /// The names of the secrets that stand for the values that VS Code would prompt for.
    pub(super) inputs: Vec<String>,
}

/// One placeholder in a text.
struct Placeholder<'a> {
    /// The whole placeholder, such as `${env:HOME}`.
    written: &'a str,
    /// The part inside the delimiters, such as `env:HOME`.
    body: &'a str,
}

/// What the body of a placeholder asks for.
enum Reference<'a> {
    Variable {
        name: &'a str,
        default: Option<&'a str>,
    },
    /// The content of the file at this path.
    File(&'a str),
    Home,
    Workspace,
    WorkspaceName,
    PathSeparator,
    /// A value that VS Code prompts for.
    Input(&'a str),
    /// A value that only the running client knows.
    ClientOnly,
}

/// Fills in the placeholders of one entry, as its client would.
pub(super) struct Expander<'a> {
    pub(super) user: &'a UserContext,
    pub(super) disk: &'a dyn Disk,
    pub(super) entry: &'a ClientEntry,
}

impl Expander<'_> {
    /// A placeholder without a value stays in the text, and is listed in [`Expanded::unknown`].
    pub(super) fn expand(&self, written: &str) -> Expanded {
        let syntax = self.entry.file.client.profile().placeholders;
        let mut expanded = Expanded::default();
        let mut rest = written;
        while let Some(first) = rest.chars().next() {
            if let Some(placeholder) = placeholder_at_start(syntax, rest)
                && let Some(reference) = parse_reference(syntax, placeholder.body)
            {
                if let Some(value) = self.resolve(reference, &mut expanded) {
                    expanded.text += &value;
                    rest = &rest[placeholder.written.len()..];
                    continue;
                }
                expanded.unknown.push(placeholder.written.to_owned());
            }
            let (character, after) = rest.split_at(first.len_utf8());
            expanded.text += &template::literal(character);
            rest = after;
        }
        expanded
    }

    /// Returns a reference's value in stored form, and notes in `expanded` what kind of value that
    /// is. `None` if the reference has no value here.
    fn resolve(&self, reference: Reference<'_>, expanded: &mut Expanded) -> Option<String> {
        let project = self.entry.project.as_deref();
        let value = match reference {
            Reference::Variable { name, default } => {
                expanded.is_secret |= is_secret_name(name);
                match self.user.variable(name) {
                    Some(value) => value.to_string_lossy().into_owned(),
                    None => default?.to_owned(),
                }
            }
            Reference::File(path) => {
                expanded.is_secret = true;
                self.read_file(Path::new(path))?
            }
            Reference::Home => self.user.home.to_string_lossy().into_owned(),
            Reference::Workspace => match project {
                Some(project) => project.to_string_lossy().into_owned(),
                None => return Some(WORKSPACE.to_owned()),
            },
            Reference::WorkspaceName => project?.file_name()?.to_string_lossy().into_owned(),
            Reference::PathSeparator => "/".to_owned(),
            Reference::Input(id) => {
                let name = to_variable_name(&format!("input_{id}"));
                expanded.inputs.push(name.clone());
                secret::reference(&name)
            }
            Reference::ClientOnly => return None,
        };
        Some(template::literal(&value))
    }

    /// Reads a file whose path is relative to the client's config file.
    fn read_file(&self, written: &Path) -> Option<String> {
        let folder = self.entry.file.path.with_file_name("");
        let path = folder.join(self.user.expand_home(written));
        Some(self.disk.read_text(&path, MAX_INCLUDED_FILE_BYTES)?.trim().to_owned())
    }
}

fn placeholder_at_start(syntax: PlaceholderSyntax, text: &str) -> Option<Placeholder<'_>> {
    match syntax {
        PlaceholderSyntax::None => None,
        PlaceholderSyntax::Shell | PlaceholderSyntax::Editor => in_braces("${", text),
        PlaceholderSyntax::ShellWithBareNames => in_braces("${", text).or_else(|| bare_name(text)),
        PlaceholderSyntax::Braces => in_braces("{", text),
    }
}

fn in_braces<'a>(opening: &str, text: &'a str) -> Option<Placeholder<'a>> {
    let (body, after) = text.strip_prefix(opening)?.split_once('}')?;
    Some(Placeholder { written: &text[..text.len() - after.len()], body })
}

/// Reads `$NAME`.
fn bare_name(text: &str) -> Option<Placeholder<'_>> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let name = text.strip_prefix('$')?.split(ends_name).next()?;
    if name.is_empty() {
        return None;
    }
    Some(Placeholder { written: &text[..1 + name.len()], body: name })
}

/// Interprets a placeholder's body. `None` for a body that the client would leave as plain text.
fn parse_reference(syntax: PlaceholderSyntax, body: &str) -> Option<Reference<'_>> {
    if matches!(syntax, PlaceholderSyntax::Shell | PlaceholderSyntax::ShellWithBareNames) {
        return Some(match body.split_once(":-") {
            Some((name, default)) => Reference::Variable { name, default: Some(default) },
            None => Reference::Variable { name: body, default: None },
        });
    }
    let (kind, argument) = body.split_once(':').unwrap_or((body, ""));
    match kind {
        "env" => Some(Reference::Variable { name: argument, default: None }),
        "file" => Some(Reference::File(argument)),
        _ if syntax == PlaceholderSyntax::Editor => parse_editor_reference(kind, argument),
        _ => None,
    }
}

fn parse_editor_reference<'a>(kind: &str, argument: &'a str) -> Option<Reference<'a>> {
    match (kind, argument) {
        ("userHome", "") => Some(Reference::Home),
        ("workspaceFolder" | "workspaceRoot", "") => Some(Reference::Workspace),
        ("workspaceFolderBasename", "") => Some(Reference::WorkspaceName),
        ("pathSeparator" | "/", "") => Some(Reference::PathSeparator),
        ("input", id) => Some(Reference::Input(id)),
        ("config" | "command", _) => Some(Reference::ClientOnly),
        _ => None,
    }
}
