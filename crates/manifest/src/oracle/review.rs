//! The review of an oracle's wording: the checks that a program can make, and a checklist of the
//! rest for a person.

use regex::Regex;

use super::manifest::OracleManifest;

pub const CHECKLIST: &[&str] = &[
    "The question is about format, structure, integrity or rendering, not about what the content says or means.",
    "It is not one of a family of thresholds that together would measure a value.",
    "The code answers exactly that question, and holds no value to look for.",
    "`one` and `zero` say plainly what each answer means.",
    "A file outside the question's scope gets no answer, rather than 0.",
    "Every fixture is synthetic.",
    "Each dependency is needed, and is known to the reviewer.",
];

/// Further points to check for an oracle that has inputs or a detail.
pub const INPUTS_CHECKLIST: &[&str] = &[
    "Each input has the narrowest kind and size that will do.",
    "No typed value reaches the detail or standard error, even as a length or a hash.",
    "The detail is needed, and quotes no content.",
];

pub struct WordingProblem {
    pub code: &'static str,
    pub message: String,
}

/// Matches a quotation, an email address or a long number. An apostrophe opens no quotation.
const VALUE: &str = r#""[^"]+"|“[^”]+”|«[^»]+»|`[^`]+`|‘[^’]+’|(?:^|\s)'[^']+'(?:\W|$)|\S+@\S+\.\w+|\d(?:[ .,]?\d){5,}"#;
/// Matches a search for particular words. "Contains an IBAN-shaped string" asks about a class of
/// text, and does not match.
const SEARCH: &str = r"(?x)
    \b(?:mentions?|says?|refers?\ to)\b
    | \b(?:contains?|includes?|has|have|holds?|match(?:es)?)\ the\ (?:words?|string|phrase|term)\b
    | \b(?:contains?|includes?)\ (?:the\ (?:text|name)\b|[A-Z][a-z]+\ [A-Z][a-z]+|[A-Z]{6,})";
/// Matches a comparison with an input. Repeated with other values, a comparison reveals a number.
const COMPARISON: &str =
    r"\b(?:than|above|below|over|under|exceeds?|least|most|before|after|between) \$\{";

pub fn wording_problems(manifest: &OracleManifest) -> Vec<WordingProblem> {
    let meaning = &manifest.meaning;
    let mut wording_problems = Vec::new();
    for (key, text) in
        [("question", &meaning.question), ("one", &meaning.one), ("zero", &meaning.zero)]
    {
        if let Some(value) = first_match(VALUE, text)
            && !value.contains("${")
        {
            let message = format!(
                "`{key}` holds the value {value}, which is a parameter in disguise; take it as an input"
            );
            wording_problems.push(WordingProblem { code: "hard_coded_value", message });
        }
    }
    let is_search =
        first_match(SEARCH, &meaning.question).is_some() || manifest.name.ends_with(".contains");
    if is_search && meaning.inputs.is_empty() {
        let message = "it searches the content, which needs an `inputs` slot for the human to fill";
        wording_problems
            .push(WordingProblem { code: "search_without_input", message: message.to_owned() });
    }
    if first_match(COMPARISON, &meaning.question).is_some() {
        let message = "it compares with an input, so repeating it would read a value out";
        wording_problems
            .push(WordingProblem { code: "compares_with_input", message: message.to_owned() });
    }
    wording_problems
}

fn first_match<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    let found = Regex::new(pattern).ok()?.find(text)?;
    Some(found.as_str().trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_searches_are_told_from_structure() {
        for (question, expected) in [
            ("Does it contain \\\"John Doe\\\"?", Some("hard_coded_value")),
            ("Is 'x' in it?", Some("hard_coded_value")),
            ("Was it sent to jo@example.org?", Some("hard_coded_value")),
            ("Is it account 12 34 56?", Some("hard_coded_value")),
            ("Does it contain John Doe?", Some("search_without_input")),
            ("Does the text mention a merger?", Some("search_without_input")),
            ("Does it contain CONFIDENTIAL?", Some("search_without_input")),
            ("Does it have Optional Content groups?", None),
            ("Does it contain an IBAN-shaped string?", None),
            ("Does the file's first page contain JavaScript's mark, per ISO 32000?", None),
        ] {
            let text = format!(
                "name = 'a.b'\nversion = '1.0.0'\nprotocol = 1\nquestion = \"{question}\"\none = 'y'\nzero = 'n'\n\
                 accepts = ['*/*']\nlimits = {{ cpu_s = 1, memory = '1MiB', timeout_s = 1 }}"
            );
            let found = wording_problems(&OracleManifest::parse(text.as_bytes()).unwrap());
            assert_eq!(found.first().map(|objection| objection.code), expected, "{question}");
        }
    }
}
