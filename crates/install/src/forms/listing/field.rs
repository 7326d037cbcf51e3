//! The values of a *field*, which is an argument, a variable or a header.
//!
//! Either the user supplies a field's value, or the field has a fixed `value`, in which the user
//! supplies each `{variable}`.

use std::collections::HashMap;

use serde_json::Value;

use crate::Error;
use crate::forms::answers::Answers;
use crate::forms::input::{Input, InputKind};
use crate::forms::json::{members, text, texts};
use crate::forms::substitute::{check_size, substitute};

/// A text with `{variable}` placeholders.
pub(super) struct Pattern<'a> {
    pub(super) text: &'a str,
    /// The declarations of the variables, by name.
    pub(super) variables: &'a Value,
    /// Whether the text is needed, which makes each of its variables required.
    pub(super) is_required: bool,
    /// Whether the text is filled in once for each value that a variable is given.
    pub(super) is_repeated: bool,
}

/// `name` is the name of the input, if the user supplies the value.
pub(super) fn field_values(
    field: &Value,
    name: &str,
    answers: &mut Answers<'_>,
) -> Result<Vec<String>, Error> {
    let Some(fixed) = texts(&field["value"]).pop() else {
        return answers.values(&read_input(field, name));
    };
    let mut variables = field["variables"].clone();
    // Publishers write `Bearer {token}` and leave `token` undeclared.
    if variables.is_null()
        && field["isSecret"] == true
        && let Some(undeclared) = first_placeholder(&fixed)
    {
        variables[undeclared]["isSecret"] = true.into();
    }
    let is_required = field["isRequired"] == true;
    let is_repeated = field["isRepeated"] == true;
    Pattern { text: &fixed, variables: &variables, is_required, is_repeated }.fill(answers)
}

fn first_placeholder(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once('{')?;
    let (name, _) = rest.split_once('}')?;
    Some(name)
}

impl Pattern<'_> {
    /// Returns the text with its placeholders replaced, or no text if a variable has no value.
    pub(super) fn fill(&self, answers: &mut Answers<'_>) -> Result<Vec<String>, Error> {
        let mut values = HashMap::new();
        // Every variable is asked for even after a gap, so that each counts as a known input.
        for (name, variable) in members(self.variables) {
            if self.text.contains(&format!("{{{name}}}")) {
                values.insert(name.as_str(), self.values_of(name, variable, answers)?);
            }
        }
        if values.values().any(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let repeats = values.values().map(Vec::len).max().unwrap_or(1);
        let longest = values.values().flatten().map(String::len).max().unwrap_or(0);
        check_size(repeats, self.text.len() + self.text.matches('{').count() * longest)?;
        let filled = (0..repeats).map(|index| {
            substitute(self.text, "{", |name| {
                // A variable that has fewer values than another keeps its last.
                let own = values.get(name)?;
                own.get(index).or(own.last()).cloned()
            })
        });
        Ok(filled.collect())
    }

    fn values_of(
        &self,
        name: &str,
        variable: &Value,
        answers: &mut Answers<'_>,
    ) -> Result<Vec<String>, Error> {
        if let Some(fixed) = texts(&variable["value"]).pop() {
            return Ok(vec![fixed]);
        }
        let mut input = read_input(variable, name);
        input.is_required |= self.is_required;
        input.is_list = self.is_repeated;
        answers.values(&input)
    }
}

pub(super) fn read_input(field: &Value, name: &str) -> Input {
    Input {
        name: name.to_owned(),
        description: text(&field["description"]),
        choices: texts(&field["choices"]),
        is_list: field["isRepeated"] == true,
        kind: input_kind(field),
        is_required: field["isRequired"] == true,
        default: texts(&field["default"]),
        ..Input::default()
    }
}

fn input_kind(field: &Value) -> InputKind {
    if field["isSecret"] == true {
        return InputKind::Secret;
    }
    match field["format"].as_str() {
        Some("number") => InputKind::Number,
        Some("boolean") => InputKind::Boolean,
        Some("filepath") => InputKind::File,
        _ => InputKind::Text,
    }
}
