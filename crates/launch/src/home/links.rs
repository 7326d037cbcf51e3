//! The links by which a granted path in the user's home appears at the same place in an addon's.
//! A link gives no access: the sandbox judges the path that it leads to.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use stockade_sandbox::{Access, Confinement};

use super::dotfiles;
use super::folder::Folder;
use super::saved_files::{copy_file_back, move_entries_back};
use crate::UserContext;
use crate::guarded::GuardedPaths;

/// The file in which the last launch's links and granted places are listed, so that each link can
/// be removed with its grant.
const RECORD: &str = ".stockade-links";
/// Programs keep their own state in these, so reading the user's must not make them read-only.
const SHARED_FOLDERS: &[&str] =
    &[".aws", ".cache", ".config", ".local", ".local/share", ".local/state"];
const MAX_LINKS: usize = 4096;

/// The target of each link, by the link's place relative to the home.
pub(super) type Links = BTreeMap<PathBuf, PathBuf>;

/// Makes the links of one launch.
struct Linker<'a> {
    confinement: &'a Confinement,
    /// The places in the last launch's record.
    previous: &'a BTreeSet<&'a Path>,
    made: BTreeSet<PathBuf>,
    /// The links to writable paths, each as its place and its target.
    writable: Vec<(PathBuf, PathBuf)>,
}

/// `granted` holds the real paths of the granted files, folders and sockets.
pub(super) fn wanted(user: &UserContext, guarded: &GuardedPaths, granted: &[&Path]) -> Links {
    let mut links = Links::new();
    if granted.is_empty() {
        return links;
    }
    let mut add = |place: &Path, target: &Path| {
        if let Ok(relative) = place.strip_prefix(&user.home)
            && relative != Path::new("")
        {
            // Collecting the components drops the slash that joining an empty path leaves.
            links.insert(relative.components().collect(), target.into());
        }
    };
    let nested_links = dotfiles::nested_links(&user.home);
    for real in granted {
        add(real, real);
        // A dotfile is often a link into another folder, and a grant holds only the real path.
        for (link, target) in guarded.hidden_links().iter().chain(&nested_links) {
            if let Ok(rest) = real.strip_prefix(target) {
                add(&link.join(rest), real);
            }
        }
    }
    // What lies below one link needs no other.
    let places: BTreeSet<_> = links.keys().cloned().collect();
    links.retain(|place, _| !place.ancestors().skip(1).any(|above| places.contains(above)));
    links
}

/// Makes the wanted links, and removes the earlier ones that are no longer wanted. Returns the
/// links to writable paths, each as its place and its target.
pub(super) fn update(
    home: &Folder,
    wanted: &Links,
    confinement: &Confinement,
) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let old_record = home.read(RECORD.as_ref()).unwrap_or_default();
    let previous =
        old_record.split(|byte| *byte == 0).map(|place| Path::new(OsStr::from_bytes(place)));
    let previous: BTreeSet<_> = previous.collect();
    // The links of an unchanged grant stay, since another gateway may be running the addon.
    let is_unchanged = |place: &Path| wanted.contains_key(place) && previous.contains(place);
    for place in previous.iter().filter(|place| !place.ancestors().any(is_unchanged)) {
        remove_link(home, place);
    }

    let mut linker =
        Linker { confinement, previous: &previous, made: BTreeSet::new(), writable: Vec::new() };
    for (place, target) in wanted {
        let parent = home.descend(place.parent().unwrap_or(Path::new("")), make_room_for_folder)?;
        linker.link(&parent, place, target)?;
    }
    let Linker { mut made, writable, .. } = linker;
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
    Ok(writable)
}

impl Linker<'_> {
    /// Links `place`, which is in `parent`, to `target`. If the addon keeps a folder of its own
    /// there, the entries of `target` are linked inside it.
    fn link(&mut self, parent: &Folder, place: &Path, target: &Path) -> io::Result<()> {
        let Confinement { paths, sockets, .. } = self.confinement;
        let is_granted = paths.iter().any(|rule| rule.covers(target))
            || sockets.iter().any(|socket| socket == target);
        let Some(name) = place.file_name().filter(|_| is_granted && self.made.len() < MAX_LINKS)
        else {
            return Ok(());
        };
        if self.confinement.permits(target, Access::Write) {
            move_entries_back(parent, name, target);
            // The last launch may have been killed before it could do this.
            if self.previous.contains(place) {
                copy_file_back(parent, name, target);
            }
            self.writable.push((place.into(), target.into()));
        } else if let Ok(users_folder) = Folder::open_real(target)
            && let Ok(own_folder) = own_folder(parent, name, place)
        {
            for entry in users_folder.names() {
                self.link(&own_folder, &place.join(&entry), &target.join(&entry))?;
            }
            return Ok(());
        }
        if parent.link_target(name).as_deref() != Some(target) {
            make_room(parent, name)?;
            parent.add_link(name, target)?;
        }
        self.made.insert(place.to_owned());
        Ok(())
    }
}

/// Opens the folder that the addon keeps at a place, where it may not write the user's.
fn own_folder(parent: &Folder, name: &OsStr, place: &Path) -> io::Result<Folder> {
    if SHARED_FOLDERS.iter().any(|shared| place == *shared) {
        return make_room_for_folder(parent, name);
    }
    parent.remove_if_empty_folder(name);
    parent.subfolder(name)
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
