//! Where a word starts and ends in the text around a trigger.

/// Bounds every look around a trigger, which keeps the work linear in the length of the text.
pub(crate) const MAX_SECRET_BYTES: usize = 16 * 1024;
/// Bounds the look back for the `[` of a terminal's colour code.
const MAX_COLOUR_CODE_BYTES: usize = 16;
const MAX_BLANKS: usize = 80;
const MAX_MARGIN_BYTES: usize = 160;

/// The characters of base64, besides letters and digits.
pub(crate) const BASE64_SYMBOLS: &[u8] = b"+/=";

/// Finds the end of the run of letters, digits and `symbols` that starts at `from`.
pub(crate) fn run_end(text: &str, from: usize, symbols: &[u8]) -> usize {
    let rest = text.as_bytes().iter().skip(from).take(MAX_SECRET_BYTES);
    from + rest.take_while(|c| is_in_run(**c, symbols)).count()
}

fn is_in_run(byte: u8, symbols: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || symbols.contains(&byte)
}

/// Whether the text at `at` continues a longer word, or a run of base64.
pub(crate) fn is_inside_word(text: &str, at: usize) -> bool {
    let before = &text.as_bytes()[..at];
    if ends_in_escape(before) || ends_in_colour_code(before) {
        return false;
    }
    match before {
        // A `+` or `-` joins two words, but one that follows no word starts a line of a diff.
        [.., previous, b'+' | b'-'] => previous.is_ascii_alphanumeric(),
        [.., last] => last.is_ascii_alphanumeric(),
        [] => false,
    }
}

/// Whether the text ends in an escape such as `\n` or `%20`, whose last letter is part of no word.
fn ends_in_escape(text: &[u8]) -> bool {
    matches!(text, [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _])
}

/// Whether the text ends like `[1;32m`.
fn ends_in_colour_code(text: &[u8]) -> bool {
    let [before @ .., b'm'] = text else { return false };
    let mut backwards = before.iter().rev().take(MAX_COLOUR_CODE_BYTES);
    backwards.find(|c| !c.is_ascii_digit() && **c != b';') == Some(&b'[')
}

/// Finds the start of the run of letters, digits and `symbols` that ends at `to`.
pub(crate) fn run_start(text: &str, to: usize, symbols: &[u8], max_bytes: usize) -> usize {
    let before = text.as_bytes()[..to].iter().rev().take(max_bytes);
    let start = to - before.take_while(|c| is_in_run(**c, symbols)).count();
    let starts_in_escape =
        start < to && matches!(text.as_bytes()[..=start], [.., b'\\', b'n' | b'r' | b't']);
    if starts_in_escape { start + 1 } else { start }
}

/// The text before `at`, but at most `max_bytes` of it.
pub(crate) fn text_before(text: &str, at: usize, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(max_bytes))..at]
}

/// The text on the same line before `at`, but at most `max_bytes` of it.
pub(crate) fn line_before(text: &str, at: usize, max_bytes: usize) -> &str {
    let before = text_before(text, at, max_bytes);
    memchr::memrchr(b'\n', before.as_bytes()).map_or(before, |end| &before[end + 1..])
}

/// The text from `at` on, but at most `max_bytes` of it.
pub(crate) fn window(text: &str, at: usize, max_bytes: usize) -> &str {
    &text[at..text.floor_char_boundary(at + max_bytes)]
}

/// Skips the blanks at the start of a text, but not a run of them that no layout has.
pub(crate) fn skip_blanks(text: &str) -> &str {
    let blanks = text.bytes().take(MAX_BLANKS).take_while(|c| matches!(c, b' ' | b'\t')).count();
    &text[blanks..]
}

/// Whether nothing but a comment is left on the line. An escaped line end counts too.
pub(crate) fn is_at_line_end(rest: &str) -> bool {
    let rest = skip_blanks(rest);
    matches!(
        rest.as_bytes(),
        [] | [b'\n' | b'\r' | b'#', ..] | [b'\\', b'n' | b'r', ..] | [b';', b' ', ..]
    )
}

/// Splits `getAPIKey_v2` into `get`, `API`, `Key`, `v` and `2`. Other characters only separate.
pub(crate) fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let (word, after) = rest.split_at(first_word_length(rest.as_bytes()));
        rest = after;
        (!word.is_empty()).then_some(word)
    })
}

fn first_word_length(text: &[u8]) -> usize {
    let count = |from: usize, is_wanted: fn(&u8) -> bool| {
        text[from..].iter().take_while(|c| is_wanted(c)).count()
    };
    let capitals = count(0, u8::is_ascii_uppercase);
    let small = count(capitals, u8::is_ascii_lowercase);
    match (capitals, small) {
        (0, 0) => count(0, u8::is_ascii_digit),
        // The last capital starts the next word.
        (2.., 1..) => capitals - 1,
        _ => capitals + small,
    }
}

/// Whether the table has this word, in any capitals.
pub(crate) fn is_in(table: &[&str], word: &str) -> bool {
    table.iter().any(|entry| entry.eq_ignore_ascii_case(word))
}

pub(crate) fn starts_with_any_case(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start))
}

pub(crate) fn ends_with_any_case(text: &str, end: &str) -> bool {
    let found = text.len().checked_sub(end.len()).and_then(|at| text.get(at..));
    found.is_some_and(|found| found.eq_ignore_ascii_case(end))
}

/// Whether the text holds one of the table's entries, which must have no capital, in any capitals.
pub(crate) fn holds_any(text: &str, table: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    table.iter().any(|entry| text.contains(entry))
}

/// Returns the rest of the line from `at`, and where the next line's text starts. That is after its
/// indentation, a list's dash, and the margin that a diff, a search or line numbers add.
pub(crate) fn next_line(text: &str, at: usize) -> Option<(&str, usize)> {
    let nearby = window(text, at, MAX_MARGIN_BYTES);
    let (rest_of_line, mut line) = nearby.split_once('\n').or(nearby.split_once("\\n"))?;
    while let Some((word, after)) = line.split_once([' ', '\t']) {
        let is_numbered = word.trim_end_matches([':', '-', '|', '→']).ends_with(char::is_numeric);
        let is_margin =
            !word.contains(char::is_alphabetic) || is_numbered && word.ends_with([':', '-']);
        if !is_margin || word.contains(['\n', '"', '\'']) {
            break;
        }
        line = after;
    }
    Some((rest_of_line, at + nearby.len() - line.len()))
}

/// As `str::starts_with`, but much quicker over a table, whose entries mostly differ at once.
pub(crate) fn starts_with(text: &str, start: &str) -> bool {
    text.as_bytes().first() == start.as_bytes().first() && text.starts_with(start)
}

/// Where `part` starts. It must be a slice of `text`.
pub(crate) fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}
