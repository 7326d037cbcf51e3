//! The programs that no install brings. An interpreter is a requirement, which each person meets
//! with their own. A project's own script is known by its hash.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::process::Stdio;

use stockade_document::{Problem, Table};
use stockade_launch::{UserContext, program};
use stockade_policy::interpreter;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::{Sha256Hash, template};

use super::TeamAddon;
use super::places::stored_form;
use super::scope::folder_served_in;
use super::uv;
use crate::paths::hash_file;
use crate::{Error, TeamError};

/// Like an interpreter, each of these runs code that is named by its arguments.
const TOOLS: &[&str] = &[
    "npx", "npm", "pnpm", "pnpx", "yarn", "bunx", "tsx", "ts-node", "uv", "uvx", "pipx", "poetry",
    "pdm", "go", "cargo", "dotnet",
];
const SCRIPT_EXTENSIONS: &[&str] =
    &["js", "mjs", "cjs", "ts", "mts", "py", "rb", "pl", "php", "sh", "jar"];
const MAX_FILES: usize = 16;

/// The hashes of a project's files, by their paths from its root.
pub(super) type FileHashes = BTreeMap<String, Sha256Hash>;

pub(super) fn read_file_hashes(addon: &mut Table<'_>) -> Result<FileHashes, Problem> {
    let mut hashes = FileHashes::new();
    let table = addon.table_or_empty("files")?;
    for (path, hash) in table.to_json().as_object().into_iter().flatten() {
        let is_inside = Path::new(path).components().all(|one| matches!(one, Component::Normal(_)));
        if !is_inside {
            return Err(table.locate(path, Problem::new("is not a path inside the project")));
        }
        if hashes.len() == MAX_FILES {
            return Err(addon.locate("files", Problem::new(format!("has more than {MAX_FILES}"))));
        }
        let hash = hash.as_str().unwrap_or_default().parse();
        hashes.insert(path.clone(), hash.map_err(|problem| table.locate(path, problem))?);
    }
    Ok(hashes)
}

impl TeamAddon {
    /// The program, the manifest and the folders of code that the table names and no install brings.
    pub fn needed_files(&self) -> Vec<PathBuf> {
        let stored = self.source.iter().chain(&self.command).chain(&self.code_folders);
        let paths =
            stored.chain(&self.ca_file).map(|stored| PathBuf::from(template::display(stored)));
        paths.filter(|path| path.is_absolute()).collect()
    }
}

fn runs_other_code(program: &Path) -> bool {
    interpreter::family(program).is_some() || TOOLS.iter().any(|tool| program.ends_with(tool))
}

/// Whether this is the interpreter or the runner that the user's own PATH has under its name.
pub fn is_users_interpreter(user: &UserContext, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    runs_other_code(path) && program::on_path(user, &name).is_ok_and(|found| found == path)
}

/// The bare name of an interpreter, or else the program's path as it is.
pub(super) fn as_requirement(stored: &str, project: Option<&Path>) -> String {
    let path = PathBuf::from(template::display(stored));
    let is_projects = project.is_some_and(|project| path.starts_with(project));
    // Such a Python has the server's packages, which another one would lack.
    let is_virtual_environment =
        path.ancestors().nth(2).is_some_and(|root| root.join("pyvenv.cfg").exists());
    let follows_launch = stored.starts_with('{');
    match path.file_name().map(|name| name.to_string_lossy()) {
        Some(name)
            if runs_other_code(&path)
                && !(is_projects || is_virtual_environment || follows_launch) =>
        {
            template::literal(&name)
        }
        _ => stored.to_owned(),
    }
}

/// Finds a file's program on this machine. One that is not where the exporter had it, and is not the
/// project's, is looked for on PATH.
pub(super) fn locate(
    user: &UserContext,
    stored: &str,
    project: Option<&Path>,
) -> Result<String, TeamError> {
    let path = PathBuf::from(template::display(stored));
    let is_name = !stored.contains('/');
    let is_projects = !path.is_absolute() || project.is_some_and(|root| path.starts_with(root));
    if !is_name && (is_projects || path.exists()) {
        return Ok(stored.to_owned());
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // Some systems have only one of these two names.
    let other_name = match &*name {
        "python" => Some("python3"),
        "nodejs" => Some("node"),
        _ => None,
    };
    let mut names = [&*name].into_iter().chain(other_name);
    let found = if is_name || !runs_other_code(&path) {
        names.find_map(|name| program::on_path(user, name).ok())
    } else {
        None
    };
    let missing = || TeamError::NeedsProgram(user.abbreviate(&path));
    found.map(|path| stored_form(&path)).ok_or_else(missing)
}

/// Hashes the entry's program, script and manifest, as far as those are the project's files.
pub(super) fn hash_own_files(
    user: &UserContext,
    server: &ServerEntry,
    project: &Path,
) -> FileHashes {
    let mut hashes = FileHashes::new();
    let workspace = folder_served_in(user, server, project).unwrap_or_else(|| project.to_owned());
    for path in own_files(&user.in_folder(&workspace), server) {
        // A link to a file elsewhere is that person's own matter.
        if let Ok(relative) = file::resolve(&path).strip_prefix(project)
            && !is_ignored(user, project, relative)
            && let Ok(hash) = hash_file(&path)
        {
            hashes.insert(relative.to_string_lossy().into_owned(), hash);
        }
    }
    hashes
}

fn own_files(user: &UserContext, server: &ServerEntry) -> Vec<PathBuf> {
    let local_source = server.source.iter().filter(|_| server.package.is_none());
    let mut files: Vec<_> =
        local_source.map(PathBuf::from).filter(|path| path.is_absolute()).collect();
    let Some(command) = server.transport.command() else { return files };
    let expand = |stored: &str| user.expand_path(stored, Path::new("/nowhere"));
    let start = expand(command.cwd.as_deref().unwrap_or(template::DATA));
    let program = start.join(expand(&command.program));
    if !runs_other_code(&program) {
        files.push(program);
        return files;
    }
    let is_script = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default();
        SCRIPT_EXTENSIONS.iter().any(|known| extension == *known) && path.is_file()
    };
    let folder = uv::directory(user, command).unwrap_or(start);
    files.extend(command.args.iter().map(|word| folder.join(expand(word))).find(is_script));
    files
}

/// A file that git ignores is built or installed by each person, so it has no one hash.
fn is_ignored(user: &UserContext, project: &Path, file: &Path) -> bool {
    let Ok(git) = program::on_path(user, "git") else { return false };
    let mut git = program::users_tool(user, &git);
    // A repository's own config could name a program for `core.fsmonitor`, which git would start.
    git.args(["-c", "core.fsmonitor=false", "check-ignore", "--quiet", "--"]).arg(file);
    let status = git.current_dir(project).stdout(Stdio::null()).stderr(Stdio::null()).status();
    status.is_ok_and(|status| status.success())
}

pub(super) fn check_file_hashes(files: &FileHashes, project: Option<&Path>) -> Result<(), Error> {
    for (path, expected) in files {
        let found = hash_file(&project.ok_or(TeamError::NeedsProject)?.join(path))?;
        if found != *expected {
            let path = path.clone();
            return Err(TeamError::FileChanged { path, expected: *expected, found }.into());
        }
    }
    Ok(())
}
