//! Scans the imports of a Go file.

use std::path::Path;

use crate::authoring::Finding;

/// The packages below each of these are forbidden too.
const FORBIDDEN_PACKAGES: &[&str] =
    &["net", "os/exec", "plugin", "unsafe", "syscall", "C", "golang.org/x/sys", "golang.org/x/net"];

enum Token<'a> {
    Comment,
    /// The text between the quotes.
    String(&'a str),
    /// A word, or any other single character.
    Other(&'a str),
}

/// Returns the findings. `None` if a comment or a string is not closed.
pub(super) fn scan(file: &str, source: &str) -> Option<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut rest = source;
    while !rest.is_empty() {
        let (token, after) = next_token(rest)?;
        rest = after;
        match token {
            // Imports come before every other declaration, so each string until then is an import.
            Token::Other("func" | "type" | "var" | "const") => break,
            Token::String(import) if is_forbidden(import) => {
                let line = source[..source.len() - rest.len()].lines().count();
                let message = format!("it imports `{import}`");
                findings.push(Finding::new("forbidden_import", format!("{file}:{line}"), message));
            }
            Token::Comment | Token::String(_) | Token::Other(_) => {}
        }
    }
    Some(findings)
}

/// An import with an escape is forbidden too, because the escape could spell any package.
fn is_forbidden(import: &str) -> bool {
    import.contains('\\')
        || FORBIDDEN_PACKAGES.iter().any(|package| Path::new(import).starts_with(package))
}

/// Splits the first token off a text. `None` if a comment or a string is not closed.
fn next_token(text: &str) -> Option<(Token<'_>, &str)> {
    let first = text.chars().next()?;
    if text.starts_with("//") {
        let rest = text.split_once('\n').map_or("", |(_, rest)| rest);
        return Some((Token::Comment, rest));
    }
    if text.starts_with("/*") {
        let (_, rest) = text.split_once("*/")?;
        return Some((Token::Comment, rest));
    }
    if first == '"' || first == '`' {
        let (string, rest) = text[1..].split_once(first)?;
        return Some((Token::String(string), rest));
    }
    let word_length = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    let (other, rest) = text.split_at(word_length.max(first.len_utf8()));
    Some((Token::Other(other), rest))
}
