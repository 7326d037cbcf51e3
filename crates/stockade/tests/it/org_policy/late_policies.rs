//! A policy that comes while a question is open, and `forbid_yes` for keys.

use crate::organisations::impose;
use crate::{CONFIG, Shorthand, world};

#[test]
fn a_policy_that_comes_during_the_question_binds_the_answer() {
    for (command, question) in [
        ("addon allow m --allow-write ~/notes", "Grant that to m?"),
        ("addon set writer --env A=1", "Change writer?"),
        ("addon add --name new --allow-write ~/notes -- MOCK", "Install new?"),
    ] {
        let w = world();
        w.mkdir("~/notes");
        w.add_mock("m", "");
        w.add_mock("writer", "--allow-write ~/notes");
        let config = w.read(CONFIG);
        let mut terminal = w.in_terminal(command);
        terminal.shows(question);
        impose(&w, "[addons]\nallowed_write = []");
        terminal.press("y\n");
        terminal.shows("addons.allowed_write");
        terminal.exits(1);
        assert_eq!(w.read(CONFIG), config);
    }
}

#[test]
fn forbid_yes_holds_for_a_key_that_could_replace_the_policy() {
    let mut w = world();
    impose(&w, "[addons]\nforbid_yes = true");
    let trust = format!("policy org trust {}", w.run("policy org key --org other").ok().stdout);
    w.run(&format!("{trust} -y")).fails_with("-y is forbidden");

    w.run_answering("policy org uninstall", "y").ok();
    w.set_env("LEANCTX_ORG_POLICY", "~/project/floor.signed.json");
    w.run(&format!("{trust} -y")).fails_with("-y is forbidden");
    w.run_answering(&trust, "y").ok();
}

#[test]
fn forbid_yes_holds_for_replacing_an_approvers_key() {
    let w = world();
    w.mkdir("~/locked");
    w.run("console source add data ~/locked").ok();
    let mut terminal = w.in_terminal("console enroll me");
    terminal.answer("New passphrase:", "a long passphrase");
    terminal.answer("The same again:", "a long passphrase");
    terminal.exits(0);
    w.run("console enroll me -y").exits(1).never_says("forbidden");
    impose(&w, "[addons]\nforbid_yes = true");
    w.run("console enroll me -y").fails_with("-y is forbidden");
}
