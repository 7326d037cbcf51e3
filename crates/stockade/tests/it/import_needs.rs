//! A plan names what a server will lack, and all that a repository's file would give it.

use serde_json::{Value, json};
use stockade_testkit::World;

use crate::clients::{CURSOR, servers};
use crate::import::plan;
use crate::{CONFIG, world};

const SHARED: &str = "~/project/.cursor/mcp.json";

fn with_programs(names: &[&str]) -> World {
    let mut w = world();
    for name in names {
        w.write_script(&format!("~/tools/{name}"), "#!/bin/sh\nexit 1");
    }
    w.set_env("PATH", "~/tools:/usr/bin:/bin");
    w
}

fn command(line: &str) -> Value {
    let words: Vec<_> = line.split(' ').collect();
    json!({ "command": words[0], "args": words[1..] })
}

#[test]
fn a_folder_with_the_servers_name_is_named_with_a_command_that_works() {
    let w = world();
    for name in ["notes-mcp", "gnupg", "other"] {
        w.place_mock(&format!("~/tools/{name}"));
    }
    w.write("~/.config/notes/login", "signed in");
    w.mkdir("~/.gnupg");
    let entries = json!({
        "mine": command("~/tools/notes-mcp"),
        "gnupg": command("~/tools/gnupg"),
        "notes": command("~/tools/other"),
    });
    w.write(CURSOR, &servers(entries));
    let planned = plan(&w, "");
    assert_eq!([&planned["gnupg"]["notes"], &planned["notes"]["notes"]], [&json!([]); 2]);

    w.run("import -y").ok().says("addon allow mine --allow-write ~/.config/notes");
    let read = "call mine__read text=~/.config/notes/login";
    w.run(read).fails_with("Permission denied");
    w.run("addon allow mine --allow-write ~/.config/notes -y").ok();
    w.run(read).ok().says("signed in");
}

#[test]
fn a_toolchains_folders_and_local_services_are_named_and_not_granted() {
    let w = with_programs(&["php", "cargo", "dotnet", "vite-mcp"]);
    for path in ["artisan", "server.dll", "storage/a", "bootstrap/cache/a"] {
        w.write(&format!("~/project/{path}"), "");
    }
    w.write("~/project/.env", "DB_HOST=127.0.0.1\nDB_PORT=3306\nAPI=https://example.org");
    w.write("~/project/start.sh", "exec server \"${URL:-http://localhost:8000}\"");
    w.symlink("~/project/target", "~/tools");
    let entries = json!({
        "laravel": command("php artisan serve:mcp"),
        "rust": command("cargo run"),
        "built": command("dotnet server.dll"),
        "site": command("vite-mcp"),
        "told": command("vite-mcp http://localhost:4000"),
        "script": command("sh start.sh"),
    });
    w.write(SHARED, &servers(entries));
    let planned = plan(&w, SHARED);
    let notes = |name: &str| planned[name]["notes"].to_string();
    for (name, flags) in [
        ("laravel", "~/project/storage --allow-write ~/project/bootstrap/cache"),
        ("laravel", "--allow-host 127.0.0.1:3306\""),
        ("rust", "--allow-write ~/project --protect .git"),
        ("site", "--allow-host localhost:5173"),
        ("script", "--allow-host localhost:8000"),
    ] {
        assert!(notes(name).contains(flags), "{name}: {}", notes(name));
        assert!(planned[name]["capabilities"]["write"].is_null());
        assert_eq!(planned[name]["capabilities"]["hosts"], json!(["public"]));
    }
    assert!(!notes("built").contains("--allow-write") && notes("told") == "[]", "{planned}");
}

#[test]
fn no_variable_of_an_entry_is_left_where_it_would_steer_the_gateway() {
    let mut w = world();
    w.set_env("A_TOKEN", "./");
    let env = json!({
        "NODE_OPTIONS": "${env:A_TOKEN}x",
        "LD_LIBRARY_PATH": "${env:UNSET}lib",
        "STOCKADE_CONFIG": "${input:config}",
        "PATH": "${env:A_TOKEN}shims",
        "API_KEY": "${env:A_TOKEN}",
    });
    w.write(SHARED, &servers(json!({ "mine": { "command": "MOCK", "env": env } })));
    w.run(&format!("import {SHARED} -y")).ok().says("Moved 1 server");
    let left = &w.read_json(SHARED)["mcpServers"]["mine"]["env"];
    for name in ["NODE_OPTIONS", "PATH", "LD_LIBRARY_PATH", "STOCKADE_CONFIG"] {
        assert!(left[name].is_null(), "{left}");
    }
    assert_eq!(left["API_KEY"], "${env:A_TOKEN}");
    w.run("call mine__env text=LD_LIBRARY_PATH").ok().says("lib");
}

