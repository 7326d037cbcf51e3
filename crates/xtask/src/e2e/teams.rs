//! A lead imports five real servers and commits. A colleague, with another account, home, clone and
//! Node, runs one command and has the same.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use stockade_testkit::{Client, Output, User, World, is_error, text};

use super::kit::{Kit, Python};

const SERVERS: [&str; 5] = ["files", "git", "tracker", "script", "keyed"];
const FILESYSTEM: &str = "@modelcontextprotocol/server-filesystem";
const SCRIPT: &str = include_str!("../../clients/team-script.mjs");

struct Person {
    w: World,
    clone: &'static str,
}

impl Person {
    fn new(kit: &Kit, user: User, clone: &'static str, node_folder: &str) -> Self {
        let mut w = kit.world(user, Python::Uv);
        w.mkdir(clone);
        std::fs::copy("/usr/bin/node", w.mkdir(node_folder).join("node")).unwrap();
        w.set_env("PATH", &format!("{node_folder}:[ROOT]/bin:{}", w.env["PATH"]));
        let name = format!("{user:?}");
        let git =
            format!("[user]\nname = {name}\nemail = {name}@example.org\n[safe]\ndirectory = *");
        w.write("~/.gitconfig", &git);
        Self { w, clone }
    }

    fn run(&self, line: &str) -> Output {
        self.w.finish(line, self.w.stockade(line).current_dir(self.w.path(self.clone)))
    }

    fn shell(&self, script: &str) -> Output {
        let mut shell = self.w.command("sh");
        shell.args(["-ec", script]).current_dir(self.w.path(self.clone));
        self.w.finish(script, &mut shell).ok()
    }

