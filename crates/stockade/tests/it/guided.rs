//! A trial start that is denied something: the offer of a grant, and what is kept for the next try.

use std::path::PathBuf;

use serde_json::json;
use stockade_store::file;
use stockade_testkit::{Output, World, terminate};

use crate::{ADDONS, CONFIG, Shorthand, for_each_user, world};

/// A server that has to read each file among its arguments before it starts.
const SERVER: &str = r#"#!/bin/sh
echo "warming up" >&2
for file; do cat "$file" > /dev/null || exit 3; done
exec MOCK --bare
"#;

/// A stand-in for npm, whose `demo` is that server. Each download gets a stamp of its own.
const NPM: &str = r##"#!/bin/sh
for last; do :; done
case "$last" in
  --*) exit 0 ;;
  version) echo 3.0.0; exit 0 ;;
esac
mkdir -p node_modules/demo
cat > node_modules/demo/cli <<'END'
SERVER
END
chmod +x node_modules/demo/cli
date +%s%N > stamp
cat > package-lock.json <<END
{"packages": {"": {},
  "node_modules/demo": {"version": "${last#demo@}", "integrity": "sha512-a", "bin": {"demo": "cli"}}}}
END
"##;

const ADD: &str = "addon add npm:demo@1.0.0 --allow-read MOCK";
const GRANT: &str = "Grant that to demo?";

fn prepared(mut w: World) -> World {
    w.place_mock("~/node/v22.0.0/bin/node");
    w.write_script("~/node/v22.0.0/bin/npm", &NPM.replace("SERVER", SERVER));
    w.set_env("PATH", "[ROOT]/bin:~/node/v22.0.0/bin:/usr/bin:/bin");
    w.write_script("~/bin/server", SERVER);
    w.write("~/one/a.conf", "");
    w.write("~/two/b.conf", "");
    w
}

fn installs(w: &World, name: &str) -> Vec<PathBuf> {
    file::entries(&w.path(&format!("{ADDONS}/code/{name}")))
}

/// The stamp of the only download that `demo` has.
#[track_caller]
fn stamp(w: &World) -> String {
    let [folder] = &installs(w, "demo")[..] else { panic!("{:?}", installs(w, "demo")) };
    std::fs::read_to_string(folder.join("package/stamp")).unwrap()
}

/// Runs, in a shell, the commands that a message ends with.
#[track_caller]
fn follow(w: &World, failed: &Output, more: &str) -> Output {
    let (_, commands) = failed.stderr.rsplit_once("run:\n").unwrap_or_else(|| panic!("{failed}"));
    let commands = commands.lines().take_while(|line| line.starts_with("  stockade "));
    let commands: Vec<_> = commands.map(|line| w.expand(line)).collect();
    let script = commands.join(&format!("{more} &&"));
    w.finish(&script, w.command("sh").args(["-c", &script]))
}

#[test]
fn each_denial_is_offered_and_tried_again_without_a_new_download() {
    for_each_user(|w| {
        let w = prepared(w);
        let mut terminal = w.in_terminal(&format!("{ADD} -- ~/one/a.conf ~/two/b.conf"));
        terminal.answer("Install demo?", "y");
        let shown = terminal.shows(GRANT);
        assert!(shown.contains(&w.expand("was denied reading ~/one/a.conf")), "{shown}");
        assert!(shown.contains("a.conf: Permission denied"), "{shown}");
        let downloaded = stamp(&w);
        terminal.press("y\n");
        assert!(terminal.answer(GRANT, "y").contains("two/b.conf"));
        terminal.shows("Installed demo 1.0.0 with 1 tool.");
        terminal.exits(0);

        assert_eq!(stamp(&w), downloaded);
        assert!(!w.path(&format!("{ADDONS}/trials")).exists());
        w.run("call demo__pid").ok();
        w.run("addon verify").ok();
        w.run("log --event grant").ok().says("home/two");
    });
}

#[test]
fn a_yes_that_was_typed_before_the_offer_does_not_answer_it() {
    let w = prepared(world());
    let mut terminal = w.in_terminal(&format!("{ADD} -- ~/one/a.conf"));
    terminal.answer("Install demo?", "y\ny\ny");
    terminal.answer(GRANT, "n");
    terminal.exits(1);
    assert!(!w.path(CONFIG).exists());
}

