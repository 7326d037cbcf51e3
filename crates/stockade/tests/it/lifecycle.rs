//! When addons start and stop.

use stockade_testkit::{World, children_of, eventually, is_running, kill, terminate, text};

use crate::{ADDONS, CONFIG, Shorthand, arg, entry, for_each_user, world};

fn starts(w: &World, addon: &str) -> usize {
    w.read(&format!("{ADDONS}/data/{addon}/starts")).lines().count()
}

#[test]
fn no_process_outlives_a_killed_gateway() {
    for_each_user(|w| {
        w.add_mock("stubborn", "-- --ignore-eof");
        for end in [kill, terminate] {
            let mut client = w.serve("");
            let mut tree = vec![client.pid_of("stubborn"), client.pid_from("stubborn__daemon")];
            tree.extend(children_of(client.pid()));
            assert!(tree.len() == 3 && tree.iter().all(|pid| is_running(*pid)));
            end(client.pid());
            eventually("the tree is gone", || !tree.iter().any(|pid| is_running(*pid)));
        }
    });
}

#[test]
fn ten_calls_to_a_cold_addon_start_it_once() {
    let w = world();
    w.add_mock("recorded", "");
    w.write(CONFIG, &(w.read(CONFIG) + &entry("unrecorded", "")));
    let mut client = w.serve("");
    for addon in ["recorded", "unrecorded"] {
        for id in 0..10 {
            client.start_call(id, &format!("{addon}__pid"), arg(""));
        }
        let pids: Vec<u32> = (0..10).map(|_| text(&client.receive()).parse().unwrap()).collect();
        assert_eq!((pids.as_slice(), starts(&w, addon)), (&[pids[0]; 10][..], 1));
    }
    assert_eq!(children_of(client.pid()).len(), 2);
}

#[test]
fn a_slow_start_holds_up_nobody_and_has_its_own_deadline() {
    let w = world();
    w.write("~/go", "");
    w.add_mock("slow", "-- --wait-for ~/go");
    w.add_mock("quick", "");
    std::fs::remove_file(w.path("~/go")).unwrap();
    let mut client = w.serve("");
    client.start_call("waiting", "slow__echo", arg("warm"));
    assert!(client.tool_names().contains(&"slow__echo".to_owned()));
    assert_eq!(client.text("quick__echo", arg("hi")), "hi");
    w.write("~/go", "");
    assert_eq!(text(&client.receive()), "warm");

    w.configure(&entry("never", "args = ['--wait-for', '/absent']\nstart_timeout_secs = 1"));
    w.run("call never__pid").fails_with("did not start within 1 s (`start_timeout_secs`)");
}

#[test]
fn a_slow_unrecorded_addon_is_announced_when_it_arrives() {
    let w = world();
    w.configure(
        &(entry("slow", "args = ['--bare', '--wait-for', '~/go']")
            + &entry("quick", "args = ['--bare']")),
    );
    let mut client = w.serve("");
    client.pid_of("quick");
    assert_eq!(client.tool_names(), ["quick__pid"]);
    w.write("~/go", "");
    client.await_list_change();
    assert_eq!(client.tool_names(), ["slow__pid", "quick__pid"]);
}

#[test]
fn a_crash_is_reported_and_the_next_call_restarts_the_addon() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    let first = client.pid_of("m");
    client.refused(
        "m__crash",
        arg("out of luck"),
        "stopped with exit status 7. Its last output:\n  out of luck",
    );
    assert_ne!(client.pid_of("m"), first);
    assert_eq!((starts(&w, "m"), children_of(client.pid()).len()), (2, 1));
}

#[test]
fn an_addon_that_keeps_failing_is_retried_less_and_less() {
    let w = world();
    w.write("~/needed", "");
    w.add_mock("m", "-- --fail-unless ~/needed");
    std::fs::remove_file(w.path("~/needed")).unwrap();
    let mut client = w.serve("");
    eventually("calls are refused outright", || {
        text(&client.call("m__pid", arg(""))).contains("keeps failing")
    });
    let before = starts(&w, "m");
    client.refused("m__pid", arg(""), "cannot find");
    assert!(before < 10 && starts(&w, "m") <= before + 1);
    w.write("~/needed", "");
    eventually("it is retried", || !stockade_testkit::is_error(&client.call("m__pid", arg(""))));
}

#[test]
fn a_slow_call_times_out_and_a_stuck_addon_is_replaced() {
    let w = world();
    w.configure(&entry("m", "call_timeout_secs = 2"));
    let mut client = w.serve("");
    let first = client.pid_of("m");
    client.refused("m__wait", arg("/absent"), "did not answer within 2 s (`call_timeout_secs`)");
    assert_eq!(client.pid_of("m"), first);
    client.refused("m__freeze", arg(""), "did not answer");
    eventually("the stuck process is ended", || !is_running(first));
    assert_ne!(client.pid_of("m"), first);
}

#[test]
fn an_idle_addon_stops_and_comes_back_when_called() {
    let w = world();
    w.configure(&entry("m", "idle_timeout_secs = 1"));
    let mut client = w.serve("");
    let first = client.pid_of("m");
    eventually("it has stopped", || children_of(client.pid()).is_empty());
    assert_ne!(client.pid_of("m"), first);
}

#[test]
fn a_running_gateway_follows_the_config() {
    let w = world();
    w.add_mock("one", "-- --bare");
    w.add_mock("two", "-- --bare");
    let mut client = w.serve("");
    let one = client.pid_of("one");
    let two = client.pid_of("two");
    assert_eq!(client.tool_names().len(), 2);
    w.run("config set gateway.idle_timeout_secs 600").ok();
    w.run("addon disable one").ok();
    client.refused("one__pid", arg(""), "is disabled");
    client.await_list_change();
    eventually("it has stopped", || !is_running(one));
    assert_eq!((client.tool_names(), client.pid_of("two")), (vec!["two__pid".to_owned()], two));
    w.run("addon enable one").ok();
    client.pid_of("one");

    w.edit(CONFIG, "[gateway]", "[gateway");
    client.refused("two__pid", arg(""), "config.toml:1");
    eventually("it has stopped", || !is_running(two));
    w.edit(CONFIG, "[gateway", "[gateway]");
    client.pid_of("two");
}

#[test]
fn a_call_that_is_cancelled_before_the_start_never_runs() {
    let w = world();
    w.write("~/go", "");
    w.add_mock("m", "-- --wait-for ~/go");
    std::fs::remove_file(w.path("~/go")).unwrap();
    let mut client = w.serve("");
    client.start_call(1, "m__echo", arg("withdrawn"));
    client.send(r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#);
    client.tool_names();
    w.write("~/go", "");
    assert!(!client.text("m__received", arg("")).contains("withdrawn"));
}
