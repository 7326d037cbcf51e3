//! When hooks run, and what they can do to a call.

use serde_json::{Value, json};
use stockade_testkit::{World, eventually};

use crate::plugins::{PLUGINS, write_plugin};
use crate::{Shorthand, arg, world};

fn add_guard(w: &World, keys: &str, script: &str) {
    w.add_mock("m", "--allow-write ~/project");
    write_plugin(w, "guard", &format!("[hooks.pre_tool_call]\ncommand = './run'\n{keys}"), script);
    w.run("plugin add ~/src/guard -y")
        .ok()
        .says("sees tool calls with their arguments, and can block them");
}

#[test]
fn a_guard_blocks_what_it_matches_and_objects_to() {
    let w = world();
    add_guard(
        &w,
        "matcher = 'm__wri* | m__chmod'",
        "! grep -q forbidden || { echo 'not that file' >&2; exit 1; }",
    );
    let mut client = w.serve("");
    client.refused(
        "m__write",
        arg("forbidden"),
        "blocked by plugin `guard`, which ended with exit status 1: not that file",
    );
    w.serve("--only m").refused("write", arg("forbidden"), "not that file");
    client.send(r#"{"id":1,"method":"tools/call","params":{"name":"m__write","arguments":{"text":"a","t\u0065xt":"b"}}}"#);
    assert!(stockade_testkit::text(&client.receive()).contains("repeat a key"));
    client.text("m__write", arg("allowed"));
    assert_eq!(client.text("m__echo", arg("forbidden")), "forbidden");
    assert!(w.path("~/project/allowed").exists() && !w.path("~/project/forbidden").exists());
    w.run("plugin disable guard").ok();
    client.text("m__write", arg("forbidden"));
    client.close();
    // The guard's objection, and the repeated key.
    let blocked = w.run("log --event call_blocked --addon guard").ok().stdout;
    assert_eq!(blocked.matches("tool=m__write").count(), 2, "{blocked}");
}

#[test]
fn a_guard_that_times_out_crashes_or_cannot_run_blocks_too() {
    let w = world();
    add_guard(
        &w,
        "matcher = 'echo'\ntimeout_ms = 2000",
        "case $(cat) in *hang*) sleep 600;; *crash*) kill -9 $$;; esac",
    );
    let mut client = w.serve("");
    client.text("m__echo", arg("fine"));
    client.start_call("held", "m__echo", arg("hang"));
    client.pid_of("m");
    assert!(stockade_testkit::text(&client.receive()).contains("timed out"));
    client.refused("m__echo", arg("crash"), "signal 9");
    w.write(&format!("{PLUGINS}/guard/plugin.toml"), "[plugin]\nname = 'guard'\nversion = '2'");
    client.refused("m__echo", arg("fine"), "since it was approved");
    w.run("call m__echo").fails_with("its guard cannot run");
    w.run("log --event call_blocked --lines 1").ok().says("guard").says("client=stockade");
    w.run(r#"plugin fire pre_tool_call '{"tool":"m__echo"}'"#).fails_with("is blocked");
    w.run(r#"plugin fire pre_tool_call '{"tool":"m__pid"}'"#).ok();
    w.run("call m__pid").ok();
    w.write("~/.local/share/stockade/plugin-approvals.json", "{");
    w.run("call m__pid").fails_with("plugin-approvals.json:1");
}

/// A plugin whose blocking hook refuses every call of `m__write`. It is installed, and disabled.
fn add_disabled_veto(w: &World) {
    let hook = "[hooks.pre_tool_call]\ncommand = './run'\nmatcher = 'm__write'";
    write_plugin(w, "a-veto", hook, "echo vetoed >&2; exit 1");
    w.run("plugin add ~/src/a-veto -y").ok();
    w.run("plugin disable a-veto").ok();
}

/// Lets a call of `m__write` wait until `~/go` exists, with the veto enabled meanwhile or not.
fn write_after_a_wait(w: &World, is_waiting: impl Fn() -> bool, enables_veto: bool) {
    let mut client = w.serve("");
    client.start_call(1, "m__write", arg("file"));
    eventually("the call waits", is_waiting);
    if enables_veto {
        w.run("plugin enable a-veto -y").ok();
    }
    w.write("~/go", "");
    let answer = client.receive();
    assert_eq!(stockade_testkit::text(&answer).contains("vetoed"), enables_veto, "{answer}");
    assert_eq!(w.path("~/project/file").exists(), !enables_veto);
}

#[test]
fn a_hook_that_is_enabled_while_a_call_waits_for_another_hook_is_asked_too() {
    for enables_veto in [true, false] {
        let w = world();
        let script = "echo asked >> runs; until [ -e ~/go ]; do sleep 0.01; done";
        add_guard(&w, "timeout_ms = 60000", script);
        add_disabled_veto(&w);
        let runs = format!("{PLUGINS}/guard/runs");
        write_after_a_wait(&w, || w.path(&runs).exists(), enables_veto);
        assert_eq!(w.read(&runs), "asked\n");
    }
}

#[test]
fn a_hook_that_is_enabled_while_a_call_waits_for_its_addon_to_start_is_asked_too() {
    for enables_veto in [true, false] {
        let w = world();
        let script = "touch ~/project/starting; until [ -e ~/go ]; do sleep 0.01; done; exec MOCK";
        w.configure(&format!(
            "[[gateway.servers]]\nname = 'm'\ncommand = '/bin/sh'\nargs = ['-c', '{script}']"
        ));
        // With a record of its tools, the call is routed before the addon starts.
        w.write("~/go", "");
        w.run("tools").ok().says("m__write");
        for made in ["~/go", "~/project/starting"] {
            std::fs::remove_file(w.path(made)).unwrap();
        }
        add_disabled_veto(&w);
        write_after_a_wait(&w, || w.path("~/project/starting").exists(), enables_veto);
    }
}

#[test]
fn observers_see_each_event_and_delay_nothing() {
    let w = world();
    w.add_mock("m", "");
    let names = ["on_session_start", "pre_read", "post_tool_call", "on_session_end"];
    let hooks = names
        .map(|name| format!("[hooks.{name}]\ncommand = './run'\ntimeout_ms = 60000\n"))
        .concat();
    write_plugin(
        &w,
        "watch",
        &hooks,
        "until [ -e ~/go ]; do sleep 0.01; done; cat > $LEAN_CTX_HOOK; exit 1",
    );
    w.run("plugin add ~/src/watch -y").ok();
    let mut client = w.serve("");
    client.request("resources/read", json!({ "uri": "file:///a%20b.txt" }));
    assert_eq!(client.text("m__echo", arg("hi")), "hi");
    w.write("~/go", "");
    eventually("the call is observed", || {
        w.path(&format!("{PLUGINS}/watch/post_tool_call")).exists()
    });
    assert!(!w.path(&format!("{PLUGINS}/watch/on_session_end")).exists());
    client.close();

    let [start, read, call, end]: [Value; 4] =
        names.map(|name| w.read_json(&format!("{PLUGINS}/watch/{name}")));
    assert_eq!(
        [start, end],
        [json!({ "hook": "on_session_start" }), json!({ "hook": "on_session_end" })]
    );
    assert_eq!(read["path"], "/a b.txt");
    assert_eq!(
        [&call["tool"], &call["arguments"]["text"], &call["result"]["content"][0]["text"]],
        ["m__echo", "hi", "hi"]
    );
}
