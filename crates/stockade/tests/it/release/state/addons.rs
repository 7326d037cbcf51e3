//! A release's addons, with their grants, approved tools, locked code, secrets and logins.

use std::fs;

use serde_json::{Value, json};
use stockade_testkit::is_error;

use super::for_each_release;
use super::history::{BOUND_SECRET, OWN_SECRET, SHARED_SECRET};
use super::home::Home;
use crate::release::stand_ins::web::{self, form_field};
use crate::{CONFIG, REGISTRY, Shorthand, arg};

/// Those that were installed before the team's file was exported.
const EXPORTED: [&str; 6] = ["notes", "demo", "packed", "bound", "far", "oauth"];

#[track_caller]
fn assert_intact(home: &Home, addon: &str) {
    let verified = home.w.run(&format!("addon verify {addon} --json"));
    assert_eq!(verified.json()["addons"][0]["status"], "ok", "{verified}");
}

#[track_caller]
fn assert_drifted(home: &Home, addon: &str) {
    let verified = home.w.run(&format!("addon verify {addon} --json")).exits(1);
    assert_eq!(verified.json()["addons"][0]["status"], "DRIFT", "{verified}");
}

fn approved_tools(home: &Home, addon: &str) -> Value {
    home.json(&format!("addon info {addon}"))["tools"].clone()
}

#[test]
fn every_entry_has_the_hash_that_was_approved() {
    for_each_release(|_, home| {
        for addon in EXPORTED.into_iter().chain(["pinned", "unmoved", "imported"]) {
            assert_intact(&home, addon);
        }
        home.w.edit(CONFIG, "unmoved.example", "edited.example");
        assert_drifted(&home, "unmoved");
        home.w.edit("~/src/pinned/server", "exit 1", "exit 0");
        assert_drifted(&home, "pinned");
    });
}

#[test]
fn grants_and_tool_filters_still_hold() {
    for_each_release(|_, home| {
        let mut client = home.w.serve("");
        let path = |path| arg(home.w.expand(path));
        assert_eq!(client.text("notes__read", path("~/notes/a.txt")), "in notes\n");
        client.text("notes__write", path("~/drafts/b.txt"));
        client.refused("notes__write", path("~/notes/b.txt"), "Permission denied");
        client.refused("notes__read", path("~/withdrawn/a.txt"), "Permission denied");
        assert_eq!(client.text("notes__env", arg("MODE")), "test");

        let served = client.tool_names();
        let is_served = |tool: &str| served.iter().any(|name| name == tool);
        assert!(is_served("notes__echo") && !is_served("notes__crash"), "{served:?}");
        assert!(is_served("by-hand__echo") && !is_served("by-hand__pid"), "{served:?}");
    });
}

#[test]
fn approved_definitions_are_still_approved_and_no_others() {
    for_each_release(|_, home| {
        // An addon whose record is not found is approved afresh when it starts. So this looks
        // before anything has started.
        for addon in EXPORTED.into_iter().chain(["by-hand", "imported"]) {
            let tools = approved_tools(&home, addon);
            assert!(tools.is_array(), "the approved definitions of `{addon}` were not found");
        }

        let has_new_tool =
            || approved_tools(&home, "notes").as_array().unwrap().contains(&json!("unapproved"));
        assert!(!has_new_tool());
        home.w.run("addon approve notes -y").ok();
        assert!(has_new_tool(), "the definition that awaited approval was not found");

        // Started now, each offers what was approved, so nothing of it is withheld.
        for tool in ["demo__pid", "packed__pid", "bound__pid", "by-hand__echo", "far__who"] {
            home.call(tool);
        }
        let listing = home.json("tools");
        let withheld = listing["withheld"].as_array().unwrap();
        let is_disabled =
            |name: &Value| ["pinned", "unmoved", "resting"].iter().any(|one| name == one);
        assert!(withheld.iter().all(|row| is_disabled(&row["addon"])), "{withheld:?}");
    });
}

#[test]
fn an_update_can_be_rolled_back_and_made_again() {
    for_each_release(|_, home| {
        home.w.run("addon rollback notes -y").ok();
        assert_intact(&home, "notes");
        assert!(approved_tools(&home, "notes").is_array(), "the old definitions were not found");
        assert_eq!(home.call("notes__v1"), "v1");

        // The receipt says what the user added to the manifest, and took away from it.
        home.w.run("addon update notes -y").ok();
        assert_eq!(home.call("notes__v2"), "v2");
        assert_eq!(home.call("notes__env text=MODE"), "test");
        home.call("notes__write text=~/drafts/b.txt");
        home.w.run("call notes__read text=~/withdrawn/a.txt").fails_with("Permission denied");
    });
}

