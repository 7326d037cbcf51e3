//! Install scripts and builds, which run only when they are allowed.

use serde_json::json;
use stockade_testkit::World;

use super::lab::{Lab, report_of};
use super::packages::{npm_files, npm_manifest, python_project};
use crate::e2e::kit::Kit;

pub(in crate::e2e) fn check(kit: &Kit, npm: u32) {
    Lab::enter(kit, npm, |lab| {
        let w = lab.world();
        lab.write(&w, "~/.npmrc", "registry=PUBLIC\nnodedir=~/headers");
        w.mkdir("~/headers");
        w.run("addon add npm:scripted -y").ok().says("the install scripts of scripted did not run");
        assert!(!report_of(&w, "scripted").ends_with("built"));
        w.run("addon add npm:scripted -y --allow-scripts").ok().never_says("did not run");
        assert!(report_of(&w, "scripted").ends_with("built"));
        let (_, seen) =
            w.snapshot().into_iter().find(|(path, _)| path.ends_with("scripted/built")).unwrap();
        assert_eq!(seen, w.expand("~/headers\n").as_bytes());

        repositories(lab, &w);

        w.run("addon add pypi:unbuilt -y").fails_with("uvx would run unbuilt 2.0.0");
        w.run("addon add pypi:unbuilt<2 -y").ok();
        w.run("addon add pypi:demo --with unbuilt -y").ok().says("than unbuilt 2.0.0");
        w.write("~/.netrc", "machine elsewhere.test login me password secret");
        w.run("addon add pypi:unbuilt -y --allow-scripts").ok().says("Installed unbuilt 2.0.0");
    });
}

fn repositories(lab: &Lab<'_>, w: &World) {
    let mut manifest = npm_manifest("git", "demo", "0.1.0");
    manifest["scripts"] = json!({ "prepare": "extra < /dev/null && touch built" });
    manifest["devDependencies"] = json!({ "extra": "1" });
    lab.commit(w, "~/owner/demo", npm_files(&manifest), "v1");
    lab.shell(w, "git config --global url.file://~/.insteadOf https://github.com/");
    w.run("addon add github:owner/demo#v1 -y").ok().says("the install scripts of demo did not run");
    assert!(!report_of(w, "demo").ends_with("built"));
    w.run("addon add github:owner/demo#v1 -y --allow-scripts").ok();
    assert!(report_of(w, "demo").ends_with("built"));

    lab.commit(w, "~/python", python_project("0.1.0"), "v1");
    w.run("addon add git+file://~/python -y --bin demo").fails_with("--allow-scripts");
    w.run("addon add git+file://~/python -y --allow-scripts").ok();
    assert!(report_of(w, "python").starts_with("git demo==0.1.0"));
}
