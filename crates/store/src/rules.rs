//! Reads all that decides what may run, and notices when it changes.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde_json::json;
use stockade_policy::config::Config;
use stockade_policy::hiding::PROJECT_FILE;
use stockade_policy::revocation::Revocations;
use stockade_policy::rules::Rules;

use crate::{Error, Store, WriteLock, file, org};

impl Store {
    pub fn rules(&self) -> Result<Rules, Error> {
        let config = self.config()?;
        let (org_policies, trust) = self.org_policies()?;
        Ok(Rules {
            config,
            feed: self.feed(&trust)?,
            revocations: self.revocations()?,
            org_policies,
            trust,
        })
    }

    pub fn config(&self) -> Result<Config, Error> {
        Ok(file::parse_if_present(&self.config_file(), Config::parse)?.unwrap_or_default())
    }

    pub fn revocations(&self) -> Result<Revocations, Error> {
        Ok(file::parse_if_present(&self.revocations_file(), Revocations::parse)?
            .unwrap_or_default())
    }

    pub fn revocations_file(&self) -> PathBuf {
        self.addons_dir().join("revocations.json")
    }

    /// The files that rules come from, outside the system's own folder.
    pub fn rule_files(&self) -> Vec<PathBuf> {
        let own = [
            self.config_file(),
            self.revocations_file(),
            self.feed_file(),
            self.org_policy_file(),
            self.approvals_file(),
            self.trust_file(),
        ];
        own.into_iter().chain(self.named_floor.clone()).collect()
    }

    /// Make this before reading the rules, so that no change falls between the two.
    pub fn watch_rules(&self, workspace: &Path) -> RulesWatch {
        let approved = self.approvals().unwrap_or_default().into_values();
        let manifests =
            approved.map(|approval| approval.entry.join(stockade_manifest::plugin::FILE_NAME));
        let files = self
            .rule_files()
            .into_iter()
            .chain([
                self.feed_mark_file(),
                self.nudge_file(),
                self.secrets_file(),
                project_file(workspace),
            ])
            .chain(org::system_files())
            .chain(manifests);
        let paths = files.flat_map(|path| CString::new(path.into_os_string().into_vec()));
        let mut watch = RulesWatch(paths.map(|path| (path, None)).collect());
        watch.any_changed();
        watch
    }
}

/// The nearest one, from the workspace up to the root of its repository. It need not exist.
pub fn project_file(workspace: &Path) -> PathBuf {
    let has = |folder: &Path, name| folder.join(name).symlink_metadata().is_ok();
    let depth = workspace.ancestors().position(|folder| has(folder, ".git")).unwrap_or(0);
    let nearest = workspace.ancestors().take(depth + 1).find(|folder| has(folder, PROJECT_FILE));
    nearest.unwrap_or(workspace).join(PROJECT_FILE)
}

impl WriteLock<'_> {
    pub fn save_revocations(&self, revocations: &Revocations) -> Result<(), Error> {
        file::write_json(&self.revocations_file(), &json!({ "revocations": revocations.to_json() }))
    }
}

/// Tells cheaply whether the rules have to be read again.
#[derive(Debug)]
pub struct RulesWatch(Vec<(CString, Option<Stamp>)>);

type Stamp = [i128; 4];

impl RulesWatch {
    /// Looks at the files whose change must stop the very next call: the config, the
    /// revocations, the feed, the signed floor and the plugins' approvals.
    pub fn urgent_changed(&mut self) -> bool {
        self.changed_among(5)
    }

    pub fn any_changed(&mut self) -> bool {
        self.changed_among(usize::MAX)
    }

    fn changed_among(&mut self, first: usize) -> bool {
        let mut changed = false;
        for (path, seen) in self.0.iter_mut().take(first) {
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
