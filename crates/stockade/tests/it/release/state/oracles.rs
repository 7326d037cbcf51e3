//! A release's installed oracle and marketplace, and its console's budget and approver.

use super::for_each_release;
use crate::release::console;

/// The recorded oracle is a program for x86-64.
#[cfg(target_arch = "x86_64")]
#[test]
fn an_installed_oracle_verifies_and_runs_and_tampering_is_noticed() {
    for_each_release(|_, home| {
        let run = "oracle run test.answers ~/locked/letter.txt";
        assert_eq!(home.json(run)["result"], 1);
        assert_eq!(home.json("oracle verify")["oracles"][0]["ok"], true);
        home.w.run("marketplace refresh acme").ok();

        let code = home.w.path("~/.local/share/stockade/oracles/code");
        let is_installed_binary = |path: &std::path::Path| {
            path.starts_with(&code) && path.file_name().is_some_and(|name| name == "plugin")
        };
        let mut files = home.w.snapshot().into_iter();
        let (path, mut binary) = files.find(|(path, _)| is_installed_binary(path)).unwrap();
        binary.push(0);
        std::fs::remove_file(&path).unwrap();
        std::fs::write(&path, binary).unwrap();
        home.w.run(run).exits(1);
        home.w.run("oracle verify").exits(1);
    });
}

#[test]
fn an_enrolled_approver_decides_and_spent_answers_stay_spent() {
    for_each_release(|_, home| {
        let _console = console::start(&home.w, "");
        let mut approver = console::start_approver(&home.w);
        let mut agent = home.w.serve("");

        // The file may give two answers, and the release has had one of them.
        let plan = console::plan("two-more-questions", &["text.valid-utf8", "text.has-bom"]);
        let outcome = console::ask(&mut agent, &mut approver, plan, "y");
        assert_eq!(outcome["code"], "E_BUDGET_SPENT", "{outcome}");
        let plan = console::plan("one-more-question", &["text.valid-utf8"]);
        let outcome = console::ask(&mut agent, &mut approver, plan, "y");
        assert_eq!(outcome["answers"][0]["result"], 1, "{outcome}");

        assert_eq!(home.json("log --event decision --lines 1")["approver"], "alex");
    });
}
