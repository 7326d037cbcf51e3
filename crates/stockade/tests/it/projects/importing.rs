//! An import leaves a shared file, and the lock beside it, fit for every colleague.

use serde_json::{Value, json};
use stockade_testkit::World;

use super::{git, run_in};
use crate::clients::{CURSOR, servers};
use crate::{Shorthand, world};

const FILE: &str = "~/project/.mcp.json";
const LOCK: &str = "~/project/stockade.lock";

fn server(who: &str) -> Value {
    json!({ "command": "server", "env": { "WHO": who } })
}

/// A repository whose `.mcp.json` has `memory`, and is not added yet.
fn repository() -> World {
    let mut w = world();
    w.place_mock("~/tools/server");
    w.set_env("PATH", "~/tools:[ROOT]/bin:/usr/bin:/bin");
    git(&w, "~/project", "init -q");
    w.write(FILE, &servers(json!({ "memory": server("team") })));
    w
}

fn tracked() -> World {
    let w = repository();
    git(&w, "~/project", "add .");
    w
}

#[track_caller]
fn assert_portable(w: &World, path: &str, name: &str) {
    let entry = &w.read_json(path)["mcpServers"]["memory"];
    assert_eq!(entry["command"], "stockade");
    assert_eq!(entry["args"].as_array().unwrap()[..3], ["serve", "--only", name]);
    let shared = w.read(path) + &w.read(LOCK);
    assert!(shared.contains(&format!("name = \"{name}\"")), "{shared}");
    assert!(
        !shared.contains(&w.expand("[ROOT]")) && !shared.contains("memory-project"),
        "{shared}"
    );
}

#[test]
fn a_tracked_file_keeps_its_names_and_gets_a_lock_that_a_colleague_can_apply() {
    let mut w = tracked();
    w.set_env("XDG_DATA_HOME", "~/data");
    w.add_mock("memory", "--env WHO=own");
    let plan =
        "Writes ~/project/stockade.lock with memory, for whoever else uses ~/project/.mcp.json";
    w.run("import .mcp.json --dry-run").ok().says(plan).says("as the addon memory-project");
    let planned = w.run("import .mcp.json --dry-run --json").ok().json();
    assert_eq!(planned["locks"][0]["addons"], json!(["memory"]));
    w.run_answering("import .mcp.json", "n").says(plan);
    assert!(!w.path(LOCK).exists());

    w.run("import .mcp.json -y").ok().says("Commit it together with ~/project/.mcp.json");
    assert_portable(&w, FILE, "memory");
    w.run("call env text=WHO --only memory").ok().says("team");
    run_in(&w, "~/elsewhere", "call env text=WHO --only memory").ok().says("own");
    w.run("addon apply --check").ok();
    w.run("import -y").ok().never_says("apply");

    git(&w, "~/project", "add .");
    git(&w, "~/project", "commit -qm Share");
    git(&w, "~/project", "clone -q . ~/clone");
    run_in(&w, "~/clone", "addon remove memory --purge -y").ok();
    run_in(&w, "~/clone", "import").ok().says("run `stockade addon apply` in ~/clone");
    run_in(&w, "~/clone", "addon apply -y").ok();
    run_in(&w, "~/clone", "call env text=WHO --only memory").ok().says("team");
    w.run("addon remove memory -y").ok().says(".mcp.json still has an entry");
}

#[test]
fn servers_that_share_a_name_each_stay_with_their_entry() {
    let w = repository();
    let (second, part) = ("~/project/.gemini/settings.json", "~/project/web/.mcp.json");
    for (path, who) in [(second, "second"), (part, "part"), (CURSOR, "own")] {
        w.write(path, &servers(json!({ "memory": server(who) })));
    }
    git(&w, "~/project", "add .");
    w.run("import .mcp.json -y").ok();
    w.run(&format!("import {second} -y")).ok().says("Extends").says("Extended");
    w.run(&format!("import {part} -y")).ok();
    w.run("import cursor -y").ok();
    for (path, name, who) in [
        (FILE, "memory", "team"),
        (second, "memory-gemini", "second"),
        (part, "memory-web", "part"),
    ] {
        assert_portable(&w, path, name);
        run_in(&w, "~/project/web", &format!("call env text=WHO --only {name}")).ok().says(who);
    }
    assert!(!w.read(LOCK).contains("cursor") && !w.path("~/project/web/stockade.lock").exists());
    w.run("addon apply --check").ok();
}

#[test]
fn a_file_is_shared_only_once_git_tracks_it() {
    let ignored = repository();
    ignored.write("~/project/.gitignore", ".mcp.json");
    ignored.run("import .mcp.json -y").ok().never_says("stockade.lock").never_says("commit");
    let not_added = repository();
    not_added.run("import .mcp.json -y").ok().says("do not commit it as it is");
    for w in [&ignored, &not_added] {
        assert!(w.read(FILE).contains(&w.expand("[ROOT]/bin/stockade")) && !w.path(LOCK).exists());
    }
    not_added.run("disconnect .mcp.json").ok();
    git(&not_added, "~/project", "add .");
    not_added.run("import .mcp.json -y").ok();
    assert_portable(&not_added, FILE, "memory");
}

#[test]
fn a_lock_that_cannot_be_written_is_left_alone_and_named_with_the_cause() {
    let w = tracked();
    w.write(LOCK, "format_version = [");
    let import = w.run("import .mcp.json -y --json").fails_with("could not be written");
    assert!(import.json()["locks"][0]["error"].to_string().contains("stockade.lock:1"));
    assert_eq!(w.read(LOCK), "format_version = [");
    w.run("call memory__pid").ok();

    std::fs::remove_file(w.path(LOCK)).unwrap();
    w.run("import").ok().says("`stockade addon export --project` in ~/project");
}

#[test]
fn connecting_a_tracked_file_says_how_to_share_the_addons() {
    let w = tracked();
    w.run("connect .mcp.json").ok().says("stockade addon export --project");
    w.run("connect cursor").ok().never_says("export");
    assert!(!w.path(LOCK).exists());
}

#[test]
fn disconnecting_takes_away_a_lock_that_only_imports_have_touched() {
    let second = "~/project/.cursor/mcp.json";
    let w = repository();
    w.write(second, &servers(json!({ "notes": server("second") })));
    git(&w, "~/project", "add .");
    for path in [FILE, second] {
        w.run(&format!("import {path} -y")).ok();
    }
    w.run("disconnect claude-code").ok();
    assert!(w.path(LOCK).exists());
    w.run("disconnect cursor").ok().says("Deleted ~/project/stockade.lock");
    assert!(!w.path(LOCK).exists());

    let edit = |w: &World| w.edit(LOCK, "format_version", "# Ours.\nformat_version");
    let add = |w: &World| drop(git(w, "~/project", "add stockade.lock"));
    for adopt in [edit, add] {
        let w = tracked();
        w.run("import .mcp.json -y").ok();
        adopt(&w);
        w.run("disconnect claude-code").ok().says("~/project/stockade.lock stays");
        assert!(w.path(LOCK).exists());
    }
}