    /// Starts a server as a client would, from the project's file.
    fn start(&self, name: &str) -> Client {
        let file = self.w.read_json(&format!("{}/.mcp.json", self.clone));
        let entry = &file["mcpServers"][name];
        let mut command = self.w.command(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        command.current_dir(self.w.path(self.clone));
        let mut client = Client::start(command);
        client.initialize();
        client
    }

    /// What each addon is and may do, with this person's own folders taken out.
    fn set_up(&self) -> Value {
        let describe = |name: &str| {
            let info = self.run(&format!("addon info {name} --json")).ok().json();
            let entry = &info["server"];
            let packages = info["packages"].as_array().into_iter().flatten();
            json!({
                "tools": self.start(name).request("tools/list", json!({}))["result"]["tools"],
                "packages": packages.collect::<Vec<_>>(),
                "code": info["code_digest"],
                "capabilities": info["capabilities"],
                "labels": info["labels"],
                "entry": (["args", "env", "cwd", "url", "headers", "secrets", "tools", "workspaces"]
                    .map(|key| entry[key].clone())),
            })
        };
        let text = json!(SERVERS.map(describe)).to_string();
        let text = text.replace(&self.w.expand("[ROOT]"), "[ROOT]");
        let text = text.replace(&self.clone.replace('~', "[ROOT]/home"), "CLONE");
        serde_json::from_str(&text.replace(self.clone, "CLONE")).unwrap()
    }

    /// The hash of each file that npm installed for an addon.
    fn installed_files(&self, name: &str) -> Vec<(String, Value)> {
        let info = self.run(&format!("addon info {name} --json")).ok().json();
        let folder = info["server"]["code"][0].as_str().unwrap();
        let lockfile = self.w.read_json(&format!("{folder}/lock.json"));
        let files = lockfile["files"].as_object().unwrap().clone().into_iter();
        files
            .filter(|(path, _)| {
                path.contains("node_modules/") && !path.ends_with("/.package-lock.json")
            })
            .collect()
    }
}

pub(super) fn check(kit: &Kit) {
    let lead = Person::new(kit, User::Ordinary, "~/code/shop", "~/.nvm/versions/node/v20/bin");
    let colleague = Person::new(kit, User::Second, "[ROOT]/srv/work", "[ROOT]/opt/node/bin");
    let mut command = kit.node(&kit.world(User::Current, Python::Uv), "team-remote.mjs");
    command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut remote = command.spawn().unwrap();
    let port = BufReader::new(remote.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    import_narrow_and_commit(&lead, &port);
    let origin = lead.w.expand(lead.clone);
    colleague.shell(&format!("git clone --quiet {origin} ."));
    let told = colleague.start("files").request("tools/list", json!({})).to_string();
    assert!(told.contains("stockade addon apply"), "{told}");
    colleague.run("addon apply --check").exits(1);

    let mut apply = colleague.w.stockade("addon apply");
    apply.current_dir(colleague.w.path(colleague.clone));
    let applied =
        colleague.w.finish_answering("addon apply", &mut apply, "y\nmade-up-of-the-colleague").ok();
    assert_eq!(applied.stderr.matches("[y/N]").count(), 1, "{applied}");
    assert_same(&lead, &colleague);
    assert_works_within_its_restrictions(&colleague);

    lead.run("addon update files --to 2026.8.31 -y").ok();
    lead.run("addon export --project").ok().says("changed  files");
    let diff = lead.shell("git diff --numstat; git commit --quiet -am 'Update'").stdout;
    let added: usize = diff.split_whitespace().next().unwrap().parse().unwrap();
    let lines = lead.w.read("~/code/shop/stockade.lock").lines().count();
    println!("the update changes {added} of the lock's {lines} lines");
    assert!(diff.lines().count() == 1 && added <= 20, "{diff}");

    colleague.shell("git pull --quiet --rebase");
    colleague.run("addon apply --check").fails_with("files differs").never_says("git differs");
    let applied = colleague.run("addon apply -y").ok().says("2026.7.10 -> npm:");
    assert_eq!(applied.stdout.matches("Installed").count(), 1, "{applied}");
    assert_same(&lead, &colleague);
    // `wait` first closes the server's input, which makes the server exit.
    remote.wait().unwrap();
}

fn import_narrow_and_commit(lead: &Person, port: &str) {
    let servers = json!({
        "files": { "command": "npx", "args": ["-y", format!("{FILESYSTEM}@2026.7.10"), "~/code/shop/docs"] },
        "git": { "command": "uvx", "args": ["mcp-server-git==2026.10.19", "--repository", "."] },
        "tracker": { "type": "http", "url": format!("http://127.0.0.1:{port}/mcp"), "headers": { "X-Team": "blue" } },
        "script": { "command": "node", "args": ["tools/server.mjs"] },
        "keyed": { "command": "npx", "args": ["-y", Kit::EVERYTHING], "env": { "API_TOKEN": "made-up-of-the-lead" } },
    });
    lead.w.write("~/code/shop/.mcp.json", &format!("{:#}", json!({ "mcpServers": servers })));
    lead.w.write("~/code/shop/tools/server.mjs", SCRIPT);
    lead.w.write("~/code/shop/docs/a.txt", "the text");
    lead.shell("git init --quiet; git add .");

    lead.run("import .mcp.json -y").ok().says("Moved 5 servers").says("stockade.lock");
    lead.run("addon apply --check").ok();
    lead.run("config set gateway.servers.files.tools.deny write_file,move_file -y").ok();
    lead.run("config set gateway.servers.git.tools.ask git_reset -y").ok();
    lead.run("addon disallow keyed --allow-read ~/code/shop").ok();
    lead.run("addon apply --check").exits(1);
    lead.run("addon export --project").ok();
    lead.shell("git add .; git commit --quiet -m 'Share the servers'");

    let committed = lead.shell("git show HEAD").never_says("made-up").never_says("[ROOT]");
    committed.never_says(".nvm").never_says("code/shop");
}

fn assert_same(lead: &Person, colleague: &Person) {
    let set_up = lead.set_up();
    assert!(set_up[0]["packages"].as_array().unwrap().len() > 20, "{set_up:#}");
    let colleagues = colleague.set_up();
    for (index, name) in SERVERS.iter().enumerate() {
        for (key, leads) in set_up[index].as_object().unwrap() {
            assert_eq!(colleagues[index][key].to_string(), leads.to_string(), "{key} of {name}");
        }
    }
    for name in ["files", "keyed"] {
        let files = lead.installed_files(name);
        assert!(files.len() > 100 && colleague.installed_files(name) == files, "{name}");
    }
    colleague.run("addon apply --check").ok();
    colleague.run("addon verify").ok();
    colleague.run("addon export --project").ok().says("is up to date");
}

fn assert_works_within_its_restrictions(colleague: &Person) {
    let clone = colleague.w.expand(colleague.clone);
    let mut files = colleague.start("files");
    let path = format!("{clone}/docs/a.txt");
    assert_eq!(files.text("read_text_file", json!({ "path": path })), "the text");
    assert!(is_error(&files.call("write_file", json!({ "path": path, "content": "other" }))));

    let mut git = colleague.start("git");
    colleague.shell("echo new > b.txt; git add b.txt");
    git.text("git_commit", json!({ "repo_path": clone, "message": "Add b" }));
    colleague.shell("git log -1").says("Second@example.org");

    assert_eq!(colleague.start("tracker").text("tickets", json!({})), "no tickets");
    let place = colleague.start("script").text("where", json!({}));
    assert_eq!(place, format!("{clone} {}", colleague.w.expand("[ROOT]/opt/node/bin/node")));
    let variables = colleague.start("keyed").call("get-env", json!({}));
    assert!(text(&variables).contains("\"API_TOKEN\": \"[REDACTED:known_secret]"), "{variables}");
}
