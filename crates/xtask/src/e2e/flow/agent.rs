//! One run of a client, which starts a gateway for each entry that it uses.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stockade_testkit::{Client, World, is_error, text};

use crate::e2e::isolated_network::IsolatedNetwork;

/// What the user does with each of Stockade's questions.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    Decline,
    Once,
    Session,
}

pub(super) struct Agent<'a> {
    w: &'a World,
    network: &'a IsolatedNetwork,
    /// The client's entries, as `import` has left them.
    entries: &'a Value,
    gateways: BTreeMap<String, Client>,
    pub(super) choice: Choice,
    pub(super) questions: Vec<String>,
}

impl<'a> Agent<'a> {
    pub(super) fn new(w: &'a World, network: &'a IsolatedNetwork, entries: &'a Value) -> Self {
        let gateways = BTreeMap::new();
        Self { w, network, entries, gateways, choice: Choice::Decline, questions: Vec::new() }
    }

    /// Returns the answer's text, as `Err` if the call failed.
    pub(super) fn call(
        &mut self,
        entry: &str,
        tool: &str,
        given: &Value,
    ) -> Result<String, String> {
        if !self.gateways.contains_key(entry) {
            self.gateways.insert(entry.to_owned(), self.start(entry));
        }
        let gateway = self.gateways.get_mut(entry).unwrap();
        let arguments = serde_json::from_str(&self.w.expand(&given.to_string())).unwrap();
        gateway.start_call(1, tool, arguments);
        let mut message = gateway.receive();
        while message["method"] == "elicitation/create" {
            self.questions.push(message["params"]["message"].as_str().unwrap().to_owned());
            let result = match self.choice {
                Choice::Decline => json!({ "action": "decline" }),
                Choice::Once => json!({ "action": "accept", "content": { "allow": "once" } }),
                Choice::Session => json!({ "action": "accept", "content": { "allow": "session" } }),
            };
            let response = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
            gateway.send(response.to_string());
            message = gateway.receive();
        }
        let answer = text(&message).to_owned();
        if is_error(&message) { Err(answer) } else { Ok(answer) }
    }

    fn start(&self, name: &str) -> Client {
        let entry = &self.entries[name];
        let mut command = self.w.command(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        let mut client = Client::start(self.network.with_resolver(self.w, &command));
        client.greet("2025-11-25", json!({ "elicitation": {} }));
        client
    }

    /// Ends the session, and returns the questions that it had.
    pub(super) fn close(mut self) -> Vec<String> {
        for gateway in self.gateways.values_mut() {
            gateway.close();
        }
        self.questions
    }
}
