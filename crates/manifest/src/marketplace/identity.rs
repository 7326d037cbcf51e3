//! The pattern that a keyless signer's identity has to match, and the usual mistakes in one.

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};
use stockade_document::Problem;

const LONGEST_PATTERN: usize = 1000;
const RELEASE_WORKFLOW: &str = r"\.github/workflows/release\.yml@refs/tags/";

pub struct Pattern {
    text: String,
    regex: Regex,
}

/// What is wrong with a pattern, and one that is right.
#[derive(Debug, PartialEq, Eq)]
pub struct Flaws {
    pub has_unescaped_dot: bool,
    /// A repository that it matches besides the one that is meant.
    pub other_repository: Option<String>,
    pub corrected: String,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, Problem> {
        let example =
            format!(r"write it as '^https://github\.com/OWNER/REPOSITORY/{RELEASE_WORKFLOW}'");
        let refuse =
            |why: &str| Problem::new(format!("the identity pattern {why}")).with_hint(&example);
        if !text.starts_with('^') || text.len() > LONGEST_PATTERN {
            return Err(refuse(&format!(
                "must start with `^`, and be at most {LONGEST_PATTERN} bytes"
            )));
        }
        // Alone first, so that it cannot close the group, which anchors every alternative.
        let regex = Regex::new(text).and_then(|_| Regex::new(&format!("^(?:{text})")));
        Ok(Self {
            text: text.to_owned(),
            regex: regex.map_err(|_| refuse("is not a regular expression"))?,
        })
    }

    pub fn matches(&self, identity: &str) -> bool {
        self.regex.is_match(identity)
    }

    pub fn flaws(&self) -> Option<Flaws> {
        let escaped = with_dots_escaped(&self.text);
        let mut meant = String::new();
        literal_start(&regex_syntax::parse(&escaped).ok()?, &mut meant);
        let (has_unescaped_dot, other_repository) =
            (escaped != self.text, self.other_repository(&meant));
        let is_mended =
            Self::new(&escaped).is_ok_and(|mended| mended.other_repository(&meant).is_none());
        let corrected = if is_mended { escaped } else { pinned_to(&meant) };
        (has_unescaped_dot || other_repository.is_some()).then_some(Flaws {
            has_unescaped_dot,
            other_repository,
            corrected,
        })
    }

    /// Each that it returns has been tried against the pattern.
    fn other_repository(&self, meant: &str) -> Option<String> {
        let samples = samples(&regex_syntax::parse(&self.text).ok()?);
        let continued = |sample: &String| {
            let more = if sample.ends_with('/') { "evil" } else { "-evil" };
            format!("{sample}{more}/plugins/evil/")
        };
        // Anyone can name a tag as they like.
        let as_tag = |sample| {
            format!("https://github.com/evil/plugins/.github/workflows/a.yml@refs/tags/{sample}")
        };
        let identities =
            samples.iter().map(continued).chain(samples.clone()).chain(samples.iter().map(as_tag));
        let meant = repository(meant);
        identities.filter(|identity| self.matches(identity)).find_map(|identity| {
            repository(&identity).filter(|found| Some(found) != meant.as_ref())
        })
    }
}

/// GitLab's groups nest, and a doubled slash ends a project's path.
const GITLAB: &str = "https://gitlab.";

/// `https://HOST/OWNER/NAME`
fn repository(identity: &str) -> Option<String> {
    let path = identity.strip_prefix("https://")?.split("//").next()?.trim_end_matches('/');
    let parts: Vec<_> =
        path.split('/').take(if identity.starts_with(GITLAB) { usize::MAX } else { 3 }).collect();
    (parts.len() >= 3).then(|| format!("https://{}", parts.join("/")))
}

/// The pattern for the release workflow of the repository that starts so.
fn pinned_to(start: &str) -> String {
    let repository = repository(start).unwrap_or_else(|| {
        let mut known = start
            .strip_prefix("https://")
            .unwrap_or_default()
            .split('/')
            .filter(|part| !part.is_empty());
        let parts =
            ["github.com", "OWNER", "REPOSITORY"].map(|unknown| known.next().unwrap_or(unknown));
        format!("https://{}", parts.join("/"))
    });
    let workflow =
        if start.starts_with(GITLAB) { r"/\.gitlab-ci\.yml@refs/tags/" } else { RELEASE_WORKFLOW };
    format!("^{}/{workflow}", repository.replace('.', r"\."))
}

/// A dot that is repeated, as in `.*`, is taken to be meant as a wildcard.
fn with_dots_escaped(pattern: &str) -> String {
    let (mut escaped, mut rest, mut in_class) = (String::new(), pattern.chars().peekable(), false);
    while let Some(c) = rest.next() {
        let is_plain_dot = c == '.' && !in_class && !matches!(rest.peek(), Some('*' | '+' | '{'));
        escaped.extend(is_plain_dot.then_some('\\').into_iter().chain([c]));
        match c {
            '\\' => escaped.extend(rest.next()),
            '[' | ']' => in_class = c == '[',
            _ => {}
        }
    }
    escaped
}

