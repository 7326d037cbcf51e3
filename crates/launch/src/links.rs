//! Symbolic links on the way to a path.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use stockade_sandbox::PROGRAM_FOLDERS;

use crate::guarded::GuardedPaths;

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

pub(crate) struct Traced {
    pub(crate) real: PathBuf,
    /// Where each link that was followed is, in order.
    pub(crate) links: Vec<PathBuf>,
}

/// Resolves an absolute path that exists.
pub(crate) fn trace(path: &Path) -> io::Result<Traced> {
    let mut traced = Traced { real: PathBuf::new(), links: Vec::new() };
    follow(&mut traced, path)?;
    Ok(traced)
}

fn follow(traced: &mut Traced, path: &Path) -> io::Result<()> {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(traced.real.pop()),
            _ => traced.real.push(part),
        }
        match fs::read_link(&traced.real) {
            Ok(_) if traced.links.len() == MOST_LINKS => return Err(rustix::io::Errno::LOOP.into()),
            Ok(target) => {
                traced.links.push(traced.real.clone());
                traced.real.pop();
                follow(traced, &target)?;
            }
            Err(not_a_link) if not_a_link.kind() == io::ErrorKind::InvalidInput => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Whether no confined program, now or ever, could have made this link. A home folder and all
/// above it are always split, so they never gain entries.
pub(crate) fn is_fixed(link: &Path, guarded_paths: &GuardedPaths) -> bool {
    let Some(folder) = link.parent() else { return true };
    let uid = rustix::process::geteuid().as_raw();
    let is_closed = |found: fs::Metadata| found.uid() != uid && found.mode() & 0o022 == 0;
    let is_system =
        PROGRAM_FOLDERS.iter().chain(&["/etc"]).any(|system| folder.starts_with(system));
    guarded_paths.is_home_or_above(folder)
        || fs::metadata(folder).is_ok_and(is_closed)
        || is_system && uid == 0
}
