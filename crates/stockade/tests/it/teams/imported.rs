//! Locks of projects as people have them: imported, with sub-projects and worktrees, freshly cloned.

use serde_json::json;

use super::{Person, run_in};
use crate::packages::with_npm;
use crate::{Shorthand, world};

/// A person whose PATH has stand-ins for `node` and `uv` in `folder`, and whose clone has a script.
fn with_tools(mut person: Person, folder: &str) -> Person {
    for name in ["node", "uv"] {
        person.w.place_mock(&format!("{folder}/{name}"));
    }
    person.w.set_env("PATH", &format!("{folder}:[ROOT]/bin:/usr/bin:/bin"));
    person.w.write(&person.path("tools/server.js"), "// One");
    person
}

fn git(person: &Person, line: &str) {
    let mut command = person.w.command("git");
    command.args(["-c", "user.name=Tests", "-c", "user.email=tests@example.org"]);
    command.args(person.w.expand(line).split(' ')).current_dir(person.w.path(person.clone));
    person.w.finish(line, &mut command).ok();
}

fn import(person: &Person, file: &str, servers: &serde_json::Value) {
    person.w.write(&person.path(file), &json!({ "mcpServers": servers }).to_string());
    person.run(&format!("import {file} -y")).ok();
}

#[test]
fn nothing_of_the_leads_interpreter_travels_and_consent_names_what_is_unusual() {
    let lead = with_tools(Person::lead(), "~/.nvm/v22/bin");
    let colleague = with_tools(Person::colleague(), "~/fnm/v20/bin");
    let node = lead.w.expand("~/.nvm/v22/bin/node");
    let own =
        json!({ "command": node, "args": ["tools/server.js"], "env": { "AREA": "${AREA:-eu}" } });
    import(&lead, ".mcp.json", &json!({ "own": own }));
    colleague.pull_export_of(&lead);
    let lock = lead.w.read(&lead.lock());
    assert!(!lock.contains("nvm"), "{lock}");
    lead.run("addon apply --check").ok();

    let applied = colleague.run("addon apply -y").ok().never_says("outside");
    applied.says("$AREA; the usual variables").never_says("LOGNAME");
    colleague.run("addon apply --check").ok();
}

#[test]
fn a_sub_projects_addon_has_its_hash_and_stays_in_the_lock_of_a_worktree() {
    let lead = with_tools(Person::lead(), "~/.nvm/v22/bin");
    git(&lead, "init -q");
    let own = json!({ "command": "node", "args": ["../tools/server.js"] });
    import(&lead, "web/.mcp.json", &json!({ "own": own }));
    lead.run("addon export --project").ok();
    assert!(lead.w.read(&lead.lock()).contains("\"tools/server.js\" = "));
    git(&lead, "add stockade.lock web tools/server.js");
    git(&lead, "commit -qm one");
    git(&lead, "worktree add -q --detach ~/second");

    run_in(&lead.w, "~/second", "addon apply --check").ok();
    run_in(&lead.w, "~/second", "addon export --project").ok().says("is up to date");
    lead.w.write("~/second/tools/server.js", "// Two");
    run_in(&lead.w, "~/second", "addon apply --check").fails_with("tools/server.js");
    lead.run("addon apply --check").ok();

    let colleague = with_tools(Person::colleague(), "~/fnm/v20/bin");
    colleague.w.mkdir(&colleague.path("web"));
    colleague.pull_from(&lead);
    colleague.run("addon apply -y").ok().says("served in  [ROOT]/srv/work/web");
}

#[test]
fn a_fresh_clone_is_told_to_make_the_environment_that_uv_runs_in() {
    for flag in [json!(["--directory", "py"]), json!(["--directory=py"])] {
        let lead = with_tools(Person::lead(), "~/uv/bin");
        let colleague = with_tools(Person::colleague(), "~/tools/bin");
        for person in [&lead, &colleague] {
            person.w.write(&person.path("py/pyproject.toml"), "[project]");
            person.w.write(&person.path("py/main.py"), "# One");
        }
        lead.w.write(&lead.path("py/.venv/pyvenv.cfg"), "");
        let mut args = flag.as_array().unwrap().clone();
        args.extend([json!("run"), json!("main.py")]);
        import(&lead, ".mcp.json", &json!({ "own": { "command": "uv", "args": args } }));
        colleague.pull_export_of(&lead);
        assert!(lead.w.read(&lead.lock()).contains("\"py/main.py\" = "));

        colleague.run("addon apply -y").ok().says("run `uv sync` in [ROOT]/srv/work/py");
        colleague.run("addon remove own -y").ok();
        colleague.w.write(&colleague.path("py/.venv/pyvenv.cfg"), "");
        colleague.run("addon apply -y").ok().never_says("not tried");
    }
}

