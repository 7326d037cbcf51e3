//! A gateway under a half-saved config, a shortage of descriptors, or a stop.

#![cfg(target_os = "linux")]

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use stockade_testkit::{
    Client, World, children_of, eventually, is_running, limit_descriptors, resume, stop, text,
};

use crate::plugins::write_plugin;
use crate::{CONFIG, Shorthand, arg, entry, world};

/// Long enough for a gateway to look at its files unasked.
const A_POLL: Duration = Duration::from_millis(1200);

/// A gateway with the addons `first` and `last`, and a call of `last` that is open.
struct Busy {
    w: World,
    client: Client,
    pids: [u32; 2],
    tools: Vec<String>,
}

impl Busy {
    fn new() -> Self {
        let w = world();
        w.add_mock("first", "");
        w.add_mock("last", "--allow-read ~/project");
        let mut client = w.serve("");
        let tools = client.tool_names();
        let pids = [client.pid_of("first"), client.pid_of("last")];
        client.start_call("open", "last__wait", arg(w.expand("~/project/go")));
        client.text("last__echo", arg(""));
        Self { w, client, pids, tools }
    }

    #[track_caller]
    fn finish_open_call(&mut self) {
        self.w.write("~/project/go", "");
        assert_eq!(text(&self.client.receive()), "done");
    }

    #[track_caller]
    fn assert_undisturbed(&mut self) {
        assert_eq!([self.client.pid_of("first"), self.client.pid_of("last")], self.pids);
        assert_eq!(self.client.tool_names(), self.tools);
        assert!(self.client.notifications.is_empty(), "{:?}", self.client.notifications);
    }
}

#[test]
fn a_save_restarts_nothing_wherever_it_is_cut_off() {
    let mut busy = Busy::new();
    let path = busy.w.path(CONFIG);
    let whole = fs::read_to_string(&path).unwrap();
    let saved = format!("# a new comment\n{}\n", whole.trim_end());
    for length in 0..saved.len() {
        fs::write(&path, &saved[..length]).unwrap();
        // Once the grant is written, the rest may only repeat defaults.
        if length <= saved.rfind("project").unwrap() {
            busy.client.refused("last__echo", arg(""), "config.toml");
        }
        assert_eq!(busy.client.tool_names(), busy.tools, "{}", &saved[..length]);
    }
    fs::remove_file(&path).unwrap();
    busy.client.refused("first__echo", arg(""), "may be half saved");
    sleep(A_POLL);
    fs::write(&path, &saved).unwrap();
    busy.finish_open_call();
    busy.assert_undisturbed();
}

#[test]
fn a_typo_refuses_new_calls_and_lets_open_ones_finish() {
    for (right, wrong, others_go_on) in [
        ("[gateway]", "[gateway", false),
        ("name = \"last\"", "name = \"last\"\nbogus = 1", true),
        ("name = \"last\"", "nme = \"last\"", true),
    ] {
        let mut busy = Busy::new();
        busy.w.edit(CONFIG, right, wrong);
        busy.client.refused("last__echo", arg(""), "config.toml:");
        if others_go_on {
            busy.client.text("first__echo", arg(""));
        }
        busy.finish_open_call();
        busy.w.edit(CONFIG, wrong, right);
        busy.assert_undisturbed();
    }
}

#[test]
fn a_removed_last_entry_is_believed_soon_and_a_commands_at_once() {
    let mut busy = Busy::new();
    let whole = fs::read_to_string(busy.w.path(CONFIG)).unwrap();
    fs::write(busy.w.path(CONFIG), &whole[..whole.rfind("[[gateway").unwrap()]).unwrap();
    busy.client.refused("last__echo", arg(""), "may be half saved");
    busy.client.text("first__echo", arg(""));
    assert!(text(&busy.client.receive()).contains("changed or removed"));
    eventually("it has ended", || !is_running(busy.pids[1]));

    busy.w.run("addon remove first -y").ok();
    assert!(busy.client.tool_names().is_empty());
}

#[test]
fn a_revocation_ends_open_calls_whatever_is_wrong_with_the_config() {
    for (right, wrong) in
        [("[gateway]", "[gateway"), ("name = \"last\"", "name = \"last\"\nbogus = 1")]
    {
        let mut busy = Busy::new();
        busy.w.edit(CONFIG, right, wrong);
        busy.client.refused("last__echo", arg(""), "config.toml:");
        busy.w.run("addon revoke last --reason leaks").ok();
        assert!(text(&busy.client.receive()).contains("leaks"));
        eventually("it has ended", || !is_running(busy.pids[1]));
        busy.w.edit(CONFIG, wrong, right);
        assert_eq!(busy.client.pid_of("first"), busy.pids[0]);
    }
}

#[test]
fn a_gateway_that_starts_under_a_broken_config_says_why_and_heals() {
    for (flags, tool) in [("", "m__echo"), ("--only m", "echo")] {
        let w = world();
        w.add_mock("m", "");
        w.edit(CONFIG, "[gateway]", "[gateway");
        let mut client = Client::start(w.stockade(&format!("serve {flags}")));
        assert!(client.initialize().to_string().contains("config.toml:"));
        assert!(client.tool_names().is_empty());
        client.refused(tool, arg(""), "config.toml:");
        w.run(&format!("tools {flags}")).fails_with("config.toml:");
        w.edit(CONFIG, "[gateway", "[gateway]");
        client.await_list_change();
        client.text(tool, arg(""));
        assert_eq!(client.close(), Some(0));
    }
}

