//! `addon outdated`, `update` and `rollback`

use serde_json::{Value, json};
use stockade_testkit::{World, eventually, is_running};

use crate::grants::in_force;
use crate::{ADDONS, CONFIG, Shorthand, arg, listing, packages::with_npm, world};

fn offer(w: &World, version: &str, args: Value, capabilities: Value) {
    let mut entry = listing("notes", json!({ "version": version }));
    entry["mcp"]["args"] = args;
    entry["capabilities"] = capabilities;
    w.override_registry(&[entry]);
}

#[test]
fn an_update_shows_one_diff_keeps_what_the_user_added_and_can_be_undone() {
    let w = world();
    offer(&w, "1.0.0", json!(["--bare", "--tool=old"]), json!({ "read": [] }));
    w.run("addon add notes --allow-read ~/project --env MINE=1 -y").ok();
    w.run("config set gateway.servers.notes.call_timeout_secs 7").ok();
    let mut client = w.serve("");
    let first = w.read(CONFIG);
    let old_process = client.pid_of("notes");
    let mut transcript = vec![w.run("addon update notes"), w.run("addon rollback notes -y")];

    offer(&w, "2.0.0", json!(["--bare", "--tool=new"]), json!({ "read": [], "network": "full" }));
    transcript.extend([w.run("addon outdated"), w.run_answering("addon update notes", "n")]);
    assert_eq!((w.read(CONFIG), client.pid_of("notes")), (first.clone(), old_process));
    w.run("addon update --all -y").ok().says("Updated notes to 2.0.0");
    assert_eq!(client.text("notes__new", arg("")), "new");
    eventually("the old version has ended", || !is_running(old_process));
    assert!(
        ["/project", "MINE", "call_timeout_secs = 7"]
            .iter()
            .all(|kept| w.read(CONFIG).contains(kept))
    );
    w.run("addon verify").ok();

    transcript.push(w.run("addon rollback notes -y"));
    assert_eq!((w.read(CONFIG), client.text("notes__old", arg(""))), (first, "old".to_owned()));
    w.run("addon verify").ok();
    insta::assert_snapshot!(
        transcript.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    );
}

#[test]
fn an_update_that_is_killed_before_its_last_write_is_no_drift() {
    let w = world();
    let list = format!("{ADDONS}/installed.json");
    offer(&w, "1.0.0", json!(["--tool=old"]), json!({ "read": [] }));
    w.run("addon add notes -y").ok();
    let old_config = w.read(CONFIG);
    let old_list = w.read(&list);
    offer(&w, "2.0.0", json!(["--tool=new"]), json!({ "read": [] }));
    w.run("addon update notes -y").ok();
    let new_config = w.read(CONFIG);
    let new_list = w.read(&list);
    let edited = new_config.replace("--tool=new", "--tool=other");
    for (config, installed, status) in
        [(&new_config, &old_list, 0), (&edited, &old_list, 1), (&old_config, &new_list, 1)]
    {
        w.write(CONFIG, config);
        w.write(&list, installed);
        w.run("addon verify").exits(status);
    }
}

#[test]
fn before_consent_a_new_version_runs_with_no_grant() {
    let w = world();
    let grants = json!({ "filesystem": "read_write", "write": ["~/project"] });
    let script = |version: &str| {
        let text = format!("#!/bin/sh\n: > ~/project/ran-{version}\nexec MOCK --tool={version}\n");
        w.write_script(&format!("~/bin/{version}"), &text);
        let mut entry = listing("notes", json!({ "version": version }));
        entry["mcp"]["command"] = format!("~/bin/{version}").into();
        entry["capabilities"] = grants.clone();
        w.override_registry(&[entry]);
    };
    script("1");
    w.run("addon add notes --allow-read MOCK -y").ok();
    script("2");
    w.run_answering("addon update notes", "n")
        .fails_with("cannot be listed before it has its grants");
    assert!(w.path("~/project/ran-1").exists() && !w.path("~/project/ran-2").exists());
    w.run_answering("addon update notes", "y\nn").fails_with("With its grants, its tools differ");
    w.run("call notes__1").ok();
    w.run_answering("addon update notes", "y\ny").ok();
    w.run("call notes__2").ok();
}

