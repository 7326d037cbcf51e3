//! What travels in an export, and what is named because it cannot.

use serde_json::json;
use stockade_testkit::WebServer;

use super::Person;
use crate::packages::with_npm;
use crate::remote::answer;
use crate::{CONFIG, Shorthand, listing, world};

#[test]
fn every_restriction_travels_with_paths_that_fit_the_colleague() {
    for file in ["--project", "team.toml"] {
        let (lead, colleague) = (Person::lead(), Person::colleague());
        for person in [&lead, &colleague] {
            person.w.mkdir("~/notes");
            person.w.mkdir(&person.path("docs"));
        }
        lead.add_own(
            "own",
            "--allow-write . --protect .git --allow-read ~/notes",
            "--root=~/notes",
        );
        lead.run("addon set own --cwd docs -y").ok();
        lead.set("own.tools.deny", "write");
        lead.set("own.tools.allow", "args,cwd,write,read");
        lead.set("own.tools.ask", "read");
        lead.set("own.labels", "untrusted");
        let own_keys =
            "workspaces = ['~/code/shop']\ncall_timeout_secs = 9\nenabled = true\ntransport";
        lead.w.edit(CONFIG, "enabled = true\ntransport", own_keys);
        lead.w.edit(CONFIG, "protect = ", "limits = { processes = 99 }\nprotect = ");
        lead.run(&format!("addon export {file}")).ok();

        let name = if file == "--project" { "stockade.lock" } else { file };
        let text = lead.w.read(&lead.path(name));
        assert!(!text.contains(&lead.w.expand("[ROOT]")) && !text.contains("shop"), "{text}");
        colleague.w.write_bytes(&colleague.path(name), text.as_bytes());
        colleague.run(&format!("addon apply {name} -y")).ok();

        assert_eq!(colleague.tools(), lead.tools());
        assert_eq!(colleague.tools().len(), 3);
        colleague.run("call own__args").ok().says("--root=[ROOT]/home/notes");
        colleague.run("call own__cwd").ok().says("[ROOT]/srv/work/docs");
        let (leads, entry) = (lead.entry("own"), colleague.entry("own"));
        for key in ["/tools", "/labels", "/call_timeout_secs", "/capabilities/limits"] {
            assert!(leads.pointer(key).is_some(), "{key}");
            assert_eq!(entry.pointer(key), leads.pointer(key));
        }
        assert_eq!(entry["capabilities"]["protect"], json!([".git"]));
        assert_eq!(entry["capabilities"]["write"], json!(["[ROOT]/srv/work"]));
        assert_eq!(entry["workspaces"], json!(["[ROOT]/srv/work"]));
        colleague.run(&format!("addon apply {name} --check")).ok();
    }
}

#[test]
fn an_address_travels_with_its_headers_and_only_the_names_of_its_secrets() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    let server = WebServer::start(answer);
    let url = format!("{}/mcp", server.url());
    let headers = "--header 'X-Team: blue' --header 'X-Api-Key: of-the-lead'";
    lead.run(&format!("addon add {url} --name far {headers} -y")).ok();
    lead.run("addon export --project").ok().says("the value of X_API_KEY is left out");
    let lock = lead.w.read(&lead.lock());
    assert!(lock.contains(&url) && !lock.contains("of-the-lead"), "{lock}");
    lead.run("addon apply --check").ok();

    colleague.pull_from(&lead);
    let asked = server.requests().len();
    colleague.run("addon apply -y").ok().says("stockade secret set X_API_KEY --addon far");
    assert_eq!(server.requests().len(), asked);
    colleague.w.run_with_input("secret set X_API_KEY --addon far", "of-the-colleague").ok();
    colleague.run("call far__who").ok();
    let request = server.requests().into_iter().rfind(|one| one.method == "POST").unwrap();
    assert_eq!(request.headers["x-team"], "blue");
    assert_eq!(request.headers["x-api-key"], "of-the-colleague");
}

