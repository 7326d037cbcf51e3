//! Reads a team's file. A mistake or a merge conflict in one table stops that addon alone.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use stockade_document::{Document, Problem, Table, check_format, decode};
use stockade_store::{Error as StoreError, file};
use stockade_types::AddonName;

use super::conflict::Sides;
use super::{Places, TeamAddon};
use crate::{Error, TeamError};

pub(super) const FORMAT_VERSION: u64 = 2;
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_ADDONS: usize = 256;

#[derive(Default)]
pub struct TeamFile {
    pub tables: Vec<AddonTable>,
    /// The addons that the exporter had and could not export, each with the reason.
    pub left_out: BTreeMap<String, String>,
    /// Whether it has nothing but comments and white space.
    pub is_blank: bool,
}

pub struct AddonTable {
    pub name: AddonName,
    pub addon: Result<TeamAddon, Error>,
    /// The table with the file's own placeholders, by which the sides of a conflict are compared.
    written: Value,
    line: usize,
}

impl TeamFile {
    pub fn read(path: &Path, places: &Places) -> Result<Self, Error> {
        Self::of_text(&read_text(path)?, path, places)
    }

    /// `path` is only named in errors.
    pub(crate) fn of_text(text: &str, path: &Path, places: &Places) -> Result<Self, Error> {
        let sides = Sides::of(text);
        let parse = |text: &str| Self::parse(text, path, places);
        let Some(&line) = sides.lines.first() else {
            return Ok(parse(&sides.ours).map_err(StoreError::invalid(path))?);
        };
        let (Ok(mut ours), Ok(theirs)) = (parse(&sides.ours), parse(&sides.theirs)) else {
            return Err(TeamError::Conflict { path: path.to_owned(), line }.into());
        };
        ours.stop_those_that_differ_in(theirs, path, &sides.lines);
        Ok(ours)
    }

    fn parse(text: &str, path: &Path, places: &Places) -> Result<Self, Problem> {
        let mut document = Document::toml(text.as_bytes())?;
        let known = |format: &u64| check_format(*format, FORMAT_VERSION);
        let stated_format = document.root().checked("format_version", known)?;
        let format = stated_format.unwrap_or(1);
        let mut written = Vec::new();
        for table in document.array_mut("addons") {
            written.push((table.clone(), places.make_local(table, format)));
        }

        let mut root = document.root();
        root.ignore(&["format_version"]);
        let is_blank =
            text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
        let mut file =
            Self { tables: Vec::new(), left_out: root.or_default("left_out")?, is_blank };
        if written.len().max(file.left_out.len()) > MAX_ADDONS {
            let problem = Problem::new(format!("lists more than {MAX_ADDONS} addons"));
            return Err(root.locate("addons", problem));
        }
        for (mut table, (written, filled_in)) in root.tables("addons")?.into_iter().zip(written) {
            let name = file.read_new_name(&mut table)?;
            let line = table.locate("name", Problem::new("")).line.unwrap_or_default();
            let addon = match filled_in {
                Ok(()) => TeamAddon::read(table, places)
                    .map(|addon| TeamAddon { is_format_1: stated_format == Some(1), ..addon })
                    .map_err(|problem| StoreError::invalid(path)(problem).into()),
                Err(error) => Err(error.into()),
            };
            file.tables.push(AddonTable { name, addon, written, line });
        }
        root.refuse_unknown()?;
        Ok(file)
    }

    fn read_new_name(&self, table: &mut Table<'_>) -> Result<AddonName, Problem> {
        table.required_checked("name", |name: &AddonName| match self.table(name) {
            Some(_) => Err(Problem::new(format!("`{name}` is listed twice"))),
            None => Ok(()),
        })
    }

    pub fn table(&self, name: &str) -> Option<&AddonTable> {
        self.tables.iter().find(|table| table.name == *name)
    }

    /// `lines` are those at which the file's conflicts start.
    fn stop_those_that_differ_in(&mut self, theirs: Self, path: &Path, lines: &[usize]) {
        let mut differing = Vec::new();
        for (one, other) in [(&*self, &theirs), (&theirs, &*self)] {
            for AddonTable { name, written, .. } in &one.tables {
                if other.table(name).is_none_or(|other| other.written != *written) {
                    differing.push(name.clone());
                }
            }
        }
        for table in theirs.tables {
            if self.table(&table.name).is_none() {
                self.tables.push(table);
            }
        }
        for table in self.tables.iter_mut().filter(|table| differing.contains(&table.name)) {
            // A conflict over a whole table starts just above it.
            let nearest = lines.iter().find(|line| **line + 3 >= table.line).or(lines.last());
            let line = nearest.copied().unwrap_or_default();
            table.addon = Err(TeamError::Conflict { path: path.to_owned(), line }.into());
        }
    }
}

/// The names in a lock, as far as it can be read. Nothing else in it is checked.
pub fn locked_names(path: &Path) -> Vec<AddonName> {
    let Ok(text) = read_text(path) else { return Vec::new() };
    let Sides { ours, theirs, lines } = Sides::of(&text);
    let mut names = Vec::new();
    for text in [ours, theirs].iter().take(1 + lines.len()) {
        let Ok(document) = Document::toml(text.as_bytes()) else { continue };
        let tables = document.root().tables("addons").unwrap_or_default();
        for mut table in tables.into_iter().take(MAX_ADDONS) {
            names.extend(table.required("name").ok().filter(|name| !names.contains(name)));
        }
    }
    names
}

fn read_text(path: &Path) -> Result<String, StoreError> {
    let bytes = file::read(path, MAX_FILE_BYTES)?;
    decode(&bytes).map_err(StoreError::invalid(path))
}
