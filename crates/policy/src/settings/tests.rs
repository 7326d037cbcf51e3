use std::collections::BTreeSet;

use super::{Direction, all, find};
use crate::config::Config;

const ENTRY: &str = "[[gateway.servers]]\nname = 'm'\ncommand = 'm'\n";
const UNDER_ALLOWLIST: &str = "addons.policy = 'allowlist'\n";

/// Each key that can be loosened, with a stricter and a looser value.
const STRICTER_AND_LOOSER: &[(&str, &str, &str)] = &[
    ("addons.policy", "'locked'", "'allowlist'"),
    ("addons.policy", "'locked'", "'verified_only'"),
    ("addons.policy", "'verified_only'", "'open'"),
    ("addons.allowlist", "['a']", "['a', 'b']"),
    ("addons.allowlist", "['npm:a@1.0.0']", "['npm:a']"),
    ("addons.pack_registry", "'https://packs.example'", "''"),
    ("addons.allowed_hosts", "['a.example.org']", "['*.example.org']"),
    ("addons.allowed_hosts", "[]", "['a.example.org']"),
    ("addons.allowed_sockets", "['/run/a/b']", "['/run/a']"),
    ("addons.allowed_listen", "[80]", "[80, 81]"),
    ("addons.allowed_read", "['~/a/b']", "['~/a']"),
    ("addons.allowed_write", "[]", "['{workspace}']"),
    ("addons.denied_paths", "['~/a']", "['~/a/b']"),
    ("addons.forbid_outside_servers", "true", "false"),
    ("tools.deny", "['a', 'npm:b__c']", "['a']"),
    ("addons.protect", "['.git', '.vscode']", "['.git']"),
    ("addons.max_total_memory", "'1GiB'", "'2GiB'"),
    ("addons.max_processes", "64", "65"),
    ("addons.min_release_age", "'3d'", "'71h'"),
    ("addons.require_signature", "true", "false"),
    ("addons.sandbox", "'strict'", "'auto'"),
    ("addons.sandbox", "'auto'", "'off'"),
    ("addons.block_risky", "true", "false"),
    ("addons.enforce_capabilities", "true", "false"),
    ("addons.allow_bootstrap", "false", "true"),
    ("addons.require_confinement", "true", "false"),
    ("addons.require_redaction", "true", "false"),
    ("addons.forbid_guarded_paths", "true", "false"),
    ("addons.forbid_yes", "true", "false"),
    ("plugins.confine", "true", "false"),
    ("console.agents", "['a']", "['a', 'b']"),
    ("console.security_level", "2", "1"),
    ("console.release", "'deadline'", "'steps'"),
    ("console.max_plugins_per_handle", "1", "2"),
    ("console.max_answers_per_file", "1", "2"),
    ("console.max_object_bytes", "'900KiB'", "'1MiB'"),
    ("console.handle_ttl_secs", "1", "2"),
    ("secret_detection.enabled", "true", "false"),
    ("secret_detection.custom_patterns", "['a', 'b']", "['a']"),
    ("secret_detection.exclude_patterns", "['a']", "['a', 'b']"),
    ("flow.mode", "'block'", "'ask'"),
    ("flow.mode", "'ask'", "'warn'"),
    ("flow.mode", "'warn'", "'off'"),
    ("gateway.servers.m.labels", "['private', 'outward']", "['private']"),
    ("gateway.servers.m.labels", "[]", "{ private = false }"),
    ("gateway.servers.m.labels", "{ a = ['outward'] }", "{ a = { outward = false } }"),
    ("audit.max_size", "'1MiB'", "'900KiB'"),
    ("audit.keep", "1", "0"),
    ("tools.ask", "['a', '@destructive']", "['a']"),
    ("tools.ask", "['*']", "['@destructive']"),
    ("approvals.via", "'terminal'", "'client'"),
    ("gateway.servers.m.tools.ask", "['a|b']", "['b']"),
    ("gateway.servers.m.redact", "true", "false"),
    ("gateway.servers.m.pin_tools", "true", "false"),
    ("gateway.servers.m.tools.allow", "['a']", "['a', 'b']"),
    ("gateway.servers.m.tools.allow", "['a']", "['*']"),
    ("gateway.servers.m.tools.deny", "['a', 'b']", "['a']"),
    ("gateway.servers.m.tools.deny", "['*']", "['a']"),
];

/// A config with one entry, the lines in `others`, and `key` set to `value`.
fn config_with(others: &str, key: &str, value: &str) -> Config {
    let text = match key.strip_prefix("gateway.servers.m.") {
        Some(name) => format!("{others}{ENTRY}{name} = {value}"),
        None => format!("{others}{key} = {value}\n{ENTRY}"),
    };
    Config::parse(text.as_bytes()).unwrap()
}

fn loosens_beside(others: &str, key: &str, previous: &str, next: &str) -> bool {
    let config = config_with(others, key, previous);
    let next = find(&config_with(others, key, next), key).unwrap().value;
    find(&config, key).unwrap().is_loosened_by(&next, &config)
}