#[test]
fn an_interpreter_is_a_requirement_and_a_projects_script_has_a_hash() {
    let (mut lead, mut colleague) = (Person::lead(), Person::colleague());
    for (person, folder) in [(&mut lead, "~/.nvm/v22/bin"), (&mut colleague, "~/fnm/v20/bin")] {
        person.w.place_mock(&format!("{folder}/node"));
        person.w.set_env("PATH", &format!("{folder}:[ROOT]/bin"));
        person.w.write(&person.path("tools/server.js"), "// One");
    }
    lead.run("addon add --name js -y --allow-read . -- node tools/server.js").ok();
    colleague.pull_export_of(&lead);
    assert!(!lead.w.read(&lead.lock()).contains("nvm"));

    colleague.w.write(&colleague.path("tools/server.js"), "// Another");
    colleague.run("addon apply -y").fails_with("the hash of tools/server.js differs");
    colleague.w.write(&colleague.path("tools/server.js"), "// One");
    colleague.run("addon apply -y").ok();
    colleague.run("call js__args").ok().says("fnm/v20/bin/node|tools/server.js");

    lead.w.write(&lead.path("tools/server.js"), "// Two");
    lead.run("addon apply --check").fails_with("tools/server.js");

    let mut without_node = Person::colleague();
    without_node.w.write(&without_node.path("tools/server.js"), "// One");
    without_node.w.set_env("PATH", "[ROOT]/bin");
    without_node.pull_from(&lead);
    without_node.run("addon apply -y").fails_with("it needs `node`, which is not installed here");
}

#[test]
fn what_cannot_travel_is_named_and_the_rest_is_exported() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    lead.add_own("fine", "", "--bare");
    lead.add_own("leaky", "", "--api-key of-the-lead");
    lead.add_own("off", "", "");
    lead.run("addon disable off").ok();
    lead.w.add_mock("elsewhere", "--no-verify --env CODE=Zk3Vq9Lm2Xw7Rt5pB8nQ1 -- --bare");
    lead.run("config set tools.ask @destructive -y").ok();

    lead.run("addon export --project")
        .fails_with("leaky is left out: it seems to have a secret in its arguments")
        .says("off is disabled")
        .says("bin/mock is not in the project")
        .says("the variable CODE is written out")
        .says("their definitions are not pinned")
        .says("are left out: tools.ask");
    assert!(!lead.w.read(&lead.lock()).contains("of-the-lead"));

    colleague.pull_from(&lead);
    colleague.run("addon apply -y").says("leaky could not be exported");
    assert!(colleague.tools().contains(&"fine__pid".to_owned()));
}

#[test]
fn a_hand_edit_and_the_users_own_sandbox_setting_travel_too() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    for person in [&lead, &colleague] {
        person.w.override_registry(&[listing("listed", json!({}))]);
    }
    lead.run("addon add listed -y").ok();
    lead.w.edit(CONFIG, "transport", "args = ['--bare']\ntransport");
    let by_hand = "[[gateway.servers]]\nname = 'bare'\ncommand = '~/code/shop/tools/server'\n";
    lead.w.write(CONFIG, &format!("{}\n{by_hand}", lead.w.read(CONFIG)));
    let addons = lead.run("addon export --json").ok().json()["addons"].take();
    assert_eq!(addons[0]["args"], json!(["--bare"]));
    assert_eq!(addons[1]["unconfined"], true);

    lead.run("config set addons.sandbox strict -y").ok();
    let addons = lead.run("addon export --json").ok().json()["addons"].take();
    assert!(addons[1]["unconfined"].is_null() && addons[1]["capabilities"].is_object());
}

