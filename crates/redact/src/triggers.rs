//! The search for triggers, which hands each to the built-in rule that examines the text around it.

use std::iter::Peekable;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use memchr::memmem;

use crate::span::Span;
use crate::tokens::{self, TokenFormat};
use crate::{assignment, credentials, names, private_key};

/// With more patterns than this, `aho_corasick` gives up its vectorised search.
const MAX_TRIGGERS_PER_SEARCH: usize = 64;

/// A function that is given a text and the place of a trigger, and returns the secret there.
type FindSecret = fn(&str, Range<usize>) -> Option<Span>;

/// Every trigger but the prefixes of [`tokens::FORMATS`], with the function that examines it.
const OTHER_TRIGGERS: &[(&[&str], FindSecret)] = &[
    (&[private_key::PEM_TITLE], private_key::pem_block),
    (&[private_key::PUTTY_TITLE], private_key::putty_key),
    (&["://"], credentials::in_url),
    (&[tokens::JWT_PREFIX], tokens::json_web_token),
    (&["earer "], credentials::after_bearer),
    (&["Basic ", "basic ", ": Token "], credentials::after_other_scheme),
    (names::TRIGGERS, assignment::value_after_name),
];

static SEARCHES: LazyLock<Vec<Search>> = LazyLock::new(build_searches);

/// Finds the JSON escapes that could spell part of a trigger.
static ESCAPES: LazyLock<[memmem::Finder<'_>; 2]> =
    LazyLock::new(|| ["\\u00", "\\/"].map(memmem::Finder::new));

/// How the text around one trigger is examined.
#[derive(Clone, Copy)]
enum Matcher {
    Token(&'static TokenFormat),
    Other(FindSecret),
}

/// One vectorised search, for some of the triggers.
struct Search {
    automaton: AhoCorasick,
    /// The matcher of each of the automaton's patterns.
    matchers: Vec<Matcher>,
}

/// A trigger that was found in a text.
struct Hit {
    trigger: Range<usize>,
    matcher: Matcher,
}

/// Whether a string in this JSON text could have a trigger once it is decoded.
pub(crate) fn may_have_trigger(json: &str) -> bool {
    SEARCHES.iter().any(|search| search.hits(json).next().is_some())
        || ESCAPES.iter().any(|escape| escape.find(json.as_bytes()).is_some())
}

/// Finds the secrets that the built-in rules recognise. The spans may overlap.
pub(crate) fn find_secrets(text: &str) -> Vec<Span> {
    let mut hits: Vec<_> = SEARCHES.iter().map(|search| search.hits(text).peekable()).collect();
    let mut secrets: Vec<Span> = Vec::new();
    while let Some(Hit { trigger, matcher }) = take_earliest(&mut hits) {
        let is_inside_secret =
            secrets.last().is_some_and(|previous| previous.range.contains(&trigger.start));
        if is_inside_secret {
            continue;
        }
        let found = match matcher {
            Matcher::Token(format) => format.token_at(text, trigger),
            Matcher::Other(find_secret) => find_secret(text, trigger),
        };
        if let Some(secret) = found {
            secrets.push(secret);
        }
    }
    secrets
}

/// Takes the hit that comes first in the text, from the remaining hits of every search.
fn take_earliest(searches: &mut [Peekable<impl Iterator<Item = Hit>>]) -> Option<Hit> {
    let (_, earliest) = searches
        .iter_mut()
        .filter_map(|hits| Some((hits.peek()?.trigger.start, hits)))
        .min_by_key(|(start, _)| *start)?;
    earliest.next()
}

/// Divides the triggers evenly among as few searches as can hold them.
fn build_searches() -> Vec<Search> {
    let mut all = Vec::new();
    for format in tokens::FORMATS {
        all.extend(format.prefixes.iter().map(|prefix| (*prefix, Matcher::Token(format))));
    }
    for (triggers, find_secret) in OTHER_TRIGGERS {
        all.extend(triggers.iter().map(|trigger| (*trigger, Matcher::Other(*find_secret))));
    }
    let search_count = all.len().div_ceil(MAX_TRIGGERS_PER_SEARCH);
    all.chunks(all.len().div_ceil(search_count)).filter_map(Search::new).collect()
}

impl Search {
    /// Returns `None` only if the automaton would have more than two billion states.
    fn new(triggers: &[(&str, Matcher)]) -> Option<Self> {
        let (patterns, matchers): (Vec<&str>, _) = triggers.iter().copied().unzip();
        // This kind is the quickest to build. A search spends its time in the vectorised
        // prefilter, which every kind has.
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(patterns)
            .ok()?;
        Some(Self { automaton, matchers })
    }

    fn hits(&self, text: &str) -> impl Iterator<Item = Hit> {
        let matches = self.automaton.find_iter(text);
        matches.map(|found| Hit { trigger: found.range(), matcher: self.matchers[found.pattern()] })
    }
}
