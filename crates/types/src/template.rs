//! Placeholders in arguments, variables and paths.
//!
//! A stored entry knows `{workspace}` and `{data}`, and writes a literal `{` as `{{`.
//! A manifest has no escape: its arguments keep other braces as text, and its variables may
//! also hold `{pack_dir:@ns/name}`.

use std::ffi::OsString;
use std::path::Path;

use stockade_diagnostics::text;
use stockade_document::Problem;

pub const WORKSPACE: &str = "{workspace}";
pub const DATA: &str = "{data}";
const PACK_DIR: &str = "{pack_dir:";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Piece<'a> {
    Text(&'a str),
    Workspace,
    Data,
    /// A `{` that starts neither a placeholder nor an escape, with all that follows it.
    Stray(&'a str),
}

fn pieces(mut rest: &str, escapes: bool) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = match rest.find('{') {
            _ if rest.is_empty() => return None,
            None => (Piece::Text(rest), rest.len()),
            Some(0) if escapes && rest.starts_with("{{") => (Piece::Text("{"), 2),
            Some(0) if rest.starts_with(WORKSPACE) => (Piece::Workspace, WORKSPACE.len()),
            Some(0) if rest.starts_with(DATA) => (Piece::Data, DATA.len()),
            Some(0) => (Piece::Stray(rest), 1),
            Some(at) => (Piece::Text(&rest[..at]), at),
        };
        rest = &rest[length..];
        Some(piece)
    })
}

/// The stored form of text that has no placeholders.
pub fn literal(text: &str) -> String {
    text.replace('{', "{{")
}

/// The stored form of an argument from a manifest or the command line.
pub fn from_argument(argument: &str) -> String {
    let stored = pieces(argument, false).map(|piece| match piece {
        Piece::Text(text) => text,
        Piece::Workspace => WORKSPACE,
        Piece::Data => DATA,
        Piece::Stray(_) => "{{",
    });
    stored.collect()
}

pub fn uses_workspace(stored: &str) -> bool {
    pieces(stored, true).any(|piece| piece == Piece::Workspace)
}

pub fn expand(stored: &str, workspace: &Path, data: &Path) -> OsString {
    let parts = pieces(stored, true).map(|piece| match piece {
        Piece::Text(text) => text.as_ref(),
        Piece::Workspace => workspace.as_os_str(),
        Piece::Data => data.as_os_str(),
        Piece::Stray(_) => "{".as_ref(),
    });
    parts.collect()
}

/// Stored text as its reader means it: escapes undone, placeholders left by name.
pub fn display(stored: &str) -> String {
    expand(stored, WORKSPACE.as_ref(), DATA.as_ref()).to_string_lossy().into_owned()
}

/// Checks a path in stored form.
pub fn check_path(path: &str) -> Result<(), Problem> {
    check_stored(path)?;
    let root = path.split('/').next().unwrap_or_default();
    if !path.starts_with('/') && !["~", WORKSPACE, DATA].contains(&root) {
        return Err(Problem::new(format!("`{path}` does not say where it starts"))
            .with_hint("start it with /, ~/, {workspace} or {data}"));
    }
    if path.split('/').any(|part| part == "..") {
        return Err(Problem::new(format!("`{path}` has a `..` in it, which hides where it leads"))
            .with_hint("name the folder directly"));
    }
    Ok(())
}

pub fn check_stored(stored: &str) -> Result<(), Problem> {
    pieces(stored, true).try_for_each(|piece| match piece {
        Piece::Stray(rest) => Err(unknown(rest, "{workspace} or {data}; write a literal { as {{")),
        _ => Ok(()),
    })
}

/// Checks a manifest's variable, and returns the packs that it names.
pub fn packs_in(value: &str) -> Result<Vec<&str>, Problem> {
    let strays = pieces(value, false).filter_map(|piece| match piece {
        Piece::Stray(rest) => Some(rest),
        _ => None,
    });
    strays
        .map(|rest| {
            let pack = rest.strip_prefix(PACK_DIR).and_then(|inner| inner.split_once('}'));
            let known = "{workspace}, {data} or {pack_dir:@ns/name}";
            pack.map(|(name, _)| name).ok_or_else(|| unknown(rest, known))
        })
        .collect()
}

/// A manifest's variable with one pack's folder filled in.
pub fn with_pack_folder(value: &str, pack: &str, folder: &str) -> String {
    value.replace(&format!("{PACK_DIR}{pack}}}"), &literal(folder))
}

fn unknown(rest: &str, known: &str) -> Problem {
    let problem = match rest.find('}') {
        Some(end) => format!("unknown placeholder `{}`", text::shorten(&rest[..=end], 24)),
        None => "a `{` has no closing `}`".to_owned(),
    };
    Problem::new(problem).with_hint(format!("use {known}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn expanded(stored: &str) -> OsString {
        expand(stored, Path::new("/w/{data}"), Path::new("/d"))
    }

    #[test]
    fn arguments_keep_their_other_braces() {
        let stored = from_argument(r#"{"a":{{x}},"dir":"{workspace}"}{data}"#);
        assert_eq!(expanded(&stored), r#"{"a":{{x}},"dir":"/w/{data}"}/d"#);
    }

    #[test]
    fn a_manifest_variable_has_no_other_braces() {
        assert_eq!(packs_in("{data}:{pack_dir:@a/b}/x").unwrap(), ["@a/b"]);
        for bad in ["{home}", "${HOME}", "{data", "{{", "{pack_dir:@a/b"] {
            assert!(packs_in(bad).is_err(), "{bad}");
        }
    }

    proptest! {
        #[test]
        fn a_literal_comes_back_unchanged(text in r"(\{|\}|data|workspace|é)*") {
            prop_assert!(check_stored(&literal(&text)).is_ok());
            prop_assert_eq!(expanded(&literal(&text)), OsString::from(text));
        }
    }
}
