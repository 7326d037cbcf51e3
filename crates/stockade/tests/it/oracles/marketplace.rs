//! Adding a marketplace, and what is installed from it.

use std::time::Duration;

use serde_json::json;
use sigstore_verify::crypto::KeyPair;
use stockade_testkit::{Response, World};
use stockade_types::sha256_hex;

use super::stand_in::{Marketplace, bundle};
use super::{PLAIN, Scene};
use crate::{Shorthand, world};

const ORACLES: &str = "~/.local/share/stockade/oracles";
const RUN: &str = "oracle run test.rogue ~/stock/plugin.toml";

/// Starts a marketplace, adds it as `acme`, and installs `test.rogue` 1.0.0 from there.
fn with_installed_oracle(w: &World) -> Marketplace {
    let marketplace = Marketplace::start(w);
    marketplace.add_to(w, "acme", "acme").ok();
    w.run("oracle install test.rogue -y").ok();
    marketplace
}

fn version(w: &World) -> serde_json::Value {
    w.run(&format!("{RUN} --json")).ok().json()["version"].clone()
}

#[test]
fn a_marketplaces_life_reads_well() {
    let w = world();
    let mut marketplace = Marketplace::start(&w);
    marketplace.add_to(&w, "acme", "y").fails_with("declined");
    marketplace.add_to(&w, "official", "official").fails_with("Stockade's own");
    marketplace.add_to(&w, "acme", "acme").ok();
    w.run("oracle install test.rogue").fails_with("needs your consent");
    assert!(!marketplace.was_asked_for("1.0.0/plugin"));
    let mut transcript =
        ["oracle install test.rouge", "oracle install test.rogue -y", "oracle update"]
            .map(|line| w.run(line))
            .to_vec();
    marketplace.manifest = marketplace.manifest.replace("Is it so?", "Is it not so?");
    marketplace.release("test.rogue", "2.0.0");
    transcript.push(w.run("oracle search rogue"));
    transcript.push(w.run_answering("oracle update", "test.rogue"));
    transcript
        .extend(["oracle verify", RUN, "marketplace remove acme -y", RUN].map(|line| w.run(line)));
    insta::assert_snapshot!(
        transcript.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    );
    w.run("log --addon test.rogue").ok().says("install").says("update").says("binary_sha256=");
}

/// Makes the installed `test.rogue` an oracle of this name, as if an earlier release had installed it.
fn rename_installed(w: &World, manifest: &str, name: &str) {
    let binary = std::fs::read(w.path("~/stock/plugin")).unwrap();
    let renamed = manifest.replace("test.rogue", name);
    let [old_hash, new_hash] = [manifest, &renamed].map(sha256_hex);
    let version_folder = &sha256_hex(format!("{new_hash}{}", sha256_hex(&binary)))[..16];
    w.write(&format!("{ORACLES}/code/{name}/{version_folder}/plugin.toml"), &renamed);
    w.write_bytes(&format!("{ORACLES}/code/{name}/{version_folder}/plugin"), &binary);
    let lock = format!("{ORACLES}/plugins.lock");
    w.write(&lock, &w.read(&lock).replace("test.rogue", name).replace(&old_hash, &new_hash));
}

#[test]
fn an_installed_oracle_keeps_a_name_that_is_bundled_later() {
    let w = world();
    let mut marketplace = with_installed_oracle(&w);
    marketplace.release("file.non-empty", "1.0.0");
    w.run("oracle install acme/file.non-empty -y").fails_with("use the bundled one");
    rename_installed(&w, &marketplace.manifest, "file.non-empty");

    let run =
        |name: &str| w.run(&format!("oracle run {name} ~/stock/plugin.toml --json")).ok().json();
    assert_eq!(run("file.non-empty")["official"], false);
    assert_eq!(run("acme/file.non-empty")["official"], false);
    assert_eq!(run("official/file.non-empty")["official"], true);
    w.run("oracle list empty").ok().says("`official/file.non-empty`").says("acme/file.non-empty");
    marketplace.release("file.non-empty", "1.0.1");
    w.run("oracle update -y").ok();
    assert_eq!(run("file.non-empty")["version"], "1.0.1");

    w.write("~/locked/a.txt", "a");
    w.run("console source add s ~/locked").ok();
    w.place_rogue("~/rogue", PLAIN);
    let mut scene = Scene { console: Scene::start_console(&w), agent: w.serve(""), w };
    for (name, result) in [("file.non-empty", 0), ("official/file.non-empty", 1)] {
        assert_eq!(scene.ask("a.txt", &[name]).0["answers"][0]["result"], result);
    }
    scene.w.run("oracle remove file.non-empty -y").ok();
    assert_eq!(scene.ask("a.txt", &["file.non-empty"]).0["answers"][0]["official"], true);
}

