//! Sets up the servers of one transport, and has a client go through its sessions with them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use stockade_testkit::{User, World};

use super::catalogue::{self, Case};
use crate::e2e::kit::{Kit, Python};

/// Without its site packages, Python starts in half the time.
const PYTHON: [&str; 2] = ["/usr/bin/python3", "-SB"];
/// How long a step may take. Many direct ones never end, so their limit sets the check's time.
const DIRECT_SECONDS: u64 = 4;
const SERVED_SECONDS: u64 = 20;

/// Each step of a session, with what came of it.
pub(super) type Steps = BTreeMap<String, String>;

pub(super) struct Outcomes {
    pub(super) direct: Steps,
    pub(super) alone: Steps,
    pub(super) shared: Steps,
}

pub(super) struct Lab<'a> {
    kit: &'a Kit,
    server: &'a str,
    /// Holds the server's files, and is the clients' own home.
    home: World,
    web_server: Child,
    port: String,
}

impl<'a> Lab<'a> {
    pub(super) fn open(kit: &'a Kit, server: &'a str, cases: &[Case]) -> Self {
        let home = kit.world(User::Current, Python::Uv);
        for name in ["server.py", "web.py"] {
            let source = fs::read_to_string(catalogue::folder().join(name)).unwrap();
            home.write(&format!("~/servers/{name}"), &source);
        }
        for case in cases {
            let path = home.path(&format!("~/servers/{}.json", case.name));
            fs::write(path, case.table.to_string()).unwrap();
        }
        let mut command = home.command(PYTHON[0]);
        command.arg(home.path("~/servers/server.py")).arg("http");
        let mut web_server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(web_server.stdout.take().unwrap()).lines();
        let port = output.next().unwrap().unwrap();
        Self { kit, server, home, web_server, port }
    }

    /// A home with the case's server as the addon `odd`, and a healthy one as `well`.
    pub(super) fn install(&self, case: &Case) -> World {
        let w = self.kit.world(User::Current, Python::Uv);
        let folder = self.home.path("~/servers");
        let local = |server, case| {
            format!("--allow-read {} -- {}", folder.display(), self.command(server, case).join(" "))
        };
        let odd = self.url(case).unwrap_or_else(|| local(self.server, &case.name));
        let added = w.run(&format!("addon add --name odd -y {odd}")).ok();
        if let Some(note) = case.table["says"].as_str() {
            added.says(note);
        }
        w.run(&format!("addon add --name well -y {}", local("stdio", "healthy"))).ok();
        w
    }

    fn command(&self, server: &str, case: &str) -> [String; 5] {
        let script = self.home.expand("~/servers/server.py");
        [PYTHON[0], PYTHON[1], &script, server, case].map(str::to_owned)
    }

    /// `None` for a local server.
    fn url(&self, case: &Case) -> Option<String> {
        let url = format!("http://127.0.0.1:{}/{}/{}", self.port, self.server, case.name);
        if self.server.ends_with("stdio") { None } else { Some(url) }
    }

    /// Returns the outcomes of each case. `worlds` has the home of each.
    pub(super) fn run(&self, client: &str, cases: &[Case], worlds: &[World]) -> Vec<Outcomes> {
        let mut sessions = Vec::new();
        for (case, w) in cases.iter().zip(worlds) {
            let mut direct = session(w, &self.command(self.server, &case.name), "", DIRECT_SECONDS);
            if let Some(url) = self.url(case) {
                direct = json!({ "url": url, "prefix": "", "seconds": DIRECT_SECONDS });
            }
            let alone =
                [&w.expand("[ROOT]/bin/stockade"), "serve", "--only", "odd"].map(String::from);
            sessions.push(direct);
            sessions.push(session(w, &alone, "", SERVED_SECONDS));
            sessions.push(session(w, &alone[..2], "odd__", SERVED_SECONDS));
        }
        let file = self.home.path("~/sessions.json");
        fs::write(&file, json!(sessions).to_string()).unwrap();

        let mut command = self.kit.node(&self.home, "quirks.mjs");
        command.arg(client);
        if client == "python" {
            command = self.kit.python_script(&self.home, "quirks.py");
        }
        let report = self.home.finish(client, command.arg(file)).ok().json();
        let steps: Vec<Steps> = serde_json::from_value(report).unwrap();
        assert_eq!(steps.len(), sessions.len());
        let (by_case, _) = steps.as_chunks();
        let outcomes = |[direct, alone, shared]: [Steps; 3]| Outcomes { direct, alone, shared };
        by_case.iter().cloned().map(outcomes).collect()
    }
}

fn session(w: &World, command: &[String], prefix: &str, seconds: u64) -> Value {
    let folder = w.path("~/project");
    json!({ "command": command, "env": w.env, "cwd": folder, "prefix": prefix, "seconds": seconds })
}

impl Drop for Lab<'_> {
    fn drop(&mut self) {
        // This closes the server's input, which ends it.
        let _ = self.web_server.wait();
    }
}
