//! The server that reports its folder, its arguments and its variables.

use serde_json::{Deserializer, Value};
use stockade_testkit::World;

pub(super) const COMMAND: &str = "/usr/bin/python3 ~/servers/reporter.py";

pub(super) fn place(w: &World) {
    w.write_bytes("~/servers/reporter.py", include_bytes!("../../../fixtures/reporter.py"));
}

/// Finds the report in a result, among the client's own words.
#[track_caller]
pub(super) fn parse(result: &str) -> Value {
    let start = result.find(r#"{"folder""#).unwrap_or_else(|| panic!("no report in {result}"));
    Deserializer::from_str(&result[start..]).into_iter().next().unwrap().unwrap()
}
