//! What a name in an extension's output says about its value.

use std::ops::Range;

use crate::rules::handed_back::{LOGIN_QUALIFIERS, PURPOSES};
use crate::rules::names::{
    GLUED_SUFFIXES, HARMLESS_QUALIFIERS, HARMLESS_SUFFIXES, JOINABLE, KEY_NAMES, KEY_QUALIFIERS,
    KEYS, MAYBE_KEYS, MAYBE_PASSWORDS, NEUTRAL_SUFFIXES, ORDINARY_WORDS, PAGING_QUALIFIERS,
    PASSWORD_NAMES, PASSWORD_QUALIFIERS, PASSWORDS, PUBLIC_QUALIFIERS, SECRETS,
    SHORT_WORD_TRIGGERS, SIGNING_QUALIFIERS, TOKENS,
};
use crate::words::{
    self, ends_with_any_case, is_in, run_end, run_start, starts_with_any_case, window,
};

/// What a name may hold besides letters and digits.
pub(crate) const NAME_SYMBOLS: &[u8] = b"_-.";
pub(crate) const MAX_NAME_BYTES: usize = 96;

const SECRET_WORDS: [&[&str]; 6] = [PASSWORDS, MAYBE_PASSWORDS, SECRETS, TOKENS, KEYS, MAYBE_KEYS];

/// The kinds of secret that a name can announce. Each asks more of the value than the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SecretKind {
    /// A variable or a flag sets a password, so the value is no label and no field's name.
    SetPassword,
    /// A person chose the value, so it can look like any word.
    Password,
    /// The name may mean something else, so the value must look like a password.
    MaybePassword,
    /// A person may have made the value up from words.
    SigningKey,
    /// A program generated the value, so it is not made of words.
    Key,
    /// The name may mean something else, so the value must be long and random.
    MaybeKey,
}

impl SecretKind {
    /// The kind to assume where the name is less sure to be about the value.
    pub(crate) fn doubted(self) -> Self {
        match self {
            Self::SetPassword | Self::Password | Self::MaybePassword => Self::MaybePassword,
            Self::SigningKey | Self::Key | Self::MaybeKey => Self::MaybeKey,
        }
    }
}

/// The texts by which the search finds every secret word.
pub(crate) fn triggers() -> Vec<&'static str> {
    let mut triggers = SECRET_WORDS.concat();
    triggers.retain(|word| word.len() > 2);
    triggers.extend(SHORT_WORD_TRIGGERS);
    triggers.extend(KEY_NAMES);
    triggers.extend(PASSWORD_NAMES);
    triggers
}

/// A name's words, around its last secret word.
struct Parts<'a> {
    before: Vec<&'a str>,
    secret_word: &'a str,
    after: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(name: &'a str) -> Option<Self> {
        let mut before: Vec<_> = words::split(name).collect();
        let mut after = Vec::new();
        while let Some(word) = before.pop() {
            if is_secret_word(word) {
                return Some(Self { before, secret_word: word, after });
            }
            if let Some(ending) = JOINABLE.iter().find(|ending| ends_with_any_case(word, ending))
                && !is_in(ORDINARY_WORDS, word)
            {
                let (qualifier, secret_word) = word.split_at(word.len() - ending.len());
                before.push(qualifier);
                return Some(Self { before, secret_word, after });
            }
            let suffix = GLUED_SUFFIXES.iter().find(|suffix| ends_with_any_case(word, suffix));
            let (stem, last) = word.split_at(suffix.map_or(0, |suffix| word.len() - suffix.len()));
            before.extend((!stem.is_empty()).then_some(stem));
            after.push(last);
        }
        None
    }

    fn follows(&self, table: &[&str]) -> bool {
        self.before.last().is_some_and(|word| is_in(table, word))
    }

    fn has_purpose(&self) -> bool {
        let mut others = self.before.iter().rev().take(2).chain(&self.after);
        is_in(TOKENS, self.secret_word)
            && !self.follows(LOGIN_QUALIFIERS)
            && others.any(|word| is_purpose(word))
    }

    fn is_public(&self) -> bool {
        self.before.iter().any(|word| is_in(PUBLIC_QUALIFIERS, word)) && !self.follows(SECRETS)
    }

    fn kind(&self, is_variable: bool) -> Option<SecretKind> {
        let is = |table| is_in(table, self.secret_word);
        if is(PASSWORDS) {
            return Some(SecretKind::Password);
        }
        if is(MAYBE_PASSWORDS) {
            let is_sure =
                self.follows(PASSWORD_QUALIFIERS) || is_variable && !self.before.is_empty();
            return Some(if is_sure { SecretKind::Password } else { SecretKind::MaybePassword });
        }
        if is(SECRETS) {
            let signs = is_variable || self.follows(SIGNING_QUALIFIERS);
            return Some(if signs { SecretKind::SigningKey } else { SecretKind::Key });
        }
        if is(KEYS) && self.follows(PAGING_QUALIFIERS) && !is_variable {
            return None;
        }
        if self.is_public() || self.has_purpose() && !is_variable {
            return None;
        }
        if is(TOKENS) || is(KEYS) && self.follows(KEY_QUALIFIERS) {
            return Some(SecretKind::Key);
        }
        if is(KEYS) && self.follows(SIGNING_QUALIFIERS) {
            return Some(SecretKind::SigningKey);
        }
        // `key` by itself is the key of a map, or of a test vector.
        let is_bare_key = is(KEYS) && self.before.is_empty() && !is_variable;
        (!is_bare_key).then_some(SecretKind::MaybeKey)
    }
}

