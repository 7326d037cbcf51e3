//! `[tools] deny`.

use serde_json::json;
use stockade_testkit::{Listening, WebServer, eventually, request};

use super::hash_item;
use crate::organisations::impose;
use crate::packages::with_npm;
use crate::{CONFIG, Shorthand, arg, listing, plugins, remote, world};

const DENIED: &str = "denied by `tools.deny` in the policy of acme";

#[test]
fn a_denied_tool_is_neither_listed_nor_callable_by_any_way() {
    let w = world();
    w.add_mock("m", "");
    let mut running = w.serve("");
    running.text("m__echo", arg("before"));
    impose(&w, "[tools]\ndeny = ['ech*']");

    running.refused("m__echo", arg(""), DENIED);
    assert!(!running.tool_names().contains(&"m__echo".to_owned()));
    running.pid_of("m");
    let mut alone = w.serve("--only m");
    alone.refused("echo", arg(""), DENIED);
    assert!(!alone.tool_names().contains(&"echo".to_owned()));
    w.run("tools").ok().says("m__pid").never_says("m__echo");
    w.run("call m__echo text=a").fails_with(DENIED);
    w.run("addon info m").ok().says("pid").never_says("echo");
    w.run("try --call echo -- MOCK").fails_with(DENIED);
    w.run("try --call pid -- MOCK").ok();
    w.run("config set tools.deny [] -y").says("a policy holds it");
    w.run("call m__echo text=a").fails_with(DENIED);

    let http = Listening::start(&w, "--no-auth");
    let session = http.session("", json!({}));
    let mut connection = http.connect(&session);
    connection.post(&request(1, "tools/call", json!({ "name": "m__echo", "arguments": {} })));
    assert!(connection.message().to_string().contains(DENIED));
}

#[test]
fn another_name_is_no_way_round_a_denial() {
    let w = with_npm(world());
    let server = WebServer::start(remote::answer);
    let url = server.url();
    let mut packaged = listing("packaged", json!({}));
    packaged["mcp"] = json!({ "command": "npx", "args": ["-y", "demo@1.0.0"] });
    w.override_registry(&[listing("listed", json!({})), packaged]);
    w.run("addon add npm:demo@1.0.0 --name a -y").ok();
    w.run("addon add listed --name b -y").ok();
    w.run(&format!("addon add {url}/mcp --name c -y")).ok();
    w.run(&format!("addon add {url}/other --name d -y")).ok();
    plugins::add_tool(&w, "p", "", "echo ran");
    let deny = [
        "npm:demo__echo",
        "npm:demo@2.0.0__pid",
        "packaged__args",
        "listed__cwd",
        &format!("{url}/mcp"),
        "plugin:p__@destructive",
        &format!("{}__env", hash_item(&w, "bin/mock")),
    ];
    impose(&w, &format!("[tools]\ndeny = {deny:?}"));

    for tool in ["a__echo", "a__args", "b__cwd", "b__env", "c__who", "p__t"] {
        w.run(&format!("call {tool}")).fails_with(DENIED);
    }
    for tool in ["a__pid", "a__cwd", "b__echo", "b__args", "d__who"] {
        w.run(&format!("call {tool}")).ok();
    }
    w.run("try npm:demo@1.0.0 --name e --call echo").fails_with(DENIED);
    w.edit(CONFIG, "source = \"listed\"", "alias = 'other'\nworkspaces = ['~/project']");
    w.run("call other__cwd").fails_with(DENIED);
    w.run("call other__pid").ok();
}

#[test]
fn a_variable_in_an_address_is_no_way_round_a_denial() {
    let mut w = world();
    let server = WebServer::start(remote::answer);
    let url = server.url();
    w.set_env("PART", "a");
    for (name, path) in
        [("path", "team/{env:PART}"), ("query", "mcp?tenant={env:PART}"), ("kept", "b/{env:PART}")]
    {
        w.run(&format!("addon add {url}/{path} --name {name} --allow-env PART -y")).ok();
    }
    impose(&w, &format!("[tools]\ndeny = ['{url}/team/a__who', '{url}/mcp?tenant=a']"));
    w.run("call path__who").fails_with(DENIED);
    w.run("call query__who").fails_with(DENIED);
    w.run("call kept__who").ok();
}

#[test]
fn your_own_denials_hold_at_once_and_ask_before_they_are_lifted() {
    let w = world();
    w.add_mock("m", "");
    plugins::add_tool(&w, "p", "", "echo ran");
    let mut client = w.serve("");
    client.text("p__t", json!({}));
    w.run("config set tools.deny @destructive").ok();
    eventually("no tool is listed", || client.tool_names().is_empty());
    w.run("config set tools.deny m__echo").fails_with("needs your consent");
    w.run("config set tools.deny m__echo -y").ok();
    client.text("p__t", json!({}));
    client.refused("m__echo", arg(""), "your own policy");
    w.run("config set tools.deny m__@destructive -y").fails_with("no class of tools");
}

#[test]
fn a_question_can_name_a_source_too() {
    let w = with_npm(world());
    w.run("addon add npm:demo@1.0.0 --name a -y").ok();
    w.add_mock("m", "");
    impose(&w, "[tools]\nask = ['npm:demo__echo']");
    assert_eq!(w.run("tools --json").ok().json()["asking"], json!(["a__echo"]));
}