#[test]
fn a_locked_install_runs_and_tampering_is_noticed() {
    for_each_release(|_, home| {
        // The mock stands in for Node, and tells the script that it was given.
        let running_script = || home.call("demo__args").split('|').nth(1).unwrap().to_owned();
        assert!(home.w.read(&running_script()).contains("demo@2.0.0"));
        home.w.run("addon rollback demo -y").ok();
        let script = running_script();
        assert!(home.w.read(&script).contains("demo@1.0.0"));

        assert_intact(&home, "demo");
        home.w.edit(&script, "demo@1.0.0", "tampered");
        assert_drifted(&home, "demo");
    });
}

#[test]
fn a_pack_keeps_its_files_and_its_publishers_key() {
    for_each_release(|_, home| {
        let w = &home.w;
        let skills = home.call("packed__env text=SKILLS");
        assert_eq!(home.call(&format!("packed__read text={skills}/SKILL.md")), "a skill");

        // Without `--key`, these are signed with another key than the one that was pinned.
        w.edit("~/src/packed/stockade-addon.toml", "1.0.0", "1.1.0");
        w.run("pack build ~/src/packed --name @acme --out built").ok();
        w.run("pack publish built --to ~/site").ok();
        w.run("pack build ~/src/skills --name @acme/skills --version 1.1.0 --out built").ok();
        w.run("pack publish built --to ~/site").ok();
        let add = format!("addon add @acme/packed --registry {} -y", home.web.url());
        w.run(&add).exits(1);
        w.run("pack unpin @acme -y").ok();
        w.run(&add).ok();
    });
}

#[test]
fn each_addon_gets_its_stored_secret() {
    for_each_release(|_, home| {
        home.call("far__who");
        assert_eq!(home.web.last_post_to("/open/mcp").headers["x-api-key"], OWN_SECRET);
        let compare = format!("run --secret SHARED -- sh -c 'test $SHARED = {SHARED_SECRET}'");
        home.w.run(&compare).ok();

        // A bound secret is a placeholder inside the addon, and the real value at its host.
        let placeholder = home.call("bound__env text=KEY");
        assert!(!placeholder.contains(BOUND_SECRET) && !placeholder.contains("REDACTED"));
        let request = "GET / HTTP/1.1|Host: api.localhost|Authorization: $KEY|Connection: close||";
        let words =
            [&home.w.expand("[ROOT]/bin/caller"), &home.api_address(), "api.localhost", request];
        let answer = home.w.serve("").call("bound__exec", arg(words.join("\n")));
        assert!(!is_error(&answer), "{answer}");
        assert_eq!(home.api.take_requests()[0].headers["authorization"], BOUND_SECRET);
    });
}

#[test]
fn a_login_is_used_and_refreshed() {
    for_each_release(|_, home| {
        let sent_token = || home.web.last_post_to("/mcp").headers["authorization"].clone();
        home.call("oauth__who");
        assert_eq!(sent_token(), format!("Bearer {}", web::FIRST_ACCESS_TOKEN));

        home.web.expire_first_token();
        home.call("oauth__who");
        let form = String::from_utf8(home.web.last_post_to("/token").body).unwrap();
        assert_eq!(form_field(&form, "refresh_token").unwrap(), web::REFRESH_TOKEN);
        assert_eq!(form_field(&form, "client_id").unwrap(), web::CLIENT_ID);
        assert_eq!(form_field(&form, "resource").unwrap(), format!("{}/mcp", home.web.url()));
        assert_eq!(sent_token(), format!("Bearer {}", web::SECOND_ACCESS_TOKEN));
    });
}

/// Leaves out the keys that a file of the first format could not carry.
fn in_first_format(export: serde_json::Value) -> Vec<serde_json::Value> {
    let mut addons = export["addons"].as_array().unwrap().clone();
    for addon in &mut addons {
        for key in ["definitions", "code", "tools", "call_timeout_secs"] {
            addon.as_object_mut().unwrap().remove(key);
        }
    }
    addons
}

#[test]
fn an_exported_file_still_applies() {
    for_each_release(|_, mut home| {
        let exported = in_first_format(home.json("addon export"));
        let colleague = home.w.mkdir("~/colleague");
        fs::copy(home.w.path(REGISTRY), colleague.join("addon_registry.json")).unwrap();
        home.w.set_env("STOCKADE_HOME", "~/colleague");
        for name in ["SHARED", "KEY"] {
            home.w.run_with_input(&format!("secret set {name} --file"), "made-up-other").ok();
        }

        assert_eq!(home.json("addon apply team.toml -y")["installed"], json!(EXPORTED));
        let applied = in_first_format(home.json("addon export"));
        assert_eq!(applied, exported[..EXPORTED.len()]);
        assert_eq!(home.call("notes__read text=~/notes/a.txt"), "in notes");
    });
}
