//! Puts a refused path in words, and proposes the grant that would allow it.

use std::path::Path;

use stockade_sandbox::{Access, PathAction, PathDenial};

use super::finding::{Finding, Subject, shown};
use super::harmless::is_harmless;
use super::scope::{exact_grant, project_grant};
use super::surroundings::Surroundings;

/// What a launch with namespaces has to itself, besides `/tmp`.
const PRIVATE_PLACES: &[&str] = &["/dev/shm", "/dev/pts", "/dev/ptmx", "/proc/self"];

/// Words what the keeper has seen. Returns `None` for what runtimes try as a matter of course.
pub(super) fn reported(surroundings: &Surroundings, denial: &PathDenial) -> Option<Finding> {
    if is_harmless(denial) && !is_stockades(surroundings, &denial.path) {
        return None;
    }
    denied(surroundings, denial)
}

/// Words a denial that matters, even if the same access is harmless elsewhere.
pub(super) fn denied(surroundings: &Surroundings, denial: &PathDenial) -> Option<Finding> {
    let path = denial.path.as_path();
    let subject = Subject::Path(path.to_owned());
    let name = shown(path);
    if denial.action == PathAction::Execute {
        let what = format!("was denied starting {name}, which its `exec` does not list");
        return Some(Finding::notice(subject, what));
    }
    let is_read = denial.action == PathAction::Read;
    let doing = if is_read { "reading" } else { "writing" };
    if surroundings.is_around_own_folders(path) {
        // Runtimes read the folders above their code, and try to write caches beside it.
        let what = format!("was denied writing {name}, among its own code");
        return (!is_read).then(|| Finding::notice(subject, what));
    }
    if let Some(place) = private_place(denial) {
        let what = format!(
            "was denied {doing} {name} (namespaces would give it its own {place}: see `stockade doctor`)"
        );
        return (!surroundings.has_namespaces()).then(|| Finding::notice(subject, what));
    }
    if !is_read && surroundings.confinement.protects(path) {
        let what = format!("was denied writing {name}, which is protected and so stays read-only");
        return Some(Finding::notice(subject, what));
    }
    if deserves_warning(surroundings, denial) {
        let verb = if is_read { "read" } else { "write" };
        let what = format!("tried to {verb} {name}, which is guarded");
        return Some(Finding::warning(subject, what));
    }
    if denial.action == PathAction::Reopen {
        return replaced(surroundings, path);
    }

    let mut what = format!("was denied {doing} {name}");
    if surroundings.has_namespaces() && path.starts_with("/tmp") && surroundings.hides(path) {
        what += ": it has a /tmp of its own, and sees only the granted parts of the machine's";
    }
    Some(propose(surroundings, denial, what))
}

/// Words a closed path that a failure's arguments name, where nothing shows that it was tried.
pub(super) fn suspected(surroundings: &Surroundings, denial: &PathDenial) -> Option<Finding> {
    let path = denial.path.as_path();
    if private_place(denial).is_some() || surroundings.is_around_own_folders(path) {
        return denied(surroundings, denial);
    }
    let is_read = denial.action == PathAction::Read;
    let verb = if is_read { "read" } else { "write" };
    let what = format!("may not {verb} {}, which its arguments name", shown(path));
    let subject = Subject::Path(path.to_owned());
    Some(if surroundings.guarded_paths.is_left_out(path) {
        Finding::notice(subject, what + " and which is guarded")
    } else if !is_read && surroundings.confinement.protects(path) {
        Finding::notice(subject, what + " and which is protected")
    } else {
        propose(surroundings, denial, what)
    })
}

pub(super) fn closed_root(surroundings: &Surroundings, denial: &PathDenial) -> Finding {
    let path = &denial.path;
    let what = format!("may not read {}, which its client gave it as a root", shown(path));
    if surroundings.guarded_paths.is_left_out(path) {
        return Finding::notice(Subject::Path(path.clone()), what + " and which is guarded");
    }
    propose(surroundings, denial, what)
}

/// Words a file that was looked for in the addon's HOME, and that the user has at `real`.
pub(super) fn in_other_home(surroundings: &Surroundings, below: &Path, real: &Path) -> Finding {
    let subject = Subject::Path(real.to_owned());
    let what = format!(
        "looked for ~/{} in its own HOME, which is another folder than the user's. A granted path appears there too",
        shown(below)
    );
    let guarded_paths = &surroundings.guarded_paths;
    if guarded_paths.is_left_out(real)
        || guarded_paths.is_left_out(&surroundings.users_home.join(below))
    {
        let what = what + ", but this one is guarded: only a grant that names it opens it";
        return Finding::notice(subject, what);
    }
    Finding::proposing(subject, what, project_grant(surroundings, real, Access::Read))
}

/// Words a relative path that leads nowhere, because the addon did not start in the user's folder.
pub(super) fn in_other_folder(surroundings: &Surroundings, relative: &Path) -> Finding {
    let folder = &surroundings.users_directory;
    let what = format!(
        "looked for {} in a folder of its own, since it may not read {}",
        shown(relative),
        shown(folder)
    );
    let grants = project_grant(surroundings, folder, Access::Read);
    Finding::proposing(Subject::Path(folder.join(relative)), what, grants)
}

pub(super) fn moved_across_mounts() -> Finding {
    let what = "could not move a file between its TMPDIR or HOME and a granted folder, which are \
                separate mounts. Setting TMPDIR to a folder inside the grant, with `--env`, avoids that";
    Finding::notice(Subject::Other, what.to_owned())
}

fn replaced(surroundings: &Surroundings, path: &Path) -> Option<Finding> {
    let what = format!(
        "was denied {}, which was replaced after it started: a grant holds a file, not its name",
        shown(path)
    );
    let was_writable = surroundings.confinement.permits(path, Access::Write);
    let access = if was_writable { Access::Write } else { Access::Read };
    // Only a grant of the folder covers a file that keeps being replaced.
    let grants = exact_grant(surroundings, path.parent()?, access);
    Some(Finding::proposing(Subject::Path(path.to_owned()), what, grants))
}

fn propose(surroundings: &Surroundings, denial: &PathDenial, what: String) -> Finding {
    let access = if denial.action == PathAction::Read { Access::Read } else { Access::Write };
    let grants = project_grant(surroundings, narrowest(denial), access);
    Finding::proposing(Subject::Path(denial.path.clone()), what, grants)
}

/// The least that would have to be granted. A new entry needs the nearest folder that exists.
fn narrowest(denial: &PathDenial) -> &Path {
    let path = denial.path.as_path();
    if denial.action != PathAction::Create {
        return path;
    }
    path.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(path)
}

fn private_place(denial: &PathDenial) -> Option<&'static str> {
    if narrowest(denial) == Path::new("/tmp") {
        return Some("/tmp");
    }
    PRIVATE_PLACES.iter().copied().find(|place| denial.path.starts_with(place))
}

/// Whether the path is one of Stockade's files that has nothing to do with this addon.
fn is_stockades(surroundings: &Surroundings, path: &Path) -> bool {
    surroundings.guarded_paths.is_never_granted(path) && !surroundings.is_around_own_folders(path)
}

fn deserves_warning(surroundings: &Surroundings, denial: &PathDenial) -> bool {
    if surroundings.guarded_paths.is_never_granted(&denial.path) {
        return true;
    }
    // Reopening is denied for a file that the user did grant, and that has been replaced since.
    let was_granted = denial.action == PathAction::Reopen;
    surroundings.guarded_paths.is_guarded(&denial.path) && !was_granted && !is_harmless(denial)
}
