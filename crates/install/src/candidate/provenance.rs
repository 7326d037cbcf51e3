//! Works out the names under which a policy may allow a candidate, or a revocation may refuse it.

use std::collections::BTreeMap;

use stockade_manifest::addon::Manifest;
use stockade_policy::provenance::Provenance;
use stockade_policy::server::ServerEntry;
use stockade_store::Additions;
use stockade_types::SourceId;

use crate::{Download, Origin};

/// The prefixes of the variables that make a runtime load code from elsewhere.
const CODE_LOADING_VARIABLES: &[&str] = &[
    "LD_",
    "DYLD_",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONSTARTUP",
    "PYTHONUSERBASE",
    "PYTHONWARNINGS",
    "PYTHONPYCACHEPREFIX",
    "BASH_ENV",
    "RUBYOPT",
    "RUBYLIB",
    "PERL5",
    "JAVA_TOOL_OPTIONS",
];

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
) -> Provenance {
    let mut provenance = Provenance::default();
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
    // A listed manifest's own variables are part of what its name stands for.
    let listed_variables = match &manifest.mcp {
        Some(transport) if listed_as.is_some() => transport.keys().stdio.env,
        _ => BTreeMap::new(),
    };
    if adds_code_loading_variable(server, &listed_variables)
        || other_code(download, additions).is_some()
    {
        return provenance;
    }

    provenance.verified = manifest.addon.verified && listed_as.is_some();
    provenance.listed_as = listed_as;
    if let Some(Download::Package(download)) = download
        && download.options.with.is_empty()
        && !download.bins.iter().any(|bin| bin.starts_with("python"))
    {
        provenance.package = download.spec.in_registry().cloned();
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

fn adds_code_loading_variable(server: &ServerEntry, listed: &BTreeMap<String, String>) -> bool {
    server
        .transport
        .keys()
        .stdio
        .env
        .iter()
        .any(|(name, value)| loads_code(name) && listed.get(name) != Some(value))
}

pub(crate) fn loads_code(variable: &str) -> bool {
    CODE_LOADING_VARIABLES.iter().any(|prefix| variable.starts_with(prefix))
}
