//! The file that a command means, and the interpreter that runs it.

mod locate;

use std::ffi::OsString;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use stockade_sandbox::is_always_readable;
use stockade_store::file;

use self::locate::locate;
pub(crate) use self::locate::{holds_shims, is_executable};
pub use self::locate::{on_path, path_printed_by, users_tool};
use crate::shebang::Shebang;
use crate::{Error, UserContext};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program {
    /// An absolute path. Its links are kept, since a program may act on the name it is called by.
    pub file: PathBuf,
    pub interpreter: Option<PathBuf>,
    pub interpreter_args: Vec<String>,
    /// Whether the `#!` line names something other than a path in the system's folders. The
    /// interpreter could then be another one next time, since PATH and the script can both change.
    pub interpreter_may_change: bool,
}

impl Program {
    /// Finds a command, which is either a name on PATH or a path relative to `folder`. An
    /// `interpreter` takes the place of the one that a script names.
    pub fn find(
        user: &UserContext,
        command: &Path,
        folder: &Path,
        interpreter: Option<PathBuf>,
    ) -> Result<Self, Error> {
        let file = locate(user, command, folder)?;
        if interpreter.is_none() && !is_executable(&file) {
            return Err(Error::NotRunnable {
                path: file,
                source: ErrorKind::PermissionDenied.into(),
            });
        }
        let shebang = Shebang::of_file(&file).map(|shebang| shebang.command());
        let mut words = shebang.unwrap_or_default().into_iter();
        let named_by_script = words.next().map(PathBuf::from);
        let interpreter_may_change =
            named_by_script.as_ref().is_some_and(|path| !is_always_readable(path));
        let interpreter = match interpreter.or(named_by_script) {
            Some(interpreter) => Some(locate(user, &interpreter, folder)?),
            None => None,
        };
        Ok(Self { file, interpreter, interpreter_args: words.collect(), interpreter_may_change })
    }

    /// The file to execute, and then the words that go before the command's own arguments.
    pub(crate) fn argv(&self) -> Vec<OsString> {
        let mut argv = Vec::new();
        if let Some(interpreter) = &self.interpreter {
            argv.push(interpreter.into());
        }
        argv.extend(self.interpreter_args.iter().map(OsString::from));
        argv.push(self.file.clone().into());
        argv
    }
}

/// Whether the file is a native executable: ELF, or Mach-O for one processor or for several.
pub fn is_binary(path: &Path) -> bool {
    const MAGICS: [&[u8; 4]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let Ok(mut file) = file::open_regular(path) else { return false };
    let mut magic = [0; 4];
    file.read_exact(&mut magic).is_ok() && MAGICS.contains(&&magic)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_of_either_system_is_native_and_a_script_is_not() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mach_o = 0xfeed_facf_u32.to_le_bytes();
        let universal = 0xcafe_babe_u32.to_be_bytes();
        for (start, is_native) in
            [(b"\x7fELF", true), (&mach_o, true), (&universal, true), (b"#!/b", false)]
        {
            std::fs::write(&file, start).unwrap();
            assert_eq!(is_binary(file.path()), is_native, "{start:?}");
        }
    }
}
