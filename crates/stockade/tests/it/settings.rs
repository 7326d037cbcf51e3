//! Which changes of a setting ask first.

use crate::{CONFIG, Shorthand, world};

#[test]
fn the_audit_log_cannot_be_shortened_without_consent() {
    let w = world();
    w.run("addon revoke evidence").ok();
    w.run("config set audit.keep 0").fails_with("needs your consent");
    w.run("config set audit.max_size 1").fails_with("needs your consent");
    w.run_answering("config set audit.keep 0", "n").fails_with("declined");
    w.run("config set addons.forbid_yes true").ok();
    w.run("config set audit.keep 0 -y").fails_with("-y is forbidden");
    w.run("config set audit.max_size 1 -y").fails_with("-y is forbidden");
    w.run("log").ok().says("evidence");

    w.run("config set audit.keep 9").ok();
    w.run("config set audit.max_size 1GiB").ok();
    w.run_answering("config set audit.keep 0", "y").ok().says("audit.keep = 0");
}

#[test]
fn each_direction_asks_and_its_opposite_does_not() {
    let w = world();
    w.add_mock("m", "");
    w.run("config set addons.policy allowlist").ok();
    for (key, stricter, looser) in [
        ("console.handle_ttl_secs", "60", "61"),
        ("console.max_object_bytes", "900KiB", "1MiB"),
        ("console.security_level", "2", "1"),
        ("addons.allow_bootstrap", "false", "true"),
        ("addons.block_risky", "true", "false"),
        ("addons.allowed_hosts", "a.example.org", "*.example.org"),
        ("addons.pack_registry", "https://a.example", "https://b.example"),
        ("gateway.servers.m.tools.allow", "echo", "*"),
        ("gateway.servers.m.tools.deny", "echo,pid", "echo"),
    ] {
        w.run(&format!("config set {key} {stricter}")).ok();
        let before = w.read(CONFIG);
        w.run(&format!("config set {key} {looser}")).fails_with("needs your consent");
        assert_eq!(w.read(CONFIG), before, "{key}");
        w.run(&format!("config set {key} {looser} -y")).ok();
    }
}

#[test]
fn a_setting_that_weakens_nothing_never_asks() {
    let w = world();
    w.run("config set addons.forbid_yes true").ok();
    for (key, values) in [
        ("gateway.enabled", ["true", "false"]),
        ("gateway.explain", ["false", "true"]),
        ("gateway.max_message_size", ["1GiB", "1KiB"]),
        ("gateway.call_timeout_secs", ["9999", "1"]),
        ("addons.metering", ["false", "true"]),
        ("console.socket", ["/run/a.sock", "/run/b.sock"]),
        ("console.approval_timeout_secs", ["9999", "1"]),
    ] {
        for value in values {
            w.run(&format!("config set {key} {value}")).ok();
        }
    }
}

#[test]
fn an_answer_counts_only_for_the_value_that_it_replaces() {
    let w = world();
    let mut terminal = w.in_terminal("config set audit.keep 7");
    terminal.shows("Set audit.keep to 7?");
    w.run("config set audit.keep 100").ok();
    terminal.press("y\n");
    terminal.shows("`audit.keep` was changed meanwhile");
    terminal.exits(1);
    assert_eq!(w.run("config get audit.keep").ok().stdout, "100\n");
}
