//! Finds the paths in a line of text. Nothing marks where a path with spaces ends, so what exists
//! on the host decides.

use std::ops::Range;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

const MAX_MENTIONS: usize = 6;
/// How many words of a line, and how many ends of one path, are tried.
const MAX_WORDS: usize = 48;
const MAX_ENDS: usize = 12;
const MAX_PATH_BYTES: usize = 1024;

const QUOTES: &[char] = &['\'', '"', '`', '\u{2018}', '\u{2019}'];
/// A word starts after one of these, a quote or a space.
const OPENERS: &[char] = &['(', '[', '{', '=', '<', '>', ',', ';', '|', '&'];
/// A path may end before one of these, a quote or a space.
const CLOSERS: &[char] = &[')', ']', '}', ':', ',', ';', '|', '&', '>', '\\'];
/// What is quoted after one of these is a path.
const BEFORE_PATH: &[&str] =
    &["denied:", "system:", "directory:", "directory", "file", "open", "mkdir", "touch", "create"];
const SCHEMES: &[&str] = &["file://localhost", "file://", "unix://", "unix:", "sqlite:///"];

/// What a path that is not absolute is read against.
pub(super) struct Places<'a> {
    /// What `~` stands for.
    pub(super) home: &'a Path,
    /// The folders that a relative path may start from, the likeliest first.
    pub(super) bases: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub(super) struct Mention {
    /// An absolute path, whose links are not resolved.
    pub(super) path: PathBuf,
    /// The path as it was written, if that was relative.
    pub(super) relative: Option<PathBuf>,
    /// Where the text has it.
    pub(super) range: Range<usize>,
}

pub(super) fn in_line(line: &str, places: &Places<'_>) -> Vec<Mention> {
    let mut mentions: Vec<Mention> = Vec::new();
    for start in word_starts(line).take(MAX_WORDS) {
        let is_inside_previous = mentions.last().is_some_and(|last| start < last.range.end);
        if !is_inside_previous && mentions.len() < MAX_MENTIONS {
            mentions.extend(starting_at(line, start, places));
        }
    }
    mentions
}

/// Reads a whole text, such as one argument, as a path.
pub(super) fn whole(text: &str, places: &Places<'_>) -> Option<Mention> {
    if text.is_empty() || text.len() > MAX_PATH_BYTES || text.contains('\0') {
        return None;
    }
    let range = 0..text.len();
    let written = match SCHEMES.iter().find_map(|scheme| text.strip_prefix(scheme)) {
        Some(encoded) => PathBuf::from(&*percent_decode_str(encoded).decode_utf8().ok()?),
        None if text.contains("://") => return None,
        None => PathBuf::from(text),
    };
    if let Ok(below) = written.strip_prefix("~").or_else(|_| written.strip_prefix("$HOME")) {
        return Some(Mention { path: places.home.join(below), relative: None, range });
    }
    if written.is_absolute() {
        return Some(Mention { path: written, relative: None, range });
    }
    let mut candidates = places.bases.iter().map(|base| base.join(&written));
    let path = match candidates.find(|path| path.exists()) {
        Some(path) => path,
        None => places.bases.first()?.join(&written),
    };
    Some(Mention { path, relative: Some(written), range })
}

/// Whether a relative path that does not exist is shaped like a file's name, and not like a word.
pub(super) fn is_shaped_like_a_file(text: &str) -> bool {
    let extension = Path::new(text).extension().unwrap_or_default().to_string_lossy();
    let has_extension = extension.starts_with(|character: char| character.is_ascii_alphabetic());
    (has_extension || text.contains('/')) && !text.starts_with('-') && !text.contains(':')
}

fn word_starts(line: &str) -> impl Iterator<Item = usize> {
    let separates = |c: char| c.is_whitespace() || QUOTES.contains(&c) || OPENERS.contains(&c);
    let mut follows_separator = true;
    line.char_indices().filter_map(move |(at, character)| {
        let is_start = follows_separator && !separates(character);
        follows_separator = separates(character);
        is_start.then_some(at)
    })
}

fn starting_at(line: &str, start: usize, places: &Places<'_>) -> Option<Mention> {
    let (before, rest) = line.split_at(start);
    let is_quoted = ends_with_opening_quote(before);
    let mut anchors = ["/", "~/", "$HOME/", "./", "../"].iter().chain(SCHEMES);
    let mention = if anchors.any(|anchor| rest.starts_with(anchor)) {
        anchored(rest, is_quoted, places)?
    } else {
        bare(before, rest, is_quoted, places)?
    };
    Some(Mention { range: start..start + mention.range.end, ..mention })
}

fn ends_with_opening_quote(text: &str) -> bool {
    let Some(before) = text.strip_suffix(QUOTES) else { return false };
    let last = before.trim_end_matches('\\').chars().next_back();
    last.is_none_or(|last| last.is_whitespace() || last == ':' || OPENERS.contains(&last))
}

/// Picks the end that leaves the most of the path existing. Among equals, an end that the text
/// marks, with a quote or with `: `, beats the first space.
fn anchored(rest: &str, is_quoted: bool, places: &Places<'_>) -> Option<Mention> {
    let mut best: Option<((usize, bool), Mention)> = None;
    for end in possible_ends(rest) {
        let (text, after) = rest.split_at(end);
        let is_marked = if is_quoted { after.starts_with(QUOTES) } else { after.starts_with(": ") };
        let Some(mention) = whole(text, places) else { continue };
        let rank = (existing_length(&mention.path), is_marked);
        if best.as_ref().is_none_or(|(best_rank, _)| rank > *best_rank) {
            best = Some((rank, mention));
        }
    }
    best.map(|(_, mention)| mention)
}

/// Takes a word for a relative path if it is shaped like a file, or stands where errors put one.
fn bare(before: &str, rest: &str, is_quoted: bool, places: &Places<'_>) -> Option<Mention> {
    let end = if is_quoted { rest.find(QUOTES)? } else { possible_ends(rest).next()? };
    let (text, after) = rest.split_at(end);
    if text.contains(" /") || text.contains(": ") || after.starts_with("://") {
        return None;
    }
    let lead = before.trim_end_matches(QUOTES).trim_end();
    let is_announced = is_quoted && BEFORE_PATH.iter().any(|words| lead.ends_with(words));
    if is_announced || is_shaped_like_a_file(text) {
        return whole(text, places);
    }
    if !is_quoted && !after.starts_with(": ") {
        return None;
    }
    whole(text, places).filter(|mention| mention.path.exists())
}

fn possible_ends(text: &str) -> impl Iterator<Item = usize> {
    let closes = |c: char| c.is_whitespace() || QUOTES.contains(&c) || CLOSERS.contains(&c);
    let ends = text.match_indices(closes).map(|(at, _)| at).chain([text.len()]);
    let without_full_stop = move |end: usize| match text[..end].strip_suffix('.') {
        Some(sentence) if !sentence.is_empty() && !sentence.ends_with(['.', '/']) => end - 1,
        _ => end,
    };
    ends.map(without_full_stop).take(MAX_ENDS)
}

/// The length in bytes of the part of a path that exists.
fn existing_length(path: &Path) -> usize {
    let mut existing = PathBuf::new();
    for component in path.components() {
        let longer = existing.join(component);
        if longer.symlink_metadata().is_err() {
            break;
        }
        existing = longer;
    }
    existing.as_os_str().len()
}
