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

/// Matches a quotation. An apostrophe opens none.
const QUOTATION: &str = r#""[^"]+"|“[^”]+”|«[^»]+»|`[^`]+`|‘[^’]+’|(?:^|\s)'[^']+'(?:\W|$)"#;
/// Matches a quotation that is a format's own syntax, which is the same in every file.
const SYNTAX: &str = r#"(?x)
    # One word with a format's punctuation, such as `%PDF-`, `<script>` or `w:vanish`.
    ["'`] (?: [%/<\\.{\[\#&] | \w+[:/\\] | \w+\.(?:xml|bin|rels) | <!\w+\ ) [^\s"'`]* ["'`]
    # One word that is said to be syntax, such as the `startxref` keyword.
    | ["'`] [^\s"'`]+ ["'`] \ (?: attribute | chunk | dictionary | element | filter | key | keyword
                                | marker | operator | part | segment | tag ) s? \b
    # An attribute with one of its fixed values, such as TargetMode="External".
    | (?: [a-z][A-Z]\w* | :\w+ | \bstate | \btype ) ="[\w/+-]+"
"#;
const ADDRESS_OR_LONG_NUMBER: &str = r"\S+@\S+\.\w+|\d(?:[ .,]?\d){5,}";
/// Matches a size, or a format's constant in hexadecimal. Neither names anything in a file.
const MEASURE: &str = r"(?x)
    \d[\d\ .,]* (?: bytes? | cells | entries | pixels | points | pt | px | rows ) \b
    | \b0x[[:xdigit:]]{1,8}\b";
/// Matches a search for particular words. "Contains an IBAN-shaped string" asks about a class of
/// text, and does not match.
const SEARCH: &str = r"(?x)
    \b(?:mentions?|says?|refers?\ to)\b
    | \b(?:contains?|includes?|has|have|holds?|match(?:es)?)\ the\ (?:words?|string|phrase|term)\b
    | \b(?:contains?|includes?)\ (?:the\ (?:text|name)\b|[A-Z][a-z]+\ [A-Z][a-z]+|[A-Z]{6,})";
/// Matches a reference in a file's structure, as opposed to one in its words.
const LINK: &str = r"\brefers? to (?:something|anything|another|an external|a missing)\b";
/// Matches a comparison with an input. Repeated with other values, a comparison reveals a number.
const COMPARISON: &str =
    r"\b(?:than|above|below|over|under|exceeds?|least|most|before|after|between) \$\{";

pub fn wording_problems(manifest: &OracleManifest) -> Vec<WordingProblem> {
    let meaning = &manifest.meaning;
    let mut wording_problems = Vec::new();
    for (key, text) in
        [("question", &meaning.question), ("one", &meaning.one), ("zero", &meaning.zero)]
    {
        if let Some(value) = hard_coded_value(text) {
            let message = format!(
                "`{key}` holds the value {value}, which is a parameter in disguise; take it as an input"
            );
            wording_problems.push(WordingProblem { code: "hard_coded_value", message });
        }
    }
    let is_search =
        matches(SEARCH, &without(LINK, &meaning.question)) || manifest.name.ends_with(".contains");
    if is_search && meaning.inputs.is_empty() {
        let message = "it searches the content, which needs an `inputs` slot for the human to fill";
        wording_problems
            .push(WordingProblem { code: "search_without_input", message: message.to_owned() });
    }
    if matches(COMPARISON, &meaning.question) {
        let message = "it compares with an input, so repeating it would read a value out";
        wording_problems
            .push(WordingProblem { code: "compares_with_input", message: message.to_owned() });
    }
    wording_problems
}

/// Returns the first value in the text that an oracle could look for in a file's content.
fn hard_coded_value(text: &str) -> Option<String> {
    for (value, harmless) in [(QUOTATION, SYNTAX), (ADDRESS_OR_LONG_NUMBER, MEASURE)] {
        let rest = without(harmless, text);
        let values = Regex::new(value).ok()?;
        if let Some(found) = values.find_iter(&rest).find(|found| !found.as_str().contains("${")) {
            return Some(found.as_str().trim().to_owned());
        }
    }
    None
}

fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

fn without(pattern: &str, text: &str) -> String {
    match Regex::new(pattern) {
        Ok(pattern) => pattern.replace_all(text, " ").into_owned(),
        Err(_) => text.to_owned(),
    }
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
            ("Is `%PDF-` followed by `Doe`?", Some("hard_coded_value")),
            ("Is `/123456789` in it?", Some("hard_coded_value")),
            ("Has it author=\\\"Doe\\\"?", Some("hard_coded_value")),
            ("Has it a `John Doe` element?", Some("hard_coded_value")),
            ("Is the total above 10485760?", Some("hard_coded_value")),
            ("Is `%PDF-` in its first 1024 bytes, and '%%EOF' in its last?", None),
            ("Is its size > 10485760 bytes, or over 1,048,576 rows?", None),
            ("Has it `<script>`, `w:vanish`, `vbaProject.bin` or an `eXIf` chunk?", None),
            ("Has it TargetMode=\\\"External\\\", or the signature 0x06064050?", None),
            ("Does it contain John Doe?", Some("search_without_input")),
            ("Does the text mention a merger?", Some("search_without_input")),
            ("Does it contain CONFIDENTIAL?", Some("search_without_input")),
            ("Does it refer to a merger?", Some("search_without_input")),
            ("Does it refer to something outside itself?", None),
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
