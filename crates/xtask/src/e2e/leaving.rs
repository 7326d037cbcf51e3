//! A user imports, works and leaves: with the real memory server, and with a real keyring.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use stockade_testkit::{User, World};

use super::import::command_of;
use super::keyring::{start_bus, start_keyring};
use super::keyring_logins::entries_in_keyring;
use super::kit::{Client, Kit, Python};
use crate::system::require;

const CURSOR: &str = "~/.cursor/mcp.json";
const CODEX: &str = "~/.codex/config.toml";
const PROJECT: &str = "~/project/.mcp.json";
const DATA: &str = "~/.local/share/stockade";

/// The paths that are new, changed or gone since `before`.
fn changes(w: &World, before: &BTreeMap<PathBuf, Vec<u8>>) -> Vec<PathBuf> {
    let now = w.snapshot();
    let gone = before.keys().filter(|path| !now.contains_key(*path));
    now.keys().filter(|path| now.get(*path) != before.get(*path)).chain(gone).cloned().collect()
}

pub(super) fn memory_server(kit: &Kit) {
    // No other check has this user's temporary folders.
    let mut w = kit.world(User::unshared(), Python::Pip);
    let temporary = format!("/var/tmp/stockade-{}", w.user.id().unwrap());
    w.env.remove("NPM_CONFIG_CACHE");
    w.set_env("TMPDIR", w.mkdir("~/tmp").to_str().unwrap());
    let memory = json!({ "command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"] });
    let mut shared = memory.clone();
    shared["env"] = json!({ "MEMORY_FILE_PATH": "~/project/graph.jsonl" });
    w.write(CURSOR, &json!({ "mcpServers": { "memory": memory } }).to_string());
    w.write(PROJECT, &format!(" {:#}\r\n", json!({ "mcpServers": { "memory": shared } })));
    let call = |file: &str, tool: &str, arguments: Value| {
        let command = command_of(&w, file, "memory");
        kit.session_with(&w, Client::TypeScript, &command, &[(tool, arguments)]).remove(0).unwrap()
    };
    let remember = |file: &str, name: &str| {
        let entity = json!({ "name": name, "entityType": "note", "observations": [] });
        call(file, "create_entities", json!({ "entities": [entity] }));
    };
    remember(CURSOR, "from before");
    let before = w.snapshot();

    w.run("import cursor -y --deny-rule").ok().says("Moved 1 server");
    w.run(&format!("import {PROJECT} -y --deny-rule")).ok().says("Moved 1 server");
    remember(CURSOR, "through Stockade");
    remember(PROJECT, "in the project");
    assert!(!w.path("~/project/graph.jsonl").exists());
    // A gateway that is killed with its keeper leaves its temporary folder.
    let abandoned = Path::new(&temporary).join("t0000000/inner");
    w.finish("mkdir", w.command("mkdir").arg("-p").arg(abandoned)).ok();

    w.run("uninstall --purge -y").ok().never_says("mcp-server-data");
    let changed = changes(&w, &before);
    let names: Vec<_> = changed.iter().map(|path| path.file_name().unwrap()).collect();
    assert_eq!(names, ["memory.jsonl", "graph.jsonl"], "{changed:#?}");
    assert!(!Path::new(&temporary).exists());

    let personal = call(CURSOR, "read_graph", json!({}));
    assert!(personal.contains("from before") && personal.contains("through Stockade"));
    let mut direct = vec!["env".to_owned(), w.expand("MEMORY_FILE_PATH=~/project/graph.jsonl")];
    direct.extend(command_of(&w, PROJECT, "memory"));
    let graph = kit.session_with(&w, Client::TypeScript, &direct, &[("read_graph", json!({}))]);
    assert!(graph[0].as_ref().unwrap().contains("in the project"));
}

/// Each secret has this word, which no file of Stockade's may then hold.
const WORD: &str = "walnut";

fn write_clients(w: &World) -> [Vec<u8>; 2] {
    let cursor = w.expand(
        r#"{"mcpServers": { // Mine.
        "one": {"command": "MOCK", "env": {"API_TOKEN": "walnut\/77\u00e531-\"one"}},
        "two": {"command": "MOCK", "args": ["postgres://me:walnut-two@${env:DB_HOST}/db"]}}}"#,
    );
    let utf16 = format!("\u{FEFF}{cursor}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let codex = "[mcp_servers.three]\r\ncommand = 'MOCK'\r\nargs = ['--api-key', 'walnut-3']\r\n";
    let files: [Vec<u8>; 2] = [utf16, w.expand(codex).into_bytes()];
    w.write_bytes(CURSOR, &files[0]);
    w.write_bytes(CODEX, &files[1]);
    files
}

fn read_clients(w: &World) -> [Vec<u8>; 2] {
    [CURSOR, CODEX].map(|file| std::fs::read(w.path(file)).unwrap())
}

