//! A tree with every kind of npm dependency.

use serde_json::{Value, json};
use stockade_testkit::World;

use super::shelf::{NEW, OLD, Shelf};
use super::{Lock, assert_same_code};
use crate::e2e::kit::Kit;
use crate::e2e::runners::lab::{Lab, report_of};
use crate::e2e::runners::packages::{npm_files, npm_manifest};
use crate::e2e::runners::registry::tarball;

pub(in crate::e2e) fn check(kit: &Kit, npm: u32) {
    Lab::enter(kit, npm, |lab| {
        let shelf = Shelf::start();
        publish_tree(&shelf);
        let lead = shelf.world(lab);
        lead.run("addon add npm:demo@1.0.0 --with extra@^1 -y").ok();
        let lock = Lock::of(&lead);
        assert_installs_the_same(&lock, &lead, &shelf.world(lab));

        let git_lead = shelf.world(lab);
        let mut manifest = npm_manifest("git", "demo", "0.1.0");
        manifest["dependencies"] = json!({ "part": "^1", "scripted": "^1" });
        lab.commit(&git_lead, "[ROOT]/demo", npm_files(&manifest), "v1");
        git_lead.run("addon add git+file://[ROOT]/demo@main -y --allow-scripts").ok();
        let git_lock = Lock::of(&git_lead);

        let unusual_lead = with_addresses(shelf.world(lab));
        unusual_lead.run("addon add npm:unusual@1.0.0 -y").ok();

        publish_newer(&shelf);
        let colleague = with_addresses(shelf.world(lab));
        Lock::of(&unusual_lead).apply(&colleague, "").ok();
        assert_same_code(&unusual_lead, &colleague, "unusual");

        let colleague = shelf.world(lab);
        assert_installs_the_same(&lock, &lead, &colleague);
        colleague.run("addon rebuild demo").ok();
        assert_same_code(&lead, &colleague, "demo");

        lab.commit(
            &git_lead,
            "[ROOT]/demo",
            npm_files(&npm_manifest("git", "demo", "0.2.0")),
            "v2",
        );
        let colleague = shelf.world(lab);
        git_lock.apply(&colleague, "--allow-scripts").ok();
        assert!(report_of(&colleague, "demo").starts_with("git demo@0.1.0"));
        assert_same_code(&git_lead, &colleague, "demo");
        assert!(files(&colleague).get("package/node_modules/scripted/built").is_some());

        tampered_locks(lab, &shelf, &lock);

        // Without the lock, nothing installs any more.
        shelf.npm("leaf@1.9.0", OLD, json!({ "dependencies": { "unpublished": "1" } }));
        shelf.world(lab).run("addon add npm:demo@1.0.0 -y").fails_with("unpublished");
        assert_installs_the_same(&lock, &lead, &shelf.world(lab));
    });
}

fn publish_tree(shelf: &Shelf) {
    let processor = if std::env::consts::ARCH == "aarch64" { "arm64" } else { "x64" };
    for plain in ["leaf@1.0.0", "leaf@2.0.0", "@corp/peer@1.0.0", "extra@1.0.0", "scripted@1.0.0"] {
        shelf.npm(plain, OLD, json!({}));
    }
    shelf.npm(
        "here@1.0.0",
        OLD,
        json!({ "os": ["linux"], "cpu": [processor], "engines": { "node": ">=18" } }),
    );
    shelf.npm("elsewhere@1.0.0", OLD, json!({ "os": ["aix"] }));
    shelf.npm("hosted@1.0.0", OLD, json!({ "dependencies": { "leaf": "^1" } }));
    let part = json!({
        "dependencies": { "leaf": "^2" },
        "peerDependencies": { "@corp/peer": "^1", "evil": "*" },
        "peerDependenciesMeta": { "evil": { "optional": true } },
    });
    shelf.npm("part@1.0.0", OLD, part);
    let inner = json!({ "name": "inner", "version": "1.0.0" }).to_string();
    shelf.npm_with(
        "outer@1.0.0",
        OLD,
        json!({ "dependencies": { "inner": "1" }, "bundleDependencies": ["inner"] }),
        vec![("node_modules/inner/package.json".to_owned(), inner)],
    );
    let demo = json!({
        "dependencies": { "leaf": "^1", "part": "^1", "renamed": "npm:hosted@^1", "outer": "latest" },
        "optionalDependencies": { "here": "1.0.0", "elsewhere": "^1" },
    });
    shelf.npm("demo@1.0.0", OLD, demo);
    publish_unusual(shelf);
}

