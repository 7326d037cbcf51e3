//! Servers that download packages by themselves each time that they start.
//!
//! A confined package manager does not see the user's settings. Without them it could take a public
//! package for a private one of the same name, or one that is newer than the user allows.

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_manifest::runner;
use stockade_store::file;
use stockade_types::package::Ecosystem;

use super::Unmovable;
use super::own_code::OwnCode;
use super::recipe::LocalRecipe;

const MAX_TEXT_BYTES: u64 = 1 << 20;
const SHELLS: &[&str] = &["sh", "bash", "zsh"];
/// Parts of the names of the settings that decide which packages are downloaded.
const SOURCE_SETTINGS: &[&str] = &[
    "registry",
    "before",
    "release-age",
    "index",
    "find-links",
    "exclude-newer",
    "constraint",
    "override",
    "offline",
    "config-file",
    "userconfig",
];

/// Looks for a runner such as `npx` in the shell script that a command runs. Returns a note if
/// there is one. `recipe` has today's values, and `start` is the folder that the command starts in.
pub(super) fn check_shell_script(
    user: &UserContext,
    recipe: &LocalRecipe,
    start: &Path,
) -> Result<Option<String>, Unmovable> {
    let text = shell_script(user, recipe, start).unwrap_or_default();
    let commands = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let ends_word = |c: char| !c.is_ascii_alphanumeric();
    let words: Vec<_> = commands.flat_map(|line| line.split(ends_word)).collect();
    for (index, word) in words.iter().enumerate() {
        if let Some((found, _)) = runner::split(&words[index..]) {
            return check(user, recipe, word, found.ecosystem()).map(Some);
        }
    }
    Ok(None)
}

/// Returns the text of the shell script that a command runs, if it runs one.
pub(super) fn shell_script(
    user: &UserContext,
    recipe: &LocalRecipe,
    start: &Path,
) -> Option<String> {
    let words = &recipe.words;
    let is_shell = SHELLS.contains(&runner::program_name(&words[0]));
    let index = if is_shell { OwnCode::of(words).entry_point? } else { 0 };
    let text = text_of(&start.join(user.expand_path(&words[index], start)));
    let first_line = text.lines().next().unwrap_or_default();
    let has_shell_line = first_line.starts_with("#!") && first_line.trim_end().ends_with("sh");
    (is_shell || has_shell_line).then_some(text)
}

/// Fails if `tool` would miss one of the user's settings. Otherwise returns the note for the plan.
pub(super) fn check(
    user: &UserContext,
    recipe: &LocalRecipe,
    tool: &str,
    ecosystem: Ecosystem,
) -> Result<String, Unmovable> {
    match missed_setting(user, recipe, ecosystem) {
        Some(setting) => Err(Unmovable::MissesSettings { tool: tool.to_owned(), setting }),
        None => Ok(format!("has `{tool}` download packages when it starts, and none is locked")),
    }
}

/// Returns the name of the variable or of the file.
fn missed_setting(
    user: &UserContext,
    recipe: &LocalRecipe,
    ecosystem: Ecosystem,
) -> Option<String> {
    let config = user.variable("XDG_CONFIG_HOME").map_or(user.home.join(".config"), PathBuf::from);
    let (prefix, files) = match ecosystem {
        Ecosystem::Npm => ("npm_config_", vec![user.home.join(".npmrc")]),
        Ecosystem::Pypi => {
            let folders = [config, "/etc/xdg".into(), "/etc".into()];
            ("uv_", folders.map(|folder| folder.join("uv/uv.toml")).into())
        }
    };
    for name in user.env.keys().filter_map(|name| name.to_str()) {
        let is_managers = name.to_lowercase().starts_with(prefix);
        if is_managers && names_source_setting(name) && !recipe.env.contains_key(name) {
            return Some(name.to_owned());
        }
    }
    let has_setting = |path: &&PathBuf| {
        let text = text_of(path);
        // A line that starts with `//` is a login, which chooses no package.
        let mut lines = text.lines().filter(|line| !line.trim_start().starts_with(['#', ';', '/']));
        lines.any(|line| names_source_setting(line.split('=').next().unwrap_or_default()))
    };
    files.iter().find(has_setting).map(|path| user.abbreviate(path))
}

fn names_source_setting(name: &str) -> bool {
    let name = name.to_lowercase().replace('_', "-");
    SOURCE_SETTINGS.iter().any(|setting| name.contains(setting))
}

/// A file that cannot be read counts as empty.
pub(super) fn text_of(path: &Path) -> String {
    let bytes = file::read(path, MAX_TEXT_BYTES).unwrap_or_default();
    stockade_document::decode(&bytes).unwrap_or_default()
}
