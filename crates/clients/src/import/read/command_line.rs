//! Finds the command that an entry really runs.

use serde_json::Value;
use stockade_launch::UserContext;
use stockade_manifest::runner::program_name;
use stockade_types::check_variable;

use super::reader::Reader;
use super::values::text_of;
use crate::entry::launch_settings;
use crate::{Client, Unmovable};

/// A script with any of these characters does more than start one command.
const SHELL_SYNTAX: &[char] = &['$', '`', ';', '&', '|', '<', '>', '(', '*', '\n', '~'];

/// A command without the wrappers that only start it.
pub(super) struct Unwrapped {
    /// The program and its arguments. There is at least one word.
    pub(super) words: Vec<String>,
    /// The variables that the wrappers set.
    pub(super) variables: Vec<(String, String)>,
    /// The folder that a shell changes to first.
    pub(super) cwd: Option<String>,
}

/// Returns the entry's program and arguments, with their placeholders still in them. The list is
/// empty if the entry has no command.
pub(super) fn written_words(reader: &Reader<'_>) -> Result<Vec<String>, Unmovable> {
    let entry = &reader.entry.value;
    let command = match &entry["command"] {
        nested @ Value::Object(_) => &nested["path"],
        command => command,
    };
    let mut words = match command.as_str().map(str::trim) {
        Some(text) if is_one_word(reader, text) => vec![text.to_owned()],
        _ => words_of(reader.user, command, "command")?,
    };
    if !words.is_empty() {
        words.extend(words_of(reader.user, &launch_settings(entry)["args"], "args")?);
    }
    if reader.entry.file.client == Client::Vscode {
        expand_tildes(reader.user, &mut words);
    }
    Ok(words)
}

/// A `command` with a space is a whole command line, unless a file has that very name.
fn is_one_word(reader: &Reader<'_>, command: &str) -> bool {
    let is_windows_path = command.get(1..3) == Some(":\\");
    if command.contains(char::is_whitespace) && !is_windows_path {
        reader.disk.is_file(&reader.absolute_path(&reader.expand(command).now))
    } else {
        !command.is_empty()
    }
}

/// Reads a list of words, or one line that is written as for a shell.
fn words_of(
    user: &UserContext,
    value: &Value,
    key: &'static str,
) -> Result<Vec<String>, Unmovable> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(words) => words.iter().map(|word| text_of(word, key)).collect(),
        line => split_line(user, &text_of(line, key)?),
    }
}

fn split_line(user: &UserContext, line: &str) -> Result<Vec<String>, Unmovable> {
    let mut words = shlex::split(line).ok_or(Unmovable::UnclosedQuote)?;
    expand_tildes(user, &mut words);
    Ok(words)
}

/// A shell does this, and of the clients only VS Code.
fn expand_tildes(user: &UserContext, words: &mut [String]) {
    for word in words.iter_mut().filter(|word| word.starts_with("~/")) {
        *word = user.expand_home(&*word).display().to_string();
    }
}

/// Removes each leading `NAME=VALUE`, `env`, `exec` and `cmd /c`, and each shell that only starts
/// one command.
pub(super) fn unwrap_command(mut words: Vec<String>) -> Result<Unwrapped, Unmovable> {
    let mut variables = Vec::new();
    let mut cwd = None;
    loop {
        let Some((program, args)) = words.split_first() else { return Err(Unmovable::NoCommand) };
        if !args.is_empty()
            && let Some((name, value)) = program.split_once('=')
            && check_variable(name).is_ok()
        {
            variables.push((name.to_owned(), value.to_owned()));
            words = args.to_vec();
            continue;
        }
        words = match (program_name(program), args) {
            ("env" | "exec", [first, ..]) if !first.starts_with('-') => args.to_vec(),
            ("cmd" | "cmd.exe", [flag, rest @ ..]) if flag.eq_ignore_ascii_case("/c") => {
                rest.to_vec()
            }
            ("sh" | "bash" | "zsh", [flag, script]) if flag == "-c" || flag == "-lc" => {
                match script.trim_start().strip_prefix("cd ").and_then(|rest| rest.split_once("&&"))
                {
                    Some((folder, rest)) if cwd.is_none() => {
                        let folder = <[String; 1]>::try_from(split_simple_script(folder)?);
                        let [folder] = folder.map_err(|_| Unmovable::ShellScript)?;
                        cwd = Some(folder);
                        split_simple_script(rest)?
                    }
                    _ => split_simple_script(script)?,
                }
            }
            _ => return Ok(Unwrapped { words, variables, cwd }),
        };
    }
}

fn split_simple_script(script: &str) -> Result<Vec<String>, Unmovable> {
    if script.contains(SHELL_SYNTAX) {
        return Err(Unmovable::ShellScript);
    }
    shlex::split(script).ok_or(Unmovable::ShellScript)
}
