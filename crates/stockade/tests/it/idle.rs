//! What a client sends at its start launches nothing, and lists become current once an addon runs.

use serde_json::{Value, json};
use stockade_testkit::{Client, World, children_of, eventually};

use crate::{Shorthand, world};

const REVISIONS: [&str; 2] = ["2025-11-25", "2026-07-28"];
const WATCHED: &str = "test://watched-resource";

fn offer_resource(w: &World, uri: &str) {
    let offer = json!({ "resources": [{ "uri": uri, "name": "note" }] });
    w.write("~/offers/offer.json", &offer.to_string());
}

fn add(w: &World, name: &str, flags: &str) {
    w.add_fixture(name, &format!("--allow-read ~/offers {flags} -- --offer=~/offers/offer.json"));
}

fn resources(client: &mut Client) -> String {
    client.request("resources/list", json!({}))["result"]["resources"].to_string()
}

/// Sends every list and subscription that some client sends at its start.
fn open(w: &World, flags: &str, revision: &str) -> Client {
    let mut client = Client::start(w.stockade(&format!("serve {flags}")));
    client.greet(revision, json!({ "roots": {} }));
    for method in ["prompts/list", "resources/templates/list", "tools/list"] {
        assert!(client.request(method, json!({}))["result"].is_object());
    }
    let listed: Vec<Value> = serde_json::from_str(&resources(&mut client)).unwrap();
    let mut uris = listed.iter().map(|resource| resource["uri"].as_str().unwrap());
    let watched = uris.find(|uri| uri.ends_with(WATCHED)).unwrap();
    if revision == REVISIONS[0] {
        client.request("logging/setLevel", json!({ "level": "info" }));
        assert!(
            client.request("resources/subscribe", json!({ "uri": watched }))["result"].is_object()
        );
    } else {
        let wanted = json!({ "resourcesListChanged": true, "resourceSubscriptions": [watched] });
        client.start_request("ear", "subscriptions/listen", json!({ "notifications": wanted }));
        client.notified("subscriptions/acknowledged");
    }
    client
}

fn launches(w: &World) -> usize {
    w.run("log --event launch -n 100").ok().stdout.lines().count()
}

#[test]
fn a_clients_opening_messages_launch_nothing() {
    let w = world();
    offer_resource(&w, "note://first");
    add(&w, "a", "");
    add(&w, "b", "");
    for (flags, revision) in
        ["", "--only a"].iter().flat_map(|flags| REVISIONS.map(|one| (flags, one)))
    {
        let mut client = open(&w, flags, revision);
        assert!(resources(&mut client).contains("note://first"));
        assert!(children_of(client.pid()).is_empty());
        client.close();
    }
    assert_eq!(launches(&w), 0);
}

#[test]
fn lists_and_subscriptions_become_current_once_the_addon_runs() {
    for revision in REVISIONS {
        let w = world();
        offer_resource(&w, "note://first");
        add(&w, "a", "");
        add(&w, "b", "");
        offer_resource(&w, "note://second");
        let mut client = open(&w, "", revision);
        client.text("a__touch", json!({}));
        client.notified("resources/list_changed");
        assert!(client.notified("resources/updated")["uri"].as_str().unwrap().ends_with(WATCHED));
        let listed = resources(&mut client);
        assert!(
            listed.contains("a+note://second") && listed.contains("b+note://first"),
            "{listed}"
        );

        // A running addon is asked each time.
        offer_resource(&w, "note://third");
        eventually("the list is live", || resources(&mut client).contains("a+note://third"));
        client.close();
        assert!(resources(&mut open(&w, "", revision)).contains("a+note://third"));
        assert_eq!(launches(&w), 1);
    }
}

#[test]
fn an_addon_that_was_never_listed_is_started_once_and_not_kept() {
    let w = world();
    offer_resource(&w, "note://first");
    add(&w, "a", "--no-verify");
    let mut client = open(&w, "--only a", REVISIONS[0]);
    eventually("the addon is stopped", || children_of(client.pid()).is_empty());
    client.close();
    assert!(resources(&mut open(&w, "--only a", REVISIONS[0])).contains("note://first"));
    assert_eq!(launches(&w), 1);
}

#[test]
fn one_projects_files_are_not_listed_in_another() {
    let w = world();
    offer_resource(&w, "file://%CWD%/plans.md");
    add(&w, "a", "--allow-read {workspace}");
    w.mkdir("~/other");
    assert!(resources(&mut open(&w, "", REVISIONS[0])).contains("project/plans.md"));
    let mut client = open(&w, "--workspace ~/other", REVISIONS[0]);
    assert!(!resources(&mut client).contains("plans.md"));
    client.text("a__echo", json!({}));
    client.notified("resources/list_changed");
    assert!(resources(&mut client).contains("other/plans.md"));
    assert!(resources(&mut open(&w, "", REVISIONS[0])).contains("project/plans.md"));
}

#[test]
fn a_definition_that_names_its_folders_is_listed_for_another_project_without_a_start() {
    let w = world();
    let tool = json!({ "name": "t", "description": "In %CWD%/src, with %HOME%/cache" });
    w.write("~/offers/offer.json", &json!({ "tools": [tool] }).to_string());
    add(&w, "a", "--allow-read {workspace}");
    let home = w.expand("~/.local/share/stockade/addons/data/a");
    let described = |client: &mut Client| client.request("tools/list", json!({})).to_string();
    for folder in ["~/project", "~/other"] {
        let expected = format!("In {}/src, with {home}/cache", w.mkdir(folder).display());
        let mut client = open(&w, &format!("--workspace {folder}"), REVISIONS[0]);
        assert!(described(&mut client).contains(&expected));
        assert!(children_of(client.pid()).is_empty());
        client.text("a__echo", json!({}));
        assert!(described(&mut client).contains(&expected));
    }
}

#[test]
fn a_session_that_is_welcomed_before_a_slow_addon_has_answered_may_still_list_all() {
    let w = world();
    w.add_mock("slow", "--no-verify -- --wait-for ~/go");
    let mut client = Client::start(w.stockade("serve"));
    let welcome = client.greet(REVISIONS[0], json!({}));
    for list in ["prompts", "resources"] {
        assert_eq!(welcome["result"]["capabilities"][list]["listChanged"], true, "{welcome}");
    }
}

#[test]
fn an_addon_that_never_lists_is_waited_for_in_one_session_only() {
    let w = world();
    offer_resource(&w, "note://first");
    add(&w, "a", "");
    // It lists after a second, but only once `go` exists.
    let script = "while [ ! -e ~/offers/go ]; do sleep 1; done; sleep 1; exec [ROOT]/bin/fixture";
    w.write("~/offers/late.sh", script);
    let grants = "--allow-read ~/offers --allow-read [ROOT]/bin";
    w.run(&format!("addon add --name late --no-verify -y {grants} -- sh ~/offers/late.sh")).ok();
    let has_late = |client: &mut Client| client.tool_names().contains(&"late__echo".to_owned());
    assert!(!has_late(&mut w.serve("")));

    w.write("~/offers/go", "");
    let mut client = w.serve("");
    assert!(!has_late(&mut client));
    client.notified("tools/list_changed");
    assert!(has_late(&mut client));
    assert!(has_late(&mut w.serve("")));
}
