//! An allowlist of repositories and of scripts' hashes, with the real git, npm, uv, Node and Python.

use serde_json::json;
use stockade_testkit::World;

use super::lab::{Lab, report_of};
use super::packages::{npm_files, npm_manifest, python_project};
use crate::e2e::kit::Kit;

const REPOSITORY: &str = "git+file://~/demo";

pub(in crate::e2e) fn check(kit: &Kit) {
    Lab::enter(kit, 12, |lab| {
        scripts(lab);
        a_lock_or_a_fork_brings_no_other_commit(lab);
        commits(lab);
    });
}

fn impose(w: &World, items: &[&str]) {
    let policy = format!("[addons]\npolicy = 'allowlist'\nallowlist = {items:?}");
    w.write("~/floor.toml", &w.expand(&policy));
    w.run("policy org sign ~/floor.toml --org acme").ok();
    w.run("policy org install ~/floor.signed.json --trust -y").ok();
}

/// Each script takes its server from a folder above or beside it, as a project's own would.
fn scripts(lab: &Lab<'_>) {
    let w = lab.world();
    for (path, content) in npm_files(&npm_manifest("own", "part", "1.0.0")) {
        w.write(&format!("~/project/node_modules/part/{path}"), &content);
    }
    for (path, content) in python_project("0.1.0") {
        w.write(&format!("~/project/py/{}", path.trim_start_matches("wheel/")), &content);
    }
    w.write("~/project/lib/start.mjs", "import 'part/main.mjs';");
    w.write("~/project/tools/server.mjs", "import '../lib/start.mjs';");
    w.write(
        "~/project/tools/server.js",
        "require.resolve('part/main.mjs'); import('part/main.mjs');",
    );
    w.write("~/project/py/server.py", "import demo\ndemo.main()\n");
    lab.shell(&w, "git init -q; python3 -m venv --without-pip .venv");
    let servers = json!({ "mcpServers": {
        "module": { "command": "node", "args": ["tools/server.mjs", "a"] },
        "common": { "command": "node", "args": ["--no-warnings", "tools/server.js"] },
        "snake": { "command": w.expand("~/project/.venv/bin/python"), "args": ["-u", "py/server.py"] },
    } });
    w.write("~/project/.mcp.json", &servers.to_string());
    w.run("import .mcp.json -y").ok();
    let names = ["module", "common", "snake"];
    let without_policy = names.map(|name| report_of(&w, name));

    let hashes = "sha256sum tools/server.mjs tools/server.js py/server.py $(command -v node)";
    let hashes = lab.shell(&w, hashes).stdout;
    let items: Vec<_> = hashes.lines().map(|line| format!("sha256:{}", &line[..64])).collect();
    impose(&w, &items.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(names.map(|name| report_of(&w, name)), without_policy);

    for (rest, refusal) in [
        ("-- node lib/start.mjs", "not on the allowlist"),
        ("-- node --import ./lib/start.mjs tools/server.js", "with `--import`"),
        ("--env NODE_OPTIONS=--no-warnings -- node tools/server.js", "`NODE_OPTIONS`"),
        ("-- python3 -m demo py/server.py", "with `-m`"),
    ] {
        w.run(&format!("try --allow-read . {rest}")).fails_with(refusal);
    }
    w.write("~/project/py/server.py", "import demo\ndemo.main()\n\n");
    w.run("call snake__report").fails_with("not on the allowlist");
}

fn a_lock_or_a_fork_brings_no_other_commit(lab: &Lab<'_>) {
    let w = lab.world();
    lab.commit(&w, "~/demo", npm_files(&npm_manifest("git", "demo", "1.0.0")), "v1");
    let first = head(lab, &w);
    lab.commit(&w, "~/demo", npm_files(&npm_manifest("git", "demo", "2.0.0")), "v2");
    let second = head(lab, &w);
    lab.commit(&w, "~/demo", npm_files(&npm_manifest("fork", "demo", "3.0.0")), "v3");
    let foreign = head(lab, &w);
    lab.shell(
        &w,
        "cd ~/demo; git update-ref refs/pull/1/head HEAD; git tag -d v3; git reset -q --hard v2",
    );

    impose(&w, &[&format!("{REPOSITORY}.git")]);
    w.run(&format!("addon add {REPOSITORY} -y")).ok();
    assert!(report_of(&w, "demo").contains("demo@2.0.0"));
    for reference in [&foreign, "refs/pull/1/head"] {
        w.run(&format!("try {REPOSITORY}@{reference}")).fails_with("may be a fork's");
    }
    w.run(&format!("try {REPOSITORY}@{first}")).ok();

    // A lock can pair a listed tag with any commit.
    impose(&w, &[&format!("{REPOSITORY}@v1")]);
    w.run("call demo__report").fails_with("not on the allowlist");
    w.run(&format!("addon add {REPOSITORY}#v1 -y")).ok();
    w.run("addon export ~/team.toml").ok();
    w.run("addon remove demo -y").ok();
    let team = w.read("~/team.toml");
    w.write("~/forged.toml", &team.replace(&first, &second));
    w.run("addon apply ~/forged.toml -y").fails_with("not on a branch or a tag");
    w.run("addon apply ~/team.toml -y").ok();
    assert!(report_of(&w, "demo").contains("demo@1.0.0"));
}

fn commits(lab: &Lab<'_>) {
    let w = lab.world();
    lab.commit(&w, "~/demo", python_project("0.1.0"), "v1");
    let pinned = format!("{REPOSITORY}@{}", head(lab, &w));
    w.run(&format!("addon add {REPOSITORY}@main -y --allow-scripts")).ok();
    impose(&w, &[&pinned]);
    report_of(&w, "demo");

    lab.commit(&w, "~/demo", python_project("0.2.0"), "v2");
    w.run("addon update demo -y --allow-scripts").fails_with("not on the allowlist");
    w.run(&format!("addon add {pinned} -y --allow-scripts")).ok();
    assert!(report_of(&w, "demo").contains("demo==0.1.0"));
    w.run(&format!("addon revoke {}", &pinned[..pinned.len() - 28])).ok().says("stops demo");
}

fn head(lab: &Lab<'_>, w: &World) -> String {
    lab.shell(w, "git -C ~/demo rev-parse HEAD").stdout.trim().to_owned()
}
