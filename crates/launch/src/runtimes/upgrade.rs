//! Notices that an addon's runtime was removed or upgraded, and finds another where that is enough.

use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_document::Document;
use stockade_policy::server::ServerEntry;
use stockade_store::file;

use super::{NATIVE_BUILD_FILE, Runtime, RuntimeKind, find_node, node_range_of};
use crate::{Error, UserContext, interpreter, program};

/// A runtime that stands in for one that is gone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replacement {
    pub gone: PathBuf,
    pub path: PathBuf,
}

/// Why an install has to be built again.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Outdated {
    #[error("the {0} that it was installed with is gone")]
    Gone(RuntimeKind),
    #[error("the {0} that it was installed with has become another version")]
    Changed(RuntimeKind),
}

/// `None` if the entry's runtime is as it was, or if the entry names none.
pub fn check_runtime(
    user: &UserContext,
    server: &ServerEntry,
) -> Result<Option<Replacement>, Error> {
    let Some(command) = server.transport.command() else { return Ok(None) };
    let program = user.expand_path(&command.program, Path::new("/"));
    let runtime = match &server.interpreter {
        Some(interpreter) => user.expand_path(interpreter, Path::new("/")),
        // A pin stands for one file, and a placeholder for a path that is not known here.
        None if command.pin.is_some() || command.program.contains('{') => return Ok(None),
        None => program.clone(),
    };
    let install = install_of(user, &program);
    let outdated = |reason| Error::NeedsRebuild { addon: server.name.clone(), reason };

    if let Some(reason) =
        install.as_deref().and_then(|install| check_build(user, install, &runtime))
    {
        return Err(outdated(reason));
    }
    if !runtime.is_absolute() || runtime.exists() {
        return Ok(None);
    }
    let path = match interpreter::family(&runtime) {
        Some("node" | "nodejs") if install.as_deref().is_some_and(has_unmarked_build) => {
            return Err(outdated(Outdated::Gone(RuntimeKind::Node)));
        }
        Some("node" | "nodejs") => {
            let range = node_range_of_bundle(user, server).or_else(|| node_range_of(&program));
            let range = range.unwrap_or_else(|| "*".to_owned());
            match find_node(user, &range) {
                Some(node) => node.path,
                None if install.is_some() => {
                    return Err(outdated(Outdated::Gone(RuntimeKind::Node)));
                }
                None => return Err(Error::NoRuntime { gone: runtime, range }),
            }
        }
        // No other Python has a virtual environment's packages.
        Some("python") if !is_in_environment(&runtime) => program::on_path(user, "python3")?,
        _ => return Ok(None),
    };
    Ok(Some(Replacement { gone: runtime, path }))
}

/// Returns the `compatibility.runtimes.node` of the bundle that the addon was installed from.
fn node_range_of_bundle(user: &UserContext, server: &ServerEntry) -> Option<String> {
    let install = user.expand_path(server.code.last()?, Path::new("/"));
    let bytes = file::read_if_present(&install.join("bundle/manifest.json")).ok()??;
    let compatibility = Document::json(&bytes).ok()?.value("compatibility");
    compatibility["runtimes"]["node"].as_str().map(str::to_owned)
}

/// Returns the folder in which a package manager installed the program, if Stockade had it do so.
fn install_of(user: &UserContext, program: &Path) -> Option<PathBuf> {
    let root = user.store.code_root();
    let inside = program.strip_prefix(&root).ok()?;
    // That is `ADDON/INSTALL/package`. A bundle's files are beside it.
    let folder = root.join(inside.components().take(3).collect::<PathBuf>());
    folder.ends_with("package").then_some(folder)
}

fn check_build(user: &UserContext, install: &Path, runtime: &Path) -> Option<Outdated> {
    let environment = install.join("venv");
    if environment.join("pyvenv.cfg").exists() {
        return check_environment(&environment);
    }
    let built_for = file::read_if_present(&install.join(NATIVE_BUILD_FILE)).ok()??;
    // The runtime is asked for its version unconfined, so it must not be the package's own program.
    if runtime.starts_with(user.store.code_root()) {
        return None;
    }
    let Some(node) = Runtime::at(user, runtime) else {
        return Some(Outdated::Gone(RuntimeKind::Node));
    };
    let major = node.version.split('.').next().unwrap_or_default();
    (major.as_bytes() != built_for).then_some(Outdated::Changed(RuntimeKind::Node))
}

/// Release 0.1.0 recorded neither that scripts ran nor what for. Its lock still lists what node-gyp
/// has built.
fn has_unmarked_build(install: &Path) -> bool {
    let lock = file::read_json::<Value>(&install.with_file_name("lock.json"), "");
    let Ok(Some(lock)) = lock else { return false };
    let mut files = lock["files"].as_object().into_iter().flatten();
    lock["allowed_scripts"].is_null()
        && files.any(|(path, _)| path.contains("/build/Release/") && path.ends_with(".node"))
}

/// An environment's Python is a link, and its packages are in a folder such as `lib/python3.12`.
fn check_environment(environment: &Path) -> Option<Outdated> {
    let Ok(real) = environment.join("bin/python").canonicalize() else {
        return Some(Outdated::Gone(RuntimeKind::Python));
    };
    let name = real.file_name()?.to_str()?;
    let is_other_version =
        name.starts_with("python3.") && !environment.join("lib").join(name).exists();
    is_other_version.then_some(Outdated::Changed(RuntimeKind::Python))
}

/// A whole environment may have been deleted, and then only its name tells what it was.
fn is_in_environment(python: &Path) -> bool {
    let Some(prefix) = python.ancestors().nth(2) else { return false };
    prefix.join("pyvenv.cfg").exists() || prefix.to_string_lossy().ends_with("env")
}
