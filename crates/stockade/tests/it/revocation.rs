//! The contract's kill switch.

use serde_json::json;
use stockade_testkit::{eventually, is_running, text};

use crate::{ADDONS, Shorthand, arg, listing, packages::with_npm, world};

#[test]
fn a_running_gateway_refuses_the_next_call_ends_the_process_and_says_so() {
    let w = world();
    w.add_mock("bad", "");
    w.add_mock("good", "-- --bare");
    let mut client = w.serve("");
    let bad = client.pid_of("bad");
    let good = client.pid_of("good");
    client.start_call("open", "bad__wait", arg("/absent"));
    client.tool_names();
    w.run("addon revoke bad --reason 'leaks keys'").ok().says("This stops bad");
    client.start_call("next", "bad__pid", arg(""));
    for _ in ["open", "next"] {
        assert!(text(&client.receive()).contains("revoked — leaks keys"));
    }
    client.await_list_change();
    eventually("it has ended", || !is_running(bad));
    assert_eq!((client.tool_names(), client.pid_of("good")), (vec!["good__pid".to_owned()], good));
    w.run("tools").ok().says("revoked — leaks keys");
    w.run("addon list").ok().says("revoked");
    w.run("addon add --name bad -y -- MOCK").fails_with("revoked — leaks keys");

    w.run("addon unrevoke bad").fails_with("needs your consent");
    w.run("addon unrevoke bad -y").ok();
    client.pid_of("bad");
}

#[test]
fn several_versions_can_be_revoked_and_the_others_run() {
    let w = world();
    let add = |version: &str| {
        w.manifest("m", &format!("version = '{version}'\n[mcp]\ncommand = 'MOCK'"));
        w.run("addon add ~/src/m -y")
    };
    w.run("addon revoke m --version 1.0.0").ok();
    w.run("addon revoke m --version 2.0.0 --reason second").ok();
    add("1.0.0").fails_with("manually revoked");
    add("2.0.0").fails_with("second");
    w.run("addon add ~/src/m --name renamed -y").fails_with("second");
    w.run("addon revoke m --version ^3").fails_with("not one exact version");
    add("3.0.0").ok();
    let stored = w.read_json(&format!("{ADDONS}/revocations.json"));
    assert_eq!(stored["revocations"]["m"]["version"], "1.0.0");
    insta::assert_snapshot!(w.run("addon revocations").ok());
    w.run("addon unrevoke m --version 1.0.0 -y").ok();
    add("1.0.0").ok();
    add("2.0.0").exits(1);
}

#[test]
fn a_package_or_a_listing_is_revoked_under_any_local_name() {
    let w = with_npm(world());
    w.override_registry(&[listing("listed", json!({}))]);
    w.run("addon add npm:demo@1.0.0 --name alias -y").ok();
    w.run("addon add listed --name other -y").ok();
    w.write(
        crate::CONFIG,
        &(w.read(crate::CONFIG)
            + "[[gateway.servers]]\nname = 'raw'\ncommand = 'npx'\nargs = ['-y', 'demo']\n"),
    );
    w.run("addon revoke npm:demo@1.0.0").ok().says("This stops alias, raw");
    w.run("addon revoke listed").ok().says("This stops other");
    for command in ["call alias__pid", "call other__pid", "call raw__pid", "try npm:demo@1.0.0"] {
        w.run(command).fails_with("revoked");
    }
    w.run("addon add --name x -y --no-verify -- env npx --offline demo@1.0.0")
        .fails_with("revoked");
    w.run("addon add npm:demo@1.0.1 --name alias -y").ok();
    w.run("addon revoke npm:@x/dep@2.0.0").ok().says("This stops alias");
    w.run("call alias__pid").fails_with("revoked");
}

#[test]
fn a_corrupt_list_blocks_everything_and_is_never_overwritten() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    let pid = client.pid_of("m");
    for corrupt in [
        "{\"revocations\": {\n\"x\": ",
        "{\n\"revocatons\": {}}",
        "{\"revocations\":\n[]}",
        r#"{"revocations": {"x": {"version": "1"}, "x": {"version": "2"}}}"#,
    ] {
        let path = w.write(&format!("{ADDONS}/revocations.json"), corrupt);
        client.refused("m__pid", arg(""), "revocations.json:");
        eventually("it has ended", || !is_running(pid));
        for command in [
            "addon revoke y",
            "addon unrevoke x -y",
            "addon add --name y -y -- MOCK",
            "call m__pid",
        ] {
            w.run(command).fails_with("revocations.json:");
        }
        assert_eq!(std::fs::read_to_string(path).unwrap(), corrupt);
    }
}
