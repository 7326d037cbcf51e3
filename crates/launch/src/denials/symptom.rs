//! What a line of an error says went wrong, in the words of the usual runtimes and tools.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Where a line has several, the one that is listed first counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Symptom {
    /// EXDEV.
    CrossDevice,
    /// EROFS.
    ReadOnly,
    /// EACCES or EPERM.
    Refused,
    /// A lookup or a connection failed.
    Network,
    /// ENOENT, or a program that was not found.
    Missing,
    /// A file could not be used, and the line does not say why.
    Unusable,
}

const PHRASES: &[(Symptom, &[&str])] = &[
    (Symptom::CrossDevice, &["exdev", "cross-device link"]),
    (Symptom::ReadOnly, &["erofs", "read-only file system", "readonly database"]),
    (
        Symptom::Refused,
        &[
            "eacces",
            "eperm:",
            " eperm",
            "permission denied",
            "operation not permitted",
            "permissionerror",
            "accessdeniedexception",
            "unauthorizedaccessexception",
            "insufficient permission",
            "net::err_access_denied",
        ],
    ),
    (
        Symptom::Network,
        &[
            "enotfound",
            "eai_again",
            "econnrefused",
            "econnreset",
            "enetunreach",
            "ehostunreach",
            "getaddrinfo",
            "name resolution",
            "name or service not known",
            "nodename nor servname",
            "no address associated",
            "no such host",
            "unknownhost",
            "unknown host",
            "host not found",
            "could not resolve",
            "could not translate host",
            "failed to resolve",
            "failed to lookup",
            "dns error",
            "dial tcp",
            "network is unreachable",
            "network error",
            "fetch failed",
            "failed to fetch",
            "socket hang up",
            "error sending request",
            "connection refused",
            "connection reset",
            "connection error",
            "connection issue",
            "connection failed",
            "connection attempts failed",
            "connectionerror",
            "connecterror",
            "cannot connect",
            "can't connect",
            "could not connect",
            "couldn't connect",
            "failed to connect",
            "unable to connect",
            // Chromium's errors for `file:` addresses start with `net::` too.
            "net::err_address_",
            "net::err_connection_",
            "net::err_dns_",
            "net::err_empty_response",
            "net::err_internet_disconnected",
            "net::err_name_",
            "net::err_network_",
            "net::err_proxy_",
            "net::err_socket_",
            "net::err_ssl_protocol_error",
            "net::err_timed_out",
            "net::err_tunnel_",
        ],
    ),
    (
        Symptom::Missing,
        &[
            "enoent",
            "no such file",
            "nosuchfile",
            "filenotfound",
            "net::err_file_not_found",
            "not found",
            "no files found",
            "does not exist",
            "doesn't exist",
            "cannot find",
            "can't find",
            "could not find",
            "unable to find",
            "not installed",
            "executable",
            "cannot run program",
        ],
    ),
    (
        Symptom::Unusable,
        &[
            "cannot open",
            "can't open",
            "could not open",
            "failed to open",
            "unable to open",
            "cannot read",
            "could not read",
            "failed to read",
            "unable to read",
            "failed to load",
            "cannot access",
            "unable to access",
            "not accessible",
            "not readable",
            "not writable",
            "failed to write",
            "failed to create",
            "not a git repository",
            "invalidgitrepository",
        ],
    ),
];

/// The words of a server that has refused a request for a reason of its own, which no grant cures.
const OWN_REASONS: &[&str] = &[
    "validation",
    "invalid argument",
    "invalid param",
    "invalid input",
    "is required",
    "missing required",
    "unknown tool",
    "outside allowed",
    "outside the allowed",
    "rate limit",
    "syntax error",
];

/// The words of a log line about something that the program carried on without.
const ASIDES: &[&str] = &["warn", "warning", "debug", "info", "ignoring", "ignored", "telemetry"];

/// Words that the kernel's refusals come with, and that a remote service's do not.
const ERRNO_WORDS: &[&str] = &["eacces", "eperm", "erofs", "errno", "os error", "read-only file"];

