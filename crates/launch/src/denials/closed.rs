//! Checks a path that a failure names against the grants, and against what the host has there.

use std::os::unix::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::Access as Mode;
use stockade_sandbox::{Access, PathAction, PathDenial};

use super::finding::{Finding, Subject, shown};
use super::mentions::Mention;
use super::surroundings::Surroundings;
use super::symptom::Symptom;
use super::{paths, sockets};
use crate::links::trace;

/// Every confined program may read and write these.
const OPEN_DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// Explains why using a path had this symptom, if the sandbox is why.
pub(super) fn explain(
    surroundings: &Surroundings,
    mention: &Mention,
    symptom: Symptom,
    is_written: bool,
) -> Option<Finding> {
    let real = real_path(surroundings, &mention.path)?;
    if is_socket(&real) {
        return closed_socket(surroundings, &real);
    }
    if matches!(symptom, Symptom::Network | Symptom::CrossDevice) {
        return None;
    }
    let is_missing = !symptom.is_refusal() && !real.exists();
    if is_missing && let Some(finding) = looked_elsewhere(surroundings, mention) {
        return Some(finding);
    }
    // Any word could be taken for a relative path that does not exist.
    if is_missing && mention.relative.is_some() {
        return None;
    }
    let is_hidden = surroundings.hides(&real);
    if is_hidden && surroundings.hides(&mention.path) && real != normalized(&mention.path) {
        // The addon cannot read this link, so the note must not say where it leads.
        let what = format!("was denied {}, which it cannot see", shown(&mention.path));
        return Some(Finding::notice(Subject::Path(real), what));
    }
    if is_hidden && surroundings.guarded_paths.is_left_out(&real) {
        // The addon cannot tell whether this exists, so the note is the same either way.
        let action = if is_written { PathAction::Write } else { PathAction::Read };
        return paths::denied(surroundings, &PathDenial { action, path: real });
    }

    // Reading what does not exist gives ENOENT, so a refusal there is that of making it.
    let must_be_write = symptom == Symptom::ReadOnly || symptom.is_refusal() && !real.exists();
    if symptom == Symptom::Missing && !is_hidden {
        return None;
    }
    let access = if is_written || must_be_write { Access::Write } else { Access::Read };
    if access == Access::Write
        && symptom == Symptom::Refused
        && let Some(finding) = beside_protected(surroundings, &real)
    {
        return Some(finding);
    }
    paths::denied(surroundings, &denial_of(surroundings, real, access)?)
}

/// Without namespaces, a folder that holds a protected path can neither gain nor lose entries.
fn beside_protected(surroundings: &Surroundings, real: &Path) -> Option<Finding> {
    let confinement = &surroundings.confinement;
    let folder = real.ancestors().skip(1).find(|folder| folder.exists())?;
    let holds_protected =
        confinement.protected.iter().any(|path| Path::new(path).starts_with(folder));
    let is_granted = confinement.permits(folder, Access::Write) && !confinement.protects(real);
    if surroundings.has_namespaces() || !holds_protected || !is_granted {
        return None;
    }
    let what = format!(
        "was denied making or removing {}, since its folder holds a protected path (namespaces would allow that: see `stockade doctor`)",
        shown(real)
    );
    Some(Finding::notice(Subject::Path(real.to_owned()), what))
}

/// Words an argument of a failure that has no symptom, if the addon could not have used it.
pub(super) fn suspect(
    surroundings: &Surroundings,
    mention: &Mention,
    is_written: bool,
) -> Option<Finding> {
    let real = real_path(surroundings, &mention.path)?;
    if is_socket(&real) {
        return closed_socket(surroundings, &real);
    }
    if !real.exists()
        && let Some(finding) = looked_elsewhere(surroundings, mention)
    {
        return Some(finding);
    }
    let is_hidden_link = surroundings.hides(&mention.path) && real != normalized(&mention.path);
    if is_hidden_link {
        return None;
    }
    let access = if is_written { Access::Write } else { Access::Read };
    paths::suspected(surroundings, &denial_of(surroundings, real, access)?)
}

