//! The example plugins, and a Python plugin that tries more than its permissions allow.

use std::process::Command;

use serde_json::json;
use stockade_testkit::{Response, User, WebServer};

use super::kit::{Client, Kit, Python};
use crate::system::{repository, succeed};

/// Tries four accesses, and prints the name of each access that works.
const REACH: &str = r#"
import os, sys, urllib.request
for name, act in [
    ("variable", lambda: os.environ["FROM_HOST"]),
    ("network", lambda: urllib.request.urlopen(sys.argv[1])),
    ("write", lambda: open("~/project/made", "w")),
    ("key", lambda: open("~/.ssh/key")),
]:
    try:
        act()
        print(name)
    except (KeyError, OSError):
        pass
"#;

pub(super) fn check(kit: &Kit, user: User) {
    let mut w = kit.world(user, Python::Pip);
    w.set_env("FROM_HOST", "yes");
    w.write("~/.ssh/key", "");
    let page = WebServer::start(|_| Response::new(200, ""));
    for (permissions, reached) in
        [("", "\n"), ("'env_passthrough', 'network', 'fs_write'", "variable\nnetwork\nwrite\n")]
    {
        let tool = format!("[[tools]]\nname = 't'\ncommand = 'python3 reach.py {}'", page.url());
        let trust = format!("[trust]\npermissions = [{permissions}]");
        let manifest = format!("[plugin]\nname = 'reach'\nversion = '1'\n{trust}\n{tool}");
        w.write("~/reach/plugin.toml", &manifest);
        w.write("~/reach/reach.py", REACH);
        w.run("plugin add ~/reach -y").ok();
        assert_eq!(w.run("call reach__t").ok().stdout, reached);
    }

    let examples = repository().join("examples");
    succeed(Command::new("cp").arg("-r").arg(examples).arg(w.path("~")));
    w.run("plugin add ~/examples/call-guard -y").ok();
    w.run("plugin add ~/examples/word-count -y").ok();
    let calls = ["two wörds", "DROP  TABLE users"]
        .map(|text| ("word-count__count", json!({ "text": text })));
    let outcomes = kit.session(&w, Client::TypeScript, &calls);
    assert_eq!(outcomes[0].as_deref(), Ok(r#"{"lines": 1, "words": 2, "characters": 9}"#));
    assert!(outcomes[1].as_ref().unwrap_err().contains("forbidden pattern"));
}
