//! The checks of where an extension is from, and of the address or the program that it uses.

use stockade_types::{SourceKind, Target};

use crate::addon_policy::Admission;
use crate::evidence::Evidence;
use crate::layer::Layer;
use crate::provenance::Provenance;
use crate::refusal::{Objection, Refusal};
use crate::rules::Rules;

/// All that is known of the source of an addon that is to run.
#[derive(Clone, Copy)]
pub struct Installed<'a> {
    pub version: &'a str,
    /// `None` for an entry that was written or edited by hand.
    pub from: Option<&'a Provenance>,
    pub evidence: &'a Evidence,
}

/// Which of a repository's own branches and tags has a commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitPlace {
    OnAskedReference,
    OnAnotherReference,
    Elsewhere,
}

impl Rules {
    /// Checks that something from this source may be installed.
    pub fn check_source(&self, version: &str, from: &Provenance) -> Result<(), Refusal> {
        self.check_source_with(version, from, &Evidence::None)
    }

    /// As [`Self::check_source`], for an addon that its address or its hash may admit.
    pub fn check_source_with(
        &self,
        version: &str,
        from: &Provenance,
        evidence: &Evidence,
    ) -> Result<(), Refusal> {
        self.ask_each_policy(|layer| match layer.policy.policy {
            Admission::Closed => Some(Objection::InstallsClosed),
            _ => layer.objection_to_source(version, from, evidence),
        })
    }

    /// Checks that a plugin or an oracle that is installed may run.
    pub fn check_installed(&self, version: &str, from: &Provenance) -> Result<(), Refusal> {
        self.check_installed_addon(Installed {
            version,
            from: Some(from),
            evidence: &Evidence::None,
        })
    }

    pub fn check_installed_addon(&self, installed: Installed<'_>) -> Result<(), Refusal> {
        let Installed { version, from, evidence } = installed;
        let unknown = Provenance::default();
        self.ask_each_policy(|layer| {
            if !binds_launch(layer, installed) {
                return None;
            }
            if from.is_none() && !layer.is_users_own() {
                return Some(Objection::NotInstalledByStockade);
            }
            layer.objection_to_source(version, from.unwrap_or(&unknown), evidence)
        })
    }

    /// Whether a launch can depend on where the addon is from.
    pub fn restricts_launches(&self) -> bool {
        self.org_policies.iter().any(|org| org.addons.policy != Admission::Open)
            || self.own_list_has(SourceKind::Address)
            || self.own_list_has(SourceKind::Repository)
            || self.own_list_has(SourceKind::Hash)
    }

    /// Whether a launch needs the hash of a local program, since its provenance is not enough.
    pub fn launch_needs_hash(&self, version: &str, from: Option<&Provenance>) -> bool {
        let identities = from.map(|from| from.identities(version)).unwrap_or_default();
        self.layers().any(|layer| {
            layer.policy.policy == Admission::Allowlist
                && (!layer.is_users_own() || layer.lists(SourceKind::Hash))
                && !identities.iter().any(|identity| layer.is_on_allowlist(identity))
        })
    }

    pub fn lists_repositories(&self) -> bool {
        self.layers().any(|layer| layer.lists(SourceKind::Repository))
    }

    /// Checks the commit that was fetched for `asked`. A site serves a fork's commits and a pull
    /// request's under the repository's own address, and a lock can name any commit beside any tag.
    pub fn check_commit(
        &self,
        asked: &Target,
        commit: &str,
        place: CommitPlace,
    ) -> Result<(), Refusal> {
        let fetched = asked.name.clone().at(commit);
        self.ask_each_policy(|layer| {
            let items = || layer.policy.allowlist.iter();
            let is_held = |item: &Target| match place {
                _ if item.is_commit() => item.covers(&fetched),
                CommitPlace::OnAskedReference => item.covers(asked),
                CommitPlace::OnAnotherReference => item.covers(&fetched),
                CommitPlace::Elsewhere => false,
            };
            let is_listed = layer.lists(SourceKind::Repository) && layer.is_on_allowlist(asked);
            (is_listed && !items().any(is_held)).then(|| Objection::ForeignCommit(fetched.clone()))
        })
    }

    pub fn revokes(&self, kind: SourceKind) -> bool {
        self.all_revocations().any(|(_, revocation)| revocation.target.name.kind() == kind)
    }

    fn own_list_has(&self, kind: SourceKind) -> bool {
        Layer { policy: &self.config.addons, owner: None }.lists(kind)
    }
}

/// The user's own `policy` is in the same file as the entries, so names are checked only at an
/// install. But a file or a variable can change what an entry means with no edit, so a list with
/// addresses, repositories or hashes also binds each launch of an addon of such a kind.
fn binds_launch(layer: &Layer<'_>, installed: Installed<'_>) -> bool {
    if !layer.is_users_own() {
        return layer.policy.policy != Admission::Open;
    }
    let identities = installed.from.map(|from| from.identities("")).unwrap_or_default();
    let mut kinds = identities.iter().map(|one| one.name.kind()).chain(installed.evidence.kind());
    kinds.any(|kind| kind != SourceKind::Name && layer.lists(kind))
}
