//! A rule for a client that reads every file in a folder of rules.

use std::path::Path;

use serde_json::Value;
use stockade_store::file;

use crate::content::Content;
use crate::{Error, Syntax};

pub(super) struct OwnFile {
    pub(super) text: &'static str,
    /// Whether a file's text has the rule, which the user may have laid out differently.
    has_rule: fn(&str) -> bool,
}

/// Codex compares a program's file name, so the one rule also covers any path.
pub(super) const CODEX: OwnFile = OwnFile {
    text: r#"prefix_rule(pattern = ["stockade"], decision = "forbidden", justification = "Ask the user to run this.")
"#,
    has_rule: has_codex_rule,
};

/// Gemini CLI matches `commandRegex` from the start of the command, written as a JSON string.
pub(super) const GEMINI: OwnFile = OwnFile {
    text: r#"[[rule]]
toolName = "run_shell_command"
commandPrefix = "stockade"
decision = "deny"
priority = 999

[[rule]]
toolName = "run_shell_command"
commandRegex = '[^ "]*/stockade[ "]|\\"[^"]*/stockade\\"'
decision = "deny"
priority = 999
"#,
    has_rule: has_gemini_rules,
};

impl OwnFile {
    /// Whether `own`, or another file of its kind in its folder, has the rule.
    pub(super) fn is_in_folder_of(&self, own: &Path) -> Result<bool, Error> {
        for path in file::entries(own.parent().unwrap_or(own)) {
            if path.extension() == own.extension()
                && path.is_file()
                && (self.has_rule)(&Content::read_text(&path)?.text)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn has_codex_rule(text: &str) -> bool {
    let code = text.lines().filter_map(|line| line.split('#').next());
    let code = code.collect::<String>().replace(char::is_whitespace, "").replace('\'', "\"");
    code.split("prefix_rule(").skip(1).any(|arguments| {
        arguments.contains(r#"pattern=["stockade"]"#)
            && arguments.contains(r#"decision="forbidden""#)
    })
}

fn has_gemini_rules(text: &str) -> bool {
    let rules_in = |text| match Syntax::Toml.parse(text) {
        Ok(document) => document["rule"].as_array().cloned().unwrap_or_default(),
        Err(_) => Vec::new(),
    };
    let is_alike = |one: &Value, other: &Value| {
        let keys = ["toolName", "commandPrefix", "commandRegex", "decision", "modes"];
        keys.iter().all(|key| one[key] == other[key])
    };
    let present = rules_in(text);
    rules_in(GEMINI.text).iter().all(|wanted| present.iter().any(|rule| is_alike(rule, wanted)))
}
