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
    // One answer and two steps are spent. What is left pays for 2 s, which is too little.
    let (outcome, screen) = scene.ask("slow", &["test.rogue"]);
    assert!(screen.contains("of 2 left") && results(&outcome) == json!([null]), "{screen}");
    assert_eq!(scene.ask("slow", ONE).0["code"], "E_BUDGET_SPENT");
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
