//! Looks for oracles among the bundled ones and in the marketplaces.

use stockade_diagnostics::explain;
use stockade_install::marketplace::saved_index;
use stockade_manifest::marketplace::index::Index;
use stockade_types::{MarketplaceName, OracleName};

use super::info::catalog;
use crate::context::Ops;
use crate::error::Error;
use crate::marketplaces::Configured;

pub struct Found {
    pub name: OracleName,
    pub version: String,
    /// `None` for a bundled oracle.
    pub marketplace: Option<MarketplaceName>,
    pub installed_version: Option<String>,
}

/// The oracles that have every word of `query`. Each marketplace's index is refreshed first.
pub fn search(ops: &Ops, query: &str) -> Result<Vec<Found>, Error> {
    let rules = ops.rules()?;
    let installed = ops.store().installed_oracles()?;
    let catalog = catalog(ops.user());
    let query = query.to_lowercase();
    let is_wanted =
        |text: &str| query.split_whitespace().all(|word| text.to_lowercase().contains(word));

    let mut found = Vec::new();
    for (manifest, origin) in catalog.list()? {
        let text = format!("{} {}", manifest.name, manifest.meaning.question);
        if origin.is_official() && is_wanted(&text) {
            found.push(Found {
                name: manifest.name,
                version: manifest.version.clone(),
                marketplace: None,
                installed_version: Some(manifest.version),
            });
        }
    }
    for marketplace in rules.config.marketplaces.into_iter().map(Configured) {
        let Some(index) = newest_index(ops, &marketplace)? else { continue };
        for listing in &index.plugins {
            let Some(release) = listing.newest() else { continue };
            if !is_wanted(&listing.name) || catalog.is_reserved(&listing.name) {
                continue;
            }
            let own = installed
                .iter()
                .find(|own| own.name == listing.name && own.marketplace == *marketplace.name());
            found.push(Found {
                name: listing.name.clone(),
                version: release.version.clone(),
                marketplace: Some(marketplace.name().clone()),
                installed_version: own.map(|own| own.version.clone()),
            });
        }
    }
    Ok(found)
}

fn newest_index(ops: &Ops, marketplace: &Configured) -> Result<Option<Index>, Error> {
    match marketplace.refresh(ops) {
        Ok(index) => Ok(Some(index)),
        Err(error) => {
            ops.warn(&format!("showing the last index that was verified: {}", explain(&error)));
            Ok(saved_index(ops.user(), marketplace.name())?)
        }
    }
}