/// Appends what the pattern's first alternative must start with. False where that ends.
fn literal_start(pattern: &Hir, start: &mut String) -> bool {
    match pattern.kind() {
        HirKind::Literal(bytes) => start.push_str(&String::from_utf8_lossy(&bytes.0)),
        HirKind::Look(_) => {}
        HirKind::Capture(group) => return literal_start(&group.sub, start),
        HirKind::Concat(parts) => return parts.iter().all(|part| literal_start(part, start)),
        HirKind::Alternation(choices) => {
            return choices.first().is_some_and(|first| literal_start(first, start));
        }
        _ => return false,
    }
    true
}

/// Texts that a pattern may match: the plainest first, and then that with one part changed.
fn samples(pattern: &Hir) -> Vec<String> {
    let all = match pattern.kind() {
        HirKind::Literal(bytes) => vec![String::from_utf8_lossy(&bytes.0).into_owned()],
        HirKind::Class(Class::Unicode(class)) => {
            let has =
                |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let likely = ".x0".chars().filter(has).chain(class.iter().map(|range| range.end()));
            likely.take(2).map(String::from).collect()
        }
        HirKind::Capture(group) => samples(&group.sub),
        HirKind::Alternation(choices) => choices.iter().flat_map(samples).collect(),
        HirKind::Repetition(repeated) => {
            let once = samples(&repeated.sub).pop().unwrap_or_default();
            let least = repeated.min.min(64) as usize;
            vec![
                once.repeat(least),
                "-evil".to_owned(),
                once.repeat(least + 1),
                "evil/plugins".to_owned(),
            ]
        }
        HirKind::Concat(parts) => {
            parts.iter().map(samples).fold(vec![String::new()], |before, part| {
                let plainest = before.iter().map(|start| format!("{start}{}", part[0]));
                plainest
                    .chain(part[1..].iter().map(|other| format!("{}{other}", before[0])))
                    .take(256)
                    .collect()
            })
        }
        _ => Vec::new(),
    };
    // Repetitions inside repetitions would otherwise grow without bound.
    let all: Vec<_> =
        all.into_iter().filter(|sample| sample.len() <= 2 * LONGEST_PATTERN).collect();
    if all.is_empty() { vec![String::new()] } else { all }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loose_pattern_is_shown_a_repository_that_it_admits_and_is_corrected() {
        let sound = format!(r"^https://github\.com/acme/tools/{RELEASE_WORKFLOW}");
        let anyones = sound.replace("acme/tools", "OWNER/REPOSITORY");
        let nested = r"^https://gitlab\.com/acme/sub/tools//\.gitlab-ci\.yml@refs/tags/".to_owned();
        let unnamed = sound.replace("tools", "REPOSITORY");
        for (pattern, other, corrected) in [
            (r"^https://github\.com/acme", Some("github.com/acme-evil/plugins"), &unnamed),
            (r"^https://github\.com/acme/", Some("github.com/acme/evil"), &unnamed),
            (r"^https://github\.com/acme/tools", Some("github.com/acme/tools-evil"), &sound),
            (r"^https://github\.com/acme/.*/\.github/", Some("github.com/acme/-evil"), &unnamed),
            (
                r"^https://github\.com/acme/tools[^/]*/x$",
                Some("github.com/acme/tools-evil"),
                &sound,
            ),
            (&format!("{sound}|https://a\\.org/b/c/"), Some("a.org/b/c"), &sound),
            (&sound.replace(r"\.com", ".com"), Some("githubxcom/acme/tools"), &sound),
            ("^.*", Some("github.com/evil/plugins"), &anyones),
            (r"^.*@acme\.com", Some("github.com/evil/plugins"), &anyones),
            (&format!("{sound}|"), Some("github.com/evil/plugins"), &sound),
            (
                r"^https://gitlab\.com/acme/sub/tools",
                Some("gitlab.com/acme/sub/tools-evil/plugins/evil"),
                &nested,
            ),
            (&sound.replace(r"\.yml", ".yml"), None, &sound),
        ] {
            let flaws = Pattern::new(pattern).unwrap().flaws().unwrap();
            assert_eq!(
                (flaws.other_repository, &flaws.corrected),
                (other.map(|o| format!("https://{o}")), corrected),
                "{pattern}"
            );
        }
        for pattern in [
            &sound,
            &nested,
            "^(https://github[.]com/acme/tools/)",
            &format!("{sound}.*[.]v\\d+$"),
            r"^me@example\.org$",
        ] {
            assert_eq!(Pattern::new(pattern).unwrap().flaws(), None, "{pattern}");
        }
    }

    #[test]
    fn every_alternative_is_anchored() {
        let pattern = Pattern::new("^a|b").unwrap();
        assert!(pattern.matches("bc") && !pattern.matches("cb"));
        assert!(Pattern::new("a").is_err() && Pattern::new("^a)|(b").is_err());
    }
}
