//! `stockade requests`, and what a call does while it waits.

use serde_json::json;
use stockade_testkit::{Listening, World, is_error, request, text};

use super::{allow, asking_world, decisions, waiting, waiting_id, was_written};
use crate::audit_log::records;
use crate::plugins::write_plugin;
use crate::{CONFIG, Shorthand, arg, world};

#[test]
fn allowing_needs_a_person_who_has_seen_the_call() {
    let w = asking_world();
    w.run("requests").ok().says("No call is waiting");
    let mut client = w.serve("");
    client.start_call(1, "m__write", arg("a"));
    let id = waiting_id(&w);
    w.run("requests").ok().says(&id).says(r#"{"text": "a"}"#).says("tools.ask");
    assert_eq!(w.run("status --json").ok().json()["waiting"][0]["id"], id);
    assert_eq!(client.text("m__echo", arg("not held up")), "not held up");

    w.run_with_input(&format!("requests allow {id}"), "y\n").fails_with("no terminal");
    w.run_answering(&format!("requests allow {id} -y"), "y").exits(2);
    w.run_replying(&format!("requests allow {id}"), "n").fails_with("still waits");
    w.run_answering("requests allow 1", "y").fails_with("no call with the id `1`");
    w.run("requests deny 1").fails_with("no call with the id `1`");
    w.run("requests deny").exits(2);
    assert!(!was_written(&w, "a"));

    let shown = w.run_replying(&format!("requests allow {id}"), "y").ok();
    shown.says(r#"{"text": "a"}"#).says("`write`").says("tools.ask in its entry");
    assert_eq!(text(&client.receive()), "done");
    w.run_answering(&format!("requests allow {id}"), "y").fails_with("no call with the id");

    client.start_call(2, "m__write", arg("b"));
    w.run(&format!("requests deny {}", waiting_id(&w))).ok().says("Denied 1 call");
    assert!(is_error(&client.receive()) && !was_written(&w, "b"));
    client.close();
    assert_eq!(decisions(&w), ["once by terminal", "denied by terminal"]);
}

#[test]
fn lists_mask_a_secret_and_the_question_shows_it() {
    let w = asking_world();
    let secret = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let mut client = w.serve("");
    client.start_call(1, "m__write", json!({ "text": "a", "note": secret }));
    let id = waiting_id(&w);
    for list in ["requests", "requests --json", "status --json"] {
        w.run(list).ok().says("note").never_says(&secret);
    }
    w.run_replying(&format!("requests allow {id}"), "y").ok().says(&secret);
    client.receive();
}

#[test]
fn an_answer_for_the_session_covers_one_tool_in_its_gateways() {
    let w = asking_world();
    w.run("config set tools.ask echo").ok();
    let mut first = w.serve("");
    let mut second = w.serve("--only m");
    first.start_call(1, "m__write", arg("a"));
    let id = waiting_id(&w);
    second.start_call(1, "write", arg("b"));
    waiting(&w, 2);
    w.run_replying(&format!("requests allow {id} --session"), "y").ok();
    assert_eq!([text(&first.receive()), text(&second.receive())], ["done"; 2]);
    second.text("write", arg("c"));
    second.start_call(2, "echo", arg(""));
    waiting(&w, 1);
    w.run("requests deny --all").ok();

    let server = Listening::start(&w, "--no-auth");
    let call = request(1, "tools/call", json!({ "name": "m__write", "arguments": arg("no") }));
    let mut other = server.connect(&server.session("", json!({})));
    other.send("POST /mcp", call.to_string().as_bytes());
    waiting(&w, 1);
    drop(server);

    for (path, _) in w.snapshot() {
        if path.file_name().unwrap().to_str().unwrap().starts_with("allowed-") {
            std::fs::write(path, "{}").unwrap();
        }
    }
    first.start_call(3, "m__write", arg("no"));
    waiting(&w, 1);
    assert!(!was_written(&w, "no"));
}

#[test]
fn a_waiting_call_sends_progress_and_keeps_its_time() {
    let w = world();
    w.add_fixture("f", "");
    w.run("config set tools.ask *progress").ok();
    w.run("config set gateway.call_timeout_secs 2").ok();
    let mut client = w.serve("");
    let call = json!({ "name": "f__test_tool_with_progress", "_meta": { "progressToken": "p" } });
    client.start_request(1, "tools/call", call);
    // The third comes after the call's timeout.
    let mut reports = [(); 3].map(|()| client.notified("progress")).to_vec();
    let how = format!("stockade requests allow {}", waiting_id(&w));
    assert!(reports[0]["message"].as_str().unwrap().contains(&how));
    allow(&w, "");
    assert!(!is_error(&client.receive()));
    reports.extend(client.notifications.iter().map(|one| one["params"].clone()));
    let values: Vec<_> = reports.iter().map(|one| one["progress"].as_f64().unwrap()).collect();
    assert!(values.is_sorted_by(|a, b| a < b) && values.ends_with(&[50.0, 100.0]), "{values:?}");
    assert!(reports.iter().all(|one| one["progressToken"] == "p"));
}

#[test]
fn a_waiting_call_ends_when_cancelled_unanswered_or_left() {
    let w = asking_world();
    let mut client = w.serve("");
    client.start_call(1, "m__write", arg("a"));
    waiting(&w, 1);
    client.send(r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#);
    waiting(&w, 0);
    client.start_call(2, "m__write", arg("a"));
    waiting(&w, 1);
    client.close();

    w.run("config set approvals.timeout_secs 1").ok();
    let output = w.run("call m__write text=a").fails_with("no answer came within 1 s");
    output.says("warning: waiting for the user to allow addon m to run `write`");
    assert!(!was_written(&w, "a") && records(&w, "--event call").is_empty());
    let answers = ["cancelled by terminal", "cancelled by terminal", "unanswered by terminal"];
    assert_eq!(decisions(&w), answers);
}

#[test]
fn a_flood_is_refused_past_its_limits() {
    let w = asking_world();
    let mut client = w.serve("");
    client.refused("m__write", arg("x".repeat(16 << 20)), "at most 16 MiB");
    for id in 0..64 {
        client.start_call(id, "m__write", arg("a"));
    }
    client.refused("m__write", arg("a"), "the limit is 64");
    client.text("m__echo", arg("still served"));
    w.run("requests deny --all").ok().says("Denied 64 calls");
    assert!((0..64).all(|_| is_error(&client.receive())));
    client.start_call(1, "m__write", arg("b"));
    allow(&w, "");
    assert_eq!(text(&client.receive()), "done");
    client.close();
    assert_eq!(records(&w, "--event call_refused --lines 99")[1]["reason"], "too_many_waiting");
}

#[test]
fn the_rules_are_read_again_after_the_wait() {
    type Change = fn(&World);
    let changes: [(Change, &str); 4] = [
        (|w| drop(w.run("addon revoke m").ok()), "revoked"),
        (|w| drop(w.run("config set gateway.servers.m.tools.deny write").ok()), "hidden"),
        (|w| drop(w.write("~/project/.stockade.toml", "tools.deny = ['write']")), "hidden"),
        (|w| w.edit(CONFIG, "[gateway]", "[gateway"), "config.toml"),
    ];
    for (change, told) in changes {
        let w = asking_world();
        let mut client = w.serve("");
        client.start_call(1, "m__write", arg("a"));
        waiting(&w, 1);
        change(&w);
        allow(&w, "");
        let end = client.receive();
        assert!(text(&end).contains(told) && !was_written(&w, "a"), "{end}");
    }
}

#[test]
fn hooks_come_first_and_get_the_session_and_the_annotations() {
    let w = world();
    let annotations = json!({ "destructiveHint": true, "title": "Drop" });
    let tool =
        json!({ "name": "drop", "inputSchema": { "type": "object" }, "annotations": annotations });
    w.write("~/project/offer.json", &json!({ "tools": [tool] }).to_string());
    w.add_fixture("f", "--allow-read ~/project -- --offer=~/project/offer.json");
    let hooks = "[trust]\npermissions = ['fs_write']\n[hooks.pre_tool_call]\ncommand = './run pre'\n\
                 [hooks.post_tool_call]\ncommand = './run post'";
    write_plugin(&w, "guard", hooks, "cat > ~/project/$1; ! grep -q forbidden ~/project/$1");
    w.run("plugin add ~/src/guard -y").ok();
    w.run("config set tools.ask drop").ok();

    let mut client = w.serve("");
    client.refused("f__drop", arg("forbidden"), "blocked by plugin");
    client.start_call(1, "f__drop", arg("a"));
    let session = waiting(&w, 1)[0]["session"].take();
    allow(&w, "");
    client.receive();
    client.close();
    for payload in ["~/project/pre", "~/project/post"].map(|path| w.read_json(path)) {
        assert_eq!([&payload["session"], &payload["annotations"]], [&session, &annotations]);
        assert_eq!([&payload["client"], &payload["tool"]], ["test", "f__drop"]);
        assert_eq!(payload["workspace"], w.expand("~/project"));
    }
    assert_eq!(decisions(&w).len(), 1);
}

#[test]
fn a_typed_call_asks_on_its_own_terminal() {
    let w = asking_world();
    w.run_replying("call m__write text=no", "n").fails_with("the user denied it");
    w.run_replying("call m__write text=a", "y").ok().says(r#"{"text": "a"}"#);
    let mut terminal = w.in_terminal("call m__write text=b");
    terminal.shows("[y/N]");
    allow(&w, "");
    terminal.exits(0);
    assert!(was_written(&w, "a") && was_written(&w, "b") && !was_written(&w, "no"));
}

#[test]
fn a_call_can_be_answered_after_its_gateways_socket_was_deleted() {
    let w = asking_world();
    let mut client = w.serve("");
    client.start_call(1, "m__write", arg("a"));
    waiting(&w, 1);
    std::fs::remove_dir_all(w.path("~/.local/share/stockade/gateways")).unwrap();
    allow(&w, "");
    assert_eq!(text(&client.receive()), "done");
}
