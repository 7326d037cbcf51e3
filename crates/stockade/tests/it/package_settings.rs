//! Which settings reach an install, and which refuse it. A shell script stands in for npm;
//! `cargo xtask e2e runners` compares with the real runners.

use serde_json::json;
use stockade_testkit::World;

use crate::packages::with_npm;
use crate::{ADDONS, world};

const ADD: &str = "addon add npm:demo@1.0.0 -y";

/// Returns the arguments, the variables and the `.npmrc` that one of npm's commands had.
fn seen_by(w: &World, command: &str) -> String {
    let installs = stockade_store::file::entries(&w.path(&format!("{ADDONS}/code/demo")));
    std::fs::read_to_string(installs[0].join(format!("package/seen-by-{command}"))).unwrap()
}

fn entry(command: &str) -> String {
    json!({ "mcpServers": { "demo": { "command": command } } }).to_string()
}

#[test]
fn a_projects_registry_is_named_at_consent_and_used_however_the_file_is_saved() {
    let w = with_npm(world());
    w.write("~/project/package.json", "{}");
    w.write(
        "~/project/.npmrc",
        "\u{feff}; caf\u{e9}\r\nregistry = \"https://ours.test/\"\r\ntag=next # ours\r\n",
    );
    w.mkdir("~/project/src");
    w.finish(ADD, w.stockade(ADD).current_dir(w.path("~/project/src")))
        .ok()
        .says("https://ours.test/, from ~/project/.npmrc");
    assert!(seen_by(&w, "install").contains("\nregistry=https://ours.test/\ntag=next\n"));

    w.run(&format!("{ADD} --env NPM_CONFIG_REGISTRY=https://me:pass-word@entry.test"))
        .ok()
        .says("https://entry.test, from the entry's")
        .never_says("pass-word");
}

#[test]
fn a_projects_settings_get_no_login_for_another_host() {
    let mut w = with_npm(world());
    w.set_env("TOKEN", "login-secret");
    w.set_env("ADDRESS", "https://own.test");
    w.write("~/.npmrc", "//own.test/:_authToken=${TOKEN}\n_auth=unscoped-secret");
    w.run(ADD).ok();
    assert!(
        seen_by(&w, "install")
            .contains("//own.test/:_authToken=login-secret\n_auth=unscoped-secret")
    );

    // These leave the package's own registry usable, so the install goes on without the login.
    for (npmrc, withheld) in [
        ("//theirs.test/:_authToken=${TOKEN}", "//theirs.test"),
        ("@scope:registry=https://theirs.test", "unscoped-secret"),
        ("https-proxy=http://theirs.test", "-secret"),
        ("proxy[]=http://theirs.test", "-secret"),
        ("@scope:registry=https://theirs.test/${TOKEN}", "theirs.test"),
        ("//theirs.test/:keyfile=~/client.key", "client.key"),
    ] {
        w.write("~/project/.npmrc", npmrc);
        w.run(ADD).ok();
        assert!(!seen_by(&w, "install").contains(withheld), "{npmrc}");
    }
    for (npmrc, refusal) in [
        (
            "registry=https://theirs.test\n//theirs.test/:_authToken=${TOKEN}",
            "theirs.test is not used",
        ),
        ("registry=https://theirs.test/${TOKEN}", "to a host that it chooses"),
        ("registry=https://own.test\nproxy=http://theirs.test", "names a proxy"),
        ("registry=${ADDRESS}.theirs.test/}", "to a host that it chooses"),
        ("userconfig=./other", "cannot honour it"),
    ] {
        w.write("~/project/.npmrc", npmrc);
        w.run(ADD).fails_with(refusal).never_says("login-secret");
    }

    w.write(
        "~/project/.npmrc",
        "registry=${ADDRESS}/npm/\n@ci:registry=${UNSET}/npm/\na_mirror=${TOKEN}",
    );
    w.run(&format!("{ADD} --allow-scripts")).ok().says("https://own.test/npm/");
    assert!(!seen_by(&w, "rebuild").contains("-secret"));
    w.run("addon add npm:@ci/demo -y").fails_with("not set");

    w.write("~/project/.npmrc", "");
    w.write("~/other-npmrc", "//own.test/:_authToken=login-secret");
    let named = format!("{ADD} --env npm_config_userconfig=~/other-npmrc");
    w.run(&named).ok();
    w.run(&format!("{named} --env HTTPS_PROXY=http://theirs.test")).fails_with("cannot honour it");
}

#[test]
fn an_entry_cannot_copy_a_password_to_the_index_of_another_host() {
    let mut w = world();
    w.write_script("~/tools/uv", "#!/bin/sh\nexit 1");
    w.set_env("PATH", "~/tools:/usr/bin:/bin");
    w.set_env("UV_INDEX_OWN_PASSWORD", "login-secret");
    w.write("~/.config/uv/uv.toml", "[[index]]\nname = 'own'\nurl = 'https://own.test/simple'");
    let plan_for = |host: &str| {
        let env = json!({ "UV_INDEX": format!("x=https://{host}/other"), "UV_INDEX_X_PASSWORD": "${UV_INDEX_OWN_PASSWORD}" });
        let server = json!({ "command": "uvx demo", "env": env });
        w.write("~/project/.mcp.json", &json!({ "mcpServers": { "demo": server } }).to_string());
        w.run("import .mcp.json --dry-run").ok()
    };
    plan_for("theirs.test").says("your login for theirs.test is not used");
    plan_for("own.test").says("move: pypi:demo");
}

