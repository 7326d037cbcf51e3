//! In its workspaces, an entry with an `alias` is what that name means.

use serde_json::json;
use stockade_testkit::{Listening, World, request};

use super::{aliased, git, named, run_in};
use crate::organisations::impose;
use crate::plugins::write_plugin;
use crate::{ADDONS, CONFIG, Shorthand, arg, world};

/// The user's own `memory`, and another in `~/project`.
fn two_memories(keys: &str) -> World {
    let w = world();
    w.configure(&(named("memory", "") + &aliased("memory-shop", "~/project", keys)));
    w
}

#[track_caller]
fn assert_served(w: &World, folder: &str, entry: &str) {
    for call in ["call memory__env text=WHO", "call env text=WHO --only memory"] {
        run_in(w, folder, call).ok().says(&format!("is-{entry}."));
    }
}

#[test]
fn the_deepest_workspace_decides_what_a_name_means() {
    let w = world();
    git(&w, "~/project", "init -q");
    git(&w, "~/project", "commit -q --allow-empty -m first");
    git(&w, "~/project", "worktree add -q --detach ~/second");
    w.mkdir("~/project/inner");
    w.configure(
        &[
            aliased("memory-inner", "~/project/inner", ""),
            named("memory", ""),
            aliased("memory-shop", "~/project", ""),
        ]
        .concat(),
    );
    for (folder, entry) in [
        ("~/project", "memory-shop"),
        ("~/project/src", "memory-shop"),
        ("~/second", "memory-shop"),
        ("~/project/inner/src", "memory-inner"),
        ("~/second/inner", "memory-inner"),
        ("~/project-two", "memory"),
    ] {
        assert_served(&w, folder, entry);
    }
    let tools = w.serve("").tool_names();
    assert!(tools.iter().all(|tool| tool.starts_with("memory__")), "{tools:?}");
    assert_eq!(tools.iter().filter(|tool| *tool == "memory__env").count(), 1);
    w.run("call env text=WHO --only memory-shop").ok().says("is-memory-shop.");
    w.run("call memory__env text=HOME").ok().says("addons/data/memory-shop");
}

#[test]
fn prompts_resources_and_http_use_the_alias() {
    let w = world();
    w.add_fixture("other", "");
    w.add_fixture("memory-shop", "");
    let scope = "name = 'memory-shop'\nalias = 'memory'\nworkspaces = ['~/project']";
    w.edit(CONFIG, "name = \"memory-shop\"", scope);
    w.run("addon verify").ok();

    let mut client = w.serve("");
    let prompt = client.request("prompts/get", json!({ "name": "memory__test_simple_prompt" }));
    assert!(prompt["result"].is_object(), "{prompt}");
    let listed = client.request("resources/list", json!({}));
    assert!(!listed.to_string().contains("memory-shop"), "{listed}");
    let mut uris = listed["result"]["resources"].as_array().unwrap().iter().map(|one| &one["uri"]);
    let uri = uris.find(|uri| uri.to_string().contains("memory")).unwrap();
    let read = client.request("resources/read", json!({ "uri": uri }));
    assert_eq!(read["result"]["contents"][0]["uri"], *uri);

    let server = Listening::start(&w, "--no-auth");
    let mut connection = server.connect(&server.session("", json!({})));
    connection.post(&request(1, "tools/list", json!({})));
    let tools = connection.message().to_string();
    assert!(tools.contains("memory__echo") && !tools.contains("memory-shop"), "{tools}");
}

