//! A setting that changes between a plan and its commit.

use super::front_end::{Home, Script};
use crate::Error;
use crate::settings::{self, ChangeSetting};

fn plan(home: &Home, key: &str, value: &str) -> ChangeSetting {
    ChangeSetting::plan(&home.ops, key, value).unwrap()
}

fn assert_is_stale(home: &Home, stale: ChangeSetting) {
    let before = home.files();
    let committed = home.run(stale, &Script::answering("y"));
    assert!(matches!(committed, Err(Error::SettingChangedMeanwhile(_))));
    assert!(home.files() == before);
}

#[test]
fn consent_is_for_the_previous_value_too() {
    let home = Home::new();
    let from_8_to_7 = plan(&home, "audit.keep", "7");
    home.agree(plan(&home, "audit.keep", "100"));
    assert_is_stale(&home, from_8_to_7);
}

#[test]
fn a_tightening_that_has_become_a_loosening_is_not_written() {
    let home = Home::new();
    let from_8_to_9 = plan(&home, "audit.keep", "9");
    home.agree(plan(&home, "audit.keep", "100"));
    assert_is_stale(&home, from_8_to_9);
}

#[test]
fn an_allowlist_that_has_come_into_force_is_not_widened_unasked() {
    let home = Home::new();
    let while_open = plan(&home, "addons.allowlist", "anything");
    home.agree(plan(&home, "addons.policy", "allowlist"));
    assert_is_stale(&home, while_open);
}

#[test]
fn changes_that_do_not_affect_each_other_both_hold() {
    let home = Home::new();
    let loosening = plan(&home, "audit.keep", "7");
    let tightening = plan(&home, "console.max_answers_per_file", "2");
    home.agree(plan(&home, "console.max_answers_per_file", "3"));
    home.agree(loosening);
    home.agree(tightening);
    let value = |key| settings::get(&home.ops, key).unwrap().value.to_json();
    assert_eq!(value("audit.keep"), 7);
    assert_eq!(value("console.max_answers_per_file"), 2);
}