#[test]
fn a_listed_package_is_installed_as_locked_once_the_registry_has_moved_on() {
    let listed_at = |person: &Person, version: &str| {
        let mut listed = listing("notes", json!({ "version": version }));
        let args = ["-y", &format!("demo@{version}"), "--listed"];
        listed["mcp"] = json!({ "command": "npx", "args": args, "env": { "MODE": "listed" } });
        person.w.override_registry(&[listed]);
    };
    let lead = Person::new(with_npm(world()), "~/code/shop");
    listed_at(&lead, "1.0.0");
    lead.run("addon add notes -y -- --added").ok();
    lead.run("addon export --project").ok();

    for (version, source) in [("1.0.0", "notes"), ("2.0.0", "npm:demo")] {
        let colleague = Person::new(with_npm(world()), "~/work");
        listed_at(&colleague, version);
        colleague.pull_from(&lead);
        colleague.run("addon apply -y").ok().says("Installed notes 1.0.0");
        assert_eq!(colleague.entry("notes")["source"], source);
        colleague.run("call notes__args").ok().says("cli.js|--listed|--added\n");
        colleague.run("call notes__env text=MODE").ok().says("listed");
        colleague.run("addon apply --check").ok();
        colleague.run("addon export --project").ok().says("is up to date");
    }
}

#[test]
fn a_file_of_format_1_is_met_by_the_listed_addon_that_it_names() {
    let user = Person::new(with_npm(world()), "~/work");
    let mut listed = listing("notes", json!({ "version": "1.0.0" }));
    let args = ["-y", "demo@1.0.0", "--listed"];
    listed["mcp"] = json!({ "command": "npx", "args": args, "env": { "MODE": "listed" } });
    user.w.override_registry(&[listed]);
    user.run("addon add notes -y -- --added").ok();
    let write_file = |format: u64, argument: &str| {
        let table =
            format!("name = 'notes'\nsource = 'notes'\nversion = '1.0.0'\nargs = ['{argument}']");
        user.w.write("~/team.toml", &format!("format_version = {format}\n[[addons]]\n{table}"));
    };
    write_file(1, "--other");
    user.run("addon apply ~/team.toml --check").exits(1).says("--other").never_says("MODE");
    write_file(1, "--added");
    user.run("addon apply ~/team.toml --check").ok();

    // Format 1 had no key for this switch, so only a later format turns it on again.
    user.set("notes.redact", "false");
    user.run("addon apply ~/team.toml -y").ok().never_says("Installed notes");
    user.run("config get gateway.servers.notes.redact").says("false");
    write_file(2, "--added");
    user.run("addon apply ~/team.toml -y").ok().says("Installed notes");
    user.run("config get gateway.servers.notes.redact").says("true");
}

#[test]
fn a_switch_travels_even_if_it_is_named_like_a_secret() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    lead.add_own("own", "--env REQUIRE_AUTH=true --env BASIC_AUTH=of-the-lead", "");
    colleague.pull_export_of(&lead);
    assert!(!lead.w.read(&lead.lock()).contains("of-the-lead"));
    colleague.run("addon apply -y").ok().says("set BASIC_AUTH where");
    colleague.run("call own__env text=REQUIRE_AUTH").ok().says("true");
}

#[test]
fn the_name_of_an_aliased_entry_widens_no_list_of_tools() {
    let lead = Person::lead();
    lead.add_own("own-shop", "", "");
    let keys = "alias = 'own'\nworkspaces = ['~/code/shop']\ntransport";
    lead.w.edit(CONFIG, "transport", keys);
    lead.set("own.tools.allow", "*read*,echo,env,pid");
    lead.set("own.tools.deny", "own-shop__echo,own__pid");
    lead.set("own.tools.ask", "own-shop__env");
    assert_eq!(lead.tools().len(), 2);

    // The colleague's entry becomes `own-threads`, which `*read*` matches.
    let colleague = Person::new(world(), "~/threads");
    colleague.add_own("own", "", "--bare");
    colleague.pull_export_of(&lead);
    colleague.run("addon apply -y").ok().says("own-threads").says("asks before  env");
    assert_eq!(colleague.tools(), lead.tools());
    for person in [&lead, &colleague] {
        person.run("addon apply --check").ok();
    }
}
