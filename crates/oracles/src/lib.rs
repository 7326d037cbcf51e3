//! The bundled oracles. Each runs in a copy of Stockade that has already confined itself.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod archive;
mod data;
mod image;
mod pdf;
mod text;

use serde_json::json;
use stockade_oracle_sdk::{self as sdk, Result};

/// One question. If it names `${needle}`, it takes that input and writes a detail.
struct Bundled {
    name: &'static str,
    question: &'static str,
    one: &'static str,
    zero: &'static str,
    ask: fn(&[u8]) -> Result<bool>,
}

/// Oracles that accept the same media types.
struct Family {
    accepts: &'static [&'static str],
    oracles: &'static [Bundled],
}

const FAMILIES: &[Family] = &[
    text::ANY_FILE,
    text::TEXT,
    data::CSV,
    data::JSON,
    data::XML,
    pdf::PDF,
    archive::ZIP,
    archive::OOXML,
    archive::DOCX,
    image::IMAGE,
];

/// Each oracle's name, and its `plugin.toml`.
pub fn manifests() -> impl Iterator<Item = (&'static str, String)> {
    FAMILIES.iter().flat_map(|family| {
        family.oracles.iter().map(|oracle| (oracle.name, oracle.manifest(family.accepts)))
    })
}

/// Answers about the file on descriptor 3, and exits.
pub fn run(name: &str) -> ! {
    match FAMILIES.iter().flat_map(|family| family.oracles).find(|oracle| oracle.name == name) {
        Some(oracle) => sdk::run(|| (oracle.ask)(&sdk::bytes()?)),
        None => sdk::fail(),
    }
}

impl Bundled {
    fn manifest(&self, accepts: &[&str]) -> String {
        let protocol = match self.question.contains("${needle}") {
            true => {
                "2\ninputs = [{ name = 'needle', kind = 'text', max_bytes = 256 }]\ndetail = true"
            }
            false => "1",
        };
        let [name, question, one, zero] =
            [self.name, self.question, self.one, self.zero].map(|text| json!(text));
        format!(
            "name = {name}\nversion = '1.0.0'\nprotocol = {protocol}\nquestion = {question}\none = {one}\n\
             zero = {zero}\naccepts = {}\nlimits = {{ cpu_s = 20, memory = '1GiB', timeout_s = 30 }}\n",
            json!(accepts)
        )
    }
}

/// A file outside a question's scope gets no answer, since a 0 would mislead.
fn within_scope(is_within: bool) -> Result<()> {
    if is_within { Ok(()) } else { Err("outside the question's scope".into()) }
}

/// Whether a test holds for any item. One that cannot be told spoils a "no", and not a "yes".
fn any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    let mut otherwise = Ok(false);
    for item in items {
        match test(item) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) => otherwise = Err(error),
        }
    }
    otherwise
}

/// Tells the human where a search found its needle. `place` is a noun.
fn found_on(place: &str, numbers: &[usize]) -> bool {
    if !numbers.is_empty() {
        let listed: Vec<_> = numbers.iter().take(1000).map(usize::to_string).collect();
        let plural = if numbers.len() > 1 { "s" } else { "" };
        sdk::detail(&format!("found on {place}{plural} {}", listed.join(", ")));
    }
    !numbers.is_empty()
}
