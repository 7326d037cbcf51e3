//! From the entries of `protect` to the real paths that stay read-only.

use std::fs::OpenOptions;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use stockade_permissions::append_new;
use stockade_permissions::protect::{self, GIT};
use stockade_sandbox::{Access, PathRule};
use stockade_store::file;

use crate::links::trace_partly;
use crate::{Error, UserContext};

/// A file that names a git folder holds one path.
const MAX_POINTER_BYTES: u64 = 8192;

/// What became of the entries.
#[derive(Debug, Default)]
pub(crate) struct Protections {
    /// The real paths to keep read-only. Each exists, and a link stands for its own place.
    pub(crate) held: Vec<PathBuf>,
    /// The paths inside a write grant that do not exist.
    pub(crate) absent: Vec<PathBuf>,
    /// The entries, in stored form, that no write grant covers.
    pub(crate) uncovered: Vec<String>,
}

struct Resolver<'a> {
    writes: Vec<&'a PathRule>,
    found: Protections,
}

pub(crate) fn resolve(
    user: &UserContext,
    entries: &[String],
    granted: &[PathRule],
) -> Result<Protections, Error> {
    let writes = granted.iter().filter(|rule| rule.access == Access::Write).collect();
    let mut resolver = Resolver { writes, found: Protections::default() };
    for stored in entries {
        let mut is_covered = false;
        for named in resolver.places_of(user, stored) {
            is_covered |= resolver.add(&named)?;
            if named.ends_with(GIT) {
                for folder in git_folders_behind(&named) {
                    is_covered |= resolver.add(&folder)?;
                }
            }
        }
        if !is_covered {
            resolver.found.uncovered.push(stored.clone());
        }
    }
    Ok(resolver.found)
}

impl Resolver<'_> {
    fn places_of(&self, user: &UserContext, stored: &str) -> Vec<PathBuf> {
        let path = user.expand_path(stored, Path::new("/"));
        if !protect::is_relative(stored) {
            return vec![path];
        }
        let folders = self.writes.iter().filter(|rule| rule.path.is_dir());
        folders.map(|rule| rule.path.join(&path)).collect()
    }

    /// Protects a path and the links on its way. Returns whether a write grant reaches any of them.
    fn add(&mut self, named: &Path) -> Result<bool, Error> {
        let traced = match trace_partly(named) {
            Ok(traced) => traced,
            // An addon must not shed a protection by making the way to it unreadable.
            Err(source) if self.is_writable(&file::resolve(named)) => {
                return Err(Error::CannotProtect { path: named.to_owned(), source });
            }
            Err(_) => return Ok(false),
        };
        // Replacing a link would change what the name means, however well its target is kept.
        let mut links = traced.links;
        links.retain(|link| self.is_writable(link));
        append_new(&mut self.found.held, &links);

        let real = traced.real;
        let holds_grant = self.writes.iter().any(|rule| rule.path.starts_with(&real));
        if !holds_grant && !self.is_writable(&real) {
            return Ok(!links.is_empty());
        }
        let list = if real.exists() { &mut self.found.held } else { &mut self.found.absent };
        append_new(list, &[real]);
        Ok(true)
    }

    fn is_writable(&self, real: &Path) -> bool {
        self.writes.iter().any(|rule| rule.covers(real))
    }
}

/// The other folders that git takes hooks and settings from: the one that a worktree's or a
/// submodule's `.git` file names, and the one that it shares with the main worktree.
pub(crate) fn git_folders_behind(git: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(line) = first_line(git)
        && let Some(named) = line.strip_prefix("gitdir: ")
    {
        folders.push(git.with_file_name("").join(named));
    }
    let own = folders.first().map_or(git, PathBuf::as_path);
    if let Some(named) = first_line(&own.join("commondir")) {
        folders.push(own.join(named));
    }
    folders
}

