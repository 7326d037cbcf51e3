//! The files that an imported server had in the user's home, and needs in its private HOME.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::slice;

use stockade_launch::UserContext;
use stockade_manifest::runner::program_name;
use stockade_policy::server::ServerEntry;
use stockade_store::{Error, Store, file};
use stockade_types::AddonName;

use super::recipe::LocalRecipe;
use crate::state::MemoryCopy;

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

/// The parts of `~/.aws` that make a login. AWS's servers keep their logs beside these, and do not
/// start if the whole folder is read-only.
const AWS_LOGIN: &[&str] = &[".aws/config", ".aws/credentials", ".aws/sso"];

/// One file to create in an addon's private HOME.
pub(super) enum HomeFile {
    /// A copy of the memory server's data. The server may not have written `origin` yet.
    Memory { origin: PathBuf },
    /// A `.gitconfig` with only the user's name and email address.
    GitIdentity { config: String },
    /// A link to a file or a folder of credentials. The link grants nothing. It only lets the server
    /// find them once the user has granted them.
    CredentialLink { name: &'static str, target: PathBuf },
}

impl HomeFile {
    /// Creates the file, unless something is at its path already.
    pub(super) fn create_for(&self, store: &Store, addon: &AddonName) -> Result<(), Error> {
        let home = store.addon_home(addon);
        let vacant = |name| Some(home.join(name)).filter(|path| path.symlink_metadata().is_err());
        match self {
            Self::Memory { origin } => MemoryCopy::begin(store, addon, origin)?,
            Self::GitIdentity { config } => {
                if let Some(path) = vacant(".gitconfig") {
                    file::write(&path, config.as_bytes())?;
                }
            }
            Self::CredentialLink { name, target } => {
                if let Some(path) = vacant(*name) {
                    file::create_private_dir(path.parent().unwrap_or(&path))?;
                    symlink(target, &path).map_err(Error::io("create", &path))?;
                }
            }
        }
        Ok(())
    }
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
    for (folder, hints) in CREDENTIAL_FOLDERS {
        if !hints.iter().any(|hint| mentions(hint)) {
            continue;
        }
        let names = if *folder == ".aws" { AWS_LOGIN } else { slice::from_ref(folder) };
        for name in names {
            let path = user.home.join(name);
            if path.exists() {
                files.push(HomeFile::CredentialLink { name, target: file::resolve(&path) });
            }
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
        HomeFile::GitIdentity { config }.create_for(&user.store, &server.name)?;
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
