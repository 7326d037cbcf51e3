//! Where `tools.ask` is written, and which tools it covers.

use serde_json::{Value, json};
use stockade_testkit::{Client, World, eventually};

use super::{MODERN, asking_world, prompting};
use crate::organisations::impose;
use crate::plugins::write_plugin;
use crate::{CONFIG, Shorthand, arg, entry, listing, world};

/// The reason that a modern client is shown. `None` if the call is not held.
fn why(client: &mut Client, tool: &str) -> Option<String> {
    let answer = client.call(tool, arg(""));
    let question = &answer["result"]["inputRequests"]["stockade-approval"];
    Some(question["params"]["message"].as_str()?.split_once("Why: ")?.1.to_owned())
}

fn is_held(w: &World, tool: &str) -> bool {
    why(&mut prompting(w, "", MODERN), tool).is_some()
}

#[test]
fn the_lists_add_up_and_a_running_gateway_follows_them() {
    let w = asking_world();
    write_plugin(&w, "p", "[[tools]]\nname = 't'\ncommand = './run'", "echo ran");
    w.run("plugin add ~/src/p -y").ok();
    let mut client = prompting(&w, "", MODERN);
    let process = client.pid_of("m");
    assert_eq!([why(&mut client, "m__echo"), why(&mut client, "p__t")], [None, None]);

    w.run("config set gateway.servers.m.tools.ask write,m__ec*").ok();
    w.run("config set tools.ask p__*").ok();
    w.write("~/project/.stockade.toml", "[tools]\nask = ['cwd | args']\ndeny = ['crash']");
    eventually("the project's file is read", || why(&mut client, "m__args").is_some());
    for (tool, reason) in [
        ("m__echo", "tools.ask in its entry has `m__ec*`."),
        ("p__t", "tools.ask in config.toml has `p__*`."),
        ("m__cwd", "tools.ask in .stockade.toml has `cwd`."),
    ] {
        assert_eq!(why(&mut client, tool).unwrap(), reason);
    }
    assert_eq!(client.pid_of("m"), process, "the addon was restarted");
    assert!(why(&mut prompting(&w, "--only m", MODERN), "echo").is_some());
    w.run("addon verify m").ok();

    w.run("config set tools.ask []").fails_with("needs your consent");
    w.run("config set gateway.servers.m.tools.ask write").fails_with("needs your consent");
    w.run("config set tools.ask [] -y").ok();
    assert_eq!(client.text("p__t", arg("")).trim(), "ran");
}

