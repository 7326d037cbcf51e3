//! What crosses the wire, including faults that people met in other gateways.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stockade_testkit::{Client, children_of, eventually, text};

use crate::{CONFIG, Shorthand, arg, world};

#[test]
fn a_banner_is_logged_and_never_forwarded() {
    let w = world();
    w.add_mock("loud", "-- --banner");
    assert_eq!(w.serve("").text("loud__echo", arg("hi")), "hi");
    w.run("addon logs loud")
        .ok()
        .says("stdout: mock 1.0")
        .says(r"\u{1b}[32mready")
        .never_says("\x1b");
}

#[test]
fn every_page_of_tools_arrives_as_one() {
    let w = world();
    w.add_mock("many", "-- --bare --tools 100").says("101 tools");
    let mut client = w.serve("");
    let listing = client.request("tools/list", json!({}));
    assert_eq!(listing["result"]["tools"].as_array().unwrap().len(), 101);
    assert_eq!(listing["result"].get("nextCursor"), None);
    assert_eq!(client.text("many__t99", arg("")), "t99");
    w.run("addon add --name flood -y -- MOCK --tools 10000").fails_with("limit of 10000 tools");
}

#[test]
fn odd_names_get_stable_distinct_portable_aliases() {
    let w = world();
    let long = "x".repeat(70);
    let own =
        ["a:b", "a.b", "a b", "a_b", &format!("{long}1"), &format!("{long}2")].map(str::to_owned);
    w.add_mock(
        "odd",
        &format!("-- --bare {}", own.iter().map(|n| format!("'--tool={n}' ")).collect::<String>()),
    );
    let mut client = w.serve("");
    let aliases = client.tool_names().split_off(1);
    assert_eq!(aliases.iter().collect::<BTreeSet<_>>().len(), own.len());
    for (alias, own) in aliases.iter().zip(&own) {
        assert!(
            alias.len() <= 48
                && alias.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
        );
        assert_eq!(client.text(alias, arg("")), *own);
    }
    assert_eq!(w.serve("").tool_names()[1..], aliases);
    let mut alone = w.serve("--only odd");
    assert_eq!(alone.tool_names()[1..], own);
    assert_eq!(alone.text("a.b", arg("")), "a.b");
}

#[test]
fn ids_come_back_exactly() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    for id in ["\"init-1\"", "0", "1", "\"1\"", "-7", "18446744073709551617"] {
        for method in ["ping", "tools/list", "tools/call"] {
            client.send(format!(
                r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{"name":"m__pid"}}}}"#
            ));
            let line = client.receive_line();
            assert!(
                line.contains(&format!("\"id\":{id},"))
                    || line.ends_with(&format!("\"id\":{id}}}")),
                "{line}"
            );
        }
    }
}

#[test]
fn overlapping_calls_with_one_id_each_get_their_own_answer() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    client.start_call(1, "m__wait", arg(w.expand("~/go")));
    client.start_call(1, "m__echo", arg("second"));
    assert_eq!(text(&client.receive()), "second");
    w.write("~/go", "");
    let first = client.receive();
    assert_eq!((&first["id"], text(&first)), (&json!(1), "done"));
}

#[test]
fn a_huge_message_passes_and_one_past_the_limit_fails_alone() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    for size in [65 * 1024, 5_000_000] {
        assert_eq!(client.text("m__echo", arg("y".repeat(size))).len(), size);
    }
    w.edit(CONFIG, "[gateway]", "[gateway]\nmax_message_size = '1MiB'");
    let mut client = w.serve("");
    let pid = client.pid_of("m");
    client.start_call("slow", "m__wait", arg(w.expand("~/go")));
    client.refused("m__big", arg(3_000_000), "gateway.max_message_size");
    client.refused("m__echo", arg("y".repeat(3_000_000)), "gateway.max_message_size");
    w.write("~/go", "");
    assert_eq!(text(&client.receive()), "done");
    assert_eq!(client.pid_of("m"), pid);
}