/// Stockade's files that hold the word, in UTF-8 or UTF-16.
fn in_clear(w: &World) -> Vec<PathBuf> {
    let mut files = w.snapshot();
    files.retain(|path, bytes| {
        bytes.retain(|byte| *byte != 0);
        let is_own = path.starts_with(w.path(DATA)) || path.starts_with(w.path("~/.config"));
        is_own && String::from_utf8_lossy(bytes).contains(WORD)
    });
    files.into_keys().collect()
}

fn keyring_world(kit: &Kit) -> World {
    require("dbus", &["dbus-daemon", "--version"]);
    require("gnome-keyring", &["gnome-keyring-daemon", "--version"]);
    let mut w = kit.world(User::Current, Python::Pip);
    w.set_env("XDG_RUNTIME_DIR", w.mkdir("~/run").to_str().unwrap());
    w.set_env("DB_HOST", "db.example.org");
    w
}

pub(super) fn backups_hold_no_secret_of_the_keyring(kit: &Kit) {
    let w = keyring_world(kit);
    let _bus = start_bus(&w);
    let keyring = start_keyring(&w);
    let originals = write_clients(&w);
    w.run("import -y --deny-rule").ok().says("Moved 3 servers");
    assert_eq!(in_clear(&w), [] as [PathBuf; 0]);
    w.run_with_input("secret set API_TOKEN --addon one", "another value").ok();
    w.run("addon remove three --purge -y").ok();

    // An edit needs no keyring. Putting a secret back does, and loses nothing without one.
    drop(keyring);
    w.run("connect cursor").ok();
    let connected = read_clients(&w);
    w.run("disconnect --all").fails_with("no keyring is running").says("--without-secrets");
    w.run("uninstall --purge -y").exits(1).says("nothing was purged");
    assert_eq!(read_clients(&w), connected);

    let keyring = start_keyring(&w);
    w.run("disconnect --all").ok();
    assert_eq!(read_clients(&w), originals);
    assert_eq!(in_clear(&w), [] as [PathBuf; 0]);

    w.run("import codex -y").ok();
    lock_keyring(&w);
    w.run("disconnect codex").fails_with("unlock the keyring");
    drop(keyring);
    w.run("uninstall --purge -y --without-secrets").exits(1).says("entries stay in the keyring");
    assert!(w.read(CODEX).contains("'--api-key', 'STOCKADE_KEYRING_"));

    let _keyring = start_keyring(&w);
    let mut other_store = w.stockade("secret set OTHER");
    let value = std::fs::File::open(w.write("~/value", "another store's")).unwrap();
    w.finish("secret set", other_store.env("STOCKADE_HOME", w.path("~/other")).stdin(value)).ok();
    assert!(entries_in_keyring(&w) > 5);
    w.run("uninstall --purge -y").ok();
    assert_eq!(entries_in_keyring(&w), 1);
    assert!(!w.path(DATA).exists());
}

/// Secrets that were stored without a keyring, or spelt out in an entry, move to one later.
pub(super) fn a_secret_that_moves_later_leaves_no_copy(kit: &Kit) {
    let w = keyring_world(kit);
    let originals = write_clients(&w);
    w.run("import codex -y").ok();
    w.run("addon add --name typed --env API_TOKEN=walnut-typed -y -- MOCK").ok();
    let config = "~/.config/stockade/config.toml";
    w.write(config, &w.read(config).replace("API_TOKEN = \"walnut-typed\"", ""));
    let secret = w.run("secret list --json").ok().json()["secrets"][0]["name"].clone();

    let _bus = start_bus(&w);
    let _keyring = start_keyring(&w);
    let clear = in_clear(&w);
    for folder in ["backups", "edits", "receipts"] {
        assert!(clear.iter().any(|path| path.parent().unwrap().ends_with(folder)), "{clear:?}");
    }
    w.run_with_input("secret set API_TOKEN --addon typed", "walnut-typed").ok();
    let set = format!("secret set {} --addon three", secret.as_str().unwrap());
    w.run_with_input(&set, "a new value").ok().says("system's keyring");
    assert_eq!(in_clear(&w), [] as [PathBuf; 0]);

    // Each entry is found by its tag, even without the file that lists it.
    std::fs::remove_file(w.path(&format!("{DATA}/secrets.json"))).unwrap();
    w.run("uninstall --purge -y").ok();
    assert_eq!(read_clients(&w), originals);
    assert_eq!(entries_in_keyring(&w), 0);
}

fn lock_keyring(w: &World) {
    let mut lock = w.command("dbus-send");
    lock.args(["--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets"]);
    lock.arg("org.freedesktop.Secret.Service.Lock");
    lock.arg("array:objpath:/org/freedesktop/secrets/collection/login");
    w.finish("dbus-send", &mut lock).ok();
}
