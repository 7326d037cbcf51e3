//! The console's dialogue, and what an agent can and cannot learn.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use super::fixtures::encrypted;
use super::{PLAIN, Scene, WITH_INPUT, results};
use crate::plugins::write_plugin;
use crate::{Shorthand, arg, world};

#[test]
fn a_plan_reads_well_at_both_ends() {
    let Scene { mut console, w, .. } = Scene::new("", PLAIN);
    let line = "ask s/./a.txt text.contains pdf.parses test.rogue --input text.contains.needle=${name} --intent 'why\x1b[2J'";
    let asked = std::thread::scope(|scope| {
        let asking = scope.spawn(|| w.run(line).ok());
        console.answer("Approve?", "y\nZoë");
        asking.join().unwrap()
    });
    console.shows("dev/test.rogue (unofficial)  0\n");
    console.press(":quit\n");
    console.exits(0);
    let transcript = format!(
        "{}\n{}",
        console.screen().split(":quit ends it.\n").nth(1).unwrap(),
        asked.to_string().replace('\x1b', "␛")
    );
    // Ids, accounts and paths vary.
    let lines = transcript.lines().filter(|line| !line.starts_with("  who"));
    let steady = |word: &str| {
        ["pl_", "f_"]
            .iter()
            .find(|start| word.starts_with(**start))
            .map_or(word.to_owned(), |start| format!("{start}…"))
    };
    let lines: Vec<_> =
        lines.map(|line| line.split(' ').map(steady).collect::<Vec<_>>().join(" ")).collect();
    insta::assert_snapshot!(lines.join("\n"));
    assert!(console.screen().contains("shares the agent's account"));
    w.run("ask s/a.txt file.non-empty").fails_with("no console answers");
}

#[test]
fn a_request_is_refused_by_its_text_alone() {
    let mut scene = Scene::new("max_plugins_per_handle = 2", WITH_INPUT);
    let plain = &["file.non-empty"][..];
    let search = &["text.contains"][..];
    let none = json!({});
    for (file, oracles, inputs, code) in [
        ("../a.txt", plain, &none, "E_KEY_OUTSIDE_PREFIX"),
        ("/etc/passwd", plain, &none, "E_KEY_OUTSIDE_PREFIX"),
        ("a\n.txt", plain, &none, "E_KEY_OUTSIDE_PREFIX"),
        ("f_0", plain, &none, "E_HANDLE_EXPIRED"),
        ("a.txt", &["no.such"], &none, "E_PLUGIN_NOT_INSTALLED"),
        ("a.txt", &["../../rogue"], &none, "E_PLUGIN_NOT_INSTALLED"),
        ("a.txt", &[], &none, "E_BAD_REQUEST"),
        ("a.txt", &["file.non-empty", "official/file.non-empty"], &none, "E_BAD_REQUEST"),
        ("a.txt", &["file.non-empty", "pdf.parses", "zip.parses"], &none, "E_TOO_MANY_PLUGINS"),
        ("a.txt", search, &json!({ "text.contains.needle": "Zoë" }), "E_LITERAL_INPUT"),
        ("a.txt", search, &json!({ "text.contains.needle": "${a}Z" }), "E_LITERAL_INPUT"),
        ("a.txt", search, &none, "E_INPUT_UNBOUND"),
        ("a.txt", plain, &json!({ "text.contains.needle": "${a}" }), "E_INPUT_UNBOUND"),
    ] {
        assert_eq!(scene.plan(file, oracles, inputs.clone())["code"], code, "{file} {oracles:?}");
    }
    let mut plan = json!({ "source": "other", "key": "a.txt", "oracles": plain });
    assert_eq!(scene.call("plan", plan.clone())["code"], "E_UNKNOWN_PROFILE");
    plan["source"] = "s".into();
    plan["intent"] = "é".repeat(101).into();
    assert_eq!(scene.call("plan", plan)["code"], "E_BAD_REQUEST");

    scene.w.run("console source add s ~/locked --production").ok();
    assert_eq!(
        scene.plan("a.txt", &["test.rogue"], json!({ "test.rogue.x": "${x}" }))["code"],
        "E_PROC_NOT_HIDDEN"
    );
    for _ in 0..30 {
        assert_eq!(scene.plan("a.txt", plain, json!({}))["status"], "pending");
    }
    assert_eq!(scene.plan("a.txt", plain, json!({}))["code"], "E_BUSY");
}

