//! All that decides what may run, read at one moment.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use stockade_policy::config::Config;

use crate::{Error, Store, file};

#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub config: Config,
}

impl Store {
    pub fn rules(&self) -> Result<Rules, Error> {
        Ok(Rules { config: self.config()? })
    }

    pub fn config(&self) -> Result<Config, Error> {
        let path = self.config_file();
        let bytes = file::read_if_present(&path)?.unwrap_or_default();
        Config::parse(&bytes).map_err(Error::invalid(&path))
    }

    /// Make this before reading the rules, so that no change falls between the two.
    pub fn watch_rules(&self) -> RulesWatch {
        RulesWatch::new([self.config_file()])
    }
}

/// Tells cheaply whether the rules have to be read again.
#[derive(Debug)]
pub struct RulesWatch(Vec<(CString, Option<Stamp>)>);

type Stamp = [i128; 4];

impl RulesWatch {
    fn new(files: impl IntoIterator<Item = PathBuf>) -> Self {
        let paths =
            files.into_iter().flat_map(|path| CString::new(path.into_os_string().into_vec()));
        let mut watch = Self(paths.map(|path| (path, None)).collect());
        watch.changed();
        watch
    }

    /// Whether any file differs from the last time that this was asked.
    pub fn changed(&mut self) -> bool {
        let mut changed = false;
        for (path, seen) in &mut self.0 {
            let stamp = rustix::fs::stat(&*path).ok().map(|stat| -> Stamp {
                [
                    stat.st_ino.into(),
                    stat.st_size.into(),
                    stat.st_ctime.into(),
                    stat.st_ctime_nsec.into(),
                ]
            });
            changed |= std::mem::replace(seen, stamp) != stamp;
        }
        changed
    }
}
