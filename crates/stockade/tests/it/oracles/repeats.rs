//! The same question about the same content, asked again.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{PLAIN, Scene, WITH_INPUT, results};

fn spent(scene: &Scene, key: &str) -> Value {
    scene.w.run(&format!("console budget s/{key} --json")).ok().json()["spent"].clone()
}

#[test]
fn a_repeat_is_free_for_the_file_even_after_a_restart_and_with_nothing_left() {
    let mut scene = Scene::new("max_answers_per_file = 3", PLAIN);
    let first = scene.ask("a.txt", &["file.non-empty", "pdf.parses"]).0;
    drop(scene.console);
    scene.console = Scene::start_console(&scene.w);

    let (mixed, screen) = scene.ask("a.txt", &["pdf.parses", "text.has-bom", "file.non-empty"]);
    assert_eq!(results(&mixed), json!([null, 0, 1]));
    assert!(screen.contains("3 answers, of 1 left"), "{screen}");
    assert!(screen.contains("free for the file: pdf.parses, file.non-empty"), "{screen}");
    scene.console.shows("that the question is about (the earlier answer)");

    assert_eq!(
        scene.ask("a.txt", &["file.non-empty", "pdf.parses"]).0["answers"],
        first["answers"]
    );
    assert_eq!(spent(&scene, "a.txt"), 3);
    assert_eq!(scene.ask("a.txt", &["text.valid-utf8"]).0["code"], "E_BUDGET_SPENT");
    scene.w.run("log --addon pdf.parses").ok().says("repeats=pl_");
}

#[test]
fn a_copy_is_answered_as_any_other_file_is() {
    let mut scene = Scene::new("max_plugins_per_handle = 1", PLAIN);
    for (key, orders) in [("first", "sleep 1100"), ("copy", "sleep 1100"), ("other", "sleep 1101")]
    {
        scene.w.write(&format!("~/locked/{key}"), orders);
    }
    scene.ask("first", &["test.rogue"]);
    let [copy, other] = ["copy", "other"].map(|key| {
        let planned = scene.plan(key, &["test.rogue"], json!({}));
        scene.console.answer("Approve?", "y");
        let started = Instant::now();
        let mut outcome = scene.outcome(&planned);
        assert!(started.elapsed() >= Duration::from_secs(2), "{key}");
        let handle = outcome["handle"].take();
        let next = scene.plan(handle.as_str().unwrap(), &["test.rogue"], json!({}));
        assert_eq!(next["code"], "E_TOO_MANY_PLUGINS");
        outcome
    });
    assert_eq!(copy, other);
    // The first run paid for an answer and a step, and the copy's for neither.
    assert_eq!(spent(&scene, "copy"), 2);
}

#[test]
fn a_window_that_the_agent_can_read_shows_neither_repeats_nor_reasons() {
    let mut scene = Scene::new("security_level = 1", PLAIN);
    scene.w.write("~/locked/copy", &scene.w.read("~/locked/a.txt"));
    for key in ["a.txt", "copy"] {
        scene.ask(key, &["pdf.parses"]);
        scene.console.shows("plugin_error (`stockade log` has the cause)");
    }
    let screen = scene.console.screen();
    for secret in ["left for this file", "answered before", "earlier answer", "not in a format"] {
        assert!(!screen.contains(secret), "{screen}");
    }
    assert_eq!(spent(&scene, "copy"), 1);
}

#[test]
fn other_content_a_changed_oracle_and_a_question_with_inputs_are_charged() {
    let mut scene = Scene::new("", PLAIN);
    scene.ask("a.txt", &["file.non-empty", "test.rogue"]);
    scene.w.write("~/locked/b", "");
    assert_eq!(results(&scene.ask("b", &["file.non-empty"]).0), json!([0]));

    for keys in [&PLAIN.replace("Is it so?", "Is it not so?"), WITH_INPUT] {
        drop(scene.console);
        scene.w.place_rogue("~/rogue", keys);
        scene.console = Scene::start_console(&scene.w);
        if keys != WITH_INPUT {
            scene.ask("a.txt", &["test.rogue"]);
        }
    }
    for typed in ["y\nvalue", "y"] {
        let planned = scene.plan("a.txt", &["test.rogue"], json!({ "test.rogue.x": "${x}" }));
        scene.console.answer("Approve?", typed);
        scene.outcome(&planned);
    }
    assert_eq!(spent(&scene, "a.txt"), 5);
}