#[test]
fn nothing_about_a_file_is_told_before_approval_and_no_link_leads_out() {
    let mut scene = Scene::new("max_object_bytes = '1KiB'", PLAIN);
    let w = &scene.w;
    w.write("~/outside", "text");
    w.write("~/locked/large", &"x".repeat(1025));
    w.symlink("~/locked/out", "../outside");
    w.symlink("~/locked/up", "~/");
    w.symlink("~/locked/in", "a.txt");
    w.finish("mkfifo", w.command("mkfifo").arg(w.path("~/locked/pipe"))).ok();
    let mut refusals = Vec::new();
    for key in ["missing", "large", "out", "up/outside", "pipe"] {
        let (outcome, screen) = scene.ask(key, &["file.non-empty"]);
        assert!(screen.contains("the file cannot be read"), "{screen}");
        refusals.push(outcome);
    }
    assert!(
        refusals
            .iter()
            .all(|refusal| *refusal == refusals[0] && refusal["code"] == "E_FETCH_FAILED")
    );
    assert_eq!(results(&scene.ask("in", &["file.non-empty"]).0), json!([1]));

    let [missing, present] = ["missing", "a.txt"].map(|key| {
        let planned = scene.plan(key, &["file.non-empty"], json!({}));
        assert_eq!(
            scene.call("run", json!({ "plan_id": planned["plan_id"], "wait_secs": 0 })),
            planned
        );
        scene.console.answer("Approve?", "n it is private");
        scene.outcome(&planned)
    });
    assert!(
        missing == present
            && present["code"] == "approval_denied"
            && !present.to_string().contains("private")
    );
}

#[test]
fn a_typed_value_is_replayed_and_a_detail_shows_only_when_asked_for() {
    let mut scene = Scene::new("", WITH_INPUT);
    scene.w.write("~/locked/b", "tell \x1b[2J");
    let ask = |scene: &mut Scene, typed: &str| {
        let planned = scene.plan("b", &["test.rogue"], json!({ "test.rogue.x": "${v}" }));
        scene.console.answer("Approve?", typed);
        scene.outcome(&planned)
    };
    assert_eq!(ask(&mut scene, "y\nswordfish is far too long for it")["code"], "E_INPUT_INVALID");
    let answered = ask(&mut scene, "y\nswordfish");
    assert_eq!(
        answered["answers"],
        json!([{
            "oracle": "test.rogue", "version": "1.0.0", "marketplace": "dev", "official": false,
            "warning": "unofficial_marketplace", "result": 1,
        }])
    );
    scene.console.shows("was answered");
    scene.console.press("\x0f");
    scene.console.shows("Clear results are on");
    assert!(!scene.console.screen().contains("swordfish"));
    assert_eq!(results(&ask(&mut scene, "y")), json!([1]));
    scene.console.shows("shown here only; the agent got 1/0");
    scene.console.shows(r"tell \u{1b}[2J swordfish");

    scene.w.run("config set console.security_level 1").ok();
    ask(&mut scene, "y");
    scene.console.answer("was answered", ":results\n:forget");
    assert!(!scene.console.shows("Clear results stay off").contains("swordfish"));
    scene.console.shows("Wiped 1 typed value");
    scene.w.run("config set console.security_level 0").fails_with("needs your consent");
    scene.w.run("log").ok().says("result=1").never_says("swordfish").never_says("tell");
}

#[test]
fn a_failure_is_one_code_and_its_cause_is_only_audited() {
    let mut scene = Scene::new("", PLAIN);
    let [first, second] = ["exit 7 1", "abort"].map(|orders| {
        scene.w.write("~/locked/b", orders);
        scene.ask("b", &["test.rogue"]).0["answers"].clone()
    });
    assert!(
        first == second
            && first[0]["error"] == "plugin_error"
            && first[0].get("result") == Some(&Value::Null)
    );
    scene.w.run("log --addon test.rogue").ok().says("exit_code=7").says("cause=signal");
}

#[test]
fn only_the_owner_learns_why_a_bundled_oracle_gave_no_answer() {
    let mut scene = Scene::new("", PLAIN);
    let [first, second] = [
        (encrypted("secret"), "needs a password"),
        (b"plain text".to_vec(), "not in a format that the question is about"),
    ]
    .map(|(file, reason)| {
        scene.w.write_bytes("~/locked/b", &file);
        let answers = scene.ask("b", &["pdf.has-blank-page"]).0["answers"].clone();
        scene.console.shows(reason);
        scene.w.run("log").ok().says(reason);
        scene.w.run("oracle run pdf.has-blank-page ~/locked/b").fails_with(reason);
        let report = scene.w.run("oracle run pdf.has-blank-page ~/locked/b --json").json();
        assert!(
            report["reason"].as_str().unwrap().contains(reason) && report["cause"] == "exit_code"
        );
        answers
    });
    assert!(first == second && first[0]["error"] == "plugin_error", "{first}");
}

#[test]
fn a_placeholder_in_the_wrong_case_is_told_the_rule() {
    let mut scene = Scene::new("", PLAIN);
    let mut plan = |name: &str| {
        scene.plan("a.txt", &["text.contains"], json!({ "text.contains.needle": name }))
    };
    assert!(plan("${customerName}")["message"].as_str().unwrap().contains("lower-case"));
    assert_eq!(plan("${customer_name}")["status"], "pending");
}

