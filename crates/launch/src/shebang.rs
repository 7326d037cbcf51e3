//! The `#!` line of a script, whose bytes are untrusted.

use std::io::Read;
use std::path::Path;

use stockade_manifest::runner::program_name;
use stockade_store::file;

/// The kernel reads no more of a script than this.
const MAX_SHEBANG_BYTES: usize = 256;

/// The text after `#!`, without the space around it. It is never empty.
pub struct Shebang(String);

impl Shebang {
    /// Returns `None` if the file is not a script, or cannot be read.
    pub(crate) fn of_file(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        file::open_regular(path)
            .ok()?
            .take(MAX_SHEBANG_BYTES as u64)
            .read_to_end(&mut start)
            .ok()?;
        Self::parse(&start)
    }

    /// Reads the first line of a file's content, after any byte order mark.
    pub fn parse(content: &[u8]) -> Option<Self> {
        let start = String::from_utf8_lossy(content.get(..MAX_SHEBANG_BYTES).unwrap_or(content));
        let first_line = start.trim_start_matches('\u{FEFF}').lines().next()?;
        let text = first_line.strip_prefix("#!")?.trim();
        if text.is_empty() { None } else { Some(Self(text.to_owned())) }
    }

    /// The program that the kernel would start, which may be `env`.
    pub fn first_word(&self) -> &str {
        self.0.split_whitespace().next().unwrap_or_default()
    }

    /// The interpreter, and then its arguments. A leading `env` is skipped where that is possible.
    pub fn command(&self) -> Vec<String> {
        let Some((program, rest)) = self.0.split_once([' ', '\t']) else {
            return vec![self.0.clone()];
        };
        let rest = rest.trim();
        if program_name(program) == "env"
            && let Some(command) = command_after_env(rest)
        {
            return command;
        }
        // The kernel passes all the rest of the line as one argument.
        vec![program.to_owned(), rest.to_owned()]
    }
}

/// Splits the arguments of `env` into a command. Returns `None` if they start with a variable, or
/// with an option other than `-S`, since `env` must then really run.
fn command_after_env(arguments: &str) -> Option<Vec<String>> {
    let words = shlex::split(arguments.trim_start_matches("-S"))?;
    let first = words.first()?;
    if first.starts_with('-') || first.contains('=') { None } else { Some(words) }
}
