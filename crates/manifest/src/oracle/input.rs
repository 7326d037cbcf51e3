//! The values that an oracle takes, which only a person may type.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use stockade_diagnostics::text;
use stockade_document::{Problem, Table, choices};
use zeroize::Zeroizing;

const MAX_INPUTS: usize = 4;
const MAX_VALUE_BYTES: u64 = 1024;

type ValuesByName = BTreeMap<String, Zeroizing<String>>;

/// The values that a person typed, by name. Each is wiped from memory when it is dropped, and
/// `Debug` shows only the names.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct InputValues(ValuesByName);

impl InputValues {
    pub fn new() -> Self {
        Self::default()
    }
}

impl fmt::Debug for InputValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl Deref for InputValues {
    type Target = ValuesByName;

    fn deref(&self) -> &ValuesByName {
        &self.0
    }
}

impl DerefMut for InputValues {
    fn deref_mut(&mut self) -> &mut ValuesByName {
        &mut self.0
    }
}

impl FromIterator<(String, Zeroizing<String>)> for InputValues {
    fn from_iter<I: IntoIterator<Item = (String, Zeroizing<String>)>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl<const N: usize> From<[(String, Zeroizing<String>); N]> for InputValues {
    fn from(values: [(String, Zeroizing<String>); N]) -> Self {
        Self(values.into())
    }
}

choices! {
    #[derive(Deserialize)]
    InputKind { Text = "text", Email = "email", Digits = "digits" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub kind: InputKind,
    pub max_bytes: u64,
}

impl Input {
    /// Whether a typed value is of this input's kind and size, and has no control characters.
    pub fn fits(&self, value: &str) -> bool {
        let is_of_kind = match self.kind {
            InputKind::Text => true,
            InputKind::Digits => value.bytes().all(|c| c.is_ascii_digit()),
            InputKind::Email => is_email(value),
        };
        is_of_kind
            && (1..=self.max_bytes).contains(&(value.len() as u64))
            && !value.contains(char::is_control)
    }

    /// Describes the values that fit, as in `text, up to 256 bytes`.
    pub fn describe(&self) -> String {
        format!("{}, up to {} bytes", self.kind.label(), self.max_bytes)
    }
}

fn is_email(value: &str) -> bool {
    let Some((user, domain)) = value.split_once('@') else { return false };
    let is_dotted = domain.contains('.') && !domain.split('.').any(str::is_empty);
    is_dotted && !user.is_empty() && !domain.contains('@') && !value.contains(char::is_whitespace)
}

fn is_name(name: &str) -> bool {
    (1..=32).contains(&name.len())
        && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// Returns the name, if all of the text is `${name}`.
pub fn placeholder_in(text: &str) -> Option<&str> {
    text.strip_prefix("${")?.strip_suffix('}').filter(|name| is_name(name))
}

/// Writes the JSON that an oracle reads on descriptor 6. In values that fit their inputs, only
/// quotes and backslashes are escaped.
pub fn canonical_json(values: &InputValues) -> Zeroizing<Vec<u8>> {
    // The buffer has room for the longest values, since growing it would leave copies in memory.
    let mut json = Zeroizing::new(Vec::with_capacity(MAX_INPUTS * 3 * MAX_VALUE_BYTES as usize));
    // Writing a map of strings to a buffer cannot fail.
    let _ = serde_json::to_writer(&mut *json, values);
    json
}

/// Reads `inputs`, sorted by name. They must be exactly the placeholders of the question.
pub(super) fn read_all(root: &mut Table<'_>, question: &str) -> Result<Vec<Input>, Problem> {
    let mut inputs: Vec<Input> = Vec::new();
    for mut table in root.tables("inputs")? {
        let name = table
            .required_checked("name", |name: &String| check_new_name(name, &inputs, question))?;
        let max_bytes =
            table.required_checked("max_bytes", Problem::range_check(1..=MAX_VALUE_BYTES))?;
        inputs.push(Input { name, kind: table.required("kind")?, max_bytes });
        table.refuse_unknown()?;
    }
    check_placeholders_declared(question, &inputs)
        .map_err(|problem| root.locate("question", problem))?;
    inputs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(inputs)
}

fn check_new_name(name: &str, declared: &[Input], question: &str) -> Result<(), Problem> {
    if !is_name(name) {
        return Err(Problem::new("must be 1 to 32 of a-z, 0-9 and `_`"));
    }
    if declared.len() == MAX_INPUTS {
        return Err(Problem::new(format!("past the limit of {MAX_INPUTS} inputs")));
    }
    if declared.iter().any(|input| input.name == name) {
        return Err(Problem::new("is declared twice"));
    }
    let placeholder = format!("${{{name}}}");
    if !question.contains(&placeholder) {
        return Err(Problem::new(format!("the question must name it, as {placeholder}")));
    }
    Ok(())
}

fn check_placeholders_declared(question: &str, inputs: &[Input]) -> Result<(), Problem> {
    for after_opening in question.split("${").skip(1) {
        let name_and_brace = after_opening.split_inclusive('}').next().unwrap_or_default();
        let name = name_and_brace.strip_suffix('}');
        if !inputs.iter().any(|input| name == Some(&input.name)) {
            let shown = text::shorten(name_and_brace, 40);
            let hint = if name.is_some_and(is_name) {
                "list it in `inputs`, under protocol 2"
            } else {
                "an input's name is 1 to 32 lower-case letters, digits and `_`"
            };
            return Err(
                Problem::new(format!("`${{{shown}` is not a declared input")).with_hint(hint)
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_fits_only_its_kind_and_size() {
        for (kind, fitting, others) in [
            (InputKind::Text, "déjà vu", &["", "a\tb", "123456789 1", "éééééé"][..]),
            (InputKind::Digits, "0042", &["4 2", "-1", "٤٢"]),
            (InputKind::Email, "a@b.org", &["a@b", "@b.org", "a@b@c.org", "a b@c.org", "a@b."]),
        ] {
            let input = Input { name: "x".into(), kind, max_bytes: 10 };
            assert!(
                input.fits(fitting) && !others.iter().any(|value| input.fits(value)),
                "{kind:?}"
            );
        }
    }
}