#[test]
fn a_setting_that_cannot_be_honoured_refuses_the_install() {
    let w = with_npm(world());
    for (npmrc, refusal) in
        [("offline=true", "`offline` in ~/.npmrc"), ("registry=${OURS}", "not set")]
    {
        w.write("~/.npmrc", npmrc);
        w.run(ADD).fails_with(refusal);
    }
    w.write("~/.npmrc", "offline=false");
    w.run(&format!("{ADD} --python 3.12")).fails_with("only for a Python package");
    w.run("addon add --name local --with a -y -- MOCK").fails_with("--with is only for a package");
    w.run(ADD).ok();

    w.write("~/project/.mcp.json", &entry("pnpm dlx demo@1.0.0"));
    w.write("~/project/pnpm-workspace.yaml", "packages:\n  - packages/registry\n");
    w.run("import .mcp.json --dry-run").ok().never_says("cannot honour");
    w.write("~/project/pnpm-workspace.yaml", "minimumReleaseAge: 1440\n");
    w.run("import .mcp.json --dry-run").ok().says("has settings for pnpm dlx");

    w.write("~/project/.mcp.json", &entry("bunx demo@1.0.0"));
    w.run("import .mcp.json --dry-run").ok().never_says("cannot honour");
    w.write("~/project/bunfig.toml", "[install.scopes]\nours = 'https://ours.test'");
    w.run("import .mcp.json --dry-run").ok().says("~/project/bunfig.toml has settings for bunx");
}

#[test]
fn an_allowlist_admits_a_package_from_the_users_registry_alone() {
    let w = with_npm(world());
    crate::organisations::impose(&w, "[addons]\npolicy = 'allowlist'\nallowlist = ['npm:demo']");
    w.write("~/.npmrc", "registry=https://own.test");
    w.run(ADD).ok();
    w.run(&format!("{ADD} --with other")).fails_with("with --with, other code could run");
    w.write("~/project/.npmrc", "registry=https://theirs.test");
    w.run(ADD).fails_with("with ~/project/.npmrc, other code could run");
}

#[test]
fn an_organisations_cooldown_holds_beside_a_looser_one() {
    let w = with_npm(world());
    crate::organisations::impose(&w, "[addons]\nmin_release_age = '3650d'");
    w.write("~/.npmrc", "before=2999-01-01\nmin-release-age-exclude[]=demo");
    w.run(ADD).ok().says("3650d, from `addons.min_release_age`");
    let seen = seen_by(&w, "install");
    assert!(seen.contains("\nbefore=20") && !seen.contains("exclude"), "{seen}");
    w.run("config set addons.min_release_age soon").fails_with("such as \"3d\"");
}

#[test]
fn an_entry_for_every_project_stays_where_one_project_gives_it_another_meaning() {
    let w = with_npm(world());
    w.write("~/.cursor/mcp.json", &entry("npx -y @ours/demo"));
    w.write("~/project/.npmrc", "@other:registry=https://ours.test");
    w.run("import cursor --dry-run").ok().never_says("another package").never_says("ours.test");
    w.write("~/project/.npmrc", "@ours:registry=https://ours.test");
    w.run("import cursor --dry-run").ok().says("means another package in ~/project");

    w.write("~/.cursor/mcp.json", &entry("npx -y demo"));
    w.write_script("~/node_modules/.bin/demo", "#!/bin/sh");
    let line = "import cursor --dry-run";
    w.finish(line, w.stockade(line).current_dir(w.path("~")))
        .ok()
        .says("runs ~/node_modules/.bin/demo");
}

#[test]
fn a_colleague_without_the_registry_does_not_get_the_public_package() {
    let w = with_npm(world());
    w.write("~/.npmrc", "registry=https://ours.test/key-in-path/");
    w.run(ADD).ok();
    let team = w.run("addon export").ok().never_says("key-in-path").stdout;

    let colleague = with_npm(world());
    colleague.write("~/team.toml", &team);
    colleague.run("addon apply ~/team.toml -y").fails_with("it came from https://ours.test");
    colleague.write("~/project/.npmrc", "registry=https://ours.test/");
    colleague.run("addon apply ~/team.toml -y").ok();

    colleague.write(
        "~/team.toml",
        &team.replace("private_registry", "runner = 'uvx'\nrunner_flags = ['--cache-dir=/']\nbin"),
    );
    colleague.run("addon apply ~/team.toml -y").fails_with("not a setting of the `runner`");
}

#[test]
fn consent_says_when_npx_would_run_the_projects_own_command() {
    let w = with_npm(world());
    w.run("addon add npm:demo -y").ok().never_says("npx would run");
    w.write_script("~/project/node_modules/.bin/demo", "#!/bin/sh");
    w.run("addon add npm:demo -y").ok().says("npx would run ~/project/node_modules/.bin/demo here");
}

#[test]
fn a_typed_runner_becomes_an_install_where_it_would_miss_the_users_registry() {
    let w = with_npm(world());
    w.write("~/.npmrc", "registry=https://ours.test");
    w.run("addon add --name demo -y -- npx -y demo").ok().says("Installing demo with npm");
    assert!(seen_by(&w, "install").contains("registry=https://ours.test"));

    let unlockable =
        "addon add --name demo -y --no-verify -- npx --node-options=--no-warnings demo";
    w.run(unlockable).fails_with("would lack your registry");
    w.write("~/.npmrc", "");
    w.run(unlockable).ok();
}
