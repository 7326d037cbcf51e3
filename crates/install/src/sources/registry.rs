//! A bare name, which is looked up in Stockade's own registry of addons.

use stockade_diagnostics::text;
use stockade_store::RegistryInForce;

use super::{Loaded, Origin, local_file};
use crate::paths::manifest_at;
use crate::{Context, DefaultProtections, Error};

/// Loads the registry's addon of this name, or else a manifest in the folder of this name.
pub(super) fn load(context: Context<'_>, name: &str) -> Result<Loaded, Error> {
    let RegistryInForce { registry, warning } = context.user.store.registry(context.rules)?;
    if let Some(manifest) = registry.get(name) {
        let manifest = DefaultProtections::on_this_machine(context.user).adapt(manifest);
        let mut loaded = Loaded::new(manifest, Origin::Registry(name.to_owned()));
        if let Some(warning) = warning {
            loaded.warnings.push(warning);
        }
        return Ok(loaded);
    }

    let folder = context.user.directory.join(name);
    if folder.is_dir() && manifest_at(&folder).is_some() {
        return local_file::load(&folder);
    }

    let listed = registry.entries().map(|entry| entry.addon.name.as_str());
    let closest = text::closest(name, listed).map(str::to_owned);
    Err(Error::UnknownSource { name: name.to_owned(), closest, registry_warning: warning })
}
