//! Java ignores TMPDIR and HOME. It writes to `/tmp`, and to the account's home folder.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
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

/// Points Java at the private TMPDIR.
pub(crate) fn use_temporary_folder(env: &mut Environment, temporary: &Path) {
    set_property(env, "java.io.tmpdir", temporary);
}

/// Points Java at the addon's HOME.
pub(crate) fn use_home(env: &mut Environment, home: &Path) {
    set_property(env, "user.home", home);
}

/// An option that the entry sets comes later, and so wins.
fn set_property(env: &mut Environment, name: &str, folder: &Path) {
    let mut options = OsString::from(format!("-D{name}="));
    options.push(quoted(folder));
    if let Some(own_options) = env.get(OsStr::new(OPTIONS_VARIABLE)) {
        options.push(" ");
        options.push(own_options);
    }
    env.insert(OPTIONS_VARIABLE.into(), options);
}

/// Java splits the variable at spaces outside quotes, and has no escape character.
fn quoted(path: &Path) -> OsString {
    let mut text = vec![b'"'];
    for byte in path.as_os_str().as_bytes() {
        match byte {
            b'"' => text.extend(br#""'"'""#),
            _ => text.push(*byte),
        }
    }
    text.push(b'"');
    OsString::from_vec(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(folder: &Path, text: &str) -> Program {
        let file = folder.join("start");
        std::fs::write(&file, text).unwrap();
        let interpreter = Some("/bin/sh".into());
        Program { file, interpreter, interpreter_args: Vec::new(), interpreter_may_change: false }
    }

    #[test]
    fn java_is_found_in_a_command_and_in_a_start_script() {
        let folder = tempfile::tempdir().unwrap();
        let finds = |text: &str, argument: &str| {
            may_be_started_by(&script(folder.path(), text), &[argument.into()])
        };
        assert!(finds("exec \"$@\"", "/usr/bin/java"));
        assert!(finds("exec \"$JAVA_HOME/bin/$name\" -jar server.jar", "serve"));
        assert!(!finds("exec node server.js", "--language=javascript"));
    }

    #[test]
    fn folders_are_quoted_and_come_before_the_entrys_options() {
        let mut env = Environment::from([(OPTIONS_VARIABLE.into(), "-Xmx1g".into())]);
        use_temporary_folder(&mut env, "/my files".as_ref());
        use_home(&mut env, "/a\"b".as_ref());
        assert_eq!(
            env[OsStr::new(OPTIONS_VARIABLE)],
            r#"-Duser.home="/a"'"'"b" -Djava.io.tmpdir="/my files" -Xmx1g"#
        );
    }
}
