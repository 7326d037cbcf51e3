//! Carries out a plan of mounts, in the calling process's new mount namespace.
//!
//! Every path is opened without following links, and then used by its descriptor. Another addon
//! that swaps a link into a path can therefore fail the launch, and cannot redirect a mount.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, OFlags, mkdirat, mknodat, openat, symlinkat};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountPropagationFlags, MoveMountFlags,
    OpenTreeFlags, fsconfig_create, fsconfig_set_string, fsmount, fsopen, mount_change, move_mount,
    open_tree,
};

use super::plan::{Mount, MountPlan};
use super::skeleton::{Entry, Skeleton};
use crate::Access;
use crate::layout::{SHARED_MEMORY, TERMINALS};
use crate::linux::descriptors::{open_handle, open_without_links};
use crate::syscall::checked;

pub(super) const PASSAGE_MODE: u32 = 0o111;
pub(super) const PRIVATE_FOLDER_MODE: u32 = 0o1777;

/// Keeps this namespace's mounts from appearing on the host. It must come before any other change.
pub(super) fn stop_propagation_to_host() -> io::Result<()> {
    Ok(mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

/// Makes a `/proc` for this process's PID namespace, which is not yet attached anywhere.
pub(super) fn new_proc() -> io::Result<OwnedFd> {
    let attributes = MountAttrFlags::MOUNT_ATTR_NODEV | MountAttrFlags::MOUNT_ATTR_NOEXEC;
    new_file_system("proc", &[], attributes)
}

pub(super) fn apply(plan: &MountPlan, proc_mount: OwnedFd) -> io::Result<()> {
    // The host's files are copied first, while nothing hides them or has made them read-only.
    let mut copies = Vec::new();
    for (path, mount) in &plan.mounts {
        if let Mount::Bind(access) = mount {
            copies.push(copy_tree(path, *access)?);
        }
    }
    if plan.layout.is_host_read_only {
        make_read_only(open_handle("/")?.as_fd())?;
    }
    replace_files(&plan.replaced_files)?;

    let mut copies = copies.into_iter();
    for (path, mount) in &plan.mounts {
        let detached = match mount {
            Mount::Bind(_) => copies.next().ok_or(io::ErrorKind::NotFound)?,
            Mount::Private(skeleton) => {
                new_folder(skeleton, PRIVATE_FOLDER_MODE, plan.max_private_bytes)?
            }
            Mount::Cover(skeleton) => new_cover(skeleton)?,
        };
        attach(&detached, path)?;
    }
    if plan.layout.own_terminals {
        let options = [("ptmxmode", "666"), ("mode", "620")];
        let terminals = new_file_system("devpts", &options, MountAttrFlags::MOUNT_ATTR_NOEXEC)?;
        attach(&terminals, TERMINALS.as_ref())?;
    }
    make_read_only(proc_mount.as_fd())?;
    attach(&proc_mount, "/proc".as_ref())
}

/// Makes a detached mount of a file or a folder, with the mounts below it.
pub(super) fn copy_tree(path: &Path, access: Access) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_EMPTY_PATH;
    let copy = open_tree(open_without_links(CWD, path)?, "", flags)?;
    if access == Access::Read {
        make_read_only(copy.as_fd())?;
    }
    Ok(copy)
}

pub(super) fn attach(detached: &OwnedFd, path: &Path) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(detached, "", open_without_links(CWD, path)?, "", flags)?)
}

/// Makes a mount and those below it read-only. They also stop receiving the host's later mounts,
/// which would be writable.
fn make_read_only(mount: BorrowedFd<'_>) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: MountPropagationFlags::PRIVATE.bits().into(),
        userns_fd: 0,
    };
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    let size = size_of_val(&attributes);
    // SAFETY: the call reads an empty C string, and `size` bytes of `attributes`.
    checked(unsafe {
        let (mount, path) = (mount.as_raw_fd(), c"".as_ptr());
        libc::syscall(libc::SYS_mount_setattr, mount, path, flags, &raw const attributes, size)
    })?;
    Ok(())
}

fn new_file_system(
    kind: &str,
    options: &[(&str, &str)],
    attributes: MountAttrFlags,
) -> io::Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_set_string(&context, "source", kind)?;
    for (name, value) in options {
        fsconfig_set_string(&context, *name, *value)?;
    }
    fsconfig_create(&context)?;
    let attributes = attributes | MountAttrFlags::MOUNT_ATTR_NOSUID;
    Ok(fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, attributes)?)
}

fn new_cover(skeleton: &Skeleton) -> io::Result<OwnedFd> {
    let cover = new_folder(skeleton, PASSAGE_MODE, None)?;
    make_read_only(cover.as_fd())?;
    Ok(cover)
}

/// Makes a detached folder in memory that holds the skeleton's entries.
fn new_folder(skeleton: &Skeleton, mode: u32, max_bytes: Option<u64>) -> io::Result<OwnedFd> {
    let mode = format!("{mode:o}");
    let size = max_bytes.map_or("50%".to_owned(), |bytes| bytes.to_string());
    let options = [("mode", mode.as_str()), ("size", size.as_str())];
    let folder = new_file_system("tmpfs", &options, MountAttrFlags::MOUNT_ATTR_NODEV)?;
    for (path, entry) in &skeleton.entries {
        let name = path.strip_prefix(&skeleton.root).map_err(io::Error::other)?;
        match entry {
            Entry::Passage => mkdirat(&folder, name, Mode::from_raw_mode(PASSAGE_MODE))?,
            Entry::ClosedFolder => mkdirat(&folder, name, Mode::empty())?,
            Entry::ClosedFile => mknodat(&folder, name, FileType::RegularFile, Mode::empty(), 0)?,
            Entry::Socket => mknodat(&folder, name, FileType::Socket, Mode::RWXU, 0)?,
            Entry::Link(target) => symlinkat(target, &folder, name)?,
        }
    }
    Ok(folder)
}

/// Mounts new files over some of the host's. Only a file in an attached mount can be mounted
/// elsewhere, so the files are written to a folder that is attached for a moment.
fn replace_files(files: &[(&str, String)]) -> io::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let workplace = Path::new(SHARED_MEMORY).canonicalize()?;
    let folder = new_folder(&Skeleton::new(&workplace), PRIVATE_FOLDER_MODE, None)?;
    attach(&folder, &workplace)?;
    for (index, (path, content)) in files.iter().enumerate() {
        let name = index.to_string();
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC;
        rustix::io::write(openat(&folder, &name, flags, Mode::RUSR)?, content.as_bytes())?;
        attach(&copy_tree(&workplace.join(name), Access::Read)?, path.as_ref())?;
    }
    Ok(rustix::mount::unmount(&workplace, rustix::mount::UnmountFlags::DETACH)?)
}
