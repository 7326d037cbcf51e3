//! Builds a command from a `server.json`'s package, or an endpoint from its remote.

use serde_json::Value;
use stockade_manifest::transport::{LocalCommand, RemoteEndpoint};
use stockade_types::template;

use super::arguments;
use super::field::{Pattern, field_values, read_input};
use super::runner_words::runner_words;
use crate::Error;
use crate::forms::answers::Answers;
use crate::forms::json::{elements, text};

/// Returns an `npx` or `uvx` command, which drafting a candidate turns into an install.
pub(crate) fn package_command(
    package: &Value,
    answers: &mut Answers<'_>,
) -> Result<LocalCommand, Error> {
    let mut words = runner_words(package, answers)?;
    words.extend(arguments::words(&package["packageArguments"], answers)?);
    let mut command = LocalCommand::new(words.remove(0)).with_args(words);
    add_variables(package, &mut command, answers)?;
    Ok(command)
}

/// Adds the arguments and the variables that a `server.json` lists for a bundle.
pub(crate) fn add_to_bundle_command(
    package: &Value,
    command: &mut LocalCommand,
    answers: &mut Answers<'_>,
) -> Result<(), Error> {
    let words = arguments::words(&package["packageArguments"], answers)?;
    // Some publishers repeat the arguments of the bundle's own manifest.
    if !command.args.ends_with(&words) {
        command.args.extend(words);
    }
    add_variables(package, command, answers)
}

fn add_variables(
    package: &Value,
    command: &mut LocalCommand,
    answers: &mut Answers<'_>,
) -> Result<(), Error> {
    for variable in elements(&package["environmentVariables"]) {
        let name = text(&variable["name"]);
        let values = if variable["value"].is_null() && command.env.contains_key(&name) {
            // A bundle has set the variable already, so the user is not asked a second time.
            let mut input = read_input(variable, &name);
            input.is_required = false;
            input.default.clear();
            answers.values(&input)?
        } else {
            field_values(variable, &name, answers)?
        };
        if let Some(value) = values.last() {
            command.env.insert(name, template::literal(value));
        }
    }
    Ok(())
}

pub(crate) fn remote_endpoint(
    remote: &Value,
    answers: &mut Answers<'_>,
) -> Result<RemoteEndpoint, Error> {
    let pattern = Pattern {
        text: &text(&remote["url"]),
        variables: &remote["variables"],
        is_required: true,
        is_repeated: false,
    };
    let url = pattern.fill(answers)?.pop().unwrap_or_default();
    let mut endpoint = RemoteEndpoint::new(url.parse()?);
    for header in elements(&remote["headers"]) {
        let name = text(&header["name"]);
        if let Some(value) = field_values(header, &name, answers)?.pop() {
            endpoint.headers.insert(name, value);
        }
    }
    Ok(endpoint)
}