#[test]
fn a_user_cannot_loosen_an_organisations_list() {
    let w = world();
    w.add_mock("m", "");
    w.run("config set tools.ask echo,pid").ok();
    impose(&w, "[tools]\nask = ['echo', 'cwd']");
    w.run("policy org status").ok().says(r#"tools.ask = ["echo","cwd"]"#);
    w.run("config get tools.ask").ok().says("cwd").says("pid");
    w.run("config set tools.ask echo -y").ok();
    w.run("config set tools.ask [] -y").fails_with("policy");
    let mut client = prompting(&w, "", MODERN);
    assert_eq!(why(&mut client, "m__cwd").unwrap(), "tools.ask in the policy of acme has `cwd`.");
    assert_eq!(why(&mut client, "m__pid"), None);
}

#[test]
fn destructive_goes_by_the_pinned_annotations_and_their_defaults() {
    let w = world();
    let offer = |drop_annotations| {
        let tools = [
            ("drop", drop_annotations),
            ("writes", json!({ "readOnlyHint": false })),
            ("odd", json!({ "readOnlyHint": "maybe" })),
            ("reads", json!({ "readOnlyHint": true, "destructiveHint": true })),
            ("adds", json!({ "destructiveHint": false })),
        ];
        let tools = tools.map(|(name, annotations)| {
            json!({ "name": name, "inputSchema": { "type": "object" }, "annotations": annotations })
        });
        w.write("~/project/offer.json", &json!({ "tools": tools }).to_string());
    };
    offer(json!({ "destructiveHint": true }));
    w.add_fixture("f", "--allow-read ~/project -- --offer=~/project/offer.json");
    w.run("config set tools.ask none|@destructive").ok();
    let mut client = prompting(&w, "", MODERN);
    let held = ["drop", "writes", "odd", "echo", "reads", "adds"]
        .map(|tool| why(&mut client, &format!("f__{tool}")).is_some());
    assert_eq!(held, [true, true, true, true, false, false]);

    offer(json!({ "readOnlyHint": true }));
    let mut client = prompting(&w, "", MODERN);
    client.text("f__reads", arg(""));
    client.refused("f__drop", arg(""), "stockade addon approve f");
}

#[test]
fn a_mistake_is_an_error_that_says_what_to_write() {
    let w = world();
    w.add_mock("m", "");
    w.run("config set tools.ask @destructiv").fails_with("the only one is `@destructive`");
    w.run("config set gateway.servers.m.tools.ask a|@all").fails_with("`@all` is no class");
    w.run("config set tools.ask drop_.*").fails_with("not a glob");
    w.run("config set approvals.via email").fails_with("terminal");
    w.run("config set approvals.timeout_secs 0").fails_with("from 1 to 86400");
    w.write("~/project/.stockade.toml", "[approvals]\nvia = 'client'");
    w.run("call m__echo").fails_with("unknown key");
    w.write("~/project/.stockade.toml", "");
    w.configure(&entry("m", "tools.ask = ['']"));
    w.run("call m__echo").fails_with("a glob is empty");
}

#[test]
fn an_entrys_list_outlasts_changes_to_the_entry() {
    let w = world();
    w.override_registry(&[listing("m", json!({}))]);
    w.run("addon add m -y").ok();
    w.run("config set gateway.servers.m.tools.ask echo,@destructive").ok();
    w.override_registry(&[listing("m", json!({ "version": "2.0.0" }))]);
    for command in ["update m", "rollback m", "set m --env A=b", "allow m --allow-net", "add m"] {
        w.run(&format!("addon {command} -y")).ok();
        assert!(is_held(&w, "m__echo") && w.read(CONFIG).contains("@destructive"), "{command}");
    }

    let servers = json!({ "mcpServers": { "own": { "command": "MOCK" } } }).to_string();
    w.write("~/.cursor/mcp.json", &servers);
    w.run("import cursor -y").ok();
    w.run("config set gateway.servers.own.tools.ask echo").ok();
    w.write("~/.cursor/mcp.json", &servers);
    w.run("import cursor -y").ok();
    assert!(is_held(&w, "own__echo") && !is_held(&w, "own__pid"));
}

#[test]
fn tools_and_info_say_which_tools_ask_and_which_globs_match_none() {
    let w = world();
    w.add_mock("m", "");
    assert!(w.run("tools --json").ok().json().get("asking").is_none());
    w.run("config set gateway.servers.m.tools.ask m__ech?,wirte,crash").ok();
    w.run("config set gateway.servers.m.tools.deny crash").ok();
    w.run("config set tools.ask pid,of_another_addon").ok();

    let sorted = |names: &Value| {
        let mut names: Vec<String> = serde_json::from_value(names.clone()).unwrap();
        names.sort();
        names
    };
    let listed = w.run("tools --json").ok().json();
    assert_eq!(sorted(&listed["asking"]), ["m__echo", "m__pid"]);
    w.run("tools").ok().says(" asks ");
    let asking = &w.run("addon info m --json").ok().json()["asking"];
    assert_eq!(sorted(&asking["tools"]), ["echo", "pid"]);
    assert_eq!(asking["unmatched"], json!(["wirte"]));
    w.run("addon info m").ok().says("asks before").says("`wirte` in the `tools.ask` of m");
}

#[test]
fn a_teams_file_carries_an_entrys_list_and_adds_it_to_the_users() {
    let w = asking_world();
    w.run("addon export team.toml").ok();
    w.run("addon remove m -y").ok();
    w.run("addon apply team.toml -y").ok();
    assert!(is_held(&w, "m__write") && !is_held(&w, "m__echo"));

    w.run("config set gateway.servers.m.tools.ask echo -y").ok();
    w.run("addon apply team.toml -y").ok();
    assert!(is_held(&w, "m__write") && is_held(&w, "m__echo"));
    // Nothing is left to install, so no consent is needed.
    w.run("addon apply team.toml").ok();
}
