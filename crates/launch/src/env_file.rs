//! An entry's `env_file`, whose variables the addon gets at each start.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path};

use rustix::fs::{CWD, Mode, OFlags, openat};
use stockade_types::check_variable;

use crate::Error;

pub const MAX_ENV_FILE_BYTES: u64 = 1 << 20;

/// Reads the file, provided that the addon could read it too. An addon that may write the file's
/// folder could otherwise replace it with a link to any of the user's keys.
pub(crate) fn read(
    named: &Path,
    is_readable: impl FnOnce(&Path) -> bool,
) -> Result<Vec<(String, String)>, Error> {
    let failed = |source| Error::EnvFile { path: named.to_owned(), source };
    let real = named.canonicalize().map_err(failed)?;
    if !is_readable(&real) {
        return Err(Error::EnvFileNotGranted(real));
    }
    Ok(parse_env_file(&read_text(&real).map_err(failed)?))
}

fn read_text(real: &Path) -> io::Result<String> {
    let file = open_without_links(real)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_ENV_FILE_BYTES {
        return Err(io::Error::other("it is not a file of at most 1 MiB"));
    }
    let mut bytes = Vec::new();
    file.take(MAX_ENV_FILE_BYTES).read_to_end(&mut bytes)?;
    stockade_document::decode(&bytes).map_err(|_| ErrorKind::InvalidData.into())
}

/// Fails if any part of the path has become a link since the path was checked.
fn open_without_links(real: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut opened = openat(CWD, "/", flags, Mode::empty())?;
    for part in real.components() {
        if let Component::Normal(name) = part {
            opened = openat(&opened, name, flags, Mode::empty())?;
        }
    }
    Ok(opened.into())
}

/// Reads the lines of the form `[export] NAME=VALUE`, and skips the others. A value may be followed
/// by a comment, or be in quotes, where it may span lines.
pub fn parse_env_file(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n");
    let mut variables = Vec::new();
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (line, next_line) = rest.split_once('\n').unwrap_or((rest, ""));
        let assignment = rest;
        rest = next_line;
        let Some((before, unquoted)) = line.split_once('=') else { continue };
        let name = before.trim().trim_start_matches("export ").trim();
        if check_variable(name).is_err() {
            continue;
        }
        let value = match quoted_value(assignment[before.len() + 1..].trim_start_matches(' ')) {
            Some((value, after)) => {
                rest = after.split_once('\n').map_or("", |(_, next_line)| next_line);
                value
            }
            None => unquoted.split(" #").next().unwrap_or_default().trim().to_owned(),
        };
        variables.push((name.to_owned(), value));
    }
    variables
}

/// Returns the value and what follows its closing quote. In double quotes, `\n` is a line break and
/// `\"` is a quote.
fn quoted_value(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    let text = &text[1..];
    let has_escapes = quote == '"';
    let mut quotes = text.match_indices(quote).map(|(index, _)| index);
    let end = quotes.find(|index| !has_escapes || !text[..*index].ends_with('\\'))?;
    let mut value = text[..end].to_owned();
    if has_escapes {
        value = value.replace("\\n", "\n").replace("\\\"", "\"");
    }
    Some((value, &text[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_comments_and_line_ends_are_read_as_clients_read_them() {
        let text = "# A=0\r\nexport A='a # b' # c\r\nB = b#1 # c\nC=\"1\r\nX=2\\n3\"\nD=\nE='open";
        let expected =
            [("A", "a # b"), ("B", "b#1"), ("C", "1\nX=2\n3"), ("D", ""), ("E", "'open")];
        let expected = expected.map(|(name, value)| (name.to_owned(), value.to_owned()));
        assert_eq!(parse_env_file(text), expected);
        for quoted in [r#"A="{\"b\":1}""#, r#"A=`{"b":1}`"#] {
            assert_eq!(parse_env_file(quoted)[0].1, r#"{"b":1}"#);
        }
    }
}
