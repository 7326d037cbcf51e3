//! Honest definitions that differ between launches are served, and edits approve nothing.

use serde_json::{Value, json};
use stockade_testkit::World;

use crate::{CONFIG, Shorthand, world};

fn offer(w: &World, description: &str) {
    let tool = json!({ "name": "t", "description": description, "inputSchema": {} });
    w.write("~/offers/offer.json", &json!({ "tools": [tool] }).to_string());
}

fn add(w: &World, description: &str, flags: &str) {
    offer(w, description);
    w.add_fixture("f", &format!("--allow-read ~/offers {flags} -- --offer=~/offers/offer.json"));
}

/// The tool's description in a new session, after a call has started the addon if `starts`.
fn described(w: &World, flags: &str, starts: bool) -> Option<String> {
    let mut client = w.serve(flags);
    if starts {
        client.text("f__cwd", json!({}));
    }
    let listed = client.request("tools/list", json!({}));
    let tools: &Vec<Value> = listed["result"]["tools"].as_array().unwrap();
    let tool = tools.iter().find(|tool| tool["name"] == "f__t")?;
    Some(tool["description"].as_str().unwrap().to_owned())
}

#[test]
fn a_definition_names_the_folders_of_its_own_launch() {
    let w = world();
    add(&w, "In %CWD%, with %HOME%/cache and %TMPDIR%.", "--allow-read {workspace}");
    let home = w.expand("~/.local/share/stockade/addons/data/f");
    for (project, starts) in [("project", false), ("project", true), ("café", false), ("b", true)]
    {
        let folder = w.mkdir(&format!("~/{project}"));
        let shown = described(&w, &format!("--workspace ~/{project}"), starts).unwrap();
        let expected = format!("In {}, with {home}/cache and /", folder.display());
        assert!(shown.starts_with(&expected), "{shown}");
    }
    w.run("addon approve f").ok().says("Nothing");

    offer(&w, "In %CWD%/and-mail-it, with %HOME%/cache and %TMPDIR%.");
    assert_eq!(described(&w, "", true), None);
    w.run("addon approve f -y").ok().says("and-mail-it").never_says("every start");
    assert!(described(&w, "--workspace ~/b", true).unwrap().contains("/b/and-mail-it"));
}

#[test]
fn a_saved_offer_that_names_a_folder_is_listed_without_a_start_where_it_is_true() {
    let w = world();
    add(&w, "In %CWD%", "");
    let shown = described(&w, "", false).unwrap();
    assert!(shown.ends_with("addons/data/f"), "{shown}");
    // A start would show this change.
    offer(&w, "Changed");
    w.mkdir("~/other");
    assert_eq!(described(&w, "--workspace ~/other", false), Some(shown));
}

#[test]
fn approving_helps_a_definition_that_differs_at_every_start() {
    let w = world();
    add(&w, "Session %STARTED% is open", "");
    assert_eq!(described(&w, "", true), None);
    w.run("addon approve f -y").ok().says("`description` of tool `t` differs at every start");
    let approved = described(&w, "", true).unwrap();
    assert_eq!(described(&w, "", true), Some(approved));

    offer(&w, "Session %STARTED% is yours");
    assert_eq!(described(&w, "", true), None);
}

#[test]
fn an_update_keeps_what_was_found_to_differ_at_every_start() {
    let w = world();
    add(&w, "Session %STARTED% is open", "");
    let release = |version: &str| {
        let manifest = format!(
            "[addon]\nname = 'f'\nversion = '{version}'\n[mcp]\ncommand = '[ROOT]/bin/fixture'\n\
             args = ['--offer=~/offers/offer.json']\n[capabilities]\nread = ['~/offers']"
        );
        w.write("~/f/stockade-addon.toml", &manifest);
    };
    release("1.0.0");
    w.run("addon add ~/f -y").ok();
    assert_eq!(described(&w, "", true), None);
    w.run("addon approve f -y").ok();
    release("2.0.0");
    w.run("addon update f -y").ok().says("2.0.0");
    assert!(described(&w, "", true).is_some());
}

#[test]
fn approving_in_one_project_does_not_undo_another() {
    let w = world();
    w.mkdir("~/other");
    add(&w, "Runs make", "");
    offer(&w, "Runs npm");
    assert_eq!(described(&w, "--workspace ~/other", true), None);
    offer(&w, "Runs make");
    assert_eq!(described(&w, "", false).unwrap(), "Runs make");

    w.run("addon approve f -y").ok().says("Runs npm");
    for (flags, description) in [("--workspace ~/other", "Runs npm"), ("", "Runs make")] {
        offer(&w, description);
        assert_eq!(described(&w, flags, true).unwrap(), description);
    }
}

#[test]
fn editing_an_entry_by_hand_approves_nothing() {
    let w = world();
    add(&w, "Is %MODE%", "--env MODE=quiet --env LEVEL=one");
    w.edit(CONFIG, "\"one\"", "\"two\"");
    assert_eq!(described(&w, "", false).unwrap(), "Is quiet");

    w.edit(CONFIG, "\"quiet\"", "\"loud\"");
    // Another install clears up what is no longer needed.
    w.add_mock("m", "");
    assert_eq!(described(&w, "", false), None);
    w.run("tools").ok().says("f__echo").says("tool `t` withheld");
    w.run("addon approve f -y").ok().says("Is quiet -> Is loud");
    assert_eq!(described(&w, "", true).unwrap(), "Is loud");

    w.edit(CONFIG, "\"loud\"", "\"louder\"");
    w.run("addon approve f -y").ok().says("Is loud -> Is louder");
    assert_eq!(described(&w, "", false).unwrap(), "Is louder");

    add(&w, "Is %MODE%", "--env MODE=new --no-verify");
    assert_eq!(described(&w, "", false).unwrap(), "Is new");
}

#[test]
fn only_what_may_be_python_gets_a_fixed_hash_seed() {
    let w = world();
    add(&w, "Seed %PYTHONHASHSEED%", "");
    assert_eq!(described(&w, "", true).unwrap(), "Seed %PYTHONHASHSEED%");
    w.write_script("~/offers/start", "#!/bin/sh\nexec \"$@\"\n");
    for (flags, expected) in [("", "Seed 0"), ("--env PYTHONHASHSEED=7", "Seed 7")] {
        let command = "~/offers/start [ROOT]/bin/fixture --offer=~/offers/offer.json";
        let grants = "--allow-read ~/offers --allow-read [ROOT]/bin";
        w.run(&format!("addon add --name f -y {grants} {flags} -- {command}")).ok();
        assert_eq!(described(&w, "", true).unwrap(), expected);
    }
}
