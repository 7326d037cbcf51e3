//! Holds masking to the made-up cases in `cases.txt`, which also describes their format.
//!
//! To score another such file, name it in `STOCKADE_REDACTION_CASES` and run the test `score`.

#![allow(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "test code")]

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use regex::Regex;
use serde_json::Value;
use stockade_redact::Redactor;

const KEPT_CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases.txt");
/// Stands for any marker, where a masked text is compared.
const ANY_MARKER: &str = "█";
/// A secret has leaked if this many of its characters in a row are left.
const LEAKED_CHARACTERS: usize = 6;
const MAX_BROKEN_PLACES: usize = 120;

struct Case {
    group: String,
    /// The text, with its secrets between `«` and `»`.
    marked: String,
}

impl Case {
    fn text(&self) -> String {
        self.marked.replace(['«', '»'], "")
    }

    fn secrets(&self) -> impl Iterator<Item = &str> {
        self.marked.split(['«', '»']).skip(1).step_by(2)
    }

    fn expected(&self) -> String {
        self.marked.split(['«', '»']).step_by(2).collect::<Vec<_>>().join(ANY_MARKER)
    }

    /// The case as an addon's text and, if it is JSON, as an addon's structured content.
    fn masked(&self) -> Vec<String> {
        let (redactor, text) = (Redactor::default(), self.text());
        let in_string = Value::from(text.as_str()).to_string();
        let mut masked = vec![serde_json::from_str(&redactor.json(&in_string)).unwrap()];
        if serde_json::from_str::<Value>(&text).is_ok() {
            masked.push(redactor.json(&text).into_owned());
        }
        let marker = Regex::new(r"\[REDACTED:[a-z_]+\]").unwrap();
        masked.iter().map(|text| marker.replace_all(text, ANY_MARKER).into_owned()).collect()
    }

    fn leaks(&self, masked: &str) -> bool {
        let harmless = self.expected();
        self.secrets().any(|secret| {
            let characters: Vec<char> = secret.chars().collect();
            let mut pieces =
                characters.windows(LEAKED_CHARACTERS.min(characters.len())).map(String::from_iter);
            pieces.any(|piece| masked.matches(&piece).count() > harmless.matches(&piece).count())
        })
    }
}

fn cases() -> Vec<Case> {
    let path = std::env::var_os("STOCKADE_REDACTION_CASES").unwrap_or(KEPT_CASES.into());
    parse(&std::fs::read_to_string(path).unwrap())
}

fn parse(file: &str) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    let mut title = None;
    for (number, line) in file.lines().enumerate() {
        if line.starts_with("== ") || line.starts_with("=== ") {
            title = Some(line);
            if line.starts_with("===") {
                cases.push(Case { group: line.to_owned(), marked: String::new() });
            }
        } else if let Some(title) = title {
            let marked = expanded(line, number);
            if title.starts_with("===") {
                cases.last_mut().unwrap().marked.extend([&marked, "\n"]);
            } else if !line.is_empty() {
                cases.push(Case { group: title.to_owned(), marked });
            }
        }
    }
    cases
}

/// Fills in each `‹…›`. What it makes up depends only on the line.
fn expanded(line: &str, number: usize) -> String {
    let mut text = String::new();
    for (index, part) in line.replace('¦', "").split(['‹', '›']).enumerate() {
        if index % 2 == 0 {
            text.push_str(part);
            continue;
        }
        let (length, kind) = part.split_once(' ').unwrap_or((part, ""));
        let letters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/";
        let alphabet = match kind {
            "" => &letters[..62],
            "base64" => letters,
            "upper" => &letters[..36],
            "digits" => &letters[..10],
            "hex" => "0123456789abcdef",
            _ => panic!("line {}: `{kind}` is no kind of made-up text", number + 1),
        };
        for position in 0..length.parse::<usize>().unwrap() {
            let random =
                BuildHasherDefault::<DefaultHasher>::default().hash_one((line, index, position));
            text.push(char::from(alphabet.as_bytes()[random as usize % alphabet.len()]));
        }
    }
    text
}

/// Puts each line of a text between a prefix and an ending.
fn framed(text: &str, prefix: &str, ending: &str) -> String {
    text.lines().flat_map(|line| [prefix, line, ending]).collect()
}

fn assert_exact(cases: impl IntoIterator<Item = Case>) {
    let mut wrong = Vec::new();
    for case in cases {
        if let Some(masked) = case.masked().into_iter().find(|masked| *masked != case.expected()) {
            wrong.push(format!("{}\n  {:?}\n  {masked:?}", case.group, case.marked));
        }
    }
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn each_case_loses_its_secrets_and_nothing_else() {
    assert_exact(cases());
}

#[test]
fn line_numbers_diffs_greps_and_line_ends_make_no_difference() {
    let frames = [
        ("    12\t", "\n"),
        ("12→", "\n"),
        ("+", "\n"),
        ("-", "\n"),
        ("src/app.conf:12:", "\n"),
        ("", "\r\n"),
    ];
    assert_exact(cases().iter().flat_map(|case| {
        frames.map(|(prefix, ending)| Case {
            group: case.group.clone(),
            marked: framed(&case.marked, prefix, ending),
        })
    }));
}

#[test]
fn a_text_may_be_inside_json_that_is_itself_text() {
    assert_exact(cases().into_iter().map(|case| Case {
        marked: format!(
            "The file: {}",
            serde_json::json!({ "content": framed(&case.marked, "", "\n") })
        ),
        ..case
    }));
}

#[test]
fn a_case_that_is_cut_or_broken_anywhere_is_masked_once_and_for_all() {
    let redactor = Redactor::default();
    for text in cases().iter().map(Case::text) {
        for (at, _) in text.char_indices().take(MAX_BROKEN_PLACES) {
            let (start, end) = text.split_at(at);
            let broken = ["é", "\"", "\\", "\n"].map(|inserted| [start, inserted, end].concat());
            for text in broken.iter().map(String::as_str).chain([start, end]) {
                let masked = redactor.text(text);
                assert_eq!(redactor.text(&masked), masked);
            }
        }
    }
}

/// A case with secrets is caught if none of them leaks. Any other must stay as it is.
#[test]
fn score() {
    let (secret, harmless): (Vec<_>, Vec<_>) =
        cases().into_iter().partition(|case| case.secrets().next().is_some());
    let count_right = |cases: &[Case], verdict: &str, is_wrong: fn(&Case, &str) -> bool| {
        let mut right = 0;
        for case in cases {
            match case.masked().iter().find(|masked| is_wrong(case, masked)) {
                Some(masked) => println!("{verdict} {masked:?}"),
                None => right += 1,
            }
        }
        right
    };
    let caught = count_right(&secret, "missed", Case::leaks);
    let kept = count_right(&harmless, "changed", |case, masked| masked != case.text());
    println!("caught {caught} of {} cases with secrets", secret.len());
    println!("left alone {kept} of {} cases without", harmless.len());
    assert!(!secret.is_empty() && caught * 10 >= secret.len() * 9, "fewer than 90% were caught");
}
