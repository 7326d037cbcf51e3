//! The log's files at one moment, held so that a rotation cannot confuse them.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::audit::folder::Folder;
use crate::{Error, file};

pub(super) struct LogFile {
    pub(super) path: PathBuf,
    pub(super) length: u64,
    /// The current file is held open, since a rotation renames it. A full one keeps its name.
    pub(super) held: Option<File>,
}

impl LogFile {
    /// The oldest first. Only the last can be the current file.
    pub(super) fn all(folder: &Folder) -> Result<Vec<Self>, Error> {
        let (full, current) = loop {
            let full = folder.full_files()?;
            let current = Self::open(&folder.current())?;
            let has_rotated = folder.full_files()? != full;
            if !has_rotated {
                break (full, current);
            }
        };
        let mut files = Vec::new();
        for path in full {
            files.extend(Self::open(&path)?.map(|file| Self { held: None, ..file }));
        }
        files.extend(current);
        Ok(files)
    }

    fn open(path: &Path) -> Result<Option<Self>, Error> {
        let Some(file) = open_if_present(path)? else { return Ok(None) };
        let length = file.metadata().map_err(Error::io("read", path))?.len();
        Ok(Some(Self { path: path.to_owned(), length, held: Some(file) }))
    }

    /// Returns `None` if a rotation has deleted the file.
    pub(super) fn with_open<T>(
        &self,
        read: impl FnOnce(&File) -> io::Result<T>,
    ) -> Result<Option<T>, Error> {
        let result = match &self.held {
            Some(file) => read(file),
            None => match open_if_present(&self.path)? {
                Some(file) => read(&file),
                None => return Ok(None),
            },
        };
        result.map(Some).map_err(Error::io("read", &self.path))
    }
}

fn open_if_present(path: &Path) -> Result<Option<File>, Error> {
    match file::open_regular(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).map_err(Error::io("read", path)),
    }
}
