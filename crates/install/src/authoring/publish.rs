//! Builds a marketplace's signed files, into a folder that any static server can host.

use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use stockade_document::{Document, Problem};
use stockade_launch::UserContext;
use stockade_launch::oracle::{Catalog, LARGEST_BINARY_BYTES, Oracle, read_manifest};
use stockade_manifest::marketplace::Signer;
use stockade_manifest::marketplace::index::{
    Artifact, BUNDLE_SUFFIX, Index, Listing, PLATFORM, Release, SCHEMA,
};
use stockade_manifest::oracle::{BINARY_NAME, OracleManifest, parse_version};
use stockade_manifest::plugin::FILE_NAME;
use stockade_policy::rules::Rules;
use stockade_store::{Error as StoreError, file};
use stockade_types::{MarketplaceName, Sha256Hash};

use super::{build, exercise, review, run};
use crate::marketplace::{Error, check_signature, public_key_in};

const INDEX: &str = "index.json";
const SETTINGS: &str = "marketplace.toml";

pub enum Signing {
    /// Whatever `cosign --key` takes. Nothing is sent to a public log.
    Key(String),
    /// As this identity.
    Keyless(Signer),
}

pub struct Publication<'a> {
    pub user: &'a UserContext,
    pub rules: &'a Rules,
    pub catalog: &'a Catalog,
    pub repository: &'a Path,
    pub site: &'a Path,
    pub signing: Signing,
    /// Release only what this tag names. One that starts with `index/` signs the index alone.
    pub tag: Option<&'a str>,
    /// Whether to build each oracle, or to take its `plugin` as it is.
    pub builds: bool,
}

