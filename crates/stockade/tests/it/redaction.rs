//! The contract's run-time redaction.

use serde_json::json;
use stockade_testkit::text;

use crate::{Shorthand, arg, world};

fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}

#[test]
fn every_way_toward_the_model_is_masked() {
    let (w, token) = (world(), token());
    w.add_mock("m", "");
    let mut client = w.serve("");
    let escaped = token.replacen('g', "\\u0067", 1);
    let shapes = [
        r#""result":{"content":[{"type":"text","text":"a SECRET b"}]}"#,
        r#""result":{"structuredContent":{"deep":[{"SECRET":"SECRET"}]}}"#,
        r#""result":{"content":[{"type":"resource","resource":{"uri":"x:SECRET","text":"SECRET"}}]}"#,
        r#""error":{"code":1,"message":"SECRET","data":"SECRET"}"#,
    ];
    for (shape, secret) in shapes.iter().flat_map(|shape| [(shape, &token), (shape, &escaped)]) {
        let answer = format!(r#"{{"jsonrpc":"2.0","id":$ID,{shape}}}"#);
        client.start_call(1, "m__raw", arg(answer.replace("SECRET", secret)));
        assert_eq!(
            client.receive_line(),
            answer.replace("$ID", "1").replace("SECRET", "[REDACTED:github_token]")
        );
    }
    client.request(
        "tools/call",
        json!({ "name": "m__progress", "arguments": arg(&token), "_meta": { "progressToken": 1 } }),
    );
    assert_eq!(client.notifications.pop().unwrap()["params"]["message"], "[REDACTED:github_token]");
    client.refused("m__crash", arg(&token), "[REDACTED:github_token]");
    w.run("addon logs m").ok().never_says(&token);
}

#[test]
fn nothing_beside_an_answer_is_forwarded_unmasked() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    let mut forwarded = |members: &str| {
        let line = format!(r#"{{"jsonrpc":"2.0","id":$ID,{members}}}"#);
        client.start_call(1, "m__raw", arg(line.replace("SECRET", &token())));
        let line = client.receive_line().replace("[REDACTED:github_token]", "MASK");
        line.strip_prefix(r#"{"jsonrpc":"2.0","id":1,"#)
            .unwrap()
            .strip_suffix('}')
            .unwrap()
            .to_owned()
    };
    for (sent, expected) in [
        (
            r#""result":{"a":"SECRET"},"error":{"code":1,"message":""}"#,
            r#""error":{"code":1,"message":""}"#,
        ),
        (
            r#""error":{"code":1,"message":""},"result":{"inputRequests":{}}"#,
            r#""error":{"code":1,"message":""}"#,
        ),
        (r#""result":{"a":"SECRET"},"error":null"#, r#""result":{"a":"MASK"}"#),
        (
            r#""result":null,"error":{"message":"SECRET","code":1}"#,
            r#""error":{"message":"MASK","code":1}"#,
        ),
        (r#""result":{},"extra":"SECRET""#, r#""result":{}"#),
        (r#""result":{},"params":{"name":"SECRET"}"#, r#""result":{}"#),
        (r#""result":{},"extra":"harmless""#, r#""result":{},"extra":"harmless""#),
        (r#""result":{"nextCursor":"SECRET"}"#, r#""result":{"nextCursor":"MASK"}"#),
        (r#""result":{"requestState":"SECRET"}"#, r#""result":{"requestState":"MASK"}"#),
    ] {
        assert_eq!(forwarded(sent), expected);
    }
}

#[test]
fn the_secrets_that_an_addon_was_given_are_masked_and_its_settings_are_not() {
    let mut w = world();
    w.set_env("SERVICE_KEY", "just some words");
    w.add_mock(
        "given",
        "--allow-env SERVICE_KEY --env AUTH_MODE=production --env MAX_TOKENS=10000000",
    );
    w.add_mock("other", "");
    w.run("call given__env text=SERVICE_KEY").ok().says("[REDACTED:known_secret]");
    w.run("call given__echo 'text=production 10000000'").ok().says("production 10000000");
    w.run("call other__echo 'text=just some words'").ok().says("just some words");
}

#[test]
fn an_ordinary_ticket_loses_only_its_secret_and_the_user_can_override_that() {
    let (w, token) = (world(), token());
    let ticket = |secret: &str| {
        format!(
            "ENG-1234: rotate the API key and fix token refresh (123e4567-e89b-42d3-a456-426614174000).\n\
            Broke in {}. Logs show {secret}, then `password = form.password`.",
            "3f786850e3".repeat(4)
        )
    };
    w.add_mock("m", "");
    let mut client = w.serve("");
    assert_eq!(client.text("m__echo", arg(ticket("nothing"))), ticket("nothing"));
    assert_eq!(client.text("m__echo", arg(ticket(&token))), ticket("[REDACTED:github_token]"));
    w.run("config set secret_detection.exclude_patterns ^ghp_a1 -y").ok();
    assert_eq!(client.text("m__echo", arg(ticket(&token))), ticket(&token));
    w.run("config set secret_detection.custom_patterns ENG-[0-9]+").ok();
    assert!(
        client.text("m__echo", arg(ticket(""))).starts_with("[REDACTED:custom_pattern]: rotate")
    );
    w.run("config set gateway.servers.m.redact false -y").ok();
    assert_eq!(client.text("m__echo", arg(ticket(""))), ticket(""));
}

#[test]
fn a_masked_file_is_never_saved_over_the_real_one() {
    let w = world();
    w.write("~/project/settings", &format!("token={}", token()));
    w.add_mock("editor", "--allow-write ~/project");
    w.add_mock("other", "");
    let mask = "[REDACTED:github_token]";
    w.run(&format!("call editor__echo text={mask}")).ok();
    let masked = w.run("call editor__read text=settings").ok().says(mask).stdout;

    // In another gateway, and however it is spelt.
    let mut client = w.serve("");
    client.refused(
        "editor__write",
        json!({ "text": "settings", "content": masked }),
        "would destroy the real value",
    );
    client.send(r#"{"id":1,"method":"tools/call","params":{"name":"editor__write","arguments":{"text":"settings","c":"\u005bREDACTED:github_token]"}}}"#);
    assert!(text(&client.receive()).contains("was not called"));
    assert!(w.read("~/project/settings").contains(&token()));
    assert_eq!(client.text("other__echo", arg(mask)), mask);
}
