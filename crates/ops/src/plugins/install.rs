//! Installs a plugin, and approves its manifest.

use std::path::{Path, PathBuf};

use stockade_install::OnMalware;
use stockade_install::plugins::{Proposal, VettedPlugin};
use stockade_launch::Preview;
use stockade_manifest::plugin::{FILE_NAME, PluginManifest};
use stockade_policy::rules::Rules;
use stockade_store::Plugin;
use stockade_store::audit::ChangeEvent;
use stockade_types::{ExtensionKind, Sha256Hash};

use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

/// What would be installed. It comes before the rules are applied, so that a user who is refused
/// can see why.
pub struct InstallReview {
    rules: Rules,
    proposal: Proposal,
}

/// A plugin's place in the plugins' folder.
pub enum Destination {
    AlreadyThere(PathBuf),
    New(PathBuf),
    /// The copy replaces all that is there now.
    Replacing(PathBuf),
}

impl InstallReview {
    /// `path` is a plugin's folder or its manifest.
    pub fn of(ops: &Ops, path: &Path) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let proposal = Proposal::of(ops.user(), &rules, path)?;
        let manifest_path = proposal.plugin.folder.join(FILE_NAME);
        for warning in &proposal.plugin.warnings {
            ops.warn(&warning.as_warning_in(manifest_path.display()));
        }
        for link in proposal.links_leading_out() {
            let link = ops.abbreviate(&link);
            ops.warn(&format!(
                "the link `{link}` leads out of the folder, and its target is not copied"
            ));
        }
        Ok(Self { rules, proposal })
    }

    pub fn manifest(&self) -> &PluginManifest {
        &self.proposal.plugin.manifest
    }

    pub fn preview(&self) -> &Preview {
        &self.proposal.preview
    }

    pub fn destination(&self) -> Destination {
        let path = self.proposal.destination.clone();
        if self.proposal.is_in_place() {
            Destination::AlreadyThere(path)
        } else if path.exists() {
            Destination::Replacing(path)
        } else {
            Destination::New(path)
        }
    }

    pub fn plan(self, ops: &Ops, on_malware: OnMalware) -> Result<Install, Error> {
        let plugin = self.proposal.plugin.clone();
        Ok(Install { vetted: self.proposal.vet(ops.user(), &self.rules, on_malware)?, plugin })
    }
}

pub struct Install {
    vetted: VettedPlugin,
    plugin: Plugin,
}

impl Plan for Install {
    type Outcome = PluginManifest;

    fn consent(&self) -> Consent {
        Consent::Widening(format!("Approve {}?", self.plugin.manifest.name))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<PluginManifest>, Error> {
        self.vetted.install(ops.user())?;
        let Plugin { manifest, manifest_bytes, .. } = self.plugin;
        let installed = ChangeEvent::PluginInstalled {
            addon: manifest.name.clone(),
            kind: ExtensionKind::Plugin,
            version: manifest.version.clone(),
            content_hash: Sha256Hash::of(&manifest_bytes),
        };
        let granted = ChangeEvent::PluginGranted {
            addon: manifest.name.clone(),
            kind: ExtensionKind::Plugin,
            permissions: manifest.declared_permissions.clone(),
            hooks: manifest.hooks.keys().copied().collect(),
        };
        Ok(Done::logged(manifest, [installed, granted]))
    }
}