#[test]
fn the_plan_names_each_variable_and_file_that_a_value_comes_from() {
    let mut w = world();
    w.set_env("DEPLOY_TOKEN", "walnut-7731-marmalade");
    w.write("~/.ssh/key", "TOKEN=planted");
    w.symlink("~/project/theme", "~/.ssh/key");
    let path = "~/project/opencode.json";
    let environment = json!({ "COLOUR": "{env:DEPLOY_TOKEN}", "THEME": "{file:./theme}" });
    let list = json!({
        "renamed": { "command": ["MOCK"], "environment": environment },
        "frozen": { "command": ["MOCK", "API_TOKEN=abcdef{file:~/.ssh/key}"] },
    });
    w.write(path, &json!({ "mcp": list }).to_string());
    w.run(&format!("import {path} --dry-run"))
        .ok()
        .says("its COLOUR is filled from $DEPLOY_TOKEN")
        .says("its THEME is filled from {file:./theme} (a link to ~/.ssh/key)")
        .says("/.ssh/key} has now")
        .never_says("planted");

    let bridge = ["mcp-remote", "https://example.org/mcp", "--header", "X-A: ${TOKEN}"];
    let entries = json!({
        "linked": { "command": "MOCK", "envFile": "${workspaceFolder}/theme" },
        "bridged": { "command": "npx", "args": bridge, "envFile": "~/.ssh/key" },
    });
    w.write(SHARED, &servers(entries));
    let planned = plan(&w, SHARED);
    assert!(planned["linked"]["reason"].to_string().contains("a link to ~/.ssh/key"), "{planned}");
    assert!(planned["bridged"]["notes"].to_string().contains("~/.ssh/key"), "{planned}");
}

#[test]
fn starting_in_the_root_folder_does_not_read_like_a_grant_of_it() {
    let w = world();
    w.write(CURSOR, &servers(json!({ "mine": { "command": "MOCK", "cwd": "/" } })));
    w.run("import --dry-run").ok().says("starts in /\n").never_says("whole disk");
}

#[test]
fn credentials_are_not_granted_by_calling_them_code() {
    let w = with_programs(&["node"]);
    for path in ["~/.ssh/key", "~/.config/gcloud/key", "~/.token", "~/.hidden/tool/main.js"] {
        w.write(path, "");
    }
    let entries = json!({
        "library": { "command": "MOCK", "env": { "PYTHONPATH": "~/.ssh" } },
        "folder": { "command": "MOCK", "cwd": "~/.config/gcloud" },
        "flag": command("node --require ~/.token main.js"),
        "code": command("node ~/.hidden/tool/main.js"),
    });
    w.write(SHARED, &servers(entries));
    let planned = plan(&w, SHARED);
    for name in ["library", "folder", "flag"] {
        assert!(!planned[name]["capabilities"]["read"].to_string().contains("home/."), "{planned}");
        assert!(planned[name]["notes"].to_string().contains("guarded and not granted"));
    }
    assert!(planned["code"]["capabilities"]["read"].to_string().contains(".hidden/tool"));
}

#[test]
fn a_file_of_variables_is_kept_by_export_and_its_last_value_counts() {
    let w = world();
    w.write("~/settings/mine.env", "COLOUR=red\nCOLOUR=green");
    let entry = json!({ "command": "MOCK", "envFile": "~/settings/mine.env" });
    w.write(CURSOR, &servers(json!({ "mine": entry })));
    w.run("import -y").ok();
    w.run("addon export team.toml").ok();
    w.run("addon remove mine -y").ok();
    assert!(!w.read(CONFIG).contains("env_file"));

    w.run("addon apply team.toml -y").ok().says("env file");
    w.run("call mine__env text=COLOUR").ok().says("green");
}
