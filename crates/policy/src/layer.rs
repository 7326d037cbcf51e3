//! One of the policies in force, and what it says about where something was installed from.

use stockade_redact::Redactor;
use stockade_types::{SourceKind, Target};

use crate::addon_policy::{AddonPolicy, Admission, PUBLIC_PACK_REGISTRY};
use crate::evidence::Evidence;
use crate::provenance::Provenance;
use crate::refusal::Objection;

pub(crate) struct Layer<'a> {
    pub(crate) policy: &'a AddonPolicy,
    /// The organisation that set the policy, or `None` for the user's own.
    pub(crate) owner: Option<&'a String>,
}

impl Layer<'_> {
    pub(crate) fn is_users_own(&self) -> bool {
        self.owner.is_none()
    }

    /// Says why this policy does not allow code from this source. A policy that closes installs
    /// still lets what is installed run, so it has no objection here.
    pub(crate) fn objection_to_source(
        &self,
        version: &str,
        from: &Provenance,
        evidence: &Evidence,
    ) -> Option<Objection> {
        match self.policy.policy {
            Admission::VerifiedOnly if !from.verified => Some(Objection::NotVerified),
            Admission::Allowlist => self.objection_by_allowlist(version, from, evidence),
            Admission::Open | Admission::VerifiedOnly | Admission::Closed => None,
        }
    }

    /// Whether this is an allowlist with an item of this kind.
    pub(crate) fn lists(&self, kind: SourceKind) -> bool {
        self.policy.policy == Admission::Allowlist
            && self.policy.allowlist.iter().any(|item| item.name.kind() == kind)
    }

    fn objection_by_allowlist(
        &self,
        version: &str,
        from: &Provenance,
        evidence: &Evidence,
    ) -> Option<Objection> {
        // Anyone can host a pack under any name, so a listed name means the pack in one registry.
        if let Some(required) = self.pack_registry()
            && from.registry.as_ref().is_some_and(|used| used != required)
        {
            return Some(Objection::OtherPackRegistry { required: required.to_owned() });
        }
        let mut identities = from.identities(version);
        let shown = evidence.identity();
        identities.extend(shown.clone().ok().flatten());
        if identities.iter().any(|identity| self.is_on_allowlist(identity)) {
            return None;
        }
        Some(match (identities.first(), shown) {
            (Some(identity), _) => Objection::NotOnAllowlist {
                item: without_secrets(identity.as_item()),
                instead: self.other_reference_of(identity),
            },
            (None, Err(doubt)) => Objection::InDoubt(doubt),
            (None, Ok(_)) => Objection::Unlistable,
        })
    }

    pub(crate) fn is_on_allowlist(&self, identity: &Target) -> bool {
        self.policy.allowlist.iter().any(|allowed| allowed.covers(identity))
    }

    /// The same repository at the branch, tag or commit at which the list has it.
    fn other_reference_of(&self, identity: &Target) -> Option<Box<Target>> {
        if identity.name.kind() != SourceKind::Repository {
            return None;
        }
        self.policy.allowlist.iter().find_map(|item| {
            let other = Target { name: identity.name.clone(), version: item.version.clone() };
            item.covers(&other).then(|| Box::new(other))
        })
    }

    /// The registry that packs must come from. An organisation's policy always requires one.
    fn pack_registry(&self) -> Option<&str> {
        match self.policy.pack_registry.trim_end_matches('/') {
            "" if self.is_users_own() => None,
            "" => Some(PUBLIC_PACK_REGISTRY),
            named => Some(named),
        }
    }
}

/// A client is told why an addon is refused, so an address's item ends before a key in its path.
fn without_secrets(item: Target) -> Target {
    let address = item.name.as_str();
    if item.name.kind() != SourceKind::Address {
        return item;
    }
    let masked = Redactor::default().text(address).into_owned();
    if masked == address {
        return item;
    }
    let parts = address.split('/').zip(masked.split('/'));
    let kept: Vec<_> =
        parts.take_while(|(part, shown)| part == shown).map(|(part, _)| part).collect();
    Target::of_address(&format!("{}/*", kept.join("/"))).unwrap_or(item)
}
