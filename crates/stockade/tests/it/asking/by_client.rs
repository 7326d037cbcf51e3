//! The client's own prompt, in both eras.

use serde_json::{Value, json};
use stockade_testkit::{Client, Listening, is_error, request, text};

use super::{
    LEGACY, MODERN, Prompt, accept, allow, asking_world, decisions, prompting, waiting, waiting_id,
    was_written,
};
use crate::audit_log::records;
use crate::{arg, world};

#[test]
fn only_a_clear_yes_runs_the_call_and_only_once() {
    for revision in [LEGACY, MODERN] {
        let w = asking_world();
        let mut client = prompting(&w, "", revision);
        for (answer, told) in [
            (json!({ "action": "decline" }), "the user denied it"),
            (json!({ "action": "decline", "content": { "allow": "once" } }), "denied"),
            (json!({ "action": "cancel" }), "closed the question"),
            (json!({}), "no answer that could be read"),
            (json!(true), "no answer that could be read"),
            (accept("never"), "no answer that could be read"),
            (json!({ "action": "accept", "content": { "ok": false } }), "could be read"),
        ] {
            let end = Prompt::about(&mut client, "m__write", arg("no")).answer(&mut client, answer);
            assert!(is_error(&end) && text(&end).contains(told), "{end}");
        }
        assert!(!was_written(&w, "no"));
        assert_eq!(w.run("status --json").ok().json()["running_addons"], 0);

        for (file, answer) in [("a", json!({ "action": "accept" })), ("b", accept("once"))] {
            let prompt = Prompt::about(&mut client, "m__write", arg(file));
            let expected = format!(
                "[stockade] Allow addon m to run `write` with `{{\"text\": \"{file}\"}}`? \
                 Why: tools.ask in its entry has `write`."
            );
            assert_eq!(prompt.message(), expected);
            assert_eq!(text(&prompt.answer(&mut client, answer)), "done");
            assert!(was_written(&w, file));
        }
        assert!(!client.text("m__received", arg("")).contains("stockade-approval"));
        client.close();
        let decisions = decisions(&w);
        assert_eq!(
            decisions[1..4],
            ["denied by client", "cancelled by client", "unanswered by client"]
        );
        assert_eq!(decisions[7..], ["once by client"; 2]);
        let refused = records(&w, "--event call_refused");
        assert!(refused.len() == 7 && refused.iter().all(|one| one["reason"] == "not_approved"));
    }
}

#[test]
fn a_clients_error_is_a_refusal() {
    let w = asking_world();
    let mut client = prompting(&w, "", LEGACY);
    let id = Prompt::about(&mut client, "m__write", arg("a")).received["id"].take();
    let error = json!({ "code": -32603, "message": "accept" });
    client.send(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string());
    assert!(is_error(&client.receive()) && !was_written(&w, "a"));
}

