//! A program or a script on this machine, which an allowlist admits by its hash.

mod copy;
mod interpreter;

use std::fs;
use std::path::{Path, PathBuf};

use stockade_manifest::runner::program_name;
use stockade_policy::code_loading::{LAUNCHERS, could_load_code, interpreter_at, script_position};
use stockade_policy::evidence::Doubt;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::{Sha256Hash, template};

pub(crate) use self::copy::private_copy;
use crate::plan::Plan;
use crate::program::Program;
use crate::{UserContext, env_file};

const MAX_HASHED_BYTES: u64 = 2 << 30;

/// The one file that decides what a command does.
#[derive(Clone)]
pub(crate) struct InHouseCode {
    pub(crate) real: PathBuf,
    pub(crate) hash: Sha256Hash,
    /// The argument that names the file, if an interpreter is the command.
    pub(crate) argument: Option<usize>,
}

/// `None` for code that Stockade has installed, which its provenance speaks for.
pub(crate) fn find(plan: &Plan<'_>, server: &ServerEntry) -> Result<Option<InHouseCode>, Doubt> {
    let Some(command) = &plan.command else { return Ok(None) };
    let user = plan.user;
    let data = user.store.addon_home(&server.name);
    let is_installed =
        |path: &Path| path.starts_with(user.store.code_root()) && command.pin.is_none();
    if is_installed(&user.expand_path(&command.program, &data)) {
        return Ok(None);
    }
    let program = plan.program(&data);
    let program = program.map_err(|_| Doubt::Unreadable(template::display(&command.program)))?;
    let (real, argument) = code_of(plan, &program, &data)?;
    if is_installed(&real) {
        return Ok(None);
    }
    check_variables(plan, server)?;
    let hash = hash_of(&real).ok_or_else(|| Doubt::Unreadable(user.abbreviate(&real)))?;
    if argument.is_none()
        && let Some(name) = interpreter::same_on_path(user, &real, hash)
    {
        return Err(Doubt::Launcher(name));
    }
    Ok(Some(InHouseCode { real, hash, argument }))
}

fn code_of(
    plan: &Plan<'_>,
    program: &Program,
    data: &Path,
) -> Result<(PathBuf, Option<usize>), Doubt> {
    let real = file::resolve(&program.file);
    check_no_launcher(&program.file)?;
    check_no_launcher(&real)?;
    if let Some(interpreter) = &program.interpreter {
        interpreter::check_named_by(plan, &real, interpreter)?;
        interpreter::check_installed(plan, &file::resolve(interpreter))?;
        return Ok((real, None));
    }
    let Some(family) = interpreter_at(&real) else { return Ok((real, None)) };
    interpreter::check_installed(plan, &real)?;
    let position = script_position(family, plan.args())?;
    let script = template::expand(&plan.args()[position], &plan.user.directory, data);
    Ok((file::resolve(&plan.wanted_folder(data).join(script)), Some(position)))
}

pub(crate) fn check_no_launcher(program: &Path) -> Result<(), Doubt> {
    let path = program.to_string_lossy();
    match program_name(&path) {
        name if LAUNCHERS.contains(&name) => Err(Doubt::Launcher(name.to_owned())),
        _ => Ok(()),
    }
}

pub(crate) fn check_variables(plan: &Plan<'_>, server: &ServerEntry) -> Result<(), Doubt> {
    let mut own = plan.command.iter().flat_map(|command| command.env.keys());
    // Python loads `usercustomize.py` from its HOME.
    let from_entry = own.find(|name| could_load_code(name) || *name == "HOME").cloned();
    let inherited = || {
        let names = plan.user.env.keys().map(|name| name.to_string_lossy().into_owned());
        names.filter(|_| plan.isolation.permissions().is_none()).find(|name| could_load_code(name))
    };
    match from_entry.or_else(|| granted_code_loading_variable(plan.user, server)).or_else(inherited)
    {
        Some(name) => Err(Doubt::Variable(name)),
        None => Ok(()),
    }
}

/// Looks among the variables that get their values only at a launch.
pub(crate) fn granted_code_loading_variable(
    user: &UserContext,
    server: &ServerEntry,
) -> Option<String> {
    let mut names = server.grants().env;
    names.extend(server.secrets.iter().map(|secret| secret.name.clone()));
    if let Some(stored) = &server.env_file {
        let path = user.expand_path(stored, &user.store.addon_home(&server.name));
        // A file that cannot be read stops the launch later.
        let variables = env_file::read(&path, |_| true).unwrap_or_default();
        names.extend(variables.into_iter().map(|(name, _)| name));
    }
    names.into_iter().find(|name| could_load_code(name))
}

/// The hash of each file that the command may run, for a revocation or a denial. Unlike [`find`],
/// this takes a script wherever it stands among the arguments.
pub(crate) fn possible_hashes(plan: &Plan<'_>, server: &ServerEntry) -> Vec<Sha256Hash> {
    let Some(command) = &plan.command else { return Vec::new() };
    let data = plan.user.store.addon_home(&server.name);
    let mut hashes = Vec::from_iter(command.pin);
    let Ok(program) = plan.program(&data) else { return hashes };
    let real = file::resolve(&program.file);
    if interpreter_at(&real).is_none() && check_no_launcher(&program.file).is_ok() {
        hashes.extend(hash_of(&real));
        return hashes;
    }
    let args = plan.args().iter().map(|word| template::expand(word, &plan.user.directory, &data));
    let folder = plan.wanted_folder(&data);
    hashes
        .extend(args.chain(plan.more_args.clone()).filter_map(|word| hash_of(&folder.join(word))));
    hashes
}

fn hash_of(path: &Path) -> Option<Sha256Hash> {
    fs::metadata(path).ok().filter(|metadata| metadata.len() <= MAX_HASHED_BYTES)?;
    Sha256Hash::of_reader(file::open_regular(path).ok()?).ok()
}
