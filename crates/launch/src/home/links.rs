//! The links by which a granted path in the user's home appears at the same place in an addon's.
//! A link gives no access: the sandbox judges the path that it leads to.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use stockade_sandbox::{Access, PathRule};
use stockade_store::file;

use super::folder::Folder;
use crate::UserContext;
use crate::guarded::GuardedPaths;

/// The file in which the last launch's links and granted places are listed, so that each link can
/// be removed with its grant.
const RECORD: &str = ".stockade-links";
/// Programs keep their own state in these, so reading the user's must not make them read-only.
const SHARED_FOLDERS: &[&str] = &[".cache", ".config", ".local", ".local/share", ".local/state"];
const MAX_LINKS: usize = 4096;
const MAX_WRITTEN_BACK_BYTES: u64 = 64 << 20;

/// The target of each link, by the link's place relative to the home.
pub(super) type Links = BTreeMap<PathBuf, Target>;

pub(super) struct Target {
    path: PathBuf,
    access: Access,
}

pub(super) fn wanted(user: &UserContext, guarded: &GuardedPaths, grants: &[PathRule]) -> Links {
    let mut links = Links::new();
    let mut add = |place: &Path, path: &Path, access| {
        if let Ok(relative) = place.strip_prefix(&user.home)
            && relative != Path::new("")
        {
            // Collecting the components drops the slash that joining an empty path leaves.
            links.insert(relative.components().collect(), Target { path: path.into(), access });
        }
    };
    for grant in grants {
        add(&grant.path, &grant.path, grant.access);
        // A dotfile is often a link into another folder, and a grant holds only the real path.
        for (link, target) in guarded.hidden_links() {
            if let Ok(rest) = grant.path.strip_prefix(target) {
                add(&link.join(rest), &grant.path, grant.access);
            }
        }
    }
    // What lies below one link needs no other.
    let places: BTreeSet<_> = links.keys().cloned().collect();
    links.retain(|place, _| !place.ancestors().skip(1).any(|above| places.contains(above)));
    links
}

pub(super) fn update(home: &Folder, wanted: &Links) -> io::Result<()> {
    let old_record = home.read(RECORD.as_ref()).unwrap_or_default();
    let previous =
        old_record.split(|byte| *byte == 0).map(|place| Path::new(OsStr::from_bytes(place)));
    let previous: BTreeSet<_> = previous.collect();
    // The links of an unchanged grant stay, since another gateway may be running the addon.
    let is_unchanged = |place: &Path| wanted.contains_key(place) && previous.contains(place);
    for place in previous.iter().filter(|place| !place.ancestors().any(is_unchanged)) {
        remove_link(home, place);
    }

    let mut made = BTreeSet::new();
    for (place, target) in wanted {
        let parent = home.descend(place.parent().unwrap_or(Path::new("")), make_room_for_folder)?;
        if target.access == Access::Write && previous.contains(&**place) {
            write_back(&parent, place, &target.path);
        }
        link(&parent, place, &target.path, target.access, &mut made)?;
    }
    // An entry of a granted folder may have vanished since the last launch.
    for place in previous.iter().filter(|place| !made.contains(**place)) {
        remove_link(home, place);
    }

    made.extend(wanted.keys().cloned());
    let places: Vec<_> = made.iter().map(|place| place.as_os_str().as_bytes()).collect();
    let record = places.join(&0);
    if record.is_empty() && !old_record.is_empty() {
        home.remove(RECORD.as_ref());
    } else if record != old_record {
        home.replace(RECORD.as_ref(), &record)?;
    }
    Ok(())
}

/// Links `place`, which is in `parent`, to `target`. If the addon has a folder of its own there,
/// that stays, and the entries of `target` are linked inside it.
fn link(
    parent: &Folder,
    place: &Path,
    target: &Path,
    access: Access,
    made: &mut BTreeSet<PathBuf>,
) -> io::Result<()> {
    let Some(name) = place.file_name().filter(|_| made.len() < MAX_LINKS) else { return Ok(()) };
    let is_shared = access == Access::Read && SHARED_FOLDERS.iter().any(|shared| place == *shared);
    if target.is_dir() {
        let own_folder = if is_shared {
            make_room_for_folder(parent, name)
        } else {
            parent.remove_if_empty_folder(name);
            parent.subfolder(name)
        };
        if let Ok(own_folder) = own_folder {
            for entry in file::entries(target) {
                let place = place.join(entry.file_name().unwrap_or_default());
                link(&own_folder, &place, &entry, access, made)?;
            }
            return Ok(());
        }
    }
    if parent.link_target(name).as_deref() != Some(target) {
        make_room(parent, name)?;
        parent.add_link(name, target)?;
    }
    made.insert(place.to_owned());
    Ok(())
}

/// Many programs save a file by renaming a new one over it, which replaces only the link. This gives
/// such a file's content to the granted file, unless that has changed since. If it cannot, the file
/// stays where it is, and is set aside.
fn write_back(parent: &Folder, place: &Path, target: &Path) {
    let copy = || -> io::Result<()> {
        let name = place.file_name().unwrap_or_default();
        let mut saved = parent.open_file(name, OFlags::RDONLY)?;
        // Another addon could have put a link anywhere on the way to the target.
        let way = target.parent().and_then(|above| above.strip_prefix("/").ok()).unwrap_or(target);
        let folder = Folder::open("/".as_ref())?.descend(way, Folder::subfolder)?;
        let mut granted =
            folder.open_file(target.file_name().unwrap_or_default(), OFlags::WRONLY)?;
        let (new, old) = (saved.metadata()?, granted.metadata()?);
        if new.len() <= MAX_WRITTEN_BACK_BYTES && new.modified()? > old.modified()? {
            let length = io::copy(&mut (&mut saved).take(MAX_WRITTEN_BACK_BYTES), &mut granted)?;
            granted.set_len(length)?;
            parent.remove(name);
        }
        Ok(())
    };
    let _ = copy();
}

fn make_room_for_folder(parent: &Folder, name: &OsStr) -> io::Result<Folder> {
    if parent.subfolder(name).is_err() {
        make_room(parent, name)?;
    }
    parent.make_subfolder(name)
}

/// Frees a name, and keeps what the addon had stored under it.
fn make_room(parent: &Folder, name: &OsStr) -> io::Result<()> {
    if parent.link_target(name).is_some() {
        parent.remove(name);
    }
    if parent.has(name) { parent.set_aside(name) } else { Ok(()) }
}

fn remove_link(home: &Folder, place: &Path) {
    if let (Some(above), Some(name)) = (place.parent(), place.file_name())
        && let Ok(parent) = home.descend(above, Folder::subfolder)
        && parent.link_target(name).is_some()
    {
        parent.remove(name);
    }
}
