//! The paths that a broad grant leaves out, as they are at one moment.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use stockade_policy::console::Source;
use stockade_sandbox::{Access, Exclusion, PROGRAM_FOLDERS, PathRule};
use stockade_store::file;

use crate::{Account, Error, UserContext};

/// Not files on a disk: devices (raw disks and other terminals) and the session's keyrings.
const NEVER_IMPLIED: &[&str] = &["/dev", "/run/user"];
const NEVER_IMPLIED_WRITABLE: &[&str] = &["/proc", "/sys", "/run", "/etc"];

pub(crate) struct GuardedPaths {
    /// HOME, and the account's own home where that differs.
    pub(crate) homes: Vec<PathBuf>,
    /// Stockade's own folders and the console's sources, which no grant opens.
    own: Vec<PathBuf>,
    /// Opened only by a grant that names them. Finding them means listing the homes.
    guarded: OnceCell<Vec<Exclusion>>,
}

/// Refuses the user's folder as a workspace if granting it would give away far more than a project.
pub fn check_workspace(user: &UserContext) -> Result<(), Error> {
    GuardedPaths::survey(user, &[]).workspace(&user.directory)
}

/// Whether a broad grant leaves this path out.
pub fn is_guarded(user: &UserContext, path: &Path) -> bool {
    let guarded_paths = GuardedPaths::survey(user, &[]);
    guarded_paths.is_guarded(path) || guarded_paths.is_own(path)
}

impl GuardedPaths {
    pub(crate) fn survey(user: &UserContext, sources: &[Source]) -> Self {
        let store = &user.store;
        let mut homes = vec![user.home.clone()];
        homes.extend(account_home().filter(|home| *home != user.home && *home != Path::new("/")));
        // The config may be a link into a folder of dotfiles.
        let mut own = vec![store.config_dir().to_owned(), store.data_dir().to_owned()];
        let elsewhere =
            |path: &PathBuf| path.is_symlink() || !own.iter().any(|own| path.starts_with(own));
        let linked: Vec<_> = store
            .rule_files()
            .into_iter()
            .chain([store.plugins_root()])
            .filter(elsewhere)
            .collect();
        own.extend(linked.iter().map(|path| file::resolve(path)));
        // An approved plugin may live elsewhere, behind a link.
        let approved = store.approvals().unwrap_or_default().into_values().map(|one| one.folder);
        let outside: Vec<_> =
            approved.filter(|folder| !own.iter().any(|own| folder.starts_with(own))).collect();
        own.extend(outside);
        own.extend(user.secret_files.clone());
        own.extend(sources.iter().map(|source| file::resolve(&user.expand_home(&source.path))));
        own.extend(user.scratch_root().map(Path::to_owned));
        Self { homes, own, guarded: OnceCell::new() }
    }

    pub(crate) fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|own| path.starts_with(own))
    }

    pub(crate) fn is_guarded(&self, path: &Path) -> bool {
        self.guarded().iter().any(|guarded| guarded.covers(path))
    }

    pub(crate) fn is_home_or_above(&self, path: &Path) -> bool {
        self.homes.iter().any(|home| home.starts_with(path))
    }

    pub(crate) fn workspace(&self, path: &Path) -> Result<(), Error> {
        let why = match path {
            _ if self.is_home_or_above(path) => "it is the home folder, or above it",
            _ if self.is_guarded(path) || self.is_own(path) => "it is a guarded path",
            _ => return Ok(()),
        };
        Err(Error::NoWorkspace { path: path.to_owned(), why })
    }

    /// A grant of `path` without what is guarded below it.
    pub(crate) fn narrow(&self, path: &Path, access: Access) -> PathRule {
        let mut except: Vec<_> = self.own_trees().chain(self.guarded().iter().cloned()).collect();
        if access == Access::Write && path == Path::new("/") {
            except.extend(trees(NEVER_IMPLIED_WRITABLE).chain(trees(PROGRAM_FOLDERS)));
        }
        except.retain(|except| except.path().starts_with(path) && !except.covers(path));
        PathRule { path: path.to_owned(), access, except }
    }

    /// What must stay closed should a home, or Stockade's state, lie among the system's folders.
    pub(crate) fn system_except(&self) -> Vec<Exclusion> {
        self.own_trees().chain(self.homes.iter().cloned().map(Exclusion::HiddenIn)).collect()
    }

    fn own_trees(&self) -> impl Iterator<Item = Exclusion> {
        self.own.iter().cloned().map(Exclusion::Tree)
    }

    fn guarded(&self) -> &[Exclusion] {
        self.guarded.get_or_init(|| {
            let mut guarded: Vec<_> = trees(NEVER_IMPLIED).collect();
            guarded.push(Exclusion::NumberedIn("/proc".into()));
            for home in &self.homes {
                let (hidden, library) = (Exclusion::HiddenIn(home.clone()), home.join("Library"));
                let links = file::entries(home).into_iter().filter(|entry| {
                    (hidden.covers(entry) || *entry == library) && entry.is_symlink()
                });
                let targets = links.filter_map(|link| Some(home.join(fs::read_link(link).ok()?)));
                let targets = targets.map(|target| file::resolve(&target));
                guarded
                    .extend(targets.filter(|to| !self.is_home_or_above(to)).map(Exclusion::Tree));
                guarded.extend([hidden.clone(), Exclusion::Tree(library.clone())]);
            }
            guarded
        })
    }
}

fn trees(paths: &[&str]) -> impl Iterator<Item = Exclusion> {
    paths.iter().map(|path| Exclusion::Tree(path.into()))
}

/// A changed HOME must not unguard the keys in the real one.
fn account_home() -> Option<PathBuf> {
    fs::canonicalize(Account::current()?.home).ok()
}