/// An answer that reports a failure has one of these among its first words.
const OPENING_WORDS: &[&str] =
    &["error", "fail", "fatal", "exception", "cannot", "could not", "unable", "denied", "\u{274c}"];
const OPENING_CHARS: usize = 40;

/// Nearly every failure's text has one of these, and they are few enough for a quick search.
const STEMS: &[&str] = &[
    "error",
    "fail",
    "denied",
    "refused",
    "cannot",
    "can't",
    "could",
    "unable",
    "not ",
    "no such",
    "read-only",
    "eacces",
    "enoent",
    "eperm",
    "enotfound",
    "exdev",
];

/// Only a search for a few exact words is vectorised, so each stem is spelt in the usual three ways.
static STEM_FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let spellings = STEMS.iter().flat_map(|stem| {
        let capitalised = stem[..1].to_uppercase() + &stem[1..];
        [(*stem).to_owned(), capitalised, stem.to_uppercase()]
    });
    let spellings = spellings.chain(["No Such".to_owned()]);
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(spellings).ok()
});

static FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let phrases = all_phrases().map(|(_, phrase)| phrase);
    AhoCorasick::builder().ascii_case_insensitive(true).build(phrases).ok()
});

fn all_phrases() -> impl Iterator<Item = (Symptom, &'static str)> {
    PHRASES.iter().flat_map(|(symptom, phrases)| phrases.iter().map(|phrase| (*symptom, *phrase)))
}

impl Symptom {
    pub(super) fn of(line: &str) -> Option<Self> {
        let found = FINDER.as_ref()?.try_find_overlapping_iter(line).ok()?;
        let phrases = found.filter_map(|found| all_phrases().nth(found.pattern().as_usize()));
        phrases.map(|(symptom, _)| symptom).min()
    }

    /// Whether the kernel said no, which it does only of something that is there to be refused.
    pub(super) fn is_refusal(self) -> bool {
        matches!(self, Self::Refused | Self::ReadOnly)
    }
}

pub(super) fn has_symptom(text: &[u8]) -> bool {
    FINDER.as_ref().is_some_and(|finder| finder.is_match(text))
}

/// Like [`has_symptom`], but quicker for the usual text that has none.
pub(super) fn has_plain_symptom(text: &[u8]) -> bool {
    STEM_FINDER.as_ref().is_some_and(|finder| finder.is_match(text)) && has_symptom(text)
}

pub(super) fn gives_own_reason(text: &str) -> bool {
    has_any(text, OWN_REASONS)
}

pub(super) fn is_aside(line: &str) -> bool {
    // A word inside a path or a host's name, as in `debug.log`, says nothing about the line.
    let mut words = line.split(|c: char| c.is_whitespace() || ":[](),\"=".contains(c));
    words.any(|word| ASIDES.iter().any(|aside| word.eq_ignore_ascii_case(aside)))
}

pub(super) fn is_kernels_refusal(line: &str) -> bool {
    Symptom::of(line).is_some_and(Symptom::is_refusal) && has_any(line, ERRNO_WORDS)
}

pub(super) fn opens_as_failure(answer: &str) -> bool {
    let opening: String = answer.trim_start().chars().take(OPENING_CHARS).collect();
    let first_line = opening.lines().next().unwrap_or_default();
    has_any(first_line, OPENING_WORDS) || has_symptom(first_line.as_bytes())
}

/// `phrases` are in lower case.
pub(super) fn has_any(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// Whether one of `words` is a whole word of a text, or of a name such as `write_file` or `outputDir`.
pub(super) fn has_word(text: &str, words: &[&str]) -> bool {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in text.chars() {
        if follows_lower_case && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_lower_case = character.is_ascii_lowercase();
        spaced.push(character.to_ascii_lowercase());
    }
    spaced.split(|character: char| !character.is_alphanumeric()).any(|word| words.contains(&word))
}
