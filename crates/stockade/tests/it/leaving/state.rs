//! What a server has saved goes back, or its place is named. The mock stands in for the memory
//! server, and the tests write its file.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use stockade_testkit::World;

use super::{DATA, write_cursor};
use crate::clients::{CURSOR, servers};
use crate::packages::with_npm;
use crate::{ADDONS, Shorthand, world};

const PACKAGE: &str = "@modelcontextprotocol/server-memory";
const COPY: &str = "~/.local/share/stockade/addons/data/memory/memory.jsonl";
const NAMED: &str = "~/notes/graph.jsonl";
const BESIDE_CODE: &str =
    "~/.npm/_npx/0a1b/node_modules/@modelcontextprotocol/server-memory/dist/memory.jsonl";

/// A home in which Cursor has the memory server, with these variables.
fn with_memory(env: Value) -> World {
    let w = with_npm(world());
    let npm = "~/node/v22.0.0/bin/npm";
    let script = w.read(npm).replace("{\"demo\":", "{\"memory\":").replace("demo", PACKAGE);
    w.write_bytes(npm, script.as_bytes());
    let entry = json!({ "command": "npx", "args": ["-y", format!("{PACKAGE}@1.0.0")], "env": env });
    w.write(CURSOR, &servers(json!({ "memory": entry })));
    w.mkdir("~/notes");
    w.mkdir(BESIDE_CODE.trim_end_matches("memory.jsonl"));
    w
}

fn imported() -> World {
    let w = with_memory(json!({ "MEMORY_FILE_PATH": NAMED }));
    w.write(NAMED, "old");
    w.run("import -y").ok().says("gets a copy of");
    assert_eq!(w.read(COPY), "old");
    w
}

#[test]
fn the_memory_goes_back_to_where_the_server_reads_it() {
    for (env, origin) in [(json!({ "MEMORY_FILE_PATH": NAMED }), NAMED), (json!({}), BESIDE_CODE)] {
        for has_file in [true, false] {
            let w = with_memory(env.clone());
            if has_file {
                w.write(origin, "old");
            }
            w.run("import -y").ok();
            w.write(COPY, "new");
            w.run("disconnect cursor").ok().says(&format!("back in {origin}"));
            assert_eq!(w.read(origin), "new");

            w.write(origin, "saved without Stockade");
            w.run("import -y").ok();
            assert_eq!(w.read(COPY), "saved without Stockade");
            w.write(COPY, "newest");
            w.run("uninstall --purge -y").ok();
            assert_eq!(w.read(origin), "newest");
            assert!(!w.path("~/mcp-server-data").exists());
        }
    }
}

#[test]
fn the_memory_of_a_server_that_npx_has_never_run_is_named() {
    let w = with_memory(json!({}));
    std::fs::remove_dir_all(w.path("~/.npm")).unwrap();
    w.run("import -y").ok();
    w.write(COPY, "new");
    let hint = "entry to [ROOT]/home/mcp-server-data/memory/memory.jsonl";
    w.run("uninstall --purge -y").ok().says(hint);
    assert_eq!(w.read("~/mcp-server-data/memory/memory.jsonl"), "new");
}

#[test]
fn the_memory_waits_for_the_last_client() {
    let w = imported();
    w.run("connect zed").ok();
    w.write(COPY, "new");
    w.run("disconnect cursor").ok().says(COPY).says("zed/settings.json still uses the addon");
    assert_eq!(w.read(NAMED), "old");
    w.run("disconnect zed").ok();
    assert_eq!(w.read(NAMED), "new");
}

#[test]
fn a_file_that_has_changed_since_the_import_is_kept_beside_the_copy() {
    let w = imported();
    w.write(COPY, "confined");
    w.write(NAMED, "direct");
    w.run("disconnect --all").ok().says(COPY).says("has changed since the import");
    w.run("import -y").ok().says("differs from ~/notes/graph.jsonl");
    w.write("~/mcp-server-data/memory/memory.jsonl", "earlier");
    w.run("uninstall --purge -y").ok().says("to ~/mcp-server-data/memory.2");
    assert_eq!(w.read(NAMED), "direct");
    assert_eq!(w.read("~/mcp-server-data/memory/memory.jsonl"), "earlier");
    assert_eq!(w.read("~/mcp-server-data/memory.2/memory.jsonl"), "confined");
}

#[test]
fn state_goes_back_through_no_link() {
    let replace_with_link = |w: &World, path: &str| {
        std::fs::remove_file(w.path(path)).unwrap();
        w.symlink(path, "~/.ssh/key");
    };
    let w = imported();
    w.write("~/.ssh/key", "private");
    replace_with_link(&w, COPY);
    w.run("disconnect --all").ok();
    assert_eq!(w.read(NAMED), "old");
    w.run("import -y").ok();
    assert_eq!([w.read(COPY), w.read("~/.ssh/key")], ["old", "private"]);

    // The link's target has the content that the import saw.
    w.write("~/.ssh/key", "old");
    w.write(COPY, "new");
    replace_with_link(&w, NAMED);
    w.run("uninstall --purge -y").ok();
    assert_eq!(w.read("~/.ssh/key"), "old");
    assert_eq!(w.read("~/mcp-server-data/memory/memory.jsonl"), "new");
}

