//! Plans the mounts of a tree. The host's files stay where they are, and Landlock still decides
//! what the tree may open. Stockade and `bwrap` carry out the same plan.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::skeleton::{Entry, Skeleton};
use crate::layout::Layout;
use crate::linux::baseline::{self, PROGRAM_FOLDERS};
use crate::{Access, Confinement, Exclusion, Network, PathRule};

const HOSTS_FILE: &str = "/etc/hosts";
const RESOLVER_FILE: &str = "/etc/resolv.conf";
/// A crowded `/tmp` must not slow every launch.
const MAX_ENTRIES_SEARCHED: usize = 512;

pub(super) struct MountPlan {
    pub(super) layout: Layout,
    /// The mounts by their paths, which sort a folder before everything below it.
    pub(super) mounts: BTreeMap<PathBuf, Mount>,
    /// Files of the host that are replaced, each with its new content.
    pub(super) replaced_files: Vec<(&'static str, String)>,
    /// The most that each private folder may hold.
    pub(super) max_private_bytes: Option<u64>,
}

#[derive(Debug)]
pub(super) enum Mount {
    /// The host's file or folder at the same path.
    Bind(Access),
    /// A new folder in memory, which the tree may write.
    Private(Skeleton),
    /// A read-only folder that hides the host's.
    Cover(Skeleton),
}

/// What the tree needs at one path. Of several needs at one path, the last in this order counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// A link, or the working directory, which must exist and need not be readable.
    Present,
    Socket,
    /// The path is excluded from a split folder. Landlock lets the tree list that folder and every
    /// folder below, so only a mount can hide the names in this one.
    Hidden,
    /// The way to a granted path that does not exist. What the tree made there in a folder of its
    /// own would seem saved, and be gone when the tree ends.
    Blocked,
    Readable,
    Writable,
    /// A folder between a write grant and a protected path. A mount point cannot be renamed, which
    /// would make room for another file at the protected path.
    Fixed,
    Protected,
    Private,
}

/// How the mounts so far show one of the host's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Visibility {
    Hidden,
    ReadOnly,
    Writable,
}

impl MountPlan {
    pub(super) fn new(confinement: &Confinement, layout: Layout, cwd: &Path) -> Self {
        let mut plan = Self {
            layout,
            mounts: BTreeMap::new(),
            replaced_files: replaced_files(confinement, layout),
            max_private_bytes: confinement.max_total_memory_bytes,
        };
        for (path, need) in needs(confinement, layout, cwd) {
            plan.meet(&path, need);
        }
        let mount_points: BTreeSet<_> = plan.mounts.keys().cloned().collect();
        for mount in plan.mounts.values_mut() {
            if let Mount::Cover(skeleton) = mount {
                skeleton.add_placeholders(|path| mount_points.contains(path));
            }
        }
        plan
    }

    /// Adds the mount that a need calls for, if any. Needs must come in the order of their paths.
    fn meet(&mut self, path: &Path, need: Need) {
        let visibility = self.visibility_of(path);
        let mount = match (need, visibility) {
            (Need::Private, _) => Some(Mount::Private(Skeleton::new(path))),
            (Need::Hidden, Visibility::Hidden) => return,
            (Need::Hidden | Need::Blocked, _) => Some(Mount::Cover(Skeleton::new(path))),
            (Need::Readable | Need::Protected, Visibility::Hidden)
            | (Need::Protected, Visibility::Writable) => Some(Mount::Bind(Access::Read)),
            (Need::Writable, Visibility::Hidden | Visibility::ReadOnly) | (Need::Fixed, _) => {
                Some(Mount::Bind(Access::Write))
            }
            // The mounts so far give what is needed, or an entry of a skeleton will.
            (Need::Present | Need::Socket, _)
            | (Need::Readable | Need::Protected, Visibility::ReadOnly)
            | (Need::Readable | Need::Writable, Visibility::Writable) => None,
        };
        if visibility == Visibility::Hidden {
            let entry = match need {
                Need::Socket => Some(Entry::Socket),
                Need::Blocked => Some(Entry::Passage),
                _ => Entry::like(path),
            };
            // A granted path that has vanished stops the launch later, with its name.
            let Some(entry) = entry else { return };
            self.add_to_skeleton(path, entry);
        }
        if let Some(mount) = mount {
            self.mounts.insert(path.to_owned(), mount);
        }
    }

    fn visibility_of(&self, path: &Path) -> Visibility {
        match path.ancestors().find_map(|above| self.mounts.get(above)) {
            Some(Mount::Private(_) | Mount::Cover(_)) => Visibility::Hidden,
            Some(Mount::Bind(Access::Read)) => Visibility::ReadOnly,
            None if self.layout.is_host_read_only => Visibility::ReadOnly,
            Some(Mount::Bind(Access::Write)) | None => Visibility::Writable,
        }
    }

    fn add_to_skeleton(&mut self, path: &Path, entry: Entry) {
        let Some(root) = path.ancestors().find(|above| self.mounts.contains_key(*above)) else {
            return;
        };
        let top = path.ancestors().find(|above| above.parent() == Some(root)).unwrap_or(path);
        match self.mounts.get_mut(root) {
            // The folders on the way to a grant must be read-only. A file that the program wrote
            // there would seem saved, and be gone when the tree ends.
            Some(Mount::Private(skeleton)) if top != path => {
                skeleton.add(top, Entry::Passage);
                let mut way = Skeleton::new(top);
                way.add(path, entry);
                self.mounts.insert(top.to_owned(), Mount::Cover(way));
            }
            Some(Mount::Private(skeleton) | Mount::Cover(skeleton)) if root != path => {
                skeleton.add(path, entry);
            }
            _ => {}
        }
    }
}