#[test]
fn what_runs_is_what_was_shown() {
    let mut scene = Scene::new("", PLAIN);
    std::fs::remove_dir_all(scene.w.path("~/rogue")).unwrap();
    let handle = scene.ask("a.txt", &["test.rogue"]).0["handle"].clone();

    let planned = scene.plan("a.txt", &["file.non-empty"], json!({}));
    scene.console.shows("Approve?");
    scene.w.write("~/locked/a.txt", "");
    scene.console.press("y\n");
    assert_eq!(scene.outcome(&planned)["code"], "E_STALE");
    assert_eq!(results(&scene.ask(handle.as_str().unwrap(), &["file.non-empty"]).0), json!([1]));
    assert_eq!(results(&scene.call("answers", json!({ "handle": handle }))), json!([0, 1]));
    assert_eq!(scene.call("release", json!({ "handle": handle }))["status"], "released");
    assert_eq!(scene.call("answers", json!({ "handle": handle }))["code"], "E_HANDLE_EXPIRED");

    let planned = scene.plan("a.txt", &["test.rogue"], json!({}));
    scene.console.answer("Approve?", "y");
    scene.w.run("addon revoke oracle:test.rogue").ok();
    assert_eq!(scene.outcome(&planned)["code"], "E_PLUGIN_YANKED");
}

#[test]
fn an_oracle_from_a_folder_may_have_a_bundled_name_and_stays_unofficial() {
    let mut scene = Scene::new("", PLAIN);
    drop(scene.console);
    scene.w.edit("~/rogue/plugin.toml", "test.rogue", "file.over-10mib");
    scene.console = Scene::start_console(&scene.w);
    assert!(scene.console.screen().contains("`official/file.over-10mib`"));
    for (name, is_official) in [("file.over-10mib", false), ("official/file.over-10mib", true)] {
        assert_eq!(scene.ask("a.txt", &[name]).0["answers"][0]["official"], is_official);
    }
}

#[test]
fn plans_and_handles_expire() {
    let mut scene = Scene::new("handle_ttl_secs = 1", PLAIN);
    let handle = scene.ask("a.txt", &["file.non-empty"]).0["handle"].clone();
    scene.w.run("config set console.approval_timeout_secs 1").ok();
    let planned = scene.plan("a.txt", &["file.non-empty"], json!({}));
    assert_eq!(scene.outcome(&planned)["code"], "approval_timeout");
    assert_eq!(scene.call("answers", json!({ "handle": handle }))["code"], "E_HANDLE_EXPIRED");
}

#[test]
fn the_agents_socket_approves_nothing() {
    let mut scene = Scene::new("socket = '~/c.sock'", PLAIN);
    let id = scene.plan("a.txt", &["file.non-empty"], json!({}))["plan_id"].clone();
    let send = |request: &[u8]| {
        let mut socket = UnixStream::connect(scene.w.path("~/c.sock")).unwrap();
        let mut reply = String::new();
        let _ = socket.write_all(&[request, b"\n"].concat());
        let _ = socket.read_to_string(&mut reply);
        reply
    };
    for method in ["approve", "decide", "install", "config"] {
        assert_eq!(
            send(json!({ "method": method, "plan_id": id }).to_string().as_bytes()),
            "{\"Err\":\"E_BAD_REQUEST\"}\n"
        );
    }
    for junk in [&b"\xFF"[..], &[b'['; 2 << 20]] {
        assert!(send(junk).contains("E_BAD_REQUEST"));
    }
    let run = json!({ "method": "run", "plan_id": id, "wait_secs": 0, "approved": true });
    assert!(send(run.to_string().as_bytes()).contains("pending"));
    scene.w.run("console").fails_with("already listening");
}

#[test]
fn a_source_opens_to_no_grant_and_brings_the_tools() {
    let w = world();
    w.write("~/project/locked/a.txt", "secret");
    w.write("~/project/open.txt", "");
    w.add_mock("m", "--allow-read ~/project");
    let mut client = w.serve("");
    client.text("m__read", arg("locked/a.txt"));
    assert!(!client.tool_names().contains(&"locked_plan".to_owned()));
    w.run("console source add s locked").ok();
    client.refused("m__read", arg("locked/a.txt"), "Permission denied");
    client.text("m__read", arg("open.txt"));
    assert_eq!(client.tool_names().iter().filter(|name| name.starts_with("locked_")).count(), 7);
    client.refused("locked_status", json!({}), "E_NO_CONSOLE");
    w.run("run --allow-read locked -- true").exits(125).says("never granted");
    w.run("console source add all ~/").fails_with("a folder of their own");
    w.run("console source add s ~/project").fails_with("already named");

    write_plugin(
        &w,
        "guard",
        "[hooks.pre_tool_call]\ncommand = './run'\nmatcher = 'locked_*'",
        "exit 1",
    );
    w.run("plugin add ~/src/guard -y").ok();
    client.refused("locked_status", json!({}), "blocked by plugin");
    w.run("console source remove s").fails_with("needs your consent");
    w.run("console source remove s -y").ok();
    client.text("m__read", arg("locked/a.txt"));
}