#[test]
fn advice_fits_apply_and_is_given_once() {
    let (lead, mut colleague) = (Person::lead(), Person::colleague());
    lead.w.write_script(&lead.path("broken"), "#!/bin/sh\nexit 3\n");
    colleague.w.write_script(&colleague.path("broken"), "#!/bin/sh\nexit 3\n");
    lead.run("addon add --name broken -y --no-verify -- ./broken").ok();
    for name in ["one", "two"] {
        lead.add_own(name, "--allow-env AREA", "--bare");
    }
    colleague.pull_export_of(&lead);
    let entry = json!({ "command": "stockade", "args": ["serve"] });
    let settings = json!({ "mcpServers": { "all": entry } }).to_string();
    colleague.w.write(&colleague.path(".gemini/settings.json"), &settings);
    colleague.w.set_env("SSL_CERT_FILE", "/etc/ssl/cert.pem");

    colleague.run("addon apply --check").exits(1).never_says("export");
    let applied = colleague.run("addon apply -y").fails_with("install that code's dependencies");
    let applied = applied.never_says("--allow-…").to_string();
    assert_eq!(applied.matches("gemini does not pass").count(), 1, "{applied}");
}

#[test]
fn an_empty_lock_passes_no_check_and_removes_nothing() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    lead.run("addon export --project").ok().says("no addon of yours went into it");
    lead.run("addon apply --check").ok();
    lead.add_own("own", "", "--bare");
    colleague.pull_export_of(&lead);
    colleague.run("addon apply -y").ok();
    for text in ["", "# A comment\n\n"] {
        colleague.w.write_bytes(&colleague.lock(), text.as_bytes());
        colleague.run("addon apply --check").fails_with("stockade.lock is empty");
        colleague.run("addon apply -y").fails_with("git restore");
    }
    assert_eq!(colleague.tools(), ["own__pid"]);
}

#[test]
fn a_package_without_a_version_is_met_by_the_one_that_is_installed() {
    let w = with_npm(world());
    let file = |source: &str| {
        format!("format_version = 1\n[[addons]]\nname = 'demo'\nsource = '{source}'\n")
    };
    w.write("~/team.toml", &file("npm:demo"));
    w.run("addon apply ~/team.toml -y").ok();
    w.run("addon apply ~/team.toml --check").ok();
    for other in ["npm:demo@0.1.0", "npm:dem"] {
        w.write("~/team.toml", &file(other));
        w.run("addon apply ~/team.toml --check")
            .fails_with("`stockade addon apply [ROOT]/home/team.toml`");
    }
}

#[test]
fn a_long_list_of_packages_is_cut_short_and_what_is_replaced_comes_first() {
    let lead = Person::new(with_npm(world()), "~/code/shop");
    lead.run("addon add npm:demo@1.0.0 -y -- --bare").ok();
    lead.run("addon export --project").ok();
    let added: Vec<_> = (1..=9).map(|number| format!("a{number} = '1.0.0 sha512-c'\n")).collect();
    let changed = format!("{}demo = '1.0.0 sha512-z'", added.concat());
    lead.w.edit(&lead.lock(), "demo = \"1.0.0 sha512-a\"", &changed);
    let shown = lead.run("addon apply --check").fails_with("and 4 more; --verbose lists all");
    shown.says("sha512-z").never_says("a9");
    lead.run("addon apply --check --verbose").fails_with("a9");
}

#[test]
fn a_colleague_who_leaves_gets_one_line_for_each_shared_file() {
    let colleague = Person::colleague();
    let entry = |name: &str| json!({ "command": "stockade", "args": ["serve", "--only", name] });
    let servers = json!({ "mcpServers": { "one": entry("one"), "two": entry("two") } });
    colleague.w.write(&colleague.path(".mcp.json"), &servers.to_string());
    colleague
        .run("disconnect --all")
        .ok()
        .says("`one`, `two` in [ROOT]/srv/work/.mcp.json still run");
}
