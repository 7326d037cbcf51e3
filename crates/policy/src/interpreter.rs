//! Tells an interpreter, and the script that it runs, from a command.

use std::path::Path;

use stockade_manifest::transport::LocalCommand;

pub const FAMILIES: &[&str] = &[
    "node", "nodejs", "python", "pypy", "ruby", "perl", "php", "java", "bun", "deno", "bash", "sh",
];
const SCRIPT_EXTENSIONS: &[&str] = &["py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "sh"];

/// The name of a known interpreter without its version. For `python3.13t` that is `python`.
pub fn family(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_str()?;
    let without_version = name.split(|c: char| c.is_ascii_digit()).next()?;
    FAMILIES.iter().copied().find(|family| *family == without_version)
}

/// The file that a command such as `python3 server.py` runs. Any other program's argument may be data.
pub(crate) fn script_of(command: &LocalCommand) -> Option<&str> {
    family(Path::new(&command.program))?;
    let script = command.args.first()?;
    // An interpreter can run a folder too, which may hold more than code.
    let extension = Path::new(script).extension()?.to_str()?;
    SCRIPT_EXTENSIONS.contains(&extension).then_some(script)
}
