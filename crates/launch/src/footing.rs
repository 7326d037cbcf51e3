//! What a launch rests on, and whether that has changed since.
//!
//! The kernel ties a grant to a file and not to its name. So a process cannot use a granted folder
//! that was deleted and made again, and only a new launch can.

use std::fmt;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use stockade_diagnostics::text;
use stockade_permissions::Permissions;
use stockade_sandbox::{Access, Confinement};
use stockade_store::file;

use crate::UserContext;

/// Each of these costs a `stat` before every batch of calls.
const MAX_PATHS: usize = 64;

/// The default never goes stale, as befits a launch that is not confined.
#[derive(Debug, Clone, Default)]
pub struct Footing {
    paths: Vec<Held>,
    /// When the certificate that the process trusts has to be replaced.
    renew_at: Option<SystemTime>,
}

/// Why a running process needs a new launch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stale {
    Path {
        path: PathBuf,
        change: Change,
        /// Whether the process can write a folder above the path, and so may have done this itself.
        is_within_reach: bool,
    },
    CertificateDue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Appeared,
    Replaced,
    Vanished,
}

#[derive(Debug, Clone)]
struct Held {
    path: PathBuf,
    at_launch: Option<Identity>,
    /// Whether a rule holds the file open, so that no new file can get its number.
    is_pinned: bool,
    is_within_reach: bool,
}

#[derive(Debug, Clone, Copy)]
struct Identity {
    device: u64,
    inode: u64,
    born: Option<SystemTime>,
}

impl Footing {
    /// `home` and `temporary` are the process's own folders.
    pub(crate) fn of(
        user: &UserContext,
        permissions: &Permissions,
        confinement: &Confinement,
        home: &Path,
        temporary: &Path,
    ) -> Self {
        let expand = |stored: &String| user.expand_path(stored, home);
        let written: Vec<_> = permissions.write.iter().map(expand).collect();
        let mut paths = vec![home.to_owned(), temporary.to_owned()];
        let read = permissions.read.iter().map(|stored| (expand(stored), Access::Read));
        for (path, access) in written.iter().map(|path| (path.clone(), Access::Write)).chain(read) {
            // Whatever comes to be inside a wider grant is granted too.
            let is_in_wider_grant = is_folder_permitted(confinement, &path, access);
            if path.parent().is_some() && !is_in_wider_grant {
                paths.push(path);
            }
        }
        for protected in permissions.protect.iter().map(expand) {
            if protected.is_absolute() {
                paths.push(protected);
            } else {
                paths.extend(written.iter().map(|grant| grant.join(&protected)));
            }
        }
        paths.truncate(MAX_PATHS);
        let paths = paths.into_iter().map(|path| Held::new(path, confinement)).collect();
        Self { paths, renew_at: None }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(|held| held.path.as_path())
    }

    pub(crate) fn renew_at(&mut self, due: SystemTime) {
        self.renew_at = Some(due);
    }

    /// `now` is by the wall clock, which goes on while the machine sleeps. A change that the process
    /// cannot have made comes before one that it may have.
    pub fn stale(&self, now: SystemTime) -> Option<Stale> {
        if self.renew_at.is_some_and(|due| due <= now) {
            return Some(Stale::CertificateDue);
        }
        self.paths.iter().filter_map(Held::stale).min_by_key(Stale::may_be_own_doing)
    }
}

impl Stale {
    pub fn may_be_own_doing(&self) -> bool {
        matches!(self, Self::Path { is_within_reach: true, .. })
    }
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Path { path, change, .. } = self else {
            return f.write_str("its certificate is due for renewal");
        };
        let what = match change {
            Change::Appeared => "has appeared",
            Change::Replaced => "has been replaced",
            Change::Vanished => "is gone",
        };
        write!(f, "{} {what}", text::one_line(&path.to_string_lossy()))
    }
}

