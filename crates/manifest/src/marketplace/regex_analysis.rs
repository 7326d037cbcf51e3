//! What can be worked out from the syntax of a regular expression.

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Repetition};

/// These bound the samples, which repetitions inside repetitions would otherwise grow without end.
const MAX_SAMPLE_BYTES: usize = 2000;
const MAX_SAMPLES_OF_SEQUENCE: usize = 256;
const MAX_REPEATS: u32 = 64;

/// Escapes each dot that was likely meant as a dot. A repeated dot, as in `.*`, stays a wildcard.
pub(super) fn with_dots_escaped(pattern: &str) -> String {
    let mut escaped = String::new();
    let mut rest = pattern.chars().peekable();
    let mut in_class = false;
    while let Some(c) = rest.next() {
        let is_repeated = matches!(rest.peek(), Some('*' | '+' | '{'));
        if c == '.' && !in_class && !is_repeated {
            escaped.push('\\');
        }
        escaped.push(c);
        match c {
            '\\' => {
                if let Some(already_escaped) = rest.next() {
                    escaped.push(already_escaped);
                }
            }
            '[' => in_class = true,
            ']' => in_class = false,
            _ => {}
        }
    }
    escaped
}

/// The fixed text that every match of the pattern's first alternative starts with.
pub(super) fn literal_prefix(pattern: &Hir) -> String {
    let mut prefix = String::new();
    // The parts that are still to be read, with the next one last.
    let mut pending = vec![pattern];
    while let Some(part) = pending.pop() {
        match part.kind() {
            HirKind::Literal(bytes) => prefix.push_str(&String::from_utf8_lossy(&bytes.0)),
            HirKind::Look(_) => {}
            HirKind::Capture(group) => pending.push(&group.sub),
            HirKind::Concat(parts) => pending.extend(parts.iter().rev()),
            HirKind::Alternation(choices) => pending.extend(choices.iter().take(1)),
            HirKind::Empty | HirKind::Class(_) | HirKind::Repetition(_) => break,
        }
    }
    prefix
}

/// Makes up texts that the pattern may match: first the plainest, and then variations of that with
/// one part changed. There is always at least one sample.
pub(super) fn samples(pattern: &Hir) -> Vec<String> {
    let mut all = match pattern.kind() {
        HirKind::Literal(bytes) => vec![String::from_utf8_lossy(&bytes.0).into_owned()],
        HirKind::Class(Class::Unicode(class)) => samples_of_class(class),
        HirKind::Capture(group) => samples(&group.sub),
        HirKind::Alternation(choices) => choices.iter().flat_map(samples).collect(),
        HirKind::Repetition(repetition) => samples_of_repetition(repetition),
        HirKind::Concat(parts) => samples_of_sequence(parts),
        _ => Vec::new(),
    };
    all.retain(|sample| sample.len() <= MAX_SAMPLE_BYTES);
    if all.is_empty() {
        all.push(String::new());
    }
    all
}

/// Picks two characters of a class, and prefers those that are usual in a URL.
fn samples_of_class(class: &ClassUnicode) -> Vec<String> {
    let is_in_class =
        |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
    let usual = ".x0".chars().filter(is_in_class);
    let others = class.iter().map(|range| range.end());
    usual.chain(others).take(2).map(String::from).collect()
}

/// Tries the fewest repeats, one more, and texts that would lead to another repository.
fn samples_of_repetition(repetition: &Repetition) -> Vec<String> {
    let once = samples(&repetition.sub).pop().unwrap_or_default();
    let fewest = repetition.min.min(MAX_REPEATS) as usize;
    vec![
        once.repeat(fewest),
        "-evil".to_owned(),
        once.repeat(fewest + 1),
        "evil/plugins".to_owned(),
    ]
}

fn samples_of_sequence(parts: &[Hir]) -> Vec<String> {
    let mut so_far = vec![String::new()];
    for part in parts {
        let of_part = samples(part);
        // Every sample so far goes on with the part's plainest text, and only the plainest sample
        // goes on with the part's variations.
        let plain = so_far.iter().map(|start| format!("{start}{}", of_part[0]));
        let varied = of_part[1..].iter().map(|variation| format!("{}{variation}", so_far[0]));
        so_far = plain.chain(varied).take(MAX_SAMPLES_OF_SEQUENCE).collect();
    }
    so_far
}
