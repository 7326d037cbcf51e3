//! Runs commands in labelled steps, and notes what each step prints as JSON and writes to the
//! audit log.

use std::fmt::Display;
use std::fs;

use serde_json::{Deserializer, Value};
use stockade_testkit::{Output, World};

use crate::release::facts::Facts;
use crate::release::{DATA, world};

/// Every record has these fields, so they are noted once and not under each step.
const CHAIN_FIELDS: [&str; 4] = ["seq", "time", "event", "hash"];

pub(super) struct Scenario {
    pub(super) w: World,
    facts: Facts,
    /// The label of the current step. Whatever happens before the first step is only preparation.
    label: Option<String>,
    last_audit_record: u64,
}

impl Scenario {
    pub(super) fn new() -> Self {
        Self { w: world(), facts: Facts::default(), label: None, last_audit_record: 0 }
    }

    /// Ends the current step and starts the next. A label starts with the step's command, and any
    /// further words are in parentheses.
    pub(super) fn step(&mut self, label: &str) {
        self.note_audit_records();
        self.label = Some(label.to_owned());
    }

    /// A step that runs one command, which has to succeed.
    #[track_caller]
    pub(super) fn ok(&mut self, label: &str, line: &str) -> Output {
        self.step(label);
        let output = self.w.run(line).ok();
        self.note_json_output(&output);
        output
    }

    /// A step that runs one command, and notes its exit status.
    #[track_caller]
    pub(super) fn run(&mut self, label: &str, line: &str) -> Output {
        self.step(label);
        let output = self.w.run(line);
        self.note_exit_status(&output);
        self.note_json_output(&output);
        output
    }

    pub(super) fn note(&mut self, what: impl Display) {
        self.facts.add(self.label.as_ref().unwrap(), what);
    }

    pub(super) fn note_types(&mut self, verb: &str, document: &Value) {
        self.facts.add_types(self.label.as_ref().unwrap(), verb, document);
    }

    #[track_caller]
    pub(super) fn note_exit_status(&mut self, output: &Output) {
        let Some(status) = output.status else { panic!("it was killed:\n{output}") };
        self.note(format!("exits with {status}"));
    }

    /// Notes one document, or the several lines that a log prints.
    #[track_caller]
    pub(super) fn note_json_output(&mut self, output: &Output) {
        if !output.command.contains("--json") {
            return;
        }
        for document in Deserializer::from_str(&output.stdout).into_iter::<Value>() {
            match document {
                Ok(document) => self.note_types("prints", &document),
                Err(error) => panic!("{error} in\n{output}"),
            }
        }
    }

    #[track_caller]
    pub(super) fn check_against_releases(mut self, topic: &str) {
        self.note_audit_records();
        self.facts.check_against_releases(topic);
    }

    fn note_audit_records(&mut self) {
        for mut record in self.new_audit_records() {
            let Some(label) = &self.label else { continue };
            let verb = format!("audits {}", record["event"].as_str().unwrap());
            for field in CHAIN_FIELDS {
                if let Some(value) = record.as_object_mut().unwrap().remove(field) {
                    let alone = serde_json::json!({ field: value });
                    self.facts.add_types("any step", "audits", &alone);
                }
            }
            self.facts.add_types(label, &verb, &record);
        }
    }

    fn new_audit_records(&mut self) -> Vec<Value> {
        let Ok(entries) = fs::read_dir(self.w.path(&format!("{DATA}/audit"))) else {
            return Vec::new();
        };
        let already_noted = self.last_audit_record;
        let mut records = Vec::new();
        for entry in entries {
            let path = entry.unwrap().path();
            if path.extension().is_none_or(|extension| extension != "jsonl") {
                continue;
            }
            for line in fs::read_to_string(path).unwrap().lines() {
                let record: Value = serde_json::from_str(line).unwrap();
                let number = record["seq"].as_u64().unwrap_or_else(|| panic!("no `seq` in {line}"));
                if number > already_noted {
                    self.last_audit_record = self.last_audit_record.max(number);
                    records.push(record);
                }
            }
        }
        records
    }
}
