//! The servers that clients run outside Stockade.

use serde::Serialize;
use stockade_clients::{ClientEntry, ConfigFile, Outside};
use stockade_diagnostics::{text, with_causes};

use crate::context::Ops;

/// One such server, or a file that could hide any number of them.
#[derive(Debug, Clone, Serialize)]
pub struct OutsideServer {
    /// `None` if the file cannot be read.
    pub name: Option<String>,
    pub client: &'static str,
    pub file: String,
    /// The project that the server is limited to.
    pub project: Option<String>,
    pub reason: String,
    pub fix: String,
}

pub(crate) fn outside_servers(ops: &Ops) -> Vec<OutsideServer> {
    let mut found = Vec::new();
    let mut entries = Vec::new();
    for file in ConfigFile::everywhere(ops.user()) {
        match file.entries() {
            Ok(listed) => entries.extend(listed),
            Err(error) => found.push(OutsideServer {
                name: None,
                client: file.client.name(),
                file: ops.abbreviate(&file.path),
                project: None,
                reason: with_causes(&error),
                fix: "repair the file, or delete it".to_owned(),
            }),
        }
    }
    for entry in &entries {
        found.extend(entry.outside(ops.user(), &entries).map(|why| describe(ops, entry, &why)));
    }
    found
}

fn describe(ops: &Ops, entry: &ClientEntry, why: &Outside) -> OutsideServer {
    let file = ops.abbreviate(&entry.file.path);
    // A shell does not fill in a `~` that is in quotes.
    let quoted = match file.strip_prefix("~/") {
        Some(rest) => format!("~/{}", text::command_line([rest])),
        None => text::command_line([file.as_str()]),
    };
    let fix = match why {
        Outside::Direct => format!("run `stockade import {quoted}`, or delete the entry"),
        Outside::NotReallyOff => {
            format!("delete the entry, or that mark and then run `stockade import {quoted}`")
        }
        Outside::OtherProgram => {
            "make its command the path of this `stockade`, or delete the entry".to_owned()
        }
        Outside::OtherRules => {
            "take `envFile` and variables such as STOCKADE_HOME or LD_PRELOAD out of the entry"
                .to_owned()
        }
    };
    OutsideServer {
        name: Some(entry.name.clone()),
        client: entry.file.client.name(),
        project: entry.project.as_ref().map(|project| ops.abbreviate(project)),
        reason: why.to_string(),
        file,
        fix,
    }
}

impl OutsideServer {
    /// The server, its file and the reason, on one line.
    pub fn summary(&self) -> String {
        let Self { file, reason, .. } = self;
        let summary = match &self.name {
            Some(name) => {
                format!("`{}` in {file} runs outside Stockade: {reason}", text::shorten(name, 100))
            }
            None => format!("{file} may list servers outside Stockade: {reason}"),
        };
        text::one_line(&summary).into_owned()
    }
}
