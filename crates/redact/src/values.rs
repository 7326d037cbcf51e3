//! What a value looks like: random, made of words, or only standing in for a secret.

use crate::rules::values::{
    DESCRIPTIVE_WORDS, HARMLESS_STARTS, NUMBERED_WORDS, REFERENCE_MARKS, RESOURCE_WORDS,
    SAMPLE_EDGES, SAMPLE_MARKS, STOCK_STARTS, WORD_ENDINGS,
};
use crate::words::{self, holds_any, is_in};

const MIN_PHRASE_BYTES: usize = 12;

/// Whether the value refers to a secret that is elsewhere, as `${TOKEN}`, `<token>` and `%s` do.
/// A hash and a public key count too.
pub(crate) fn is_reference(value: &str) -> bool {
    let is_bracketed = value.starts_with(['<', '{', '['])
        || value.contains('{') && value.ends_with('}')
        || value.contains('<') && value.ends_with('>');
    is_bracketed
        || value.starts_with('*') && !has_digit(value)
        || is_shell_variable(value)
        || is_percent_placeholder(value)
        || REFERENCE_MARKS.iter().any(|mark| value.contains(mark))
        || HARMLESS_STARTS.iter().any(|start| value.starts_with(start))
}

/// Whether the value reads as `$NAME`. With both digits and small letters it reads as a password.
fn is_shell_variable(value: &str) -> bool {
    let Some(name) = value.strip_prefix('$') else { return false };
    let is_plain = !has_own_digits(name) && !name.contains(['$', '@', '!', '#']);
    is_plain || !name.contains(char::is_lowercase)
}

/// Whether the value is like `%s`, `%(name)s` or `%NAME%`.
fn is_percent_placeholder(value: &str) -> bool {
    value.starts_with('%') && (value.len() == 2 || value.ends_with(['%', 's']))
}

/// Whether the value is a reference, or a sample such as `YOUR_API_KEY` or `changeme`.
pub(crate) fn is_placeholder(value: &str) -> bool {
    is_reference(value) || is_constant_name(value) || is_sample(value) || is_descriptive(value)
}

fn is_constant_name(value: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    value.contains('_') && value.chars().all(is_in_name) && !looks_random(value)
}

fn is_sample(value: &str) -> bool {
    let is_edge = |word: Option<&str>| word.is_some_and(|word| is_in(SAMPLE_EDGES, word));
    let is_one_character = value.bytes().all(|c| value.as_bytes().first() == Some(&c));
    is_one_character
        || value.starts_with("0000000000000000")
        || words::starts_with_any_case(value, "your")
        || is_edge(words::split(value).next())
        || is_edge(words::split(value).last())
        || holds_any(value, SAMPLE_MARKS)
}

/// Whether the value is only such words as `my-secret`, `mypassword` and `string`.
fn is_descriptive(value: &str) -> bool {
    let is_pair = |word: &str| {
        let mut starts =
            DESCRIPTIVE_WORDS.iter().filter(|start| start.len() > 1 && word.starts_with(**start));
        starts.any(|start| is_in(DESCRIPTIVE_WORDS, &word[start.len()..]))
    };
    words::split(value).all(|word| is_in(DESCRIPTIVE_WORDS, word) || is_pair(word))
}

/// Whether the value was typed by counting, as tests and guides do.
pub(crate) fn is_stock(value: &str) -> bool {
    STOCK_STARTS.iter().any(|start| value.starts_with(start))
}

/// Whether the value is small words that are run together, or three or more with dashes.
pub(crate) fn is_made_up_phrase(value: &str) -> bool {
    value.len() >= MIN_PHRASE_BYTES
        && value.bytes().all(|c| c.is_ascii_lowercase() || c == b'-')
        && value.matches('-').count() != 1
        && !holds_any(value, RESOURCE_WORDS)
        && (value.contains('-') || !WORD_ENDINGS.iter().any(|ending| value.ends_with(ending)))
}

/// Whether the value mixes its characters as a generated key does.
pub(crate) fn looks_random(value: &str) -> bool {
    let has = |is_wanted: fn(&u8) -> bool| value.as_bytes().iter().any(is_wanted);
    let kinds = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
    kinds.into_iter().filter(|kind| has(*kind)).count() > 1 && !is_made_of_words(value)
}

/// Whether most of the value could be read aloud, as `postgres-credentials-v2` can.
pub(crate) fn is_made_of_words(value: &str) -> bool {
    let (mut readable, mut all) = (0, 0);
    for part in value.split(|c: char| !c.is_ascii_alphanumeric()) {
        all += part.len();
        for word in words::split(part) {
            // Random text has many short words too, but seldom between two separators.
            let is_year = word.len() == 4 && word.starts_with("20");
            let is_short_and_alone = word.len() == part.len() && (word.len() < 4 || is_year);
            if is_short_and_alone || is_pronounceable(word) {
                readable += word.len();
            }
        }
    }
    readable * 3 >= all * 2
}

fn is_pronounceable(word: &str) -> bool {
    let is_vowel = |c: char| "aeiouyAEIOUY".contains(c);
    let vowels = word.matches(is_vowel).count();
    let is_hexadecimal = word.bytes().all(|c| c.is_ascii_hexdigit());
    let is_common = word.len() == 3 && is_in(DESCRIPTIVE_WORDS, word);
    is_common
        || word.len() > 3
            && !is_hexadecimal
            && vowels * 5 >= word.len()
            && word.split(is_vowel).all(|consonants| consonants.len() < 5)
}

pub(crate) fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Whether the text has a digit that is not part of a term such as `utf8` or `sha256`.
pub(crate) fn has_own_digits(text: &str) -> bool {
    let mut previous = "";
    let mut words = words::split(text).peekable();
    while let Some(word) = words.next() {
        if has_digit(word) {
            let replaces_letter = previous.len() == 1
                && words.peek().is_some_and(|next| next.starts_with(char::is_lowercase))
                && !text.contains('_');
            if replaces_letter || !is_in(NUMBERED_WORDS, previous) {
                return true;
            }
        }
        previous = word;
    }
    false
}
