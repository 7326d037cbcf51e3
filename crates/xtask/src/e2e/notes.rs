//! Real servers start without grants, and work once the user has run what each denial's note
//! proposes.

use stockade_testkit::{User, World};

use super::kit::{Kit, Python};

const MAX_NOTES: usize = 3;

/// Repeats a call, and runs the `addon allow` that each failure proposes, until the call succeeds.
/// Returns the arguments of those commands.
fn follow_until_it_works(w: &World, call: &str) -> Vec<String> {
    let mut followed = Vec::new();
    loop {
        let output = w.run(&format!("call {call}"));
        if output.status == Some(0) {
            return followed;
        }
        let printed = output.stdout.lines().chain(output.stderr.lines());
        let proposal =
            printed.filter_map(|line| line.trim().strip_prefix("stockade addon allow")).next_back();
        assert!(proposal.is_some() && followed.len() < MAX_NOTES, "after {followed:?}:\n{output}");
        let arguments = proposal.unwrap();
        followed.push(arguments.trim().to_owned());
        w.run(&format!("addon allow {arguments} -y")).ok();
    }
}

pub(super) fn check(kit: &Kit) {
    let w = kit.world(User::Current, Python::Uv);
    w.write("~/docs/a.txt", "the text");
    w.write("~/repo/a.txt", "the text");
    let setup =
        "git init && git config user.name Tester && git config user.email tester@example.org";
    w.finish(setup, w.command("sh").args(["-c", setup]).current_dir(w.path("~/repo"))).ok();
    w.run("addon add npm:@modelcontextprotocol/server-filesystem@2026.8.31 --name fs -y -- ~/docs")
        .ok();
    w.run("addon add pypi:mcp-server-git==2026.10.19 --name git -y").ok();
    w.run("call fs__list_allowed_directories").ok();
    w.run("call git__git_status repo_path=~/nowhere").exits(1).never_says("was denied");
    for addon in ["fs", "git"] {
        let denials = w.run(&format!("addon why {addon} --json")).ok().json();
        assert_eq!(denials["denials"], serde_json::json!([]));
    }

    for (call, expected) in [
        ("fs__read_text_file path=~/docs/a.txt", "fs --allow-read [ROOT]/home/docs"),
        ("fs__write_file path=~/docs/b.txt content=new", "fs --allow-write [ROOT]/home/docs"),
        ("git__git_status repo_path=~/repo", "git --allow-read [ROOT]/home/repo"),
        (
            r#"git__git_add repo_path=~/repo 'files=["a.txt"]'"#,
            "git --allow-write [ROOT]/home/repo",
        ),
    ] {
        assert_eq!(follow_until_it_works(&w, call), [expected]);
    }
    w.run("call git__git_commit repo_path=~/repo message=first").ok();
    assert_eq!(w.read("~/docs/b.txt"), "new");
}

/// `enforce_exec` works with a real Node server that starts through `#!/usr/bin/env node`, and with
/// a server that runs git.
pub(super) fn enforced_exec(kit: &Kit) {
    let w = kit.world(User::Current, Python::Uv);
    w.finish("git init", w.command("git").arg("init")).ok();
    for (addon, call) in
        [("filesystem", "list_directory path=."), ("git", "git_status repo_path=.")]
    {
        w.run(&format!("addon add {addon} -y")).ok();
        let config = w.read("~/.config/stockade/config.toml") + "enforce_exec = true\n";
        w.write("~/.config/stockade/config.toml", &config);
        w.run(&format!("addon info {addon}")).ok().says("starts directly only");
        w.run(&format!("call {addon}__{call}")).ok();
    }
    let config = w.read("~/.config/stockade/config.toml").replace(r#"exec = ["git"]"#, "exec = []");
    w.write("~/.config/stockade/config.toml", &config);
    w.run("call git__git_status repo_path=.").fails_with("which its `exec` does not list");
}
