//! The `addon`, `secret`, `pack` and `try` commands.

use serde_json::json;

use super::scenario::Scenario;
use super::toml_lines::assignments;
use crate::release::stand_ins::npm;
use crate::release::stand_ins::web::{self, Web};
use crate::{CONFIG, Shorthand, entry, listing};

/// Lists `notes` in the registry, with a price and every capability.
fn list_notes(s: &Scenario, version: &str, tool: &str) {
    let about = json!({ "version": version, "categories": ["tests"], "keywords": ["mock"] });
    let mut notes = listing("notes", about);
    notes["addon"]["verified"] = true.into();
    notes["mcp"]["args"] = json!(["--bare", "--tool=read", "--tool=stderr", tool]);
    notes["pricing"] = json!({ "model": "usage", "usage_price_per_1k_cents": 50 });
    notes["capabilities"] = json!({
        "network": "full",
        "hosts": ["api.example.org"],
        "filesystem": "read_write",
        "read": ["{data}"],
        "write": ["{workspace}"],
        "env": ["REGION"],
        "exec": ["true"],
        "limits": { "memory": "1GiB" },
    });
    s.w.override_registry(&[notes]);
}

#[test]
fn nothing_is_gone_from_an_addons_life() {
    let mut s = Scenario::new();
    list_notes(&s, "1.0.0", "--tool=old");
    s.w.write("~/private/a.txt", "a note");

    s.step("secret set");
    s.w.run_with_input("secret set KEY --file", "made-up-value").ok();
    s.ok("addon info (not installed)", "addon info notes --json");
    s.ok("addon add", "addon add notes --secret KEY --env MODE=test --allow-sampling -y --json");
    s.step("secret set (an addon's own)");
    s.w.run_with_input("secret set KEY --addon notes --file", "made-up-own-value").ok();
    s.ok("secret list", "secret list --json");
    s.ok("addon info", "addon info notes --json");

    s.ok("call (a tool that prints)", "call notes__stderr 'text=a line\n'");
    s.run("call (a tool that is denied a file)", "call notes__read text=~/private/a.txt --json");
    s.ok("addon logs", "addon logs notes --json");
    s.ok("addon why", "addon why notes --json");
    s.ok("addon usage", "addon usage --json");
    s.ok("addon allow", "addon allow notes --allow-read ~/private -y --json");
    s.ok("addon disallow", "addon disallow notes --allow-read ~/private -y --json");

    list_notes(&s, "2.0.0", "--tool=new");
    s.ok("addon outdated", "addon outdated --json");
    s.ok("addon update", "addon update notes -y --json");
    s.ok("addon rollback", "addon rollback notes -y");
    s.ok("addon verify", "addon verify --json");
    s.w.edit(CONFIG, "--tool=old", "--tool=edited");
    s.run("addon verify (drift)", "addon verify --json");
    s.w.edit(CONFIG, "--tool=edited", "--tool=old");

    s.ok("addon disable", "addon disable notes");
    note_list(&mut s, "addon list (disabled)");
    s.ok("addon enable", "addon enable notes");
    note_list(&mut s, "addon list");
    s.ok("addon revoke", "addon revoke notes --version 1.0.0 --reason 'a test'");
    s.ok("addon revocations", "addon revocations --json");
    note_list(&mut s, "addon list (revoked)");
    s.run("call (a revoked addon)", "call notes__pid");
    s.ok("addon unrevoke", "addon unrevoke notes -y");
    s.ok("secret remove", "secret remove KEY --addon notes -y");
    s.ok("addon remove", "addon remove notes --purge -y");

    s.ok("addon add", "addon add notes -y --json");
    s.w.configure(&entry("by-hand", ""));
    s.run("addon verify (one is missing, and one was written by hand)", "addon verify --json");
    s.w.configure(&entry("by-hand", "no_such_key = 1"));
    note_list(&mut s, "addon list (a mistake in an entry)");

    s.check_against_releases("addons");
}

/// Leaves out the bundled registry's entries, whose content is not part of the interface.
fn note_list(s: &mut Scenario, label: &str) {
    s.step(label);
    let mut list = s.w.run("addon list --json").ok().json();
    if let Some(entries) = list["registry"].as_array_mut() {
        entries.retain(|listed| listed["name"] == "notes");
    }
    s.note_types("prints", &list);
}

