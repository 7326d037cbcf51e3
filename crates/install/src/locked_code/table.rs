//! Reads and writes the `[addons.code]` table.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stockade_document::{FromValue, Problem, Table};
use stockade_types::{Sha256Hash, is_word};

use super::{LockedCode, LockedPackage, PythonCode};

const MAX_LINES: usize = 10_000;
const HINT: &str = "restore the file, or have it written again with `stockade addon export`";

impl LockedCode {
    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let code = Self {
            commit: table.checked("commit", |commit: &String| check_commit(commit))?,
            bundle: table.optional("bundle")?,
            pack: table.optional("pack")?,
            python: PythonCode {
                version: table.checked("python", |version: &String| check_python(version))?,
                packages: read_lines(&mut table, "pypi", LockedPackage::check_for_pypi)?,
            },
            npm: read_lines(&mut table, "npm", LockedPackage::check_for_npm)?,
            skills: read_lines(&mut table, "skills", LockedPackage::check_for_pack)?,
            artifacts: read_lines(&mut table, "artifacts", check_platform)?,
        };
        table.refuse_unknown()?;
        Ok(code)
    }

    /// Writes one line for each package, sorted.
    pub fn to_toml(&self) -> toml_edit::Table {
        table_of(&json!(self))
    }
}

/// The value holds only strings, and tables of them.
fn table_of(members: &Value) -> toml_edit::Table {
    let mut table = toml_edit::Table::new();
    table.set_implicit(true);
    for (key, member) in members.as_object().into_iter().flatten() {
        table[key] = match member.as_str() {
            Some(text) => toml_edit::value(text),
            None => toml_edit::Item::Table(table_of(member)),
        };
    }
    table
}

fn read_lines<T: FromValue>(
    parent: &mut Table<'_>,
    key: &'static str,
    check: impl Fn(&T, &str) -> Result<(), Problem>,
) -> Result<BTreeMap<String, T>, Problem> {
    let table = parent.table_or_empty(key)?;
    if table.keys().count() > MAX_LINES {
        return Err(parent.locate(key, Problem::new(format!("has more than {MAX_LINES} lines"))));
    }
    let mut lines = BTreeMap::new();
    for (name, written) in table.to_json().as_object().into_iter().flatten() {
        let locate = |problem: Problem| table.locate(name, problem.with_hint(HINT));
        let line = T::from_value(written).map_err(locate)?;
        check(&line, name).map_err(locate)?;
        lines.insert(name.clone(), line);
    }
    Ok(lines)
}

fn check_commit(commit: &str) -> Result<(), Problem> {
    if matches!(commit.len(), 40 | 64) && commit.bytes().all(|c| c.is_ascii_hexdigit()) {
        return Ok(());
    }
    Err(Problem::new("expected all the digits of a commit").with_hint(HINT))
}

fn check_python(version: &str) -> Result<(), Problem> {
    match version.strip_prefix("3.").map(str::parse::<u8>) {
        Some(Ok(minor)) if version == format!("3.{minor}") => Ok(()),
        _ => Err(Problem::new("expected a version such as \"3.12\"").with_hint(HINT)),
    }
}

fn check_platform(_: &Sha256Hash, platform: &str) -> Result<(), Problem> {
    if is_word(platform) { Ok(()) } else { Err(Problem::new("not the name of a platform")) }
}
