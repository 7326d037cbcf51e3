//! A lock comes with a cloned repository, so anyone may have written it.

use serde_json::json;
use stockade_testkit::{Response, WebServer};

use super::{Person, tools_in};
use crate::{CONFIG, Shorthand, listing};

/// A table for the clone's own server. `keys` may start further tables.
fn table(name: &str, keys: &str) -> String {
    format!(
        "[[addons]]\nname = '{name}'\ncommand = '{{project}}/tools/server'\nargs = ['--bare']\n{keys}\n"
    )
}

fn with_lock(tables: &[String]) -> Person {
    let person = Person::colleague();
    let lock = format!("format_version = 2\n\n{}", tables.concat());
    person.w.write(&person.lock(), &lock);
    person
}

#[test]
fn a_lock_grants_nothing_without_consent_and_nothing_outside_its_project() {
    let person = with_lock(&[table("own", "")]);
    let server = WebServer::start(|_| Response::new(404, ""));
    let bundle = format!("[[addons]]\nname = 'far'\nsource = '{}/a.mcpb'\n", server.url());
    person.w.write(&person.lock(), &(person.w.read(&person.lock()) + &bundle));
    for line in ["tools", "addon list", "addon apply --check", "addon apply"] {
        person.run(line).never_says("Installed own");
    }
    assert!(!person.w.path(CONFIG).exists() && server.requests().is_empty());

    person.run("addon apply -y").fails_with("could not download").says("Installed own");
    assert_eq!(person.tools(), ["own__pid"]);
    assert!(tools_in(&person.w, "~/project").is_empty());
}

#[test]
fn consent_shows_dangers_exemptions_and_each_path_outside_the_project() {
    let keys = "redact = false\nlabels = { private = false }\nstored_secrets = ['SHARED']\n\
                code_folders = ['~/private']\n[addons.capabilities]\nfilesystem = 'read_write'\n\
                read = ['{project}/link', '{project}/tools']\nwrite = ['~/notes']\n\
                sockets = ['/var/run/docker.sock']";
    let person = with_lock(&[table("own", keys), table("open", "unconfined = true")]);
    person.w.run_with_input("secret set SHARED", "of-the-user").ok();
    for folder in ["~/notes", "~/private", "~/diary"] {
        person.w.mkdir(folder);
    }
    person.w.symlink(&person.path("link"), "~/diary");
    person.run("addon apply").fails_with("through the link").says("diary");

    person.w.edit(&person.lock(), "'{project}/link', ", "");
    let shown = person.run("addon apply").fails_with("needs your consent");
    let outside = shown.stderr.lines().find(|line| line.contains("outside")).unwrap().to_owned();
    for wanted in ["writes ~/notes", "reads ~/private", "docker.sock"] {
        assert!(outside.contains(wanted), "{outside}");
    }
    assert!(!outside.contains("tools"), "{outside}");
    shown
        .says("danger")
        .says("NOT SANDBOXED")
        .says("are not masked")
        .says("does not count as private")
        .says("the SHARED that you have stored");
}

#[test]
fn a_change_to_an_installed_addon_shows_its_danger_too() {
    let person = with_lock(&[table("own", "[addons.capabilities]\nread = []")]);
    person.run("addon apply -y").ok().never_says("danger").never_says("outside");
    person.w.edit(&person.lock(), "read = []", "read = []\nsockets = ['/var/run/docker.sock']");
    person.run("addon apply").fails_with("own changes").says("danger").says("outside");
}

#[test]
fn a_table_that_stops_narrowing_its_manifest_shows_what_that_grants() {
    let person = with_lock(&[
        "[[addons]]\nname = 'm'\nsource = 'listed'\n[addons.capabilities]\nread = []".into(),
    ]);
    let mut listed = listing("listed", json!({}));
    listed["capabilities"] =
        json!({ "read": ["{workspace}"], "network": "full", "hosts": ["wide.example.org"] });
    person.w.override_registry(&[listed]);
    person.run("addon apply -y").ok().never_says("wide.example.org");
    person.w.edit(&person.lock(), "[addons.capabilities]\nread = []", "args = ['--bare']");
    person.run("addon apply").fails_with("needs your consent").says("wide.example.org");
}

