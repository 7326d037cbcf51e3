//! An oracle's fixtures, with the answer that each should get.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde_json::Value;
use stockade_document::{Document, FromValue, Problem, Table};

use super::input::InputValues;

pub const CASES_FILE: &str = "testdata/expected.toml";

pub struct Case {
    /// The fixture's path, relative to `testdata`.
    pub file: String,
    /// The expected answer, or `None` for a file that should get no answer.
    pub answer: Option<bool>,
    pub inputs: InputValues,
}

struct ExpectedAnswer(Option<bool>);

impl FromValue for ExpectedAnswer {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        match value.to_string().trim_matches('"') {
            "1" | "true" => Ok(Self(Some(true))),
            "0" | "false" => Ok(Self(Some(false))),
            "none" => Ok(Self(None)),
            _ => Err(Problem::new("must be 1, 0 or \"none\"")),
        }
    }
}

impl Case {
    /// Reads a [`CASES_FILE`]. There must be a case for each of the answers 1 and 0.
    pub fn parse_all(bytes: &[u8]) -> Result<Vec<Self>, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        let mut cases = Vec::new();
        for table in root.tables("case")? {
            cases.push(Self::read(table)?);
        }
        root.refuse_unknown()?;
        for answer in [true, false] {
            if !cases.iter().any(|case| case.answer == Some(answer)) {
                let hint = "add a [[case]] with a `file` and that `answer`; both answers need one";
                let message = format!("no case expects the answer {}", u8::from(answer));
                return Err(Problem::new(message).with_hint(hint));
            }
        }
        Ok(cases)
    }

    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let file = table.required_checked("file", |file: &String| check_inside_testdata(file))?;
        let inputs: BTreeMap<String, String> = table.or_default("inputs")?;
        let inputs = inputs.into_iter().map(|(name, value)| (name, value.into())).collect();
        let ExpectedAnswer(answer) = table.required("answer")?;
        table.refuse_unknown()?;
        Ok(Self { file, answer, inputs })
    }
}

fn check_inside_testdata(file: &str) -> Result<(), Problem> {
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !Path::new(file).components().all(stays_inside) {
        return Err(Problem::new("must be a path inside `testdata`"));
    }
    Ok(())
}