#[test]
fn unknown_fields_and_odd_spelling_survive_both_ways() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    let tool = &client.request("tools/list", json!({}))["result"]["tools"][0];
    assert_eq!(
        (&tool["outputSchema"], &tool["x-unknown"]),
        (&json!({ "type": "object" }), &json!({ "kept": true }))
    );

    let answer = r#"{ "id" : $ID, "x":1.10,"result":{"structuredContent":{"n":1e2,"s":"\u00e9"},"new":[]}, "jsonrpc":"2.0"}"#;
    client.start_call(5, "m__raw", arg(answer));
    assert_eq!(client.receive_line(), answer.replace("$ID", "5"));
    let params =
        r#""arguments": {"big":12345678901234567890123}, "_meta":{"x":"\/"},"extra":0.10}"#;
    client.send(format!(r#"{{"jsonrpc":"2.0","id":6,"method":"tools/call","params":{{"name":"m__received",{params}}}"#));
    assert!(text(&client.receive()).contains(params));
}

#[test]
fn a_broken_message_fails_alone() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    let pid = client.pid_of("m");
    let deep = "[".repeat(200) + &"]".repeat(200);
    for (result, reason) in [
        ("{none}", "not valid JSON"),
        ("%", "not valid UTF-8"),
        ("1", "not an object"),
        (&deep, "nested deeper"),
    ] {
        client.refused(
            "m__raw",
            arg(format!(r#"{{"jsonrpc":"2.0","result":{result},"id":$ID}}"#)),
            reason,
        );
    }
    for (line, code) in [
        (&b"not json"[..], -32700),
        (b"\xFF\xFE", -32700),
        (b"42", -32600),
        (br#"{"id":1,"method":"tools/call","params":{"name":"m__pid","name":"m__crash"}}"#, -32600),
        (br#"{"id":1,"method":"tools/call"}"#, -32602),
        (br#"{"id":1,"method":"tools/call","params":{"name":"m__absent"}}"#, -32602),
        (br#"{"id":1,"method":"server/discover"}"#, -32602),
        (br#"{"id":1,"method":"no/such"}"#, -32601),
    ] {
        client.send(line);
        assert_eq!(client.receive()["error"]["code"], code, "{}", line.escape_ascii());
    }
    assert_eq!(client.pid_of("m"), pid);
}

#[test]
fn progress_and_cancellation_find_their_call() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    client.request(
        "tools/call",
        json!({ "name": "m__progress", "_meta": { "progressToken": "mine" } }),
    );
    assert_eq!(client.notifications.pop().unwrap()["params"]["progressToken"], "mine");

    client.start_call("c", "m__wait", arg(w.expand("~/go")));
    client
        .send(r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"c"}}"#);
    let received = client.text("m__received", arg(""));
    let received: Vec<Value> =
        received.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [.., call, cancel, _] = &received[..] else { panic!("{received:?}") };
    assert_eq!(cancel["params"]["requestId"], call["id"]);
}

#[test]
fn listing_starts_nothing_and_follows_a_change() {
    let w = world();
    w.add_mock("m", "");
    w.run("config set gateway.servers.m.pin_tools false -y").ok();
    let mut client = Client::start(w.stockade("serve"));
    assert_eq!(client.initialize()["result"]["protocolVersion"], "2025-06-18");
    assert!(client.tool_names().contains(&"m__echo".to_owned()));
    assert_eq!(children_of(client.pid()), [] as [u32; 0]);
    client.text("m__add_tool", arg("fresh"));
    client.await_list_change();
    assert_eq!(client.text("m__fresh", arg("")), "fresh");
}

#[test]
fn a_flood_on_stderr_is_drained_into_a_bounded_redacted_log() {
    let w = world();
    w.add_mock("m", "--env API_TOKEN=plain-looking-value");
    let mut client = w.serve("");
    for _ in 0..12 {
        client.text("m__stderr", arg(format!("{}\n", "e".repeat(255)).repeat(1024)));
    }
    client.text("m__stderr", arg("my token is plain-looking-value\n"));
    eventually("the last line is logged", || {
        w.run("addon logs m -n 1").stdout.contains("my token is")
    });
    let log = w
        .run("addon logs m")
        .ok()
        .says("[REDACTED:known_secret]")
        .never_says("plain-looking-value");
    assert!((256 * 1024..1200 * 1024).contains(&log.stdout.len()), "{}", log.stdout.len());
}

#[test]
fn serve_works_in_a_shell_pipeline() {
    let w = world();
    w.add_mock("m", "");
    w.write("~/in", r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"m__echo","arguments":{"text":"piped"}}}"#);
    let script = w
        .expand("[ROOT]/bin/stockade serve < ~/in > ~/out && cat ~/in | [ROOT]/bin/stockade serve");
    w.finish("pipeline", w.command("sh").args(["-c", &script])).ok().says("piped");
    assert!(w.read("~/out").contains("piped"));
}

#[test]
fn tools_and_call_read_well_in_a_shell() {
    let w = world();
    w.add_mock("m", "");
    w.add_mock("b", "-- --bare");
    let lines = [
        "tools --only b",
        "call m__arguments text=42 count=42 flag=true list=[1] word=a=b",
        r#"call m__echo '{"text":"red \u001b[31m \u009b"}'"#,
        r#"call m__echo '{"text":"red \u001b[31m \u009b"}' --json"#,
        "call m__read text=/absent",
        "call m__ehco",
        "call echo",
        "call m__echo oops",
        "serve --only bb",
    ];
    insta::assert_snapshot!(lines.map(|line| w.run(line).to_string()).join("\n"));
}

#[test]
fn an_addon_that_stops_reading_or_answers_no_request_harms_no_other() {
    let w = world();
    w.configure(&format!(
        "max_message_size = '1MiB'\n{}{}",
        crate::entry("m", ""),
        crate::entry("other", "")
    ));
    let mut client = w.serve("");
    let answer = |id| format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[]}}}}"#);
    // `call` asserts that the first answer to arrive has the call's id.
    client.call("m__raw", arg([answer("987654"), answer("$ID")].join("\n")));

    client.start_call("frozen", "m__freeze", arg(""));
    for id in 0..5 {
        client.start_call(id, "m__echo", arg("y".repeat(900_000)));
    }
    assert!(text(&client.receive()).contains("is not reading"));
    client.start_call("other", "other__echo", arg("alive"));
    let answer = std::iter::repeat_with(|| client.receive()).find(|answer| answer["id"] == "other");
    assert_eq!(text(&answer.unwrap()), "alive");
}
