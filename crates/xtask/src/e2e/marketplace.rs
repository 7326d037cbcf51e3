//! Takes an oracle from `oracle new` to the yanking of a release, with the real cosign as the
//! signer.

use std::path::Path;

use stockade_testkit::{Terminal, User, WebServer, World};

use super::kit::{Kit, Python};
use crate::system::tools;

const ORACLE: &str = "oracles/text.ends-its-line";
const BUILD: &str = "marketplace build . --key cosign.key";

fn shell(w: &World, line: &str) {
    w.finish(line, w.command("sh").args(["-ec", line])).ok();
}

fn edit(w: &World, path: &str, from: &str, to: &str) {
    let path = format!("~/project/{path}");
    assert!(w.read(&path).contains(from));
    w.write(&path, &w.read(&path).replace(from, to));
}

pub(super) fn check(kit: &Kit) {
    let mut author = kit.world(User::Current, Python::Pip);
    let user = kit.world(User::Ordinary, Python::Pip);
    let rust = Path::new(env!("CARGO")).parent().unwrap().display();
    author.set_env("PATH", &format!("[ROOT]/bin:{rust}:{}:/usr/bin:/bin", tools().display()));
    author.set_env("COSIGN_PASSWORD", "a password");
    publish_first_release(&author);
    let site = WebServer::files(author.path("~/project/site"));
    install(&author, &user, &site);

    user.write("~/locked/a.txt", "a line\n");
    user.run("console source add s ~/locked").ok();
    let mut console = user.in_terminal("console");
    console.shows("Waiting for plans");
    assert_version_answers(&user, &mut console, "1.0.0");

    publish_second_release(&author);
    user.run("oracle update -y").ok();
    assert_version_answers(&user, &mut console, "1.1.0");

    yank_second_release(&author);
    user.run("oracle verify").fails_with("yanked");
    user.run("ask s/a.txt text.ends-its-line").fails_with("E_PLUGIN_YANKED");
    user.run("oracle update -y").ok();
    assert_version_answers(&user, &mut console, "1.0.0");
}

fn publish_first_release(author: &World) {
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

    author
        .run(&format!("{BUILD} --tag text.ends-its-line/v1.0.0"))
        .ok()
        .says("Released text.ends-its-line 1.0.0");
}

fn install(author: &World, user: &World, site: &WebServer) {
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
}

fn assert_version_answers(user: &World, console: &mut Terminal, version: &str) {
    let mut agent = user.in_terminal("ask s/a.txt text.ends-its-line --json");
    assert!(console.answer("Approve?", "y").contains("acme/text.ends-its-line (unofficial)"));
    for shown in [version, "unofficial_marketplace", "\"result\": 1"] {
        agent.shows(shown);
    }
}

/// A changed manifest needs a new version, and a changed wording needs a new major version.
fn publish_second_release(author: &World) {
    let manifest = &format!("{ORACLE}/plugin.toml");

    edit(author, manifest, "timeout_s = 30", "timeout_s = 9");
    author.run(BUILD).fails_with("released with another manifest");
    edit(author, manifest, "1.0.0", "1.1.0");
    edit(author, manifest, "line feed", "newline");
    for line in [&format!("oracle review {ORACLE}"), BUILD] {
        author.run(line).fails_with("without a new major version");
    }
    edit(author, manifest, "newline", "line feed");
    author.run(BUILD).ok();
}

fn yank_second_release(author: &World) {
    edit(author, "marketplace.toml", "[]", "['text.ends-its-line@1.1.0']");
    author.run(&format!("{BUILD} --tag index/again")).ok();
    // Neither going back to the previous `marketplace.toml` nor editing the index undoes the yank.
    edit(author, "marketplace.toml", "['text.ends-its-line@1.1.0']", "[]");
    author.run(BUILD).ok();
    let index = author.read("~/project/site/index.json");
    edit(author, "site/index.json", "true", "false");
    author.run(BUILD).fails_with("made for another file");
    author.write("~/project/site/index.json", &index);
}
