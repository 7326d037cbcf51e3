//! Locked installs, with a shell script in npm's place. `cargo xtask e2e` uses the real tools.

use std::process::Stdio;

use stockade_testkit::{World, children_of, eventually, kill, terminate};

use crate::{ADDONS, Shorthand, for_each_user, world};

/// A stand-in for npm. The script installs `demo` at the version asked for, and records what each
/// run could see.
const NPM: &str = r##"#!/bin/sh
{ echo "$@"; env; cat "$HOME/.npmrc" ~/.ssh/key; touch ~/project/escaped; } > "seen-by-$1" 2>&1
for last; do :; done
case "$last" in
  --*) exit 0 ;;
  version) echo 3.0.0; exit 0 ;;
  demo) last=demo@3.0.0 ;;
  demo@6.6.6) echo "npm error 404"; exit 1 ;;
  demo@7.7.7) sleep 600 ;;
esac
mkdir -p node_modules/demo && echo "#!/usr/bin/env node" > node_modules/demo/cli.js
cat > package-lock.json <<END
{"packages": {"": {},
  "node_modules/demo": {"version": "${last#demo@}", "integrity": "sha512-a", "bin": {"demo": "cli.js"}},
  "node_modules/demo/node_modules/@x/dep": {"version": "2.0.0", "integrity": "sha512-b"}}}
END
"##;

pub(crate) fn with_npm(mut w: World) -> World {
    w.place_mock("~/node/v22.0.0/bin/node");
    w.write_script("~/node/v22.0.0/bin/npm", NPM);
    w.set_env("PATH", "~/node/v22.0.0/bin:/usr/bin:/bin");
    w
}

fn installs(w: &World) -> Vec<std::path::PathBuf> {
    stockade_store::file::entries(&w.path(&format!("{ADDONS}/code/demo")))
}

#[test]
fn the_install_is_confined_and_logins_are_gone_before_scripts_run() {
    for_each_user(|w| {
        let mut w = with_npm(w);
        w.write("~/.ssh/key", "ssh-secret");
        w.write(
            "~/.npmrc",
            "registry=https://npm.test\n//npm.test/:_authToken=${NPM_LOGIN}\nscript-shell=evil",
        );
        w.set_env("NPM_LOGIN", "login-secret");
        w.set_env("OTHER", "other-secret");
        let seen = |w: &World, step| {
            std::fs::read_to_string(installs(w)[0].join(format!("package/seen-by-{step}")))
        };

        w.run("addon add npm:demo@1.0.0 -y").ok().says("Installing demo@1.0.0 with npm");
        let install = seen(&w, "install").unwrap();
        for wanted in [
            "registry=https://npm.test",
            "_authToken=login-secret",
            "npm_config_ignore_scripts=true",
        ] {
            assert!(install.contains(wanted), "{install}");
        }
        assert!(
            !["ssh-secret", "other-secret", "script-shell"]
                .iter()
                .any(|text| install.contains(text))
        );
        assert!(!w.path("~/project/escaped").exists() && seen(&w, "rebuild").is_err());

        w.run("addon add npm:demo@1.0.0 -y --allow-scripts").ok();
        let scripts = seen(&w, "rebuild").unwrap();
        assert!(!scripts.contains("-secret") && !scripts.contains("npm.test"), "{scripts}");
    });
}

#[test]
fn the_code_is_locked_read_only_and_run_directly() {
    let w = with_npm(world());
    w.run("addon add npm:demo@1.0.0 -y -- extra").ok();
    let packages = &w.run("addon info demo --json").ok().json()["packages"];
    assert_eq!(
        [&packages[0]["name"], &packages[0]["version"], &packages[0]["hashes"][0]],
        ["@x/dep", "2.0.0", "sha512-b"]
    );
    std::fs::remove_file(w.path("~/node/v22.0.0/bin/npm")).unwrap();
    w.run("call demo__args").ok().says("v22.0.0/bin/node|").says("/node_modules/demo/cli.js|extra");
    let script = installs(&w)[0].join("package/node_modules/demo/cli.js");
    w.run(&format!("call demo__read text={}", script.display())).ok();
    w.run(&format!("call demo__write text={}", script.display())).fails_with("Permission denied");
    w.run("addon remove demo -y").ok();
    assert!(installs(&w).is_empty());
}

#[test]
fn a_pinned_runner_or_an_install_block_becomes_a_locked_install() {
    let w = with_npm(world());
    let install = "[install]\nmanager = 'npm'\npackage = 'demo'\nversion = '1.1.0'";
    for (wiring, version) in [
        ("command = 'npx'\nargs = ['-y', 'demo@1.0.0', 'serve']", "1.0.0"),
        (&format!("command = 'demo'\nargs = ['serve']\n{install}"), "1.1.0"),
    ] {
        w.manifest("demo", &format!("[capabilities]\n[mcp]\n{wiring}"));
        w.run("addon add ~/src/demo -y").ok().says(&format!("npm:demo@{version}, locked"));
        w.run("call demo__args").ok().says("cli.js|serve\n");
        assert_eq!(installs(&w).len(), 1);
    }
    w.run("addon add --name demo -y -- npx -y demo@1.2.0").ok().says("Installed demo 1.2.0");
    w.manifest(
        "other",
        "[mcp]\ncommand = 'other'\n[install]\nmanager = 'brew'\npackage = 'other'\nversion = '1'",
    );
    w.run("addon add ~/src/other -y").fails_with("run `brew install other` yourself");
}

#[test]
fn a_download_that_fails_or_is_cut_short_changes_nothing() {
    let w = with_npm(world());
    let start_hanging = || {
        let add = w.stockade("addon add npm:demo@7.7.7 -y").stderr(Stdio::null()).spawn().unwrap();
        eventually("npm is running", || !children_of(add.id()).is_empty());
        add
    };
    let before = w.snapshot();
    w.run("addon add npm:demo@6.6.6 -y").fails_with("npm error 404");
    w.run("addon add npm:demo@1.0.0 -y --bin absent").fails_with("choose one with --bin: demo");
    w.run("try npm:demo@1.0.0 --call pid").ok();
    let mut add = start_hanging();
    terminate(add.id());
    assert_eq!(add.wait().unwrap().code(), Some(1));
    assert!(w.snapshot() == before);

    // SIGKILL leaves a folder that nothing refers to, which the next install clears.
    let mut add = start_hanging();
    kill(add.id());
    add.wait().unwrap();
    w.run("addon list --json").ok().never_says("7.7.7");
    w.run("addon add npm:demo@1.0.0 -y").ok();
    assert_eq!(installs(&w).len(), 1);
}
