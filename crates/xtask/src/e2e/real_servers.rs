//! Four real servers do real work, confined, for both official clients.

use serde_json::json;
use stockade_testkit::{User, World};

use super::kit::{Client, Kit, Python};

const MEMORY: &str = r#"[addon]
name = "memory"
[mcp]
command = "npx"
args = ["-y", "@modelcontextprotocol/server-memory@2026.8.31"]
env = { MEMORY_FILE_PATH = "{data}/memory.jsonl" }
[capabilities]
read = []"#;

const TIME: &str = r#"[addon]
name = "time"
[mcp]
command = "mcp-server-time"
[install]
manager = "uv"
package = "mcp-server-time"
version = "2026.10.19"
[capabilities]
read = []"#;

pub(super) fn check(kit: &Kit, user: User, python: Python) {
    let w = kit.world(user, python);
    w.write("~/project/a.txt", "the text");
    w.write("~/.ssh/id_ed25519", "the key");
    w.write("~/memory/stockade-addon.toml", MEMORY);
    w.write("~/time/lean-ctx-addon.toml", TIME);
    git(&w, "init ~/project");
    git(&w, "init ~/elsewhere");
    git(&w, "config user.name Tester");
    git(&w, "config user.email tester@example.org");

    let filesystem = "npm:@modelcontextprotocol/server-filesystem@2026.8.31";
    w.run(&format!("addon add {filesystem} --name fs --allow-write ~/project -y -- /")).ok();
    w.run("call fs__read_text_file path=~/project/a.txt").ok().says("the text");
    w.run("call fs__read_text_file path=~/.ssh/id_ed25519").fails_with("EACCES");
    w.run("addon add ~/memory -y").ok();
    let installed_with = if python == Python::Uv { "with uv" } else { "with pip" };
    w.run("addon add ~/time -y").ok().says(installed_with);
    w.run("addon add pypi:mcp-server-git==2026.10.19 --name git --allow-write ~/project --allow-env USER -y").ok();
    for addon in ["fs", "memory", "time", "git"] {
        let info = w.run(&format!("addon info {addon} --json")).ok().json();
        let packages = info["packages"].as_array().unwrap();
        assert!(
            packages.len() > 10 && packages.iter().all(|package| package["hashes"][0].is_string())
        );
    }
    // The newest versions change over time, so this checks only that each answer can be read.
    w.run("addon outdated git").ok();
    w.run("addon outdated fs").ok();
    for client in [Client::TypeScript, Client::Python] {
        use_each_server(kit, &w, client);
    }
    w.run("addon verify").ok();
}

fn use_each_server(kit: &Kit, w: &World, client: Client) {
    let folder = format!("~/project/{client:?}");
    let draft = "~/project/draft.txt";
    let moved = format!("{folder}/final.txt");
    let fact = format!("seen by {client:?}");
    let entity = json!({ "name": fact, "entityType": "note", "observations": [] });
    let calls = [
        ("fs__write_file", json!({ "path": draft, "content": "first" })),
        (
            "fs__edit_file",
            json!({ "path": draft, "edits": [{ "oldText": "first", "newText": "second" }] }),
        ),
        ("fs__create_directory", json!({ "path": folder })),
        ("fs__move_file", json!({ "source": draft, "destination": moved })),
        ("git__git_add", json!({ "repo_path": "~/project", "files": [moved] })),
        ("git__git_commit", json!({ "repo_path": "~/project", "message": fact })),
        ("memory__create_entities", json!({ "entities": [entity] })),
        (
            "time__convert_time",
            json!({ "source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo" }),
        ),
    ];
    let done: Vec<String> =
        kit.session(w, client, &calls).into_iter().map(Result::unwrap).collect();
    assert!(done[7].contains("T21:00:00+09:00"), "{}", done[7]);
    assert_eq!(w.read(&moved), "second");
    let commit = git(w, "show --stat");
    assert!(commit.contains(&fact) && commit.contains("final.txt"), "{commit}");

    // This session has a new gateway, so the memory server must have stored the fact on disk.
    let calls = [
        ("memory__read_graph", json!({})),
        ("fs__read_text_file", json!({ "path": "~/.ssh/id_ed25519" })),
        ("fs__write_file", json!({ "path": "~/.bashrc", "content": "x" })),
        ("git__git_status", json!({ "repo_path": "~/elsewhere" })),
    ];
    let outcomes = kit.session(w, client, &calls);
    assert!(outcomes[0].as_ref().unwrap().contains(&fact));
    assert!(
        outcomes[1..].iter().all(Result::is_err) && !w.path("~/.bashrc").exists(),
        "{outcomes:?}"
    );
}

fn git(w: &World, line: &str) -> String {
    w.finish(line, w.command("git").args(w.expand(line).split(' '))).ok().stdout
}
