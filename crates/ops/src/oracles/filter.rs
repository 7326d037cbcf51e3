//! Narrows the list of oracles, for `oracle list` and for the agent's `locked_oracles`.

use stockade_oracles::FileType;

use crate::error::Error;

/// A word is cut to its stem only if this much remains, so that "ring" does not become "r".
const MIN_STEM_BYTES: usize = 4;
const WORD_ENDINGS: [&str; 7] = ["ions", "ion", "ing", "ies", "ed", "es", "s"];
/// Stems that people search for, and the word that the manifests use for the same thing.
const SYNONYMS: [(&[&str], &str); 5] = [
    (&["encod", "charset", "codepage", "latin", "window", "1252", "8859"], "utf-8"),
    (&["corrupt", "broken"], "damage"),
    (&["ragg", "uneven", "inconsistent"], "consistent"),
    (&["count"], "number"),
    (&["scann"], "scan"),
];

pub struct Filter {
    file_type: Option<FileType>,
    stems: Vec<String>,
}

impl Filter {
    /// `file_type` is a media type, an extension or a file's name.
    pub fn new(file_type: Option<&str>, words: &str) -> Result<Self, Error> {
        let file_type = match file_type.filter(|typed| !typed.trim().is_empty()) {
            None => None,
            Some(typed) => Some(FileType::named(typed).ok_or_else(|| Error::UnknownFileType {
                typed: typed.to_owned(),
                known: FileType::extensions().join(", "),
            })?),
        };
        let words = words.to_lowercase();
        let words = words.split(|letter: char| !letter.is_alphanumeric());
        // A single character, as at the end of "latin-1", would say nothing.
        let stems = words.filter(|word| word.len() > 1).map(|word| stem(word).to_owned());
        Ok(Self { file_type, stems: stems.collect() })
    }

    pub fn is_empty(&self) -> bool {
        self.file_type.is_none() && self.stems.is_empty()
    }

    /// Whether an oracle accepts the type, and has every word among its `texts`: its name, its
    /// question, and what 1 and 0 mean.
    pub(crate) fn keeps(&self, accepts: &[String], texts: [&str; 4]) -> bool {
        let text = texts.join(" ").to_lowercase();
        self.file_type.as_ref().is_none_or(|file_type| file_type.is_accepted_by(accepts))
            && self.stems.iter().all(|stem| has_word(&text, stem))
    }

    /// The oracles to ask first about the type, if one was given. They are among the `bundled`
    /// oracles that can run, take no input, and cost at most `max_answers` together.
    pub(crate) fn first_sweep(&self, bundled: &[&str], max_answers: u64) -> Option<Vec<String>> {
        let mut sweep = self.file_type.as_ref()?.sweep.clone();
        sweep.retain(|name| bundled.contains(&name.as_str()));
        sweep.truncate(max_answers.try_into().unwrap_or(usize::MAX));
        Some(sweep)
    }
}

fn has_word(text: &str, stem: &str) -> bool {
    let synonym = SYNONYMS.iter().find(|(stems, _)| stems.contains(&stem));
    text.contains(stem) || synonym.is_some_and(|(_, usual)| text.contains(usual))
}

/// Lets "encryption" find "encrypted", and "formulas" find "formula".
fn stem(word: &str) -> &str {
    let mut stems = WORD_ENDINGS.iter().filter_map(|ending| word.strip_suffix(ending));
    let long_stem = stems.find(|stem| stem.len() >= MIN_STEM_BYTES);
    long_stem.unwrap_or(word)
}
