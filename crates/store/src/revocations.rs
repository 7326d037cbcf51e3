//! The user's own revocations.
//!
//! They have a lock of their own, and a new one never waits for it. While it is held, the new one
//! goes to a spool, where it is in force just the same.

use std::fs::File;
use std::path::PathBuf;

use serde_json::json;
use stockade_policy::revocation::{Revocation, Revocations};
use stockade_types::Target;

use crate::file::{self, Spool};
use crate::{Error, Store};

impl Store {
    pub fn revocations(&self) -> Result<Revocations, Error> {
        self.revocations_with(&self.revocations_spool().files()?)
    }

    pub fn revocations_file(&self) -> PathBuf {
        self.addons_dir().join("revocations.json")
    }

    /// The spool's folder is also the lock.
    pub(crate) fn revocations_spool(&self) -> Spool {
        Spool(self.addons_dir().join("revocations.waiting"))
    }

    /// Puts a revocation in force, without waiting for any other process.
    pub fn revoke(&self, revocation: Revocation) -> Result<(), Error> {
        let spool = self.revocations_spool();
        if let Some(lock) = file::try_lock_folder(&spool.0)? {
            self.rewrite_revocations(lock, |all| all.add(revocation))?;
        } else {
            // A corrupt list is an error here too.
            self.revocations()?;
            spool.add(to_text(&Revocations(vec![revocation])).as_bytes())?;
        }
        self.merge_waiting_revocations();
        Ok(())
    }

    pub fn lift_revocations(&self, target: &Target) -> Result<(), Error> {
        self.rewrite_revocations(self.lock_revocations()?, |all| {
            all.lift(target);
        })?;
        self.merge_waiting_revocations();
        Ok(())
    }

    /// Waits for the lock, which is held until the returned file is closed.
    pub(crate) fn lock_revocations(&self) -> Result<File, Error> {
        let Spool(folder) = self.revocations_spool();
        file::create_private_dir(&folder)?;
        let lock = File::open(&folder).map_err(Error::io("lock", &folder))?;
        file::lock(&lock, &folder)?;
        Ok(lock)
    }

    /// A failure is not reported, since what waits is in force already.
    fn merge_waiting_revocations(&self) {
        let spool = self.revocations_spool();
        while spool.files().is_ok_and(|files| !files.is_empty()) {
            let Ok(Some(lock)) = file::try_lock_folder(&spool.0) else { return };
            if self.rewrite_revocations(lock, |_| {}).is_err() {
                return;
            }
        }
    }

    fn rewrite_revocations(
        &self,
        _lock: File,
        change: impl FnOnce(&mut Revocations),
    ) -> Result<(), Error> {
        let waiting = self.revocations_spool().files()?;
        let mut all = self.revocations_with(&waiting)?;
        change(&mut all);
        file::write(&self.revocations_file(), to_text(&all).as_bytes())?;
        for path in &waiting {
            file::remove_if_present(path)?;
        }
        Ok(())
    }

    fn revocations_with(&self, waiting: &[PathBuf]) -> Result<Revocations, Error> {
        // The list is read last, so that it has whatever was merged and deleted in the meantime.
        let mut added = Vec::new();
        for path in waiting {
            added.extend(file::parse_if_present(path, Revocations::parse)?.unwrap_or_default().0);
        }
        let listed = file::parse_if_present(&self.revocations_file(), Revocations::parse)?;
        let mut all = listed.unwrap_or_default();
        for revocation in added {
            all.add(revocation);
        }
        Ok(all)
    }
}

fn to_text(revocations: &Revocations) -> String {
    format!("{:#}\n", json!({ "revocations": revocations.to_json() }))
}
