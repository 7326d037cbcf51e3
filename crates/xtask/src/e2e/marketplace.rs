//! An oracle's whole way, from `oracle new` to its yank, signed by the real cosign.

use std::path::Path;

use stockade_testkit::{User, WebServer, World};

use super::kit::{Kit, Python};
use crate::system::tools;

const ORACLE: &str = "oracles/text.ends-its-line";

fn shell(w: &World, line: &str) {
    w.finish(line, w.command("sh").args(["-ec", line])).ok();
}

fn edit(w: &World, path: &str, from: &str, to: &str) {
    let path = format!("~/project/{path}");
    assert!(w.read(&path).contains(from));
    w.write(&path, &w.read(&path).replace(from, to));
}

pub(super) fn check(kit: &Kit) {
    let (mut author, user) =
        (kit.world(User::Current, Python::Pip), kit.world(User::Ordinary, Python::Pip));
    let rust = Path::new(env!("CARGO")).parent().unwrap().display();
    author.set_env("PATH", &format!("[ROOT]/bin:{rust}:{}:/usr/bin:/bin", tools().display()));
    author.set_env("COSIGN_PASSWORD", "a password");
    let (author, manifest) = (&author, &format!("{ORACLE}/plugin.toml"));
    author.run("marketplace init .").ok();
    shell(
        author,
        "cd oracles; stockade oracle new text.ends-its-line; cd text.*; stockade oracle test; stockade oracle review",
    );
    shell(
        author,
        &format!(
            "cd {ORACLE}; cargo fmt --check; cargo clippy --locked --all-targets -- --deny warnings"
        ),
    );
    shell(
        author,
        "git init -q; actionlint; cosign generate-key-pair; cosign version | grep 'GitVersion: *v3'",
    );
    shell(
        author,
        "git add .; git -c user.name=t -c user.email=t@invalid commit -qm t; git tag text.ends-its-line/v1.0.0",
    );
    let build = "marketplace build . --key cosign.key";
    author
        .run(&format!("{build} --tag text.ends-its-line/v1.0.0"))
        .ok()
        .says("Released text.ends-its-line 1.0.0");

    let site = WebServer::files(author.path("~/project/site"));
    user.write("~/cosign.pub", &author.read("~/project/cosign.pub"));
    user.run_answering(
        &format!(
            "marketplace add acme --index {}/index.json --public-key ~/cosign.pub",
            site.url()
        ),
        "acme",
    )
    .ok();
    user.run("oracle install text.ends-its-line -y").ok();
    user.write("~/locked/a.txt", "a line\n");
    user.run("console source add s ~/locked").ok();
    let mut console = user.in_terminal("console");
    console.shows("Waiting for plans");
    let mut ask = |version: &str| {
        let mut agent = user.in_terminal("ask s/a.txt text.ends-its-line --json");
        assert!(console.answer("Approve?", "y").contains("acme/text.ends-its-line (unofficial)"));
        for shown in [version, "unofficial_marketplace", "\"result\": 1"] {
            agent.shows(shown);
        }
    };
    ask("1.0.0");

    edit(author, manifest, "timeout_s = 30", "timeout_s = 9");
    author.run(build).fails_with("released with another manifest");
    edit(author, manifest, "1.0.0", "1.1.0");
    edit(author, manifest, "line feed", "newline");
    for line in [&format!("oracle review {ORACLE}"), build] {
        author.run(line).fails_with("without a new major version");
    }
    edit(author, manifest, "newline", "line feed");
    author.run(build).ok();
    user.run("oracle update -y").ok();
    ask("1.1.0");

    edit(author, "marketplace.toml", "[]", "['text.ends-its-line@1.1.0']");
    author.run(&format!("{build} --tag index/again")).ok();
    // Neither an older commit nor a hand on the site undoes that.
    edit(author, "marketplace.toml", "['text.ends-its-line@1.1.0']", "[]");
    author.run(build).ok();
    let index = author.read("~/project/site/index.json");
    edit(author, "site/index.json", "true", "false");
    author.run(build).fails_with("made for another file");
    author.write("~/project/site/index.json", &index);
    user.run("oracle verify").fails_with("yanked");
    user.run("ask s/a.txt text.ends-its-line").fails_with("E_PLUGIN_YANKED");
    user.run("oracle update -y").ok();
    ask("1.0.0");
}
