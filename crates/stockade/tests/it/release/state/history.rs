//! The commands with which a release writes its state. They run only while a release is recorded.
//!
//! The tests expect what is done here of every release's files, so later releases only add to it.

use serde_json::json;
use stockade_testkit::eventually;

use super::home::Home;
use super::tiny_oracle;
use crate::release::stand_ins::marketplace::Marketplace;
use crate::release::stand_ins::web;
use crate::release::{console, sha256_hex};
use crate::{CONFIG, REGISTRY, Shorthand, arg};

pub(super) const SHARED_SECRET: &str = "made-up-shared-value";
pub(super) const OWN_SECRET: &str = "made-up-own-value";
pub(super) const BOUND_SECRET: &str = "made-up-bound-value";

pub(super) const CURSOR_FILE: &str = "~/.cursor/mcp.json";
/// The command is found on PATH, so the hash that identifies this entry covers no temporary folder.
pub(super) const CURSOR_TEXT: &str = r#"{
  // A comment, which has to come back too.
  "mcpServers": {
    "imported": {
      "command": "mock",
      "args": ["--bare", "--tool=env"],
      "env": { "API_TOKEN": "made-up-imported-value", "MODE": "test" }
    }
  }
}
"#;

const PLUGIN: &str = r#"[plugin]
name = "guard"
version = "1.0.0"

[[tools]]
name = "hello"
command = "echo hello"

[hooks.pre_tool_call]
command = "sh -c '! grep -q forbidden'"
matcher = "notes__echo"
"#;

const POLICY: &str = r#"[addons]
require_signature = true
require_confinement = true
forbid_guarded_paths = true

[secret_detection]
custom_patterns = ["ACME-[0-9]+"]

[revocations]
feed = "https://acme.example/revoked.signed.json"
"#;

const REVOKED: &str =
    r#"{ "revocations": { "npm:demo": { "version": "6.6.6", "reason": "revoked by the feed" } } }"#;

pub(super) fn write(home: &Home) {
    write_made_up_keys(home);
    // Small enough that the log fills a file and goes on in the next.
    home.w.run("config set audit.max_size 16KiB -y").ok();
    store_secrets(home);
    add_and_update_notes(home);
    add_and_update_a_package(home);
    add_a_pack(home);
    add_addons_that_use_secrets(home);
    home.w.run("addon export team.toml").ok();
    add_entries_that_never_start(home);
    add_an_entry_by_hand(home);
    import_and_connect(home);
    add_plugins(home);
    make_calls(home);
    install_an_oracle(home);
    use_the_console(home);
    impose_a_policy(home);
}

/// Stockade would otherwise generate these, and they would look like real keys.
fn write_made_up_keys(home: &Home) {
    for (path, digit) in [
        ("~/.config/stockade/keys/org-acme.key", "1"),
        ("~/.config/stockade/keys/_console.key", "2"),
        ("~/made-up-publisher.key", "3"),
    ] {
        home.w.write(path, &format!("{}\n", digit.repeat(64)));
    }
}

fn store_secrets(home: &Home) {
    home.w.run_with_input("secret set SHARED --file", SHARED_SECRET).ok();
    home.w.run_with_input("secret set SHARED --addon far --file", OWN_SECRET).ok();
    home.w.run_with_input("secret set KEY --file", BOUND_SECRET).ok();
}

/// The registry is signed later, so it must name no temporary folder.
fn list_notes(home: &Home, version: &str) {
    let tools =
        ["echo", "env", "read", "write", "crash", "add_tool", &format!("v{}", &version[..1])];
    let mut args = vec!["--bare".to_owned()];
    args.extend(tools.map(|tool| format!("--tool={tool}")));
    let registry = json!({ "registry_version": 1, "addons": [{
        "addon": { "name": "notes", "version": version, "description": "A mock", "verified": true },
        "mcp": { "command": "~/programs/mock", "args": args },
        "capabilities": { "read": ["~/notes", "~/withdrawn"] },
        "pricing": { "model": "usage", "usage_price_per_1k_cents": 500 },
    }] });
    home.w.write_bytes(REGISTRY, format!("{registry:#}\n").as_bytes());
}