fn needs(confinement: &Confinement, layout: Layout, cwd: &Path) -> BTreeMap<PathBuf, Need> {
    let mut needs = BTreeMap::new();
    let mut add = |path: &Path, need: Need| {
        let strongest = needs.entry(path.to_owned()).or_insert(need);
        *strongest = need.max(*strongest);
    };
    for rule in confinement.paths.iter().filter(|rule| !rule.path.starts_with("/proc")) {
        let need = match rule.access {
            Access::Read => Need::Readable,
            Access::Write if confinement.protects(&rule.path) => Need::Protected,
            Access::Write => Need::Writable,
        };
        add(&rule.path, need);
        for folder in excluded_folders(rule) {
            let mut others = confinement.paths.iter().filter(|other| other.path != rule.path);
            if !others.any(|other| other.covers(&folder)) && !is_systems(&folder, confinement) {
                add(&folder, Need::Hidden);
            }
        }
    }
    for protected in confinement.protected.iter().map(Path::new) {
        // A mount of any other path could show the tree what is not granted.
        if !confinement.write_rules().any(|rule| rule.covers(protected)) {
            continue;
        }
        add(protected, Need::Protected);
        for (folder, above) in protected.ancestors().skip(1).zip(protected.ancestors().skip(2)) {
            if confinement.permits(above, Access::Write) && !confinement.protects(folder) {
                add(folder, Need::Fixed);
            }
        }
    }
    if let Some(mirror) = &confinement.listing_mirror {
        add(mirror.as_ref(), Need::Readable);
    }
    for socket in &confinement.sockets {
        add(socket.as_ref(), Need::Socket);
    }
    for link in &confinement.links {
        add(link.as_ref(), Need::Present);
    }
    if let Ok(real) = cwd.canonicalize() {
        add(&real, Need::Present);
    }
    for folder in layout.private_folders() {
        add(folder.as_ref(), Need::Private);
        for link in links_to_grants(folder.as_ref(), confinement) {
            add(&link, Need::Present);
        }
        for absent in confinement.absent.iter().map(Path::new) {
            let top = absent.ancestors().find(|above| above.parent() == Some(folder.as_ref()));
            if let Some(top) = top.filter(|top| !top.is_symlink()) {
                add(top, Need::Blocked);
            }
        }
    }
    needs
}

/// Returns the links directly in a folder that lead to a grant, into one or above one. A user who
/// granted a path through such a link expects that path to work.
fn links_to_grants(folder: &Path, confinement: &Confinement) -> Vec<PathBuf> {
    let is_on_way_to_grant = |link: &PathBuf| {
        let Ok(target) = link.canonicalize() else { return false };
        confinement.paths.iter().any(|rule| rule.path.starts_with(&target) || rule.covers(&target))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES_SEARCHED);
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    links.map(|entry| entry.path()).filter(is_on_way_to_grant).collect()
}

/// Returns the folders that a rule excludes, and that exist now.
fn excluded_folders(rule: &PathRule) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for exclusion in rule.exclusions.iter().filter(|exclusion| exclusion.is_within(&rule.path)) {
        match exclusion {
            Exclusion::Tree(path) => folders.push(path.clone()),
            Exclusion::HiddenIn(parent) => {
                let paths = fs::read_dir(parent).into_iter().flatten().flatten();
                folders
                    .extend(paths.map(|entry| entry.path()).filter(|path| exclusion.covers(path)));
            }
            // The tree's own `/proc` shows no other process.
            Exclusion::NumberedIn(_) => {}
        }
    }
    folders.retain(|folder| folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()));
    folders
}

/// Returns whether a folder belongs to the system. Every tree needs some of what such a folder
/// holds, so it is not hidden. Landlock still closes its other files, and their names are no secret.
fn is_systems(folder: &Path, confinement: &Confinement) -> bool {
    if folder.starts_with("/dev") || folder.starts_with("/proc") {
        return true;
    }
    let mut top_folders = PROGRAM_FOLDERS.iter().chain(&["/etc", "/run", "/sys"]);
    let is_needed = top_folders.any(|top| folder == *top) || baseline::overlaps(folder);
    is_needed && !confinement.system_exclusions.iter().any(|exclusion| exclusion.covers(folder))
}

/// Returns the files that tell resolvers about a network that has only a loopback.
fn replaced_files(confinement: &Confinement, layout: Layout) -> Vec<(&'static str, String)> {
    let mut files = Vec::new();
    if !layout.own_network {
        return files;
    }
    if !confinement.permits(HOSTS_FILE.as_ref(), Access::Read) {
        let system = rustix::system::uname();
        let name = system.nodename().to_string_lossy();
        files.push((HOSTS_FILE, format!("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 {name}\n")));
    }
    if confinement.network == Network::Relayed {
        files.push((RESOLVER_FILE, "nameserver 127.0.0.1\n".to_owned()));
    }
    files.retain(|(path, _)| Path::new(path).exists());
    files
}
