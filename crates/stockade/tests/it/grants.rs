//! Guarded paths, links and placeholders.

use stockade_testkit::is_under_bwrap;

use crate::{ADDONS, CONFIG, Shorthand, arg, entry, for_each_user, world};

const DENIED: &str = "Permission denied";

#[test]
fn the_whole_disk_leaves_out_hidden_entries_and_their_targets() {
    for_each_user(|w| {
        for path in ["~/.ssh/key", "~/dotfiles/aws/credentials", "~/dotfiles/readme", "~/Library/x"]
        {
            w.write(path, "text");
        }
        w.symlink("~/.aws", "dotfiles/aws");
        w.manifest("disk", "[mcp]\ncommand = 'MOCK'\n[capabilities]");
        w.run("addon add ~/src/disk -y").ok().says("the whole disk, except the guarded paths");
        w.add_mock("named", "--allow-read ~/.ssh --allow-read ~/.aws --allow-read ~/Library")
            .says("danger  guarded_path");
        let mut client = w.serve("");
        client.text("disk__read", arg(w.expand("~/dotfiles/readme")));
        client.refused("disk__write", arg(w.expand("~/dotfiles/readme")), DENIED);
        for path in
            ["~/.ssh/key", "~/.aws/credentials", "~/dotfiles/aws/credentials", "~/Library/x"]
        {
            client.refused("disk__read", arg(w.expand(path)), DENIED);
            client.text("named__read", arg(w.expand(path)));
        }
        w.write("~/.made-later", "text");
        client.refused("disk__read", arg(w.expand("~/.made-later")), DENIED);
    });
}

#[test]
fn whole_disk_write_is_danger_and_makes_no_hidden_file() {
    for_each_user(|w| {
        w.manifest("disk", "[mcp]\ncommand = 'MOCK'\n[capabilities]\nfilesystem = 'read_write'");
        w.run("addon add ~/src/disk -y").ok().says("danger  whole_disk_write");
        w.run("call disk__write text=~/project/new").ok();
        w.run("call disk__write text=~/.bashrc").fails_with(DENIED);
        w.run("call disk__read text=/etc/passwd").ok();
        // If the sandbox failed, opening a file and writing nothing would still do no harm.
        w.run("run --allow-write / -- sh -c ': >> /etc/passwd'").exits(2).says(DENIED);
    });
}

#[test]
fn a_planted_link_redirects_no_grant() {
    for_each_user(|w| {
        w.write("~/project/docs/a.txt", "public");
        w.write("~/private/a.txt", "private");
        w.add_mock("planter", "--allow-write ~/project");
        w.add_mock("reader", "--allow-read ~/project/docs");
        w.run("call reader__read text=~/project/docs/a.txt").ok().says("public");
        w.run("run --allow-write ~/project -- sh -c 'rm -r docs && ln -s ../private docs'").ok();
        w.run("call reader__read text=~/project/docs/a.txt").fails_with("could have planted");
        w.run("run --allow-read docs -- cat docs/a.txt").exits(125).says("could have planted");
    });
}

#[test]
fn the_users_own_link_is_resolved_once_when_granted() {
    let w = world();
    w.write("~/disk/notes/a.txt", "notes");
    w.write("~/.secret/a.txt", "secret");
    w.symlink("~/links/notes", "~/disk/notes");
    w.symlink("~/links/innocent", "~/.secret");
    w.add_mock("notes", "--allow-read ~/links/notes -- ~/links/notes");
    assert!(w.read(CONFIG).contains(&w.expand("~/disk/notes")));
    w.run("call notes__read text=~/links/notes/a.txt").ok().says("notes");
    w.run("addon add --name x -y --allow-read ~/links/innocent -- MOCK").fails_with("guarded path");
    w.run("addon add --name x -y --allow-read ~/absent -- MOCK").fails_with("create it first");
}

