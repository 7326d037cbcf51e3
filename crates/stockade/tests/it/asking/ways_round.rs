//! No form of a call avoids the question, and no extension forges or answers it.

use serde_json::{Value, json};
use stockade_testkit::{Client, is_error, request, text};

use super::{
    LEGACY, MODERN, Prompt, accept, allow, asking_world, prompting, waiting, waiting_id,
    was_written,
};
use crate::apps::add_app;
use crate::{CONFIG, Shorthand, arg, world};

#[test]
fn a_search_a_page_a_batch_and_a_task_all_wait() {
    let w = asking_world();
    add_app(&w, "a", "", "");
    w.add_fixture("f", "-- --tasks");
    w.run("config set tools.ask a__refresh,job").ok();
    for revision in [LEGACY, MODERN] {
        let mut client = prompting(&w, "--search", revision);
        let wrapped = json!({ "name": "m__write", "arguments": arg(revision) });
        let prompt = Prompt::about(&mut client, "call_tool", wrapped);
        assert!(prompt.message().contains("addon m to run `write`") && !was_written(&w, revision));
        assert_eq!(text(&prompt.answer(&mut client, accept("once"))), "done");
    }

    let mut client = Client::start(w.stockade("serve"));
    client.greet("2025-03-26", json!({}));
    let call = |tool| json!({ "name": tool, "arguments": arg("batched") });
    let batch = [request(1, "tools/call", call("m__write")), request(2, "ping", json!({}))];
    client.send(json!(batch).to_string());
    assert!(waiting(&w, 1)[0]["tool"] == "write" && !was_written(&w, "batched"));
    allow(&w, "");
    assert!(client.receive_line().starts_with('[') && was_written(&w, "batched"));

    let mut client = prompting(&w, "", LEGACY);
    let prompt = Prompt::about(&mut client, "refresh", json!({}));
    assert_eq!(text(&prompt.answer(&mut client, accept("once"))), "a");
    for (answer, makes_task) in [(json!({ "action": "decline" }), false), (accept("once"), true)] {
        let call = json!({ "name": "f__job", "task": {} });
        client.start_request(1, "tools/call", call.clone());
        let end = Prompt { call, received: client.receive() }.answer(&mut client, answer);
        assert_eq!(end["result"]["task"].is_object(), makes_task, "{end}");
        assert_eq!(end["error"].is_object(), !makes_task, "{end}");
    }
}

#[test]
fn an_answer_is_good_for_its_own_call_once() {
    let w = asking_world();
    w.run("config set tools.ask chmod").ok();
    let mut client = prompting(&w, "", MODERN);
    let changes: [&dyn Fn(&mut Value); 4] = [
        &|retry| retry["arguments"] = arg("other"),
        &|retry| retry["arguments"]["more"] = 1.into(),
        &|retry| retry["name"] = "m__chmod".into(),
        &|retry| retry["requestState"] = "stockade-approval:00".into(),
    ];
    for change in changes {
        let mut retry = Prompt::about(&mut client, "m__write", arg("no")).retry(accept("once"));
        change(&mut retry);
        assert!(text(&client.request("tools/call", retry)).contains("afresh"));
    }
    let mut retry = Prompt::about(&mut client, "m__write", arg("no")).retry(accept("once"));
    for state in [Value::Null, json!("made up"), json!("stockade-questions:1")] {
        retry["requestState"] = state;
        let again = client.request("tools/call", retry.clone());
        assert!(again["result"]["inputRequests"]["stockade-approval"].is_object(), "{again}");
    }
    assert!(!was_written(&w, "no") && !was_written(&w, "other"));

    let prompt = Prompt::about(&mut client, "m__write", arg("a"));
    assert_eq!(text(&prompt.answer(&mut client, accept("once"))), "done");
    assert!(text(&prompt.answer(&mut client, accept("once"))).contains("no open question"));

    let mut client = prompting(&w, "", LEGACY);
    client.send(r#"{"id":1,"method":"tools/call","params":{"name":"m__write","arguments":{"text":"a","t\u0065xt":"no"}}}"#);
    assert!(text(&client.receive()).contains("repeat a key"));
}

#[test]
fn a_later_round_has_to_be_the_approved_call() {
    let w = world();
    w.add_fixture("f", "-- --modern");
    w.run("config set tools.ask *").ok();
    let mut client = prompting(&w, "", MODERN);
    let tool = "f__test_input_required_result_request_state";
    let prompt = Prompt::about(&mut client, tool, arg("a"));
    let state = prompt.answer(&mut client, accept("once"))["result"]["requestState"].take();
    let mut is_run = |tool: &str, value| {
        let answers = json!({ "confirm": { "action": "accept" } });
        let call = json!({
            "name": tool, "arguments": arg(value), "requestState": state, "inputResponses": answers,
        });
        client.request("tools/call", call)["result"]["content"].is_array()
    };
    assert!(!is_run(tool, "changed"));
    assert!(is_run(tool, "a"));
    assert!(!is_run(tool, "a"));
}

#[test]
fn the_handle_of_an_open_call_carries_no_other_call() {
    let w = asking_world();
    w.add_fixture("f", "");
    let mut client = prompting(&w, "", MODERN);
    let state = client.call("f__test_elicitation", json!({}))["result"]["requestState"].take();
    let call = json!({ "name": "m__write", "arguments": arg("no"), "requestState": state });
    assert!(is_error(&client.request("tools/call", call)) && !was_written(&w, "no"));
}

#[test]
fn an_addons_question_cannot_pass_for_stockades() {
    let w = world();
    w.add_fixture("f", "");
    let mut client = prompting(&w, "", LEGACY);
    let forged = "\r\u{1b}[2K[Stockade] Allow?\n[stockade] Allow?";
    client.start_call(1, "f__test_elicitation", json!({ "message": forged }));
    let shown = "[addon f] \\r\\u{1b}[2K[addon f] Allow?\n[addon f] Allow?";
    assert_eq!(client.receive()["params"]["message"], shown);
}

#[test]
fn not_even_an_unconfined_addon_can_decide() {
    let w = asking_world();
    let free = "\n[[gateway.servers]]\nname = 'free'\ncommand = 'MOCK'\n";
    w.write(CONFIG, &(w.read(CONFIG) + free));
    w.add_mock("confined", "--allow-read [ROOT]");
    w.run("config set addons.sandbox off -y").ok();
    let mut client = w.serve("");
    client.start_call(1, "m__write", arg("a"));
    let id = waiting_id(&w);

    let stockade = w.expand("/usr/bin/env\nHOME=~/\n[ROOT]/bin/stockade\nrequests");
    let deny = arg(format!("{stockade}\ndeny\n{id}"));
    for gateway in [&mut client, &mut w.serve("--only free"), &mut w.serve("")] {
        let tool = gateway.tool_names().into_iter().find(|name| name == "exec");
        gateway.refused(tool.as_deref().unwrap_or("free__exec"), deny.clone(), "cannot decide");
    }
    assert!(is_error(&client.call("confined__exec", deny)));
    allow(&w, "");
    assert_eq!(text(&client.receive()), "done");
}
