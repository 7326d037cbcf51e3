//! Installs, verifies and removes a marketplace's oracles.

use std::path::Path;

use stockade_launch::oracle::{Catalog, LARGEST_BINARY_BYTES, check_static, read_manifest};
use stockade_launch::{UserContext, remove_tree};
use stockade_manifest::marketplace::Marketplace;
use stockade_manifest::marketplace::index::{Artifact, BUNDLE_SUFFIX, Listing, PLATFORM};
use stockade_manifest::oracle::{BINARY_NAME, Change, OracleManifest};
use stockade_manifest::plugin::FILE_NAME;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_store::{Error as StoreError, InstalledOracle, file};
use stockade_types::OracleName;

use super::{Error, LARGEST_BUNDLE_BYTES, Signed, Wanted, check_signature, fetch, kept_index};

/// A release whose manifest is verified and has passed every rule. Its binary is not downloaded.
pub struct Offer<'a> {
    from: &'a Marketplace,
    artifact: &'a Artifact,
    signed_manifest: Signed,
    pub manifest: OracleManifest,
    pub entry: InstalledOracle,
    pub replaces: Option<InstalledOracle>,
    /// What it asks differently from the version that it replaces. `None` if that cannot be told.
    pub changes: Option<Vec<Change>>,
}

impl<'a> Offer<'a> {
    /// Of the newest version, unless one is named.
    pub fn of(
        (user, rules, catalog): (&UserContext, &Rules, &Catalog),
        from: &'a Marketplace,
        listing: &'a Listing,
        version: Option<&str>,
    ) -> Result<Self, Error> {
        let (name, others) =
            (&listing.name, "`stockade oracle search` shows what can be installed");
        if catalog.is_bundled(name) {
            return Err(Error::new(
                format!("`{name}` is a bundled oracle's name, which no marketplace can take"),
                "use the bundled one",
            ));
        }
        let release = version.map_or_else(|| listing.newest(), |version| listing.release(version));
        let release = release.filter(|release| !release.yanked).ok_or_else(|| {
            let why = match version {
                Some(version) if listing.release(version).is_some() => {
                    format!("{version} has been yanked")
                }
                Some(version) => format!("has no version {version}"),
                None => "has no version for this machine that is not yanked".to_owned(),
            };
            Error::new(format!("`{name}` {why}"), others)
        })?;
        let (version, (os, arch)) = (&release.version, PLATFORM);
        let artifact = release.artifact().ok_or_else(|| {
            Error::new(format!("`{name}` {version} has no binary for {os}/{arch}"), others)
        })?;
        rules.check_source(version, &Provenance::of_oracle(name))?;

        let what = &format!("the manifest of `{name}` {version}");
        let (url, bundle_url, sha256) =
            (&release.manifest_url, &release.manifest_bundle_url, Some(release.manifest_sha256));
        let signed_manifest = fetch(
            from,
            Wanted { what, url, bundle_url, sha256, limit: stockade_manifest::MAX_MANIFEST_BYTES },
        )?;
        let manifest =
            OracleManifest::parse(&signed_manifest.bytes).map_err(Error::malformed(what))?;
        if (&manifest.name, &manifest.version) != (name, version) {
            return Err(Error::new(
                format!("{what} is that of `{}` {}", manifest.name, manifest.version),
                "tell its maintainers",
            ));
        }
        rules.check_oracle(&manifest, false)?;

        let entry = InstalledOracle {
            name: name.clone(),
            version: version.clone(),
            marketplace: from.name.clone(),
            binary_sha256: artifact.sha256,
            manifest_sha256: release.manifest_sha256,
            yanked: false,
        };
        let replaces = installed(user, name)?;
        let changes = replaces
            .as_ref()
            .map_or(Ok(Some(Vec::new())), |old| changes(user, old, &entry, &manifest))?;
        Ok(Self { from, artifact, signed_manifest, manifest, entry, replaces, changes })
    }

