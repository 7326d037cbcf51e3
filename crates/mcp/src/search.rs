//! Ranks tools against a query, by Okapi BM25.

use std::collections::HashMap;

use stockade_json::Object;

/// BM25's usual `k1`: how soon a repeated word stops counting.
const SATURATION: f64 = 1.2;
/// BM25's usual `b`: how much a long description counts against a tool.
const LENGTH_WEIGHT: f64 = 0.75;
/// A word in a tool's name counts this many times.
const NAME_WEIGHT: usize = 3;
const MAX_QUERY_WORDS: usize = 100;

pub struct Index {
    /// For each word, the tools that have it.
    postings: HashMap<String, Vec<Posting>>,
    /// The number of words of each tool.
    lengths: Vec<f64>,
}

struct Posting {
    tool: usize,
    count: f64,
}

impl Index {
    /// Each tool is given as its name and its raw definition.
    pub fn new<'a>(tools: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut index = Self { postings: HashMap::new(), lengths: Vec::new() };
        for (tool, (name, definition)) in tools.enumerate() {
            let words = words(&text_of(name, definition));
            index.lengths.push(words.len() as f64);
            for word in words {
                let postings = index.postings.entry(word).or_default();
                match postings.last_mut() {
                    Some(last) if last.tool == tool => last.count += 1.0,
                    _ => postings.push(Posting { tool, count: 1.0 }),
                }
            }
        }
        index
    }

    /// The positions of the tools that match at all, the best first.
    pub fn rank(&self, query: &str) -> Vec<usize> {
        let tool_count = self.lengths.len() as f64;
        let mean_length = self.lengths.iter().sum::<f64>() / tool_count;
        let mut scores = vec![0.0; self.lengths.len()];
        for word in words(query).iter().take(MAX_QUERY_WORDS) {
            let Some(postings) = self.postings.get(word) else { continue };
            let matching = postings.len() as f64;
            let rarity = ((tool_count - matching + 0.5) / (matching + 0.5)).ln_1p();
            for &Posting { tool, count } in postings {
                let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * self.lengths[tool] / mean_length;
                scores[tool] += rarity * count * (SATURATION + 1.0) / (count + SATURATION * length);
            }
        }
        let mut ranked: Vec<_> = (0..scores.len()).filter(|tool| scores[*tool] > 0.0).collect();
        ranked.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        ranked
    }
}

/// The text that a tool is found by.
fn text_of(name: &str, definition: &str) -> String {
    let tool = Object::parse(definition).unwrap_or_default();
    let mut parts = vec![name.to_owned(); NAME_WEIGHT];
    parts.push(tool.string("title").unwrap_or_default());
    parts.push(tool.string("description").unwrap_or_default());
    for (argument, schema) in tool.object("inputSchema").object("properties").members() {
        let schema = Object::parse(schema).unwrap_or_default();
        parts.push(argument.to_owned());
        parts.push(schema.string("description").unwrap_or_default());
    }
    parts.join(" ")
}

/// The stems of a text's words, in lower case. A change of case also starts a new word.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        previous = c;
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| stem(word).to_owned()).collect()
}

/// A word without the commonest English endings.
fn stem(word: &str) -> &str {
    for ending in ["ies", "ing", "ed", "es", "s", "e", "y"] {
        if let Some(stem) = word.strip_suffix(ending)
            && stem.len() > 2
        {
            return stem;
        }
    }
    word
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