pub(crate) fn first_line(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    // An addon may have put a pipe there by now, which must not hold up the launch.
    let flags = OFlags::NONBLOCK.bits().cast_signed();
    let file = OpenOptions::new().read(true).custom_flags(flags).open(path).ok()?;
    let mut text = String::new();
    file.take(MAX_POINTER_BYTES).read_to_string(&mut text).ok()?;
    text.lines().next().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;
    use std::os::unix::fs::symlink;

    use stockade_sandbox::Scratch;

    use super::*;

    struct Home {
        user: UserContext,
        _folder: Scratch,
    }

    impl Home {
        /// A name that ends with `/` is made as a folder, and any other as an empty file.
        fn with(names: &[&str]) -> Self {
            let folder = Scratch::create_in(&std::env::temp_dir()).unwrap();
            let real = file::resolve(folder.path());
            let user = UserContext::new(&real, real.join("a"), BTreeMap::new()).unwrap();
            for name in names {
                let (parent, file) = name.rsplit_once('/').unwrap();
                fs::create_dir_all(real.join(parent)).unwrap();
                if !file.is_empty() {
                    fs::write(real.join(name), "").unwrap();
                }
            }
            Self { user, _folder: folder }
        }

        fn path(&self, name: &str) -> PathBuf {
            self.user.home.join(name)
        }

        fn resolve(&self, writes: &[&str], entries: &[&str]) -> Result<Protections, Error> {
            let rule = |name: &&str| PathRule::new(self.path(name), Access::Write);
            let mut granted: Vec<_> = writes.iter().map(rule).collect();
            granted.push(PathRule::new(&self.user.home, Access::Read));
            let entries: Vec<_> = entries.iter().map(ToString::to_string).collect();
            resolve(&self.user, &entries, &granted)
        }

        fn held(&self, writes: &[&str], entries: &[&str]) -> Vec<String> {
            let held = self.resolve(writes, entries).unwrap().held;
            held.iter().map(|path| self.user.abbreviate(path)).collect()
        }
    }

    #[test]
    fn a_relative_entry_applies_in_each_writable_folder() {
        let home = Home::with(&["a/.git/", "b/.git/", "c/", "d/file", "read/.git/"]);
        let writes = ["a", "b", "c", "d/file"];
        assert_eq!(home.held(&writes, &[".git"]), ["~/a/.git", "~/b/.git"]);
        assert_eq!(home.resolve(&writes, &[".git"]).unwrap().absent, [home.path("c/.git")]);
    }

    #[test]
    fn another_entry_names_one_path_that_must_overlap_a_write_grant() {
        let home = Home::with(&["a/x", "b/x", "c/inner/", "read/x"]);
        let writes = ["a", "b", "c/inner"];
        let entries = ["{workspace}/x", "~/c", "~/read/x"];
        assert_eq!(home.held(&writes, &entries), ["~/a/x", "~/c"]);
        assert_eq!(home.resolve(&writes, &entries).unwrap().uncovered, ["~/read/x"]);
    }

    #[test]
    fn a_link_is_held_with_its_target() {
        let home = Home::with(&["a/real/x", "read/"]);
        for (link, target) in [("in", "real"), ("out", "../read"), ("dangling", "gone")] {
            symlink(target, home.path("a").join(link)).unwrap();
        }
        assert_eq!(home.held(&["a"], &["in"]), ["~/a/in", "~/a/real"]);
        assert_eq!(home.held(&["a"], &["in/x"]), ["~/a/in", "~/a/real/x"]);
        assert_eq!(home.held(&["a"], &["out"]), ["~/a/out"]);
        assert_eq!(home.held(&["a"], &["dangling"]), ["~/a/dangling"]);
        assert_eq!(home.resolve(&["a"], &["dangling"]).unwrap().absent, [home.path("a/gone")]);
    }

    #[test]
    fn a_path_that_cannot_be_followed_stops_only_those_who_could_write_it() {
        let home = Home::with(&["a/", "b/"]);
        symlink("loop", home.path("a/loop")).unwrap();
        assert!(matches!(home.resolve(&["a"], &["~/a/loop"]), Err(Error::CannotProtect { .. })));
        assert!(home.resolve(&["b"], &["~/a/loop"]).is_ok());
    }

    #[test]
    fn a_worktree_brings_the_folders_that_its_file_leads_to() {
        let home = Home::with(&["a/tree/", "a/main/.git/worktrees/tree/"]);
        fs::write(home.path("a/tree/.git"), "gitdir: ../main/.git/worktrees/tree\n").unwrap();
        fs::write(home.path("a/main/.git/worktrees/tree/commondir"), "../..\n").unwrap();
        assert_eq!(home.held(&["a/tree"], &[".git"]), ["~/a/tree/.git"]);
        assert_eq!(
            home.held(&["a"], &["tree/.git"]),
            ["~/a/tree/.git", "~/a/main/.git/worktrees/tree", "~/a/main/.git"]
        );
    }
}