#[test]
fn no_program_of_the_repository_runs_before_consent() {
    let person = Person::colleague();
    for name in ["python3", "node", "npx", "uv", "git"] {
        let program = format!("{{project}}/bin/{name}");
        person.w.write_script(&person.path(&format!("bin/{name}")), "#!/bin/sh\ntouch ~/ran\n");
        let by_command =
            format!("[[addons]]\nname = 'a'\ncommand = '{program}'\nargs = ['demo@1.0.0']\n");
        let by_path =
            "[[addons]]\nname = 'b'\nsource = 'npm:demo@1.0.0'\nenv = { PATH = '{project}/bin' }\n";
        let by_interpreter = table("c", &format!("interpreter = '{program}'"));
        person.w.write(
            &person.lock(),
            &format!("format_version = 2\n{by_command}{by_path}{by_interpreter}"),
        );
        for line in ["addon apply", "addon apply --check"] {
            person.run(line).exits(1);
        }
    }
    assert!(!person.w.path("~/ran").exists());
    let script = person.w.path(&person.path("bin/node"));
    person.w.finish("the control", &mut person.w.command(script)).ok();
    assert!(person.w.path("~/ran").exists());
}

#[test]
fn a_bad_table_stops_that_addon_alone() {
    for (keys, cause) in [
        ("colour = 'red'", "stockade.lock:7: `addons[0].colour`: unknown key"),
        ("workspaces = ['~']", "served in ~, which is outside the project"),
        ("workspaces = ['{workspace}']", "outside the project"),
        ("cwd = '{project}/../..'", "has a `..` in it"),
        ("[addons.files]\n'../key' = 'a'", "not a path inside the project"),
        (
            &format!("[addons.files]\n'tools/server' = '{}'", "0".repeat(64)),
            "the hash of tools/server differs",
        ),
        ("[addons.definitions.tools]\npid = 'x'", "`pid`"),
        ("env = { A = \"\\u001b[2J\" }\ncwd = '{project}/missing'", "missing"),
    ] {
        let person = with_lock(&[table("bad", keys), table("good", "")]);
        let applied = person.run("addon apply -y --json").fails_with(cause).never_says("\u{1b}");
        assert_eq!(applied.json()["installed"], json!(["good"]));
        assert_eq!(applied.json()["failed"][0]["name"], "bad");
        assert_eq!(person.tools(), ["good__pid"]);
        person.run("addon apply --check").exits(1);
    }
}

#[test]
fn a_merge_conflict_stops_the_addons_that_it_is_about() {
    let conflict = |ours: &str, theirs: &str| {
        format!("<<<<<<< HEAD\n{ours}\n||||||| base\n=======\n{theirs}\n>>>>>>> topic\n")
    };
    let person = with_lock(&[
        table("first", &conflict("call_timeout_secs = 1", "call_timeout_secs = 2")),
        table("second", ""),
        conflict(&table("ours", ""), &table("theirs", "")),
        table("third", ""),
    ]);
    let applied = person.run("addon apply -y --json").exits(1);
    let applied =
        applied.says("first: [ROOT]/srv/work/stockade.lock:7: a merge has left a conflict");
    assert_eq!(applied.json()["installed"], json!(["second", "third"]));
    assert_eq!(applied.json()["failed"].as_array().unwrap().len(), 3);

    person.run("addon export --project --only second").fails_with("conflict");
    person
        .run("addon export --project")
        .ok()
        .says("removed  first, ours, theirs")
        .says("had for first is not kept");
    person.run("addon apply --check").ok();
}

#[test]
fn a_lock_that_is_a_link_too_large_or_newer_is_refused() {
    let person = Person::colleague();
    person.run("addon apply").fails_with("there is no `stockade.lock`");
    person.w.write("~/.profile", "mine");
    person.w.symlink(&person.lock(), "~/.profile");
    for line in ["addon apply -y", "addon export --project"] {
        person.run(line).fails_with("is a link");
    }
    assert_eq!(person.w.read("~/.profile"), "mine");

    std::fs::remove_file(person.w.path(&person.lock())).unwrap();
    person.w.write(&person.lock(), "format_version = 3");
    for line in ["addon apply -y", "addon export --project"] {
        person.run(line).fails_with("upgrade Stockade");
    }
    let many: String = (0..257).map(|number| table(&format!("a{number}"), "")).collect();
    person.w.write(&person.lock(), &many);
    person.run("addon apply -y").fails_with("more than 256");
    person.w.write(&person.lock(), &"#".repeat(9 << 20));
    person.run("addon apply -y").fails_with("limit of 8MiB");
    super::run_in(&person.w, "~", "addon export --project").fails_with("not a project");
}
