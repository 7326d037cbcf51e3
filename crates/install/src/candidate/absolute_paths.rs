//! Makes the paths of a local command absolute, because a client starts the gateway in another
//! folder and with a shorter PATH.

use std::path::Path;

use stockade_launch::UserContext;
use stockade_launch::program::Program;
use stockade_manifest::transport::LocalCommand;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::template;

use crate::paths::to_stored;
use crate::{Download, Error, Origin};

/// Makes the entry's program and folder absolute, converts its arguments to stored form, and lists
/// a local manifest's folder as code.
pub(super) fn make_paths_absolute(
    user: &UserContext,
    origin: &Origin,
    download: Option<&Download>,
    server: &mut ServerEntry,
) -> Result<(), Error> {
    let Some(command) = server.transport.command_mut() else { return Ok(()) };
    let manifest_folder = match origin {
        Origin::File(manifest) => manifest.parent(),
        _ => None,
    };
    let base = manifest_folder.unwrap_or(&user.directory);

    // An addon can always read its code, so home and the folders above home never count as code.
    if let Some(folder) = manifest_folder
        && !user.home.starts_with(folder)
    {
        server.code.push(to_stored(folder)?);
    }
    for argument in &mut command.args {
        *argument = template::from_argument(argument);
    }

    let is_from_this_machine = manifest_folder.is_some() || *origin == Origin::Typed;
    if let Some(cwd) = &mut command.cwd {
        if !cwd.starts_with(['~', '{']) {
            *cwd = to_stored(&file::resolve(&base.join(&*cwd)))?;
        }
    } else if is_from_this_machine && names_file_in(command, base) {
        // `python server.py` means the file beside the manifest, or in the user's current folder.
        command.cwd = Some(to_stored(base)?);
    }

    // Staging sets the path of a downloaded program, and a launch fills in a placeholder.
    if download.is_some() || command.program.starts_with('{') {
        return Ok(());
    }
    let written = user.expand_path(&template::literal(&command.program), Path::new("/"));
    if let Some(program) = find_program(user, &written, base, manifest_folder) {
        command.program = to_stored(&program.file)?;
        if program.interpreter_may_change
            && let Some(interpreter) = &program.interpreter
        {
            server.interpreter = Some(to_stored(interpreter)?);
        }
    } else if written.components().count() > 1 {
        // A missing program is no error here. Trying the server reports it, and `--no-verify`
        // exists for a program that will be put in place later.
        command.program = to_stored(&base.join(written))?;
    }
    Ok(())
}

/// Whether an argument is the relative path of a file in `folder`.
fn names_file_in(command: &LocalCommand, folder: &Path) -> bool {
    command.args.iter().any(|word| !word.starts_with('/') && folder.join(word).is_file())
}

/// Looks for the program as a shell in `base` would, and then beside the manifest.
fn find_program(
    user: &UserContext,
    written: &Path,
    base: &Path,
    manifest_folder: Option<&Path>,
) -> Option<Program> {
    if let Ok(program) = Program::find(user, written, base, None) {
        return Some(program);
    }
    let beside_manifest = manifest_folder?.join(written);
    if !beside_manifest.is_file() {
        return None;
    }
    Program::find(user, &beside_manifest, base, None).ok()
}
