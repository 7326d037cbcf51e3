//! A folder that an addon can write. Nothing here follows a link, since the addon could have
//! planted one anywhere, and could swap one in at any time.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{
    AtFlags, CWD, Dir, Mode, OFlags, RenameFlags, mkdirat, openat, readlinkat, renameat,
    renameat_with, statat, symlinkat, unlinkat,
};
use rustix::io::Errno;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_NAMES_TRIED: usize = 100;
const OPEN_FLAGS: OFlags = OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub(super) struct Folder(OwnedFd);

impl Folder {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(openat(CWD, path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// Opens a folder by its real path. Fails if an addon has put a link anywhere on the way.
    pub(super) fn open_real(path: &Path) -> io::Result<Self> {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        #[cfg(target_os = "linux")]
        let opened = rustix::fs::openat2(
            CWD,
            path,
            flags,
            Mode::empty(),
            rustix::fs::ResolveFlags::NO_SYMLINKS,
        );
        #[cfg(target_os = "macos")]
        let opened = openat(CWD, path, flags | OFlags::NOFOLLOW_ANY, Mode::empty());
        Ok(Self(opened?))
    }

    pub(super) fn subfolder(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self(openat(&self.0, name, OPEN_FLAGS | OFlags::DIRECTORY, Mode::empty())?))
    }

    /// Opens a subfolder, after making it if nothing has its name.
    pub(super) fn make_subfolder(&self, name: &OsStr) -> io::Result<Self> {
        match mkdirat(&self.0, name, Mode::RWXU) {
            Ok(()) | Err(Errno::EXIST) => self.subfolder(name),
            Err(errno) => Err(errno.into()),
        }
    }

    /// Walks down a relative path, and opens each folder with `step`.
    pub(super) fn descend(
        &self,
        relative: &Path,
        step: impl Fn(&Self, &OsStr) -> io::Result<Self>,
    ) -> io::Result<Self> {
        let mut folder = Self(self.0.try_clone()?);
        for component in relative.components() {
            let Component::Normal(name) = component else {
                return Err(ErrorKind::InvalidInput.into());
            };
            folder = step(&folder, name)?;
        }
        Ok(folder)
    }

    /// Returns the names of the entries, as far as they can be read.
    pub(super) fn names(&self) -> impl Iterator<Item = OsString> {
        let entries = Dir::read_from(&self.0).into_iter().flatten().map_while(Result::ok);
        let names = entries.map(|entry| OsString::from_vec(entry.file_name().to_bytes().into()));
        names.filter(|name| name != "." && name != "..")
    }

    /// Moves an entry to another folder, unless that has one of the same name.
    pub(super) fn move_entry(&self, name: &OsStr, to: &Self) {
        let _ = renameat_with(&self.0, name, &to.0, name, RenameFlags::NOREPLACE);
    }

    pub(super) fn has(&self, name: &OsStr) -> bool {
        statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW).is_ok()
    }

    /// Returns `None` unless the entry is a link.
    pub(super) fn link_target(&self, name: &OsStr) -> Option<PathBuf> {
        let target = readlinkat(&self.0, name, Vec::new()).ok()?;
        Some(OsString::from_vec(target.into_bytes()).into())
    }

    pub(super) fn add_link(&self, name: &OsStr, target: &Path) -> io::Result<()> {
        match symlinkat(target, &self.0, name) {
            // Another gateway may be starting the same addon.
            Ok(()) | Err(Errno::EXIST) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }

    /// Removes a file or a link, if it is there.
    pub(super) fn remove(&self, name: &OsStr) {
        let _ = unlinkat(&self.0, name, AtFlags::empty());
    }

    pub(super) fn remove_if_empty_folder(&self, name: &OsStr) {
        let _ = unlinkat(&self.0, name, AtFlags::REMOVEDIR);
    }

    /// Renames an entry to `NAME.before-grant`, with a number after that if the name is taken.
    ///
    /// The last number is used again, since an addon that saves by renaming over its link has a
    /// file to set aside at every launch.
    pub(super) fn set_aside(&self, name: &OsStr) -> io::Result<()> {
        let mut new_name = name.to_owned();
        new_name.push(".before-grant");
        for number in 2..=MAX_NAMES_TRIED {
            if !self.has(&new_name) {
                break;
            }
            new_name = name.to_owned();
            new_name.push(format!(".before-grant-{number}"));
        }
        match renameat(&self.0, name, &self.0, &new_name) {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }

    /// Fails unless the entry is a regular file.
    pub(super) fn open_file(&self, name: &OsStr, access: OFlags) -> io::Result<File> {
        let file = File::from(openat(&self.0, name, OPEN_FLAGS | access, Mode::empty())?);
        if file.metadata()?.is_file() { Ok(file) } else { Err(ErrorKind::InvalidInput.into()) }
    }

    /// Returns `None` unless the entry is a file that can be read.
    pub(super) fn read(&self, name: &OsStr) -> Option<Vec<u8>> {
        let file = self.open_file(name, OFlags::RDONLY).ok()?;
        let mut content = Vec::new();
        file.take(MAX_FILE_BYTES).read_to_end(&mut content).ok()?;
        Some(content)
    }

    /// Puts a new file in the entry's place. The old file could be a hard link to any other.
    pub(super) fn replace(&self, name: &OsStr, content: &[u8]) -> io::Result<()> {
        self.remove(name);
        match self.create_file(name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            created => created?.write_all(content),
        }
    }

    /// Makes a private file. Fails if anything has its name.
    pub(super) fn create_file(&self, name: &OsStr) -> io::Result<File> {
        let flags = OPEN_FLAGS | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        Ok(openat(&self.0, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    /// Replaces whatever has the new name, and saves the change to disk.
    pub(super) fn rename(&self, name: &OsStr, new_name: &OsStr) -> io::Result<()> {
        renameat(&self.0, name, &self.0, new_name)?;
        // The entry is renamed by now, so a failure to sync must not fail the rename.
        let _ = rustix::fs::fsync(&self.0);
        Ok(())
    }
}
