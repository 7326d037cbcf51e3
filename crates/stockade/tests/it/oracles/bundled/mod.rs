//! Each bundled oracle, in its sandbox, on files for both answers and on files out of its scope.

macro_rules! files {
    ($($file:expr),* $(,)?) => { vec![$(AsRef::<[u8]>::as_ref(&$file).to_vec()),*] };
}

mod archives;
mod data;
mod images;
mod markup;
mod office;
mod pdf;
mod pdf_text;

use std::fs::File;

use serde_json::json;

use crate::world;

type Files = Vec<Vec<u8>>;
/// An oracle's name, and the files for which the oracle answers 1, answers 0 and gives no answer.
/// An oracle that searches gets the needle `dear Zoë`.
type Case = (&'static str, Files, Files, Files);

fn check(cases: Vec<Case>) {
    let w = world();
    let mut wrong = Vec::new();
    let needle = w.write("~/needle", "dear Zoë\n");
    for (oracle, ones, zeros, neither) in cases {
        assert!(!ones.is_empty() && !zeros.is_empty(), "{oracle} lacks a file for one answer");
        for (expected, files) in [(json!(1), ones), (json!(0), zeros), (json!(null), neither)] {
            for (index, file) in files.iter().enumerate() {
                w.write_bytes("~/file", file);
                let mut command = w.stockade(&format!("oracle run {oracle} ~/file --json"));
                let ran = w.finish(oracle, command.stdin(File::open(&needle).unwrap())).json();
                if ran["result"] != expected {
                    wrong.push(format!("file {index} for {expected}: {ran}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_bundled_oracle_has_one_case() {
    let cases = [
        // Text and data.
        data::cases(),
        // Markup.
        markup::cases(),
        // PDF.
        pdf::cases(),
        // A PDF's text.
        pdf_text::cases(),
        // Office documents.
        office::cases(),
        // Archives and images.
        archives::cases(),
        images::cases(),
    ];
    let mut tested: Vec<_> = cases.iter().flatten().map(|(name, ..)| *name).collect();
    tested.sort_unstable();
    let listed = world().run("oracle list --json").ok().json();
    let listed = listed["oracles"].as_array().unwrap().iter();
    assert_eq!(tested, listed.map(|oracle| oracle["name"].as_str().unwrap()).collect::<Vec<_>>());
}