impl Publication<'_> {
    /// Returns the index, and each oracle's release with whether it is new.
    pub fn publish(&self) -> Result<(Index, Vec<(String, bool)>), Error> {
        let settings = self.repository.join(SETTINGS);
        let (marketplace, yanked) =
            read_settings(&file::read(&settings, stockade_manifest::MAX_MANIFEST_BYTES)?)
                .map_err(StoreError::invalid(&settings))?;
        let earlier = self.earlier_index()?;
        // Users refuse an index that is not newer than the last.
        let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
        let next = earlier
            .as_ref()
            .and_then(|index| index.generated.checked_add(SignedDuration::from_secs(1)).ok());
        let plugins = earlier.map(|index| index.plugins).unwrap_or_default();
        let mut index =
            Index { schema: SCHEMA, marketplace, generated: now.max(next.unwrap_or(now)), plugins };

        let mut released = Vec::new();
        for (folder, manifest) in self.wanted()? {
            let is_new = self.release(&folder, &manifest, &mut index)?;
            released.push((format!("{} {}", manifest.name, manifest.version), is_new));
        }
        let mut unknown = yanked.clone();
        for Listing { name, versions } in &mut index.plugins {
            for release in versions {
                let id = format!("{name}@{}", release.version);
                // For good, or a release from an older commit would undo it.
                release.yanked |= yanked.contains(&id);
                unknown.retain(|other| *other != id);
            }
        }
        if let Some(unknown) = unknown.first() {
            return Err(Error::new(
                format!("{SETTINGS} yanks `{unknown}`, which was never released"),
                "write it as NAME@X.Y.Z",
            ));
        }
        self.write_signed(INDEX, &serde_json::to_vec_pretty(&index).unwrap_or_default())?;
        Ok((index, released))
    }

    /// It is about to be signed again, so whoever can write the site must not have changed it.
    fn earlier_index(&self) -> Result<Option<Index>, Error> {
        let path = self.site.join(INDEX);
        let Some(bytes) = file::read_if_present(&path)? else { return Ok(None) };
        let signer = match &self.signing {
            Signing::Keyless(identity) => identity.clone(),
            Signing::Key(key) => {
                let scratch = self.user.scratch()?;
                let public = scratch.path().join("key.pub");
                run(Command::new("cosign")
                    .args(["public-key", &format!("--key={key}"), "--outfile"])
                    .arg(&public))?;
                let pem = file::read(&public, stockade_manifest::MAX_MANIFEST_BYTES)?;
                Signer::Key { public_key: public_key_in(&String::from_utf8_lossy(&pem))? }
            }
        };
        let bundle = file::read(
            &self.site.join(format!("{INDEX}{BUNDLE_SUFFIX}")),
            stockade_manifest::MAX_MANIFEST_BYTES,
        )?;
        check_signature(&signer, &format!("`{}`", path.display()), &bytes, &bundle)?;
        Ok(Some(Index::parse(&bytes).map_err(StoreError::invalid(&path))?))
    }

    fn wanted(&self) -> Result<Vec<(PathBuf, OracleManifest)>, Error> {
        let folders = file::entries(&self.repository.join("oracles"))
            .into_iter()
            .filter(|folder| folder.is_dir());
        let mut all = folders
            .map(|folder| Ok((read_manifest(&folder)?.0, folder)))
            .collect::<Result<Vec<_>, Error>>()?;
        if let Some(tag) = self.tag {
            all.retain(|(one, _)| tag == format!("{}/v{}", one.name, one.version));
            if all.is_empty() && !tag.starts_with("index/") {
                return Err(Error::new(
                    format!("no oracle has the name and version in the tag `{tag}`"),
                    "set `version` in its plugin.toml first",
                ));
            }
        }
        Ok(all.into_iter().map(|(manifest, folder)| (folder, manifest)).collect())
    }

    /// False if this version is out already. Its files are never replaced.
    fn release(
        &self,
        folder: &Path,
        manifest: &OracleManifest,
        index: &mut Index,
    ) -> Result<bool, Error> {
        let OracleManifest { name, version, .. } = manifest;
        let manifest_bytes =
            file::read(&folder.join(FILE_NAME), stockade_manifest::MAX_MANIFEST_BYTES)?;
        let earlier = index.listing(name).map_or(&[][..], |listing| &listing.versions);
        if let Some(same) = earlier.iter().find(|release| release.version == *version) {
            let changed = || {
                Error::new(
                    format!("`{name}` {version} has been released with another manifest"),
                    "raise its `version`",
                )
            };
            return (same.manifest_sha256 == Sha256Hash::of(&manifest_bytes))
                .then_some(false)
                .ok_or_else(changed);
        }
        let major = |version: &str| parse_version(version).map(|version| version.major).ok();
        let sibling = earlier.iter().find(|release| major(&release.version) == major(version));
        let sibling = sibling
            .map(|release| read_manifest(&self.site.join(name).join(&release.version)))
            .transpose()?;

        self.builds.then(|| build(folder, true)).transpose()?;
        let failed = |check: &str, why: &str| {
            Error::new(
                format!("`{name}` fails its {check}: {why}"),
                format!("run `stockade oracle {check} {}`", folder.display()),
            )
        };
        if let Some(finding) =
            review(self.catalog, folder, sibling.map(|(manifest, _)| manifest))?.findings.first()
        {
            return Err(failed("review", &finding.message));
        }
        let tested = exercise((self.user, self.rules), &Oracle::read(folder)?, folder, 10)?;
        if let Some(failure) = tested.iter().find_map(|case| case.failure.as_ref()) {
            return Err(failed("test", failure));
        }

        let ((os, arch), binary) =
            (PLATFORM, file::read(&folder.join(BINARY_NAME), LARGEST_BINARY_BYTES)?);
        let (manifest_url, url) = (
            format!("{name}/{version}/{FILE_NAME}"),
            format!("{name}/{version}/plugin-{os}-{arch}"),
        );
        let artifact = Artifact {
            os: os.into(),
            arch: arch.into(),
            bundle_url: self.write_signed(&url, &binary)?,
            sha256: Sha256Hash::of(&binary),
            url,
        };
        let release = Release {
            version: version.clone(),
            manifest_bundle_url: self.write_signed(&manifest_url, &manifest_bytes)?,
            manifest_url,
            manifest_sha256: Sha256Hash::of(&manifest_bytes),
            yanked: false,
            artifacts: vec![artifact],
        };
        match index.plugins.iter_mut().find(|listing| listing.name == *name) {
            Some(listing) => listing.versions.push(release),
            None => index.plugins.push(Listing { name: name.clone(), versions: vec![release] }),
        }
        Ok(true)
    }

    /// Signs a draft, so that a failure leaves the site as it was. Returns the signature's path.
    fn write_signed(&self, path: &str, bytes: &[u8]) -> Result<String, Error> {
        let (scratch, bundle_path) = (self.user.scratch()?, format!("{path}{BUNDLE_SUFFIX}"));
        let (draft, bundle) = (scratch.path().join("file"), scratch.path().join("bundle"));
        file::write(&draft, bytes)?;
        let mut cosign = Command::new("cosign");
        cosign.args(["sign-blob", "--yes", "--bundle"]).arg(&bundle);
        if let Signing::Key(key) = &self.signing {
            cosign.args([
                &format!("--key={key}"),
                "--use-signing-config=false",
                "--tlog-upload=false",
            ]);
        }
        run(cosign.arg(draft))?;
        file::write_public(
            &self.site.join(&bundle_path),
            &file::read(&bundle, stockade_manifest::MAX_MANIFEST_BYTES)?,
        )?;
        Ok(file::write_public(&self.site.join(path), bytes).map(|()| bundle_path)?)
    }
}

/// The marketplace's name, and what it has yanked.
fn read_settings(bytes: &[u8]) -> Result<(String, Vec<String>), Problem> {
    let document = Document::toml(bytes)?;
    let mut root = document.root();
    let settings =
        (root.required::<MarketplaceName>("name")?.to_string(), root.or_default("yanked")?);
    root.refuse_unknown().map(|()| settings)
}
