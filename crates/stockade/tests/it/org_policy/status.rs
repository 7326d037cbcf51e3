//! `policy org status [FILE]`.

use serde_json::{Value, json};
use stockade_testkit::World;

use super::{allowlist, hash_item};
use crate::organisations::impose;
use crate::packages::with_npm;
use crate::{Shorthand, entry, listing, plugins, world};

const POLICY: &str = "[addons]
policy = 'allowlist'
allowlist = ['plain', 'narrowed', 'plugin:p']
allowed_write = ['{workspace}']
protect = ['.git']
[tools]
deny = ['narrowed__e[cn]*']
ask = ['narrowed__write']
";

fn populated() -> World {
    let w = with_npm(world());
    w.mkdir("~/notes");
    w.override_registry(&["plain", "narrowed", "unlisted"].map(|name| listing(name, json!({}))));
    for source in
        ["plain", "narrowed --allow-write .", "unlisted", "npm:demo@1.0.0 --allow-write ~/notes"]
    {
        w.run(&format!("addon add -y {source}")).ok();
    }
    plugins::add_tool(&w, "p", "'fs_write'", "true");
    w.write("~/project/next.toml", POLICY);
    w
}

fn verdicts(status: &Value) -> Vec<(&str, &str)> {
    let addons = status["addons"].as_array().unwrap().iter();
    addons.map(|one| (one["name"].as_str().unwrap(), one["verdict"].as_str().unwrap())).collect()
}

#[test]
fn what_it_says_of_a_file_is_what_happens_once_that_is_installed() {
    let w = populated();
    let before = w.snapshot();
    insta::assert_snapshot!(w.run("policy org status next.toml").ok().stdout);
    let foreseen = w.run("policy org status --file next.toml --json").ok().json();
    assert_eq!(w.snapshot(), before);

    impose(&w, POLICY);
    assert_eq!(verdicts(&w.run("policy org status --json").ok().json()), verdicts(&foreseen));
    for (name, verdict) in verdicts(&foreseen) {
        w.run(&format!("call {name}__pid")).exits(i32::from(verdict == "refused"));
    }
    assert_eq!(foreseen["addons"][1]["denied_tools"], json!(["echo", "env"]));
    w.run("tools").says("narrowed__pid").never_says("narrowed__echo").never_says("narrowed__env");
}

#[test]
fn the_items_that_it_names_admit_every_addon() {
    let w = populated();
    w.run("addon add --name own -y -- [ROOT]/bin/stockade canary").ok();
    impose(&w, &allowlist(&[]));
    let status = w.run("policy org status --json").ok().json();
    let all =
        status["addons"].as_array().unwrap().iter().chain(status["plugins"].as_array().unwrap());
    let items: Vec<_> = all.map(|one| one["refusals"][0]["item"].as_str().unwrap()).collect();
    let own = hash_item(&w, "bin/stockade");
    assert_eq!(items, ["plain", "narrowed", "unlisted", "npm:demo@1.0.0", &own, "plugin:p"]);

    // The file takes the place of the installed policy.
    w.write("~/project/next.toml", &allowlist(&items));
    w.run("policy org status next.toml").ok().never_says("refused");
}

#[test]
fn a_hand_written_entry_is_told_both_steps() {
    let w = world();
    w.configure(&entry("typed", ""));
    w.write("~/project/next.toml", &allowlist(&[]));
    w.run("policy org status next.toml").ok().says("add it again").says(&hash_item(&w, "bin/mock"));
}

#[test]
fn a_signed_file_is_explained_without_trust_and_a_bad_one_is_an_error() {
    let w = world();
    w.add_mock("m", "");
    w.write("~/project/next.toml", "[addons]\npolicy = 'verified_only'");
    w.run("policy org sign next.toml --org acme").ok();
    w.run("policy org status next.signed.json").ok().says("not trusted").says("refused");
    w.edit("~/project/next.signed.json", "verified_only", "open");
    w.run("policy org status next.signed.json").fails_with("changed after it was signed");
    w.run("policy org status absent.toml").fails_with("absent.toml");
    w.write("~/project/typo.toml", "[addons]\nallowed_reed = []");
    w.run("policy org status typo.toml").fails_with("did you mean `allowed_read`?");

    w.write("~/project/feed.json", r#"{ "revocations": { "m": { "reason": "sold" } } }"#);
    w.run("policy org sign feed.json --org acme").ok();
    w.run("policy org status feed.signed.json").ok().says("sold");
    w.run("call m__pid").ok();
}
