//! The `policy`, `config` and `log` commands.

use super::scenario::Scenario;
use crate::Shorthand;
use crate::release::DATA;

const POLICY: &str = r#"
[addons]
allowed_hosts = ["*.example.org"]
require_confinement = true

[revocations]
feed = "[ROOT]/home/project/revoked.signed.json"
"#;

const REVOKED: &str = r#"{ "revocations": { "npm:demo": {
    "version": "1.0.0", "reason": "a test", "also": [{ "version": "1.0.1" }]
} } }"#;

#[test]
fn nothing_is_gone_from_an_organisations_commands() {
    let mut s = Scenario::new();
    s.w.write("~/project/policy.toml", POLICY);
    s.w.write("~/project/revoked.json", REVOKED);

    let made = s.ok("policy org key", "policy org key --org acme --json").json();
    let key = made["public_key"].as_str().unwrap();
    s.ok("policy org sign", "policy org sign policy.toml --org acme");
    s.ok("policy org sign", "policy org sign revoked.json --org acme");
    s.run("policy org verify (not trusted)", "policy org verify policy.signed.json");
    s.ok("policy org trust", &format!("policy org trust {key} --org acme -y"));
    s.ok("policy org trust", "policy org trust --list --json");
    s.ok("policy org verify", "policy org verify policy.signed.json --json");
    s.ok("policy org install", "policy org install policy.signed.json -y");
    s.ok("policy org sync", "policy org sync");
    s.ok("policy org status", "policy org status --json");
    s.ok("addon revocations (from a feed)", "addon revocations --json");
    s.ok("policy org uninstall", "policy org uninstall -y");
    s.ok("policy org untrust", &format!("policy org untrust {key}"));

    s.ok("config get", "config get --json");
    s.ok("config get (one key)", "config get addons.policy --json");
    s.ok("config set (a pattern)", "config set secret_detection.custom_patterns ACME-[0-9]+");
    s.ok("config set (the log is full)", "config set audit.max_size 1KiB -y");
    s.ok("config set (the log goes on)", "config set audit.max_size 1MiB");
    s.ok("log", "log --event config --since 1d --lines 1 --json");
    s.ok("log verify", "log verify --json");
    s.w.edit(&format!("{DATA}/audit/audit.jsonl"), "1MiB", "2MiB");
    s.run("log verify (a record was edited)", "log verify --json");

    s.check_against_releases("organisations");
}