impl Held {
    fn new(path: PathBuf, confinement: &Confinement) -> Self {
        let real = file::resolve(&path);
        let mut folders = real.ancestors().skip(1);
        Self {
            at_launch: Identity::of(&path).ok(),
            is_pinned: confinement
                .paths
                .iter()
                .any(|rule| rule.path == real && !rule.splits(&real)),
            is_within_reach: folders.any(|folder| confinement.permits(folder, Access::Write)),
            path,
        }
    }

    fn stale(&self) -> Option<Stale> {
        let change = match (self.at_launch, Identity::of(&self.path)) {
            (None, Ok(_)) => Change::Appeared,
            (Some(old), Ok(new)) if !self.is_same(old, new) => Change::Replaced,
            (Some(_), Err(ErrorKind::NotFound | ErrorKind::NotADirectory)) => Change::Vanished,
            // A new launch would not cure any other error.
            _ => return None,
        };
        Some(Stale::Path { path: self.path.clone(), change, is_within_reach: self.is_within_reach })
    }

    fn is_same(&self, old: Identity, new: Identity) -> bool {
        // The time of birth is asked only where it must be, since a first write changes it on an
        // overlay file system.
        old.device == new.device
            && old.inode == new.inode
            && (self.is_pinned || old.born == new.born)
    }
}

impl Identity {
    fn of(path: &Path) -> Result<Self, ErrorKind> {
        let metadata = path.metadata().map_err(|error| error.kind())?;
        Ok(Self { device: metadata.dev(), inode: metadata.ino(), born: metadata.created().ok() })
    }
}

fn is_folder_permitted(confinement: &Confinement, path: &Path, access: Access) -> bool {
    file::resolve(path).parent().is_some_and(|folder| confinement.permits(folder, access))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;
    use std::time::Duration;

    use stockade_sandbox::PathRule;

    use super::*;

    /// The footing of a launch that may write `project`, in which `.git` is protected.
    fn launch(root: &Path, read: &[&str]) -> Footing {
        let user = UserContext::new(root, root.into(), BTreeMap::new()).unwrap();
        let permissions = Permissions {
            read: read.iter().map(|path| format!("~/{path}")).collect(),
            write: vec!["~/project".to_owned()],
            protect: vec![".git".to_owned()],
            ..Permissions::default()
        };
        let paths = vec![PathRule::new(root.join("project"), Access::Write)];
        let confinement = Confinement { paths, ..Confinement::default() };
        Footing::of(&user, &permissions, &confinement, &root.join("own"), &root.join("tmp"))
    }

    fn folders() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let root = file::resolve(folder.path());
        for name in ["project/inner", "own", "tmp"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        (folder, root)
    }

    #[test]
    fn a_protected_path_that_appears_may_be_the_addons_doing_and_hides_no_other_change() {
        let (_folder, root) = folders();
        let footing = launch(&root, &["later"]);
        assert_eq!(footing.stale(SystemTime::now()), None);
        fs::create_dir(root.join("project/.git")).unwrap();
        assert!(footing.stale(SystemTime::now()).unwrap().may_be_own_doing());
        fs::create_dir(root.join("later")).unwrap();
        let stale = footing.stale(SystemTime::now()).unwrap();
        assert!(!stale.may_be_own_doing());
        assert!(stale.to_string().ends_with("/later has appeared"));
    }

    #[test]
    fn a_grant_inside_a_wider_grant_may_change() {
        let (_folder, root) = folders();
        let footing = launch(&root, &["project/inner"]);
        fs::remove_dir(root.join("project/inner")).unwrap();
        assert_eq!(footing.stale(SystemTime::now()), None);
        fs::remove_dir(root.join("project")).unwrap();
        assert!(footing.stale(SystemTime::now()).is_some());
    }

    #[test]
    fn a_certificate_is_due_by_the_clock_that_is_given() {
        let due = SystemTime::now();
        let mut footing = Footing::default();
        footing.renew_at(due);
        assert_eq!(footing.stale(due - Duration::from_secs(1)), None);
        assert_eq!(footing.stale(due), Some(Stale::CertificateDue));
    }
}
