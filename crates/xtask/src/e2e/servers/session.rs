//! Calls to one server, whether it runs directly or behind Stockade.

use std::process::Command;

use serde_json::Value;
use stockade_testkit::{Client, is_error, text};

pub(super) struct Session {
    client: Client,
    /// What the gateway puts before the name of each of the server's tools.
    prefix: String,
}

impl Session {
    pub(super) fn start(command: Command, prefix: String) -> Self {
        let mut client = Client::start(command);
        client.initialize();
        Self { client, prefix }
    }

    /// Returns all the text of the answer, as `Err` if the call failed.
    pub(super) fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let answer = self.client.call(&format!("{}{tool}", self.prefix), arguments);
        let all_text = match answer["result"]["content"].as_array() {
            Some(parts) => {
                let texts: Vec<_> = parts.iter().filter_map(|part| part["text"].as_str()).collect();
                texts.join("\n")
            }
            None => text(&answer).to_owned(),
        };
        if is_error(&answer) { Err(all_text) } else { Ok(all_text) }
    }

    /// Asserts that the call succeeds, and that its answer contains `wanted`.
    #[track_caller]
    pub(super) fn answers(&mut self, tool: &str, arguments: Value, wanted: &str) {
        assert_has(&self.call(tool, arguments).unwrap(), wanted);
    }

    /// Asserts that the call fails, and that its answer contains `reason`.
    #[track_caller]
    pub(super) fn refuses(&mut self, tool: &str, arguments: Value, reason: &str) {
        assert_has(&self.call(tool, arguments).unwrap_err(), reason);
    }

    /// Lets the server end by itself, since a killed one would leave its children running.
    pub(super) fn close(mut self) {
        self.client.close();
    }
}

#[track_caller]
pub(super) fn assert_has(answer: &str, wanted: &str) {
    assert!(answer.contains(wanted), "no `{wanted}` in {answer}");
}
