//! Builds the command that a bundle's manifest describes.

use std::path::Path;

use serde_json::Value;
use stockade_manifest::transport::LocalCommand;
use stockade_types::template;

use super::manifest::{PLATFORM, read_input};
use crate::Error;
use crate::forms::answers::Answers;
use crate::forms::json::{members, text, texts};

/// Stands for the bundle's folder until the bundle is unpacked.
pub(crate) const FOLDER_PLACEHOLDER: &str = "${__dirname}";
/// The placeholders for the user's folders, each with what follows the path of home.
const USER_FOLDERS: [(&str, &str); 4] = [
    ("${HOME}", ""),
    ("${DESKTOP}", "/Desktop"),
    ("${DOCUMENTS}", "/Documents"),
    ("${DOWNLOADS}", "/Downloads"),
];

pub(super) fn build(manifest: &Value, answers: &mut Answers<'_>) -> Result<LocalCommand, Error> {
    let placeholders = Placeholders::ask(&manifest["user_config"], answers)?;
    let server = &manifest["server"];
    let mut command = unfilled_command(server, placeholders.home);
    command.args = placeholders.fill_arguments(&command.args);

    let config = &server["mcp_config"];
    let overrides = &config["platform_overrides"][PLATFORM];
    for (name, value) in members(&config["env"]).chain(members(&overrides["env"])) {
        let values = placeholders.fill(&text(value));
        if !values.is_empty() {
            command.env.insert(name.clone(), template::literal(&values.join(",")));
        }
    }
    Ok(command)
}

/// Returns the program, and the arguments with their placeholders still in them.
fn unfilled_command(server: &Value, home: &Path) -> LocalCommand {
    let entry_point = text(&server["entry_point"]);
    let server_type = server["type"].as_str().unwrap_or_default();
    let mut program = fill_system_placeholders(&text(setting(server, "command")), home);
    let mut args = texts(setting(server, "args"));

    // Stockade installs a `uv` bundle's dependencies itself, so `uv run` is replaced too.
    if program.is_empty() || server_type == "uv" {
        args = arguments_after(&entry_point, &args).to_vec();
        if server_type == "binary" {
            program = in_bundle(&entry_point);
        } else {
            program = if server_type == "node" { "node" } else { "python" }.to_owned();
            args.insert(0, in_bundle(&entry_point));
        }
    }

    let is_relative_path = program.contains('/') && !program.starts_with(['/', '$']);
    if program == entry_point || is_relative_path {
        program = in_bundle(&program);
    }
    for argument in &mut args {
        if *argument == entry_point {
            *argument = in_bundle(argument);
        }
    }
    LocalCommand::new(program).with_args(args)
}

/// Returns a member of `mcp_config`, or this system's override of that member.
fn setting<'a>(server: &'a Value, key: &str) -> &'a Value {
    let config = &server["mcp_config"];
    let overridden = &config["platform_overrides"][PLATFORM][key];
    if overridden.is_null() { &config[key] } else { overridden }
}

fn arguments_after<'a>(entry_point: &str, args: &'a [String]) -> &'a [String] {
    match args.iter().position(|argument| argument.ends_with(entry_point)) {
        Some(index) => &args[index + 1..],
        None => &[],
    }
}

fn in_bundle(path: &str) -> String {
    format!("{FOLDER_PLACEHOLDER}/{}", path.trim_start_matches("./"))
}

/// Fills in the path separator and the user's folders.
fn fill_system_placeholders(text: &str, home: &Path) -> String {
    let mut text = text.replace("${/}", "/").replace("${pathSeparator}", "/");
    for (placeholder, below_home) in USER_FOLDERS {
        text = text.replace(placeholder, &format!("{}{below_home}", home.display()));
    }
    text
}

/// The values of all placeholders but [`FOLDER_PLACEHOLDER`].
struct Placeholders<'a> {
    home: &'a Path,
    /// Each `${user_config.NAME}`, with the input's values.
    inputs: Vec<(String, Vec<String>)>,
}

impl<'a> Placeholders<'a> {
    fn ask(user_config: &Value, answers: &mut Answers<'a>) -> Result<Self, Error> {
        let home = &answers.user.home;
        let mut inputs = Vec::new();
        for (name, field) in members(user_config) {
            let mut input = read_input(name, field);
            for default in &mut input.default {
                *default = fill_system_placeholders(default, home);
            }
            input.default.retain(|default| !default.is_empty());
            inputs.push((format!("${{user_config.{name}}}"), answers.values(&input)?));
        }
        Ok(Self { home, inputs })
    }

    /// Fills in one word. A word that is only an input's placeholder becomes one word for each of
    /// the input's values, and so may vanish. Inside a longer word, commas join the values.
    fn fill(&self, word: &str) -> Vec<String> {
        if let Some((_, values)) = self.inputs.iter().find(|(placeholder, _)| placeholder == word) {
            return values.clone();
        }
        let mut word = fill_system_placeholders(word, self.home);
        for (placeholder, values) in &self.inputs {
            word = word.replace(placeholder, &values.join(","));
        }
        vec![word]
    }

    fn fill_arguments(&self, args: &[String]) -> Vec<String> {
        let mut filled = Vec::new();
        let mut follows_option = false;
        for argument in args {
            let words = self.fill(argument);
            // If an option's value vanished, the option would take the next argument instead.
            if words.is_empty() && follows_option {
                filled.push(String::new());
            }
            filled.extend(words);
            follows_option = argument.starts_with('-') && !argument.contains('=');
        }
        filled
    }
}
