//! One of the policies in force, and what it says about where something was installed from.

use stockade_types::Target;

use crate::addon_policy::{AddonPolicy, Admission, PUBLIC_PACK_REGISTRY};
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
    ) -> Option<Objection> {
        match self.policy.policy {
            Admission::VerifiedOnly if !from.verified => Some(Objection::NotVerified),
            Admission::Allowlist => self.objection_by_allowlist(version, from),
            Admission::Open | Admission::VerifiedOnly | Admission::Closed => None,
        }
    }

    fn objection_by_allowlist(&self, version: &str, from: &Provenance) -> Option<Objection> {
        // Anyone can host a pack under any name, so a listed name means the pack in one registry.
        if let Some(required) = self.pack_registry()
            && from.registry.as_ref().is_some_and(|used| used != required)
        {
            return Some(Objection::OtherPackRegistry { required: required.to_owned() });
        }
        let mut identities = Vec::new();
        if let Some(name) = &from.listed_as {
            identities.push(name.clone().at(version));
        }
        if let Some(package) = &from.package {
            identities.push(Target::of_package(package));
        }
        if identities.iter().any(|identity| self.is_on_allowlist(identity)) {
            return None;
        }
        match identities.into_iter().next() {
            Some(identity) => Some(Objection::NotOnAllowlist(identity)),
            None => Some(Objection::Unlistable),
        }
    }

    fn is_on_allowlist(&self, identity: &Target) -> bool {
        self.policy.allowlist.iter().any(|allowed| allowed.covers(identity))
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
