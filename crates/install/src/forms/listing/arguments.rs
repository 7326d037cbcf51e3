//! Turns a `server.json`'s list of arguments into the words of a command.

use serde_json::Value;
use stockade_diagnostics::text::shorten;
use stockade_types::template;

use super::field::{field_values, read_input};
use crate::Error;
use crate::forms::answers::Answers;
use crate::forms::json::{elements, text};

/// The keys with which a publisher shows that a flag takes a value.
const VALUE_KEYS: &[&str] = &["value", "default", "choices", "valueHint", "placeholder"];
/// How the description of a flag without a value tends to begin.
const SWITCH_VERBS: &[&str] = &["enable", "disable", "force", "run", "skip", "start", "turn"];
/// The flags with which programs are put into their MCP mode.
const KNOWN_SWITCHES: &[&str] = &["stdio", "mcp", "yes", "y"];
const MAX_LISTED_CHARS: usize = 300;

/// The schema has no way to say that a flag takes no value, so that is told from what it leaves out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    TakesValue,
    Boolean,
    /// It takes no value, and is passed unless the user says otherwise.
    Switch,
    /// Only its description tells whether it takes a value. The user's `true` passes it bare.
    Unknown,
}

pub(super) fn words(arguments: &Value, answers: &mut Answers<'_>) -> Result<Vec<String>, Error> {
    let mut words = Vec::new();
    let mut left_out = Vec::new();
    for (index, argument) in elements(arguments).iter().enumerate() {
        let flag = flag_of(argument);
        let label = flag.or(argument["valueHint"].as_str()).or(argument["name"].as_str());
        let name = match label {
            Some(label) => label.trim_start_matches('-').trim_end_matches('=').to_owned(),
            None => format!("argument{}", index + 1),
        };
        let own_words = match flag {
            Some(flag) => flag_words(argument, flag, &name, answers)?,
            None => {
                let values = field_values(argument, &name, answers)?;
                values.into_iter().filter(|value| !value.is_empty()).collect()
            }
        };
        if own_words.is_empty() && !answers.is_typed(&name) {
            left_out.push(name);
        }
        words.extend(own_words);
    }

    for placeholder in [template::WORKSPACE, template::DATA] {
        if arguments.to_string().contains(placeholder)
            && words.iter().any(|word| word.contains(placeholder))
        {
            answers.warn(format!("{placeholder} in its arguments becomes that folder's path"));
        }
    }
    if !left_out.is_empty() {
        let names = left_out.join(", ");
        answers.warn(format!(
            "these optional arguments are left out: {}. Set one with --input NAME=VALUE, \
             or NAME=true if it takes no value",
            shorten(&names, MAX_LISTED_CHARS)
        ));
    }
    Ok(words)
}

fn flag_of(argument: &Value) -> Option<&str> {
    let name = argument["name"].as_str()?;
    let is_named =
        argument["type"] == "named" || argument["type"].is_null() && name.starts_with('-');
    is_named.then_some(name)
}

fn flag_words(
    argument: &Value,
    flag: &str,
    name: &str,
    answers: &mut Answers<'_>,
) -> Result<Vec<String>, Error> {
    let shape = shape_of(argument, name);
    let mut input = read_input(argument, name);
    let values = match shape {
        Shape::TakesValue | Shape::Boolean => field_values(argument, name, answers)?,
        Shape::Switch => {
            input.default = vec!["true".to_owned()];
            answers.values(&input)?
        }
        Shape::Unknown => {
            input.description.push_str(" (Answer `true` if the flag takes no value.)");
            answers.values(&input)?
        }
    };

    let mut words = Vec::new();
    for value in values {
        match (shape, value.as_str()) {
            (Shape::Switch, "true" | "") => words.push(flag.to_owned()),
            (Shape::Boolean | Shape::Unknown, "true") if !flag.ends_with('=') => {
                words.push(with_dashes(flag));
            }
            (Shape::Unknown, "") => words.push(with_dashes(flag)),
            (_, "") if argument["value"] == "" => words.push(with_dashes(flag)),
            (Shape::Switch, "false") if argument["format"] != "boolean" => {}
            (_, "") => {}
            (_, value) => words.extend(with_value(&with_dashes(flag), value, shape)),
        }
        if shape == Shape::Boolean && value == "false" && argument["value"].is_null() {
            answers.warn(format!(
                "it is started with {}. If that flag takes no value, leave it out with \
                 --input {name}=",
                with_value(&with_dashes(flag), &value, shape).join(" ")
            ));
        }
    }
    Ok(words)
}

fn shape_of(argument: &Value, name: &str) -> Shape {
    let is_boolean = argument["format"] == "boolean";
    let has_value = VALUE_KEYS.iter().any(|key| !argument[key].is_null());
    let has_value_format = !is_boolean && !argument["format"].is_null();
    let is_required = argument["isRequired"] == true;
    let description = text(&argument["description"]).to_lowercase();
    let first_word = description.split_whitespace().next();

    if is_boolean && (has_value || !is_required) {
        return Shape::Boolean;
    }
    if has_value || argument["isSecret"] == true || argument["isRepeated"] == true {
        return Shape::TakesValue;
    }
    let is_optional = argument["isRequired"] == false;
    if KNOWN_SWITCHES.contains(&name) && !is_optional {
        return Shape::Switch;
    }
    // `string` is the default format, which tools write out for every argument.
    if has_value_format && argument["format"] != "string" {
        return Shape::TakesValue;
    }
    match first_word {
        None if !is_optional && !has_value_format => Shape::Switch,
        _ if is_boolean => Shape::Boolean,
        Some(verb) if is_required && SWITCH_VERBS.contains(&verb) => Shape::Switch,
        _ => Shape::Unknown,
    }
}

/// Every parser takes `--flag value`, but for a value that is optional or looks like a flag.
fn with_value(flag: &str, value: &str, shape: Shape) -> Vec<String> {
    let is_optional_value = shape != Shape::TakesValue && value == "false";
    if flag.ends_with('=') {
        vec![format!("{flag}{value}")]
    } else if flag.len() > 2 && (is_optional_value || value.starts_with('-')) {
        vec![format!("{flag}={value}")]
    } else {
        vec![flag.to_owned(), value.to_owned()]
    }
}

/// The schema wants the dashes in the name, and some publishers leave them out.
fn with_dashes(flag: &str) -> String {
    if flag.starts_with('-') { flag.to_owned() } else { format!("--{flag}") }
}
