//! An addon's life: when it starts, how long it may take, and when it is ended.

use std::time::Duration;

use serde_json::json;
use stockade_mcp::revision::Era;
use tokio::time::{Instant, sleep};

use super::rig::{FakeProcess, Rig, on_paused_clock};

const TIMEOUTS: &str = "start_timeout_secs = 40\ncall_timeout_secs = 20\nidle_timeout_secs = 100";

/// A rig whose addon is running, and has answered one call.
async fn running() -> (Rig, FakeProcess) {
    let mut rig = Rig::new(Era::Legacy, TIMEOUTS);
    rig.call(0);
    let mut process = rig.started_process(Era::Legacy).await;
    serve_one_call(&mut rig, &mut process, 0).await;
    (rig, process)
}

/// A rig whose addon is known to offer `t`, and has stopped.
async fn stopped() -> Rig {
    let (rig, mut process) = running().await;
    assert_eq!(process.try_next().await, None);
    process.ended().await;
    rig
}

async fn serve_one_call(rig: &mut Rig, process: &mut FakeProcess, id: u64) {
    let call = process.expect("tools/call").await;
    assert_eq!(call["params"], json!({ "name": "t", "arguments": { "n": id } }));
    process.answer(&call, json!({ "content": [] })).await;
    let answer = rig.next_message().await;
    assert_eq!(answer, json!({ "jsonrpc": "2.0", "id": id, "result": { "content": [] } }));
}

fn seconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64()
}

#[test]
fn nothing_starts_until_a_call_needs_it() {
    on_paused_clock(async {
        let rig = Rig::new(Era::Legacy, TIMEOUTS);
        sleep(Duration::from_secs(3600)).await;
        assert!(!rig.has_started_a_process());
        rig.call(1);
        sleep(Duration::from_millis(1)).await;
        assert!(rig.has_started_a_process());
    });
}

#[test]
fn an_idle_addon_has_its_input_closed_and_is_then_ended() {
    on_paused_clock(async {
        let (mut rig, mut process) = running().await;
        sleep(Duration::from_secs(99)).await;
        rig.call(1);
        serve_one_call(&mut rig, &mut process, 1).await;

        let last_call = Instant::now();
        assert_eq!(process.try_next().await, None);
        assert_eq!(seconds_since(last_call), 100.0);
        process.ended().await;
        assert_eq!(seconds_since(last_call), 100.5);
    });
}

#[test]
fn calls_wait_for_the_start_and_keep_their_order_unless_they_are_cancelled() {
    on_paused_clock(async {
        let mut rig = stopped().await;
        for id in 1..=3 {
            rig.call(id);
        }
        rig.send(&json!({ "method": "notifications/cancelled", "params": { "requestId": 2 } }));
        let mut process = rig.next_process().await;
        // This is longer than a call may take, but a call's time begins only after the start.
        sleep(Duration::from_secs(39)).await;
        process.start(Era::Legacy).await;
        serve_one_call(&mut rig, &mut process, 1).await;
        serve_one_call(&mut rig, &mut process, 3).await;
    });
}

#[test]
fn a_call_that_comes_while_a_process_is_ending_waits_for_that_end() {
    on_paused_clock(async {
        let (mut rig, mut first) = running().await;
        assert_eq!(first.try_next().await, None);
        rig.call(1);
        sleep(Duration::from_millis(499)).await;
        assert!(!rig.has_started_a_process());
        first.ended().await;
        let mut second = rig.started_process(Era::Legacy).await;
        serve_one_call(&mut rig, &mut second, 1).await;
    });
}

#[test]
fn a_start_that_takes_too_long_fails_the_calls_that_wait() {
    on_paused_clock(async {
        let mut rig = stopped().await;
        let began = Instant::now();
        rig.call(1);
        let mut silent = rig.next_process().await;
        assert!(rig.next_failure().await.contains("did not start within 40 s"));
        assert_eq!(seconds_since(began), 40.0);
        silent.ended().await;
    });
}

#[test]
fn an_addon_that_hangs_on_a_probe_is_started_again_without_one() {
    on_paused_clock(async {
        let mut rig = Rig::new(Era::Legacy, TIMEOUTS);
        let began = Instant::now();
        rig.call(1);
        let mut probed = rig.next_process().await;
        probed.expect("server/discover").await;
        probed.expect("initialize").await;
        assert_eq!(seconds_since(began), 1.0);
        probed.ended().await;
        assert_eq!(seconds_since(began), 15.0);

        let mut second = rig.next_process().await;
        let hello = second.expect("initialize").await;
        second.answer(&hello, json!({ "capabilities": { "prompts": {} } })).await;
        second.start(Era::Legacy).await;
        serve_one_call(&mut rig, &mut second, 1).await;
    });
}

