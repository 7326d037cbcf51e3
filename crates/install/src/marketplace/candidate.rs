//! Installs an oracle from a marketplace.

use std::path::Path;

use stockade_launch::oracle::{MAX_BINARY_BYTES, OracleCatalog, check_static, read_manifest};
use stockade_launch::{UserContext, remove_tree};
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_manifest::marketplace::Marketplace;
use stockade_manifest::marketplace::index::{Artifact, BUNDLE_SUFFIX, Listing, Release};
use stockade_manifest::oracle::{BINARY_NAME, MeaningChange, OracleManifest};
use stockade_manifest::plugin::FILE_NAME;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_store::{Error as StoreError, InstalledOracle, Store, file};
use stockade_types::OracleName;

use super::download::{FileRequest, SignedFile, download_signed};
use super::{Error, saved_index};

/// An oracle's release that the user is asked to approve. The manifest is verified and has passed
/// the rules. The binary is not downloaded yet.
pub struct OracleCandidate<'a> {
    marketplace: &'a Marketplace,
    artifact: &'a Artifact,
    manifest_file: SignedFile,
    pub manifest: OracleManifest,
    /// The record that installing the release adds to the store.
    pub record: InstalledOracle,
    /// The version that is installed now.
    pub replaces: Option<InstalledOracle>,
    /// How the manifest differs from the installed version's manifest. `None` if the installed
    /// manifest is missing or damaged.
    pub changes: Option<Vec<MeaningChange>>,
}

impl<'a> OracleCandidate<'a> {
    /// Downloads the manifest of the given version, or else of the newest version.
    pub fn of(
        user: &UserContext,
        rules: &Rules,
        catalog: &OracleCatalog,
        marketplace: &'a Marketplace,
        listing: &'a Listing,
        version: Option<&str>,
    ) -> Result<Self, Error> {
        let name = &listing.name;
        if catalog.is_reserved(name) {
            return Err(Error::BundledName(name.clone()));
        }
        let release = choose_release(listing, version)?;
        let Some(artifact) = release.artifact() else {
            return Err(Error::NoBinary { name: name.clone(), version: release.version.clone() });
        };
        rules.check_source(&release.version, &Provenance::of_oracle(name))?;
        let (manifest, manifest_file) = download_manifest(marketplace, name, release)?;

        rules.check_unofficial_oracle(&manifest)?;

        let record = InstalledOracle {
            name: name.clone(),
            version: release.version.clone(),
            marketplace: marketplace.name.clone(),
            binary_sha256: artifact.sha256,
            manifest_sha256: release.manifest_sha256,
            yanked: false,
        };
        let replaces = find_installed(&user.store, name)?;
        let changes = match &replaces {
            Some(installed) => check_replacement(&user.store, installed, &record, &manifest)?,
            None => Some(Vec::new()),
        };
        Ok(Self { marketplace, artifact, manifest_file, manifest, record, replaces, changes })
    }

    /// Downloads the binary and installs the release. The release counts only once the list of
    /// installed oracles names it, so a failure leaves the previous version in use.
    pub fn install(self, user: &UserContext) -> Result<(), Error> {
        let name = &self.record.name;
        let binary = self.download_binary()?;

        let store = user.store.lock()?;
        self.check_still_current(user)?;
        let folder = store.oracle_folder(&self.record);
        write_with_signature(&folder, FILE_NAME, &self.manifest_file)?;
        write_with_signature(&folder, BINARY_NAME, &binary)?;

        let mut installed = store.installed_oracles()?;
        installed.retain(|oracle| oracle.name != *name);
        installed.push(self.record.clone());
        store.save_installed_oracles(installed)?;

        for version_folder in file::entries(&store.oracle_dir(name)) {
            if version_folder != folder {
                // A folder that cannot be deleted is never used again, and only takes up space.
                let _ = remove_tree(&version_folder);
            }
        }
        Ok(())
    }

