//! Real servers' tasks and apps under the official clients, directly and through the shared entry.

use std::ffi::OsString;

use serde_json::{Value, json};
use stockade_testkit::{User, World};

use super::isolated_network::IsolatedNetwork;
use super::kit::{Kit, Python};

/// Runs one of the kit's clients with these arguments, against a server with this command line.
fn report(kit: &Kit, w: &World, script: &str, arguments: &[&str], server: &[OsString]) -> Value {
    w.finish(script, kit.node(w, script).args(arguments).args(server)).ok().json()
}

fn directly(kit: &Kit, w: &World, program: &str, argument: &str) -> Vec<OsString> {
    let node = kit.node(w, &format!("node_modules/.bin/{program}"));
    let words = [node.get_program()].into_iter().chain(node.get_args());
    words.map(OsString::from).chain([argument.into()]).collect()
}

fn shared_entry(w: &World) -> Vec<OsString> {
    vec![w.path("bin/stockade").into(), "serve".into()]
}

pub(super) fn tasks(kit: &Kit) {
    let w = kit.world(User::Current, Python::Uv);
    w.run(&format!("addon add npm:{} --name e -y", Kit::EVERYTHING)).ok();
    w.add_fixture("f", "-- --tasks");
    IsolatedNetwork::enter(&[], |_| {
        let everything = directly(kit, &w, "mcp-server-everything", "stdio");
        let served = |client, topic| {
            report(kit, &w, "tasks.mjs", &[client, topic, "e__"], &shared_entry(&w))
        };
        for (client, topic) in [("sdk", "ambiguous"), ("legacy", "clear"), ("modern", "clear")] {
            let direct = report(kit, &w, "tasks.mjs", &[client, topic, ""], &everything);
            assert!(direct["content"].to_string().contains("Research Report"), "{direct}");
            assert_eq!(served(client, topic), direct, "from the {client} client");
        }
        // Directly, this client never asks a legacy server for the question.
        assert!(served("modern", "ambiguous")["content"].to_string().contains("python (snake)"));
        w.run("call e__simulate-research-query topic=owls").ok().says("Research Report: owls");
    });
}

pub(super) fn apps(kit: &Kit) {
    let w = kit.world(User::Current, Python::Uv);
    w.run(&format!("addon add npm:{} --name monitor -y -- --stdio", Kit::MONITOR_APP)).ok();
    w.run(&format!("addon add npm:{} --name map -y -- --stdio", Kit::MAP_APP)).ok();
    IsolatedNetwork::enter(&[], |_| {
        let host = |arguments: [&str; 3], server: &[OsString]| {
            report(kit, &w, "app.mjs", &arguments, server)
        };
        let monitor = directly(kit, &w, "mcp-system-monitor-server", "--stdio");
        for era in ["legacy", "modern"] {
            let direct = host([era, "get-system-info", "poll-system-stats"], &monitor);
            assert!(direct["failed"] == false && direct["pageGot"][0].is_string(), "{direct}");
            let served = [era, "monitor__get-system-info", "poll-system-stats"];
            assert_eq!(host(served, &shared_entry(&w)), direct, "from the {era} client");
        }

        let map = directly(kit, &w, "mcp-map-server", "--stdio");
        let direct = host(["legacy", "show-map", ""], &map);
        let served = || host(["legacy", "map__show-map", ""], &shared_entry(&w));
        assert_eq!(served()["csp"], json!({ "connectDomains": [], "resourceDomains": [] }));
        let hosts = "--allow-host '*.openstreetmap.org' --allow-host cesium.com --allow-host '*.cesium.com'";
        w.run(&format!("addon allow map {hosts} -y")).ok();
        assert_eq!(served(), direct);
    });
}
