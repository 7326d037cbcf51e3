//! The contract's run-time redaction.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;
use stockade_testkit::text;

use crate::{ADDONS, Shorthand, arg, world};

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
    assert_eq!(client.text("other__echo", arg("[REDACTED:jwt]")), "[REDACTED:jwt]");
}

#[test]
fn no_other_addon_saves_a_marker_either() {
    let w = world();
    w.write("~/project/settings", "DB_PASSWORD=84629173\n");
    w.add_mock("reader", "--allow-read ~/project");
    w.add_mock("writer", "--allow-write ~/project");
    w.run("config set gateway.servers.writer.redact false -y").ok();
    let masked = w.serve("--only reader").text("read", arg("settings"));
    assert_eq!(masked, "DB_PASSWORD=[REDACTED:password]\n");
    w.run("addon remove reader -y").ok();

    let mut client = w.serve("--only writer");
    for content in [
        masked.as_str(),
        r#"{"password": "\u005bREDACTED\u003apassword\u005d"}"#,
        "postgres://app:%5BREDACTED%3Apassword%5D@db",
        r"\[REDACTED:password\]",
        "const password = `[REDACTED:password]`;",
    ] {
        let arguments = json!({ "text": "settings", "content": content });
        client.refused("write", arguments, "would destroy the real value");
    }
    assert_eq!(w.read("~/project/settings"), "DB_PASSWORD=84629173\n");
    client.text("write", json!({ "text": "settings", "content": "DB_PASSWORD=new" }));
    assert_eq!(w.read("~/project/settings"), "written");
}

#[test]
fn a_marker_in_a_notification_or_a_crash_counts_too() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    let progress = json!({ "name": "m__progress", "arguments": arg(token()), "_meta": { "progressToken": 1 } });
    client.request("tools/call", progress);
    client.refused("m__echo", arg("[REDACTED:github_token]"), "was not called");

    client.text("m__echo", arg("[REDACTED:password]"));
    client.refused("m__crash", arg("DB_PASSWORD=84629173"), "[REDACTED:password]");
    client.refused("m__echo", arg("[REDACTED:password]"), "was not called");
}

#[test]
fn text_that_only_mentions_a_marker_can_be_saved() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    // An answer's own marker stands for nothing, even beside one that masking has added.
    client.text("m__echo", arg("[REDACTED:github_token] DB_PASSWORD=84629173"));
    client.text("m__echo", arg("[REDACTED:github_token]"));

    let mention = "A token becomes `[REDACTED:github_token]`.";
    client.text("m__echo", arg(token()));
    client.refused("m__echo", arg("[REDACTED:github_token]"), "between backticks");
    assert_eq!(client.text("m__echo", arg(mention)), mention);
    // Once a real token has stood between backticks, that is no mention any more.
    client.text("m__echo", arg(format!("Use `{}`.", token())));
    client.refused("m__echo", arg(mention), "was not called");
}

#[test]
fn a_marker_is_forgotten_a_month_after_its_last_use() {
    let w = world();
    w.add_mock("m", "");
    let age_note = |days: u64| {
        let note = File::open(w.path(&format!("{ADDONS}/masked/@all/password"))).unwrap();
        note.set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60)).unwrap();
    };
    let mut client = w.serve("");
    client.text("m__echo", arg("DB_PASSWORD=84629173"));
    age_note(29);
    client.refused("m__echo", arg("[REDACTED:password]"), "was not called");
    age_note(31);
    client.text("m__echo", arg("[REDACTED:password]"));
    client.text("m__echo", arg("DB_PASSWORD=84629173"));
    client.refused("m__echo", arg("[REDACTED:password]"), "was not called");
}

#[test]
fn a_presigned_url_keeps_the_key_id_that_its_addon_was_given() {
    let mut w = world();
    let id = format!("AKIA{}", "A1B2".repeat(4));
    w.set_env("S3_ACCESS_KEY", &id);
    w.add_mock("m", "--allow-env S3_ACCESS_KEY");
    let url = format!("https://b.test/a?X-Amz-Credential={id}%2F20260101&X-Amz-Signature=00ff");
    let mut client = w.serve("");
    assert_eq!(client.text("m__echo", arg(&url)), url);
    assert_eq!(client.text("m__echo", arg(&id)), "[REDACTED:known_secret]");
}
