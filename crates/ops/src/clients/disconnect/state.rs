//! Decides what becomes of the state in the addons' HOMEs.

use std::path::{Path, PathBuf};

use stockade_clients::{ClientEntry, Comparison, MemoryCopy, saved_files};
use stockade_store::file;
use stockade_types::AddonName;

use super::report::{Disconnected, Fate, State};
use super::users::serves;
use crate::context::Ops;
use crate::error::Error;

pub(super) struct StateReview<'a> {
    pub(super) ops: &'a Ops,
    /// The entries that have been disconnected. `None` stands for all.
    pub(super) undone: Option<&'a [ClientEntry]>,
    /// The entries that go on running Stockade.
    pub(super) staying: &'a [ClientEntry],
    pub(super) is_preview: bool,
}

impl StateReview<'_> {
    /// Puts back what can go back, and reports the rest.
    pub(super) fn carry_out(&self, mut copies: Vec<MemoryCopy>, report: &mut Disconnected) {
        let ops = self.ops;
        let config = ops.config().unwrap_or_default();
        for (addon, home) in homes(ops) {
            let serves_it = |entry: &&ClientEntry| serves(ops, &config, entry, &addon);
            if self.undone.is_some_and(|undone| !undone.iter().any(|entry| serves_it(&entry))) {
                continue;
            }
            let user = self.staying.iter().find(serves_it).map(|entry| entry.file.path.as_path());
            let mut files = saved_files(&home);
            if let Some(copy) = copies.iter_mut().find(|copy| copy.addon == addon) {
                files.retain(|file| home.join(file) != copy.path);
                match self.settle(copy, user) {
                    Ok(None) => {}
                    Ok(Some(fate)) => {
                        let path = copy.path.clone();
                        report.state.push(State { addon: addon.clone(), path, fate });
                    }
                    Err(source) => report
                        .failures
                        .push(Error::StateNotPutBack { copy: copy.path.clone(), source }),
                }
            }
            if !files.is_empty() {
                report.state.push(State { addon, path: home, fate: Fate::Stays { files } });
            }
        }
    }

    /// `user` is a client's file that still leads to the addon. `None` if the copy has nothing new.
    fn settle(
        &self,
        copy: &mut MemoryCopy,
        user: Option<&Path>,
    ) -> Result<Option<Fate>, stockade_store::Error> {
        let comparison = if self.is_preview || user.is_some() {
            copy.compare()?
        } else {
            copy.put_back(&self.ops.store().lock()?)?
        };
        let origin = copy.origin().to_owned();
        Ok(match (comparison, user) {
            (Comparison::NothingNew, _) => None,
            (Comparison::OriginHasChanged, _) => Some(Fate::OriginHasChanged { origin }),
            (Comparison::CopyIsNewer, None) => Some(Fate::PutBack { origin }),
            (Comparison::CopyIsNewer, Some(by)) => Some(Fate::StillUsed { origin, by: by.into() }),
        })
    }
}

/// Every addon's HOME, also those that removed addons have left.
pub(crate) fn homes(ops: &Ops) -> Vec<(AddonName, PathBuf)> {
    let named = |home: PathBuf| Some((home.file_name()?.to_str()?.parse().ok()?, home));
    let folders = file::entries(&ops.store().homes_root()).into_iter();
    folders.filter(|home| home.is_dir() && !home.is_symlink()).filter_map(named).collect()
}

/// The files that exist nowhere but in this HOME, relative to it.
pub(crate) fn only_copies(ops: &Ops, home: &Path) -> Vec<PathBuf> {
    let mut files = saved_files(home);
    for copy in MemoryCopy::noted(ops.store()).unwrap_or_default() {
        if matches!(copy.compare(), Ok(Comparison::NothingNew)) {
            files.retain(|file| home.join(file) != copy.path);
        }
    }
    files
}
