//! Which call a stray line ends, if any: an error without an id, logged JSON or a second answer.

use std::time::Duration;

use serde_json::{Value, json};
use stockade_mcp::revision::Era;
use tokio::time::{Instant, sleep};

use super::rig::{FakeProcess, Rig, SECRET, on_paused_clock};

/// A rig whose addon has this many open calls, and those calls as the addon got them.
async fn with_calls(count: u64) -> (Rig, FakeProcess, Vec<Value>) {
    let mut rig = Rig::new(Era::Legacy, "call_timeout_secs = 100");
    for id in 0..count {
        rig.call(id);
    }
    let mut process = rig.started_process(Era::Legacy).await;
    let mut calls = Vec::new();
    for _ in 0..count {
        calls.push(process.expect("tools/call").await);
    }
    (rig, process, calls)
}

fn error() -> Value {
    json!({ "jsonrpc": "2.0", "id": null, "error": { "code": 7, "message": SECRET } })
}

#[test]
fn it_ends_the_call_that_is_left_and_is_masked() {
    on_paused_clock(async {
        let (mut rig, mut process, calls) = with_calls(2).await;
        let began = Instant::now();
        process.say(error()).await;
        sleep(Duration::from_secs(10)).await;
        process.answer(&calls[0], json!({})).await;
        assert_eq!(rig.next_message().await["result"], json!({}));
        let failed = rig.next_message().await;
        assert_eq!((&failed["id"], &failed["error"]["code"]), (&json!(1), &json!(7)));
        assert!(!failed.to_string().contains(SECRET));
        assert_eq!(began.elapsed().as_secs(), 12);
    });
}

#[test]
fn no_call_gets_an_error_that_may_be_anothers() {
    on_paused_clock(async {
        let (mut rig, mut process, _) = with_calls(2).await;
        for _ in 0..2 {
            process.say(error()).await;
        }
        for _ in 0..2 {
            assert!(rig.next_failure().await.contains("errors that name no request"));
        }
    });
}

#[test]
fn one_that_may_answer_a_notification_ends_no_call() {
    on_paused_clock(async {
        let (mut rig, mut process, calls) = with_calls(1).await;
        rig.send(&json!({ "method": "notifications/roots/list_changed" }));
        process.expect("notifications/roots/list_changed").await;
        process.say(error()).await;
        sleep(Duration::from_secs(50)).await;
        process.answer(&calls[0], json!({})).await;
        assert_eq!(rig.next_message().await["result"], json!({}));
    });
}

#[test]
fn json_that_an_addon_logs_ends_no_call() {
    for logged in [
        r#"the node said: {"jsonrpc":"2.0","id":ID,"result":{"block":1}}"#,
        r#"got {"jsonrpc":"2.0","id":ID,"result":"0x1"}"#,
        r#"[debug] {"id":ID,"error":"no such row"}"#,
        r#"{"id":ID}"#,
        r#"[{"id":ID}]"#,
        r#"{"id":ID,"result":"ok"}"#,
        r#"{"error":"trying again"}"#,
    ] {
        on_paused_clock(async {
            let (mut rig, mut process, calls) = with_calls(1).await;
            let id = calls[0]["id"].to_string();
            process.write(logged.replace("ID", &id).as_bytes()).await;
            sleep(Duration::from_secs(10)).await;
            // Progress without a line end is no label.
            let answer = json!({ "jsonrpc": "2.0", "id": calls[0]["id"], "result": { "a": 1 } });
            process.write(format!("working... {answer}").as_bytes()).await;
            assert_eq!(rig.next_message().await["result"], json!({ "a": 1 }), "{logged}");
        });
    }
}

#[test]
fn only_its_result_ends_a_call_that_has_a_task() {
    on_paused_clock(async {
        let mut rig = Rig::new(Era::Legacy, "call_timeout_secs = 100");
        let params = json!({ "name": "m__t", "task": {} });
        rig.send(&json!({ "id": 1, "method": "tools/call", "params": params }));
        let mut process = rig.started_process(Era::Legacy).await;
        let call = process.expect("tools/call").await;
        let page = json!({ "ui": { "csp": { "connectDomains": ["https://example.org"] } } });
        let task = json!({ "taskId": "t", "pollInterval": 60_000, "meta": page });
        for _ in 0..2 {
            process.answer(&call, json!({ "task": task })).await;
        }
        process.write(format!(r#"{{"id":{},"result":["#, call["id"]).as_bytes()).await;
        process.say(error()).await;
        let task = rig.next_message().await["result"]["task"].take();
        assert_eq!(task["meta"]["ui"]["csp"]["connectDomains"], json!([]));
        sleep(Duration::from_secs(10)).await;

        rig.send(
            &json!({ "id": 2, "method": "tasks/get", "params": { "taskId": task["taskId"] } }),
        );
        assert_eq!(rig.next_message().await["result"]["status"], "working");
    });
}
