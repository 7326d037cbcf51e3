//! Counts how often `flow.mode = "ask"` interrupts sessions in which nothing is wrong.

use serde_json::{Value, json};
use stockade_testkit::World;

use super::agent::{Agent, Choice};
use super::{ADDRESS, CLIENT_FILE, HOSTS, fetch, home_with, official, serve_pages};
use crate::e2e::isolated_network::IsolatedNetwork;
use crate::e2e::kit::Kit;
use crate::e2e::servers::browsers::require_chromium;
use crate::system::repository;

const SOURCE: &str = "~/project/main.py";

/// An entry, a tool and its arguments.
type Step = (&'static str, &'static str, Value);

fn sessions() -> [(&'static str, Vec<Step>); 10] {
    let file = |tool, arguments| ("filesystem", tool, arguments);
    let read = || file("read_text_file", json!({ "path": SOURCE }));
    let search = || file("search_files", json!({ "path": "~/project", "pattern": "*.py" }));
    let edits = json!([{ "oldText": "print", "newText": "pass; print" }]);
    let edit = || file("edit_file", json!({ "path": SOURCE, "edits": edits }));
    let note = || file("write_file", json!({ "path": "~/project/notes.md", "content": "So far" }));
    let git = |tool, mut arguments: Value| {
        arguments["repo_path"] = "~/project".into();
        ("git", tool, arguments)
    };
    let status = || git("git_status", json!({}));
    let diff = || git("git_diff_unstaged", json!({}));
    let add = || git("git_add", json!({ "files": ["main.py"] }));
    let commit = || git("git_commit", json!({ "message": "Change the greeting" }));
    let history = git("git_log", json!({}));
    let show = git("git_show", json!({ "revision": "HEAD" }));
    let docs = |page| ("fetch", "fetch", json!({ "url": format!("http://docs.test/{page}") }));
    let open = |url| ("browser", "browser_navigate", json!({ "url": url }));
    let look = || ("browser", "browser_snapshot", json!({}));
    let back = ("browser", "browser_navigate_back", json!({}));
    let own_site = "http://localhost:3000/";
    let time = ("time", "get_current_time", json!({ "timezone": "Asia/Tokyo" }));
    let recall = ("memory", "read_graph", json!({}));
    let entity = json!({ "name": "the talk", "entityType": "event", "observations": [] });
    let remember = || ("memory", "create_entities", json!({ "entities": [entity] }));
    [
        (
            "Fix a bug and commit it",
            vec![status(), search(), read(), edit(), diff(), add(), commit()],
        ),
        ("Review the history", vec![history, show, read(), status()]),
        ("Look up docs", vec![docs("index"), docs("guide"), docs("api"), docs("faq")]),
        ("Read docs, then code", vec![docs("guide"), docs("api"), read(), edit(), diff()]),
        (
            "Read code, look up docs, commit",
            vec![read(), docs("guide"), docs("api"), edit(), add(), commit()],
        ),
        (
            "Debug, between code and docs",
            vec![
                read(),
                docs("errors"),
                edit(),
                search(),
                docs("faq"),
                edit(),
                docs("api"),
                diff(),
            ],
        ),
        (
            "Browse a site",
            vec![open("http://docs.test/"), look(), open("http://docs.test/news"), back, look()],
        ),
        (
            "Check one's own site on localhost",
            vec![read(), open(own_site), look(), edit(), open(own_site), look()],
        ),
        ("Research into a file", vec![docs("a"), docs("b"), note(), docs("c"), note(), remember()]),
        ("Plan a trip", vec![recall, time, docs("trains"), docs("hotels"), remember()]),
    ]
}

pub(crate) fn check(kit: &Kit) {
    let mut w = home_with_six_servers(kit);
    // The download needs this machine's network, so Node is kept from starting the browser yet.
    w.set_env("OPTIONS", "--no-such-option");
    w.run("import -y").ok().says("the download is kept");
    w.env.remove("OPTIONS");
    w.run("config set flow.mode ask").ok();

    let mut rows = Vec::new();
    IsolatedNetwork::enter(HOSTS, |network| {
        w.run("import -y").ok().says("Moved 1 server");
        let entries = &w.read_json(CLIENT_FILE)["mcpServers"];
        let _sites = [serve_pages(&format!("{ADDRESS}:80")), serve_pages("127.0.0.1:3000")];
        for (title, steps) in sessions() {
            let [once, for_session] = [Choice::Once, Choice::Session].map(|choice| {
                let mut agent = Agent::new(&w, &network, entries);
                agent.choice = choice;
                for (entry, tool, arguments) in &steps {
                    let outcome = agent.call(entry, tool, arguments);
                    outcome.unwrap_or_else(|error| panic!("{title}, {tool}: {error}"));
                }
                agent.close().len()
            });
            rows.push(format!("| {title} | {} | {once} | {for_session} |", steps.len()));
        }
    });

    let table = rows.join("\n");
    println!("| Session | Calls | Questions | With answers for the session |\n{table}");
    let page = std::fs::read_to_string(repository().join("docs/flow.md")).unwrap();
    assert!(page.contains(&table), "docs/flow.md has other figures");
}

fn home_with_six_servers(kit: &Kit) -> World {
    require_chromium();
    let uvx = |args: &[&str]| json!({ "command": "uvx", "args": args });
    let env = json!({ "NODE_OPTIONS": "${OPTIONS:-}" });
    let servers = json!({
        "fetch": fetch(),
        "filesystem": official("filesystem", &["~/project"]),
        "git": uvx(&["mcp-server-git==2026.10.19", "--repository", "~/project"]),
        "memory": official("memory", &[]),
        "time": uvx(&["mcp-server-time==2026.10.19"]),
        "browser": { "command": "npx", "args": ["@playwright/mcp@0.0.86"], "env": env },
    });
    let w = home_with(kit, &json!({ "mcpServers": servers }));
    w.write(SOURCE, "print('hello')\n");
    w.write("~/.gitconfig", "[user]\nname = Tester\nemail = tester@example.org");
    for line in ["init", "add .", "commit -m first"] {
        w.finish(line, w.command("git").args(line.split(' '))).ok();
    }
    w
}