fn loosens(key: &str, previous: &str, next: &str) -> bool {
    let others = if key == "addons.policy" { "" } else { UNDER_ALLOWLIST };
    loosens_beside(others, key, previous, next)
}

#[test]
fn every_key_that_the_config_serialises_has_a_row_with_its_value() {
    let absent_by_default = "gateway.explain = true\naddons.min_release_age = '3d'\n\
        addons.allowed_sockets = ['/a']\naddons.allowed_listen = [80]\n\
        addons.allowed_read = []\naddons.allowed_write = []\naddons.denied_paths = ['/a']\n\
        addons.forbid_outside_servers = true\ntools.deny = ['a']\n\
        addons.protect = ['.git']\naddons.max_total_memory = '1GiB'\naddons.max_processes = 64\n";
    let config = config_with(absent_by_default, "addons.allowed_hosts", "['a.example']");
    let mut serialised = Vec::new();
    for (table, keys) in serde_json::json!(config).as_object().unwrap() {
        for (name, value) in keys.as_object().unwrap() {
            serialised.push((format!("{table}.{name}"), value.clone()));
        }
    }
    let outside_entries = all(&config).into_iter().filter(|setting| setting.addon().is_none());
    let declared: Vec<_> =
        outside_entries.map(|setting| (setting.key(), setting.value.to_json())).collect();
    assert_eq!(declared, serialised);
}

#[test]
fn each_direction_loosens_and_its_opposite_does_not() {
    for (key, stricter, looser) in STRICTER_AND_LOOSER {
        assert!(loosens(key, stricter, looser), "{key}: {stricter} to {looser}");
        assert!(!loosens(key, looser, stricter), "{key}: {looser} to {stricter}");
        assert!(!loosens(key, looser, looser), "{key}: {looser} again");
    }
}

#[test]
fn every_key_that_can_be_loosened_is_tried_above() {
    let settings = all(&Config::parse(ENTRY.as_bytes()).unwrap());
    let declared: BTreeSet<_> = settings
        .iter()
        .filter(|setting| !matches!(setting.loosened_by, Direction::Neither(_)))
        .map(|setting| setting.key())
        .collect();
    let tried: BTreeSet<_> = STRICTER_AND_LOOSER.iter().map(|(key, ..)| key.to_string()).collect();
    assert_eq!(declared, tried);
}

#[test]
fn values_that_admit_different_things_loosen_both_ways() {
    for (key, one, other) in [
        ("addons.policy", "'verified_only'", "'allowlist'"),
        ("addons.pack_registry", "'https://a.example'", "'https://b.example'"),
        ("console.agents", "['a']", "['b']"),
        ("secret_detection.custom_patterns", "['a']", "['b']"),
    ] {
        assert!(loosens(key, one, other) && loosens(key, other, one), "{key}");
    }
}

#[test]
fn a_first_list_of_sockets_or_ports_loosens_only_beside_allowed_hosts() {
    for (key, list) in [("addons.allowed_sockets", "['/a']"), ("addons.allowed_listen", "[80]")] {
        for (others, is_looser) in [("", false), ("addons.allowed_hosts = []\n", true)] {
            let config = Config::parse(others.as_bytes()).unwrap();
            let next = find(&config_with(others, key, list), key).unwrap().value;
            assert_eq!(find(&config, key).unwrap().is_loosened_by(&next, &config), is_looser);
        }
    }
}

#[test]
fn a_first_list_of_writable_paths_loosens_where_it_makes_more_readable() {
    let others = "addons.allowed_read = ['/a']\n";
    let config = Config::parse(others.as_bytes()).unwrap();
    for (list, is_looser) in [("['/a/b']", false), ("['/b']", true)] {
        let key = "addons.allowed_write";
        let next = find(&config_with(others, key, list), key).unwrap().value;
        assert_eq!(find(&config, key).unwrap().is_loosened_by(&next, &config), is_looser);
    }
}

#[test]
fn an_allowlist_that_is_not_in_force_cannot_be_loosened() {
    assert!(!loosens_beside("", "addons.allowlist", "[]", "['a']"));
    assert!(!loosens_beside("", "addons.pack_registry", "'https://a.example'", "''"));
}

#[test]
fn a_setting_that_weakens_nothing_loosens_in_neither_direction() {
    for (key, one, other) in [
        ("gateway.enabled", "true", "false"),
        ("gateway.call_timeout_secs", "1", "9999"),
        ("gateway.max_message_size", "'1KiB'", "'1GiB'"),
        ("gateway.servers.m.explain", "true", "false"),
        ("addons.metering", "true", "false"),
        ("console.socket", "''", "'/run/console.sock'"),
        ("console.approval_timeout_secs", "1", "9999"),
    ] {
        assert!(!loosens(key, one, other) && !loosens(key, other, one), "{key}");
    }
}
