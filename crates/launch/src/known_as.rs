//! Gathers all that a policy's `[tools]` could mean an addon by.

use stockade_manifest::runner::possible_packages;
use stockade_policy::asking::AskList;
use stockade_policy::denying::KnownAs;
use stockade_policy::server::ServerEntry;
use stockade_types::{SourceId, SourceKind, Target};

use crate::in_house;
use crate::plan::{Plan, Subject};

/// `lists` are those that will be matched. A program is hashed only if one of them names a hash.
pub(crate) fn find(plan: &Plan<'_>, server: &ServerEntry, lists: &[&AskList]) -> KnownAs {
    if lists.iter().all(|list| list.is_empty()) {
        return KnownAs::default();
    }
    let mut known = KnownAs::of_entry(server);
    if let Subject::Addon { trial: Some(from), .. } = plan.subject {
        known.add_provenance(from, &server.version);
    } else if add_receipt(&mut known, plan, server).is_err() {
        known.is_incomplete = true;
    }
    if lists.iter().flat_map(|list| list.sources()).any(|one| one.name.kind() == SourceKind::Hash) {
        known
            .sources
            .extend(in_house::possible_hashes(plan, server).into_iter().map(Target::of_hash));
    }
    known
}

fn add_receipt(
    known: &mut KnownAs,
    plan: &Plan<'_>,
    server: &ServerEntry,
) -> Result<(), stockade_store::Error> {
    let store = &plan.user.store;
    // An edit of the entry's `source` must not part it from its install.
    let receipt = match store.nearest_receipt(server)? {
        Some(receipt) => Some(receipt),
        None => store.receipts(&server.name)?.into_iter().next(),
    };
    if let Some(receipt) = receipt {
        known.add_provenance(&receipt.provenance, &server.version);
    }
    Ok(())
}

/// Adds the names under which the registry lists the addon's package, such as `filesystem`.
pub(crate) fn add_listed_names(known: &mut KnownAs, plan: &Plan<'_>) {
    let is_own = |id: SourceId| known.sources.iter().any(|source| source.name == id);
    let Ok(in_force) = plan.user.store.registry(plan.rules) else { return };
    let mut names = Vec::new();
    for manifest in in_force.registry.entries() {
        let Some(command) = manifest.mcp.as_ref().and_then(|mcp| mcp.command()) else { continue };
        let mut packages = possible_packages(command.words()).into_iter();
        if packages.any(|package| is_own(Target::of_package(&package).name)) {
            names.push(manifest.addon.name.clone());
        }
    }
    known.names.extend(names);
}
