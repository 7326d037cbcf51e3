//! Runtimes that do not fit a package, and runtimes that go away under an addon.

use std::fs;

use stockade_testkit::World;

use super::lab::{Lab, report_of};
use crate::e2e::kit::Kit;

pub(in crate::e2e) fn check(kit: &Kit) {
    Lab::enter(kit, 11, |lab| {
        engines(lab);
        removed_node(lab);
        changed_python(lab);
    });
}

/// Puts the system's Node 20 first on PATH, as a version manager's link.
fn with_older_node(lab: &Lab<'_>) -> World {
    let mut w = lab.world();
    w.mkdir("~/older/bin");
    w.symlink("~/older/bin/node", "/usr/bin/node");
    w.set_env("PATH", &format!("~/older/bin:{}", w.env["PATH"]));
    lab.shell(&w, "node --version").says("v20.");
    w
}

fn engines(lab: &Lab<'_>) {
    let w = with_older_node(lab);
    w.run("addon add npm:modern -y").ok();
    assert!(report_of(&w, "modern").ends_with("node22"));
    let misfit = "it needs Node >=999, and this machine has only 20.";
    w.run("addon add npm:future -y")
        .fails_with("ask for Node >=999")
        .says(misfit)
        .never_says("--allow");
    w.run("addon add npm:future -y -- --modest").ok();
    w.run("addon add pypi:future -y").fails_with("it needs Python >=3.99");
    w.run("addon add pypi:modern --python 3.11 -y").fails_with("it needs Python ==3.11.*,>=3.12");
}

fn removed_node(lab: &Lab<'_>) {
    let w = with_older_node(lab);
    w.run("addon add npm:demo@1.0.0 -y").ok();
    w.run("addon add npm:native@1.0.0 -y --allow-scripts --allow-read ~/project").ok();
    assert!(report_of(&w, "demo").ends_with("node20"));

    fs::remove_file(w.path("~/older/bin/node")).unwrap();
    assert!(report_of(&w, "demo").ends_with("node22"));
    w.run("addon verify demo").ok();
    w.run("doctor").says("since ~/older/bin/node is gone");
    assert_rebuilds(&w, "native", "addon rebuild native");
    assert_eq!(report_of(&w, "native"), "public native@1.0.0 main [] native node22 built");
    w.run("addon info native").ok().says("~/project");

    w.run("addon rollback native -y").fails_with("no earlier version");
    w.run("addon update demo -y").ok();
    w.run("addon rebuild demo").ok();
    w.run("addon rebuild demo").ok();
    w.run("addon rollback demo -y").ok();
    assert!(report_of(&w, "demo").starts_with("public demo@1.0.0"));
    w.run("addon verify").ok();
}

fn changed_python(lab: &Lab<'_>) {
    let mut w = lab.world();
    lab.shell(&w, "mkdir -p ~/python/bin; cp /usr/bin/python3.11 ~/python/bin; ln -s python3.11 ~/python/bin/python3");
    let path = w.env["PATH"].clone();
    w.set_env("PATH", &format!("~/python/bin:{path}"));
    w.run("config set addons.min_release_age 3d").ok();
    w.run("addon add pypi:demo -y").ok();
    w.run("addon add pypi:part==2.0.0 -y").exits(1);
    w.run("config set addons.min_release_age 0d -y").ok();
    w.run("addon add pypi:part -y").ok();

    fs::remove_dir_all(w.path("~/python")).unwrap();
    assert_rebuilds(&w, "part", "addon update part");
    // From here on there is no Python 3.11, and the newer dependency must not slip in.
    let (_, newer) = path.rsplit_once(':').unwrap();
    let uv = path.split(':').find(|folder| folder.ends_with("/uv")).unwrap();
    w.set_env("PATH", &format!("{uv}:{newer}"));
    assert_rebuilds(&w, "demo", "addon rebuild demo");
    assert_eq!(report_of(&w, "demo"), "public demo==1.5.0 demo [] python3.12 part==1.5.0");
}

/// Whatever meets the dead addon names the command, and `command` brings the addon back.
fn assert_rebuilds(w: &World, addon: &str, command: &str) {
    let named = format!("stockade addon rebuild {addon}");
    w.run(&format!("call {addon}__report")).exits(1).says(&named);
    w.run(&format!("addon verify {addon}")).exits(1).says(&named).never_says("undo the change");
    w.run("doctor").says(&named);
    w.run(command).ok().says("Rebuilt");
    w.run(&format!("addon verify {addon}")).ok();
    report_of(w, addon);
}
