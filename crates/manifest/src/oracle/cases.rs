//! An oracle's fixtures, with the answer that each should get.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde_json::Value;
use stockade_document::{Document, FromValue, Problem, Table};

use super::Typed;

pub const CASES_FILE: &str = "testdata/expected.toml";

pub struct Case {
    /// Inside `testdata`.
    pub file: String,
    /// `None` for a file that should get no answer.
    pub answer: Option<bool>,
    pub inputs: Typed,
}

struct Expected(Option<bool>);

impl FromValue for Expected {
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
    /// Both answers have to be among them.
    pub fn parse_all(bytes: &[u8]) -> Result<Vec<Self>, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        let cases =
            root.tables("case")?.into_iter().map(Self::read).collect::<Result<Vec<_>, _>>()?;
        root.refuse_unknown()?;
        match [true, false]
            .into_iter()
            .find(|answer| cases.iter().all(|case| case.answer != Some(*answer)))
        {
            Some(missing) => {
                Err(Problem::new(format!("no case expects the answer {}", u8::from(missing)))
                    .with_hint(
                        "add a [[case]] with a `file` and that `answer`; both answers need one",
                    ))
            }
            None => Ok(cases),
        }
    }

    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let file = table.demanded("file", |file: &String| {
            let is_inside = Path::new(file)
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            if is_inside { Ok(()) } else { Err(Problem::new("must be a path inside `testdata`")) }
        })?;
        let inputs = table.or_default::<BTreeMap<String, String>>("inputs")?;
        let inputs = inputs.into_iter().map(|(name, value)| (name, value.into())).collect();
        let case = Self { file, answer: table.required::<Expected>("answer")?.0, inputs };
        table.refuse_unknown().map(|()| case)
    }
}
