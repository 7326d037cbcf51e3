//! Reads an entry that has a command.

use std::path::Path;

use stockade_manifest::runner::{self, program_name};
use stockade_redact::{is_secret_name, secrets_in_arguments};
use stockade_types::{check_variable, template};

use super::command_line::unwrap_command;
use super::placeholders::Expanded;
use super::reader::Reader;
use super::remote;
use super::values::{assigns_secret, looks_like_secret, pairs_in, to_variable_name};
use crate::Unmovable;
use crate::entry::{self, VARIABLE_KEYS, launch_settings};
use crate::import::recipe::{LocalRecipe, Target, as_strs};

const MAX_ENV_FILE_BYTES: u64 = 1 << 20;

/// Reads the entry whose command is `words`. A command that only bridges to an address is read as
/// a remote server.
pub(super) fn read(reader: &mut Reader<'_>, words: Vec<String>) -> Result<Target, Unmovable> {
    let entry = &reader.entry.value;
    let mut variables = read_env_file(reader)?;
    for key in VARIABLE_KEYS {
        variables.extend(pairs_in(launch_settings(entry), key)?);
    }
    let command = unwrap_command(words)?;
    if let Some(args) = remote::bridge_arguments(&command.words) {
        variables.extend(command.variables);
        return Ok(Target::Remote(remote::read_bridged(reader, &args, &variables)?));
    }

    let mut recipe = LocalRecipe::default();
    // Only a variable that is written in the entry itself can stay there after the import.
    let in_entry = entry::variables(entry);
    for (name, written) in &variables {
        let expanded = reader.expand(written);
        if in_entry.contains_key(name) && should_stay_in_client(reader, name, written, &expanded) {
            let value =
                if is_known(&expanded) { Some(template::display(&expanded.text)) } else { None };
            recipe.client_variables.insert(name.clone(), value);
        } else {
            add_variable(reader, &mut recipe, name, written)?;
        }
    }
    for (name, written) in &command.variables {
        add_variable(reader, &mut recipe, name, written)?;
    }
    // Codex passes on those of the user's variables that `env_vars` names.
    for name in entry["env_vars"].as_array().into_iter().flatten() {
        if let Some(name) = name.as_str()
            && check_variable(name).is_ok()
        {
            recipe.client_variables.insert(name.to_owned(), None);
        }
    }

    recipe.words = read_words(reader, &command.words)?;
    let is_runner = runner::split(&as_strs(&recipe.words)).is_some();
    if is_runner && recipe.invocation().is_none() {
        let runner = program_name(&command.words[0]).to_owned();
        return Err(Unmovable::UnsupportedRunnerOptions { runner });
    }
    if let Some(cwd) = entry["cwd"].as_str()
        && !cwd.is_empty()
    {
        recipe.cwd = Some(reader.expand_fully(cwd)?.text);
    }
    Ok(Target::Local(recipe))
}

/// Fills in the words, and replaces each argument that holds a secret with a reference.
fn read_words(reader: &mut Reader<'_>, written: &[String]) -> Result<Vec<String>, Unmovable> {
    let mut expanded = Vec::new();
    for word in written {
        expanded.push(reader.expand_fully(word)?);
    }
    let texts: Vec<_> = expanded.iter().map(|word| word.text.clone()).collect();
    let secret_flag_values: Vec<_> =
        secrets_in_arguments(&texts).filter(|value| !value.is_empty()).collect();

    let mut words = texts.clone();
    for (index, argument) in expanded.iter().enumerate().skip(1) {
        if is_secret_argument(argument, &secret_flag_values) {
            words[index] = reader.extract_secret(&format!("ARGUMENT_{index}"), &argument.text);
        }
    }
    Ok(words)
}

/// `secret_flag_values` holds the values of flags such as `--token`.
fn is_secret_argument(argument: &Expanded, secret_flag_values: &[&str]) -> bool {
    let text = &argument.text;
    let holds_value = |value: &&str| text == value || text.ends_with(&format!("={value}"));
    argument.is_secret
        || looks_like_secret(text)
        || assigns_secret(&template::display(text))
        || secret_flag_values.iter().any(holds_value)
}

/// Whether the client should go on supplying a variable. That is so if only the client knows the
/// value, and if the entry merely refers to a secret that the user keeps in another variable.
fn should_stay_in_client(
    reader: &Reader<'_>,
    name: &str,
    written: &str,
    expanded: &Expanded,
) -> bool {
    if check_variable(name).is_err() {
        return false;
    }
    if !is_known(expanded) {
        return true;
    }
    let has_placeholder = expanded.text != template::literal(written);
    let only_refers = has_placeholder && !written.contains("{file:") && !looks_like_secret(written);
    only_refers && is_secret_variable(reader, name, expanded)
}

/// Adds a variable to the recipe, or to the secrets if the value is a secret.
fn add_variable(
    reader: &mut Reader<'_>,
    recipe: &mut LocalRecipe,
    name: &str,
    written: &str,
) -> Result<(), Unmovable> {
    let expanded = reader.expand_fully(written)?;
    let has_value = is_known(&expanded) && !expanded.text.trim().is_empty();
    let value = if has_value && is_secret_variable(reader, name, &expanded) {
        let secret_name = match check_variable(name) {
            Ok(()) => name.to_owned(),
            Err(_) => to_variable_name(name),
        };
        reader.extract_secret(&secret_name, &expanded.text)
    } else {
        expanded.text
    };
    // An addon gets each of its secrets as a variable anyway.
    if !reader.secrets.contains_key(name) {
        recipe.env.insert(name.to_owned(), value);
    }
    Ok(())
}

/// Whether the whole text is known here, without the client and without a prompt.
fn is_known(expanded: &Expanded) -> bool {
    expanded.unknown.is_empty() && expanded.inputs.is_empty()
}

fn is_secret_variable(reader: &Reader<'_>, name: &str, value: &Expanded) -> bool {
    value.is_secret
        || looks_like_secret(&value.text)
        || (is_secret_name(name) && !is_path(reader, &value.text))
}

/// A key in Base64 can start with a slash too, so an absolute path counts only if its top folder
/// exists.
fn is_path(reader: &Reader<'_>, text: &str) -> bool {
    let top_folder = Path::new(text).ancestors().find(|path| path.parent() == Some("/".as_ref()));
    text.starts_with("~/") || top_folder.is_some_and(|folder| reader.disk.is_dir(folder))
}

/// Reads the variables in the entry's `envFile`, if the entry has one.
fn read_env_file(reader: &mut Reader<'_>) -> Result<Vec<(String, String)>, Unmovable> {
    let Some(written) = reader.entry.value["envFile"].as_str() else { return Ok(Vec::new()) };
    let stored = reader.expand_fully(written)?.text;
    let content = reader.disk.read_text(&reader.absolute_path(&stored), MAX_ENV_FILE_BYTES);
    let content = content.ok_or(Unmovable::UnreadableEnvFile)?;
    Ok(content.lines().filter_map(parse_env_line).collect())
}

/// Reads `[export] NAME=VALUE`. The value may be in quotes, or be followed by a comment.
fn parse_env_line(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let name = name.trim();
    check_variable(name).ok()?;
    let value = value.trim();
    let value = match quoted_part(value) {
        Some(quoted) => quoted,
        None => value.split(" #").next()?,
    };
    Some((name.to_owned(), value.to_owned()))
}

fn quoted_part(value: &str) -> Option<&str> {
    let quote = value.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let (quoted, _) = value[1..].split_once(quote)?;
    Some(quoted)
}
