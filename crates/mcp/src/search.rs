//! Ranks tools against a query, by Okapi BM25.

use std::collections::HashMap;

use serde_json::Value;

/// The usual values: how soon a repeated word stops counting, and how much length counts against.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
const NAME_REPEATS: usize = 3;

pub struct Index {
    /// For each word, the tools that have it, and how often.
    words: HashMap<String, Vec<(usize, f64)>>,
    lengths: Vec<f64>,
}

impl Index {
    /// Each tool is its name and its raw definition.
    pub fn new<'a>(tools: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut index = Self { words: HashMap::new(), lengths: Vec::new() };
        for (tool, (name, definition)) in tools.enumerate() {
            let all = words(&text_of(name, definition));
            index.lengths.push(all.len() as f64);
            for word in all {
                match index.words.entry(word).or_default() {
                    users if users.last().is_none_or(|(last, _)| *last != tool) => {
                        users.push((tool, 1.0))
                    }
                    users => users.last_mut().into_iter().for_each(|(_, count)| *count += 1.0),
                }
            }
        }
        index
    }

    /// The places of the tools that match at all, the best first.
    pub fn rank(&self, query: &str) -> Vec<usize> {
        let (tools, mut scores) = (self.lengths.len() as f64, vec![0.0; self.lengths.len()]);
        let usual_length = self.lengths.iter().sum::<f64>() / tools;
        for users in words(query).iter().take(100).filter_map(|word| self.words.get(word)) {
            let rarity = ((tools - users.len() as f64 + 0.5) / (users.len() as f64 + 0.5)).ln_1p();
            for (tool, count) in users {
                let length =
                    1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * self.lengths[*tool] / usual_length;
                scores[*tool] +=
                    rarity * count * (SATURATION + 1.0) / (count + SATURATION * length);
            }
        }
        let mut ranked: Vec<_> = (0..scores.len()).filter(|tool| scores[*tool] > 0.0).collect();
        ranked.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        ranked
    }
}

fn text_of(name: &str, definition: &str) -> String {
    let tool: Value = serde_json::from_str(definition).unwrap_or_default();
    let arguments = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
    let about =
        arguments.flat_map(|(name, schema)| [Some(name.as_str()), schema["description"].as_str()]);
    let parts =
        [tool["title"].as_str(), tool["description"].as_str()].into_iter().chain(about).flatten();
    parts.chain([name; NAME_REPEATS]).collect::<Vec<_>>().join(" ")
}

/// In lower case, split at changes of case too, and without the commonest English endings.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    for (c, before) in text.chars().zip([' '].into_iter().chain(text.chars())) {
        spaced.extend(
            (c.is_uppercase() && before.is_lowercase())
                .then_some(' ')
                .into_iter()
                .chain(c.to_lowercase()),
        );
    }
    let stem = |word: &str| {
        let endings = ["ies", "ing", "ed", "es", "s", "e", "y"].iter();
        endings
            .filter_map(|ending| word.strip_suffix(ending))
            .find(|stem| stem.len() > 2)
            .unwrap_or(word)
            .to_owned()
    };
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(stem).collect()
}

#[cfg(test)]
mod tests {
    use super::Index;

    #[test]
    fn names_and_rare_words_count_most() {
        let index = Index::new(
            [
                ("fs__read_file", r#"{"description":"Reads a file, and no directory"}"#),
                ("fs__listDirectory", r#"{"description":"Lists each file"}"#),
                (
                    "time__now",
                    r#"{"inputSchema":{"properties":{"zone":{"description":"A city"}}}}"#,
                ),
            ]
            .into_iter(),
        );
        assert_eq!(index.rank("listing directories"), [1, 0]);
        assert_eq!(index.rank("file cities"), [2, 0, 1]);
        assert_eq!(index.rank("unrelated"), [0; 0]);
    }
}
