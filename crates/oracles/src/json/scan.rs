//! Follows the grammar of JSON through a text, without recursion and without keeping any value.

use std::cmp::Ordering;

use super::tokens::{self, Container, Findings, Token, Tokens};
use crate::answer::{NoAnswer, Result};

const MAX_DEPTH: usize = 10_000_000;
/// The most keys that the open objects may have together, where keys are compared.
const MAX_OPEN_KEYS: usize = 16_000_000;

pub(super) struct Scan {
    pub(super) ending: Ending,
    /// How many values were begun outside any array or object. JSON Lines has several.
    pub(super) top_level_values: usize,
    pub(super) starts_with_array: bool,
    pub(super) depth: usize,
    /// This is false unless the keys were compared.
    pub(super) has_duplicate_keys: bool,
    pub(super) findings: Findings,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Complete,
    Truncated,
    SyntaxError,
}

/// Whether to look for duplicate keys, which costs time and memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keys {
    Compare,
    Skip,
}

/// What the grammar allows next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    TopLevelValue,
    /// An array's element, an object's key, or the end of either.
    Item {
        is_after_comma: bool,
    },
    Colon,
    MemberValue,
    CommaOrClose,
}

/// Why a scan cannot go on.
enum Stop {
    Truncated,
    SyntaxError,
    LimitExceeded,
}

struct Scanner<'a> {
    tokens: Tokens<'a>,
    expect: Expect,
    open: Vec<Container>,
    /// The keys of the open objects, if keys are compared.
    keys: Option<OpenKeys<'a>>,
    top_level_values: usize,
    starts_with_array: bool,
    depth: usize,
}

/// Scans a text. One in which no value even begins is another format.
pub(super) fn scan(text: &str, keys: Keys) -> Result<Scan> {
    if text.trim_start().is_empty() {
        return Err(NoAnswer::Empty);
    }
    let mut scanner = Scanner {
        tokens: Tokens::new(text),
        expect: Expect::TopLevelValue,
        open: Vec::new(),
        keys: (keys == Keys::Compare).then(OpenKeys::default),
        top_level_values: 0,
        starts_with_array: false,
        depth: 0,
    };
    let ending = match scanner.read_all() {
        Ok(()) if scanner.open.is_empty() => Ending::Complete,
        Ok(()) | Err(Stop::Truncated) => Ending::Truncated,
        Err(Stop::SyntaxError) => Ending::SyntaxError,
        Err(Stop::LimitExceeded) => return Err(NoAnswer::LimitExceeded),
    };
    // Many a text starts with a number or a quotation.
    let is_other_text = ending == Ending::SyntaxError && scanner.depth == 0;
    if scanner.top_level_values == 0 || is_other_text {
        return Err(NoAnswer::OtherFormat);
    }
    Ok(Scan {
        ending,
        top_level_values: scanner.top_level_values,
        starts_with_array: scanner.starts_with_array,
        depth: scanner.depth,
        has_duplicate_keys: scanner.keys.is_some_and(|keys| keys.has_duplicate),
        findings: scanner.tokens.findings,
    })
}

impl<'a> Scanner<'a> {
    fn read_all(&mut self) -> Result<(), Stop> {
        while let Some(token) = self.tokens.next() {
            let is_in_object = self.open.last() == Some(&Container::Object);
            match (self.expect, token) {
                (_, Token::UnclosedComment) => return Err(Stop::Truncated),
                (Expect::TopLevelValue, _) => self.top_level_value(token)?,
                (Expect::Item { is_after_comma }, Token::Close(container)) => {
                    self.tokens.findings.trailing_comma |= is_after_comma;
                    self.close(container)?;
                }
                (Expect::Item { .. }, _) if is_in_object => self.key(token)?,
                (Expect::Item { .. } | Expect::MemberValue, _) => self.value(token)?,
                (Expect::Colon, Token::Colon) => self.expect = Expect::MemberValue,
                (Expect::CommaOrClose, Token::Comma) => {
                    self.expect = Expect::Item { is_after_comma: true };
                }
                (Expect::CommaOrClose, Token::Close(container)) => self.close(container)?,
                (Expect::Colon | Expect::CommaOrClose, _) => return Err(Stop::SyntaxError),
            }
        }
        Ok(())
    }