#[test]
fn a_loose_identity_pattern_is_warned_of_and_there_is_no_unsigned_mode() {
    let w = world();
    let add = |rest: &str| {
        w.run(&format!("marketplace add acme --index http://127.0.0.1:0/index.json {rest}"))
    };
    let keyless = |pattern: &str| {
        add(&format!("--oidc-issuer https://issuer.example --identity-regexp {pattern}"))
    };
    keyless("^https://github.com/acme")
        .says("unescaped `.`")
        .says("such as https://github.com/acme-evil/plugins")
        .says(r"'^https://github\.com/acme/REPOSITORY/\.github/workflows/release\.yml@refs/tags/'");
    keyless(r"^https://github\.com/acme/tools/").never_says("warning");
    keyless("acme").fails_with("must start with `^`");
    add("").exits(2);
    add("--identity-regexp ^a").exits(2);
    add("--public-key /etc/passwd").fails_with("not an ECDSA");
    w.run("marketplace add acme --index http://example.org/index.json --public-key key")
        .fails_with("must be https");
    w.configure("[[marketplaces]]\nname = 'acme'\nindex_url = 'https://example.org/index.json'");
    w.run("marketplace list").fails_with("`marketplaces[0].identity_regexp`: required");
}

#[test]
fn each_bad_download_has_its_own_message_and_changes_nothing() {
    let w = world();
    let mut marketplace = with_installed_oracle(&w);
    marketplace.release("test.rogue", "1.1.0");
    w.run("marketplace refresh").ok();
    let before = w.snapshot();
    let stranger = KeyPair::generate_ecdsa_p256().unwrap();
    let index = marketplace.index.to_string();
    let ok = |body: &[u8]| Response::new(200, body);
    for (path, response, said) in [
        (
            "index.json.sigstore.json",
            bundle(&stranger, index.as_bytes()),
            "index of `acme` was not signed with the marketplace's key",
        ),
        (
            "index.json.sigstore.json",
            Response::new(404, ""),
            "could not download the signature of the index",
        ),
        ("index.json.sigstore.json", ok(b"{\"base64Signature\": \"\"}"), "not a Sigstore bundle"),
        ("index.json", ok(index.replace("1.1.0", "1.2.0").as_bytes()), "made for another file"),
        ("index.json", ok(&vec![b' '; (64 << 20) + 1]), "larger than the limit"),
        (
            "1.1.0/plugin.toml",
            ok(marketplace.manifest.as_bytes()),
            "manifest of `test.rogue` 1.1.0 hashes to",
        ),
        (
            "1.1.0/plugin.toml.sigstore.json",
            bundle(&marketplace.key, marketplace.manifest.as_bytes()),
            "made for another file",
        ),
        ("1.1.0/plugin", ok(b"other"), "binary of `test.rogue` 1.1.0 hashes to"),
        ("1.1.0/plugin", ok(&marketplace.binary[..99]).with("content-length", "999"), "cut short"),
        (
            "1.1.0/plugin.sigstore.json",
            bundle(&stranger, &marketplace.binary),
            "binary of `test.rogue` 1.1.0 was not signed",
        ),
    ] {
        let genuine = marketplace.serve(path, response).unwrap();
        w.run("oracle update -y").fails_with(said);
        assert!(w.snapshot() == before, "{said}");
        marketplace.serve(path, genuine);
    }
    assert_eq!(version(&w), "1.0.0");
    w.run("oracle update -y").ok();
    assert_eq!(version(&w), "1.1.0");
}

#[test]
fn what_is_signed_can_still_be_refused() {
    let w = world();
    let mut marketplace = with_installed_oracle(&w);
    marketplace.release("pdf.parses", "9.0.0");
    w.run("oracle install acme/pdf.parses -y").fails_with("no marketplace can take");
    marketplace.release("test.rogue", "1.1.0");
    marketplace.newest()["version"] = "1.2.0".into();
    marketplace.publish();
    w.run("oracle update -y").fails_with("1.2.0 is that of `test.rogue` 1.1.0");
    marketplace.binary = b"#!/bin/sh".into();
    marketplace.release("test.rogue", "1.3.0");
    w.run("oracle update -y").fails_with("it is a script");
    marketplace.index["mirror"] = "x".into();
    marketplace.publish();
    w.run("marketplace refresh").fails_with("`mirror`: unknown key");
    assert_eq!(version(&w), "1.0.0");
}

#[test]
fn a_changed_question_needs_a_new_major_version_and_the_name_typed() {
    let w = world();
    let mut marketplace = with_installed_oracle(&w);
    let original = marketplace.manifest.clone();
    let with_input = "2\ninputs = [{ name = 'x', kind = 'text', max_bytes = 1 }]\nquestion = '${x}";
    let changes = [
        ("so?", "not?", "`question`"),
        ("'yes'", "'aye'", "`one`"),
        ("'no'", "'nay'", "`zero`"),
        ("1\nquestion = '", with_input, "`inputs`"),
        ("= 1\n", "= 2\ndetail = true\n", "`detail`"),
    ];
    for ((from, to, key), minor) in changes.into_iter().zip(1..) {
        marketplace.manifest = original.replace(from, to);
        marketplace.release("test.rogue", &format!("1.{minor}.0"));
        w.run_answering("oracle update -y", "test.rogue")
            .fails_with(&format!("{key} from 1.0.0 without a new major version"));
    }
    marketplace.release("test.rogue", "2.0.0");
    w.run("oracle update -y").fails_with("the name has to be typed");
    w.run_answering("oracle update", "y").fails_with("declined");
    assert_eq!(version(&w), "1.0.0");
    w.run_answering("oracle update", "test.rogue").ok();
    assert_eq!(version(&w), "2.0.0");
    w.run("oracle install test.rogue@1.0.0 -y").fails_with("the name has to be typed");
}