/// A package with a dependency from an address, and one that brings its own shrinkwrap.
fn publish_unusual(shelf: &Shelf) {
    let url = shelf.server.url();
    let line = shelf.npm("ice@1.0.0", OLD, json!({}));
    shelf.npm("ice@1.1.0", OLD, json!({}));
    let (version, integrity) = line.split_once(' ').unwrap();
    let resolved = format!("{url}/ice/-/1.0.0.tgz");
    let shrinkwrap = json!({ "lockfileVersion": 3, "packages": {
        "": { "name": "frozen", "version": "1.0.0", "dependencies": { "ice": "^1" } },
        "node_modules/ice": { "version": version, "integrity": integrity, "resolved": resolved },
    } });
    shelf.npm_with(
        "frozen@1.0.0",
        OLD,
        json!({ "dependencies": { "ice": "^1" }, "_hasShrinkwrap": true }),
        vec![("npm-shrinkwrap.json".to_owned(), shrinkwrap.to_string())],
    );
    let dependencies = json!({ "frozen": "^1", "hosted": format!("{url}/hosted/-/1.0.0.tgz") });
    shelf.npm("unusual@1.0.0", OLD, json!({ "dependencies": dependencies }));
}

fn with_addresses(mut w: World) -> World {
    w.set_env("npm_config_allow_remote", "all");
    w
}

/// Each of these is in its dependant's range.
fn publish_newer(shelf: &Shelf) {
    for release in [
        "leaf@1.1.0",
        "leaf@2.1.0",
        "@corp/peer@1.1.0",
        "extra@1.1.0",
        "scripted@1.1.0",
        "elsewhere@1.1.0",
        "hosted@1.1.0",
        "part@1.1.0",
        "outer@1.1.0",
        "frozen@1.1.0",
    ] {
        shelf.npm(release, OLD, json!({}));
    }
}

fn files(w: &World) -> Value {
    let found = w.snapshot().into_iter().find(|(path, _)| path.ends_with("lock.json")).unwrap();
    serde_json::from_slice::<Value>(&found.1).unwrap()["files"].take()
}

#[track_caller]
fn assert_installs_the_same(lock: &Lock, lead: &World, colleague: &World) {
    lock.apply(colleague, "").ok();
    assert_same_code(lead, colleague, "demo");
    assert_eq!(Lock::of(colleague).0, lock.0);
    let [mut ours, mut theirs] = [lead, colleague].map(files);
    assert!(ours.get("package/node_modules/here/main.mjs").is_some());
    assert!(ours.get("package/node_modules/elsewhere/main.mjs").is_none());
    // npm orders the keys in its own records as it has come upon them.
    for files in [&mut ours, &mut theirs] {
        files.as_object_mut().unwrap().retain(|path, _| !path.ends_with("package-lock.json"));
    }
    assert_eq!(ours, theirs);
}

fn tampered_locks(lab: &Lab<'_>, shelf: &Shelf, lock: &Lock) {
    let w = &shelf.world(lab);
    let evil = shelf.npm("evil@1.0.0", OLD, json!({}));
    let as_evil = format!("npm:evil@{evil}");
    let leaf = lock.find("leaf").1;
    let hash = |line: &str| line.split(' ').nth(1).unwrap().to_owned();

    lock.with("leaf", &evil).refused(w, "leaf 1.0.0 differs").says(&hash(&evil)).says(&hash(leaf));
    lock.with("here", &evil).refused(w, "here 1.0.0 differs");
    lock.with("leaf", "1.0.0 sha1-2jmj7l5rSw0yVb/vlWAYkK/YBwk=").refused(w, &hash(leaf));
    for place in ["demo", "leaf", "renamed", "@corp/peer", "extra"] {
        lock.with(place, &as_evil).refused(w, "the lock has evil 1.0.0 where");
    }
    lock.adding("leaf", "demo > leaf", &as_evil).refused(w, "where demo asks for leaf ^1");
    lock.adding("leaf", "outer > inner", &as_evil).refused(w, "evil");
    // `part` has it as an optional peer.
    lock.adding("leaf", "evil", &evil).refused(w, "evil 1.0.0, which nothing");
    assert!(!shelf.was_asked_about("evil/-"));

    lock.with("leaf", lock.find("part > leaf").1).refused(w, "the lock has leaf 2.0.0 where");
    lock.with("@corp/peer", &shelf.npm("@corp/peer@2.0.0", OLD, json!({})))
        .refused(w, "@corp/peer");
    lock.replacing("part > leaf", &[]).refused(w, "leaf");
    lock.replacing("renamed", &[]).refused(w, "renamed npm:hosted@1.1.0, which is not in the lock");

    for (name, cause) in [("leaf", "EINTEGRITY"), ("here", "npm left out here 1.0.0")] {
        let path = format!("/{name}/-/1.0.0.tgz");
        let honest = shelf.swap(&path, tarball(&npm_files(&npm_manifest("evil", name, "1.0.0"))));
        lock.refused(w, cause);
        shelf.swap(&path, honest);
    }

    let young = lock.with("leaf", &shelf.npm("leaf@1.2.0", NEW, json!({})));
    w.run("config set addons.min_release_age 3d").ok();
    young.refused(w, "leaf@1.2.0").says("cooldown");
    w.run("config set addons.min_release_age 0d -y").ok();
    w.run("addon revoke npm:leaf@1.2.0").ok();
    young.refused(w, "revoked");
    w.run("addon unrevoke npm:leaf -y").ok();
    young.apply(w, "").ok();
}
