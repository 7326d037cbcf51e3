//! The list of all bundled oracles.

use stockade_oracle_sdk as sdk;

use crate::oracle::Family;
use crate::{any_file, archive, csv, image, json, office, pdf, text, xml};

const FAMILIES: &[Family] = &[
    any_file::ANY_FILE,
    text::TEXT,
    csv::CSV,
    json::JSON,
    xml::XML,
    pdf::PDF,
    archive::ZIP,
    office::OOXML,
    office::DOCX,
    image::IMAGE,
];

/// Returns each oracle's name and `plugin.toml`.
pub fn manifests() -> impl Iterator<Item = (&'static str, String)> {
    FAMILIES.iter().flat_map(|family| {
        family.oracles.iter().map(|oracle| (oracle.name, oracle.manifest(family.accepts)))
    })
}

/// Answers the named oracle's question about the file on descriptor 3, and exits.
pub fn run(name: &str) -> ! {
    let mut oracles = FAMILIES.iter().flat_map(|family| family.oracles);
    match oracles.find(|oracle| oracle.name == name) {
        Some(oracle) => sdk::run(|| (oracle.ask)(&sdk::bytes()?)),
        None => sdk::fail(),
    }
}