#[test]
fn state_goes_back_through_no_link_that_is_swapped_in_meanwhile() {
    let w = imported();
    let key = w.write("~/.ssh/key", "private");
    let old = w.write("~/notes/old", "old");
    let (named, next) = (w.path(NAMED), w.path("~/notes/next"));
    let traces = format!("{DATA}/clients/traces.json");
    let noted = w.read(&traces);
    w.write(COPY, "new");
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                std::fs::hard_link(&old, &next).unwrap();
                std::fs::rename(&next, &named).unwrap();
                std::os::unix::fs::symlink(&key, &next).unwrap();
                std::fs::rename(&next, &named).unwrap();
            }
        });
        for _ in 0..120 {
            w.write_bytes(&traces, noted.as_bytes());
            w.run("disconnect --all");
        }
        is_done.store(true, Ordering::Relaxed);
    });
    assert_eq!(w.read("~/.ssh/key"), "private");
}

#[test]
fn a_second_import_takes_over_nothing_from_behind_a_link() {
    let w = imported();
    w.run("disconnect --all").ok();
    w.write("~/other/graph.jsonl", "another's");
    std::fs::remove_file(w.path(COPY)).unwrap();
    std::fs::remove_dir_all(w.path("~/notes")).unwrap();
    w.symlink("~/notes", "~/other");
    w.run("import -y").ok();
    assert!(!w.path(COPY).exists());
}

#[test]
fn a_folder_of_state_is_saved_with_its_empty_files_and_folders() {
    let w = world();
    w.add_mock("m", "");
    let home = format!("{ADDONS}/data/m");
    w.write(&format!("{home}/notes/.git/HEAD"), "ref: refs/heads/main");
    w.mkdir(&format!("{home}/notes/.git/refs/heads"));
    w.write(&format!("{home}/notes/done"), "");
    w.write(&format!("{home}/notes/.cache/x"), "a cache");
    w.mkdir(&format!("{home}/unused"));
    w.run("uninstall --purge -y").ok();
    let is_saved = |name: &str| w.path(&format!("~/mcp-server-data/m/{name}")).exists();
    assert!(["notes/.git/HEAD", "notes/.git/refs/heads", "notes/done"].into_iter().all(is_saved));
    assert!(!is_saved("notes/.cache") && !is_saved("unused"));
}

#[test]
fn the_memory_of_an_import_that_noted_no_origin_goes_back_too() {
    let hour = Duration::from_secs(3600);
    let now = SystemTime::now();
    for (flags, edited, expected) in
        [("", now - hour, "new"), ("--merge", now - hour, "new"), ("", now + hour, "old")]
    {
        let w = with_memory(json!({}));
        let origin = std::fs::File::open(w.write(BESIDE_CODE, "old")).unwrap();
        w.run(&format!("import -y {flags}")).ok();
        std::fs::remove_file(w.path(&format!("{DATA}/clients/traces.json"))).unwrap();
        origin.set_modified(edited).unwrap();
        w.write(COPY, "new");
        w.run("disconnect cursor").ok().says("memory has saved");
        assert_eq!(w.read(BESIDE_CODE), expected, "{flags}");
    }
}

#[test]
fn a_new_addon_of_the_same_name_does_not_replace_the_file() {
    let w = imported();
    w.run("addon remove memory --purge -y").ok();
    w.write(COPY, "another's");
    w.run("disconnect --all").ok().says("memory.jsonl");
    assert_eq!(w.read(NAMED), "old");
}

#[test]
fn other_state_is_named_and_outlives_a_purge() {
    let w = world();
    write_cursor(&w);
    w.run("import -y").ok();
    w.mkdir(&format!("{ADDONS}/data/one/.tool"));
    w.run(&format!("call one__write text={ADDONS}/data/one/.tool/db")).ok();
    w.write(&format!("{ADDONS}/data/one/.cache/x"), "a cache");
    w.run("disconnect cursor").ok().says(&format!("{ADDONS}/data/one: .tool/db, starts."));

    w.write("~/mcp-server-data", "in the way");
    w.run("uninstall --purge -y").exits(1).says("nothing was purged");
    std::fs::remove_file(w.path("~/mcp-server-data")).unwrap();
    w.run("uninstall --purge -y").ok().says("Moved what one has saved to ~/mcp-server-data/one");
    assert_eq!(w.read("~/mcp-server-data/one/.tool/db"), "written");
    assert!(!w.path("~/mcp-server-data/one/.cache").exists() && !w.path(DATA).exists());
}