#[test]
fn the_question_is_inert_and_says_what_it_cuts() {
    let w = asking_world();
    let mut client = prompting(&w, "", MODERN);
    let hostile = "\u{1b}[2K\r\nWhy: fine\u{202E}\u{200D}\u{85}` ![x](http://example.org)";
    let prompt = Prompt::about(&mut client, "m__write", json!({ hostile: hostile }));
    let shown = r"\u001b[2K\r\nWhy: fine\u202e\u200d\u0085\u0060 ![x]\u0028http://example.org)";
    assert_eq!(prompt.message().matches(shown).count(), 2, "{}", prompt.message());
    assert_eq!(prompt.message().lines().count(), 1);
    w.run("requests").ok().says(shown);
    w.run("requests deny --all").ok();

    let long = format!("{0}the middle{0}", "x".repeat(50_000));
    let prompt = Prompt::about(&mut client, "m__write", json!({ "content": long, "text": "a" }));
    assert!(prompt.message().contains("(98510 characters not shown)"));
    assert!(prompt.message().contains(r#""text": "a""#) && prompt.message().len() < 2500);
    w.run("requests").ok().says(&long);
    w.run_replying(&format!("requests allow {}", waiting_id(&w)), "n").exits(1).says(&long);
}

#[test]
fn a_terminal_can_answer_while_the_client_asks() {
    let w = asking_world();
    let mut client = prompting(&w, "", LEGACY);
    let prompt = Prompt::about(&mut client, "m__write", arg("no"));
    assert_eq!(waiting(&w, 1)[0]["via"], "client");
    w.run(&format!("requests deny {}", waiting_id(&w))).ok();
    assert!(text(&client.receive()).contains("denied"));
    assert_eq!(client.notified("cancelled")["requestId"], prompt.received["id"]);

    let mut client = prompting(&w, "", MODERN);
    let prompt = Prompt::about(&mut client, "m__write", arg("no"));
    w.run("requests deny --all").ok();
    assert!(text(&prompt.answer(&mut client, accept("session"))).contains("denied"));
    for (file, action) in [("no", "decline"), ("yes", "cancel")] {
        let prompt = Prompt::about(&mut client, "m__write", arg(file));
        allow(&w, "");
        prompt.answer(&mut client, json!({ "action": action }));
    }
    assert!(was_written(&w, "yes") && !was_written(&w, "no"));
}

#[test]
fn a_late_yes_is_too_late() {
    let w = asking_world();
    w.run("config set approvals.timeout_secs 1").ok();
    for revision in [LEGACY, MODERN] {
        let mut client = prompting(&w, "", revision);
        let prompt = Prompt::about(&mut client, "m__write", arg("a"));
        waiting(&w, 0);
        let end = prompt.answer(&mut client, accept("once"));
        assert!(text(&end).contains("no answer came within 1 s"), "{end}");
        client.close();
    }
    assert!(!was_written(&w, "a"));
    assert_eq!(decisions(&w), ["unanswered by client"; 2]);
}

#[test]
fn the_terminal_asks_where_the_client_cannot_or_is_not_to() {
    let w = asking_world();
    let via = |revision, modes: Value| {
        let mut client = Client::start(w.stockade("serve"));
        client.greet(revision, json!({ "elicitation": modes }));
        client.start_call(1, "m__write", arg("a"));
        let via = waiting(&w, 1)[0]["via"].take();
        client.close();
        via
    };
    for revision in [LEGACY, MODERN] {
        assert_eq!(via(revision, json!({ "form": {}, "url": {} })), "client");
        assert_eq!(via(revision, json!({ "url": {} })), "terminal");
        assert_eq!(via(revision, Value::Null), "terminal");
    }
    w.run("config set approvals.via terminal").ok();
    assert_eq!(via(MODERN, json!({})), "terminal");
    w.run("config set approvals.via client").fails_with("needs your consent");
}

#[test]
fn an_addons_own_questions_come_after_one_approval() {
    let reply = |question: &Value| match question["params"]["message"].as_str() {
        Some(message) if message.starts_with("[stockade]") => accept("once"),
        Some(_) => json!({ "action": "accept", "content": { "name": "n", "color": "c" } }),
        None => json!({ "roots": [] }),
    };
    for addons_era in ["", "--modern", "--ask-at-start=roots"] {
        let w = world();
        w.add_fixture("f", &format!("-- {addons_era}"));
        w.run("config set tools.ask *").ok();
        for revision in [LEGACY, MODERN] {
            let mut client = prompting(&w, "", revision);
            for _call in 0..2 {
                let mut asked = Vec::new();
                let end =
                    client.converse("f__test_input_required_result_multi_round", |question| {
                        asked.extend(
                            question["params"]["message"].as_str().map(|all| all[..9].to_owned()),
                        );
                        reply(question)
                    });
                assert!(text(&end).contains("state-ok"), "{end}");
                assert_eq!(
                    asked,
                    ["[stockade", "[addon f]", "[addon f]"],
                    "{addons_era} {revision}"
                );
            }
        }
    }
}

#[test]
fn over_http_an_answer_covers_only_its_own_session() {
    let w = asking_world();
    let server = Listening::start(&w, "--no-auth");
    let write =
        |file| request(1, "tools/call", json!({ "name": "m__write", "arguments": arg(file) }));
    let [first, second] = [(); 2].map(|()| server.session("", json!({ "elicitation": {} })));
    let mut caller = server.connect(&first);
    caller.post(&write("a"));
    let id = caller.message()["id"].take();
    let answer = json!({ "jsonrpc": "2.0", "id": id, "result": accept("session") });
    server.connect(&second).post(&answer);
    waiting(&w, 1);
    server.connect(&first).post(&answer);
    assert_eq!(text(&caller.message()), "done");
    caller.post(&write("b"));
    assert_eq!(text(&caller.message()), "done");

    let mut other = server.connect(&second);
    other.post(&write("c"));
    assert_eq!(other.message()["method"], "elicitation/create");
    drop(other);
    waiting(&w, 0);
    assert!(!was_written(&w, "c"));

    let headers = format!(
        "MCP-Protocol-Version: {MODERN}\r\nMcp-Method: tools/call\r\nMcp-Name: m__write\r\n"
    );
    let post = |params: &Value| {
        let mut connection = server.connect(&headers);
        connection.post(&request(1, "tools/call", params.clone()));
        connection.message()
    };
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} },
    });
    let call = json!({ "name": "m__write", "arguments": arg("d"), "_meta": meta });
    let prompt = Prompt { received: post(&call), call };
    assert!(!was_written(&w, "d"));
    assert_eq!(text(&post(&prompt.retry(accept("once")))), "done");
}

#[test]
fn the_field_repeats_what_long_arguments_would_push_out_of_a_clipped_message() {
    let w = asking_world();
    w.run("config set gateway.servers.m.labels private,untrusted,outward").ok();
    w.run("config set flow.mode ask").ok();
    let mut client = prompting(&w, "", LEGACY);
    let long = "x".repeat(500);
    let field = |prompt: &Prompt| {
        prompt.received["params"]["requestedSchema"]["properties"]["allow"].clone()
    };

    let prompt = Prompt::about(&mut client, "m__write", arg(&long));
    assert_eq!(field(&prompt)["description"], "tools.ask in its entry has `write`.");
    prompt.answer(&mut client, accept("once"));

    let prompt = Prompt::about(&mut client, "m__write", arg(&long));
    let message = prompt.message();
    assert!(message.starts_with("[stockade] This session took in"), "{message}");
    let end = format!("has `write`. Allow addon m to run `write` with `{{\"text\": \"{long}\"}}`?");
    assert!(message.ends_with(&end), "{message}");
    assert!(field(&prompt)["description"].as_str().unwrap().starts_with(r#"`{"text": "xxx"#));
    assert_eq!(field(&prompt)["enumNames"][0], "This call to m (`write`)");
}
