//! What a failed call or command was given: the paths and the programs among its arguments.

use std::path::{Path, PathBuf};

use super::failure::Argument;
use super::mentions::{self, Mention, Places};
use super::symptom::{has_symptom, has_word};

const MAX_ARGUMENTS: usize = 32;
const MAX_PATHS: usize = 16;
const MAX_LINES_OF_AN_ARGUMENT: usize = 8;

/// The words of keys whose values are text to store, in which a path is not opened.
const CONTENT_KEYS: &[&str] =
    &["content", "contents", "body", "message", "description", "title", "old", "new"];
const SEARCH_KEYS: &[&str] = &["pattern", "regex", "search", "needle", "term", "keyword"];
const PATH_KEYS: &[&str] = &["path", "paths", "file", "filename", "dir", "directory", "folder"];
/// The words of keys and options whose values are written.
const OUTPUT_KEYS: &[&str] = &["o", "out", "output", "outfile", "dest", "destination", "save"];
/// The words of the tools and programs that change the paths that they are given.
const WRITERS: &[&str] = &[
    "write", "edit", "append", "save", "delete", "remove", "move", "rename", "truncate", "mkdir",
    "rmdir", "chmod", "touch", "rm", "mv", "tee",
];
/// The programs that read their first operand and write their last.
const COPIERS: &[&str] = &["cp", "ln", "rsync"];
const SEARCHERS: &[&str] = &["grep", "rg", "ag"];

#[derive(Default)]
pub(super) struct Given {
    pub(super) paths: Vec<GivenPath>,
    /// The words that stand where a shell expects a program.
    pub(super) programs: Vec<String>,
    /// All of the arguments' text but what is only stored or searched for.
    pub(super) text: String,
    /// Whether an answer that holds an error may only be repeating or finding what it was given.
    pub(super) invites_quoting: bool,
}

pub(super) struct GivenPath {
    pub(super) mention: Mention,
    pub(super) is_written: bool,
}

impl Given {
    pub(super) fn of_call(tool: &str, arguments: &[Argument], places: &Places<'_>) -> Self {
        let mut given = Self::default();
        for Argument { key, value } in arguments.iter().take(MAX_ARGUMENTS) {
            let is_path = has_word(key, PATH_KEYS);
            let is_search = !is_path && has_word(key, SEARCH_KEYS);
            given.invites_quoting |= is_search || has_symptom(value.as_bytes());
            if !is_search && (is_path || !has_word(key, CONTENT_KEYS)) {
                given.add(value, has_word(key, OUTPUT_KEYS), places);
            }
        }
        let creates_path = has_word(tool, &["create"]) && has_word(tool, PATH_KEYS);
        let names_its_output = given.paths.iter().any(|path| path.is_written);
        if (has_word(tool, WRITERS) || creates_path) && !names_its_output {
            for path in &mut given.paths {
                path.is_written = true;
            }
        }
        given.invites_quoting |= given.programs.iter().any(|name| SEARCHERS.contains(&&**name));
        given
    }

    /// `command` is a program and its arguments.
    pub(super) fn of_command(command: &[String], places: &Places<'_>) -> Self {
        let mut given = Self::default();
        let mut before = command.first().cloned().unwrap_or_default();
        for word in command.iter().skip(1).take(MAX_ARGUMENTS) {
            given.add(word, is_written_after(&before), places);
            before = format!("{before} {}", word.replace(char::is_whitespace, "_"));
        }
        given
    }

    pub(super) fn writes(&self, path: &Path) -> bool {
        self.paths.iter().any(|given| given.is_written && given.mention.path == path)
    }

    /// Whether the path is one of those given, lies inside one, or is a folder on the way to one.
    pub(super) fn leads_to(&self, path: &Path) -> bool {
        let mut given = self.paths.iter().map(|given| &given.mention.path);
        given.any(|given| {
            given.parent().is_some() && (path.starts_with(given) || given.starts_with(path))
        })
    }

    fn add(&mut self, value: &str, is_written: bool, places: &Places<'_>) {
        self.text += value;
        self.text.push('\n');
        if let Some(mention) = as_one_path(value, places) {
            let is_program = mention.relative.is_some() && !mention.path.exists();
            self.programs.extend(is_program.then(|| value.to_owned()));
            return self.add_path(mention, is_written);
        }
        let commands = value.split([';', '|', '&', '\n']).take(MAX_LINES_OF_AN_ARGUMENT);
        let first_words = commands.filter_map(|command| command.split_whitespace().next());
        self.programs.extend(first_words.map(str::to_owned));
        for line in value.lines().take(MAX_LINES_OF_AN_ARGUMENT) {
            for mention in mentions::in_line(line, places) {
                let is_written = is_written_after(&line[..mention.range.start]);
                self.add_path(mention, is_written);
            }
        }
    }

    fn add_path(&mut self, mention: Mention, is_written: bool) {
        if self.paths.len() < MAX_PATHS {
            self.paths.push(GivenPath { mention, is_written });
        }
    }
}

/// The absolute folders among a call's arguments, from which its relative paths may start.
pub(super) fn folders_among(arguments: &[Argument]) -> impl Iterator<Item = PathBuf> {
    let paths = arguments.iter().take(MAX_ARGUMENTS).map(|argument| PathBuf::from(&argument.value));
    paths.filter(|path| path.is_absolute() && path.is_dir())
}

/// Returns `None` for a value that is a sentence or a command line, or no path at all.
fn as_one_path(value: &str, places: &Places<'_>) -> Option<Mention> {
    let mention = mentions::whole(value, places)?;
    if mention.path.exists() {
        return Some(mention);
    }
    let is_one_path = match mention.relative {
        Some(_) => !value.contains([' ', '\n', '=']) && mentions::is_shaped_like_a_file(value),
        None => !value.contains('\n') && !value.contains(" /") && !value.contains(" -"),
    };
    is_one_path.then_some(mention)
}

/// Whether the path that follows this much of a command line is written.
fn is_written_after(before: &str) -> bool {
    let command = before.rsplit([';', '|', '&']).next().unwrap_or_default();
    let command = command.trim_end_matches([' ', '\'', '"', '=']);
    let mut words = command.split_whitespace();
    let program = words.next().unwrap_or_default().rsplit('/').next().unwrap_or_default();
    let last = words.clone().next_back().unwrap_or(program);
    let has_operand = words.any(|word| !word.starts_with('-'));
    command.ends_with('>')
        || last.starts_with('-') && has_word(last, OUTPUT_KEYS)
        || WRITERS.contains(&program)
        || COPIERS.contains(&program) && has_operand
}
