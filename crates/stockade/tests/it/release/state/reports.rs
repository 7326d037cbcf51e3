//! Every value that the release reported about its own state, which shows a field that is misread.

use serde_json::Value;

use super::for_each_release;
use super::home::Home;
use crate::release::facts::Facts;

pub(super) const TOPIC: &str = "state_reports";

/// None of these starts an addon or changes the state.
const COMMANDS: &[&str] = &[
    "addon export",
    "addon revocations",
    "addon usage",
    "addon verify",
    "addon why notes",
    "config get",
    "console source list",
    "marketplace list",
    "oracle info test.answers",
    "plugin list",
    "policy org status",
    "secret list",
];

#[test]
fn the_state_is_reported_as_the_release_reported_it() {
    for_each_release(|release, home| {
        let recorded = Facts::recorded(release, TOPIC);
        assert!(recorded.iter().next().is_some(), "{} has no reports", release.version);
        collect(&home).check_against(release, TOPIC);
    });
}

pub(super) fn collect(home: &Home) -> Facts {
    let mut facts = Facts::default();
    for command in COMMANDS {
        facts.add_values(command, "prints", &report(home, command));
    }
    for row in report(home, "addon list")["installed"].as_array().unwrap() {
        let name = row["name"].as_str().unwrap();
        facts.add_values(&format!("addon list ({name})"), "prints", row);
        let command = format!("addon info {name}");
        facts.add_values(&command, "prints", &report(home, &command));
    }
    facts
}

/// A command's JSON, with a fixed name in place of each port.
fn report(home: &Home, command: &str) -> Value {
    let mut text = home.json(command).to_string();
    for (name, location) in home.locations() {
        text = text.replace(&location, &format!("[{}]", name.to_uppercase()));
    }
    serde_json::from_str(&text).unwrap()
}
