//! The folders that a server uses without being told of them.

use std::path::{Path, PathBuf};

use stockade_manifest::runner::program_name;
use stockade_permissions::Grants;
use stockade_permissions::protect::{CLIENT_FILES, GIT};

use super::{Need, Unlisted};
use crate::import::home_files::holds_credentials;
use crate::import::own_code::{OwnCode, is_interpreter};

/// Where programs keep their logins and their state in home. The program's name follows.
const HOME_PREFIXES: &[&str] =
    &[".", ".config/", ".local/share/", "Library/Application Support/", "Library/Preferences/"];
/// Hidden folders with these names belong to other programs, whatever a server calls itself.
const SHARED_NAMES: &[&str] = &[
    "cache", "cargo", "config", "docker", "git", "github", "gitlab", "gnupg", "husky", "local",
    "npm", "stockade", "venv",
];
const SHELLS: &[&str] = &["nu", "fish", "pwsh", "tmux"];

/// A tool that writes in the project that it is run in.
struct Toolchain {
    names: &'static [&'static str],
    /// Its folders in the project. With none, it changes the project's own files.
    writes: &'static [&'static str],
    /// Its folders in home.
    reads: &'static [&'static str],
}

const TOOLCHAINS: &[Toolchain] = &[
    Toolchain { names: &["artisan"], writes: &["storage", "bootstrap/cache"], reads: &[] },
    Toolchain { names: &["rails"], writes: &["tmp", "log"], reads: &[] },
    Toolchain { names: &["mix"], writes: &["_build"], reads: &[".mix", ".hex/packages"] },
    Toolchain {
        names: &["cargo"],
        writes: &["target"],
        reads: &[".rustup", ".cargo/bin", ".cargo/registry"],
    },
    Toolchain { names: &["dotnet"], writes: &["obj", "bin"], reads: &[".nuget/packages"] },
    Toolchain { names: &["gradle", "gradlew"], writes: &[".gradle", "build"], reads: &[] },
    Toolchain { names: &["mvn", "mvnw"], writes: &["target"], reads: &[".m2/repository"] },
    Toolchain { names: &["swift"], writes: &[".build"], reads: &[] },
    Toolchain { names: &["nx"], writes: &[".nx"], reads: &[] },
    Toolchain { names: &["dart", "flutter"], writes: &[], reads: &[".pub-cache"] },
];
/// A server whose tools run any command is like a toolchain that may write anything.
const SHELL: Toolchain = Toolchain { names: &[], writes: &[], reads: &[] };

/// Finds the existing folders that have the server's name, in home and in its project.
pub(super) fn named_after(server: &Unlisted<'_>) -> Option<Need> {
    let name = server.name_words().join("-");
    let is_clients = CLIENT_FILES.contains(&format!(".{name}").as_str());
    if name.is_empty() || is_clients || SHARED_NAMES.contains(&name.as_str()) {
        return None;
    }
    let mut folders = Vec::new();
    for name in [name.clone(), format!("{name}-mcp"), format!("mcp-{name}")] {
        let home = &server.user.home;
        folders.extend(HOME_PREFIXES.iter().map(|prefix| home.join(format!("{prefix}{name}"))));
        let in_project = server.fixed_start.map(|start| start.join(format!(".{name}")));
        // A toolchain's folder has a note of its own.
        folders.extend(in_project.filter(|path| is_real(path) && toolchain_of(server).is_none()));
    }
    folders.retain(|folder| {
        folder.is_dir() && !server.may_write(folder) && !holds_credentials(server.user, folder)
    });
    if folders.is_empty() {
        return None;
    }
    let write = folders.iter().map(|folder| server.stored(folder)).collect();
    let what = "the folder that has its name, for its login or its state".to_owned();
    Some(Need { what, grants: Grants { write, ..Grants::default() } })
}

/// Finds what a framework's or a toolchain's own command writes in the project.
pub(super) fn of_toolchain(server: &Unlisted<'_>) -> Option<Need> {
    let toolchain = toolchain_of(server)?;
    let mut grants = Grants::default();
    for folder in toolchain.reads.iter().map(|folder| server.user.home.join(folder)) {
        if folder.is_dir() {
            grants.read.push(server.stored(&folder));
        }
    }
    let start = server.fixed_start.unwrap_or(&server.user.directory);
    let folders: Vec<PathBuf> = toolchain.writes.iter().map(|name| start.join(name)).collect();
    // A server cannot make a folder that it is granted, so a missing one takes the whole project.
    let has_all_folders = !folders.is_empty() && folders.iter().all(|folder| is_real(folder));
    if server.fixed_start.is_some() && has_all_folders {
        let closed = folders.iter().filter(|folder| !server.may_write(folder));
        grants.write.extend(closed.map(|folder| server.stored(folder)));
    } else if !server.may_write(start) {
        grants.write.push(server.project());
        grants.protect.push(GIT.to_owned());
    }
    if grants.read.is_empty() && grants.write.is_empty() {
        return None;
    }
    let what = match toolchain.writes {
        [] => "to change its project's files".to_owned(),
        names => format!("to write {} in its project", names.join(" and ")),
    };
    Some(Need { what, grants })
}

fn toolchain_of(server: &Unlisted<'_>) -> Option<&'static Toolchain> {
    let words = &server.recipe.words;
    let code = OwnCode::of(words);
    let command = match server.recipe.invocation() {
        Some(_) => server.name_words().join("-"),
        // `php artisan` and `ruby bin/rails` name the tool by their script.
        None if is_interpreter(&words[0]) => program_name(&words[code.entry_point?]).to_owned(),
        // `dotnet server.dll` builds nothing.
        None if code.has_launcher && code.script.is_some() => return None,
        None => program_name(&words[0]).to_owned(),
    };
    let is_shell = SHELLS.contains(&command.as_str())
        || command.split('-').any(|word| ["shell", "terminal", "commander"].contains(&word));
    if is_shell {
        return Some(&SHELL);
    }
    TOOLCHAINS.iter().find(|toolchain| toolchain.names.contains(&command.as_str()))
}

/// Whether the path is a folder that no link leads to. A repository's link could lead anywhere.
fn is_real(path: &Path) -> bool {
    path.is_dir() && path.canonicalize().is_ok_and(|real| real == path)
}
