//! The values that an oracle takes, which only a human types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stockade_diagnostics::text;
use stockade_document::{Problem, Table, choices};
use zeroize::Zeroizing;

const MOST_INPUTS: usize = 4;
const LARGEST_VALUE: u64 = 1024;

/// Values by name. Each is wiped from memory when it is dropped.
pub type Typed = BTreeMap<String, Zeroizing<String>>;

choices! {
    #[derive(Deserialize)]
    Kind { Text = "text", Email = "email", Digits = "digits" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub kind: Kind,
    pub max_bytes: u64,
}

impl Input {
    pub fn fits(&self, value: &str) -> bool {
        let is_of_kind = match self.kind {
            Kind::Text => true,
            Kind::Digits => value.bytes().all(|c| c.is_ascii_digit()),
            Kind::Email => is_email(value),
        };
        is_of_kind
            && (1..=self.max_bytes).contains(&(value.len() as u64))
            && !value.contains(char::is_control)
    }

    /// `text, up to 256 bytes`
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

/// The name in `${name}`, if that is all of the text.
pub fn placeholder_in(text: &str) -> Option<&str> {
    text.strip_prefix("${")?.strip_suffix('}').filter(|name| is_name(name))
}

/// What an oracle reads on descriptor 6. Values that fit their inputs need no escape but those of
/// quotes and backslashes.
pub fn canonical_json(values: &Typed) -> Zeroizing<Vec<u8>> {
    // Room for the largest, since growing would leave copies behind.
    let mut json = Zeroizing::new(Vec::with_capacity(MOST_INPUTS * 3 * LARGEST_VALUE as usize));
    let _ = serde_json::to_writer(&mut *json, values);
    json
}

pub(super) fn read_all(root: &mut Table<'_>, question: &str) -> Result<Vec<Input>, Problem> {
    let mut inputs: Vec<Input> = Vec::new();
    for mut table in root.tables("inputs")? {
        let name = table.demanded("name", |name: &String| {
            Err(Problem::new(match name {
                _ if !is_name(name) => "must be 1 to 32 of a-z, 0-9 and `_`".to_owned(),
                _ if inputs.len() == MOST_INPUTS => {
                    format!("past the limit of {MOST_INPUTS} inputs")
                }
                _ if inputs.iter().any(|other| other.name == *name) => "is declared twice".into(),
                _ if question.contains(&format!("${{{name}}}")) => return Ok(()),
                _ => format!("the question must name it, as ${{{name}}}"),
            }))
        })?;
        let max_bytes = table.demanded("max_bytes", Problem::unless_within(1..=LARGEST_VALUE))?;
        inputs.push(Input { name, kind: table.required("kind")?, max_bytes });
        table.refuse_unknown()?;
    }
    for rest in question.split("${").skip(1) {
        let name = rest.split_once('}').map(|(name, _)| name);
        if !inputs.iter().any(|input| Some(&*input.name) == name) {
            let shown = text::shorten(rest.split_inclusive('}').next().unwrap_or_default(), 40);
            let problem = Problem::new(format!("`${{{shown}` is not a declared input"));
            return Err(
                root.locate("question", problem.with_hint("list it in `inputs`, under protocol 2"))
            );
        }
    }
    inputs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(inputs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_fits_only_its_kind_and_size() {
        for (kind, fitting, others) in [
            (Kind::Text, "déjà vu", &["", "a\tb", "123456789 1", "éééééé"][..]),
            (Kind::Digits, "0042", &["4 2", "-1", "٤٢"]),
            (Kind::Email, "a@b.org", &["a@b", "@b.org", "a@b@c.org", "a b@c.org", "a@b."]),
        ] {
            let input = Input { name: "x".into(), kind, max_bytes: 10 };
            assert!(
                input.fits(fitting) && !others.iter().any(|value| input.fits(value)),
                "{kind:?}"
            );
        }
    }
}