#[test]
fn a_failure_names_its_likely_remedy_once() {
    let w = prepared(world());
    let denied = w.run(&format!("{ADD} -y -- ~/one/a.conf")).fails_with("was denied reading");
    assert_eq!(denied.stderr.matches("--allow-read [ROOT]/home/one").count(), 1, "{denied}");

    let with_script = NPM.replace(r#""integrity""#, r#""hasInstallScript": true, "integrity""#);
    let add = "addon add npm:demo@2.0.0 -y --name";
    for (name, output, is_named) in
        [("a", "no node_modules/demo/x.node", true), ("b", "no key", false)]
    {
        let server = format!("#!/bin/sh\necho {output} >&2; exit 1");
        w.write_script("~/node/v22.0.0/bin/npm", &with_script.replace("SERVER", &server));
        let failed = w.run(&format!("{add} {name}")).exits(1);
        assert_eq!(failed.stderr.contains("Its output names demo, whose"), is_named, "{failed}");
    }
}

#[test]
fn a_secret_after_a_flag_is_hidden_and_said_to_be_stored_in_clear() {
    let w = prepared(world());
    let add = "addon add --name demo -y --no-verify -- ~/bin/server";
    let added = w.run(&format!("{add} --password hunter2hunter2 --api-key=abc --level high")).ok();
    added.says("--level high").says("stored in clear").never_says("hunter2").never_says("=abc");
    w.run("addon info demo").ok().never_says("hunter2");
    assert!(w.read(CONFIG).contains("hunter2hunter2"));
    w.run(&format!("{add} --token 'run|this'")).ok().says("run|this");
}

#[test]
fn an_addon_that_always_wants_more_is_started_ten_times() {
    let w = prepared(world());
    let files: Vec<_> = (0..12).map(|number| format!("~/folder{number}/a.conf")).collect();
    for file in &files {
        w.write(file, "");
    }
    let add =
        format!("addon add --name demo --allow-read MOCK -- ~/bin/server {}", files.join(" "));
    let failed = w.run_replying(&add, &"y\n".repeat(20)).fails_with("folder9/a.conf");
    assert_eq!(failed.stderr.matches(GRANT).count(), 9);
    follow(&w, &failed, "").fails_with("needs your consent").says("~/folder9");
}

#[test]
fn an_update_keeps_a_grant_that_was_agreed_to_in_the_trial() {
    let w = prepared(world());
    let release = |version: &str| {
        let wiring = "[mcp]\ncommand = '~/bin/server'\nargs = ['~/one/a.conf']";
        w.manifest(
            "demo",
            &format!("version = '{version}'\n{wiring}\n[capabilities]\nread = ['MOCK']"),
        );
    };
    release("1.0.0");
    w.run_replying("addon add ~/src/demo", "y\ny").ok();
    release("2.0.0");
    w.run("addon update demo -y").ok().says("2.0.0");
    w.run("call demo__pid").ok();
}

#[test]
fn without_a_person_nothing_is_granted_and_the_next_command_uses_the_download() {
    let w = prepared(world());
    let add = format!("{ADD} -y -- ~/one/a.conf ~/two/b.conf");
    // A `y` that is waiting on the terminal is not read, and one in a pipe is nobody's.
    w.run_answering(&add, "y\ny").fails_with("is kept").never_says(GRANT);
    let downloaded = stamp(&w);
    let first = w.run_with_input(&add, "y\ny\n").fails_with("is kept");
    assert!(!w.path(CONFIG).exists());

    let second = follow(&w, &first, "").fails_with("two/b.conf");
    follow(&w, &second, "").ok().says("Checking the download").never_says("with npm");
    assert_eq!(stamp(&w), downloaded);
    w.run("addon verify").ok();
    w.run("call demo__pid").ok();
}

#[test]
fn declining_or_interrupting_grants_nothing_and_keeps_the_download() {
    let w = prepared(world());
    let add = format!("{ADD} -- ~/one/a.conf ~/two/b.conf");
    let mut terminal = w.in_terminal(&add);
    terminal.answer("Install demo?", "y");
    terminal.shows(GRANT);
    terminate(terminal.pid());
    terminal.exits(1);
    let downloaded = stamp(&w);

    w.run_replying(&add, "y\ny\n").fails_with("did not start").says("--allow-read [ROOT]/home/two");
    assert!(!w.path(CONFIG).exists());
    // What was agreed to holds for the same entry, and for no other.
    w.run(&add).says("keeps").says("after its last try: --allow-read [ROOT]/home/one");
    w.run(&format!("{ADD} -y -- ~/one/a.conf")).fails_with("one/a.conf").never_says("last try:");
    assert_eq!(stamp(&w), downloaded);
}

#[test]
fn a_guarded_path_or_what_a_policy_refuses_is_never_offered() {
    let w = prepared(world());
    w.write("~/.ssh/key", "");
    w.run_replying(&format!("{ADD} -- ~/.ssh/key"), "y\ny")
        .fails_with("which is guarded")
        .never_says(GRANT)
        .never_says("--allow-read [ROOT]/home/.ssh");

    let site = stockade_testkit::Site::plain("127.0.0.1:0");
    let connect = format!("exec 3<>/dev/tcp/127.0.0.1/{} || exit 3", site.port());
    w.write_script("~/bin/online", &format!("#!/bin/bash\n{connect}\nexec MOCK --bare"));
    let add = "addon add --name demo --allow-read MOCK -- ~/bin/online";
    w.write(CONFIG, "[addons]\nallowed_hosts = ['api.example.org']");
    w.run_replying(add, "y\ny").fails_with("That is not offered").never_says(GRANT);
    w.write(CONFIG, "");
    w.run_replying(add, "y\ny").ok().says(GRANT);
}

#[test]
fn a_download_is_reused_only_if_it_is_the_same_intact_recent_and_allowed() {
    let w = prepared(world());
    let fail = |source: &str| {
        w.run(&format!("addon add {source} -y -- ~/one/a.conf")).fails_with("is kept");
        stamp(&w)
    };
    let mut last = fail("npm:demo@1.0.0");
    assert_eq!(fail("npm:demo@1.0.0 --env A=1"), last);
    let mut is_new = |stamp: String| std::mem::replace(&mut last, stamp.clone()) != stamp;
    assert!(is_new(fail("npm:demo@1.0.0 --allow-scripts")));
    assert!(is_new(fail("npm:demo@2.0.0")));

    std::fs::write(installs(&w, "demo")[0].join("package/added.js"), "").unwrap();
    assert!(is_new(fail("npm:demo@2.0.0")));
    let record = format!("{ADDONS}/trials/demo.json");
    let mut trial = w.read_json(&record);
    trial["download"]["downloaded_at"]["secs_since_epoch"] = json!(1_000_000_000);
    w.write(&record, &trial.to_string());
    assert!(is_new(fail("npm:demo@2.0.0")));
    w.write(&record, "{ oops");
    assert!(is_new(fail("npm:demo@2.0.0")));
    assert!(!is_new(fail("npm:demo@2.0.0")));

    w.run("addon revoke npm:demo@2.0.0").ok();
    w.run("addon add npm:demo@2.0.0 -y --no-verify").fails_with("revoked");
    w.run("addon remove demo -y").ok();
    assert!(installs(&w, "demo").is_empty());
    w.run("addon logs demo").fails_with("no addon is named");
}

#[test]
fn only_the_newest_five_failures_are_kept_and_other_installs_leave_them() {
    let w = prepared(world());
    for number in 0..6 {
        w.run(&format!("{ADD} --name d{number} -y -- ~/one/a.conf")).exits(1);
    }
    w.add_mock("other", "");
    let kept: Vec<_> = (0..6).map(|number| installs(&w, &format!("d{number}")).len()).collect();
    assert_eq!(kept, [0, 1, 1, 1, 1, 1]);
}

#[test]
fn logs_why_and_allow_act_on_a_name_whose_trial_failed() {
    let w = prepared(world());
    w.run(&format!("{ADD} -y -- ~/one/a.conf ~/two/b.conf")).exits(1);
    let downloaded = stamp(&w);
    w.run("addon logs demo").ok().says("stderr: warming up");
    w.run("addon why demo").ok().says("stockade addon allow demo --allow-read [ROOT]/home/one");
    w.run("addon enable demo").exits(1);
    w.run("addon set demo --env A=1").fails_with("its trial start failed");
    w.run("tools").never_says("demo");

    w.run("addon allow demo --allow-read ~/one").fails_with("needs your consent");
    w.run("addon allow demo --allow-read ~/one -y").fails_with("two/b.conf");
    let mut terminal = w.in_terminal("addon why demo");
    terminal.answer(GRANT, "y");
    terminal.answer("Install demo?", "y");
    terminal.exits(0);
    assert_eq!(stamp(&w), downloaded);
    w.run("call demo__pid").ok();
}

#[test]
fn the_yes_of_allow_does_not_agree_to_a_manifest_that_has_changed() {
    let w = prepared(world());
    let wiring = "[mcp]\ncommand = '~/bin/server'\nargs = ['~/one/a.conf']\n[capabilities]";
    w.manifest("demo", &format!("{wiring}\nread = ['MOCK']"));
    w.run("addon add ~/src/demo -y").exits(1);
    w.manifest("demo", &format!("{wiring}\nread = ['MOCK', '~/one', '~/two']"));
    w.run("addon allow demo --allow-read ~/one -y").fails_with("needs your consent");
    w.manifest("demo", &format!("{wiring}\nread = ['MOCK']"));
    w.run("addon allow demo --allow-read ~/one -y").ok().says("Installed demo");
}

#[test]
fn a_failed_second_add_leaves_the_installed_addon_as_it_is() {
    let w = prepared(world());
    w.run(&format!("{ADD} -y")).ok();
    let config = w.read(CONFIG);
    let failed = w.run(&format!("{ADD} -y -- ~/one/a.conf")).fails_with("nothing was changed");
    assert_eq!(w.read(CONFIG), config);
    w.run("call demo__pid").ok();
    follow(&w, &failed, "").ok().never_says("with npm");
    assert_eq!(installs(&w, "demo").len(), 1);
}

#[test]
fn a_typed_secret_is_neither_printed_nor_kept_after_a_failure() {
    let w = prepared(world());
    let add = format!("{ADD} -y --env API_TOKEN=hunter2hunter2 -- ~/one/a.conf");
    w.run(&add).fails_with("stockade addon allow demo --allow-read").never_says("hunter2");
    for (path, bytes) in w.snapshot() {
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"), "{path:?}");
    }
    w.run("addon allow demo --allow-read ~/one -y").ok().says("not installed yet");
    w.run(&add).ok().never_says("with npm");
}

#[test]
fn a_start_that_does_without_something_is_offered_it_too() {
    let w = prepared(world());
    w.write_script("~/bin/lenient", "#!/bin/sh\ncat ~/one/a.conf\nexec MOCK --bare");
    let add = "addon add --name demo --allow-read MOCK";
    let installed = w.run(&format!("{add} -y -- ~/bin/lenient")).ok();
    installed.says("stockade addon allow demo --allow-read [ROOT]/home/one");
    w.run_replying(&format!("{add} -- ~/bin/lenient"), "y\nn").ok().says(GRANT);
    assert!(!w.read(CONFIG).contains("home/one"));
    w.run_replying(&format!("{add} -- ~/bin/lenient"), "y\ny").ok();
    assert!(w.read(CONFIG).contains("home/one"));
}

#[test]
fn a_closed_path_among_the_arguments_is_offered_before_the_first_call_needs_it() {
    let w = prepared(world());
    let add = "addon add --name demo -- MOCK --root ~/one --db ~/two/new.db";
    w.run_replying(add, "y\ny\ny").ok().says("which its arguments name");
    w.run("call demo__read text=~/one/a.conf").ok();
    w.run("call demo__write text=~/one/new").exits(1);
    w.run("call demo__write text=~/two/new.db").ok();
    w.add_mock("demo", "--allow-read ~/one -- --root ~/one").never_says("arguments name");
    w.write("~/.ssh/key", "");
    w.run_replying("addon add --name demo -- MOCK ~/.ssh ~/", "y\ny").ok().never_says(GRANT);
}

#[test]
fn import_offers_the_grant_and_without_a_terminal_says_what_to_run() {
    for in_terminal in [true, false] {
        let w = prepared(world());
        // Nothing in the entry names the file, so the plan cannot guess it.
        let needy = "#!/bin/sh\ncat ~/one/a.conf || exit 3\nexec \"$1\" --bare";
        w.write_script("~/bin/needy", needy);
        let servers =
            json!({ "mcpServers": { "demo": { "command": "~/bin/needy", "args": ["MOCK"] } } });
        w.write("~/.cursor/mcp.json", &servers.to_string());
        if in_terminal {
            let mut terminal = w.in_terminal("import cursor");
            terminal.answer("move what works?", "y");
            assert!(terminal.answer(GRANT, "y").contains("one/a.conf"));
            terminal.shows("Updated");
        } else {
            let failed = w.run("import cursor -y").says("stays as it is");
            assert!(!w.path(CONFIG).exists());
            follow(&w, &failed, " -y").ok().says("keeps what you granted");
        }
        assert!(!w.read("~/.cursor/mcp.json").contains("needy"));
        w.run("call demo__pid").ok();
    }
}