    fn download_binary(&self) -> Result<SignedFile, Error> {
        let what = format!("the binary of `{}` {}", self.record.name, self.record.version);
        let request = FileRequest {
            what: &what,
            url: &self.artifact.url,
            signature_url: &self.artifact.bundle_url,
            sha256: Some(self.artifact.sha256),
            max_bytes: MAX_BINARY_BYTES,
        };
        let binary = download_signed(self.marketplace, &request)?;
        check_static(&binary.bytes).map_err(Error::malformed(&what))?;
        Ok(binary)
    }

    /// Fails if another command has removed the marketplace, seen a yank, or changed the oracle.
    fn check_still_current(&self, user: &UserContext) -> Result<(), Error> {
        let InstalledOracle { name, version, .. } = &self.record;
        let index = saved_index(user, &self.marketplace.name)?;
        let is_available = index.is_some_and(|index| !index.is_yanked(name, version));
        if !is_available || find_installed(&user.store, name)? != self.replaces {
            return Err(Error::ChangedMeanwhile(name.clone()));
        }
        Ok(())
    }
}

fn choose_release<'a>(listing: &'a Listing, version: Option<&str>) -> Result<&'a Release, Error> {
    let name = listing.name.clone();
    let Some(version) = version else {
        return listing.newest().filter(|release| !release.yanked).ok_or(Error::NoRelease(name));
    };
    match listing.release(version) {
        Some(release) if release.yanked => Err(Error::Yanked { name, version: version.to_owned() }),
        Some(release) => Ok(release),
        None => Err(Error::UnknownVersion { name, version: version.to_owned() }),
    }
}

fn download_manifest(
    marketplace: &Marketplace,
    name: &OracleName,
    release: &Release,
) -> Result<(OracleManifest, SignedFile), Error> {
    let what = format!("the manifest of `{name}` {}", release.version);
    let request = FileRequest {
        what: &what,
        url: &release.manifest_url,
        signature_url: &release.manifest_bundle_url,
        sha256: Some(release.manifest_sha256),
        max_bytes: MAX_MANIFEST_BYTES,
    };
    let file = download_signed(marketplace, &request)?;
    let manifest = OracleManifest::parse(&file.bytes).map_err(Error::malformed(&what))?;
    if manifest.name != *name || manifest.version != release.version {
        return Err(Error::OtherManifest { what, name: manifest.name, version: manifest.version });
    }
    Ok((manifest, file))
}

fn find_installed(store: &Store, name: &OracleName) -> Result<Option<InstalledOracle>, StoreError> {
    Ok(store.installed_oracles()?.into_iter().find(|oracle| oracle.name == *name))
}

/// Checks that `new` may replace `installed`, and returns [`OracleCandidate::changes`].
fn check_replacement(
    store: &Store,
    installed: &InstalledOracle,
    new: &InstalledOracle,
    new_manifest: &OracleManifest,
) -> Result<Option<Vec<MeaningChange>>, Error> {
    let name = installed.name.clone();
    if installed.marketplace != new.marketplace {
        let marketplace = installed.marketplace.clone();
        return Err(Error::InstalledFromElsewhere { name, marketplace });
    }
    if installed.version == new.version {
        let has_same_content = installed.manifest_sha256 == new.manifest_sha256
            && installed.binary_sha256 == new.binary_sha256;
        if !has_same_content {
            return Err(Error::Republished { name, version: new.version.clone() });
        }
        return Ok(Some(Vec::new()));
    }

    let approved = match read_manifest(&store.oracle_folder(installed)) {
        Ok((manifest, hash)) if hash == installed.manifest_sha256 => manifest,
        _ => return Ok(None),
    };
    new_manifest.check_version_rule(&approved)?;
    Ok(Some(new_manifest.changes_from(&approved)))
}

fn write_with_signature(folder: &Path, name: &str, signed: &SignedFile) -> Result<(), StoreError> {
    file::write(&folder.join(name), &signed.bytes)?;
    file::write(&folder.join(format!("{name}{BUNDLE_SUFFIX}")), &signed.signature)
}
