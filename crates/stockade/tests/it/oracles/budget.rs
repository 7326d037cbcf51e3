//! How much can be asked, and when answers leave. Only lower bounds on time are tested.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{PLAIN, Scene, WITH_INPUT, results};

const ONE: &[&str] = &["file.non-empty"];

#[test]
fn a_files_budget_outlasts_handles_names_and_restarts() {
    let mut scene = Scene::new("max_answers_per_file = 3", PLAIN);
    assert_eq!(
        scene.ask("a.txt", &["pdf.parses", "zip.parses", "xml.well-formed"]).0["answers"][0]["error"],
        "plugin_error"
    );
    std::fs::rename(scene.w.path("~/locked/a.txt"), scene.w.path("~/locked/renamed")).unwrap();
    drop(scene.console);
    scene.console = Scene::start_console(&scene.w);
    let (outcome, screen) = scene.ask("renamed", ONE);
    assert!(
        outcome["code"] == "E_BUDGET_SPENT" && screen.contains("0 left for this file"),
        "{screen}"
    );

    scene.w.run("config set console.max_answers_per_file 9").fails_with("needs your consent");
    scene.w.run("config set console.max_answers_per_file 9 -y").ok();
    assert_eq!(results(&scene.ask("renamed", ONE).0), json!([1]));
    scene.w.write("~/.local/share/stockade/console/budget.json", "{");
    scene.plan("renamed", ONE, json!({}));
    scene.console.shows("budget.json:1");
}

#[test]
fn a_handle_counts_each_pair_of_oracle_and_placeholder() {
    let two_inputs = WITH_INPUT
        .replace("${x}", "${x}${y}")
        .replace("}]", "}, { name = 'y', kind = 'digits', max_bytes = 9 }]");
    let mut scene = Scene::new("max_plugins_per_handle = 3", &two_inputs);
    let inputs = |y: &str| json!({ "test.rogue.x": "${a}", "test.rogue.y": y });
    let planned = scene.plan("a.txt", &["test.rogue"], inputs("${b}"));
    assert!(scene.console.answer("Approve?", "y\n1\n2").contains("2 answers, of 64 left"));
    let handle = scene.outcome(&planned)["handle"].as_str().unwrap().to_owned();
    assert_eq!(scene.plan(&handle, &["test.rogue"], inputs("${b}"))["code"], "E_TOO_MANY_PLUGINS");

    // Either plan would fit within the limit, but both together do not.
    let plans = [(); 2].map(|()| scene.plan(&handle, &["test.rogue"], inputs("${a}")));
    let outcomes = plans.map(|planned| {
        scene.console.answer("Approve?", "y");
        scene.outcome(&planned)
    });
    assert_eq!([&outcomes[0]["status"], &outcomes[1]["code"]], ["answered", "E_TOO_MANY_PLUGINS"]);
}

#[test]
fn answers_leave_on_a_step_and_each_further_step_is_paid_for() {
    let mut scene = Scene::new("max_answers_per_file = 5", PLAIN);
    scene.w.write("~/locked/slow", "sleep 2100");
    let started = Instant::now();
    assert_eq!(results(&scene.ask("slow", &["test.rogue"]).0), json!([1]));
    assert!(started.elapsed() >= Duration::from_secs(4));
    // One answer and two steps are spent.
    assert_eq!(scene.w.run("console budget s/slow --json").ok().json()["left"], 2);

    // A budget of two pays for an answer and 2 s, which is too little.
    scene.w.run("config set console.max_answers_per_file 2").ok();
    scene.w.write("~/locked/slower", "sleep 2200");
    let (outcome, screen) = scene.ask("slower", &["test.rogue"]);
    assert!(screen.contains("of 2 left") && results(&outcome) == json!([null]), "{screen}");
    assert_eq!(scene.ask("slower", ONE).0["code"], "E_BUDGET_SPENT");
    // A run that was cut short is not stored as the file's answer.
    assert_eq!(scene.ask("slower", &["test.rogue"]).0["code"], "E_BUDGET_SPENT");
}

#[test]
fn a_deadline_is_waited_out_even_for_a_missing_file() {
    let mut scene =
        Scene::new("release = 'deadline'", &PLAIN.replace("timeout_s = 60", "timeout_s = 2"));
    for (key, status) in [("a.txt", "answered"), ("missing", "refused")] {
        let started = Instant::now();
        assert_eq!(scene.ask(key, &["test.rogue"]).0["status"], status);
        assert!(started.elapsed() >= Duration::from_secs(2));
    }
    assert!(scene.ask("a.txt", &["test.rogue"]).1.contains("of 63 left"));
}

#[test]
fn the_owner_sees_a_files_budget_and_resets_it_with_consent() {
    let mut scene = Scene::new("max_answers_per_file = 2", PLAIN);
    scene.w.run("console budget").ok().says("No file has been asked about");
    scene.w.write("~/locked/other", "other");
    scene.ask("other", ONE);
    scene.ask("a.txt", &["file.non-empty", "text.valid-utf8"]);
    let (outcome, screen) = scene.ask("a.txt", &["text.has-bom"]);
    assert!(outcome["code"] == "E_BUDGET_SPENT" && screen.contains("--reset"), "{screen}");

    let w = &scene.w;
    w.run("console budget").ok().says("s/a.txt").says("s/other");
    w.run("console budget s/a.txt").ok().says("2 spent, and 0 of 2 left").says("text.valid-utf8");
    let by_path = w.run("console budget ~/locked/a.txt --json").ok().json();
    let hash = by_path["sha256"].as_str().unwrap();
    assert_eq!(w.run(&format!("console budget {hash} --json")).ok().json()["spent"], 2);
    for unreadable in ["s/missing", "s/../locked/a.txt", "~/locked", "nowhere/a.txt"] {
        w.run(&format!("console budget {unreadable}")).fails_with("cannot be read");
    }

    w.run("console budget s/a.txt --reset").fails_with("needs your consent");
    w.run_answering("console budget s/a.txt --reset", "n").fails_with("declined");
    w.run("console budget s/a.txt").ok().says("0 of 2 left");
    w.run_answering("console budget s/a.txt --reset", "y").ok().says("2 answers are left");
    w.run("console budget s/other").ok().says("1 of 2 left");
    w.run("log").ok().says("budget_reset");
    let (outcome, screen) = scene.ask("a.txt", &["file.non-empty", "text.has-bom"]);
    assert!(results(&outcome) == json!([1, 0]) && screen.contains("2 answers, of 2"), "{screen}");
}
