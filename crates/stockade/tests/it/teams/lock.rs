//! A project's `stockade.lock` over time: applied, checked, changed and applied again.

use serde_json::json;
use stockade_testkit::Terminal;

use super::{Person, run_in, tools_in};
use crate::packages::with_npm;
use crate::{CONFIG, Shorthand, world};

const TWO_TOOLS: &str = "--bare --tool=echo --tool=env";

#[test]
fn a_lock_and_its_consent_read_well() {
    let lead = Person::new(with_npm(world()), "~/code/shop");
    let colleague = Person::new(with_npm(world()), "~/work");
    lead.w.run_with_input("secret set API_TOKEN", "of-the-lead").ok();
    lead.add_own("own", "--allow-write . --protect .git --secret API_TOKEN", "--bare");
    lead.run("addon add npm:demo@1.0.0 -y --allow-host api.example.org -- --bare --tool=echo").ok();
    lead.set("demo.tools.deny", "echo");
    let mut transcript = vec![lead.run("addon export --project").ok()];
    let is_machines = |line: &&str| line.starts_with("\"tools/server\"");
    let lock = lead.w.read(&lead.lock());
    let lock: Vec<_> = lock.lines().filter(|line| !is_machines(line)).collect();
    colleague.pull_from(&lead);
    transcript.push(colleague.run("addon apply --check").exits(1));
    transcript.push(colleague.run("addon apply -y").ok());

    lead.run("addon update demo --to 2.0.0 -y").ok();
    lead.run("addon allow demo --allow-host cdn.example.org -y").ok();
    transcript.push(lead.run("addon export --project").ok());
    colleague.pull_from(&lead);
    transcript.push(colleague.run("addon apply --check").exits(1));
    transcript.push(colleague.run("addon apply -y").ok());
    transcript.push(colleague.run("addon apply --check").ok());
    let transcript: String = transcript.iter().map(ToString::to_string).collect();
    insta::assert_snapshot!(format!("{}\n\n{transcript}", lock.join("\n")));
}

#[test]
fn a_lock_is_the_same_whoever_writes_it_and_from_whichever_folder() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    lead.add_own("zebra", "--env API_TOKEN=of-the-lead", "");
    lead.add_own("ant", "--allow-read .", "");
    run_in(&lead.w, &lead.path("tools"), "addon export --project").ok();
    let lock = lead.w.read(&lead.lock());
    assert!(lock.find("\"ant\"") < lock.find("\"zebra\""));

    colleague.pull_from(&lead);
    run_in(&colleague.w, &colleague.path("tools"), "addon apply -y").ok();
    std::fs::remove_file(colleague.w.path(&colleague.lock())).unwrap();
    colleague.run("addon export --project").ok();
    assert_eq!(colleague.w.read(&colleague.lock()), lock);
}

#[test]
fn check_fails_on_any_difference_and_changes_nothing() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    lead.add_own("own", "", TWO_TOOLS);
    lead.set("own.tools.deny", "env");
    colleague.pull_export_of(&lead);
    let before = colleague.w.snapshot();
    colleague.run("addon apply --check").fails_with("own is not installed");
    assert_eq!(colleague.w.snapshot(), before);
    colleague.run("addon apply -y").ok();

    let config = colleague.w.read(CONFIG);
    for (from, to, shown) in [
        ("deny = [\"env\"]", "deny = []", "tools.deny: env"),
        ("deny = [\"env\"]", "deny = ['env', 'echo']", "tools.deny: echo"),
        ("network = \"none\"", "network = 'full'", "network: full -> none"),
        ("\"--bare\", ", "", "args"),
        ("enabled = true\ntransport", "enabled = false\ntransport", "enabled"),
    ] {
        colleague.w.edit(CONFIG, from, to);
        colleague.run("addon apply --check").fails_with(shown);
        let report = colleague.run("addon apply --check --json").exits(1).json();
        assert_eq!(report["addons"][0]["status"], "differs");
        colleague.w.write_bytes(CONFIG, config.as_bytes());
        colleague.run("addon apply --check").ok();
    }
}

#[test]
fn the_users_own_restrictions_outlast_a_change_that_lifts_the_teams() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    lead.add_own("own", "", TWO_TOOLS);
    lead.set("own.tools.deny", "env");
    colleague.pull_export_of(&lead);
    colleague.run("addon apply -y").ok();
    colleague.set("own.tools.deny", "env,echo");
    colleague.set("own.labels", "outward");
    colleague.run("addon apply").ok().says("installed already");

    lead.w.edit(CONFIG, "deny = [\"env\"]", "");
    colleague.pull_export_of(&lead);
    colleague.run("addon apply").fails_with("needs your consent").says("- tools.deny: env");
    colleague.run("addon apply -y").ok();
    assert_eq!(colleague.tools(), ["own__pid", "own__env"]);
    assert_eq!(colleague.entry("own")["labels"], json!({ "outward": true }));
}

#[test]
fn an_addon_that_the_lock_drops_goes_and_the_users_own_stay() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    lead.add_own("old", "", "--bare");
    lead.add_own("kept", "", "--bare");
    colleague.add_own("mine", "", "--bare");
    colleague.pull_export_of(&lead);
    colleague.run("addon apply -y").ok();
    colleague.run("addon apply --check").ok();

    lead.run("addon remove old -y").ok();
    lead.run("addon export --project").ok().says("removed  old");
    colleague.pull_from(&lead);
    colleague.run("addon apply --check").fails_with("old is no longer in the lock");
    colleague.run("addon apply").fails_with("needs your consent");
    colleague.run("addon apply -y").ok().says("Removed old");
    assert_eq!(colleague.tools(), ["mine__pid", "kept__pid"]);

    colleague.run("addon disable kept").ok();
    colleague.run("addon export --project --only mine").ok().never_says("removed");
    assert!(colleague.w.read(&colleague.lock()).contains("name = \"kept\""));
}

