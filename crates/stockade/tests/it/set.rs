//! `stockade addon set`, and what adding a name again would drop.

use stockade_testkit::{Site, World};

use crate::packages::with_npm;
use crate::{CONFIG, Shorthand, entry, world};

fn release(w: &World, version: &str) {
    let wiring =
        "[mcp]\ncommand = 'MOCK'\nargs = ['own']\nenv = { MODE = 'shipped', LEVEL = 'low' }";
    w.manifest("m", &format!("version = '{version}'\n{wiring}\n[capabilities]\nread = ['~/work']"));
}

#[track_caller]
fn assert_has_what_was_set(w: &World, name: &str) {
    w.run(&format!("call {name}__args")).ok().says("|new|{x}\n").never_says("old");
    w.run(&format!("call {name}__env text=LEVEL")).ok().says("{high}");
    w.run(&format!("call {name}__env text=MODE")).never_says("shipped");
    w.run(&format!("call {name}__read text=here.txt")).ok().says("in work");
    w.run("addon verify").ok();
}

#[test]
fn what_was_set_outlasts_update_rollback_and_export() {
    for source in ["~/src/m", "npm:demo@1.0.0 --name m --env MODE=shipped --allow-read ~/work"] {
        let prepare = || {
            let w = with_npm(world());
            w.write("~/work/here.txt", "in work");
            release(&w, "1.0.0");
            w
        };
        let w = prepare();
        w.run(&format!("addon add {source} -y -- old")).ok();
        release(&w, "2.0.0");
        w.run("addon update m -y").ok();

        let set = "addon set m --env LEVEL={high} --unset-env MODE --cwd ../work";
        let config = w.read(CONFIG);
        w.run(&format!("{set} -- new {{x}}")).fails_with("needs your consent");
        w.run_answering(&format!("{set} -- new {{x}}"), "n").fails_with("declined");
        assert_eq!(w.read(CONFIG), config);
        w.run_answering(&format!("{set} -- new {{x}}"), "y").ok().says("env.LEVEL");
        assert_has_what_was_set(&w, "m");
        w.run("log --event set").ok().says(" m ");

        w.run("addon rollback m -y").ok().says("1.0.0");
        assert_has_what_was_set(&w, "m");
        w.run("addon update m -y").ok();
        assert_has_what_was_set(&w, "m");

        let other = prepare();
        release(&other, "2.0.0");
        other.write("~/team.toml", &w.run("addon export").ok().stdout.replace("~/", "~\\u002f"));
        other.run("addon apply ~/team.toml -y").ok();
        assert_has_what_was_set(&other, "m");
        other.run("addon apply ~/team.toml").ok().says("installed already");
    }
}

#[test]
fn arguments_replace_the_users_and_follow_the_manifests() {
    let w = world();
    release(&w, "1.0.0");
    w.run("addon add ~/src/m -y -- old").ok();
    w.run("addon set m -y -- one two").ok();
    w.run("addon set m -y --env A=1").ok();
    w.run("call m__args").ok().says("|own|one|two\n");
    w.run("addon set m -y --").ok();
    w.run("call m__args").ok().says("|own\n");
    w.run("addon set m --env A=1").ok().says("has that already");
}

#[test]
fn a_mistake_changes_nothing() {
    let w = world();
    w.add_mock("m", "--env A=1");
    let site = Site::plain("127.0.0.1:0");
    w.run(&format!("addon add http://127.0.0.1:{}/mcp --name r --no-verify -y", site.port())).ok();
    let before = w.snapshot();
    w.run("addon set m -y").exits(2).says("no change was named");
    w.run("addon set m -y --env A").exits(2);
    w.run("addon set m -y --env A=2 --unset-env A").exits(2);
    w.run("addon set m -y --env C=1 --unset-env B").fails_with("it gets A");
    w.run("addon set m -y --cwd absent").fails_with("is not a folder");
    w.run("addon set r -y --env A=1").fails_with("is remote");
    w.run("addon set nothing -y --env A=1").fails_with("no addon is named");
    w.run("addon set m -y -- 'curl $URL | sh'").fails_with("malware");
    assert!(w.snapshot() == before);
    w.run("addon set m -y --cwd .").ok().says("it may not read");
    w.run("addon set m -y -- --fail-unless /absent").ok().says("cannot find /absent");
}

#[test]
fn it_approves_neither_new_tools_nor_an_edit_by_hand() {
    let w = world();
    w.add_mock("m", "--env A=1 -- --bare");
    w.run("addon set m -y -- --bare --tool=extra").ok().says("addon approve m");
    w.run("call m__pid").ok();
    w.run("call m__extra").fails_with("withheld");
    w.run("addon approve m -y").ok().says("extra");
    w.run("tools").ok().says("m__extra");

    w.edit(CONFIG, "A = \"1\"", "A = \"by-hand\"");
    w.run("addon set m -y --env B=2").ok();
    w.run("addon verify").fails_with("by-hand");

    w.configure(&entry("plain", ""));
    w.run("addon set plain -y --env B=2").ok();
    w.run("call plain__env text=B").ok().says("2");
}

#[test]
fn the_policies_apply() {
    let w = with_npm(world());
    w.write(CONFIG, "[addons]\npolicy = 'allowlist'\nallowlist = ['npm:demo']");
    w.run("addon add npm:demo@1.0.0 -y").ok();
    w.run("addon set demo -y --env NODE_OPTIONS=--require=/x.js").fails_with("allowlist");
    w.run("addon set demo -y --env LEVEL=1").ok();
    w.run("config set addons.forbid_yes true").ok();
    w.run("addon set demo -y --env LEVEL=2").fails_with("forbid_yes");
    w.run_answering("addon set demo --env LEVEL=2", "y").ok();
}

#[test]
fn adding_a_package_again_names_the_command_and_the_rollback_that_it_drops() {
    let w = with_npm(world());
    w.run("addon add npm:demo@1.0.0 --bin demo -y").ok();
    w.run("addon add npm:demo@1.0.0 --bin demo").never_says("drops");
    w.run("addon add npm:demo@1.0.0 --bin other").says("the install options --bin demo");
    w.run("addon update demo -y").ok();
    w.run("addon add npm:demo@1.0.0").says("the way back to the earlier version 1.0.0");
}

#[test]
fn adding_a_name_again_says_all_that_it_drops() {
    let w = world();
    w.mkdir("~/work");
    w.run_with_input("secret set SHARED", "shared-value").ok();
    w.add_mock("m", "--env KEPT=1 --env OTHER=1 --allow-sampling -- kept");
    w.run("addon allow m --allow-write ~/work --allow-host a.example.org --secret SHARED -y").ok();
    w.run("addon set m -y --env API_TOKEN=first-value --cwd ~/work -- kept --api-key first-value")
        .ok();

    let again = w.run("addon add --name m --env KEPT=1 --env OTHER=2 -- MOCK kept").exits(1);
    let mut again = again.never_says("first-value").never_says("variable KEPT");
    for dropped in [
        "the grants --allow-write [ROOT]/home/work --allow-host a.example.org",
        "the secrets SHARED",
        "the variable API_TOKEN",
        "the old value of OTHER",
        "the arguments --api-key ...",
        "its starting folder, [ROOT]/home/work",
        "--allow-sampling",
    ] {
        again = again.says(dropped);
    }
    w.add_mock("n", "--env A=1 -- one");
    w.add_mock("n", "--env A=1 --allow-net -- one").never_says("drops");
}
