//! The contract's usage meter.

use serde_json::json;
use stockade_testkit::{eventually, kill};

use crate::{ADDONS, Shorthand, arg, world};

fn usage() -> String {
    format!("{ADDONS}/usage.json")
}

#[test]
fn calls_and_errors_are_counted_and_priced() {
    let w = world();
    w.manifest(
        "paid",
        "[mcp]\ncommand = 'MOCK'\n[pricing]\nmodel = 'usage'\nusage_price_per_1k_cents = 200",
    );
    w.run("addon add ~/src/paid -y").ok();
    w.add_mock("free", "");
    let mut client = w.serve("");
    for _ in 0..8 {
        client.text("paid__echo", arg(r#"{"isError":true}"#));
    }
    client.call("paid__read", arg("/absent"));
    client
        .call("paid__raw", arg(r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":1,"message":"no"}}"#));
    client.call("free__crash", arg(""));
    client.close();
    let counted =
        json!({ "calls": 1, "errors": 1, "tools": { "crash": { "calls": 1, "errors": 1 } } });
    assert_eq!(w.read_json(&usage())["servers"]["free"], counted);
    insta::assert_snapshot!(w.run("addon usage").ok());
    assert_eq!(w.run("addon usage --json").ok().json()["servers"]["paid"]["cost"]["cents"], 2.0);

    let before = w.read(&usage());
    w.run("config set addons.metering false").ok();
    w.run("call free__pid").ok();
    assert_eq!(w.read(&usage()), before);
}

#[test]
fn counts_are_exact_with_many_gateways_and_reach_the_disk_unasked() {
    let w = world();
    w.add_mock("m", "");
    let calls = || w.run("addon usage --json").ok().json()["servers"]["m"]["calls"].clone();
    std::thread::scope(|threads| {
        for _ in 0..6 {
            threads.spawn(|| {
                let mut client = w.serve("");
                for _ in 0..500 {
                    client.text("m__echo", arg(""));
                }
                client.close();
            });
        }
    });
    assert_eq!(calls(), 3000);
    let mut client = w.serve("");
    client.pid_of("m");
    eventually("the call is counted", || calls() == 3001);
    kill(client.pid());
    w.run("log verify").ok();
}

#[test]
fn a_corrupt_meter_stops_no_call_and_is_not_overwritten() {
    let w = world();
    w.add_mock("m", "");
    w.write(&usage(), "{ oops");
    w.run("call m__echo text=fine").ok().says("fine").says("usage.json:1");
    w.run("addon usage").fails_with("usage.json:1");
    assert_eq!(w.read(&usage()), "{ oops");
}
