//! Java ignores TMPDIR, and writes to `/tmp`.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::Path;

use stockade_store::file;

use crate::environment::Environment;
use crate::interpreter;
use crate::program::Program;

const OPTIONS_VARIABLE: &str = "JAVA_TOOL_OPTIONS";
/// A start script names Java within this many bytes.
const MAX_SCRIPT_BYTES: u64 = 16 * 1024;

/// Whether the command is Java, names it in an argument, or is a shell script that names it.
pub(crate) fn may_be_started_by(program: &Program, argv: &[OsString]) -> bool {
    let shell = program.interpreter.as_deref().and_then(interpreter::family);
    let mut script = Vec::new();
    if matches!(shell, Some("sh" | "bash"))
        && let Ok(file) = file::open_regular(&program.file)
    {
        // A script that cannot be read will not run either.
        let _ = file.take(MAX_SCRIPT_BYTES).read_to_end(&mut script);
    }
    names_java(&String::from_utf8_lossy(&script))
        || argv.iter().any(|word| names_java(&word.to_string_lossy()))
}

fn names_java(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.any(|word| ["java", "javac", "JAVA"].contains(&word))
}

/// Points Java at the private TMPDIR. An option that the entry sets comes later, and so wins.
pub(crate) fn use_temporary_folder(env: &mut Environment, temporary: &Path) {
    let mut options = OsString::from("-Djava.io.tmpdir=");
    options.push(temporary);
    if let Some(own_options) = env.get(OsStr::new(OPTIONS_VARIABLE)) {
        options.push(" ");
        options.push(own_options);
    }
    env.insert(OPTIONS_VARIABLE.into(), options);
}
