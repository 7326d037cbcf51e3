//! Python orders a `set` of strings anew in each process. A server that builds a definition from
//! one would offer something else at every start, and have it withheld.

use std::ffi::OsString;

use crate::environment::Environment;
use crate::program::Program;

/// Python itself, and the tools that start it.
const STARTERS: &[&str] =
    &["python", "pypy", "uv", "uvx", "pipx", "poetry", "pdm", "hatch", "pixi", "conda", "venv"];

/// Fixes the order if the program may be Python, unless the user has chosen a seed.
pub(crate) fn fix(env: &mut Environment, program: &Program, argv: &[OsString]) {
    let names_python = |text: &str| {
        text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| STARTERS.contains(&word))
    };
    // A shell script can start anything.
    let shell = program.interpreter.as_deref().and_then(crate::interpreter::family);
    if matches!(shell, Some("sh" | "bash"))
        || argv.iter().any(|word| names_python(&word.to_string_lossy()))
    {
        env.entry("PYTHONHASHSEED".into()).or_insert_with(|| "0".into());
    }
}
