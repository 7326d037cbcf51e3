//! The definition of a bundled oracle.

use serde_json::json;
use stockade_oracle_sdk::Result;

/// Oracles that accept the same media types.
pub(crate) struct Family {
    pub(crate) accepts: &'static [&'static str],
    pub(crate) oracles: &'static [Oracle],
}

pub(crate) struct Oracle {
    pub(crate) name: &'static str,
    /// The question. An oracle whose question has `${needle}` is a search, which takes that input
    /// and writes a detail.
    pub(crate) question: &'static str,
    /// What the answer 1 means.
    pub(crate) one: &'static str,
    /// What the answer 0 means.
    pub(crate) zero: &'static str,
    /// Answers the question about a file's bytes.
    pub(crate) ask: fn(&[u8]) -> Result<bool>,
}

impl Oracle {
    /// Returns the oracle's `plugin.toml`.
    pub(crate) fn manifest(&self, accepts: &[&str]) -> String {
        let protocol_keys = if self.question.contains("${needle}") {
            "protocol = 2\n\
             inputs = [{ name = 'needle', kind = 'text', max_bytes = 256 }]\n\
             detail = true"
        } else {
            "protocol = 1"
        };
        // A string, or an array of strings, is written the same way in JSON and in TOML.
        format!(
            "name = {name}\n\
             version = '1.0.0'\n\
             {protocol_keys}\n\
             question = {question}\n\
             one = {one}\n\
             zero = {zero}\n\
             accepts = {accepts}\n\
             limits = {{ cpu_s = 20, memory = '1GiB', timeout_s = 30 }}\n",
            name = json!(self.name),
            question = json!(self.question),
            one = json!(self.one),
            zero = json!(self.zero),
            accepts = json!(accepts),
        )
    }
}
