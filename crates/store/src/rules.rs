//! Reads all that decides what may run.

use std::path::{Path, PathBuf};

use stockade_manifest::plugin;
use stockade_policy::config::Config;
use stockade_policy::hiding::PROJECT_FILE;
use stockade_policy::rules::Rules;

use crate::org::{self, OrgPolicies};
use crate::{Error, RulesWatch, Store, file};

impl Store {
    pub fn rules(&self) -> Result<Rules, Error> {
        self.rules_with(self.config()?)
    }

    /// Reads the rules, but for the config.
    pub fn rules_with(&self, config: Config) -> Result<Rules, Error> {
        let OrgPolicies { policies: org_policies, trust } = self.org_policies()?;
        Ok(Rules {
            config,
            feed: self.feed(&trust)?,
            revocations: self.revocations()?,
            org_policies,
            trust,
        })
    }

    /// Replaces each part of `rules` that can be read, but for the config. Returns whether all the
    /// revocations could be.
    pub fn update_readable_rules(&self, rules: &mut Rules) -> bool {
        if let Ok(OrgPolicies { policies, trust }) = self.org_policies() {
            rules.org_policies = policies;
            rules.trust = trust;
        }
        let mut has_all_revocations = true;
        match self.revocations() {
            Ok(revocations) => rules.revocations = revocations,
            Err(_) => has_all_revocations = false,
        }
        match self.feed(&rules.trust) {
            Ok(feed) => rules.feed = feed,
            Err(_) => has_all_revocations = false,
        }
        has_all_revocations
    }

    pub fn config(&self) -> Result<Config, Error> {
        Ok(file::parse_if_present(&self.config_file(), Config::parse)?.unwrap_or_default())
    }

    /// The files that rules come from, except those in the system's folder.
    pub fn rule_files(&self) -> Vec<PathBuf> {
        [self.urgent_rule_files(), self.other_rule_files()].concat()
    }

    /// The files whose change must stop the very next call.
    fn urgent_rule_files(&self) -> Vec<PathBuf> {
        vec![
            self.config_file(),
            self.revocations_file(),
            self.revocations_spool().0,
            self.feed_file(),
            self.org_policy_file(),
            self.approvals_file(),
        ]
    }

    fn other_rule_files(&self) -> Vec<PathBuf> {
        let mut files = vec![self.trust_file()];
        if let Some(policy) = &self.extra_org_policy {
            files.push(policy.clone());
        }
        files
    }

    pub fn watch_revocations(&self) -> RulesWatch {
        let files = vec![self.revocations_file(), self.revocations_spool().0, self.feed_file()];
        RulesWatch::new(Vec::new(), files)
    }

    /// Starts watching all that a gateway must notice. Call this before reading the rules, so that
    /// no change falls between the two.
    pub fn watch_rules(&self, workspace: &Path) -> RulesWatch {
        let mut others = self.other_rule_files();
        others.extend([
            self.newest_feed_file(),
            self.reload_signal_file(),
            self.secrets_file(),
            project_file(workspace),
        ]);
        others.extend(org::system_files());
        for approval in self.approvals().unwrap_or_default().values() {
            others.push(approval.entry.join(plugin::FILE_NAME));
        }
        RulesWatch::new(self.urgent_rule_files(), others)
    }
}

/// Finds the nearest [`PROJECT_FILE`], from the workspace up to the root of its repository. If
/// there is none, returns the path that the file would have in the workspace.
pub fn project_file(workspace: &Path) -> PathBuf {
    let has = |folder: &Path, name| folder.join(name).symlink_metadata().is_ok();
    let levels_to_root = workspace.ancestors().position(|folder| has(folder, ".git")).unwrap_or(0);
    let mut searched = workspace.ancestors().take(levels_to_root + 1);
    let nearest = searched.find(|folder| has(folder, PROJECT_FILE));
    nearest.unwrap_or(workspace).join(PROJECT_FILE)
}
