//! The search for triggers, which hands each to the built-in rule that examines the text around it.
//!
//! There are hundreds of triggers, and most count in any capitals. A vectorised search holds 64
//! exact ones, so this one looks up each three bytes of the text in a table instead. Its speed does
//! not depend on the number of rules.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;

use crate::rules::commands::{CALLS, COMMANDS, Command, LOGIN_CALLS};
use crate::rules::tokens::{DISCORD_STARTS, FORMATS, INFIXES, TokenFormat};
use crate::rules::{Words, syntax};
use crate::span::Span;
use crate::{assignment, commands, credentials, kubernetes, names, private_key, tokens, web_key};

/// How many bytes at the start of a trigger make its code.
const CODE_BYTES: usize = 3;
/// The low bits of a byte, which are the same for a small letter and its capital.
const BITS_PER_BYTE: usize = 5;
const CODES: usize = 1 << (CODE_BYTES * BITS_PER_BYTE);
/// A prime, so that every byte of a code has a part in the choice of its bucket.
const BUCKETS: usize = 509;
const BLOCK_BYTES: usize = 8;

/// A function that is given a text and the place of a trigger, and returns the secret there.
type FindSecret = fn(&str, Range<usize>) -> Option<Span>;

/// How the text around one trigger is examined.
#[derive(Clone, Copy)]
enum Matcher {
    Token(&'static TokenFormat),
    Infix { before: usize, after: usize },
    Command(&'static Command),
    Call { position: usize },
    One(FindSecret),
    Several(fn(&str, Range<usize>) -> Vec<Span>),
}

/// The triggers that no table of rules supplies.
const OTHER_TRIGGERS: &[(Words, Matcher)] = &[
    (&[private_key::PEM_TITLE], Matcher::One(private_key::pem_block)),
    (&[private_key::PUTTY_TITLE], Matcher::One(private_key::putty_key)),
    (&[tokens::JWT_PREFIX], Matcher::One(tokens::json_web_token)),
    (DISCORD_STARTS, Matcher::One(tokens::discord_token)),
    (&[web_key::TYPE_MEMBER], Matcher::Several(web_key::private_members)),
    (LOGIN_CALLS, Matcher::One(commands::in_login_call)),
    (&["://"], Matcher::One(credentials::in_url)),
    (&["@tcp(", "@unix("], Matcher::One(credentials::in_go_dsn)),
    (&["oracle:thin:"], Matcher::One(credentials::in_oracle_dsn)),
    (syntax::PGPASS_PORTS, Matcher::One(credentials::in_pgpass)),
    (&["Bearer "], Matcher::One(credentials::after_bearer)),
    (syntax::AUTHORIZATION_SCHEMES, Matcher::One(credentials::after_other_scheme)),
    (&["Cookie", " -b"], Matcher::Several(credentials::in_cookies)),
    (
        &["kind: Secret"],
        Matcher::Several(|text, kind| kubernetes::in_secret(text, kind, find_secrets)),
    ),
];

static SEARCH: LazyLock<Search> = LazyLock::new(Search::new);

/// Finds the JSON escapes that could spell part of a trigger.
static ESCAPES: LazyLock<[memmem::Finder<'_>; 2]> =
    LazyLock::new(|| ["\\u00", "\\/"].map(memmem::Finder::new));

struct Trigger {
    text: &'static str,
    matcher: Matcher,
}

struct Search {
    /// For each code, whether a trigger has it.
    is_used: Vec<bool>,
    /// The triggers by their codes, the longest first.
    buckets: Vec<Vec<Trigger>>,
}

/// Whether a string in this JSON text could have a trigger once it is decoded.
pub(crate) fn may_have_trigger(json: &str) -> bool {
    let mut from = 0;
    while let Some((at, bucket)) = SEARCH.next_candidate(json, from) {
        if bucket.iter().any(|trigger| trigger.is_at(json, at)) {
            return true;
        }
        from = at + 1;
    }
    ESCAPES.iter().any(|escape| escape.find(json.as_bytes()).is_some())
}

/// Finds the secrets that the built-in rules recognise. The spans may overlap.
pub(crate) fn find_secrets(text: &str) -> Vec<Span> {
    let mut secrets: Vec<Span> = Vec::new();
    let mut from = 0;
    while let Some((at, bucket)) = SEARCH.next_candidate(text, from) {
        from = at + 1;
        for trigger in bucket.iter().filter(|trigger| trigger.is_at(text, at)) {
            if let Some(last) = secrets.last()
                && last.range.contains(&at)
            {
                from = last.range.end;
                break;
            }
            trigger.examine(text, at, &mut secrets);
        }
    }
    secrets
}

/// Finds the password in a JSON list of arguments, if the string at `program` names a command.
pub(crate) fn password_in_arguments(json: &str, program: Range<usize>) -> Option<Span> {
    let name = &json[program.clone()];
    let code = name.bytes().take(CODE_BYTES).fold(0, with_byte) % CODES;
    SEARCH.buckets[code % BUCKETS].iter().find_map(|trigger| match trigger.matcher {
        Matcher::Command(command) if trigger.text == name => {
            commands::in_command(command, json, program.clone())
        }
        _ => None,
    })
}

impl Trigger {
    fn is_at(&self, text: &str, at: usize) -> bool {
        let Some(found) = text.as_bytes().get(at..at + self.text.len()) else { return false };
        // Most triggers that share a code differ at their end.
        found.iter().zip(self.text.as_bytes()).rev().all(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    fn examine(&self, text: &str, at: usize, secrets: &mut Vec<Span>) {
        let place = at..at + self.text.len();
        let is_exact = || text[at..].starts_with(self.text);
        match self.matcher {
            Matcher::Token(_) | Matcher::Infix { .. } if !is_exact() => {}
            Matcher::Token(format) => secrets.extend(tokens::after_prefix(format, text, place)),
            Matcher::Infix { before, after } => {
                secrets.extend(tokens::around_infix(text, place, before, after));
            }
            Matcher::Command(command) => secrets.extend(commands::in_command(command, text, place)),
            Matcher::Call { position } => secrets.extend(commands::in_call(text, place, position)),
            Matcher::One(find) => secrets.extend(find(text, place)),
            Matcher::Several(find) => secrets.extend(find(text, place)),
        }
    }
}

impl Search {
    fn new() -> Self {
        let mut is_used = vec![false; CODES];
        let mut buckets: Vec<Vec<Trigger>> = (0..BUCKETS).map(|_| Vec::new()).collect();
        let mut triggers = all_triggers();
        triggers.sort_by_key(|trigger| Reverse(trigger.text.len()));
        for trigger in triggers {
            debug_assert!(trigger.text.len() >= CODE_BYTES, "`{}` is too short", trigger.text);
            let code = trigger.text.bytes().take(CODE_BYTES).fold(0, with_byte) % CODES;
            is_used[code] = true;
            let bucket = &mut buckets[code % BUCKETS];
            bucket.reserve_exact(1);
            bucket.push(trigger);
        }
        Self { is_used, buckets }
    }

    /// Finds the next place that has a trigger's code, and the triggers that may start there.
    fn next_candidate(&self, text: &str, from: usize) -> Option<(usize, &[Trigger])> {
        let is_used = &self.is_used[..CODES];
        let (first, rest) = text.as_bytes().get(from..)?.split_at_checked(CODE_BYTES - 1)?;
        let mut recent = first.iter().copied().fold(0, with_byte);
        let mut is_candidate = |byte: &u8| {
            recent = with_byte(recent, *byte);
            is_used[recent % CODES]
        };
        // The compiler unrolls the search of a block, which halves its cost.
        let (blocks, tail) = rest.as_chunks::<BLOCK_BYTES>();
        let in_blocks = blocks.iter().enumerate().find_map(|(index, block)| {
            Some(index * BLOCK_BYTES + block.iter().position(&mut is_candidate)?)
        });
        let offset = match in_blocks {
            Some(offset) => offset,
            None => blocks.len() * BLOCK_BYTES + tail.iter().position(is_candidate)?,
        };
        Some((from + offset, &self.buckets[recent % CODES % BUCKETS]))
    }
}

fn with_byte(code: usize, byte: u8) -> usize {
    (code << BITS_PER_BYTE) | (usize::from(byte) % (1 << BITS_PER_BYTE))
}

fn all_triggers() -> Vec<Trigger> {
    let mut all = Vec::new();
    let mut add = |texts: &[&'static str], matcher| {
        all.extend(texts.iter().map(|text| Trigger { text, matcher }));
    };
    for format in FORMATS {
        add(format.prefixes, Matcher::Token(format));
    }
    for &(infix, before, after) in INFIXES {
        add(&[infix], Matcher::Infix { before, after });
    }
    for command in COMMANDS {
        add(command.programs, Matcher::Command(command));
    }
    for &(call, position) in CALLS {
        add(&[call], Matcher::Call { position });
    }
    for &(texts, matcher) in OTHER_TRIGGERS {
        add(texts, matcher);
    }
    add(&names::triggers(), Matcher::Several(assignment::values_after_name));
    all
}
