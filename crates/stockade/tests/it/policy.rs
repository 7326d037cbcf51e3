//! The contract's `[addons]` install policy, and `config get` and `set`.

use serde_json::json;

use crate::{CONFIG, Shorthand, listing, packages::with_npm, world};

#[test]
fn each_policy_admits_what_it_says_and_a_refusal_writes_nothing() {
    let w = with_npm(world());
    w.override_registry(&[
        listing("vouched", json!({ "verified": true })),
        listing("plain", json!({})),
    ]);
    w.manifest("plain", "verified = true\n[mcp]\ncommand = 'MOCK'");
    let sources = [
        "vouched",
        "plain --name other",
        "~/src/plain",
        "npm:demo@1.0.0 --name x",
        "npm:demo@2.0.0",
        "--name plain -- MOCK",
    ];
    for (policy, admitted) in [
        ("policy = 'open'", [true; 6]),
        ("policy = 'verified_only'", [true, false, false, false, false, false]),
        (
            "policy = 'allowlist'\nallowlist = ['plain', 'npm:demo@1.0.0']",
            [false, true, false, true, false, false],
        ),
        (
            "policy = 'allowlist'\nallowlist = ['npm:demo']",
            [false, false, false, true, true, false],
        ),
        ("policy = 'locked'", [false; 6]),
        ("allow_bootstrap = false", [true, true, true, false, false, true]),
        ("require_confinement = true", [true, true, false, true, true, true]),
    ] {
        w.write(CONFIG, &format!("[addons]\n{policy}\n"));
        for (source, is_admitted) in sources.into_iter().zip(admitted) {
            let before = w.snapshot();
            let added = w.run(&format!("addon add -y {source}")).exits(i32::from(!is_admitted));
            assert!(
                is_admitted
                    || added.stderr.contains("refused by your own policy")
                        && w.snapshot() == before,
                "{added}"
            );
        }
    }
}

#[test]
fn block_risky_refuses_a_danger_finding_and_force_does_not_lift_it() {
    let w = world();
    w.mkdir("~/.aws");
    w.run("config set addons.block_risky true").ok();
    w.run("addon add --name m -y --force --allow-read ~/.aws -- MOCK").fails_with("guarded_path");
    w.run("addon add https://example.org/mcp -y --no-verify").fails_with("remote_endpoint");
    w.add_mock("m", "--allow-read ~/project");
}

#[test]
fn a_mistyped_key_or_value_stops_everything_it_guards() {
    let w = world();
    w.add_mock("m", "");
    let sound = w.read(CONFIG);
    for (mistake, said) in [
        ("[addons]\npolcy = 'locked'", "did you mean `policy`?"),
        ("[addons]\npolicy = 'lockd'", "did you mean \"locked\"?"),
        ("[addons]\nsandbox = true", "`addons.sandbox`"),
        ("[addons]\nallowlist = ['npm:x@^1']", "one exact version"),
        ("[addon]\npolicy = 'locked'", "did you mean `addons`?"),
        ("[secret_detection]\ncustom_patterns = ['(']", "not a regular expression"),
    ] {
        w.write(CONFIG, &format!("{mistake}\n{sound}"));
        for command in
            ["addon add --name x -y -- MOCK", "call m__pid", "config set addons.metering false"]
        {
            w.run(command).fails_with(said).says("config.toml:");
        }
    }
}

#[test]
fn a_projects_own_files_change_no_policy() {
    let w = world();
    w.run("config set addons.policy locked").ok();
    for file in [".stockade.toml", ".lean-ctx.toml", "config.toml"] {
        w.write(
            &format!("~/project/{file}"),
            &format!("[addons]\npolicy = 'open'\n{}", crate::entry("planted", "")),
        );
    }
    w.run("addon add --name m -y -- MOCK").fails_with("installs are locked");
    w.run("call planted__pid").fails_with("`addons.policy`: unknown key");
    w.write("~/project/.stockade.toml", "");
    w.run("call planted__pid").fails_with("no tool");
}

#[test]
fn settings_are_typed_and_loosening_one_needs_consent() {
    let w = world();
    w.write(CONFIG, "# mine\n");
    w.add_mock("m", "");
    let lines = [
        "config get addons.policy",
        "config set addons.allowlist time,npm:a@1.0.0",
        "config set addons.policy allowlist",
        "config set addons.policy open",
        "config set addons.policy open -y",
        "config set addons.policy lockd",
        "config set addons.polcy locked",
        "config set gateway.call_timeout_secs soon",
        "config set gateway.servers.m.redact false",
        "config set gateway.enabled false",
        "config get",
    ];
    insta::assert_snapshot!(lines.map(|line| w.run(line).to_string()).join("\n"));
    assert!(w.read(CONFIG).starts_with("# mine\n"));
}