#[test]
fn placeholders_follow_the_workspace_and_literals_do_not() {
    let w = world();
    w.mkdir("~/other");
    w.manifest(
        "ws",
        r#"[mcp]
        command = 'MOCK'
        args = ['{workspace}', '{"json":{data}}']
        env = { STATE = '{data}/state' }
        [capabilities]
        filesystem = 'read_write'
        write = ['{workspace}']"#,
    );
    w.run("addon add ~/src/ws -y --env 'LITERAL={data}{{x}'").ok().says("stays as text");
    assert!(w.read(CONFIG).contains("{{data}{{{{x}"));
    let mut client = w.serve("--workspace ~/other");
    let data = format!("{ADDONS}/data/ws");
    assert_eq!(
        client.text("ws__args", arg("")),
        w.expand(&format!("MOCK|~/other|{{\"json\":{data}}}"))
    );
    assert_eq!(client.text("ws__env", arg("STATE")), w.expand(&format!("{data}/state")));
    assert_eq!(client.text("ws__env", arg("LITERAL")), "{data}{{x}");
    assert_eq!(client.text("ws__cwd", arg("")), w.expand("~/other"));
    client.text("ws__write", arg("here"));
    client.refused("ws__write", arg(w.expand("~/project/there")), DENIED);
}

#[test]
fn a_workspace_that_is_too_wide_withholds_only_those_who_use_it() {
    let w = world();
    w.add_mock("uses", "--allow-read {workspace}");
    w.add_mock("other", "");
    for folder in ["/", "[ROOT]", "~", "~/.config"] {
        let mut client = w.serve(&format!("--workspace {folder}"));
        client.refused("uses__pid", arg(""), "--workspace DIR");
        assert!(client.tool_names().iter().all(|name| name.starts_with("other__")));
        assert_eq!(client.text("other__cwd", arg("")), w.expand(&format!("{ADDONS}/data/other")));
    }
    w.run("call uses__pid").ok();
    let mut from_home = w.stockade("addon add --name late -y --allow-write {workspace} -- MOCK");
    w.finish("add from home", from_home.current_dir(w.path("~"))).ok();
}

#[test]
fn an_entry_can_be_limited_to_some_workspaces() {
    let w = world();
    w.mkdir("~/project/sub");
    w.mkdir("~/project-two");
    w.configure(&entry("local", "workspaces = ['~/project']"));
    w.run("call local__pid --workspace ~/project/sub").ok();
    w.run("call local__pid --workspace ~/project-two").fails_with("only in its own `workspaces`");
}

#[test]
fn writes_that_may_later_run_are_warned_of() {
    let mut w = world();
    w.set_env("PATH", "~/tools/bin:/usr/bin:/bin");
    for (made, granted, kind) in [
        ("~/repo/.git", "~/repo", "repository"),
        ("~/app/.cursor", "~/app", "client's config"),
        ("~/tools/bin", "~/tools", "PATH folder"),
    ] {
        w.mkdir(made);
        w.add_mock("writer", &format!("--allow-write {granted}"))
            .says("writes_run_later")
            .says(kind);
    }
    w.add_mock("writer", "--allow-write ~/project --allow-read ~/repo")
        .never_says("writes_run_later");
}

#[test]
fn a_server_told_of_a_folder_above_its_grant_sees_only_the_way_there() {
    for_each_user(|w| {
        w.write("~/project/a.txt", "");
        w.write("~/diary/entry", "");
        w.add_mock("told", "--allow-write ~/project -- /");
        w.add_mock("untold", "--allow-write ~/project");
        let mut client = w.serve("");
        // `bwrap` also shows the folders that lead to the addon's home.
        let way = if is_under_bwrap() { ".local project" } else { "project" };
        assert_eq!(client.text("told__list", arg(w.expand("~"))), way);
        assert_eq!(client.text("told__list", arg(w.expand("~/project"))), "a.txt");
        client.refused("told__list", arg(w.expand("~/diary")), DENIED);
        if is_under_bwrap() {
            assert!(!client.text("untold__list", arg(w.expand("~"))).contains("diary"));
        } else {
            client.refused("untold__list", arg(w.expand("~")), DENIED);
        }
        w.run("run --allow-read ~ -- ls ~").ok().says("diary");
        w.run("run --allow-read ~ -- ls ~/.config").exits(2).says(DENIED);
    });
}
