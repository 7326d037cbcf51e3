//! A family is a set of bundled oracles that accept the same media types.

use toml_edit::{Document, DocumentMut, Item, Table};

use crate::answer::Result;

/// Answers one question about a file's bytes.
pub(crate) type Question = fn(&[u8]) -> Result<bool>;

/// The keys that are the same in every bundled oracle's manifest.
const COMMON_KEYS: &str = "version = '1.0.0'\n\
                           limits = { cpu_s = 20, memory = '1GiB', timeout_s = 30 }\n";
/// The keys of an oracle whose question has `${needle}`.
const SEARCH_KEYS: &str = "protocol = 2\n\
                           inputs = [{ name = 'needle', kind = 'text', max_bytes = 256 }]\n\
                           detail = true\n";

pub(crate) struct Family {
    /// A file of `manifests/`. It has `accepts`, and then one table for each oracle, with its
    /// `question`, `one` and `zero`.
    pub(crate) manifests: &'static str,
    /// Each oracle's name, with the code that answers it.
    pub(crate) questions: &'static [(&'static str, Question)],
}

impl Family {
    pub(crate) fn question(&self, name: &str) -> Option<Question> {
        let (_, question) = self.questions.iter().find(|(known, _)| *known == name)?;
        Some(*question)
    }

    /// Returns the `plugin.toml` of each oracle whose name is wanted.
    pub(crate) fn manifests(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let Ok(family) = Document::parse(self.manifests) else { return Vec::new() };
        let Some(accepts) = family.get("accepts") else { return Vec::new() };
        let wanted = family.iter().filter(|(name, _)| is_wanted(name));
        wanted.filter_map(|(name, keys)| Some(manifest(name, keys.as_table()?, accepts))).collect()
    }
}

fn manifest(name: &str, own_keys: &Table, accepts: &Item) -> String {
    let question = own_keys.get("question").and_then(Item::as_str).unwrap_or_default();
    let protocol_keys = if question.contains("${needle}") { SEARCH_KEYS } else { "protocol = 1\n" };
    let mut keys = DocumentMut::new();
    keys.insert("name", name.into());
    keys.insert("accepts", accepts.clone());
    for (key, value) in own_keys {
        keys.insert(key, value.clone());
    }
    format!("{keys}{protocol_keys}{COMMON_KEYS}")
}
