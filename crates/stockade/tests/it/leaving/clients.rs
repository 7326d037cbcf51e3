//! Every client's file goes back, and what cannot is named.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use stockade_testkit::World;

use super::{DATA, assert_home_is, write_cursor};
use crate::clients::{CURSOR, servers};
use crate::{Shorthand, world};

const SHOP: &str = "~/shop/.mcp.json";

fn git(w: &World, line: &str) {
    w.finish("git", w.command("git").args(line.split(' '))).ok();
}

#[test]
fn disconnect_all_undoes_every_edit_in_every_project() {
    let w = world();
    let text = w.expand("\u{FEFF}{ // Mine.\r\n\"mcpServers\": {\"é\": {\"command\": \"MOCK\"}}}");
    let cursor = w.write(CURSOR, &text);
    std::fs::set_permissions(&cursor, PermissionsExt::from_mode(0o640)).unwrap();
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    w.write_bytes(SHOP, &utf16);
    w.add_mock("added", "");
    let is_users = |path: &std::path::PathBuf| !path.to_string_lossy().contains("/stockade/");
    let mut before = w.snapshot();

    w.run("import cursor -y --deny-rule").ok().says("Moved 1 server");
    w.run(&format!("import {SHOP} -y")).ok().says("Moved 1 server");
    for client in ["codex", "gemini", "vscode", "opencode", ".vscode/mcp.json"] {
        w.run(&format!("connect {client} --deny-rule")).ok();
    }
    w.run("disconnect --all").ok().says("Restored ~/shop/.mcp.json").says("any more: added\n");

    let mut after = w.snapshot();
    before.retain(|path, _| is_users(path));
    after.retain(|path, _| is_users(path));
    assert_eq!(after, before);
    assert_eq!(cursor.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    w.run("disconnect all").ok().says("no edit of any client");
    w.run("disconnect").exits(2);
    w.run("disconnect cursor --all").exits(2);
}

#[test]
fn a_file_that_fails_holds_up_no_other_and_nothing_is_purged() {
    let w = world();
    let original = write_cursor(&w);
    let before = w.snapshot();
    w.run("import -y").ok();
    w.run("connect zed").ok();
    let imported = w.read(CURSOR);
    w.write(CURSOR, "{ broken");
    let damaged = w.write(&format!("{DATA}/clients/edits/0000000000000000.json"), "{");

    let done = w.run("disconnect --all --json").exits(1).json();
    assert_eq!(done["restored"], json!(["[ROOT]/home/.config/zed/settings.json"]));
    assert_eq!(done["failures"].as_array().unwrap().len(), 2);
    std::fs::remove_file(damaged).unwrap();
    w.run("uninstall --purge --dry-run").exits(1).says("cannot put back");
    w.run("uninstall --purge -y").exits(1).says("nothing was purged");
    assert_eq!(w.read(CURSOR), "{ broken");
    w.run("call one__pid").ok();

    w.write(CURSOR, &imported);
    w.run("uninstall --purge -y").ok();
    assert_eq!(w.read(CURSOR), original);
    assert_home_is(&w, &before);
}

#[test]
fn an_entry_that_someone_else_wrote_is_named_and_left() {
    let w = world();
    let entry = servers(json!({ "theirs": { "command": "stockade", "args": ["serve"] } }));
    w.write(CURSOR, &entry);
    w.write("~/project/.mcp.json", &entry);
    w.write("~/project/stockade.lock", "format_version = 2\n");
    git(&w, "init");
    git(&w, "add .");
    let before = w.snapshot();
    for command in ["disconnect --all", "uninstall", "uninstall --purge -y"] {
        w.run(command)
            .ok()
            .says("`theirs` in ~/.cursor/mcp.json still runs Stockade")
            .says("give it the server's own command")
            .says("git tracks the file")
            .says("~/project/stockade.lock stays");
        assert_home_is(&w, &before);
    }
}

#[test]
fn a_tracked_file_goes_back_with_the_lock_that_its_import_made() {
    let mut w = world();
    w.set_env("PATH", "[ROOT]/bin:/usr/bin:/bin");
    w.write("~/project/.mcp.json", &servers(json!({ "ours": { "command": "mock" } })));
    git(&w, "init");
    git(&w, "add .");
    let before = w.snapshot();
    w.run("import .mcp.json -y").ok();
    let plan = w.run("uninstall --dry-run --json").ok().json();
    assert_eq!(plan["removed_locks"], json!(["[ROOT]/home/project/stockade.lock"]));
    assert!(w.path("~/project/stockade.lock").exists());

    let mut elsewhere = w.stockade("uninstall --purge -y");
    w.finish("uninstall", elsewhere.current_dir("/")).ok().says("git tracks ~/project/.mcp.json");
    assert_home_is(&w, &before);
}

#[test]
fn uninstall_asks_first_and_says_what_it_leaves() {
    let w = world();
    let original = write_cursor(&w);
    w.write("~/.bashrc", "source <(stockade completions bash)\n");
    w.run("import -y").ok();
    w.add_mock("added", "");
    w.run("policy org key --org acme").ok();
    let before = w.snapshot();

    w.run("uninstall --purge").fails_with("needs your consent");
    w.run_answering("uninstall --purge", "n").fails_with("declined").says("keys/org-acme.key");
    let plan = w.run("uninstall --purge --dry-run --json").ok().json();
    assert_eq!(plan["purged"]["secrets"], 1);
    w.run("uninstall --dry-run").ok().says("puts back").says("It leaves");
    assert_home_is(&w, &before);

    let done = w.run_answering("uninstall", "y").ok().says("Restored ~/.cursor/mcp.json");
    let done = done.says("~/.config/stockade").says("secrets.json: 1 secret").says("~/.bashrc");
    done.says("rm [ROOT]/bin/stockade").says("--purge");
    assert_eq!(w.read(CURSOR), original);
    w.run("call one__pid").ok();
}
