//! Finding one's way among the oracles.

use serde_json::{Value, json};
use stockade_manifest::oracle::OracleManifest;
use stockade_manifest::oracle::review::wording_problems;
use stockade_oracles::FileType;

use super::{PLAIN, Scene};
use crate::world;

fn names(listing: &Value) -> Vec<&str> {
    let oracles = listing["oracles"].as_array().unwrap_or_else(|| panic!("{listing}"));
    let name = |oracle| Value::get(oracle, "name").or(oracle.get("oracle"))?.as_str();
    oracles.iter().filter_map(name).collect()
}

#[test]
fn a_list_is_narrowed_by_type_and_words() {
    let w = world();
    for (arguments, has, lacks) in [
        ("--type application/pdf", "pdf.truncated", "csv.consistent-columns"),
        ("--type 'Text/CSV; charset=utf-8'", "text.has-bom", "pdf.truncated"),
        ("--type export.XLSX", "zip.parses", "docx.has-comments"),
        ("--type application/ld+json", "json.parses", "xml.well-formed"),
        ("--type image/*", "image.decodes", "zip.parses"),
        ("--type application/x-unknown", "file.non-empty", "text.has-bom"),
        ("Encryption", "zip.has-encrypted-entry", "zip.has-symlink-entry"),
        ("encrypted --type pdf", "pdf.encrypted", "zip.has-encrypted-entry"),
        ("excel password", "office.is-encrypted", "pdf.needs-password"),
        ("corrupt zip", "zip.parses-strictly", "zip.has-comment"),
        ("ragged", "csv.parses-strictly", "csv.has-blank-row"),
        ("malformed json", "json.parses-strictly", "json.is-array"),
        ("latin-1 encoding", "text.valid-utf8", "csv.has-blank-row"),
        ("ragged", "csv.consistent-columns", "csv.has-blank-row"),
        ("corrupted --type pdf", "pdf.parses", "pdf.has-title"),
        ("scanned", "pdf.image-only", "pdf.has-title"),
        ("blank pages", "pdf.has-blank-page", "pdf.has-rotated-page"),
    ] {
        let listing = w.run(&format!("oracle list --json {arguments}")).ok().json();
        let names = names(&listing);
        assert!(names.contains(&has) && !names.contains(&lacks), "{arguments}: {names:?}");
    }
    w.run("oracle list --type csv").ok().says("stockade ask SOURCE/KEY text.valid-utf8 csv.");
    w.run("oracle list aardvark").ok().says("No oracle matches");
    w.run("oracle list --type pfd").fails_with("or one of pdf, csv");
}

#[test]
fn each_sweep_names_bundled_oracles_of_its_type_without_inputs() {
    for extension in FileType::extensions().iter().map(String::as_str).chain(["*/*"]) {
        let file_type = FileType::named(extension).unwrap();
        assert!((3..=12).contains(&file_type.sweep.len()), "{extension}");
        for name in &file_type.sweep {
            let text = stockade_oracles::manifest(name).unwrap_or_else(|| panic!("no {name}"));
            let manifest = OracleManifest::parse(text.as_bytes()).unwrap();
            assert!(manifest.meaning.inputs.is_empty(), "{name}");
            assert!(file_type.is_accepted_by(&manifest.accepts), "{name} for {extension}");
        }
    }
}

#[test]
fn every_bundled_question_passes_review() {
    let manifests = stockade_oracles::manifests();
    let parse = |text: &String| OracleManifest::parse(text.as_bytes()).unwrap();
    for manifest in manifests.iter().map(parse) {
        let problems = wording_problems(&manifest).into_iter().map(|problem| problem.message);
        assert_eq!(problems.collect::<Vec<_>>(), [""; 0], "{}", manifest.name);
    }
}

#[test]
fn an_agent_gets_a_sweep_that_it_can_plan_as_it_is() {
    let mut scene = Scene::new("max_plugins_per_handle = 3", PLAIN);
    let all = scene.call("oracles", json!({}));
    assert!(names(&all).contains(&"test.rogue") && all.get("first_sweep").is_none());
    let some = scene.call("oracles", json!({ "media_type": "pdf", "words": "rotated" }));
    assert!(names(&some).contains(&"pdf.has-rotated-page") && names(&some).len() < 5, "{some}");
    assert_eq!(scene.call("oracles", json!({ "media_type": "pfd" }))["code"], "E_BAD_REQUEST");
    assert_eq!(scene.call("oracles", json!({ "words": 1 }))["code"], "E_BAD_REQUEST");

    scene.w.run("addon revoke oracle:pdf.truncated").ok();
    let listing = scene.call("oracles", json!({ "media_type": "application/pdf" }));
    let sweep: Vec<String> = serde_json::from_value(listing["first_sweep"].clone()).unwrap();
    assert!(sweep.len() == 3 && !sweep.contains(&"pdf.truncated".into()), "{sweep:?}");
    let sweep: Vec<_> = sweep.iter().map(String::as_str).collect();
    assert_eq!(scene.ask("a.txt", &sweep).0["status"], "answered");
}
