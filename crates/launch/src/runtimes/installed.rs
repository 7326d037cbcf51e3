//! Finds the runtimes on PATH, and those that version managers have installed.

use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};

use glob::Pattern;
use stockade_store::file;

use crate::UserContext;
use crate::program::{holds_shims, is_executable, on_path, users_tool};

/// Where a version manager keeps its runtimes: a variable that may name its folder, the folder's
/// usual place, and the programs' paths below that.
type Manager = (&'static str, &'static str, &'static str);

const NODE_MANAGERS: &[Manager] = &[
    ("NVM_DIR", "~/.nvm", "versions/node/*/bin/node"),
    ("FNM_DIR", "~/.local/share/fnm", "node-versions/*/installation/bin/node"),
    ("VOLTA_HOME", "~/.volta", "tools/image/node/*/bin/node"),
    ("NODENV_ROOT", "~/.nodenv", "versions/*/bin/node"),
    ("N_PREFIX", "/usr/local", "n/versions/node/*/bin/node"),
    ("ASDF_DATA_DIR", "~/.asdf", "installs/nodejs/*/bin/node"),
    ("MISE_DATA_DIR", "~/.local/share/mise", "installs/node/*/bin/node"),
    ("HOMEBREW_PREFIX", "/opt/homebrew", "opt/node*/bin/node"),
];
const PYTHON_MANAGERS: &[Manager] = &[
    ("UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python", "cpython-*/bin/python3"),
    ("PYENV_ROOT", "~/.pyenv", "versions/3*/bin/python3"),
    ("ASDF_DATA_DIR", "~/.asdf", "installs/python/3*/bin/python3"),
    ("MISE_DATA_DIR", "~/.local/share/mise", "installs/python/3*/bin/python3"),
    ("HOMEBREW_PREFIX", "/opt/homebrew", "opt/python@3*/libexec/bin/python3"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RuntimeKind {
    Node,
    Python,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Runtime {
    pub path: PathBuf,
    /// Such as `22.1.0` or `3.14.0rc1`.
    pub version: String,
}

impl Runtime {
    /// Asks the program for its version. It runs unconfined, so it must be the user's own.
    pub fn at(user: &UserContext, path: &Path) -> Option<Self> {
        let output = users_tool(user, path).arg("--version").output().ok()?;
        let printed = String::from_utf8(output.stdout).ok()?;
        let version = printed.trim().trim_start_matches("Python ").trim_start_matches('v');
        let is_version =
            output.status.success() && version.starts_with(|c: char| c.is_ascii_digit());
        is_version.then(|| Self { path: path.to_owned(), version: version.to_owned() })
    }

    /// The version's numbers, as far as they are only numbers.
    pub fn numbers(&self) -> Vec<u64> {
        self.version.split('.').map_while(|part| part.parse().ok()).collect()
    }
}

impl RuntimeKind {
    /// The runtime that a shell would start.
    pub fn first_on_path(self, user: &UserContext) -> Option<Runtime> {
        let name = match self {
            Self::Node => "node",
            Self::Python => "python3",
        };
        Runtime::at(user, &on_path(user, name).ok()?)
    }

    /// Lists those on PATH in its order, and then the version managers', the newest first.
    pub fn installed(self, user: &UserContext) -> Vec<Runtime> {
        let user = &user.without_entry_variables();
        let (names, managers): (&[&str], _) = match self {
            Self::Node => (&["node"], NODE_MANAGERS),
            Self::Python => (&["python3", "python3.[0-9]", "python3.[0-9][0-9]"], PYTHON_MANAGERS),
        };
        let mut found = Vec::from_iter(self.first_on_path(user));
        // What a shim could lead to is in its manager's folder.
        for folder in user.search_path().iter().filter(|folder| !holds_shims(folder)) {
            for name in names {
                add_matches(user, folder, name, &mut found);
            }
        }
        let count_on_path = found.len();
        for (variable, usual, pattern) in managers {
            let folder = user.expand_home(user.variable(variable).unwrap_or(usual.as_ref()));
            add_matches(user, &folder, pattern, &mut found);
        }
        found[count_on_path..].sort_by_key(|runtime| Reverse(runtime.numbers()));
        found
    }
}

fn add_matches(user: &UserContext, folder: &Path, pattern: &str, found: &mut Vec<Runtime>) {
    let pattern = format!("{}/{pattern}", Pattern::escape(&folder.to_string_lossy()));
    for path in glob::glob(&pattern).into_iter().flatten().flatten() {
        let real = file::resolve(&path);
        let is_new = found.iter().all(|known| file::resolve(&known.path) != real);
        if is_new && path.is_absolute() && is_executable(&path) {
            found.extend(Runtime::at(user, &path));
        }
    }
}

impl fmt::Display for RuntimeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Node => "Node",
            Self::Python => "Python",
        })
    }
}
