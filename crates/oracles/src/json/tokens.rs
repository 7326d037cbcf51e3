//! Splits JSON into tokens. It accepts what lenient parsers accept, and notes each such thing.
//!
//! The parsers at hand stop at a depth, at a lone surrogate or at the first liberty, and the
//! questions are about just those.

use std::ops::RangeInclusive;

use crate::decode::BYTE_ORDER_MARK;

/// Up to this size, a double holds every integer exactly.
const MAX_SAFE_INTEGER: u64 = 1 << 53;
const HIGH_SURROGATES: RangeInclusive<u16> = 0xD800..=0xDBFF;
const LOW_SURROGATES: RangeInclusive<u16> = 0xDC00..=0xDFFF;
/// The length of an escape such as `\u00e9`.
const UNIT_ESCAPE_LENGTH: usize = 6;

const STANDARD_WORDS: [&str; 3] = ["true", "false", "null"];
/// What Python, JavaScript and PHP print in place of the standard words.
const FOREIGN_WORDS: [&str; 7] = ["True", "False", "None", "undefined", "TRUE", "FALSE", "NULL"];
const NON_FINITE_WORDS: [&str; 3] = ["nan", "inf", "infinity"];

#[derive(Default)]
pub(super) struct Findings {
    pub(super) comment: bool,
    pub(super) trailing_comma: bool,
    pub(super) nan_or_infinity: bool,
    pub(super) other_nonstandard_syntax: bool,
    pub(super) lone_surrogate: bool,
    pub(super) unsafe_number: bool,
}

impl Findings {
    pub(super) fn has_nonstandard_syntax(&self) -> bool {
        self.comment || self.trailing_comma || self.nan_or_infinity || self.other_nonstandard_syntax
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Array,
    Object,
}

#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    Open(Container),
    Close(Container),
    Comma,
    Colon,
    /// A string with its quotes and escapes.
    String(&'a str),
    /// A string that the text ends in.
    UnclosedString,
    /// A comment that the text ends in.
    UnclosedComment,
    /// A number, a literal or an unquoted key, which is not yet checked.
    Word(&'a str),
    Invalid,
}

pub(super) struct Tokens<'a> {
    rest: &'a str,
    /// Whether a line ended between the last two tokens.
    pub(super) is_on_new_line: bool,
    pub(super) findings: Findings,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        // Programs often add a line end to a text that was cut inside a string or a word.
        let rest = text.trim_end_matches([' ', '\t', '\r', '\n']);
        Self { rest, is_on_new_line: false, findings: Findings::default() }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn next(&mut self) -> Option<Token<'a>> {
        self.is_on_new_line = false;
        loop {
            let character = self.rest.chars().next()?;
            let punctuation = match character {
                '[' => Some(Token::Open(Container::Array)),
                '{' => Some(Token::Open(Container::Object)),
                ']' => Some(Token::Close(Container::Array)),
                '}' => Some(Token::Close(Container::Object)),
                ',' => Some(Token::Comma),
                ':' => Some(Token::Colon),
                '"' => return Some(self.string(b'"')),
                '\'' => return Some(self.string(b'\'')),
                '/' | '#' => match self.skip_comment() {
                    Ok(()) => continue,
                    Err(token) => return Some(token),
                },
                ' ' | '\t' => None,
                '\n' | '\r' => {
                    self.is_on_new_line = true;
                    None
                }
                _ if character.is_whitespace() || character == BYTE_ORDER_MARK => {
                    self.findings.other_nonstandard_syntax = true;
                    None
                }
                _ => return Some(self.word()),
            };
            self.take(character.len_utf8());
            if punctuation.is_some() {
                return punctuation;
            }
        }
    }