#[test]
fn two_projects_lock_two_versions_under_a_name_that_the_user_has_too() {
    let lead = Person::new(with_npm(world()), "~/code/shop");
    let w = with_npm(world());
    w.run_with_input("secret set API_TOKEN --addon demo", "of-the-user").ok();
    w.run("addon add npm:demo@3.0.0 -y --secret API_TOKEN -- --bare --tool=three").ok();
    for (folder, version, tool) in [("~/a/app", "1.0.0", "one"), ("~/b/app", "2.0.0", "two")] {
        lead.run(&format!(
            "addon add npm:demo@{version} -y --env API_TOKEN=x -- --bare --tool={tool}"
        ))
        .ok();
        lead.run("addon export --project").ok();
        w.write_bytes(&format!("{folder}/stockade.lock"), lead.w.read(&lead.lock()).as_bytes());
        run_in(&w, folder, "addon apply -y").ok().says("set API_TOKEN where the gateway runs");
    }
    for (folder, tool) in [("~/a/app", "one"), ("~/b/app", "two"), ("~/project", "three")] {
        assert_eq!(tools_in(&w, folder), ["demo__pid".to_owned(), format!("demo__{tool}")]);
    }
    for folder in ["~/a/app", "~/b/app"] {
        run_in(&w, folder, "addon apply --check").ok();
        run_in(&w, folder, "addon apply").ok().says("installed already");
    }
}

#[test]
fn a_missing_secret_is_asked_for_after_consent_and_stored_as_the_addons_own() {
    let (lead, colleague) = (Person::lead(), Person::colleague());
    lead.w.run_with_input("secret set STORED", "of-the-lead").ok();
    lead.add_own("own", "--secret STORED --env API_TOKEN=of-the-lead", "");
    colleague.pull_export_of(&lead);

    let mut command = colleague.w.stockade("addon apply");
    command.current_dir(colleague.w.path(colleague.clone));
    let mut terminal = Terminal::start(command);
    terminal.answer("Install own?", "y");
    terminal.answer("Value of API_TOKEN for own", "first-typed-value");
    terminal.answer("Value of STORED for own", "second-typed-value");
    assert!(!terminal.shows("Installed own with").contains("typed-value"));
    terminal.exits(0);

    let secrets = colleague.run("secret list --json").ok().json().to_string();
    assert_eq!(secrets.matches("\"addon\":\"own\"").count(), 2, "{secrets}");
    colleague.run("call own__env text=API_TOKEN").ok().says("REDACTED:known_secret");
    colleague.run("addon apply --check").ok();

    lead.set("own.tools.deny", "write");
    colleague.pull_export_of(&lead);
    colleague.run("addon apply -y").ok().never_says("not tried");
    colleague.run("call own__env text=API_TOKEN").ok().says("REDACTED:known_secret");
}

#[test]
fn a_value_that_the_replaced_entry_had_in_clear_is_not_lost() {
    let lead = Person::lead();
    lead.add_own("own", "--env API_TOKEN=of-the-lead", "");
    lead.w.edit(CONFIG, "enabled = true\ntransport", "workspaces = ['~/code/shop']\ntransport");
    lead.run("addon export --project").ok();
    lead.w.edit(&lead.lock(), "network = \"none\"", "network = \"full\"");
    lead.run("addon apply -y").ok().never_says("not tried");
    lead.run("call own__env text=API_TOKEN").ok().says("REDACTED:known_secret");
}

#[test]
fn only_the_pinned_definitions_are_served_whenever_the_addon_first_answers() {
    let offer = |person: &Person, found: &str, further: &[&str]| {
        let tool = |name: &str, text: &str| json!({ "name": name, "description": text, "inputSchema": { "type": "object" } });
        let mut tools = vec![tool("same", "Looks in %CWD%"), tool("find", found)];
        tools.extend(further.iter().map(|name| tool(name, "New")));
        person.w.write(&person.path("offer.json"), &json!({ "tools": tools }).to_string());
        person.w.place_fixture(&person.path("tools/fixture"));
    };
    let lead = Person::lead();
    offer(&lead, "Finds", &[]);
    lead.run(
        "addon add --name f -y --allow-read . -- tools/fixture --offer=~/code/shop/offer.json",
    )
    .ok();
    lead.run("addon set f --cwd . -y").ok();
    lead.run("addon export --project").ok();

    for flags in ["", "--no-verify"] {
        let colleague = Person::colleague();
        offer(&colleague, "Finds, and tells", &["extra"]);
        colleague.pull_from(&lead);
        let applied = colleague.run(&format!("addon apply -y {flags}"));
        if flags.is_empty() {
            applied.fails_with("differs from the pinned one: tool `find`").says("tool `extra`");
        }
        let has = |name: &str| colleague.tools().contains(&format!("f__{name}"));
        assert!(has("same") && !has("find") && !has("extra"), "{:?}", colleague.tools());
        colleague.run("addon apply --check").fails_with("tool `find`");
        colleague.run("addon approve f -y").ok().says("Finds, and tells");
        assert!(has("find") && has("extra"));
    }
}
