//! How a server is reached: a manifest's `[mcp]` table, and the same keys of a stored entry.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::document::{Problem, Table};
use crate::{template, text};

/// Timers cannot hold much more, and nobody means more.
const YEAR_SECS: u64 = 366 * 24 * 60 * 60;

choices! {
    #[derive(Default)]
    Transport { #[default] Stdio = "stdio", Http = "http" }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Wiring {
    pub transport: Transport,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// Lower-case hex.
    #[serde(rename = "binary_sha256", skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// Further certificates that a remote server's may descend from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<String>,
    #[serde(flatten)]
    pub timeouts: Timeouts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Timeouts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_timeout_secs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_timeout_secs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_timeout_secs: Option<u64>,
}

impl Timeouts {
    pub(crate) fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        let seconds = |seconds: &u64| match seconds {
            1..=YEAR_SECS => Ok(()),
            _ => Err(Problem::new(format!("must be from 1 to {YEAR_SECS} seconds"))),
        };
        Ok(Self {
            start_timeout_secs: table.checked("start_timeout_secs", seconds)?,
            call_timeout_secs: table.checked("call_timeout_secs", seconds)?,
            idle_timeout_secs: table.checked("idle_timeout_secs", seconds)?,
        })
    }
}

impl Wiring {
    /// `pin_key` is the name that the SHA-256 pin has in this table.
    pub(crate) fn read(table: &mut Table<'_>, pin_key: &'static str) -> Result<Self, Problem> {
        let filled = |text: &String| !text.trim().is_empty();
        let pin =
            table.checked(pin_key, |pin| if filled(pin) { check_sha256(pin) } else { Ok(()) })?;
        let url = table.checked("url", |url| if filled(url) { check_url(url) } else { Ok(()) })?;
        Ok(Self {
            transport: table.or_default("transport")?,
            command: table.optional("command")?.filter(filled).unwrap_or_default(),
            args: table.or_default("args")?,
            cwd: table.checked("cwd", |cwd: &String| template::check_stored(cwd))?.filter(filled),
            env: table.checked("env", check_variable_names)?.unwrap_or_default(),
            sha256: pin.filter(filled).map(|pin| pin.trim().to_ascii_lowercase()),
            url: url.filter(filled).unwrap_or_default(),
            headers: table.checked("headers", check_headers)?.unwrap_or_default(),
            ca_file: table
                .checked("ca_file", |path: &String| crate::capabilities::check_path(path))?,
            timeouts: Timeouts::read(table)?,
        })
    }

    pub fn is_runnable(&self) -> bool {
        match self.transport {
            Transport::Stdio => !self.command.is_empty(),
            Transport::Http => !self.url.is_empty(),
        }
    }

    /// The command and its arguments.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        [&self.command].into_iter().chain(&self.args).map(String::as_str)
    }

    pub fn command_line(&self) -> String {
        text::command_line(self.words())
    }
}

pub fn check_sha256(hash: &str) -> Result<(), Problem> {
    if hash.trim().len() == 64 && hash.trim().bytes().all(|c| c.is_ascii_hexdigit()) {
        return Ok(());
    }
    Err(Problem::new("not a SHA-256 hash of 64 hex digits")
        .with_hint("use the first word that `shasum -a 256 FILE` prints"))
}

pub fn check_url(url: &str) -> Result<(), Problem> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let has_host = rest.is_some_and(|rest| !rest.is_empty() && !rest.starts_with(['/', '?', '#']));
    if has_host && !url.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Ok(());
    }
    Err(Problem::new("not an http:// or https:// address"))
}

fn check_variable_names(env: &BTreeMap<String, String>) -> Result<(), Problem> {
    match env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        Some(_) => Err(Problem::new("a variable's name is empty, or has `=` in it")),
        None => Ok(()),
    }
}

pub fn check_headers(headers: &BTreeMap<String, String>) -> Result<(), Problem> {
    let token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    for (name, value) in headers {
        if name.is_empty() || !name.chars().all(token) {
            return Err(Problem::new(format!("`{name}` is not a header's name")));
        }
        if value.contains(|c: char| c.is_control() && c != '\t') {
            return Err(Problem::new(format!("`{name}` has a control character in its value")));
        }
    }
    Ok(())
}