    fn top_level_value(&mut self, token: Token<'a>) -> Result<(), Stop> {
        if self.top_level_values == 0 {
            self.starts_with_array = matches!(token, Token::Open(Container::Array));
        } else if !self.tokens.is_on_new_line && !matches!(token, Token::Open(_)) {
            return Err(Stop::SyntaxError);
        }
        self.top_level_values += 1;
        self.value(token)
    }

    fn key(&mut self, token: Token<'a>) -> Result<(), Stop> {
        match (token, &mut self.keys) {
            (Token::String(key), Some(keys)) => keys.add(key)?,
            (Token::String(_), None) => {}
            (Token::Word(_), _) => self.tokens.findings.other_nonstandard_syntax = true,
            (Token::UnclosedString, _) => return Err(Stop::Truncated),
            _ => return Err(Stop::SyntaxError),
        }
        self.expect = Expect::Colon;
        Ok(())
    }

    fn value(&mut self, token: Token<'a>) -> Result<(), Stop> {
        match token {
            Token::Open(container) => return self.open(container),
            Token::String(_) => {}
            Token::Word(word) => self.word(word)?,
            Token::UnclosedString => return Err(Stop::Truncated),
            _ => return Err(Stop::SyntaxError),
        }
        self.end_value();
        Ok(())
    }

    fn word(&mut self, word: &str) -> Result<(), Stop> {
        let may_be_cut = self.tokens.is_at_end() && tokens::is_start_of_value(word);
        // A last `1.` is the start of a standard number, though lenient parsers take it whole.
        if may_be_cut && word.ends_with('.') {
            return Err(Stop::Truncated);
        }
        if self.tokens.check_value(word) {
            return Ok(());
        }
        Err(if may_be_cut { Stop::Truncated } else { Stop::SyntaxError })
    }

    fn open(&mut self, container: Container) -> Result<(), Stop> {
        if self.open.len() == MAX_DEPTH {
            return Err(Stop::LimitExceeded);
        }
        self.open.push(container);
        self.depth = self.depth.max(self.open.len());
        if let (Container::Object, Some(keys)) = (container, &mut self.keys) {
            keys.open_object();
        }
        self.expect = Expect::Item { is_after_comma: false };
        Ok(())
    }

    fn close(&mut self, container: Container) -> Result<(), Stop> {
        if self.open.pop() != Some(container) {
            return Err(Stop::SyntaxError);
        }
        if let (Container::Object, Some(keys)) = (container, &mut self.keys) {
            keys.close_object();
        }
        self.end_value();
        Ok(())
    }

    fn end_value(&mut self) {
        self.expect =
            if self.open.is_empty() { Expect::TopLevelValue } else { Expect::CommaOrClose };
    }
}

/// The keys of all open objects in one list, which takes far less memory than a set for each.
#[derive(Default)]
struct OpenKeys<'a> {
    keys: Vec<&'a str>,
    /// Where each object's keys start in `keys`.
    starts: Vec<usize>,
    has_duplicate: bool,
}

impl<'a> OpenKeys<'a> {
    fn open_object(&mut self) {
        self.starts.push(self.keys.len());
    }

    fn add(&mut self, key: &'a str) -> Result<(), Stop> {
        if self.keys.len() == MAX_OPEN_KEYS {
            return Err(Stop::LimitExceeded);
        }
        self.keys.push(key);
        Ok(())
    }

    fn close_object(&mut self) {
        let start = self.starts.pop().unwrap_or_default();
        let keys = self.keys.get_mut(start..).unwrap_or_default();
        let has_escapes = keys.iter().any(|key| key.contains('\\'));
        let compare = |left: &&str, right: &&str| -> Ordering {
            if has_escapes {
                tokens::code_units(left).cmp(tokens::code_units(right))
            } else {
                left.cmp(right)
            }
        };
        keys.sort_unstable_by(compare);
        self.has_duplicate |= !keys.is_sorted_by(|left, right| compare(left, right).is_lt());
        self.keys.truncate(start);
    }
}
