//! Every bundled entry starts under its own grants, and those that need no account do real work.

use stockade_testkit::{Response, User, WebServer, World};

use super::isolated_network::IsolatedNetwork;
use super::kit::{Kit, Python};
use super::servers::browsers::require_chromium;

pub(super) fn check(kit: &Kit) {
    require_chromium();
    let mut w = kit.world(User::Current, Python::Uv);
    w.run("addon registry validate").ok();
    w.finish("git init", w.command("git").arg("init")).ok();
    let mut names = Vec::new();
    for entry in w.run("addon search --json").ok().json()["addons"].as_array().unwrap() {
        // Some will not start without a key, though none is called here.
        for variable in entry["capabilities"]["env"].as_array().unwrap() {
            w.set_env(variable.as_str().unwrap(), "made-up-for-this-test");
        }
        let name = entry["name"].as_str().unwrap();
        // By default this server refuses any address that is not public, as the page below is not.
        let arguments = if name == "fetch" { "-- --allow-private-ips" } else { "" };
        w.run(&format!("addon add {name} -y --no-verify {arguments}")).ok();
        names.push(name.to_owned());
    }
    // Servers call home, so none starts where it could reach anything.
    IsolatedNetwork::enter(&[], |_| start_and_call(&w, &names));
}

fn start_and_call(w: &World, names: &[String]) {
    for name in names {
        let listed = w.run(&format!("tools --only {name} --json")).ok();
        assert!(listed.json()["tools"][0]["name"].is_string(), "{listed}");
    }
    let page = WebServer::start(|_| {
        Response::new(200, "a page on loopback").with("content-type", "text/plain")
    });
    w.run(&format!("addon allow fetch --allow-host {} -y", &page.url()["http://".len()..])).ok();
    let thought = "thought=first nextThoughtNeeded=false thoughtNumber=1 totalThoughts=1";
    for (call, said) in [
        ("filesystem__write_file path=~/project/a.txt content=text", "a.txt"),
        ("git__git_status repo_path=~/project", "a.txt"),
        (
            r#"memory__create_entities 'entities=[{"name":"kept","entityType":"x","observations":[]}]'"#,
            "kept",
        ),
        ("memory__read_graph", "kept"),
        ("time__get_current_time timezone=Asia/Tokyo", "+09:00"),
        (&format!("fetch__fetch url={} raw=true", page.url()), "a page on loopback"),
        (&format!("sequential-thinking__sequentialthinking {thought}"), "thoughtNumber"),
        ("everything__get-sum a=2 b=3", "5"),
    ] {
        w.run(&format!("call {call}")).ok().says(said);
    }
    w.run("call everything__get-tiny-image --json").ok().says("iVBOR").never_says("REDACTED");

    // The browsers have no host yet, and these pages need none.
    for tool in ["playwright__browser_navigate", "chrome-devtools__new_page"] {
        let url = "data:text/html,<title>A%20title</title>";
        w.run(&format!("call {tool} url={url}")).ok().says("A title");
    }
}

pub(super) fn update(kit: &Kit) {
    let w = kit.world(User::Current, Python::Uv);
    w.run(
        "addon add npm:@modelcontextprotocol/server-sequential-thinking@2025.12.18 --name think -y",
    )
    .ok();
    w.run("addon outdated").ok().says("2025.12.18");
    w.run("addon update think --to 2026.8.31 -y")
        .ok()
        .says("2025.12.18 -> 2026.8.31")
        .says("tools ");
    w.run("addon rollback think -y").ok().says("back to 2025.12.18");
    w.run("addon verify").ok();
}
