//! Real servers get what they lack in one guided `add`, where no registry can be reached.

use stockade_testkit::{User, World};

use crate::e2e::isolated_network::IsolatedNetwork;
use crate::e2e::kit::{Kit, Python};
use crate::system::succeed;

/// With these, Node and Python stop before any of a server's code has run.
const STOP_AT_ONCE: &str = "--env NODE_OPTIONS=--no-such-flag --env PYTHONHOME=/absent";

pub(crate) fn check(kit: &Kit) {
    let git = "addon add pypi:mcp-server-git==2026.10.19 --name git";
    let notion = "addon add npm:@notionhq/notion-mcp-server@2.5.2 --name notion";
    let postgres = "addon add npm:@modelcontextprotocol/server-postgres@0.6.2 --name pg";
    let time = "addon add pypi:mcp-server-time==2026.10.19 --name time";
    let w = kit.world(User::Current, Python::Uv);
    // A download needs this machine's network, on which no real server may start.
    for add in [git, notion, postgres, time] {
        w.run(&format!("{add} -y {STOP_AT_ONCE}")).fails_with("the download is kept");
    }
    IsolatedNetwork::enter(&[], |_| {
        git_is_offered_its_repository(&w, git);

        let mut terminal = w.in_terminal(&format!("{notion} --env NOTION_TOKEN=ntn_dummy"));
        terminal.answer("Keep it in the secret store", "");
        terminal.answer("Install notion?", "y");
        assert!(terminal.answer("Grant that to notion?", "n").contains("api.notion.com"));
        terminal.exits(0);
        w.run("secret list").ok().says("NOTION_TOKEN");

        w.run(&format!("{postgres} -y -- postgresql://localhost/app"))
            .ok()
            .says("stockade addon allow pg --allow-host localhost:5432");
        w.run(&format!("{time} -y")).ok().never_says("has no network");
        w.run("addon verify").ok();
    });
}

fn git_is_offered_its_repository(w: &World, add: &str) {
    for repository in ["~/first", "~/second"] {
        succeed(w.command("git").arg("init").arg(w.path(repository)));
    }
    let mut terminal = w.in_terminal(&format!("{add} -- --repository ~/first"));
    terminal.answer("Install git?", "y");
    assert!(terminal.answer("Grant that to git?", "y").contains("was denied reading"));
    terminal.shows("Installed git");
    terminal.exits(0);
    w.run("call git__git_status repo_path=~/first").ok().says("No commits yet");

    w.run("addon set git -y -- --repository ~/second").ok().says("stockade addon allow git");
    w.run("addon allow git --allow-read ~/second -y").ok();
    w.run("call git__git_status repo_path=~/second").ok().says("No commits yet");
}
