//! A server that speaks both eras is addressed in its client's, and pinned in each.

use serde_json::{Value, json};
use stockade_testkit::{Client, Listening, World, children_of, eventually, request, text};

use crate::world;

const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";

fn offer(w: &World, description: &str) {
    let tool =
        json!({ "name": "t", "description": description, "inputSchema": { "type": "object" } });
    w.write("~/offers/offer.json", &json!({ "tools": [tool] }).to_string());
}

fn add(w: &World, description: &str, flags: &str) {
    offer(w, description);
    let arguments = "--both-eras --offer=~/offers/offer.json";
    w.add_fixture("f", &format!("--allow-read ~/offers {flags} -- {arguments}"));
}

fn connect(w: &World, revision: &str) -> (Client, Value) {
    let mut client = Client::start(w.stockade("serve"));
    let welcome = client.greet(revision, json!({}))["result"].take();
    (client, welcome)
}

fn description(client: &mut Client) -> Option<String> {
    let listed = client.request("tools/list", json!({}));
    let tool = listed["result"]["tools"].as_array()?.iter().find(|tool| tool["name"] == "f__t")?;
    Some(tool["description"].as_str()?.to_owned())
}

/// The era that a new client's call is made in, and the description that the client then has.
fn after_a_call(w: &World, revision: &str) -> (String, Option<String>) {
    let (mut client, _) = connect(w, revision);
    (client.text("f__era", json!({})), description(&mut client))
}

#[test]
fn each_client_gets_what_its_own_era_offers_without_a_start() {
    let w = world();
    add(&w, "For %ERA%", "");
    for (revision, era) in [(LEGACY, "legacy"), (MODERN, "modern"), ("2025-03-26", "legacy")] {
        let (mut client, welcome) = connect(&w, revision);
        assert_eq!(welcome["capabilities"]["completions"].is_object(), era == "legacy");
        assert_eq!(description(&mut client), Some(format!("For {era}")));
        assert!(children_of(client.pid()).is_empty());
        assert_eq!(client.text("f__era", json!({})), era);
        assert_eq!(description(&mut client), Some(format!("For {era}")));
    }
    w.run("addon approve f").ok().says("Nothing");
}

#[test]
fn a_client_that_falls_back_to_a_session_is_a_legacy_client() {
    let w = world();
    add(&w, "For %ERA%", "");
    let (mut client, _) = connect(&w, MODERN);
    client.greet(LEGACY, json!({}));
    assert_eq!(description(&mut client).unwrap(), "For legacy");
    assert_eq!(client.text("f__era", json!({})), "legacy");
}

#[test]
fn a_change_is_withheld_in_each_era_and_approved_once_if_it_is_the_same_in_both() {
    let w = world();
    add(&w, "Old", "");
    offer(&w, "New");
    assert_eq!(after_a_call(&w, MODERN).1, None);
    assert_eq!(after_a_call(&w, LEGACY).1, None);
    w.run("addon approve f -y").ok().says("Old -> New");
    assert_eq!(after_a_call(&w, LEGACY), ("legacy".into(), Some("New".into())));
    assert_eq!(after_a_call(&w, MODERN), ("modern".into(), Some("New".into())));

    offer(&w, "New for %ERA%");
    assert_eq!(after_a_call(&w, LEGACY).1, None);
    w.run("addon approve f -y").ok().says("New for legacy");
    assert_eq!(after_a_call(&w, MODERN).1, None);
    assert_eq!(after_a_call(&w, LEGACY).1.unwrap(), "New for legacy");
}

#[test]
fn an_era_that_was_never_approved_is_used_only_if_it_costs_nothing() {
    let w = world();
    add(&w, "The same", "--no-verify");
    assert_eq!(after_a_call(&w, MODERN).0, "modern");
    assert_eq!(after_a_call(&w, LEGACY), ("legacy".into(), Some("The same".into())));
    assert!(connect(&w, LEGACY).1["capabilities"]["completions"].is_object());

    let w = world();
    add(&w, "For %ERA%", "--no-verify");
    assert_eq!(after_a_call(&w, MODERN).0, "modern");
    assert_eq!(after_a_call(&w, LEGACY), ("modern".into(), Some("For modern".into())));
    w.run("addon approve f -y").ok().says("For modern -> For legacy");
    assert_eq!(after_a_call(&w, LEGACY), ("legacy".into(), Some("For legacy".into())));
    assert_eq!(after_a_call(&w, MODERN), ("modern".into(), Some("For modern".into())));
}

#[test]
fn an_update_shows_what_changes_in_either_era() {
    let w = world();
    let release = |version: &str| {
        let manifest = format!(
            "[addon]\nname = 'f'\nversion = '{version}'\n[mcp]\ncommand = '[ROOT]/bin/fixture'\n\
             args = ['--both-eras', '--offer=~/offers/offer.json']\n[capabilities]\nread = ['~/offers']"
        );
        w.write("~/f/stockade-addon.toml", &manifest);
    };
    add(&w, "modern", "");
    release("1.0.0");
    w.run("addon add ~/f -y").ok();
    offer(&w, "%ERA%");
    release("2.0.0");
    w.run("addon update f -y").ok().says("modern -> legacy");
    assert_eq!(after_a_call(&w, LEGACY).1.unwrap(), "legacy");
}

#[test]
fn clients_of_both_eras_share_a_gateway_and_a_revocation_ends_both_processes() {
    let w = world();
    add(&w, "For %ERA%", "");
    let server = Listening::start(&w, "--no-auth --only f");
    let mut legacy = server.connect(&server.session("", json!({})));
    let mut modern = server.connect(&format!(
        "MCP-Protocol-Version: {MODERN}\r\nMcp-Method: tools/call\r\nMcp-Name: era\r\n"
    ));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let mut eras = || {
        legacy.post(&request(1, "tools/call", json!({ "name": "era" })));
        modern.post(&request(1, "tools/call", json!({ "name": "era", "_meta": meta })));
        [legacy.message(), modern.message()].map(|answer| text(&answer).to_owned())
    };
    assert_eq!(eras(), ["legacy", "modern"]);
    assert_eq!(eras(), ["legacy", "modern"]);
    assert_eq!(children_of(server.pid()).len(), 2);

    w.run("addon revoke f").ok();
    assert!(eras().iter().all(|answer| answer.contains("revoked")));
    eventually("both have ended", || children_of(server.pid()).is_empty());
}

#[test]
fn a_look_at_the_capabilities_does_not_settle_the_first_clients_era() {
    let w = world();
    add(&w, "For %ERA%", "");
    let server = Listening::start(&w, "--no-auth --only f");
    assert_eq!(server.get("/v1/capabilities", "").0, 200);
    let mut legacy = server.connect(&server.session("", json!({})));
    legacy.post(&request(1, "tools/list", json!({})));
    assert!(legacy.message().to_string().contains("For legacy"));
}

#[test]
fn an_era_that_was_never_approved_is_not_used_if_its_list_of_tools_fails() {
    let w = world();
    w.add_fixture("f", "--no-verify -- --both-eras --no-legacy-tools");
    for revision in [MODERN, LEGACY, LEGACY] {
        assert_eq!(after_a_call(&w, revision).0, "modern");
    }
}