#[test]
fn a_restriction_on_either_name_holds() {
    for name in ["memory", "memory-shop"] {
        let w = two_memories(&format!("tools.deny = ['{name}__cwd']"));
        w.run("call memory__cwd").fails_with("`tools.deny`");

        w.write("~/project/.stockade.toml", &format!("tools.deny = ['{name}__pid']"));
        w.run("call pid --only memory").fails_with("hidden by the project's");
        w.write("~/project/.stockade.toml", &format!("addons.deny = ['{name}']"));
        w.run("call memory__echo").fails_with("hidden by the project's");
        w.write("~/project/.stockade.toml", &format!("tools.ask = ['{name}__args']"));
        assert_eq!(w.run("tools --json").json()["asking"], json!(["memory__args"]));

        let hook = format!("[hooks.pre_tool_call]\ncommand = './run'\nmatcher = '{name}__list'");
        write_plugin(&w, "guard", &hook, "grep -o '\"server\":\"[a-z-]*\"' >&2; exit 1");
        w.run("plugin add ~/src/guard -y").ok();
        w.run("call memory__list").fails_with("blocked by plugin").says(r#""server":"memory""#);

        w.run(&format!("config set tools.deny {name}__read")).ok();
        w.run("call memory__read").fails_with("your own policy");
        impose(&w, &format!("[tools]\ndeny = ['{name}__write']\nask = ['{name}__big']"));
        w.run("call write --only memory").fails_with("the policy of acme");
        assert_eq!(w.run("tools --json").json()["asking"], json!(["memory__args", "memory__big"]));

        w.run("call memory__echo text=a").ok();
        w.run(&format!("addon revoke {name}")).ok();
        w.run("call memory__echo text=a").fails_with("revoked");
    }
}

#[test]
fn a_disabled_or_mistaken_entry_does_not_hand_its_alias_to_another() {
    two_memories("enabled = false").run("call memory__pid").fails_with("`memory-shop` is disabled");
    let w = two_memories("mistake = 1");
    w.run("call memory__pid").fails_with("`memory-shop` has a mistake");
    assert_served(&w, "~/elsewhere", "memory");

    w.configure(&named("loose", "alias = 'memory'"));
    w.run("tools").says("an alias holds only in the entry's `workspaces`");
}

#[test]
fn a_running_gateway_follows_an_alias_that_comes_and_goes() {
    let w = world();
    w.configure(&named("memory", ""));
    let mut clients = [(w.serve(""), "memory__env"), (w.serve("--only memory"), "env")];
    let with_alias = aliased("memory-shop", "~/project", "tools.deny = ['pid']");
    for (client, _) in &mut clients {
        client.tool_names();
    }
    let with_alias = format!("true\n{with_alias}");
    for (from, to, entry) in
        [("true\n", with_alias.as_str(), "memory-shop"), ("project']", "elsewhere']", "memory")]
    {
        w.edit(CONFIG, from, to);
        for (client, tool) in &mut clients {
            client.await_list_change();
            assert_eq!(client.text(tool, arg("WHO")), format!("is-{entry}."));
            client.notifications.clear();
            client.tool_names();
        }
    }
}

#[test]
fn commands_in_the_project_mean_its_entry() {
    let w = two_memories("");
    let note = "In this project, memory is the addon memory-shop.";
    w.run("addon info memory").ok().says(note).says("as memory, only in ~/project");
    w.run("addon list").ok().says("~/project (as memory)");
    w.run("addon allow memory --allow-env COLOUR -y").ok().says(note);
    w.run("config set gateway.servers.memory.tools.deny pid").ok();
    w.run_with_input("secret set KEY --addon memory --file", "walnut-7731").ok();
    w.run("secret list").ok().says("KEY (--addon memory-shop)");
    w.run("addon info memory-shop").ok().says("COLOUR").never_says(note);
    w.run("call memory__pid").fails_with("`tools.deny`");
    run_in(&w, "~/elsewhere", "addon info memory").ok().never_says("COLOUR");
    run_in(&w, "~/elsewhere", "call memory__pid").ok();

    w.add_mock("memory", "--env WHO=again").says("replaces").says("the installed memory-shop");
    w.run("call memory__env text=WHO").ok().says("again");
    assert_served(&w, "~/elsewhere", "memory");

    w.run("addon remove memory --purge -y").ok().says("Removed memory-shop.");
    assert!(w.path(&format!("{ADDONS}/data/memory")).exists());
    assert_served(&w, "~/project", "memory");
}

#[test]
fn adding_a_name_elsewhere_does_not_replace_a_locked_projects_addon() {
    let w = world();
    w.configure(&named("memory", "workspaces = ['~/project']"));
    w.write("~/project/stockade.lock", "[[addons]]\nname = 'memory'");
    let add = "addon add --name memory -y -- MOCK";
    run_in(&w, "~/elsewhere", add).fails_with("the project in ~/project").says("--name OTHER");
    assert_served(&w, "~/project", "memory");
    w.mkdir("~/shop/.git");
    run_in(&w, "~/shop", &format!("{add} --tool=own")).ok().says("as memory, only in this project");
    run_in(&w, "~/shop", "tools").ok().says("memory__own");
    run_in(&w, "~/shop", "addon export --project").ok().says("added    memory\n");
    assert_served(&w, "~/project", "memory");
    w.run(add).ok().says("only in ~/project");
}

#[test]
fn what_a_removed_addon_leaves_goes_back_to_its_own_project_alone() {
    let w = world();
    w.add_mock("memory", "");
    w.run("addon export --project").ok();
    w.write("~/other/stockade.lock", &w.read("~/project/stockade.lock"));
    let keep_a_note = |folder: &str| {
        let home = run_in(&w, folder, "call memory__env text=HOME").ok().stdout;
        w.write(&format!("{}/note", home.trim()), folder);
        run_in(&w, folder, "addon remove memory -y").ok();
    };
    keep_a_note("~/elsewhere");
    for _ in 0..2 {
        for (folder, entry) in [("~/project", "memory-project"), ("~/other", "memory-other")] {
            run_in(&w, folder, "addon apply -y").ok();
            keep_a_note(folder);
            assert_eq!(w.read(&format!("{ADDONS}/data/{entry}/note")), w.expand(folder));
        }
    }
    assert_eq!(w.read(&format!("{ADDONS}/data/memory/note")), w.expand("~/elsewhere"));
    assert_eq!(w.path(&format!("{ADDONS}/data")).read_dir().unwrap().count(), 3);
}

#[test]
fn a_clients_entry_is_checked_against_the_addon_that_it_means() {
    let mut w = world();
    w.set_env("COLOUR", "green");
    w.configure(&(aliased("memory-shop", "~/project", "") + "env = ['COLOUR']"));
    let entry = "[mcp_servers.memory]\ncommand = 'stockade'\nargs = ['serve', '--only', 'memory']";
    w.write("~/project/.codex/config.toml", entry);
    w.run("doctor").says("COLOUR to `memory`").never_says("not installed");
    w.configure(&(aliased("memory-shop", "~/elsewhere", "") + "env = ['COLOUR']"));
    w.run("doctor").says("not installed: memory").never_says("COLOUR");
}