/// Returns `None` if a value of this name is no secret.
pub(crate) fn kind_of_secret(name: &str) -> Option<SecretKind> {
    if PASSWORD_NAMES.iter().any(|known| ends_with_any_case(name, known)) {
        return Some(SecretKind::Password);
    }
    if is_key_name(name) {
        return Some(SecretKind::MaybeKey);
    }
    let parts = Parts::of(name)?;
    if parts.follows(HARMLESS_QUALIFIERS)
        || parts.after.iter().any(|word| is_in(HARMLESS_SUFFIXES, word))
    {
        return None;
    }
    let kind = parts.kind(is_variable(name))?;
    let is_neutral = |word: &&str| is_in(NEUTRAL_SUFFIXES, word) || word.parse::<u32>().is_ok();
    Some(if parts.after.iter().all(is_neutral) { kind } else { kind.doubted() })
}

fn is_key_name(name: &str) -> bool {
    let is_known = |known: &&str| {
        name.ends_with(known) || is_variable(name) && ends_with_any_case(name, known)
    };
    KEY_NAMES.iter().any(is_known)
}

/// Whether the name is that of something to hand back, such as `nextCursor` or `confirm_token`.
pub(crate) fn is_handed_back(name: &str) -> bool {
    if is_variable(name) {
        return false;
    }
    match Parts::of(name) {
        Some(parts) => parts.has_purpose(),
        None => words::split(name).last().is_some_and(|word| {
            ["cursor", "continuation", "confirmation"]
                .iter()
                .any(|end| ends_with_any_case(word, end))
        }),
    }
}

/// Whether the name is written as an environment variable's is.
pub(crate) fn is_variable(name: &str) -> bool {
    let last_part = name.rsplit('.').next().unwrap_or(name);
    !last_part.contains(|c: char| c.is_ascii_lowercase())
}

/// Whether a secret word is one of the text's words, as in `new_password`.
pub(crate) fn has_secret_word(text: &str) -> bool {
    Parts::of(text).is_some()
}

fn is_secret_word(word: &str) -> bool {
    SECRET_WORDS.iter().any(|table| is_in(table, word))
}

fn is_purpose(word: &str) -> bool {
    // `pagerduty` and `planetscale` only start as a purpose does.
    const MAX_ENDING_BYTES: usize = 5;
    PURPOSES.iter().any(|purpose| {
        starts_with_any_case(word, purpose)
            && word.len() - purpose.len() <= MAX_ENDING_BYTES.min(purpose.len() - 1)
    })
}

/// Finds the name that has the byte at `at`.
pub(crate) fn name_around(text: &str, at: usize) -> Option<Range<usize>> {
    let end = at + run_end(window(text, at, MAX_NAME_BYTES), 0, NAME_SYMBOLS);
    let start = run_start(text, at, NAME_SYMBOLS, MAX_NAME_BYTES);
    (end - start < MAX_NAME_BYTES).then_some(start..end)
}
