//! The pattern that a keyless signer's identity has to match, and the usual mistakes in such a
//! pattern.

use regex::Regex;
use stockade_document::Problem;

use super::regex_analysis::{literal_prefix, samples, with_dots_escaped};

const MAX_PATTERN_BYTES: usize = 1000;
const RELEASE_WORKFLOW: &str = r"\.github/workflows/release\.yml@refs/tags/";
const GITLAB_WORKFLOW: &str = r"/\.gitlab-ci\.yml@refs/tags/";
const GITLAB: &str = "https://gitlab.";

pub struct Pattern {
    text: String,
    regex: Regex,
}

/// What is wrong with a pattern, and a corrected pattern.
#[derive(Debug, PartialEq, Eq)]
pub struct Flaws {
    pub has_unescaped_dot: bool,
    /// A repository that the pattern matches besides the intended one.
    pub other_repository: Option<String>,
    pub corrected: String,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, Problem> {
        let example =
            format!(r"write it as '^https://github\.com/OWNER/REPOSITORY/{RELEASE_WORKFLOW}'");
        if !text.starts_with('^') || text.len() > MAX_PATTERN_BYTES {
            let message = format!(
                "the identity pattern must start with `^`, and be at most {MAX_PATTERN_BYTES} bytes"
            );
            return Err(Problem::new(message).with_hint(example));
        }
        let Ok(regex) = compile_anchored(text) else {
            let problem = Problem::new("the identity pattern is not a regular expression");
            return Err(problem.with_hint(example));
        };
        Ok(Self { text: text.to_owned(), regex })
    }

    pub fn matches(&self, identity: &str) -> bool {
        self.regex.is_match(identity)
    }

    /// Returns `None` if the pattern has neither of the usual mistakes.
    pub fn flaws(&self) -> Option<Flaws> {
        let escaped = with_dots_escaped(&self.text);
        let intended = literal_prefix(&regex_syntax::parse(&escaped).ok()?);
        let has_unescaped_dot = escaped != self.text;
        let other_repository = self.other_repository(&intended);
        if !has_unescaped_dot && other_repository.is_none() {
            return None;
        }
        let escaping_is_enough =
            Self::new(&escaped).is_ok_and(|pattern| pattern.other_repository(&intended).is_none());
        let corrected = if escaping_is_enough { escaped } else { release_pattern(&intended) };
        Some(Flaws { has_unescaped_dot, other_repository, corrected })
    }

    /// Looks for an identity that the pattern really matches, and that is in another repository
    /// than `intended` is. Returns that repository.
    fn other_repository(&self, intended: &str) -> Option<String> {
        let intended = repository_of(intended);
        let samples = samples(&regex_syntax::parse(&self.text).ok()?);
        let extended = samples.iter().map(|sample| with_longer_path(sample));
        let as_tags = samples.iter().map(|sample| as_tag_elsewhere(sample));
        extended
            .chain(samples.iter().cloned())
            .chain(as_tags)
            .filter(|identity| self.matches(identity))
            .filter_map(|identity| repository_of(&identity))
            .find(|repository| Some(repository) != intended.as_ref())
    }
}

/// Compiles the pattern inside a group that anchors each of its alternatives.
fn compile_anchored(pattern: &str) -> Result<Regex, regex::Error> {
    // A pattern that compiles by itself has no unmatched `)` with which to close that group.
    Regex::new(pattern)?;
    Regex::new(&format!("^(?:{pattern})"))
}

/// The identity of an attacker whose account or repository has a name that starts the same.
fn with_longer_path(sample: &str) -> String {
    let suffix = if sample.ends_with('/') { "evil" } else { "-evil" };
    format!("{sample}{suffix}/plugins/evil/")
}

/// The identity of an attacker who names a tag after the sample. Anyone can give a tag any name.
fn as_tag_elsewhere(sample: &str) -> String {
    format!("https://github.com/evil/plugins/.github/workflows/a.yml@refs/tags/{sample}")
}

/// Cuts an identity down to `https://HOST/OWNER/NAME`.
fn repository_of(identity: &str) -> Option<String> {
    // GitLab's groups nest, so its paths have any number of parts, and a doubled slash ends them.
    let max_parts = if identity.starts_with(GITLAB) { usize::MAX } else { 3 };
    let path = identity.strip_prefix("https://")?.split("//").next()?.trim_end_matches('/');
    let parts: Vec<_> = path.split('/').take(max_parts).collect();
    (parts.len() >= 3).then(|| format!("https://{}", parts.join("/")))
}

/// Writes the pattern that matches only the release workflow of the `intended` repository.
fn release_pattern(intended: &str) -> String {
    let repository = repository_of(intended).unwrap_or_else(|| with_placeholders(intended));
    let workflow = if intended.starts_with(GITLAB) { GITLAB_WORKFLOW } else { RELEASE_WORKFLOW };
    format!("^{}/{workflow}", repository.replace('.', r"\."))
}

/// Completes the start of a repository's address with words for the user to replace.
fn with_placeholders(start: &str) -> String {
    let path = start.strip_prefix("https://").unwrap_or_default();
    let mut known = path.split('/').filter(|part| !part.is_empty());
    let host = known.next().unwrap_or("github.com");
    let owner = known.next().unwrap_or("OWNER");
    let name = known.next().unwrap_or("REPOSITORY");
    format!("https://{host}/{owner}/{name}")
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
