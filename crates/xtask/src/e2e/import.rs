//! A home with three clients and five real servers is imported, used, and put back.

use serde_json::{Value, json};
use stockade_testkit::{User, World};

use super::kit::{Client, Kit, Python};

const DESKTOP: &str = "~/.config/Claude/claude_desktop_config.json";
const CURSOR: &str = "~/.cursor/mcp.json";
const CLAUDE: &str = "~/.claude.json";
const SSH_KEY: &str = "~/.ssh/id_ed25519";

/// Builds the entry of an official server.
fn npx(name: &str, args: &[&str]) -> Value {
    let package = format!("@modelcontextprotocol/server-{name}");
    let args = [&["-y", &package], args].concat();
    json!({ "command": "npx", "args": args })
}

/// Returns the program and the arguments of an entry in a client's file.
pub(super) fn command_of(w: &World, file: &str, name: &str) -> Vec<String> {
    let entry = &w.read_json(file)["mcpServers"][name];
    let all = [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap());
    all.map(|word| word.as_str().unwrap().to_owned()).collect()
}

pub(super) fn check(kit: &Kit) {
    let mut w = kit.world(User::Current, Python::Uv);
    w.env.remove("NPM_CONFIG_CACHE");
    w.write(SSH_KEY, "the planted key");
    w.write("~/project/a.txt", "the text");
    w.write("~/.gitconfig", "[user]\nname = Tester\nemail = tester@example.org");
    w.finish("git init", w.command("git").arg("init")).ok();
    write_client_files(&w);
    let originals = [DESKTOP, CURSOR, CLAUDE].map(|file| w.read(file));
    let call = |file: &str, name: &str, tool: &str, arguments: Value| {
        kit.session_with(&w, Client::TypeScript, &command_of(&w, file, name), &[(tool, arguments)])
            .remove(0)
    };
    let read_key = || call(DESKTOP, "Files", "read_text_file", json!({ "path": SSH_KEY }));
    assert_eq!(read_key().unwrap(), "the planted key");
    let entity = json!({ "name": "from before", "entityType": "note", "observations": [] });
    call(DESKTOP, "memory", "create_entities", json!({ "entities": [entity] })).unwrap();

    w.run("import -y").ok().says("Moved 5 servers").never_says("is a guess");
    let thought = json!({ "thought": "x", "nextThoughtNeeded": false, "thoughtNumber": 1, "totalThoughts": 1 });
    for (file, name, tool, arguments, expected) in [
        (CURSOR, "filesystem", "read_text_file", json!({ "path": "~/project/a.txt" }), "the text"),
        (DESKTOP, "memory", "read_graph", json!({}), "from before"),
        (
            CURSOR,
            "git",
            "git_add",
            json!({ "repo_path": "~/project", "files": ["a.txt"] }),
            "staged",
        ),
        (
            CURSOR,
            "git",
            "git_commit",
            json!({ "repo_path": "~/project", "message": "first" }),
            "committed",
        ),
        (CLAUDE, "time", "get_current_time", json!({ "timezone": "Asia/Tokyo" }), "+09:00"),
        (CLAUDE, "think", "sequentialthinking", thought, "thoughtNumber"),
    ] {
        let answer = call(file, name, tool, arguments).unwrap();
        assert!(answer.contains(expected), "{answer}");
    }
    w.finish("git log", w.command("git").arg("log")).says("Tester <tester@example.org>");
    assert!(read_key().unwrap_err().contains("EACCES"));
    assert_no_addon_can_read_the_key(&w);

    for client in ["claude-desktop", "cursor", "claude-code"] {
        w.run(&format!("disconnect {client}")).ok();
    }
    assert_eq!([DESKTOP, CURSOR, CLAUDE].map(|file| w.read(file)), originals);
}

fn write_client_files(w: &World) {
    let files = npx("filesystem@2026.8.31", &["~/"]);
    let git = json!({ "command": "uvx", "args": ["mcp-server-git==2026.10.19", "--repository", "~/project"] });
    let time = json!({ "command": "uvx mcp-server-time==2026.10.19" });
    let memory = npx("memory", &[]);
    let think = npx("sequential-thinking@2026.8.31", &[]);
    let desktop = json!({ "mcpServers": { "Files": files, "memory": memory } });
    let cursor = json!({ "mcpServers": { "git": git, "filesystem": files } });
    let claude = json!({ "numStartups": 4, "mcpServers": { "time": time, "think": think } });
    w.write(DESKTOP, &format!("{desktop:#}"));
    w.write(CURSOR, &format!("{cursor:#}"));
    w.write(CLAUDE, &claude.to_string());
}