#[test]
fn a_version_that_does_not_start_replaces_nothing() {
    let w = world();
    offer(&w, "1.0.0", json!([]), json!({ "read": [] }));
    w.run("addon add notes -y").ok();
    offer(&w, "2.0.0", json!(["--fail-unless", "/absent"]), json!({ "read": [] }));
    let before = w.snapshot();
    w.run("addon update notes -y").fails_with("cannot find /absent");
    assert_eq!(w.snapshot(), before);
    offer(&w, "2.0.0", json!([]), Value::Null);
    w.run("addon update notes").fails_with("NOT SANDBOXED");
}

#[test]
fn a_package_is_installed_beside_the_old_one_and_only_one_old_one_is_kept() {
    let w = with_npm(world());
    let installs = || stockade_store::file::entries(&w.path(&format!("{ADDONS}/code/demo"))).len();
    w.run("addon add npm:demo@1.0.0 --allow-net -y -- {data}").ok();
    assert_eq!(w.run("addon outdated --json").ok().json()["outdated"][0]["newest"], "3.0.0");
    w.run("addon update demo --to 2.0.0 -y")
        .ok()
        .says("~ version: 1.0.0 -> 2.0.0")
        .never_says("grants ");
    w.run("addon update demo -y").ok().says("Updated demo to 3.0.0");
    w.run("addon update demo -y").ok().says("up to date");
    assert_eq!(installs(), 2);
    w.run("addon revoke npm:demo@2.0.0").ok();
    w.run("addon rollback demo -y").fails_with("revoked");
    w.run("addon unrevoke npm:demo -y").ok();
    w.run("addon rollback demo -y").ok().says("back to 2.0.0");
    w.run("call demo__args").ok().says("/addons/data/demo");
    w.run("addon remove demo -y").ok();
    assert_eq!(installs(), 0);
}

fn writer(more: Value) -> Value {
    let mut capabilities = json!({ "filesystem": "read_write", "write": ["~/project"] });
    capabilities.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    capabilities
}

#[test]
fn an_update_asks_before_lifting_the_authors_restrictions_and_keeps_the_users() {
    let w = world();
    let restricted = json!({ "protect": ["authors", "both"], "limits": { "processes": 512 } });
    offer(&w, "1.0.0", json!([]), writer(restricted));
    w.run("addon add notes --protect typed -y").ok();
    w.run("addon allow notes --protect both").ok().says("has that already");
    w.run("addon verify").ok();
    w.edit(CONFIG, "\"typed\"", "\"typed\", \"edited\"");
    w.run("addon verify").exits(1).says("protect").says("edited");

    offer(&w, "2.0.0", json!([]), writer(json!({})));
    w.run_answering("addon update notes", "n").says("authors").says("- limits.processes: 512");
    assert_eq!(in_force(&w, "notes")["limits"]["processes"], 512);
    w.run("addon update notes -y").ok();
    assert_eq!(in_force(&w, "notes")["protect"], json!(["typed", "both", "edited"]));

    w.run("addon allow notes --protect newest").ok();
    w.run_answering("addon rollback notes", "n").says("newest").says("Roll notes back?");
}

#[test]
fn a_team_file_carries_the_new_keys_and_says_what_it_lifts() {
    let w = world();
    let limits = json!({ "total_memory": "2GiB", "processes": 512 });
    offer(&w, "1.0.0", json!([]), writer(json!({ "limits": limits })));
    w.run("addon add notes --protect ./keep --allow-socket ~/db.sock --allow-listen 19011 -y").ok();
    w.run("addon export team.toml").ok();
    assert!(!w.read("~/project/team.toml").contains(&w.expand("~")));
    w.run("addon remove notes -y").ok();
    w.run("addon apply team.toml -y")
        .ok()
        .says("~/db.sock")
        .says("listens on 19011")
        .never_says("lifts");
    assert_eq!(in_force(&w, "notes")["limits"], limits);

    offer(&w, "2.0.0", json!([]), writer(json!({ "limits": limits })));
    w.run("addon update notes -y").ok();
    assert_eq!(in_force(&w, "notes")["protect"].as_array().unwrap().len(), 1);

    w.run("addon export team.toml").ok();
    w.edit("~/project/team.toml", "{project}/keep", "{project}/other");
    w.edit("~/project/team.toml", "2GiB", "3GiB");
    w.run_answering("addon apply team.toml", "n")
        .says("project/keep; the limit of 2GiB of memory")
        .never_says("limit of 512");
}
