//! Finds the words of a command that name the server's own code, rather than its data.

use std::path::Path;

use stockade_manifest::runner::program_name;

const SCRIPT_EXTENSIONS: &[&str] =
    &["js", "mjs", "cjs", "ts", "mts", "py", "rb", "php", "sh", "jar", "dll"];
/// Programs that run the file which they are given.
const INTERPRETERS: &[&str] =
    &["node", "tsx", "ts-node", "python", "pypy", "ruby", "php", "bash", "sh", "zsh"];
/// Programs that run a project.
const PROJECT_TOOLS: &[&str] = &[
    "uv", "poetry", "pdm", "pipenv", "hatch", "pixi", "npm", "pnpm", "yarn", "bun", "deno", "go",
    "cargo", "dotnet",
];
const SUBCOMMANDS: &[&str] = &["run", "exec", "task"];
/// With these flags a tool changes to the folder, which holds the project.
const DIRECTORY_FLAGS: &[&str] = &["--directory", "--cwd", "--dir", "--prefix", "-C"];
const PROJECT_FLAGS: &[&str] = &["--project", "--manifest-path"];
/// The other flags of these programs that are followed by a value.
const VALUE_FLAGS: &[&str] = &[
    "--with",
    "-w",
    "--with-editable",
    "--with-requirements",
    "--python",
    "-p",
    "--extra",
    "--group",
    "--package",
    "--env-file",
    "--index",
    "--index-url",
    "--default-index",
    "--extra-index-url",
    "--config",
    "--filter",
    "--bin",
    "--require",
    "-r",
    "--import",
    "--loader",
    "-W",
    "-X",
];

/// Each number is a position among the command's words. For `--flag=value` it is that word's.
#[derive(Default)]
pub(super) struct OwnCode {
    /// The folder that the tool changes to.
    pub(super) directory: Option<usize>,
    /// The project's folder, where the tool does not change to it.
    pub(super) project: Option<usize>,
    /// The script, the folder or the command that is run.
    pub(super) entry_point: Option<usize>,
    /// The first script, which may be an argument of the entry point, as in `fastmcp run app.py`.
    pub(super) script: Option<usize>,
    /// The name after `-m`.
    pub(super) module: Option<usize>,
    /// The flags that the interpreter or the tool takes for itself.
    pub(super) flags: Vec<usize>,
    /// Whether the program runs code that it is given.
    pub(super) has_launcher: bool,
}

impl OwnCode {
    pub(super) fn of(words: &[String]) -> Self {
        let script = words.iter().position(|word| is_script(Path::new(value_of(word))));
        let has_launcher = is_launcher(&words[0]);
        let mut code = Self { script, has_launcher, ..Self::default() };
        let mut index = 1;
        while has_launcher && let Some(word) = words.get(index) {
            let flag = word.split('=').next().unwrap_or_default();
            let value_index = if word.contains('=') { index } else { index + 1 };
            let value = (value_index < words.len()).then_some(value_index);
            if word.starts_with('-') {
                code.flags.push(index);
            }
            if flag == "-m" || flag == "--module" {
                code.module = value;
                break;
            } else if flag == "-c" || flag == "-e" {
                break;
            } else if DIRECTORY_FLAGS.contains(&flag) {
                code.directory = value;
                index = value_index;
            } else if PROJECT_FLAGS.contains(&flag) {
                code.project = value;
                index = value_index;
            } else if VALUE_FLAGS.contains(&flag) {
                index = value_index;
            } else if !word.starts_with('-') && !SUBCOMMANDS.contains(&flag) && !is_launcher(word) {
                code.entry_point = Some(index);
                break;
            }
            index += 1;
        }
        code
    }

    pub(super) fn is_code(&self, index: usize) -> bool {
        let named = [self.directory, self.project, self.entry_point, self.script];
        let last_flag = self.flags.last().copied().unwrap_or(0);
        // What comes before the launcher's last flag is for the launcher, which only reads it.
        index <= last_flag || named.contains(&Some(index)) || Some(index) < self.entry_point
    }
}

/// Whether a program is one of the known ones, with or without a version as in `python3.12`.
fn is_launcher(program: &str) -> bool {
    is_interpreter(program) || PROJECT_TOOLS.contains(&program_name(program))
}

pub(super) fn is_interpreter(program: &str) -> bool {
    let name = program_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.contains(&name)
}

pub(super) fn is_script(path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str());
    extension.is_some_and(|extension| SCRIPT_EXTENSIONS.contains(&extension))
}

/// Returns the value of a `--flag=value`, or else the whole word.
pub(super) fn value_of(word: &str) -> &str {
    match word.split_once('=') {
        Some((_, value)) if word.starts_with('-') => value,
        _ => word,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_own_words_are_code_and_the_servers_are_not() {
        for (line, data) in [
            ("uv --directory /a run python -m demo /b", "demo /b"),
            ("uv run --project . rag serve --directory .", "serve --directory ."),
            ("uv run --with mcp mcp run /a/server.py /b", "run /b"),
            ("npm --prefix=/a run start /b", "/b"),
            ("go run ./cmd/server ./data", "./data"),
            ("node --env-file .env . /b", "/b"),
            ("server --directory /b", "--directory /b"),
        ] {
            let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
            let code = OwnCode::of(&words);
            let rest = (0..words.len()).filter(|index| !code.is_code(*index));
            assert_eq!(rest.map(|index| &*words[index]).collect::<Vec<_>>().join(" "), data);
        }
    }
}