fn add_and_update_notes(home: &Home) {
    let w = &home.w;
    for folder in ["notes", "drafts", "withdrawn"] {
        w.write(&format!("~/{folder}/a.txt"), &format!("in {folder}\n"));
    }
    list_notes(home, "1.0.0");
    w.run("addon add notes --allow-write ~/drafts --secret SHARED --env MODE=test -y").ok();
    w.run("addon disallow notes --allow-read ~/withdrawn -y").ok();
    w.run("config set gateway.servers.notes.tools.deny crash").ok();
    w.run("config set gateway.servers.notes.call_timeout_secs 70").ok();
    list_notes(home, "2.0.0");
    w.run("addon update notes -y").ok();
}

fn add_and_update_a_package(home: &Home) {
    home.w.run("addon add npm:demo@1.0.0 -y -- --bare --tool=args").ok();
    home.w.run("addon update demo -y").ok();
}

fn add_a_pack(home: &Home) {
    let w = &home.w;
    w.write("~/src/skills/SKILL.md", "a skill\n");
    let manifest = r#"[addon]
name = "packed"
version = "1.0.0"

[mcp]
command = "mock"
args = ["--bare", "--tool=env", "--tool=read"]
env = { SKILLS = "{pack_dir:@acme/skills}" }

[capabilities]
read = []

[[dependencies]]
name = "@acme/skills"
version_req = "^1"
"#;
    w.write("~/src/packed/stockade-addon.toml", manifest);
    for pack in ["~/src/skills --name @acme/skills --version 1.0.0", "~/src/packed --name @acme"] {
        w.run(&format!("pack build {pack} --key ~/made-up-publisher.key --out [ROOT]/built")).ok();
        w.run("pack publish [ROOT]/built --to ~/site").ok();
    }
    w.run(&format!("addon add @acme/packed --registry {} -y", home.web.url())).ok();
}

fn add_addons_that_use_secrets(home: &Home) {
    let w = &home.w;
    let secret = format!("--secret KEY@{}", home.api_address());
    let grants =
        format!("--allow-host localhost:{} --allow-read [ROOT]/bin/caller", home.api.port());
    w.add_mock("bound", &format!("{secret} {grants} -- --bare --tool=env --tool=exec"));

    let url = home.web.url();
    let header = "--secret SHARED --header 'X-Api-Key: {secret:SHARED}'";
    // 0.1.0 exports no address for an addon that was added by its URL and has a header.
    w.manifest("far", &format!("[mcp]\ntransport = 'http'\nurl = '{url}/open/mcp'\n"));
    w.run(&format!("addon add ~/src/far {header} -y")).ok();
    w.run(&format!("addon add {url}/mcp --name oauth -y")).ok();
    web::log_in(w, "oauth");
    assert_eq!(home.call("oauth__who"), "I got");
}

/// With the other addons, these put every field of an entry under a content hash. They are disabled
/// so that no listing starts them.
fn add_entries_that_never_start(home: &Home) {
    let w = &home.w;
    let script = "#!/bin/sh\nexit 1\n";
    w.write_script("~/src/pinned/server", script);
    let manifest = format!(
        r#"version = "1.0.0"

[mcp]
command = "./server"
args = ["{{workspace}}", "größe", "a \"quoted\" {{word}}"]
cwd = "{{data}}"
env = {{ SECOND = "2", FIRST = "{{data}}/1" }}
sha256 = "{}"
start_timeout_secs = 5

[capabilities]
network = "full"
hosts = ["*.b.example:8443", "a.example", "192.0.2.1:80", "[2001:db8::1]:80", "public"]
filesystem = "read_write"
read = ["{{data}}"]
write = ["{{workspace}}"]
env = ["REGION"]
exec = ["true"]
enforce_exec = true
limits = {{ memory = "1024MiB" }}
"#,
        sha256_hex(script)
    );
    w.manifest("pinned", &manifest);
    w.run("addon add ~/src/pinned --allow-sampling --secret SHARED --no-verify -y").ok();

    // This entry names no temporary folder and no port, so its hash is checked as it was written.
    let manifest = r#"[addon]
name = "unmoved"

[mcp]
transport = "http"
url = "https://unmoved.example/mcp"
headers = { X-Mode = "test" }
ca_file = "~/more-ca.pem"
"#;
    w.write_bytes("~/src/unmoved/stockade-addon.toml", manifest.as_bytes());
    w.run("addon add ~/src/unmoved --no-verify -y").ok();

    w.run("addon disable pinned").ok();
    w.run("addon disable unmoved").ok();
}

