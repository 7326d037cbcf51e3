//! Finds an imported package in Stockade's registry.

use stockade_manifest::addon::Manifest;
use stockade_manifest::registry::Registry;
use stockade_manifest::runner::Invocation;
use stockade_types::package::Package;

/// Returns the registry's confined addon that runs any version of the same package.
pub(super) fn listed_manifest<'a>(
    registry: &'a Registry,
    package: &Package,
) -> Option<&'a Manifest> {
    let unversioned = package.at(None);
    registry
        .entries()
        .filter(|manifest| {
            package_of(manifest).is_some_and(|listed| listed.at(None) == unversioned)
        })
        .find(|manifest| manifest.capabilities.is_some())
}

fn package_of(manifest: &Manifest) -> Option<Package> {
    let words: Vec<_> = manifest.mcp.as_ref()?.command()?.words().collect();
    Invocation::parse(&words)?.package().cloned()
}
