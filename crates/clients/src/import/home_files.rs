//! The files that an imported server had in the user's home, and needs in its private HOME.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_manifest::runner::program_name;
use stockade_policy::server::ServerEntry;
use stockade_store::{Error, file};
use stockade_types::package::Package;
use stockade_types::template;

use super::recipe::LocalRecipe;
use super::runner_cache::{modified, npm_installs};

const MEMORY_SERVER: &str = "@modelcontextprotocol/server-memory";
const MEMORY_VARIABLE: &str = "MEMORY_FILE_PATH";
const MEMORY_FILE: &str = "memory.jsonl";
/// The name that older versions of the memory server give their file.
const OLD_MEMORY_FILE: &str = "memory.json";
const MAX_MEMORY_BYTES: u64 = 2 << 30;
const MAX_GIT_CONFIG_BYTES: u64 = 1 << 20;

/// Each folder of credentials in home, with the words that suggest that a server uses the folder.
const CREDENTIAL_FOLDERS: &[(&str, &[&str])] = &[
    (".aws", &["aws", "awslabs", "s3"]),
    (".config/gcloud", &["gcloud", "gcp", "bigquery", "firebase"]),
    (".azure", &["azure"]),
    (".kube", &["kubernetes", "kubectl", "k8s", "kubeconfig", "helm"]),
    (".config/gh", &["gh"]),
    (".ssh", &["ssh", "sftp"]),
];

/// One file to create in an addon's private HOME.
pub(super) enum HomeFile {
    /// A copy of the memory server's data.
    Memory { copied_from: PathBuf },
    /// A `.gitconfig` with only the user's name and email address.
    GitIdentity { config: String },
    /// A link to a folder of credentials. The link grants nothing. It only lets the server find the
    /// folder once the user has granted the folder.
    CredentialLink { name: &'static str, target: PathBuf },
}

impl HomeFile {
    /// Creates the file, unless something is at its path already.
    pub(super) fn create_in(&self, home: &Path) -> Result<(), Error> {
        let path = home.join(match self {
            Self::Memory { .. } => MEMORY_FILE,
            Self::GitIdentity { .. } => ".gitconfig",
            Self::CredentialLink { name, .. } => name,
        });
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        match self {
            Self::Memory { copied_from } => {
                file::write(&path, &file::read(copied_from, MAX_MEMORY_BYTES)?)
            }
            Self::GitIdentity { config } => file::write(&path, config.as_bytes()),
            Self::CredentialLink { target, .. } => {
                file::create_private_dir(path.parent().unwrap_or(&path))?;
                symlink(target, &path).map_err(Error::io("create", &path))
            }
        }
    }
}

/// If the package is the memory server, points the recipe at a file in the private HOME. Returns a
/// copy of the newest file that the server has used so far, if there is such a file. `now` is the
/// recipe with today's values.
pub(super) fn relocate_memory(
    user: &UserContext,
    project: Option<&Path>,
    package: &Package,
    now: &LocalRecipe,
    recipe: &mut LocalRecipe,
) -> Option<HomeFile> {
    if package.name != MEMORY_SERVER {
        return None;
    }
    let new_path = format!("{}/{MEMORY_FILE}", template::DATA);
    recipe.env.insert(MEMORY_VARIABLE.to_owned(), new_path);
    let previous_paths = match now.env.get(MEMORY_VARIABLE) {
        Some(stored) => vec![user.expand_path(stored, Path::new("/"))],
        None => vec![MEMORY_FILE.into(), OLD_MEMORY_FILE.into()],
    };

    // The server takes a relative path from its own code's folder. The root is there so that an
    // absolute path is found even if no install is.
    let mut folders: Vec<_> =
        npm_installs(user, project, package).iter().map(|install| install.join("dist")).collect();
    folders.push("/".into());
    let mut files = Vec::new();
    for folder in &folders {
        files.extend(previous_paths.iter().map(|path| folder.join(path)));
    }
    files.retain(|path| path.is_file());
    let newest = files.into_iter().max_by_key(|path| modified(path))?;
    Some(HomeFile::Memory { copied_from: file::resolve(&newest) })
}

/// Returns the files for git and for each cloud tool that the server seems to use.
pub(super) fn for_tools(
    user: &UserContext,
    entry_name: &str,
    recipe: &LocalRecipe,
) -> Vec<HomeFile> {
    let words = descriptive_words(entry_name, recipe);
    let mentions = |wanted: &str| words.iter().any(|word| word.eq_ignore_ascii_case(wanted));

    let mut files = Vec::new();
    if mentions("git")
        && let Some(config) = git_identity(user)
    {
        files.push(HomeFile::GitIdentity { config });
    }
    for (name, hints) in CREDENTIAL_FOLDERS {
        let folder = user.home.join(name);
        if hints.iter().any(|hint| mentions(hint)) && folder.exists() {
            files.push(HomeFile::CredentialLink { name, target: file::resolve(&folder) });
        }
    }
    files
}

/// Gives a git server that no import has planned the user's name and address, as an import would.
pub fn give_git_identity(user: &UserContext, server: &ServerEntry) -> Result<(), Error> {
    let package = server.package.iter().map(|package| package.name.as_str());
    let names = package.chain([server.served_name().as_str()]);
    let mut words = names.flat_map(|name| name.split(|c: char| !c.is_ascii_alphanumeric()));
    if !server.transport.is_remote()
        && words.any(|word| word == "git")
        && let Some(config) = git_identity(user)
    {
        HomeFile::GitIdentity { config }.create_in(&user.store.addon_home(&server.name))?;
    }
    Ok(())
}

/// Whether a path is a known folder of credentials, lies in one or contains one.
pub(super) fn holds_credentials(user: &UserContext, path: &Path) -> bool {
    let real = file::resolve(path);
    CREDENTIAL_FOLDERS.iter().any(|(name, _)| {
        let folder = file::resolve(&user.home.join(name));
        real.starts_with(&folder) || folder.starts_with(&real)
    })
}

/// Lists the words in a server's name, in its command and in its variables' names. Of a path, only
/// the last part counts.
fn descriptive_words<'a>(entry_name: &'a str, recipe: &'a LocalRecipe) -> Vec<&'a str> {
    let mut texts = vec![entry_name];
    texts.extend(recipe.words.iter().map(|word| program_name(word)));
    texts.extend(recipe.env.keys().chain(recipe.client_variables.keys()).map(String::as_str));
    texts.into_iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric())).collect()
}

/// Returns a git config with only the user's name and email address. The rest of git's settings can
/// start programs and can hold logins.
fn git_identity(user: &UserContext) -> Option<String> {
    let mut settings = String::new();
    let mut is_in_user_section = false;
    for name in [".config/git/config", ".gitconfig"] {
        let bytes = file::read(&user.home.join(name), MAX_GIT_CONFIG_BYTES).unwrap_or_default();
        for line in stockade_document::decode(&bytes).unwrap_or_default().lines().map(str::trim) {
            if line.starts_with('[') {
                is_in_user_section = line.to_lowercase().starts_with("[user]");
            }
            let key = line.split('=').next().unwrap_or_default().trim().to_lowercase();
            if is_in_user_section && (key == "name" || key == "email") {
                settings.push_str(&format!("\t{line}\n"));
            }
        }
    }
    if settings.is_empty() { None } else { Some(format!("[user]\n{settings}")) }
}