/// Words a client's root, if the addon may not read it.
pub(super) fn root(surroundings: &Surroundings, root: &Path) -> Option<Finding> {
    let real = real_path(surroundings, root)?;
    Some(paths::closed_root(surroundings, &denial_of(surroundings, real, Access::Read)?))
}

/// Resolves the links in the part of the path that exists. Returns `None` for a path that must not
/// be shown: one that spells out a secret, or whose links in `/proc` are another process's.
pub(super) fn real_path(surroundings: &Surroundings, path: &Path) -> Option<PathBuf> {
    let text = path.to_string_lossy();
    if surroundings.redactor.text(&text) != text {
        return None;
    }
    if path.starts_with("/proc") {
        return Some(normalized(path)).filter(|path| path.starts_with("/proc"));
    }
    let existing = path.ancestors().find(|folder| folder.exists())?;
    let traced = trace(existing).ok()?;
    let rest = path.strip_prefix(existing).ok()?;
    let goes_up = rest.components().any(|component| component == Component::ParentDir);
    if goes_up || traced.links.iter().any(|link| link.starts_with("/proc")) {
        return None;
    }
    Some(traced.real.components().chain(rest.components()).collect())
}

/// Returns `None` if the grants allow the access, or if the user could not have it either.
fn denial_of(surroundings: &Surroundings, real: PathBuf, access: Access) -> Option<PathDenial> {
    let confinement = &surroundings.confinement;
    // Its temporary folders are gone by the time that a crash is explained.
    let is_in_own_folder = surroundings.is_own(&real) && confinement.permits(&real, access);
    if is_in_own_folder || OPEN_DEVICES.iter().any(|device| real == Path::new(device)) {
        return None;
    }
    let (action, needed, mode) = match access {
        Access::Read => (PathAction::Read, real.as_path(), Mode::READ_OK),
        Access::Write if real.exists() => (PathAction::Write, real.as_path(), Mode::WRITE_OK),
        Access::Write => {
            (PathAction::Create, real.ancestors().find(|folder| folder.exists())?, Mode::WRITE_OK)
        }
    };
    // A split folder is not permitted as a whole, and can still be listed.
    let is_listable =
        access == Access::Read && confinement.paths.iter().any(|rule| rule.covers(needed));
    if is_listable || confinement.permits(needed, access) {
        return None;
    }
    let is_guarded = needed == real && surroundings.guarded_paths.is_left_out(&real);
    let is_open_to_user = rustix::fs::access(needed, mode).is_ok();
    (is_open_to_user || is_guarded && real.exists()).then_some(PathDenial { action, path: real })
}

/// Explains a path that is missing because the addon's HOME, or its folder, is not the user's.
fn looked_elsewhere(surroundings: &Surroundings, mention: &Mention) -> Option<Finding> {
    let below_home = mention.path.strip_prefix(&surroundings.home).ok()?;
    let theirs = match &mention.relative {
        Some(relative) => surroundings.users_directory.join(relative),
        None => surroundings.users_home.join(below_home),
    };
    let real = real_path(surroundings, &theirs)?;
    let guarded_paths = &surroundings.guarded_paths;
    let is_unknowable = surroundings.hides(&real) && guarded_paths.is_guarded(&real);
    let is_there = is_unknowable || real.exists();
    if !is_there || surroundings.may_read(&real) || guarded_paths.is_never_granted(&real) {
        return None;
    }
    Some(match &mention.relative {
        Some(relative) => paths::in_other_folder(surroundings, relative),
        None => paths::in_other_home(surroundings, below_home, &real),
    })
}

fn closed_socket(surroundings: &Surroundings, real: &Path) -> Option<Finding> {
    let is_granted = surroundings.confinement.sockets.iter().any(|granted| real == granted);
    (!is_granted && !surroundings.is_own(real)).then(|| sockets::connection(surroundings, real))
}

fn is_socket(real: &Path) -> bool {
    real.metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
}

/// Removes each `.` and `..` without looking at the disk.
fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