/// Its paths start with `~/`, so its tool record keeps the name that the release gave it.
fn add_an_entry_by_hand(home: &Home) {
    let entry = r#"
# Written by hand.
[[gateway.servers]]
name = "by-hand"
command = "~/programs/mock"
args = ["--bare", "--tool=echo"]
env = { MODE = "test" }
workspaces = ["~/project"]
tools.allow = ["echo"]
capabilities = { read = [] }
"#;
    home.w.write_bytes(CONFIG, (home.w.read(CONFIG) + entry).as_bytes());
    home.call("by-hand__echo");
}

fn import_and_connect(home: &Home) {
    home.w.write(CURSOR_FILE, CURSOR_TEXT);
    home.w.run("import cursor -y").ok();
    home.w.run("connect gemini").ok();
}

fn add_plugins(home: &Home) {
    home.w.write("~/src/guard/plugin.toml", PLUGIN);
    home.w.run("plugin add ~/src/guard --force -y").ok();
    home.w.write("~/src/resting/plugin.toml", &PLUGIN.replace("guard", "resting"));
    home.w.run("plugin add ~/src/resting --force -y").ok();
    home.w.run("plugin disable resting").ok();
}

/// Leaves counts, a remembered mask, a denial, and a new tool that awaits approval.
fn make_calls(home: &Home) {
    home.call("notes__echo text=password=made-up-7731");
    home.w.run("call notes__read text=~/withdrawn/a.txt").exits(1);
    let mut client = home.w.serve("");
    client.text("notes__add_tool", arg("unapproved"));
    eventually("the new tool is withheld", || {
        !home.w.run("log --event withheld --json").ok().stdout.is_empty()
    });
    client.close();
}

fn install_an_oracle(home: &Home) {
    let mut marketplace = Marketplace::new(tiny_oracle::binary());
    marketplace.publish(&home.w, "1.0.0");
    marketplace.add(&home.w, &home.web);
    home.w.run("oracle install test.answers -y").ok();
}

/// Spends at least one of the file's answers.
fn use_the_console(home: &Home) {
    let w = &home.w;
    console::add_source(w);
    w.run("config set console.max_answers_per_file 2").ok();
    console::enroll(w, "alex");
    let mut terminal = console::start(w, "");
    let mut agent = w.serve("");
    let plan = console::plan("the-first-question", &["file.non-empty"]);
    assert_eq!(console::ask(&mut agent, &mut terminal, plan, "y")["status"], "answered");
    agent.close();
}

fn impose_a_policy(home: &Home) {
    let w = &home.w;
    w.write("~/org/policy.toml", POLICY);
    w.write("~/org/revoked.json", REVOKED);
    w.run("policy org sign ~/org/policy.toml --org acme --out ~/org/older.signed.json").ok();
    w.run("policy org sign ~/org/policy.toml --org acme --policy-version 2").ok();
    w.run("policy org sign ~/org/revoked.json --org acme --valid-for 100y").ok();
    w.run(&format!("policy org sign {REGISTRY} --org acme")).ok();
    w.run("policy org install ~/org/policy.signed.json --trust -y").ok();
    w.run("policy org install ~/org/revoked.signed.json").ok();
    for version in ["7.0.0", "7.0.1"] {
        w.run(&format!("addon revoke npm:demo@{version} --reason 'revoked by the user'")).ok();
    }
}
