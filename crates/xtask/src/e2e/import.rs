//! A home with three clients and five real servers is imported, used, and put back.

use serde_json::{Value, json};
use stockade_testkit::{User, World};

use super::kit::{Client, Kit, Python};

const DESKTOP: &str = "~/.config/Claude/claude_desktop_config.json";
const CURSOR: &str = "~/.cursor/mcp.json";
const CLAUDE: &str = "~/.claude.json";
const PLANTED: &str = "~/.ssh/id_ed25519";

fn npx(name: &str, args: &[&str]) -> Value {
    json!({ "command": "npx", "args": ([&["-y", &format!("@modelcontextprotocol/server-{name}")], args].concat()) })
}

fn words(w: &World, file: &str, name: &str) -> Vec<String> {
    let entry = &w.read_json(file)["mcpServers"][name];
    let all = [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap());
    all.map(|word| word.as_str().unwrap().to_owned()).collect()
}

pub(super) fn check(kit: &Kit) {
    let mut w = kit.world(User::Current, Python::Uv);
    w.env.remove("NPM_CONFIG_CACHE");
    w.write(PLANTED, "the planted key");
    w.write("~/project/a.txt", "the text");
    w.write("~/.gitconfig", "[user]\nname = Tester\nemail = tester@example.org");
    w.finish("git init", w.command("git").arg("init")).ok();
    let files = npx("filesystem@2026.8.31", &["~/"]);
    let git = json!({ "command": "uvx", "args": ["mcp-server-git==2026.10.19", "--repository", "~/project"] });
    let time = json!({ "command": "uvx mcp-server-time==2026.10.19" });
    w.write(
        DESKTOP,
        &format!("{:#}", json!({ "mcpServers": { "Files": files, "memory": npx("memory", &[]) } })),
    );
    w.write(CURSOR, &format!("{:#}", json!({ "mcpServers": { "git": git, "filesystem": files } })));
    w.write(CLAUDE, &json!({ "numStartups": 4, "mcpServers": { "time": time, "think": npx("sequential-thinking@2026.8.31", &[]) } }).to_string());
    let originals = [DESKTOP, CURSOR, CLAUDE].map(|file| w.read(file));
    let call = |file: &str, name: &str, tool: &str, arguments: Value| {
        kit.session_with(&w, Client::TypeScript, &words(&w, file, name), &[(tool, arguments)])
            .remove(0)
    };
    let read_key = || call(DESKTOP, "Files", "read_text_file", json!({ "path": PLANTED }));
    assert_eq!(read_key().unwrap(), "the planted key");
    let entity = json!({ "name": "from before", "entityType": "note", "observations": [] });
    call(DESKTOP, "memory", "create_entities", json!({ "entities": [entity] })).unwrap();

    w.run("import -y").ok().says("Moved 5 servers").never_says("a guess");
    let thought = json!({ "thought": "x", "nextThoughtNeeded": false, "thoughtNumber": 1, "totalThoughts": 1 });
    for (file, name, tool, arguments, said) in [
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
        assert!(answer.contains(said), "{answer}");
    }
    w.finish("git log", w.command("git").arg("log")).says("Tester <tester@example.org>");
    assert!(read_key().unwrap_err().contains("EACCES"));
    none_can_read_the_key(&w);

    for client in ["claude-desktop", "cursor", "claude-code"] {
        w.run(&format!("disconnect {client}")).ok();
    }
    assert_eq!([DESKTOP, CURSOR, CLAUDE].map(|file| w.read(file)), originals);
}

/// Four have no tool that reads a file, so the mock takes each one's place, with its grants.
fn none_can_read_the_key(w: &World) {
    let config = "~/.config/stockade/config.toml";
    let text = w.read(config);
    let kept = text.lines().filter(|line| !line.starts_with("interpreter ="));
    let swapped = kept.map(|line| {
        if line.starts_with("command =") { "command = 'MOCK'\npin_tools = false" } else { line }
    });
    w.write(config, &swapped.collect::<Vec<_>>().join("\n"));
    for addon in ["files", "memory", "git", "time", "think"] {
        w.run(&format!("call {addon}__read text={PLANTED}")).fails_with("Permission denied");
        w.run(&format!("call {addon}__read text=/etc/passwd")).ok();
    }
}

/// Bundles that take a real Python: one with its code alone, and one with locked dependencies.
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
        let locked = w.run("addon info b --json").ok().json()["packages"].to_string();
        assert_eq!(locked.contains("idna") && locked.contains("sha256:"), kind == "uv", "{locked}");
    }
}