#[test]
fn what_a_project_hides_stays_hidden_while_its_file_is_saved() {
    let w = world();
    w.add_mock("m", "");
    w.write("~/project/.stockade.toml", "tools.deny = ['*echo']");
    let mut client = w.serve("");
    w.write("~/project/.stockade.toml", "");
    sleep(A_POLL);
    client.refused("m__echo", arg(""), "hidden");
    eventually("the empty file is believed", || client.tool_names().contains(&"m__echo".into()));
}

#[test]
fn a_shortage_of_descriptors_passes_without_an_edit() {
    let mut busy = Busy::new();
    let usual = limit_descriptors(busy.client.pid(), 3);
    busy.w.edit(CONFIG, "[gateway]", "[gateway] # saved");
    busy.client.refused("first__echo", arg(""), "Too many open files");
    sleep(A_POLL);
    busy.finish_open_call();
    limit_descriptors(busy.client.pid(), usual);
    busy.assert_undisturbed();
    busy.client.close();
    busy.w.run("log --event call").ok().says("tool=wait");
}

#[test]
fn a_revocation_that_cannot_be_read_for_a_shortage_stops_everything() {
    let mut busy = Busy::new();
    let usual = limit_descriptors(busy.client.pid(), 3);
    busy.w.run("addon revoke last").ok();
    assert!(text(&busy.client.receive()).contains("cannot be read"));
    limit_descriptors(busy.client.pid(), usual);
    busy.client.refused("last__echo", arg(""), "revoked");
    busy.client.pid_of("first");
}

#[test]
fn a_start_succeeds_as_soon_as_a_shortage_is_over_however_far_it_got() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    let pid = client.pid();
    let open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64;
    let mut spare = 0;
    loop {
        limit_descriptors(pid, open + spare);
        let answer = client.call("m__echo", arg("hi"));
        if text(&answer) == "hi" {
            break;
        }
        assert!(text(&answer).contains("Too many open files") && spare < 200, "{spare}: {answer}");
        assert!(!text(&answer).contains("keeps failing"), "{spare}: {answer}");
        spare += 1;
    }
    assert!(spare > 5);
}

#[test]
fn tools_that_a_shortage_kept_from_a_list_are_announced() {
    let w = world();
    w.configure("");
    let mut client = w.serve("");
    w.configure(&entry("m", "args = ['--bare']"));
    client.request("ping", json!({}));
    let usual = limit_descriptors(client.pid(), 3);
    assert!(client.tool_names().is_empty());
    limit_descriptors(client.pid(), usual);
    client.await_list_change();
    assert_eq!(client.tool_names(), ["m__pid"]);
}

#[test]
fn the_gateway_raises_its_own_descriptor_limit_and_not_an_addons() {
    let w = world();
    w.add_mock("m", "");
    let mut shell = w.command("sh");
    shell.args(["-c", "ulimit -Sn 100; exec \"$0\" serve"]).arg(w.path("bin/stockade"));
    let mut client = Client::start(shell);
    let addon = client.pid_of("m");
    let soft_limit = |pid| {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap();
        let from_value = limits.split_once("Max open files").unwrap().1;
        from_value.split_whitespace().next().unwrap().parse::<u64>().unwrap()
    };
    assert_eq!(soft_limit(addon), 100);
    assert!(soft_limit(client.pid()) >= 1024);
}

fn tree_of(pid: u32) -> Vec<u32> {
    std::iter::once(pid).chain(children_of(pid).into_iter().flat_map(tree_of)).collect()
}

/// Stops the processes for longer than the tests' timeouts.
fn suspend(pids: &[u32], meanwhile: impl FnOnce()) {
    pids.iter().copied().for_each(stop);
    meanwhile();
    sleep(Duration::from_secs(4));
    pids.iter().copied().for_each(resume);
}

#[test]
fn an_answer_that_waited_out_a_stop_is_delivered() {
    let mut busy = Busy::new();
    busy.w.run("config set gateway.call_timeout_secs 3").ok();
    busy.finish_open_call();
    busy.client.start_call(1, "last__wait", arg(busy.w.expand("~/project/again")));
    busy.client.text("last__echo", arg(""));
    suspend(&[busy.client.pid()], || drop(busy.w.write("~/project/again", "")));
    assert_eq!(text(&busy.client.receive()), "done");
    busy.client.refused("last__wait", arg("/absent"), "did not answer within 3 s");
}

#[test]
fn a_stop_of_everything_is_charged_to_no_call_start_or_plugin() {
    let w = world();
    let go = w.write("~/project/go", "");
    w.add_mock("running", "--allow-read ~/project");
    w.add_mock("starting", "--allow-read ~/project -- --wait-for ~/project/go");
    let tool = "[[tools]]\nname = 't'\ncommand = './run'\ntimeout_ms = 3000";
    write_plugin(&w, "p", tool, "exec sleep 2");
    w.run("plugin add ~/src/p -y").ok();
    w.run("config set gateway.call_timeout_secs 3").ok();
    w.run("config set gateway.start_timeout_secs 3").ok();
    fs::remove_file(&go).unwrap();

    let mut client = w.serve("");
    client.pid_of("running");
    client.start_call(1, "running__wait", arg(go.display()));
    client.start_call(2, "starting__echo", arg(""));
    client.start_call(3, "p__t", json!({}));
    let names = || -> Vec<_> {
        let name = |pid| fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
        tree_of(client.pid()).into_iter().map(name).collect()
    };
    eventually("all three run", || {
        let names = names();
        names.iter().any(|name| name == "sleep\n")
            && names.iter().filter(|name| name.contains("mock")).count() == 2
    });
    suspend(&tree_of(client.pid()), || {});
    sleep(Duration::from_millis(300));
    w.write("~/project/go", "");
    for _ in 0..3 {
        let answer = client.receive();
        assert!(!stockade_testkit::is_error(&answer), "{answer}");
    }
}