#[test]
fn an_older_index_is_refused_and_a_stale_one_reported() {
    let w = world();
    let mut marketplace = Marketplace::start(&w);
    marketplace.made -= Duration::from_secs(40 * 24 * 3600);
    marketplace.publish();
    let old = marketplace.index.to_string();
    marketplace.add_to(&w, "acme", "acme").ok().says("stale: it was made 40 days ago");
    w.run("oracle list").ok().says("stale");
    marketplace.made += Duration::from_secs(39 * 24 * 3600);
    marketplace.publish();
    w.run("marketplace refresh").ok().never_says("stale");
    marketplace.serve_signed("index.json", old.as_bytes());
    w.run("marketplace refresh").fails_with("has been seen");
    w.run("oracle install test.rogue -y").fails_with("has been seen");
    marketplace.made += Duration::from_secs(9 * 24 * 3600);
    marketplace.publish();
    w.run("marketplace refresh").fails_with("in the future");
}

#[test]
fn a_yanked_revoked_or_tampered_oracle_does_not_run() {
    let mut scene = Scene::new("", PLAIN);
    let mut marketplace = Marketplace::start(&scene.w);
    marketplace.release("test.other", "1.0.1");
    marketplace.add_to(&scene.w, "acme", "acme").ok();
    scene.w.run("oracle install test.other -y").ok();
    let (answered, screen) = scene.ask("a.txt", &["test.other"]);
    assert!(
        screen.contains("acme/test.other (unofficial)")
            && answered["answers"][0]["warning"] == "unofficial_marketplace"
    );
    let refused = |scene: &mut Scene, code: &str, said: &str| {
        assert_eq!(scene.plan("a.txt", &["test.other"], json!({}))["code"], code);
        scene.w.run("oracle run test.other ~/locked/a.txt").fails_with(said);
        scene.w.run("oracle verify").fails_with(said);
    };

    let folder =
        stockade_store::file::entries(&scene.w.path(&format!("{ORACLES}/code/test.other")))
            .remove(0);
    for file in ["plugin", "plugin.toml"] {
        let genuine = std::fs::read(folder.join(file)).unwrap();
        std::fs::write(folder.join(file), [&genuine[..], b"\n"].concat()).unwrap();
        refused(&mut scene, "E_PLUGIN_TAMPERED", "not those that were installed");
        scene.w.run("oracle install test.other -y").ok();
        scene.w.run("oracle verify").ok();
    }
    scene.w.run("addon revoke oracle:test.other@1.0.1").ok();
    refused(&mut scene, "E_PLUGIN_YANKED", "revoked");
    scene.w.run("addon unrevoke oracle:test.other -y").ok();

    marketplace.index["plugins"][1]["versions"][0]["yanked"] = true.into();
    marketplace.publish();
    scene.w.run("marketplace refresh").ok().says("has been yanked");
    refused(&mut scene, "E_PLUGIN_YANKED", "yanked");
    scene.w.run("oracle install test.other@1.0.1 -y").fails_with("has been yanked");
    marketplace.release("test.other", "1.0.0");
    scene.w.run("oracle update -y").ok().says("Installed test.other 1.0.0");
    scene.w.edit(&format!("{ORACLES}/plugins.lock"), "yanked", "yonked");
    scene.w.run("oracle run test.other ~/locked/a.txt").fails_with("plugins.lock:");
}

#[test]
fn a_floor_binds_oracles_too() {
    let w = world();
    let marketplace = with_installed_oracle(&w);
    w.run("config set addons.policy allowlist").ok();
    w.run("oracle install test.rogue -y")
        .fails_with("`oracle:test.rogue@1.0.0` is not on the allowlist");
    w.run("config set addons.allowlist oracle:test.rogue -y").ok();
    w.run("oracle install test.rogue -y").ok();

    crate::organisations::impose(&w, "[addons]\npolicy = 'locked'");
    marketplace.add_to(&w, "other", "other").fails_with("installs are locked");
    crate::organisations::impose(&w, "[addons]\npolicy = 'allowlist'\nforbid_yes = true");
    w.run("oracle update -y").fails_with("-y is forbidden");
    for line in [RUN, "oracle run ~/stock ~/key.pub"] {
        w.run(line).fails_with("not on the allowlist");
    }
    w.run("oracle run file.non-empty ~/key.pub").ok();
}
