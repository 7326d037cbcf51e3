//! Verifies and removes installed oracles, and removes marketplaces.

use stockade_launch::oracle::{MAX_BINARY_BYTES, OracleCatalog};
use stockade_launch::{UserContext, remove_tree};
use stockade_manifest::marketplace::index::BUNDLE_SUFFIX;
use stockade_manifest::oracle::BINARY_NAME;
use stockade_manifest::plugin::FILE_NAME;
use stockade_policy::rules::Rules;
use stockade_store::{Error as StoreError, InstalledOracle, file};
use stockade_types::{MarketplaceName, OracleName};

use super::download::MAX_SIGNATURE_BYTES;
use super::{Error, check_signature};

/// Checks an installed oracle's hashes and signatures, and that the rules still allow the oracle.
pub fn verify_oracle(
    user: &UserContext,
    rules: &Rules,
    catalog: &OracleCatalog,
    oracle: &InstalledOracle,
) -> Result<(), Error> {
    rules.check_unofficial_oracle(&catalog.load(oracle)?.manifest)?;
    let mut marketplaces = rules.config.marketplaces.iter();
    let Some(marketplace) = marketplaces.find(|listed| listed.name == oracle.marketplace) else {
        return Err(Error::MarketplaceGone {
            name: oracle.name.clone(),
            marketplace: oracle.marketplace.clone(),
        });
    };

    let folder = user.store.oracle_folder(oracle);
    for name in [FILE_NAME, BINARY_NAME] {
        let signature_file = folder.join(format!("{name}{BUNDLE_SUFFIX}"));
        let signature = file::read(&signature_file, MAX_SIGNATURE_BYTES)?;
        let bytes = file::read(&folder.join(name), MAX_BINARY_BYTES)?;
        check_signature(&marketplace.signer, &format!("its `{name}`"), &bytes, &signature)?;
    }
    Ok(())
}

/// Removes an oracle's record and its files. The caller checks that the oracle is installed.
pub fn remove_oracle(user: &UserContext, name: &OracleName) -> Result<(), Error> {
    let store = user.store.lock()?;
    let mut installed = store.installed_oracles()?;
    installed.retain(|oracle| oracle.name != *name);
    store.save_installed_oracles(installed)?;
    let folder = store.oracle_dir(name);
    if folder.exists() {
        remove_tree(&folder).map_err(StoreError::io("delete", &folder))?;
    }
    Ok(())
}

/// Removes a marketplace. Its oracles are removed too, because nothing could yank them any more.
pub fn remove(user: &UserContext, name: &MarketplaceName) -> Result<(), Error> {
    for oracle in user.store.installed_oracles()? {
        if oracle.marketplace == *name {
            remove_oracle(user, &oracle.name)?;
        }
    }
    let store = user.store.lock()?;
    let mut config = store.edit_config()?;
    config.remove_listed(None, "marketplaces", name);
    config.save()?;
    Ok(file::remove_if_present(&store.index_file(name))?)
}
