//! The keys of `config get` and `config set`.

use serde_json::Value;

use super::keys::{ENTRY, SETTINGS};
use crate::release::facts::Facts;
use crate::{Shorthand, entry};

/// Sets each key, one at a time, and reads it back.
#[test]
fn no_setting_is_gone() {
    let w = SETTINGS.world();
    let samples = format!("{}\n{}", SETTINGS.sample, ENTRY.sample);
    let sample_values = SETTINGS.read(&w, &samples).ok().json();

    let mut facts = Facts::default();
    for (key, sample_value) in sample_values.as_object().unwrap() {
        for typed in values_to_type(sample_value) {
            w.configure(&entry("sample", ""));
            // The value is added by itself, so that the test's world does not expand `~/` in it.
            let mut set = w.stockade(&format!("config set {key} -y"));
            if w.finish("config set", set.arg(&typed)).status == Some(0) {
                let stored = w.run(&format!("config get {key} --json")).ok().json();
                facts.add("config set", format!("sets {key} to {stored}"));
            }
        }
    }
    facts.check_against_releases("settings");
}

fn values_to_type(sample_value: &Value) -> Vec<String> {
    match sample_value {
        Value::Bool(_) => vec!["true".to_owned(), "false".to_owned()],
        Value::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}
