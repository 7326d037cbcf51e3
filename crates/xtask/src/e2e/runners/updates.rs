//! What an update and a colleague keep of an install, and `addons.min_release_age`.

use stockade_testkit::World;

use super::lab::{Lab, report_of};
use super::packages::python_project;
use crate::e2e::kit::Kit;

pub(in crate::e2e) fn check(kit: &Kit) {
    Lab::enter(kit, 12, |lab| {
        for ecosystem in ["npm", "pypi"] {
            cooldowns(lab, ecosystem);
        }
        options_last(lab);
        own_variables(lab);
        project_registry_lasts(lab);
        commits(lab);
        pip(lab);
    });
}

#[track_caller]
fn assert_reports(w: &World, addon: &str, part: &str) {
    let report = report_of(w, addon);
    assert!(report.contains(part), "{report}");
}

fn cooldowns(lab: &Lab<'_>, ecosystem: &str) {
    let w = lab.world();
    let set_own = |days: u32| {
        lab.write(
            &w,
            "~/.npmrc",
            &format!("registry=PUBLIC\nmin-release-age={days}\nmin-release-age-exclude[]=part"),
        );
        let uv = format!(
            "index-url = 'PUBLIC/simple'\nexclude-newer = '{days} days'\nexclude-newer-package = {{ part = false }}"
        );
        lab.write(&w, "~/.config/uv/uv.toml", &uv);
    };
    set_own(10);
    w.run(&format!("addon add {ecosystem}:part -y")).ok().says("Installed part 2.0.0");
    w.run("config set addons.min_release_age 3d").ok();
    w.run(&format!("addon add {ecosystem}:demo -y"))
        .ok()
        .says("3d, from `addons.min_release_age`")
        .says("Installed demo 1.0.0");

    set_own(0);
    w.run("addon outdated").ok().says("1.5.0").never_says("2.0.0");
    w.run("addon update demo -y").ok().says("Updated demo to 1.5.0");
    w.run("addon update demo --to 2.0.0 -y").fails_with("cooldown");
    w.run(&format!("addon add {ecosystem}:part -y")).ok().says("Installed part 1.5.0");

    w.run("config set addons.min_release_age 0d").exits(1);
    w.run("config set addons.min_release_age 0d -y").ok();
    w.run("addon update demo -y").ok().says("Updated demo to 2.0.0");
}

fn options_last(lab: &Lab<'_>) {
    let w = lab.world();
    w.run("addon add pypi:demo==1.0.0 --with part<2 --python 3.12 -y").ok().says("part<2");
    w.run("addon info demo --json").ok().says("part<2");
    w.run("addon update demo -y").ok();
    let expected = "demo==2.0.0 demo [] python3.12 part==1.5.0";
    assert_reports(&w, "demo", expected);
    assert_reports(&applied_by_colleague(lab, &w), "demo", expected);
}

/// The user's own variables may say what an entry's may not.
fn own_variables(lab: &Lab<'_>) {
    let mut w = lab.world();
    w.set_env("UV_PYTHON", "cpython-3.12-linux");
    w.set_env("UV_ENV_FILE", ".env");
    w.run("addon add pypi:demo -y").ok();
    assert_reports(&w, "demo", "python3.12");
    w.run("addon add pypi:demo -y --env UV_ENV_FILE=other").fails_with("cannot honour");
    w.run("addon add pypi:demo -y --env UV_PYTHON=/usr/bin/python3").fails_with("by its path");
}

fn applied_by_colleague(lab: &Lab<'_>, w: &World) -> World {
    let colleague = lab.world();
    w.run("addon export ~/team.toml").ok();
    std::fs::copy(w.path("~/team.toml"), colleague.path("~/team.toml")).unwrap();
    colleague.run("addon apply ~/team.toml -y --allow-scripts").ok();
    colleague
}

fn project_registry_lasts(lab: &Lab<'_>) {
    let w = lab.world();
    lab.write(&w, "~/project/.npmrc", "@corp:registry=PRIVATE");
    w.run("addon add npm:@corp/demo@1.0.0 -y")
        .ok()
        .says(&lab.fill("PRIVATE for @corp, from ~/project/.npmrc"));
    w.finish("update", w.stockade("addon update demo -y").current_dir(w.path("~"))).ok();
    assert_reports(&w, "demo", "private @corp/demo@2.0.0");

    w.write("~/project/.npmrc", "");
    w.write("~/.npmrc", "");
    w.run("addon update demo --to 1.0.0 -y").fails_with("now lead to the public registry");
}

fn commits(lab: &Lab<'_>) {
    let w = lab.world();
    lab.commit(&w, "~/demo", python_project("0.1.0"), "v1");
    let commit = lab.shell(&w, "git -C ~/demo rev-parse HEAD").stdout;
    w.run("addon add git+file://~/demo@main -y --allow-scripts").ok();
    w.run("addon info demo --json").ok().says(commit.trim());
    w.run("addon outdated").ok().says("up to date");

    lab.commit(&w, "~/demo", python_project("0.2.0"), "v2");
    assert_reports(&applied_by_colleague(lab, &w), "demo", "git demo==0.1.0");
    w.run("config set addons.min_release_age 1h").ok();
    w.run("addon update demo -y --allow-scripts").fails_with("is younger than");
    w.run("config set addons.min_release_age 0d -y").ok();
    w.run("addon update demo -y --allow-scripts").ok();
    assert_reports(&w, "demo", "git demo==0.2.0");
    w.run("addon verify").ok();
}

/// Without uv, pip installs, unless that would lose a setting.
fn pip(lab: &Lab<'_>) {
    let mut w = lab.world();
    let folders: Vec<_> =
        w.env["PATH"].split(':').filter(|folder| !folder.ends_with("/uv")).collect();
    w.env.insert("PATH".into(), folders.join(":"));
    w.run("addon add pypi:demo -y").fails_with("uv was not found");

    lab.write(&w, "~/.config/pip/pip.conf", "[global]\nindex-url = PUBLIC/simple");
    w.run("addon add pypi:modern --with part<2 -y").ok();
    assert_reports(&w, "modern", "python3.12 part==1.5.0");
    w.run("config set addons.min_release_age 3d").ok();
    w.run("addon add pypi:demo -y").fails_with("too old to keep one");
}