    /// It counts only once the lock file names it, so a failure leaves the old version in use.
    pub fn install(self, user: &UserContext) -> Result<(), Error> {
        let (Artifact { url, bundle_url, sha256, .. }, InstalledOracle { name, version, .. }) =
            (self.artifact, &self.entry);
        let what = &format!("the binary of `{name}` {version}");
        let binary = fetch(
            self.from,
            Wanted { what, url, bundle_url, sha256: Some(*sha256), limit: LARGEST_BINARY_BYTES },
        )?;
        check_static(&binary.bytes).map_err(Error::malformed(what))?;

        let store = user.store.lock()?;
        let is_yanked =
            kept_index(user, &self.from.name)?.is_none_or(|index| index.is_yanked(name, version));
        if is_yanked || installed(user, name)? != self.replaces {
            return Err(Error::new(
                format!("another command has changed `{name}` meanwhile"),
                "run this one again",
            ));
        }
        let folder = store.oracle_folder(&self.entry);
        for (file_name, Signed { bytes, bundle }) in
            [(FILE_NAME, &self.signed_manifest), (BINARY_NAME, &binary)]
        {
            file::write(&folder.join(file_name), bytes)?;
            file::write(&folder.join(format!("{file_name}{BUNDLE_SUFFIX}")), bundle)?;
        }
        let mut all = store.installed_oracles()?;
        all.retain(|other| other.name != *name);
        store.save_installed_oracles([all, vec![self.entry.clone()]].concat())?;
        file::entries(&store.oracle_dir(name))
            .iter()
            .filter(|old| **old != folder)
            .for_each(|old| drop(remove_tree(old)));
        Ok(())
    }
}

fn installed(user: &UserContext, name: &str) -> Result<Option<InstalledOracle>, Error> {
    Ok(user.store.installed_oracles()?.into_iter().find(|oracle| oracle.name == name))
}

fn changes(
    user: &UserContext,
    old: &InstalledOracle,
    new: &InstalledOracle,
    manifest: &OracleManifest,
) -> Result<Option<Vec<Change>>, Error> {
    let InstalledOracle { name, version, marketplace, .. } = old;
    if *marketplace != new.marketplace {
        return Err(Error::new(
            format!("`{name}` is installed from `{marketplace}`"),
            format!("first run `stockade oracle remove {name}`"),
        ));
    }
    if *version == new.version {
        return match (&old.manifest_sha256, &old.binary_sha256)
            == (&new.manifest_sha256, &new.binary_sha256)
        {
            true => Ok(Some(Vec::new())),
            false => Err(Error::new(
                format!("`{name}` {version} has been published again, with other content"),
                "its author has to give that a new version",
            )),
        };
    }
    let read = read_manifest(&user.store.oracle_folder(old))
        .ok()
        .filter(|(_, hash)| *hash == old.manifest_sha256);
    let Some((approved, _)) = read else { return Ok(None) };
    manifest.check_version_rule(&approved)?;
    Ok(Some(manifest.changes_from(&approved)))
}

/// Checks an installed oracle's hashes, its signatures, and that it may still run.
pub fn verify_oracle(
    (user, rules, catalog): (&UserContext, &Rules, &Catalog),
    oracle: &InstalledOracle,
) -> Result<(), Error> {
    rules.check_oracle(&catalog.load(oracle)?.manifest, false)?;
    let InstalledOracle { name, marketplace, .. } = oracle;
    let from = rules.config.marketplaces.iter().find(|from| from.name == *marketplace).ok_or_else(
        || {
            Error::new(
                format!("its marketplace, `{marketplace}`, is not in the config"),
                format!("run `stockade oracle remove {name}`"),
            )
        },
    )?;
    let folder = user.store.oracle_folder(oracle);
    [FILE_NAME, BINARY_NAME].into_iter().try_for_each(|file_name| {
        let bundle =
            file::read(&folder.join(format!("{file_name}{BUNDLE_SUFFIX}")), LARGEST_BUNDLE_BYTES)?;
        let bytes = file::read(&folder.join(file_name), LARGEST_BINARY_BYTES)?;
        check_signature(&from.signer, &format!("its `{file_name}`"), &bytes, &bundle)
    })
}

/// `name` must be an installed oracle's.
pub fn remove_oracle(user: &UserContext, name: &OracleName) -> Result<(), Error> {
    let store = user.store.lock()?;
    let mut all = store.installed_oracles()?;
    all.retain(|other| other.name != *name);
    store.save_installed_oracles(all)?;
    let folder: &Path = &store.oracle_dir(name);
    Ok(folder
        .exists()
        .then(|| remove_tree(folder))
        .transpose()
        .map(drop)
        .map_err(StoreError::io("delete", folder))?)
}
