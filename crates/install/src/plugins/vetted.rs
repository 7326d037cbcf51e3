//! Installs a plugin that has passed the rules.

use std::path::PathBuf;

use stockade_launch::UserContext;
use stockade_manifest::plugin::Hook;
use stockade_store::{Approval, Plugin, file};
use stockade_types::Sha256Hash;

use super::copy::{copy_into_place, is_in_place};
use crate::Error;

/// A plugin that the rules allow. Nothing else can be installed.
pub struct VettedPlugin {
    plugin: Plugin,
    /// The path that the plugin will have in the plugins' folder.
    destination: PathBuf,
}

impl VettedPlugin {
    pub(super) fn new(plugin: Plugin, destination: PathBuf) -> Self {
        Self { plugin, destination }
    }

    /// Copies the plugin into the plugins' folder if necessary, and approves the manifest that was
    /// shown. Returns the plugin's path in that folder.
    pub fn install(self, user: &UserContext) -> Result<PathBuf, Error> {
        let needs_copy = !is_in_place(&self.plugin, &self.destination);
        let store = user.store.lock()?;
        let mut approvals = store.approvals()?;
        // The replaced plugin is deleted when this function returns.
        let _replaced = if needs_copy {
            Some(copy_into_place(&self.plugin, &store.plugins_root(), &self.destination)?)
        } else {
            None
        };

        let was_copied =
            approvals.values().any(|one| one.entry == self.destination && one.is_copy());
        let approval = self.approval(needs_copy || was_copied);
        approvals.retain(|_, approval| approval.entry != self.destination);
        approvals.insert(self.plugin.manifest.name.to_string(), approval);
        store.save_approvals(approvals)?;
        Ok(self.destination)
    }

    fn approval(&self, is_copy: bool) -> Approval {
        let blocking_hook = self.plugin.manifest.hooks.get(&Hook::PreToolCall);
        Approval {
            folder: file::resolve(&self.destination),
            entry: self.destination.clone(),
            manifest_sha256: Sha256Hash::of(&self.plugin.manifest_bytes),
            enabled: true,
            blocking_hook_matcher: blocking_hook.map(|hook| hook.matcher.text()),
            copied: Some(is_copy),
        }
    }
}