    /// Takes this many bytes, or all that are left.
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    /// If there is no whole comment, returns the token that stands in its place.
    fn skip_comment(&mut self) -> Result<(), Token<'a>> {
        let length = if let Some(body) = self.rest.strip_prefix("/*") {
            body.find("*/").map(|end| end + "/**/".len())
        } else if self.rest.starts_with("//") || self.rest.starts_with('#') {
            Some(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()))
        } else if self.rest == "/" {
            None
        } else {
            return Err(Token::Invalid);
        };
        self.findings.comment = true;
        self.take(length.unwrap_or(self.rest.len()));
        length.map(drop).ok_or(Token::UnclosedComment)
    }

    fn word(&mut self) -> Token<'a> {
        let is_in_word = |character: char| {
            character.is_alphanumeric() || matches!(character, '_' | '$' | '+' | '-' | '.')
        };
        match self.rest.find(|character| !is_in_word(character)).unwrap_or(self.rest.len()) {
            0 => Token::Invalid,
            length => Token::Word(self.take(length)),
        }
    }

    fn string(&mut self, quote: u8) -> Token<'a> {
        self.findings.other_nonstandard_syntax |= quote != b'"';
        let bytes = self.rest.as_bytes();
        let mut position = 1;
        while let Some(&byte) = bytes.get(position) {
            if byte == quote {
                return Token::String(self.take(position + 1));
            }
            if byte == b'\\' {
                position += self.check_escape(&bytes[position..]);
            } else {
                self.findings.other_nonstandard_syntax |= byte < b' ';
                position += 1;
            }
        }
        // A string that runs over lines to the end lacks a quote, and was not cut.
        let has_several_lines = self.take(bytes.len()).contains('\n');
        if has_several_lines { Token::Invalid } else { Token::UnclosedString }
    }

    /// Returns the length of the escape that `bytes` start with. A surrogate pair is one escape.
    fn check_escape(&mut self, bytes: &[u8]) -> usize {
        if let Some(unit) = escaped_unit(bytes) {
            let after = bytes.get(UNIT_ESCAPE_LENGTH..).unwrap_or_default();
            if HIGH_SURROGATES.contains(&unit) {
                if escaped_unit(after).is_some_and(|next| LOW_SURROGATES.contains(&next)) {
                    return 2 * UNIT_ESCAPE_LENGTH;
                }
                self.findings.lone_surrogate |= !is_cut_unit_escape(after);
            }
            self.findings.lone_surrogate |= LOW_SURROGATES.contains(&unit);
            return UNIT_ESCAPE_LENGTH;
        }
        let is_standard = bytes.get(1).is_some_and(|letter| escaped_byte(*letter).is_some());
        self.findings.other_nonstandard_syntax |= !is_standard && !is_cut_unit_escape(bytes);
        2
    }

    /// Returns whether the word is a value.
    pub(super) fn check_value(&mut self, word: &str) -> bool {
        if STANDARD_WORDS.contains(&word) {
            return true;
        }
        let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
        if unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            let is_number = self.check_number(unsigned);
            self.findings.other_nonstandard_syntax |= is_number && word.starts_with('+');
            return is_number;
        }
        if NON_FINITE_WORDS.iter().any(|known| unsigned.eq_ignore_ascii_case(known)) {
            self.findings.nan_or_infinity = true;
            return true;
        }
        let is_foreign = FOREIGN_WORDS.contains(&word);
        self.findings.other_nonstandard_syntax |= is_foreign;
        is_foreign
    }

    /// Returns whether the text, which has no sign, is a number.
    fn check_number(&mut self, number: &str) -> bool {
        let hexadecimal = number.strip_prefix("0x").or_else(|| number.strip_prefix("0X"));
        let (digits, radix) = hexadecimal.map_or((number, 10), |digits| (digits, 16));
        if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix)) {
            let size = u64::from_str_radix(digits, radix).unwrap_or(u64::MAX);
            self.findings.unsafe_number |= size > MAX_SAFE_INTEGER;
        } else if let Ok(value) = number.parse::<f64>() {
            self.findings.unsafe_number |= value.is_infinite();
        } else {
            return false;
        }
        let has_odd_start = matches!(number.as_bytes(), [b'.', ..] | [b'0', b'0'..=b'9', ..]);
        let fraction = number.split_once('.').map(|(_, fraction)| fraction.as_bytes());
        let has_bare_point = !matches!(fraction, None | Some([b'0'..=b'9', ..]));
        self.findings.other_nonstandard_syntax |=
            hexadecimal.is_some() || has_odd_start || has_bare_point;
        true
    }
}

/// Returns whether more characters could make a value of the word.
pub(super) fn is_start_of_value(word: &str) -> bool {
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let mut words = STANDARD_WORDS.iter().chain(&FOREIGN_WORDS).chain(&["NaN", "Infinity"]);
    words.any(|known| known.starts_with(unsigned)) || format!("{word}0").parse::<f64>().is_ok()
}

/// Returns the UTF-16 code units of a string in standard JSON, which may be lone surrogates.
pub(super) fn code_units(quoted: &str) -> impl Iterator<Item = u16> {
    let mut units = quoted.encode_utf16();
    std::iter::from_fn(move || {
        let unit = units.next()?;
        if unit != u16::from(b'\\') {
            return Some(unit);
        }
        let mut next_byte = || u8::try_from(units.next()?).ok();
        match next_byte()? {
            b'u' => hexadecimal_unit([next_byte()?, next_byte()?, next_byte()?, next_byte()?]),
            letter => escaped_byte(letter).map(u16::from),
        }
    })
}

fn escaped_byte(letter: u8) -> Option<u8> {
    match letter {
        b'"' | b'\\' | b'/' => Some(letter),
        b'b' => Some(0x08),
        b'f' => Some(0x0C),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        _ => None,
    }
}

fn escaped_unit(bytes: &[u8]) -> Option<u16> {
    hexadecimal_unit(*bytes.strip_prefix(b"\\u")?.first_chunk()?)
}

fn hexadecimal_unit(digits: [u8; 4]) -> Option<u16> {
    let mut unit = 0;
    for digit in digits {
        unit = unit * 16 + char::from(digit).to_digit(16)?;
    }
    u16::try_from(unit).ok()
}

/// Returns whether the last bytes of a text are too few for a `\u` escape, but could start one.
fn is_cut_unit_escape(bytes: &[u8]) -> bool {
    match bytes {
        [] | [b'\\'] => true,
        [b'\\', b'u', digits @ ..] => digits.len() < 4 && digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    }
}
