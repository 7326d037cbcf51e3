//! Where labels are shown, and how the user's own last.

use serde_json::json;
use stockade_testkit::World;

use super::{set_mode, two_addons};
use crate::clients::servers;
use crate::packages::with_npm;
use crate::{ADDONS, CONFIG, Shorthand, entry, listing, world};

fn labels_of(w: &World, addon: &str) -> Vec<String> {
    let info = w.run(&format!("addon info {addon} --json")).ok().json();
    info["labels"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn consent_names_the_labels_and_info_gives_their_reasons() {
    let w = world();
    w.add_mock("m", "").never_says("labels");
    w.run("addon info m").ok().says("labels     none");
    w.run("addon allow m --allow-host public -y")
        .ok()
        .says("untrusted, outward, for the flow rule");
    w.run("addon allow m --allow-env API_TOKEN -y").ok().says("private, untrusted, outward");
    w.run("addon info m").ok().says("private: it gets your API_TOKEN");
    let listed = w.run("addon list --json").ok().json();
    assert_eq!(listed["installed"][0]["labels"]["outward"], "it can send to any host");
    w.run("addon disallow m --allow-host public").ok();
    assert_eq!(labels_of(&w, "m"), ["private"]);
}

#[test]
fn a_login_makes_a_remote_addon_private() {
    let w = world();
    let url = "https://mcp.example.org/mcp";
    w.configure(&format!("[[gateway.servers]]\nname = 'far'\ntransport = 'http'\nurl = '{url}'"));
    assert!(labels_of(&w, "far").is_empty());
    let login = json!({ "format_version": 1, "url": url, "login": { "grant": {} } });
    w.write(&format!("{ADDONS}/logins/far.json"), &login.to_string());
    w.run("addon info far").ok().says("private: it is logged in to an account");
}

#[test]
fn the_users_labels_outlast_changes_and_need_no_new_approval() {
    let w = with_npm(world());
    w.run("addon add npm:demo@1.0.0 --allow-host public -y").ok();
    let table = "[gateway.servers.labels]\noutward = false # why\n\"issues.add\" = [\"outward\"]\n";
    w.write(CONFIG, &format!("{}\n{table}", w.read(CONFIG)));
    for command in [
        "addon verify",
        "addon update demo --to 2.0.0 -y",
        "addon set demo --env A=b -y",
        "addon allow demo --allow-env TZ -y",
        "addon rollback demo -y",
        "addon add npm:demo@1.0.0 --allow-host public -y",
        "addon verify",
    ] {
        w.run(command).ok();
        assert!(w.read(CONFIG).contains(table), "{command}: {}", w.read(CONFIG));
    }
    // The exemption was for the other program.
    w.add_mock("demo", "--allow-host public");
    assert_eq!(labels_of(&w, "demo"), ["untrusted", "outward"]);
    w.run("addon info demo").ok().says("outward, for issues.add");
}

#[test]
fn config_set_takes_all_labels_or_one_part_and_asks_before_it_removes_one() {
    let w = world();
    w.add_mock("m", "--allow-read ~/project");
    let set = |rest: &str| w.run(&format!("config set gateway.servers.m.labels{rest}"));
    set(" untrusted").ok();
    set(".create_* outward").ok();
    set(".private false").fails_with("-y");
    set(".private false -y").ok();
    set(".tools.get.private true").ok();
    let tools = json!({ "create_*": { "outward": true }, "get": { "private": true } });
    let stored = w.run("config get gateway.servers.m.labels --json").ok().json();
    assert_eq!(stored, json!({ "untrusted": true, "private": false, "tools": tools }));
    for mistake in [" secret", ".privat true", ".get.private 3", " true", " {"] {
        set(&format!("{mistake} -y")).fails_with("labels");
    }
    set(" [] -y").ok();
    assert_eq!(labels_of(&w, "m"), ["private"]);
}

#[test]
fn an_imported_server_that_only_reads_the_web_gets_no_project() {
    let w = with_npm(world());
    let mut fetcher = listing("fetcher", json!({}));
    fetcher["mcp"] = json!({ "command": "npx", "args": ["-y", "demo@1.0.0"] });
    fetcher["capabilities"] = json!({ "read": [], "network": "full", "hosts": ["public"] });
    w.override_registry(&[fetcher]);
    let list = json!({ "web": { "command": "npx -y demo@1.0.0" }, "own": { "command": "MOCK" } });
    w.write("~/project/.mcp.json", &servers(list.clone()));
    w.run("import .mcp.json -y").ok().says("is labelled untrusted, outward");
    assert_eq!(labels_of(&w, "web"), ["untrusted", "outward"]);
    assert_eq!(labels_of(&w, "own"), ["private", "untrusted", "outward"]);
    w.run("call web__pid").ok();

    w.run("config set gateway.servers.web.labels private").ok();
    w.write("~/project/.mcp.json", &servers(list));
    w.run("import .mcp.json -y").ok().says("installed already");
    assert_eq!(labels_of(&w, "web"), ["private", "untrusted", "outward"]);
}

#[test]
fn doctor_names_the_combination_in_a_few_lines_and_does_not_fail() {
    let w = two_addons("warn");
    let doctor = w.run("doctor").ok().says("private: files").says("outward: web");
    doctor.says("`stockade config set flow.mode ask`");
    set_mode(&w, "block");
    w.run("doctor").ok().says("`flow.mode` is block, which guards");
    w.run("addon disable web").ok();
    w.run("doctor").ok().says("nothing installed is untrusted");

    let labels = "labels = ['private', 'untrusted', 'outward']";
    w.configure(&(0..200).map(|index| entry(&format!("a{index}"), labels)).collect::<String>());
    let report = w.run("doctor --json").json();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let detail = checks.find(|check| check["subject"] == "flow").unwrap()["detail"].to_string();
    assert!(detail.contains("a4 and 195 more") && detail.len() < 500, "{detail}");
}

#[test]
fn doctor_names_an_addon_that_lacks_the_registrys_labels_until_it_is_updated() {
    let w = world();
    let mut listed = listing("search", json!({}));
    w.override_registry(std::slice::from_ref(&listed));
    w.run("addon add search -y").ok();
    w.run("doctor").ok().never_says("lacks labels");

    listed["labels"] = json!({ "echo": ["untrusted"] });
    w.override_registry(&[listed]);
    w.run("doctor").ok().says("search lacks labels").says("stockade addon update search");
    w.run("addon update search -y").ok().says("untrusted, for echo");
    w.run("doctor").ok().never_says("lacks labels");
}
