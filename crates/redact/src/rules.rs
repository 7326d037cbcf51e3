//! The built-in formats of secrets.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use memchr::memmem;

use crate::assignment;
use crate::span::Span;

/// A token that is a fixed prefix and a run of random characters.
struct Token {
    rule: &'static str,
    prefixes: &'static [&'static str],
    /// What the run may hold besides letters and digits.
    extra: &'static [u8],
    shortest: usize,
}

const fn token(
    rule: &'static str,
    prefixes: &'static [&'static str],
    extra: &'static [u8],
    shortest: usize,
) -> Token {
    Token { rule, prefixes, extra, shortest }
}

/// Where one prefix starts another, the longer comes first.
const TOKENS: &[Token] = &[
    token("aws_key", &["AKIA", "ASIA"], b"", 16),
    token("github_token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], b"", 20),
    token("github_fine_grained", &["github_pat_"], b"_", 22),
    token("gitlab_pat", &["glpat-", "glrt-"], b"_-", 20),
    token("anthropic_key", &["sk-ant-"], b"_-", 20),
    token("openai_key", &["sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-"], b"_-", 20),
    token("openai_key", &["sk-"], b"", 20),
    token("stripe_key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], b"", 16),
    token("slack_token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"], b"-", 16),
    token("google_key", &["AIza"], b"_-", 35),
    token("npm_token", &["npm_"], b"", 30),
    token("pypi_token", &["pypi-AgE"], b"_-", 40),
    token("huggingface_token", &["hf_"], b"", 30),
    token("google_oauth", &["ya29.", "GOCSPX-"], b"_-", 24),
    token("sendgrid_key", &["SG."], b"_-.", 60),
    token("vault_token", &["hvs."], b"_-", 24),
    token("vendor_token", &["gsk_", "xai-", "dop_v1_", "shpat_"], b"", 32),
    token("slack_webhook", &["hooks.slack.com/services/"], b"/", 30),
    token("pack_token", &["ctxp_", "ctxr_"], b"_-", 20),
    token("private_key", &["AGE-SECRET-KEY-1"], b"", 40),
];

/// Examines the text around a trigger, given where the trigger is.
type Matcher = fn(&str, Range<usize>) -> Option<Span>;

const MATCHERS: &[(&[&str], Matcher)] = &[
    (&["PRIVATE KEY"], private_key_block),
    (&["Private-Lines:"], putty_key),
    (&["://"], url_credentials),
    (&["eyJ"], json_web_token),
    (&["earer ", "Basic ", "basic ", ": Token "], authorization),
    (assignment::TRIGGERS, assignment::after_name),
];

/// JSON escapes that could spell a trigger.
static ESCAPES: LazyLock<[memmem::Finder<'_>; 2]> =
    LazyLock::new(|| ["\\u00", "\\/"].map(memmem::Finder::new));

/// With more patterns than this, `aho_corasick` gives up its vectorised search.
const MOST_IN_ONE_SEARCH: usize = 64;

#[derive(Clone, Copy)]
enum Meaning {
    Token(&'static Token),
    Other(Matcher),
}

struct Triggers {
    search: AhoCorasick,
    meanings: Vec<Meaning>,
}

static TRIGGERS: LazyLock<Vec<Triggers>> = LazyLock::new(|| {
    let tokens = TOKENS.iter().map(|token| (token.prefixes, Meaning::Token(token)));
    let others = MATCHERS.iter().map(|(triggers, matcher)| (*triggers, Meaning::Other(*matcher)));
    let all: Vec<_> = tokens
        .chain(others)
        .flat_map(|(triggers, meaning)| triggers.iter().map(move |trigger| (*trigger, meaning)))
        .collect();
    let searches = all.len().div_ceil(MOST_IN_ONE_SEARCH);
    all.chunks(all.len().div_ceil(searches)).filter_map(Triggers::new).collect()
});

impl Triggers {
    fn new(triggers: &[(&str, Meaning)]) -> Option<Self> {
        let (patterns, meanings): (Vec<&str>, _) = triggers.iter().copied().unzip();
        // The quickest kind to build. The time goes to its vectorised prefilter either way.
        let search = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(patterns);
        // Building fails only past two billion states.
        Some(Self { search: search.ok()?, meanings })
    }

    fn find(&self, text: &str) -> impl Iterator<Item = (Range<usize>, Meaning)> {
        let matches = self.search.find_iter(text);
        matches.map(|found| (found.range(), self.meanings[found.pattern()]))
    }
}

pub(crate) fn is_triggered(json: &str) -> bool {
    TRIGGERS.iter().any(|triggers| triggers.find(json).next().is_some())
        || ESCAPES.iter().any(|escape| escape.find(json.as_bytes()).is_some())
}

pub(crate) fn spans(text: &str) -> Vec<Span> {
    let mut searches =
        Vec::from_iter(TRIGGERS.iter().map(|triggers| triggers.find(text).peekable()));
    let earliest = || {
        let heads = searches.iter_mut().filter_map(|rest| Some((rest.peek()?.0.start, rest)));
        heads.min_by_key(|(start, _)| *start)?.1.next()
    };
    let mut spans: Vec<Span> = Vec::new();
    for (trigger, meaning) in std::iter::from_fn(earliest) {
        if spans.last().is_some_and(|last| last.range.contains(&trigger.start)) {
            continue;
        }
        spans.extend(match meaning {
            Meaning::Token(token) => token.at(text, trigger),
            Meaning::Other(matcher) => matcher(text, trigger),
        });
    }
    spans
}

/// Bounds every look around a trigger, which keeps the work linear in the text.
const LONGEST_SECRET: usize = 16 * 1024;

/// The end of the run of letters, digits and `extra` that starts at `from`.
pub(crate) fn run_end(text: &str, from: usize, extra: &[u8]) -> usize {
    let rest = text.as_bytes().iter().skip(from).take(LONGEST_SECRET);
    from + rest.take_while(|c| c.is_ascii_alphanumeric() || extra.contains(c)).count()
}

/// Whether `at` is inside a longer word, or inside base64. A written-out `\n` ends a word.
fn is_glued(text: &str, at: usize) -> bool {
    match &text.as_bytes()[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [] => false,
        // The end of a colour code.
        [before @ .., b'm']
            if before.iter().rev().take(16).find(|c| !c.is_ascii_digit() && **c != b';')
                == Some(&b'[') =>
        {
            false
        }
        [.., last] => {
            last.is_ascii_alphanumeric() || b"+-".contains(last) && is_glued_before(text, at)
        }
    }
}

/// A `+` or `-` joins two words, but at the start of a line it is a diff's.
fn is_glued_before(text: &str, at: usize) -> bool {
    at >= 2 && text.as_bytes()[at - 2].is_ascii_alphanumeric()
}

impl Token {
    fn at(&self, text: &str, prefix: Range<usize>) -> Option<Span> {
        if is_glued(text, prefix.start) {
            return None;
        }
        let end = run_end(text, prefix.end, self.extra);
        let body = &text[prefix.end..end];
        // These two prefixes are themselves base64, so their exact shape has to tell.
        let shaped = match self.rule {
            "aws_key" => body.len() == 16 && !body.contains(|c: char| c.is_ascii_lowercase()),
            "google_key" => body.len() == 35 && !text[end..].starts_with(['+', '/']),
            _ => body.len() >= self.shortest,
        };
        shaped.then_some(Span { range: prefix.start..end, rule: self.rule })
    }
}

fn private_key_block(text: &str, trigger: Range<usize>) -> Option<Span> {
    let lead = text.floor_char_boundary(trigger.start.saturating_sub(40));
    let begin = lead + text[lead..trigger.start].rfind("BEGIN ")?;
    if text[begin..trigger.start].contains('-') {
        return None;
    }
    let start = text[..begin].trim_end_matches(' ').strip_suffix("----")?;
    let start = start.strip_suffix('-').unwrap_or(start).len();
    let after_title = |from: usize| {
        let rest = &text[from..];
        let rest = rest.strip_prefix(" BLOCK").or(rest.strip_prefix(' ')).unwrap_or(rest);
        text.len() - rest.len() + rest.bytes().take(5).take_while(|c| *c == b'-').count()
    };
    let body_start = after_title(trigger.end);
    let window = &text[body_start..text.floor_char_boundary(body_start + LONGEST_SECRET)];
    let (body, rest) = window.split_at(window.find("----").unwrap_or(window.len()));

    // Code that only mentions the header has no key material after it.
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let material = body.split(|c| !is_base64(c)).rfind(|run| run.len() >= 40);
    let is_plain = body.chars().all(|c| is_base64(c) || c.is_whitespace() || c == '\\');
    let footer = rest.trim_start_matches(['-', ' ']).starts_with("END ");
    let end = match (footer.then(|| rest.find("PRIVATE KEY")).flatten(), material) {
        (Some(at), _) if material.is_some() || is_plain && body.trim().len() > 4 => {
            after_title(body_start + body.len() + at + "PRIVATE KEY".len())
        }
        // A block that was cut short ends with its last, shorter line.
        (None, Some(run)) => {
            let end = run.as_ptr().addr() - text.as_ptr().addr() + run.len();
            let next_line = text.len() - text[end..].trim_start_matches(['\r', '\n']).len();
            let tail = run_end(text, next_line, b"+/=");
            if tail == text.len() || text[tail..].starts_with(['\r', '\n']) { tail } else { end }
        }
        _ => return None,
    };
    Some(Span { range: start..end, rule: "private_key" })
}

fn putty_key(text: &str, trigger: Range<usize>) -> Option<Span> {
    let end = run_end(text, trigger.end, b"+/= \r\n");
    let end = text[..end].strip_suffix("Private").unwrap_or(&text[..end]).trim_end().len();
    (end > trigger.end + 24).then_some(Span { range: trigger.start..end, rule: "private_key" })
}

/// The password in `scheme://user:password@host`.
fn url_credentials(text: &str, trigger: Range<usize>) -> Option<Span> {
    let rest = &text[trigger.end..text.floor_char_boundary(trigger.end + 512)];
    let authority = rest.split(|c: char| c.is_whitespace() || "/\"'`<>".contains(c)).next()?;
    let login = authority.rsplit_once('@')?.0;
    let Some((user, password)) = login.split_once(':') else {
        // A token can stand alone, in the user's place.
        let rule = spans_at_start(login).map_or("url_credentials", |span| span.rule);
        return (assignment::looks_random(login, 20)
            && !login.contains(['.', '?', ','])
            && !assignment::is_placeholder(login))
        .then_some(Span { range: trigger.end..trigger.end + login.len(), rule });
    };
    // In `host:8080,me@example.org` that is a port.
    let after_digits = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port =
        after_digits.len() < password.len() && after_digits.starts_with([',', ';', '?', '|', ')']);
    if password.is_empty()
        || is_port
        || user.contains(['?', '#', ','])
        || assignment::is_reference(password)
    {
        return None;
    }
    let databases = ["postgres", "postgresql", "mysql", "mariadb", "mongodb", "+srv", "redis"];
    let scheme = &text[..trigger.start];
    let is_database =
        databases.iter().chain(&["rediss", "amqp", "amqps"]).any(|s| scheme.ends_with(s));
    let start = trigger.end + user.len() + 1;
    let rule = if is_database { "db_url" } else { "url_credentials" };
    Some(Span { range: start..start + password.len(), rule })
}

fn json_web_token(text: &str, trigger: Range<usize>) -> Option<Span> {
    if is_glued(text, trigger.start) || text[..trigger.start].ends_with('_') {
        return None;
    }
    let header = run_end(text, trigger.end, b"_-");
    let payload = text[header..].starts_with(".ey").then(|| run_end(text, header + 1, b"_-"))?;
    let end = text[payload..].starts_with('.').then(|| run_end(text, payload + 1, b"_-"))?;
    (end - trigger.start >= 36).then_some(Span { range: trigger.start..end, rule: "jwt" })
}

/// The credential after `Bearer`, or after `Authorization: Basic`.
fn authorization(text: &str, trigger: Range<usize>) -> Option<Span> {
    let end = run_end(text, trigger.end, b"-._~+/=");
    let credential = text[trigger.end..end].trim_end_matches('.');
    let lead = &text[text.floor_char_boundary(trigger.start.saturating_sub(20))..trigger.start];
    let in_header = lead.to_ascii_lowercase().contains("authorization");
    let plausible = if !text[trigger.clone()].starts_with('e') {
        in_header && credential.len() >= 8 && credential.chars().skip(1).any(|c| !c.is_lowercase())
    } else {
        lead.ends_with(['B', 'b'])
            && assignment::looks_random(credential, if in_header { 8 } else { 16 })
    };
    let range = trigger.end..trigger.end + credential.len();
    // A token with a format of its own is named by its own rule.
    let named = spans_at_start(credential).filter(|span| span.range.end == credential.len());
    let rule = named.map_or("authorization", |span| span.rule);
    (plausible && !assignment::is_placeholder(credential)).then_some(Span { range, rule })
}

/// The token that `text` starts with, if it has a known format.
pub(crate) fn spans_at_start(text: &str) -> Option<Span> {
    let prefixed = TOKENS.iter().find_map(|token| {
        let prefix = token.prefixes.iter().find(|prefix| text.starts_with(**prefix))?;
        token.at(text, 0..prefix.len())
    });
    prefixed.or_else(|| json_web_token(text, 0..text.starts_with("eyJ").then_some(3)?))
}
