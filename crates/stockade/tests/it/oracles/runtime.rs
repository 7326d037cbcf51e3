//! What an oracle is given, what it is denied, and what counts as an answer.

use std::fs::File;

use serde_json::{Value, json};
use stockade_testkit::World;

use super::{PLAIN, WITH_INPUT};
use crate::{for_each_user, world};

const EPERM: &str = "1";
const ENOSYS: &str = "38";

/// Runs the rogue oracle in `~/o` on a file that holds `orders`, and returns the report.
fn run(w: &World, orders: &str) -> Value {
    w.write("~/orders", orders);
    let value = File::open(w.write("~/value", "a \"é\" \\\n")).unwrap();
    w.finish(orders, w.stockade("oracle run ~/o ~/orders --json").stdin(value)).json()
}

fn detail(w: &World, orders: &str) -> String {
    let ran = run(w, orders);
    assert_eq!(ran["result"], 1, "{ran}");
    ran["detail"].as_str().unwrap().to_owned()
}

#[test]
fn an_oracle_is_denied_every_call_that_could_carry_the_file_out() {
    for_each_user(|mut w| {
        w.place_rogue("~/o", WITH_INPUT);
        let mut other = w.command("sleep").arg("600").spawn().unwrap();
        let orders = format!("denials {} ~/orders", other.id());
        for abi in ["1", "99"] {
            w.set_env("STOCKADE_LANDLOCK_ABI", abi);
            for (call, errno) in detail(&w, &orders).lines().filter_map(|line| line.split_once('='))
            {
                assert_eq!(errno, if call == "clone3" { ENOSYS } else { EPERM }, "{call}");
            }
        }
        let unconfined =
            w.finish("control", w.command("sh").args(["-c", "~/o/plugin 3<~/orders 7>&2"])).ok();
        other.kill().and(other.wait()).unwrap();
        assert!(unconfined.stderr.lines().count() > 60);
        unconfined.never_says(&format!("={EPERM}\n")).says("openat=0\n").says("fork=0\n");
    });
}

#[test]
fn an_oracle_gets_its_descriptors_and_limits_and_nothing_else() {
    for_each_user(|mut w| {
        w.set_env("FROM_HOST", "yes");
        w.place_rogue("~/o", WITH_INPUT);
        let expected = r#"["plugin"] [("LOCKFILE_PLUGIN_PROTOCOL", "2")]
fd 0: read, device 1:3
fd 1: write, pipe
fd 2: write, pipe
fd 3: read, file, seals 0xf
fd 6: read, file, seals 0xf
fd 7: write, pipe
cpu: 20 21
data: 268435456 268435456
stack: 8388608 8388608
as: 4563402752 4563402752
core: 0 0
fsize: 0 0
{"x":"a \"é\" \\"}"#;
        assert_eq!(detail(&w, "surroundings"), expected);
        assert_eq!(detail(&w, "flood").len(), 4096);

        // The limit also counts the account's other processes and threads, so the number varies.
        let threads = detail(&w, "threads");
        let (started, errno) = threads.split_once(' ').unwrap();
        assert!(
            (300..700).contains(&started.parse::<u32>().unwrap()) && errno == "11",
            "{threads}"
        );

        w.place_rogue("~/o", PLAIN);
        assert_eq!([&run(&w, "flood")["result"], &run(&w, "tell")["result"]], [&Value::Null; 2]);
    });
}

#[test]
fn only_one_digit_and_a_clean_exit_is_an_answer() {
    let w = world();
    w.place_rogue("~/o", PLAIN);
    let outcome = |orders: &str| {
        let ran = run(&w, orders);
        if ran["result"].is_null() { ran["cause"].clone() } else { ran["result"].clone() }
    };
    for (expected, all_orders) in [
        (json!(1), &["exit 0 1", "exit 0 1\n", "allocate 200", "recurse 3", "stderr 1000000"][..]),
        (json!(0), &["exit 0 0", "exit 0 0\n"]),
        (
            json!("invalid_output"),
            &["exit 0 ", "exit 0 2", "exit 0 10", "exit 0 \n1", "exit 0 1\r"],
        ),
        (
            json!("output_too_long"),
            &[
                "exit 0 1\n\n",
                "exit 0 1\r\n",
                "exit 0 true",
                &format!("exit 0 {}", "1".repeat(1 << 20)),
            ],
        ),
        (json!("exit_code"), &["exit 1 ", "exit 1 1", "unwind", "catch", "thread"]),
        (json!("signal"), &["abort", "allocate 300", "recurse 9"]),
    ] {
        for orders in all_orders {
            assert_eq!(outcome(orders), expected, "{orders:.20}");
        }
    }
    w.place_rogue("~/o", &PLAIN.replace("cpu_s = 20", "cpu_s = 1"));
    assert_eq!(outcome("spin"), "signal");
    w.place_rogue("~/o", &PLAIN.replace("timeout_s = 60", "timeout_s = 1"));
    assert_eq!(outcome("linger"), "timeout");
    w.run("oracle run ~/o ~/orders").fails_with("plugin_error").says("ran out of time");
}

#[test]
fn no_oracle_runs_without_the_sandbox_or_once_revoked() {
    let mut w = world();
    w.write("~/file", "a");
    w.run("oracle run file.non-empty ~/file").ok();
    w.run("addon revoke oracle:file.non-empty").ok().says("This stops file.non-empty");
    w.run("oracle run file.non-empty ~/file").fails_with("revoked");
    w.run("config set addons.enforce_capabilities false -y").ok();
    w.run("oracle run format.is-pdf ~/file").ok();
    w.set_env("STOCKADE_LANDLOCK_ABI", "0");
    w.run("oracle run format.is-pdf ~/file").fails_with("has to be confined");
}

#[test]
fn the_owner_types_a_value_without_echo_and_never_as_an_argument() {
    let w = world();
    w.write("~/file", "one\ntwo words\n");
    let mut owner = w.in_terminal("oracle run text.contains ~/file --input needle");
    owner.answer("needle (text, up to 256 bytes): ", "two wé\x7ford");
    assert_eq!(owner.shows("found on line 2"), "\n1\n");
    owner.exits(0);
    w.run("oracle run text.contains ~/file --input needle=two").exits(2).never_says("two");
    w.run("oracle run text.contains ~/file").fails_with("no value for `needle`");
    w.run_answering("oracle run text.contains ~/file", "").fails_with("E_INPUT_INVALID");
    w.run("config set console.max_object_bytes 5").ok();
    w.run("oracle run file.non-empty ~/file").fails_with("larger than the limit of 5B");
}