/// Four of the servers have no tool that reads a file, so the mock takes each server's place and
/// keeps that server's grants.
fn assert_no_addon_can_read_the_key(w: &World) {
    let config = "~/.config/stockade/config.toml";
    let text = w.read(config);
    let kept = text.lines().filter(|line| !line.starts_with("interpreter ="));
    let swapped = kept.map(|line| {
        if line.starts_with("command =") { "command = 'MOCK'\npin_tools = false" } else { line }
    });
    w.write(config, &swapped.collect::<Vec<_>>().join("\n"));
    for addon in ["files", "memory", "git", "time", "think"] {
        w.run(&format!("call {addon}__read text={SSH_KEY}")).fails_with("Permission denied");
        w.run(&format!("call {addon}__read text=/etc/passwd")).ok();
    }
}

/// Real launchers start a project's own server, which reads the project and cannot write it.
pub(super) fn own_servers(kit: &Kit) {
    let w = kit.world(User::Current, Python::Uv);
    let mock = w.place_mock("~/project/mock");
    let python = format!("import os\nos.execv({mock:?}, ['mock'])");
    let node = format!("require('child_process').spawnSync({mock:?}, {{ stdio: 'inherit' }})");
    w.write("~/project/demo/server.py", &python);
    w.write("~/project/x.js", &node);
    w.write("~/project/a.txt", "the text");
    w.write("~/project/pyproject.toml", "[project]\nname = 'demo'\nversion = '1'");
    w.finish("uv sync", w.command("uv").arg("sync")).ok();
    let commands = [
        ("module", "python3 -m demo.server"),
        ("script", "node ./x.js"),
        ("here", "uv run demo/server.py"),
        ("there", "uv run --directory ~/project python -m demo.server"),
    ];
    let entries: Value =
        commands.iter().map(|(name, line)| (*name, json!({ "command": line }))).collect();
    w.write("~/project/.mcp.json", &json!({ "mcpServers": entries }).to_string());

    w.run("import .mcp.json -y").ok().says("Moved 4 servers");
    for (name, _) in commands {
        w.run(&format!("call {name}__read text=a.txt")).ok().says("the text");
        for code in ["demo/server.py", ".venv/pyvenv.cfg"] {
            w.run(&format!("call {name}__write text={code}")).fails_with("os error");
        }
    }
}

/// Installs bundles that need a real Python. A `python` bundle has only its own code, and a `uv`
/// bundle also has dependencies, which the lockfile must list.
pub(super) fn bundles(kit: &Kit) {
    for (python, kind) in [(Python::Uv, "uv"), (Python::Pip, "uv"), (Python::Pip, "python")] {
        let w = kit.world(User::Current, python);
        let config = match kind {
            "uv" => {
                json!({ "command": "uv", "args": ["run", "--directory", "${__dirname}", "src/server.py"] })
            }
            _ => json!({ "command": "python", "args": ["${__dirname}/src/server.py"] }),
        };
        let manifest = json!({ "name": "b", "version": "1.0.0", "server": { "type": kind, "entry_point": "src/server.py", "mcp_config": config } });
        let import = if kind == "uv" { "import idna\n" } else { "" };
        w.write("~/project/manifest.json", &manifest.to_string());
        w.write("~/project/pyproject.toml", "[project]\nname = 'b'\ndependencies = ['idna>=3']");
        w.write(
            "~/project/src/server.py",
            &format!("{import}import os\nos.execv('MOCK', ['mock'])"),
        );
        let zip = ["-m", "zipfile", "-c", "../b.mcpb", "manifest.json", "pyproject.toml", "src"];
        w.finish("zip", w.command(kit.python()).args(zip)).ok();
        w.run("addon add ~/b.mcpb --allow-read MOCK -y").ok();
        w.run("call b__pid").ok();
        let packages = w.run("addon info b --json").ok().json()["packages"].to_string();
        assert_eq!(
            packages.contains("idna") && packages.contains("sha256:"),
            kind == "uv",
            "{packages}"
        );
    }
}