#[test]
fn crashes_space_out_the_starts_until_calls_are_refused_and_a_success_forgives_them() {
    on_paused_clock(async {
        let mut rig = stopped().await;
        for expected_wait in [0, 100, 200, 400, 800, 1600] {
            let called = Instant::now();
            rig.call(1);
            drop(rig.next_process().await);
            assert_eq!(called.elapsed().as_millis(), expected_wait);
            assert!(rig.next_failure().await.contains("stopped before it had started"));
        }
        rig.call(2);
        assert!(rig.next_failure().await.contains("keeps failing, and is retried in 4 s"));

        sleep(Duration::from_secs(4)).await;
        rig.call(3);
        let mut process = rig.started_process(Era::Legacy).await;
        serve_one_call(&mut rig, &mut process, 3).await;
        rig.call(4);
        process.expect("tools/call").await;
        drop(process);
        assert_eq!(rig.next_failure().await, "stockade: addon `m` stopped");
        let called = Instant::now();
        rig.call(5);
        rig.next_process().await;
        assert_eq!(called.elapsed().as_millis(), 100);
    });
}

#[test]
fn a_late_call_fails_alone_and_only_an_addon_that_ignores_a_ping_is_ended() {
    on_paused_clock(async {
        let (mut rig, mut process) = running().await;
        for answers_the_ping in [true, false] {
            let called = Instant::now();
            rig.call(1);
            let call = process.expect("tools/call").await;
            assert!(rig.next_failure().await.contains("did not answer within 20 s"));
            assert_eq!(seconds_since(called), 20.0);
            let cancellation = process.expect("notifications/cancelled").await;
            assert_eq!(cancellation["params"]["requestId"], call["id"]);

            let ping = process.expect("ping").await;
            if answers_the_ping {
                process.answer(&ping, json!({})).await;
                process.answer(&call, json!({ "too": "late" })).await;
                sleep(Duration::from_secs(50)).await;
                rig.call(2);
                serve_one_call(&mut rig, &mut process, 2).await;
            } else {
                process.ended().await;
                assert_eq!(seconds_since(called), 30.0);
            }
        }
    });
}

#[test]
fn progress_gives_a_call_its_full_time_again() {
    on_paused_clock(async {
        let (mut rig, mut process) = running().await;
        let called = Instant::now();
        let params = json!({ "name": "m__t", "_meta": { "progressToken": "mine" } });
        rig.send(&json!({ "id": 1, "method": "tools/call", "params": params }));
        let token = &process.expect("tools/call").await["params"]["_meta"]["progressToken"];

        sleep(Duration::from_secs(15)).await;
        let progress = json!({ "progressToken": token, "progress": 1 });
        process.say(json!({ "method": "notifications/progress", "params": progress })).await;
        assert_eq!(rig.next_message().await["params"]["progressToken"], "mine");
        assert!(rig.next_failure().await.contains("did not answer"));
        assert_eq!(seconds_since(called), 35.0);
    });
}

#[test]
fn a_calls_time_does_not_run_while_its_client_is_asked() {
    on_paused_clock(async {
        let (mut rig, mut process) = running().await;
        rig.call(1);
        process.expect("tools/call").await;
        process.say(json!({ "id": "q", "method": "roots/list" })).await;
        let question = rig.next_message().await;

        sleep(Duration::from_secs(500)).await;
        let answered = Instant::now();
        rig.send(&json!({ "id": question["id"], "result": { "roots": [] } }));
        assert_eq!(process.try_next().await.unwrap()["id"], "q");
        assert!(rig.next_failure().await.contains("did not answer"));
        assert_eq!(seconds_since(answered), 20.0);
    });
}

#[test]
fn a_waiting_call_is_not_sent_to_a_process_that_no_longer_offers_its_tool() {
    on_paused_clock(async {
        let mut rig = stopped().await;
        rig.call(1);
        let mut process = rig.next_process().await;
        let hello = process.expect("initialize").await;
        process.answer(&hello, json!({ "capabilities": { "tools": {} } })).await;
        process.expect("notifications/initialized").await;
        let listing = process.expect("tools/list").await;
        process.answer(&listing, json!({ "tools": [{ "name": "other" }] })).await;

        assert!(rig.next_failure().await.contains("has changed what it offers"));
        assert_eq!(process.try_next().await, None);
    });
}

#[test]
fn stopping_the_gateway_fails_open_calls_and_starts_nothing_again() {
    on_paused_clock(async {
        let (mut rig, mut process) = running().await;
        rig.call(1);
        process.expect("tools/call").await;
        rig.gateway.extensions.shut_down().await;
        process.ended().await;
        assert_eq!(rig.next_failure().await, "stockade: addon `m` was stopped with the gateway");

        rig.call(2);
        assert!(rig.next_message().await["error"].is_object());
        assert!(!rig.has_started_a_process());
    });
}
