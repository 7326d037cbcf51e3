//! Finds the placeholders in a text, as each client writes them.

use stockade_types::check_variable;

use crate::profile::PlaceholderSyntax;

/// One placeholder in a text.
pub(super) struct Placeholder<'a> {
    /// The whole placeholder, such as `${env:HOME}`.
    pub(super) written: &'a str,
    pub(super) meaning: Meaning<'a>,
}

pub(super) enum Meaning<'a> {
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

/// `None` if the text starts with something that the client would leave as it is.
pub(super) fn at_start(syntax: PlaceholderSyntax, text: &str) -> Option<Placeholder<'_>> {
    let (written, body) = match syntax {
        PlaceholderSyntax::None => None,
        PlaceholderSyntax::Shell | PlaceholderSyntax::Editor => in_braces("${", text),
        PlaceholderSyntax::ShellWithBareNames => in_braces("${", text).or_else(|| bare_name(text)),
        PlaceholderSyntax::Braces => in_braces("{", text),
    }?;
    Some(Placeholder { written, meaning: meaning_of(syntax, body)? })
}

/// Returns the whole placeholder, and the part inside its delimiters.
fn in_braces<'a>(opening: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    let (body, after) = text.strip_prefix(opening)?.split_once('}')?;
    Some((&text[..text.len() - after.len()], body))
}

/// Reads `$NAME`.
fn bare_name(text: &str) -> Option<(&str, &str)> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let name = text.strip_prefix('$')?.split(ends_name).next()?;
    check_variable(name).ok()?;
    Some((&text[..1 + name.len()], name))
}

fn meaning_of(syntax: PlaceholderSyntax, body: &str) -> Option<Meaning<'_>> {
    if matches!(syntax, PlaceholderSyntax::Shell | PlaceholderSyntax::ShellWithBareNames) {
        return Some(match body.split_once(":-") {
            Some((name, default)) => variable(name, Some(default)),
            None => variable(body, None),
        });
    }
    let (kind, argument) = body.split_once(':').unwrap_or((body, ""));
    match kind {
        "env" => Some(variable(argument, None)),
        "file" if !argument.is_empty() => Some(Meaning::File(argument)),
        _ if syntax == PlaceholderSyntax::Editor => editor_meaning(kind, argument),
        _ => None,
    }
}

fn variable<'a>(name: &'a str, default: Option<&'a str>) -> Meaning<'a> {
    if check_variable(name).is_ok() {
        Meaning::Variable { name, default }
    } else {
        Meaning::ClientOnly
    }
}

fn editor_meaning<'a>(kind: &str, argument: &'a str) -> Option<Meaning<'a>> {
    match (kind, argument) {
        ("userHome", "") => Some(Meaning::Home),
        ("workspaceFolder" | "workspaceRoot", "") => Some(Meaning::Workspace),
        ("workspaceFolderBasename", "") => Some(Meaning::WorkspaceName),
        ("pathSeparator" | "/", "") => Some(Meaning::PathSeparator),
        ("input", id) => Some(Meaning::Input(id)),
        // With an argument, `workspaceFolder` names one root of several.
        ("config" | "command" | "workspaceFolder" | "cwd" | "execPath", _) => {
            Some(Meaning::ClientOnly)
        }
        _ if kind.starts_with("file") || kind.starts_with("relativeFile") => {
            Some(Meaning::ClientOnly)
        }
        _ => None,
    }
}