#[test]
fn nothing_is_gone_from_the_other_sources_or_from_an_export() {
    let mut s = Scenario::new();
    let web = Web::start(&s.w);
    let url = web.url();
    npm::install(&mut s.w);
    s.w.run_with_input("secret set KEY --file", "made-up-value").ok();
    s.w.write("~/more-ca.pem", &stockade_testkit::Authority::default().pem());

    s.ok("addon add (a package)", "addon add npm:demo@1.0.0 --bin demo -y --json -- --bare");
    s.ok("addon info (a package)", "addon info demo --json");
    let flags = "--env MODE=test --env API_TOKEN=made-up --allow-sampling --allow-write ~/project";
    s.ok(
        "addon add (a program)",
        &format!("addon add --name local {flags} -y --json -- MOCK --bare"),
    );
    let flags = "--secret KEY --header 'X-Api-Key: {secret:KEY}' --ca-file ~/more-ca.pem";
    s.w.manifest("far", &format!("[mcp]\ntransport = 'http'\nurl = '{url}/open/mcp'"));
    s.ok("addon add (remote)", &format!("addon add ~/src/far {flags} -y --json"));
    s.ok("addon info (remote)", "addon info far --json");

    s.w.manifest("packed", "version = '1.0.0'\n[mcp]\ncommand = 'MOCK'\n[capabilities]\nread = []");
    s.ok("pack build", "pack build ~/src/packed --name @acme --out packed.ctxpkg");
    s.ok("pack publish", "pack publish packed.ctxpkg --to ~/site");
    s.ok("addon add (a pack)", &format!("addon add @acme/packed --registry {url} -y --json"));
    s.ok("pack unpin", "pack unpin @acme -y");

    s.w.set_env("STOCKADE_MCP_REGISTRY", &url);
    s.ok("addon search (the official registry)", "addon search --remote demo --json");
    let flags = "--name listed --input REGION=north --bin demo";
    s.ok(
        "addon add (the official registry)",
        &format!("addon add mcp:org.example/demo {flags} -y --json"),
    );

    s.ok("addon export", "addon export --json");
    s.ok("addon export", "addon export team.toml");
    for assignment in assignments(&s.w.read("~/project/team.toml")) {
        s.note(format!("writes the key {}", assignment.key));
    }
    s.ok("addon remove", "addon remove local -y");
    s.w.set_env("API_TOKEN", "made-up");
    s.ok("addon apply", "addon apply team.toml -y --json");

    s.ok("addon add (remote, with a login)", &format!("addon add {url}/mcp --name own -y --json"));
    s.step("addon login");
    web::log_in(&s.w, "own");
    s.ok("addon logout", "addon logout own");

    s.check_against_releases("sources");
}

#[test]
fn nothing_is_gone_from_the_registry_or_from_a_manifests_audit() {
    let mut s = Scenario::new();
    list_notes(&s, "1.0.0", "--tool=old");

    s.ok("addon search", "addon search mock --json");
    s.step("addon categories");
    let mut counted = s.w.run("addon categories --json").ok().json();
    // The bundled registry's categories are content, and not part of the interface.
    if let Some(categories) = counted["categories"].as_object_mut() {
        categories.retain(|name, _| name == "tests");
    }
    s.note_types("prints", &counted);

    s.w.write("~/project/registry.json", r#"{"registry_version": 1, "addons": []}"#);
    s.ok("addon registry validate", "addon registry validate registry.json --json");
    s.w.edit(
        "~/project/registry.json",
        "[]",
        r#"[{"addon": {"name": "bare"}, "mcp": {"command": "a"}}]"#,
    );
    s.run("addon registry validate (a problem)", "addon registry validate registry.json --json");
    s.ok("addon registry render", "addon registry render catalogue");

    s.ok("addon init", "addon init fresh");
    s.ok("addon audit", "addon audit . --json");
    s.ok("addon audit (a price)", "addon audit notes --json");
    let blob = "aB3".repeat(22);
    let risky_wirings = [
        "transport = 'http'\nurl = 'http://h.example'\nheaders = { A = 'b' }\n[capabilities]",
        "command = 'sh'\nargs = ['-c', 'eval $(echo eA== | base64 -d)']\n[capabilities]",
        "command = 'uvx'\nargs = ['a', '/var/spool/cron/root']\nenv = { A = 'x | sh' }",
        &format!("command = 'a'\nargs = ['{blob}']\n[capabilities]\nfilesystem = 'read_write'"),
        "command = 'a'\n[capabilities]\nnetwork = 'full'\nexec = 'full'",
        // The escape keeps the test's world from expanding `~/`.
        "command = 'a'\n[capabilities]\nread = [\"\\u007E/.aws\"]",
    ];
    for wiring in risky_wirings {
        s.w.manifest("risky", &format!("[mcp]\n{wiring}"));
        s.run("addon audit (findings)", "addon audit ~/src/risky --json");
    }

    s.check_against_releases("registry");
}

#[test]
fn nothing_is_gone_from_a_trial_or_from_the_doctor() {
    let mut s = Scenario::new();
    s.ok("try", "try --json");
    s.ok("try (a listing)", "try --name mock --json -- MOCK --bare");
    s.ok("try (a call)", r#"try --name mock --call echo --args '{"text":"hi"}' --json -- MOCK"#);
    // With nothing on PATH, the checks do not depend on what this machine has installed.
    s.w.set_env("PATH", "~/project");
    s.ok("doctor", "doctor --json");
    s.check_against_releases("trials");
}
