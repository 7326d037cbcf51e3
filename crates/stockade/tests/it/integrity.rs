//! The contract's integrity lock.

use crate::{ADDONS, CONFIG, Shorthand, entry, packages::with_npm, world};

#[test]
fn drift_in_the_wiring_or_the_grants_is_described() {
    let w = world();
    w.add_mock("edited", "--env API_TOKEN=first-secret -- --bare");
    w.add_mock("same", "");
    w.add_mock("gone", "");
    w.run("addon disable same").ok();
    w.run("config set gateway.servers.same.call_timeout_secs 5").ok();
    w.run("addon verify").ok();
    w.run("doctor").ok();

    w.edit(CONFIG, "\"--bare\"", "\"--bare\", \"--more\"");
    w.edit(CONFIG, "first-secret", "second-secret");
    w.edit(CONFIG, "network = \"none\"", "network = \"full\"");
    w.edit(CONFIG, "name = \"gone\"", "name = \"by-hand\"");
    insta::assert_snapshot!(w.run("addon verify").exits(1).never_says("-secret"));
    w.run("addon verify same").ok();
    w.run("doctor").fails_with("DRIFT");
    w.configure(&entry("by-hand", ""));
    w.run("addon verify").ok();
}

#[test]
fn drift_in_the_installed_code_names_each_file() {
    let w = with_npm(world());
    w.run("addon add npm:demo@1.0.0 -y").ok();
    w.run("call demo__pid").ok();
    w.run("addon verify").ok();
    let install = stockade_store::file::entries(&w.path(&format!("{ADDONS}/code/demo"))).remove(0);
    let path = |name: &str| install.join(name).display().to_string();
    w.write(&path("package/node_modules/demo/cli.js"), "changed");
    w.write(&path("package/planted.js"), "new");
    std::fs::remove_file(path("package/package.json")).unwrap();
    let report =
        w.run("addon verify").fails_with("DRIFT").says("~ package/node_modules/demo/cli.js");
    report.says("+ package/planted.js").says("- package/package.json").never_says("rewritten");
    w.edit(&path("lock.json"), "\"files\": {", "\"files\": { \"x\": \"y\",");
    w.run("addon verify").fails_with("lock.json: as installed -> rewritten");
}
