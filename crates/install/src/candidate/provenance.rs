//! Works out the names under which a policy may allow a candidate, or a revocation may refuse it.

use std::collections::BTreeMap;

use stockade_manifest::addon::Manifest;
use stockade_policy::code_loading::{could_load_code, loads_code};
use stockade_policy::provenance::Provenance;
use stockade_policy::server::ServerEntry;
use stockade_store::Additions;
use stockade_types::{PackageSpec, Sha256Hash, SourceId, Target};

use crate::{Download, Origin};

/// Returns all of a candidate's provenance but the address of the pack registry.
///
/// A variable that loads code, a further package, a project's own registry, or a package's Python
/// as the command, would run any code at all under an allowed name. Such a candidate does not get
/// the name.
pub(super) fn of(
    manifest: &Manifest,
    origin: &Origin,
    server: &ServerEntry,
    download: Option<&Download>,
    additions: &Additions,
    bundle: Option<Sha256Hash>,
) -> Provenance {
    let mut provenance = Provenance { bundle, ..Provenance::default() };
    if origin.has_author() {
        let name = SourceId::as_recorded(&manifest.addon.name);
        provenance.contains.push((name, manifest.addon.version.clone()));
    }

    let listed_as = match origin {
        Origin::Registry(name) => Some(SourceId::as_recorded(name)),
        Origin::Pack(name) => Some(SourceId::pack(name)),
        Origin::File(_) | Origin::Form(_) | Origin::Package(_) | Origin::Git(_) | Origin::Typed => {
            None
        }
    };
    // A listed manifest's own variables are part of what its name or its hash stands for.
    let listed_variables = match &manifest.mcp {
        Some(transport) if listed_as.is_some() || bundle.is_some() => transport.keys().stdio.env,
        _ => BTreeMap::new(),
    };
    provenance.verified = manifest.addon.verified && listed_as.is_some();
    provenance.listed_as = listed_as;

    let mut runs_other_command = false;
    if let Some(Download::Package(download)) = download {
        runs_other_command = !download.options.with.is_empty()
            || download.bins.iter().any(|bin| bin.starts_with("python"));
        provenance.package = download.spec.in_registry().filter(|_| !runs_other_command).cloned();
        if let PackageSpec::Git(package) = &download.spec {
            provenance.repository = Some(Target::of_repository(package));
            provenance.commit.clone_from(&download.options.commit);
        }
    }

    let added = added_variables(server, &listed_variables);
    if added.iter().any(|name| loads_code(name)) || other_code(download, additions).is_some() {
        provenance.disown();
    } else if runs_other_command || added.iter().any(|name| could_load_code(name)) {
        provenance.disown_repository_and_bundle();
    }
    provenance
}

/// Names what would install other code than the source's name stands for.
pub(super) fn other_code(download: Option<&Download>, additions: &Additions) -> Option<String> {
    let Some(Download::Package(download)) = download else { return None };
    if !additions.package.with.is_empty() {
        return Some("--with".to_owned());
    }
    if additions.package.has_python_path() {
        return Some("a Python that is named by its path".to_owned());
    }
    Some(download.sources.redirected_by()?.name.clone())
}

fn added_variables(server: &ServerEntry, listed: &BTreeMap<String, String>) -> Vec<String> {
    let mut variables = server.transport.keys().stdio.env;
    variables.retain(|name, value| listed.get(name) != Some(value));
    variables.into_keys().collect()
}
