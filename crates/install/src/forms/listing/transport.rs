//! Builds a command from a `server.json`'s package, or an endpoint from its remote.
//!
//! A *field* is an argument, a variable or a header. Either the user supplies a field's value, or
//! the field has a fixed `value`, in which the user supplies each `{variable}`.

use serde_json::Value;
use stockade_document::Problem;
use stockade_manifest::transport::{LocalCommand, RemoteEndpoint};
use stockade_types::package::{Ecosystem, Package};
use stockade_types::template;

use crate::Error;
use crate::forms::answers::Answers;
use crate::forms::input::{Input, InputKind};
use crate::forms::json::{elements, members, text, texts};

/// A text with `{variable}` placeholders.
struct Pattern<'a> {
    text: &'a str,
    /// The declarations of the variables, by name.
    variables: &'a Value,
    /// Whether the text is needed, which makes each of its variables required.
    is_required: bool,
}

/// Returns an `npx` or `uvx` command, which drafting a candidate turns into an install.
pub(crate) fn package_command(
    package: &Value,
    answers: &mut Answers<'_>,
) -> Result<LocalCommand, Error> {
    let (ecosystem, runner) = if package["registryType"] == "npm" {
        (Ecosystem::Npm, "npx")
    } else {
        (Ecosystem::Pypi, "uvx")
    };
    let mut args = vec![requirement(ecosystem, package)?];
    for (index, argument) in elements(&package["packageArguments"]).iter().enumerate() {
        args.extend(argument_words(argument, index + 1, answers)?);
    }

    let mut command = LocalCommand::new(runner).with_args(args);
    for variable in elements(&package["environmentVariables"]) {
        let name = text(&variable["name"]);
        if let Some(value) = field_values(variable, &name, answers)?.pop() {
            command.env.insert(name, template::literal(&value));
        }
    }
    Ok(command)
}

pub(crate) fn remote_endpoint(
    remote: &Value,
    answers: &mut Answers<'_>,
) -> Result<RemoteEndpoint, Error> {
    let pattern =
        Pattern { text: &text(&remote["url"]), variables: &remote["variables"], is_required: true };
    let url = pattern.fill(answers)?.unwrap_or_default();
    let mut endpoint = RemoteEndpoint::new(url.parse()?);
    for header in elements(&remote["headers"]) {
        let name = text(&header["name"]);
        if let Some(value) = field_values(header, &name, answers)?.pop() {
            endpoint.headers.insert(name, value);
        }
    }
    Ok(endpoint)
}

/// Returns the package's name and version, as its package manager writes them.
fn requirement(ecosystem: Ecosystem, listed: &Value) -> Result<String, Problem> {
    let mut package = Package::parse(ecosystem, &text(&listed["identifier"]))?;
    if let Some(version) = listed["version"].as_str()
        && !version.is_empty()
        && version != "latest"
    {
        package = package.at(Some(version));
    }
    // Parsing again checks the version, which could otherwise be a path or an address.
    Ok(Package::parse(ecosystem, &package.requirement())?.requirement())
}

/// Returns the words that one argument adds to the command. `position` counts from 1.
fn argument_words(
    argument: &Value,
    position: usize,
    answers: &mut Answers<'_>,
) -> Result<Vec<String>, Error> {
    let flag_name = if argument["type"] == "named" { argument["name"].as_str() } else { None };
    let label = flag_name.or(argument["valueHint"].as_str()).or(argument["name"].as_str());
    let input_name = match label {
        Some(label) => label.trim_start_matches('-').to_owned(),
        None => format!("argument{position}"),
    };
    let flag = flag_name.map(with_dashes);

    let mut words = Vec::new();
    for value in field_values(argument, &input_name, answers)? {
        if let Some(flag) = &flag {
            if argument["format"] == "boolean" {
                if value == "true" {
                    words.push(flag.clone());
                }
                continue;
            }
            words.push(flag.clone());
        }
        if !value.is_empty() {
            words.push(value);
        }
    }
    Ok(words)
}

fn with_dashes(flag: &str) -> String {
    if flag.starts_with('-') { flag.to_owned() } else { format!("--{flag}") }
}

fn field_values(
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
    let filled = Pattern { text: &fixed, variables: &variables, is_required }.fill(answers)?;
    Ok(filled.into_iter().collect())
}

fn first_placeholder(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once('{')?;
    let (name, _) = rest.split_once('}')?;
    Some(name)
}

impl Pattern<'_> {
    /// Returns the text with its placeholders replaced. `None` if a variable has no value.
    fn fill(&self, answers: &mut Answers<'_>) -> Result<Option<String>, Error> {
        let mut filled = self.text.to_owned();
        let mut is_complete = true;
        // Every variable is asked for even after a gap, so that each counts as a known input.
        for (name, variable) in members(self.variables) {
            let placeholder = format!("{{{name}}}");
            if !self.text.contains(&placeholder) {
                continue;
            }
            match self.value_of(name, variable, answers)? {
                Some(value) => filled = filled.replace(&placeholder, &value),
                None => is_complete = false,
            }
        }
        Ok(if is_complete { Some(filled) } else { None })
    }

    fn value_of(
        &self,
        name: &str,
        variable: &Value,
        answers: &mut Answers<'_>,
    ) -> Result<Option<String>, Error> {
        if let Some(fixed) = texts(&variable["value"]).pop() {
            return Ok(Some(fixed));
        }
        let mut input = read_input(variable, name);
        input.is_required |= self.is_required;
        Ok(answers.values(&input)?.pop())
    }
}

fn read_input(field: &Value, name: &str) -> Input {
    Input {
        name: name.to_owned(),
        description: text(&field["description"]),
        choices: texts(&field["choices"]),
        is_list: field["isRepeated"] == true,
        kind: input_kind(field),
        is_required: field["isRequired"] == true,
        default: texts(&field["default"]),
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
